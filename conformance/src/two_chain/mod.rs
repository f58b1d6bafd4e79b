//! The vectors of 2-chain finality, and the means of making those of its timeouts.

mod acceptance;
mod adversary;
mod certifying;
mod finality;
mod forge;
mod forgeries;
mod functions;
mod gossip;
mod kernel;
mod keyring;
mod keys;
mod records;
mod referee;
mod rivals;
mod runs;
mod sets;
mod signing;
pub(crate) mod stage;
mod tape;
mod watched;

use quorate_adapter::two_chain::{Answer, Function, Input, NodeConfig, Output, SchemeName};
use quorate_core::two_chain::{Message, Rejection, Rules};
use quorate_harness::{Protocol, SetupError, two_chain::Bounds};
use serde_json::json;

use crate::{
    Basis, File, Recipe, Suite,
    authoring::{self, RuleSets},
    referee::Referee,
};
pub(crate) use forge::Forge;
use keys::TestKeys;
pub(crate) use runs::from_trace;
use stage::Scene;

type Test = crate::Test<Function, Answer, NodeConfig, Input, Output>;
type Case = crate::Case<Test>;
type Call = authoring::Call<Function>;

pub(crate) const SUITE: Suite = Suite {
    protocol: "two-chain",
    generate,
    settings: &["nodes"],
    random_settings: Some(&[
        "byzantine",
        "crashed",
        "rounds",
        "quorum",
        "unstick_gap",
        "restarts",
        "backoff_cap",
    ]),
    from_trace: |retelling| from_trace(retelling, PROFILE),
    standard: &[
        include_str!("../../vectors/two-chain/functions.json"),
        include_str!("../../vectors/two-chain/kernel.json"),
        include_str!("../../vectors/two-chain/verification.json"),
        include_str!("../../vectors/two-chain/steps.json"),
    ],
    referee: Some(Referee::of::<referee::Judge>),
    fuzzed: Some(adversary::TARGET),
};

const PROFILE: Profile = Profile {
    protocol: SUITE.protocol,
    prefix: "TC",
    covered_by,
    first_run: 0,
    random_rounds: 4,
    stall_rounds: 3,
};

const EPOCH_RULES: [&str; 4] = ["TC-28", "TC-29", "TC-30", "TC-31"];

/// The longest random run.
const MOST_ROUNDS: u32 = 200;

/// Where the two protocols' step sequences differ. Runs are as long as the folder's size allows.
pub(crate) struct Profile {
    pub(crate) protocol: &'static str,
    /// That of its rule numbers.
    pub(crate) prefix: &'static str,
    /// The rules that a step of a run exercises, by what the node sent and whether it finalised.
    pub(crate) covered_by: fn(&[Message], bool) -> Vec<u8>,
    /// Keeps the two protocols' random runs apart.
    pub(crate) first_run: u64,
    /// The length of a random run, unless the user sets `rounds`.
    pub(crate) random_rounds: u32,
    /// How much is kept of a finding's stall.
    pub(crate) stall_rounds: usize,
}

/// What the cases of either protocol are made for.
pub(crate) struct Plan {
    protocol: &'static dyn Protocol,
    profile: Profile,
    rule_sets: RuleSets<Rules>,
    /// Those of the random runs: the core level's first scenario, with the user's settings.
    bounds: Bounds,
    keys: TestKeys,
}

impl Plan {
    pub(crate) fn new(recipe: &Recipe, profile: Profile) -> Result<Self, SetupError> {
        let protocol = quorate_harness::protocol(profile.protocol)?;
        let instance = authoring::instances(recipe, protocol)?.swap_remove(0);
        let checked = "the protocol has checked its instance";
        let rules = serde_json::from_value(json!(instance.switches)).expect(checked);
        let mut bounds: Bounds = serde_json::from_value(instance.settings.into()).expect(checked);
        if bounds.byzantine + bounds.crashed >= bounds.nodes {
            return Err(SetupError::new("byzantine", "vectors need an honest node".into()));
        }
        if !recipe.choice.settings.contains_key("rounds") {
            bounds.rounds = profile.random_rounds;
        } else if bounds.rounds > MOST_ROUNDS {
            return Err(SetupError::new(
                "rounds",
                format!("a vector has at most {MOST_ROUNDS} rounds"),
            ));
        }
        let (rule_sets, keys) =
            (authoring::rule_sets(recipe, rules), TestKeys::secp256k1(recipe.seed));
        Ok(Self { protocol, profile, rule_sets, bounds, keys })
    }

