//! One node's steps in a model's run, as a script that an adapter can follow.

use quorate_adapter::signature_session::{Input, StorageMode, VerificationMode};
use quorate_checker::{Limits, shrink};
use quorate_core::signature_session::Config;
use quorate_harness::{
    Keys, RealKeys,
    signature_session::{GARBAGE, Played, Script, Step, fixture, search_config},
};
use quorate_spec::{Node, signature_session::Committee};

use super::sequence::{Determinism, MARGIN_MS, is_determined};

/// The script, with only the holds that it needs, if it `reaches` its outcome at all.
pub(super) fn staged(
    keys: RealKeys,
    committee: &Committee,
    node: Node,
    run: &[Step],
    reaches: impl Fn(&Played) -> bool,
) -> Option<Script> {
    let (script, rules) = (from_outside(keys, committee, node, run)?, committee.rules);
    let is_hold = |index: &usize| {
        matches!(script.steps[*index][..], [Input::Storage { .. } | Input::Verification { .. }])
    };
    let holds: Vec<usize> = (0..script.steps.len()).filter(is_hold).collect();
    let with = |kept: &[usize]| {
        let mut trimmed = script.clone();
        let steps = script
            .steps
            .iter()
            .enumerate()
            .filter(|(index, _)| kept.contains(index) || !holds.contains(index));
        trimmed.steps = steps.map(|(_, step)| step.clone()).collect();
        trimmed
    };
    let works = |kept: &[usize]| {
        is_determined(&with(kept), rules, false) && reaches(&with(kept).play(rules))
    };
    let kept =
        if works(&[]) { Vec::new() } else { shrink(holds.clone(), &Limits::default(), works) };
    works(&kept).then(|| with(&kept))
}

/// One node's steps as inputs from outside. Writes and verification are held, and let go where
/// the run ends them; signing cannot be held, so the result has to be checked.
fn from_outside(keys: RealKeys, committee: &Committee, node: Node, run: &[Step]) -> Option<Script> {
    let settings = &committee.settings;
    let config = Config {
        permits: settings.permits.max(settings.nodes - 1).into(),
        ..search_config(committee)
    };
    let boot = |script: Script| {
        let open = |script: Script, session| {
            script.input(Input::Open(fixture::opening_of(&keys, settings, session)))
        };
        settings
            .session_range()
            .filter(|&session| settings.members(session).contains(node))
            .fold(script, open)
            .storage(StorageMode::Hold)
            .verification(VerificationMode::Hold)
    };
    let mut script = boot(Script::new(keys, node, config));
    for &step in run {
        script = match step {
            Step::Request { from, at, signature } => {
                script.request(from, signature.request(&keys, at))
            }
            Step::Garbage { from } => script.request(from, GARBAGE.into()),
            Step::Validate { at, candidate } => {
                script.session(at.session).validate(at.height.into(), candidate)
            }
            Step::Cancel { session, height } => script.cancel(height.into(), session),
            Step::Restart { write_lands } => boot(script.input(Input::Restart { write_lands })),
            Step::Persist { durable } => script
                .storage(if durable { StorageMode::Work } else { StorageMode::Fail })
                .storage(StorageMode::Hold),
            Step::Verify { .. } => {
                script.verification(VerificationMode::Work).verification(VerificationMode::Hold)
            }
            Step::Respond { at, peer, answer } => {
                script.session(at.session).respond(peer, at.height.into(), answer.bytes(&keys))
            }
            Step::Timer { at, peer } => {
                let poll =
                    fixture::call(at.session, at.height.into(), 1).poll(keys.public_key(peer));
                let node = Determinism::after(&script, committee.rules);
                let (_, wait) = node.player.timers().find(|(running, _)| *running == poll)?;
                advanced(script, &node, wait as u32)
            }
            Step::Sign { .. } | Step::Deliver { .. } => script,
        };
    }
    Some(script)
}

/// Lets a little more than `wait` pass, to a moment that is clear of timers.
pub(super) fn advanced(script: Script, node: &Determinism, wait: u32) -> Script {
    let mut clear = (1..20).map(|margins| wait + margins * 2 * MARGIN_MS);
    script.advance(clear.find(|&ms| node.clone().admits(&Input::Advance { ms })).unwrap_or(wait))
}
