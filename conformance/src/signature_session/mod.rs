//! The vectors of signature sessions.

mod adversary;
mod boundaries;
mod from_models;
mod from_trace;
mod functions;
mod kernel;
mod random;
mod referee;
mod sequence;
mod staging;
mod verification;

use quorate_adapter::signature_session::{Answer, Function, Input, NodeConfig, Output};
use quorate_core::signature_session::Rules;
use quorate_harness::{
    RealKeys, SetupError,
    signature_session::{SignatureSession, committee},
};
use quorate_spec::signature_session::Committee;

use crate::{
    File, Recipe, Suite,
    authoring::{self, RuleSets, without_mends},
    referee::Referee,
};

type Test = crate::Test<Function, Answer, NodeConfig, Input, Output>;
type Case = crate::Case<Test>;
/// A case that is one call of a pure function.
type Call = authoring::Call<Function>;

pub(crate) const SUITE: Suite = Suite {
    protocol: "signature-session",
    generate,
    settings: &[
        "nodes",
        "weights",
        "byzantine",
        "crashed",
        "candidates",
        "heights",
        "sessions",
        "restarts",
        "cancels",
        "keep",
        "cache_slots",
        "permits",
    ],
    random_settings: Some(&[]),
    from_trace: from_trace::vectors,
    standard: &[
        include_str!("../../vectors/signature-session/functions.json"),
        include_str!("../../vectors/signature-session/kernel.json"),
        include_str!("../../vectors/signature-session/verification.json"),
        include_str!("../../vectors/signature-session/steps.json"),
    ],
    referee: Some(Referee::of::<referee::Judge>),
    fuzzed: Some(adversary::TARGET),
};

/// What the cases are made for.
struct Plan {
    rule_sets: RuleSets<Rules>,
    /// The core level's default scenarios, with the user's settings.
    scenarios: Vec<Committee>,
    keys: RealKeys,
}

impl Plan {
    fn new(recipe: &Recipe) -> Result<Self, SetupError> {
        let instances = authoring::instances(recipe, &SignatureSession)?;
        let scenarios = instances.iter().map(committee).collect::<Result<Vec<_>, _>>()?;
        let first = &scenarios[0];
        if first.settings.honest() == 0 {
            return Err(SetupError::new(
                "byzantine",
                "vectors need an honest node; `byzantine` is 1 unless you set it".into(),
            ));
        }
        let rule_sets = authoring::rule_sets(recipe, first.rules);
        Ok(Self { rule_sets, scenarios, keys: RealKeys(recipe.seed) })
    }

    fn weights(&self) -> &[u64] {
        &self.scenarios[0].settings.weights
    }
}

fn rule_ids(numbers: impl IntoIterator<Item = u8>) -> Vec<String> {
    authoring::rule_ids("SS", numbers)
}

fn generate(recipe: &Recipe) -> Result<Vec<File>, SetupError> {
    let plan = Plan::new(recipe)?;
    let sequences = [
        from_models::transitions(&plan),
        from_models::findings(&plan)?,
        boundaries::sequences(&plan),
        (0..recipe.random).map(|index| random::sequence(&plan, index)).collect(),
    ];
    let steps = sequence::cases(sequences.into_iter().flatten(), &plan.rule_sets);
    let calls =
        |calls, test| authoring::call_cases(calls, &plan.rule_sets, "SS", Function::call, test);
    let functions = calls(functions::calls(&plan), |call, expect| Test::Function { call, expect });
    let kernel = calls(kernel::calls(), |call, expect| Test::Function { call, expect });
    let verification =
        calls(verification::calls(&plan), |call, expect| Test::Verification { call, expect });
    let cases = [
        ("functions.json", functions),
        ("kernel.json", kernel),
        ("verification.json", verification),
        ("steps.json", steps),
    ];
    Ok(authoring::files(SUITE.protocol, &plan.rule_sets, cases))
}
