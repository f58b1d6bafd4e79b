//! The vectors of height sync.

mod adversary;
mod functions;
mod referee;
mod steps;
mod verification;

use quorate_adapter::height_sync::{Answer, Callable, Function, Input, NodeConfig, Seen};
use quorate_core::height_sync::Rules;
use quorate_harness::{
    SetupError,
    height_sync::{Fixture, HeightSync, Keys},
};
use quorate_spec::height_sync::Settings;

use crate::{
    Basis, Case, File, Recipe, Suite,
    authoring::{self, RuleSets},
    format::add_variants,
    referee::Referee,
};

type Test = crate::Test<Function, Answer, NodeConfig, Input, Seen>;
type Call = authoring::Call<Function>;

pub(crate) const SUITE: Suite = Suite {
    protocol: "height-sync",
    generate,
    settings: &["nodes"],
    random_settings: Some(&[
        "byzantine",
        "byzantine_courier",
        "heights",
        "band",
        "ticks",
        "freshness",
        "late",
    ]),
    from_trace: steps::from_trace,
    standard: &[
        include_str!("../../vectors/height-sync/functions.json"),
        include_str!("../../vectors/height-sync/verification.json"),
        include_str!("../../vectors/height-sync/steps.json"),
    ],
    referee: Some(Referee::of::<referee::Judge>),
    fuzzed: Some(adversary::TARGET),
};

const PREFIX: &str = "HS";

fn own_choice(call: Call) -> Call {
    Call { basis: Basis::OwnChoice, ..call }
}

/// The calls are made afresh for each rule set, since hosts sign differently under them.
fn call_cases(
    keys: &Keys,
    rule_sets: &RuleSets<Rules>,
    calls: impl Fn(&Fixture) -> Vec<Call>,
    test: fn(Function, Answer) -> Test,
) -> Vec<Case<Test>> {
    let answer =
        |function: &Function, rules| function.clone().call(rules).expect("the calls are valid");
    let under = |rule_set: &(String, Rules)| {
        let calls = calls(&Fixture::new(keys.clone(), Fixture::config(keys, 4), rule_set.1, 1));
        authoring::call_cases(calls, &vec![rule_set.clone()], PREFIX, answer, test).into_iter()
    };
    let (mut by_rule_set, mut cases): (Vec<_>, _) =
        (rule_sets.iter().map(under).collect(), Vec::new());
    while let Some(variants) =
        by_rule_set.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>()
    {
        add_variants(&mut cases, variants);
    }
    cases
}

fn generate(recipe: &Recipe) -> Result<Vec<File>, SetupError> {
    let instances = authoring::instances(recipe, &HeightSync)?;
    let settings: Settings = instances[0].typed_settings()?;
    let rule_sets = authoring::rule_sets(recipe, instances[0].typed_rules()?);
    let keys = Keys::real(recipe.seed);
    let functions = |fixture: &Fixture| functions::all(fixture, settings.nodes);
    let cases = [
        (
            "functions.json",
            call_cases(&keys, &rule_sets, functions, |call, expect| Test::Function {
                call,
                expect,
            }),
        ),
        (
            "verification.json",
            call_cases(&keys, &rule_sets, verification::all, |call, expect| Test::Verification {
                call,
                expect,
            }),
        ),
        ("steps.json", steps::all(recipe, &keys, &instances, &rule_sets)?),
    ];
    Ok(authoring::files(SUITE.protocol, &rule_sets, cases))
}
