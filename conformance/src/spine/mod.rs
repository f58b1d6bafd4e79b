//! The vectors of the spine.

mod functions;

use quorate_adapter::spine::{Answer, Function, Input, NodeConfig, Output};
use quorate_core::spine::Rules;
use quorate_harness::{
    RealKeys, ReplayError, SetupError, Stage,
    spine::{
        Nodes, Spine,
        scripts::{self, Script},
    },
};
use quorate_spec::{names, spine::Settings};

use crate::{
    Basis, Case, File, Recipe, Retelling, Suite, authoring,
    format::add_variants,
    retelling::{other_outcome, refusal},
};

type Test = crate::Test<Function, Answer, NodeConfig, Input, Output>;

pub(crate) const SUITE: Suite = Suite {
    protocol: "spine",
    generate,
    settings: &["nodes", "floor"],
    random_settings: None,
    from_trace,
    standard: &[
        include_str!("../../vectors/spine/functions.json"),
        include_str!("../../vectors/spine/steps.json"),
    ],
};

const PREFIX: &str = "SP";

fn case(
    (id, purpose, covers): (String, String, &[u8]),
    rule_set: &str,
    node: NodeConfig,
    played: Vec<(Input, Vec<Output>)>,
) -> Case<Test> {
    let covers = authoring::rule_ids(PREFIX, covers.iter().copied());
    let storage = played.iter().any(|(input, _)| matches!(input, Input::Storage { .. }));
    let needs = ["steps"].into_iter().chain(storage.then_some("control_storage"));
    Case {
        id,
        purpose,
        rule_sets: vec![rule_set.into()],
        needs: needs.map(String::from).collect(),
        // Every message is framed in the project's own way.
        basis: Basis::OwnChoice,
        test: Test::Steps { node, steps: authoring::steps(played, &covers) },
        covers,
    }
}

fn staged(
    script: &Script,
    (rule_set, rules): &(String, Rules),
    seed: u64,
) -> Result<Case<Test>, SetupError> {
    let (stage, named) =
        (script.play(*rules, seed)?, (script.id.into(), script.purpose.into(), script.covers));
    Ok(case(named, rule_set, stage.config, stage.steps))
}

/// The rule sets have different messages, so only the trace's own gets cases.
fn from_trace(retelling: &Retelling) -> Result<String, ReplayError> {
    let (trace, rule_sets) = (retelling.trace, vec![retelling.rule_sets::<Rules>()?.remove(0)]);
    if trace.model.stage != Stage::Core {
        return Err(refusal("only a trace of `check --level core` says what each node is sent"));
    }
    let (rule_set, rules) = &rule_sets[0];
    let nodes = Nodes::new(trace.model.typed_settings()?, *rules, trace.typed_start()?);
    let parts = nodes.with_real_keys(&trace.run_on(&nodes)?, RealKeys(retelling.seed));
    let cases = parts.ok_or_else(other_outcome)?.into_iter().map(|part| {
        let node = names::node(part.me);
        case(
            (retelling.id(&node), retelling.purpose(&node), &[]),
            rule_set,
            part.config,
            part.steps,
        )
    });
    retelling.file(&rule_sets, cases.collect())
}

fn generate(recipe: &Recipe) -> Result<Vec<File>, SetupError> {
    let instance = authoring::instances(recipe, &Spine)?.remove(0);
    let settings: Settings = instance.typed_settings()?;
    let rule_sets = authoring::rule_sets(recipe, instance.typed_rules()?);
    let mut steps = Vec::new();
    for script in scripts::all() {
        let variants = rule_sets.iter().map(|rules| staged(script, rules, recipe.seed));
        add_variants(&mut steps, variants.collect::<Result<Vec<_>, _>>()?);
    }
    let calls = functions::all(recipe.seed, settings);
    let functions = authoring::call_cases(
        calls,
        &rule_sets,
        PREFIX,
        Function::call,
        |call, expect| match call {
            Function::CountSignatures { .. } => Test::Verification { call, expect },
            _ => Test::Function { call, expect },
        },
    );
    Ok(authoring::files(
        SUITE.protocol,
        &rule_sets,
        [("functions.json", functions), ("steps.json", steps)],
    ))
}
