//! The vectors of timeouts and progress. They are all step sequences.

mod following;
mod pacing;
mod producing;
mod stalling;

use quorate_core::two_chain::Message;
use quorate_harness::SetupError;

use crate::{
    File, Recipe, Suite,
    two_chain::{Plan, Profile},
};

pub(crate) const SUITE: Suite = Suite {
    protocol: "timeouts",
    generate,
    settings: &[],
    random_settings: Some(&[
        "nodes",
        "byzantine",
        "crashed",
        "rounds",
        "quorum",
        "unstick_gap",
        "restarts",
        "backoff_cap",
    ]),
    from_trace: |retelling| crate::two_chain::from_trace(retelling, PROFILE),
    standard: &[include_str!("../../vectors/timeouts/steps.json")],
    referee: crate::two_chain::SUITE.referee,
    fuzzed: None,
};

const PROFILE: Profile = Profile {
    protocol: SUITE.protocol,
    prefix: "TO",
    covered_by,
    first_run: 1 << 16,
    random_rounds: 10,
    stall_rounds: 12,
};

fn covered_by(sent: &[Message], _finalised: bool) -> Vec<u8> {
    let rules = |message: &Message| match message {
        Message::Vote(_) => &[15][..],
        Message::Timeout(_) => &[2, 4],
        Message::Request { .. } => &[16],
        // Several rules could each account for these.
        Message::Qc(_) | Message::Blocks(_) => &[],
    };
    sent.iter().flat_map(rules).copied().collect()
}

fn generate(recipe: &Recipe) -> Result<Vec<File>, SetupError> {
    let plan = Plan::new(recipe, PROFILE)?;
    let scenes = [pacing::SCENES, producing::SCENES, following::SCENES, stalling::SCENES];
    Ok(plan.files([("steps.json", plan.steps(&scenes, recipe.random))]))
}

/// Just these, if the switch is on.
fn only_if(on: bool, numbers: &[u32]) -> &[u32] {
    if on { numbers } else { &[] }
}
