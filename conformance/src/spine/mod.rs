//! The vectors of the spine.

mod adversary;
mod functions;
mod kernel;
mod referee;

use quorate_adapter::spine::{Answer, Function, Input, NodeConfig, Output};
use quorate_harness::{
    RealKeys, ReplayError, SetupError, Stage,
    spine::{Nodes, Spine, scripts},
};
use quorate_spec::{names, spine::Settings};

use crate::{
    Case, File, Recipe, Retelling, Suite, authoring,
    parts::variants,
    referee::Referee,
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
        include_str!("../../vectors/spine/kernel.json"),
        include_str!("../../vectors/spine/steps.json"),
    ],
    referee: Some(Referee::of::<referee::Judge>),
    fuzzed: Some(adversary::TARGET),
};

const PREFIX: &str = "SP";

/// Every message is framed in the project's own way, so no part has the source as its basis.
fn part(stage: scripts::Stage, covers: &[u8]) -> Case<Test> {
    Case::of_inputs(stage.config, stage.steps, authoring::rule_ids(PREFIX, covers.iter().copied()))
}

fn from_trace(retelling: &Retelling) -> Result<String, ReplayError> {
    let trace = retelling.trace;
    if trace.model.stage != Stage::Core {
        return Err(refusal("only a trace of `check --level core` says what each node is sent"));
    }
    if trace.model.typed_settings::<Settings>()?.storing {
        return Err(refusal("a trace with `storing` is not made into vectors"));
    }
    retelling.file(|rules, is_own| {
        // The rule sets have different messages.
        if !is_own {
            return Ok(Vec::new());
        }
        let nodes = Nodes::new(trace.model.typed_settings()?, rules, trace.typed_start()?);
        let stages = nodes.with_real_keys(&trace.run_on(&nodes)?, RealKeys(retelling.seed));
        let named = |stage: scripts::Stage| (names::node(stage.me), part(stage, &[]));
        Ok(stages.ok_or_else(other_outcome)?.into_iter().map(named).collect())
    })
}

fn generate(recipe: &Recipe) -> Result<Vec<File>, SetupError> {
    let instance = authoring::instances(recipe, &Spine)?.remove(0);
    let settings: Settings = instance.typed_settings()?;
    let rule_sets =
        authoring::rule_sets(recipe, instance.typed_rules::<quorate_core::spine::Rules>()?);
    let mut steps = Vec::new();
    for script in scripts::all() {
        let play = |rules| script.play(rules, recipe.seed).unwrap_or_else(|how| panic!("{how}"));
        let named = (script.id, script.purpose);
        steps.extend(variants(named, &rule_sets, |rules| Some(part(play(rules), script.covers))));
    }
    let test = |call, expect| match call {
        Function::CountSignatures { .. } => Test::Verification { call, expect },
        _ => Test::Function { call, expect },
    };
    let [functions, kernel] = [functions::all(recipe.seed, settings), kernel::calls()]
        .map(|calls| authoring::call_cases(calls, &rule_sets, PREFIX, Function::call, test));
    let cases = [("functions.json", functions), ("kernel.json", kernel), ("steps.json", steps)];
    Ok(authoring::files(SUITE.protocol, &rule_sets, cases))
}
