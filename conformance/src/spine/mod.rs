//! The vectors of the spine.

mod functions;

use quorate_core::{
    json::spine::{Answer, Function, Input, NodeConfig, Output},
    spine::Rules,
};
use quorate_harness::{
    SetupError,
    spine::{
        Spine,
        scenes::{self, Scene},
    },
};
use quorate_spec::spine::Settings;

use crate::{Basis, Case, File, Recipe, Suite, authoring, format::add_variants};

type Test = crate::Test<Function, Answer, NodeConfig, Input, Output>;

pub(crate) const SUITE: Suite = Suite {
    protocol: "spine",
    generate,
    standard: &[
        include_str!("../../vectors/spine/functions.json"),
        include_str!("../../vectors/spine/steps.json"),
    ],
};

const PREFIX: &str = "SP";

fn case(scene: &Scene, (rule_set, rules): &(String, Rules), seed: u64) -> Case<Test> {
    let stage = scene.play(*rules, seed);
    let covers = authoring::rule_ids(PREFIX, scene.covers.iter().copied());
    let storage = stage.steps.iter().any(|(input, _)| matches!(input, Input::Storage { .. }));
    let needs = ["steps"].into_iter().chain(storage.then_some("control_storage"));
    Case {
        id: scene.id.into(),
        purpose: scene.purpose.into(),
        rule_sets: vec![rule_set.clone()],
        needs: needs.map(String::from).collect(),
        // Every message is framed in the project's own way.
        basis: Basis::OwnChoice,
        test: Test::Steps { node: stage.config, steps: authoring::steps(stage.steps, &covers) },
        covers,
    }
}

fn generate(recipe: &Recipe) -> Result<Vec<File>, SetupError> {
    let instance = authoring::instances(recipe, &Spine)?.remove(0);
    let settings: Settings = instance.typed_settings()?;
    let rule_sets = authoring::rule_sets(recipe, instance.typed_rules()?);
    let mut steps = Vec::new();
    for scene in scenes::all() {
        add_variants(&mut steps, rule_sets.iter().map(|rules| case(scene, rules, recipe.seed)));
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
