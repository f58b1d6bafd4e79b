//! The vectors of commit-reveal draws and the validation rotation.

mod adversary;
mod cues;
mod from_trace;
mod functions;
mod referee;
mod scripts;

use quorate_adapter::commit_reveal::{Answer, Function, Input, Output};
use quorate_core::{bytes::Hash, commit_reveal::Setup};
use quorate_harness::{SetupError, commit_reveal::CommitReveal};
use quorate_spec::commit_reveal::Settings;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{File, Recipe, Suite, authoring, parts::variants, referee::Referee};

type Test = crate::Test<Function, Answer, Setup, Input, Output>;

pub(crate) const SUITE: Suite = Suite {
    protocol: "commit-reveal",
    generate,
    settings: &["nodes"],
    random_settings: Some(&[]),
    from_trace: from_trace::vectors,
    standard: &[
        include_str!("../../vectors/commit-reveal/functions.json"),
        include_str!("../../vectors/commit-reveal/verification.json"),
        include_str!("../../vectors/commit-reveal/steps.json"),
    ],
    referee: Some(Referee::of::<referee::Judge>),
    fuzzed: Some(adversary::TARGET),
};

const PREFIX: &str = "CR";

fn random(seed: u64, stream: u64) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(stream);
    random
}

/// Random bytes that depend only on the seed and the label.
fn bytes(seed: u64, label: u64) -> Hash {
    Hash(random(seed, label).random())
}

fn generate(recipe: &Recipe) -> Result<Vec<File>, SetupError> {
    let instance = authoring::instances(recipe, &CommitReveal)?.remove(0);
    let settings: Settings = instance.typed_settings()?;
    let rule_sets = authoring::rule_sets(recipe, instance.typed_rules()?);
    let mut steps = Vec::new();
    for scene in scripts::all(recipe) {
        steps.extend(variants((&scene.id, &scene.purpose), &rule_sets, |rules| {
            Some(scene.part(rules))
        }));
    }
    let calls =
        |calls, test| authoring::call_cases(calls, &rule_sets, PREFIX, Function::call, test);
    let of_draws = functions::of_draws(recipe.seed);
    let of_rotation = functions::of_rotation(recipe.seed, settings.nodes.into());
    let functions = calls(of_draws.into_iter().chain(of_rotation).collect(), |call, expect| {
        Test::Function { call, expect }
    });
    let verification =
        calls(functions::reveals(recipe.seed), |call, expect| Test::Verification { call, expect });
    let cases =
        [("functions.json", functions), ("verification.json", verification), ("steps.json", steps)];
    Ok(authoring::files(SUITE.protocol, &rule_sets, cases))
}