    /// The boundary cases, the findings and the random runs.
    pub(crate) fn steps(&self, scenes: &[&[Scene]], random: u32) -> Vec<Case> {
        let scenes = scenes.iter().flat_map(|scenes| stage::cases(self, scenes));
        scenes.chain(runs::findings(self)).chain(runs::random(self, random)).collect()
    }

    pub(crate) fn files<const N: usize>(
        &self,
        mut files: [(&'static str, Vec<Case>); N],
    ) -> Vec<File> {
        for case in files.iter_mut().flat_map(|(_, cases)| cases) {
            let test = json!(case.test);
            let setups = [&test["node"], &test["call"]["input"]];
            if setups.iter().any(|one| one["scheme"] == json!(SchemeName::Ed25519)) {
                case.needs.push("ed25519".into());
            }
            let weights = setups.iter().find_map(|one| one["chain"].get("weights"));
            case.needs.extend(weights.map(|_| "weights".into()));
            case.needs.extend(
                case.covers
                    .iter()
                    .any(|rule| EPOCH_RULES.contains(&&**rule))
                    .then(|| "epochs".into()),
            );
        }
        authoring::files(self.profile.protocol, &self.rule_sets, files)
    }
}

fn answer(function: &Function, rules: Rules) -> Answer {
    function.call(rules).expect("the arguments are well formed")
}

/// A check of signed votes or timeouts, whose digests no real block confirms.
///
/// # Panics
///
/// If the answer under `documented` is not the one that the case was written for.
fn verdict(
    name: &str,
    purpose: &'static str,
    rules: &'static [u8],
    function: Function,
    documented: Answer,
) -> Call {
    assert_eq!(answer(&function, Rules::DOCUMENTED), documented, "{name}: {purpose}");
    Call { basis: Basis::UnconfirmedBytes, ..Call::new(name, purpose, rules, function) }
}

fn covered_by(sent: &[Message], finalised: bool) -> Vec<u8> {
    let rules = sent.iter().filter_map(|message| match message {
        Message::Vote(_) => Some(14),
        Message::Timeout(_) => Some(18),
        Message::Qc(_) => Some(22),
        Message::Blocks(blocks) => blocks[0].header().tcs().next().map(|_| 24),
        Message::Request { .. } => None,
    });
    rules.chain(finalised.then_some(25)).collect()
}

fn generate(recipe: &Recipe) -> Result<Vec<File>, SetupError> {
    let plan = Plan::new(recipe, PROFILE)?;
    let forge = Forge::new(plan.keys, Rules::DOCUMENTED);
    let cases =
        |calls, test| authoring::call_cases(calls, &plan.rule_sets, PROFILE.prefix, answer, test);
    let checks = [
        gossip::calls(&forge),
        acceptance::calls(&forge),
        finality::calls(&forge),
        sets::calls(&forge),
    ];
    let mut checks = cases(checks.into_iter().flatten().collect(), |call, expect| {
        Test::Verification { call, expect }
    });
    // Without the binding, the form is all that these cases get to check.
    let wrong_form = Answer::Rejected { rejected: Some(Rejection::WrongTcForm) };
    checks.retain(|case| {
        !case.id.starts_with("accept_block/bound-tc-")
            || !matches!(&case.test, Test::Verification { expect, .. } if *expect == wrong_form)
    });
    Ok(plan.files([
        (
            "functions.json",
            cases(functions::calls(&plan, &forge), |call, expect| Test::Function { call, expect }),
        ),
        ("kernel.json", cases(kernel::calls(), |call, expect| Test::Function { call, expect })),
        ("verification.json", checks),
        (
            "steps.json",
            plan.steps(
                &[
                    signing::SCENES,
                    records::SCENES,
                    certifying::SCENES,
                    forgeries::SCENES,
                    rivals::SCENES,
                ],
                recipe.random,
            ),
        ),
    ]))
}
