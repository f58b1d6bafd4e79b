//! Each honest node's part in a counterexample.

use std::collections::BTreeMap;

use quorate_checker::Marks;
use quorate_harness::{
    RealKeys, ReplayError, Stage, Trace,
    signature_session::{
        Block, CoreModel, Event, Played, Script, Signed, Step, committee, fixture,
    },
};
use quorate_spec::{
    Node, names,
    signature_session::{Action, Committee, Place, System, property::AGREEMENT},
};

use super::{sequence::Sequence, staging::staged};
use crate::{
    Retelling,
    retelling::{other_outcome, refusal},
};

/// One node's steps, and what it must be seen to do in them.
#[derive(Default)]
struct Part {
    steps: Vec<Step>,
    marks: Marks,
    signs: Vec<Signed>,
    completes: bool,
}

type Parts = BTreeMap<Node, Part>;

pub(super) fn vectors(retelling: &Retelling) -> Result<String, ReplayError> {
    let scripts = parts(RealKeys(retelling.seed), retelling.trace)?;
    let part = |(node, script): &(Node, Script), rules| {
        let sequence = Sequence::new(names::node(*node), "", script.clone());
        sequence.part(rules).map(|part| (sequence.id, part))
    };
    retelling.file(|rules, _| Ok(scripts.iter().filter_map(|one| part(one, rules)).collect()))
}

/// With real keys, each node must sign and break just what it does in the trace.
pub(super) fn parts(keys: RealKeys, trace: &Trace) -> Result<Vec<(Node, Script)>, ReplayError> {
    let committee = committee(&trace.model)?;
    let (parts, last) = match trace.model.stage {
        Stage::Spec => (of_spec(trace, &committee)?, None),
        Stage::Core => of_core(trace, &committee)?,
        Stage::Simulation => {
            return Err(refusal(
                "a simulation's timers leave none of the margins that a vector needs",
            ));
        }
    };
    let offender = last.filter(|_| trace.property != AGREEMENT && trace.loop_from.is_none());
    let script = |(node, part): (Node, Part)| {
        let same_outcome = |played: &Played| {
            let breaks = played.breaches.iter().any(|breach| breach.property == trace.property);
            let has_signed = |one: &Signed| {
                played.signed.contains(&fixture::block(one.height.into(), one.candidate))
            };
            played.all_marks() & part.marks == part.marks
                && part.signs.iter().all(has_signed)
                && (played.completed() || !part.completes)
                && (breaks || offender != Some(node))
        };
        let script = staged(keys, &committee, node, &part.steps, same_outcome);
        Ok((node, script.ok_or_else(other_outcome)?))
    };
    parts.into_iter().map(script).collect()
}

/// Also says who acts last.
fn of_core(trace: &Trace, committee: &Committee) -> Result<(Parts, Option<Node>), ReplayError> {
    let model = CoreModel::starting_from(committee.clone(), vec![trace.typed_start()?], false);
    let (run, mut parts) = (trace.run_on(&model)?, Parts::new());
    for (state, action) in run.states(&model)?.iter().zip(&run.actions) {
        let part = parts.entry(action.node).or_default();
        part.steps.extend(model.resolve(state, action));
        // A vector gives its node a permit for every peer.
        part.marks |= model.marks(state, action) & !Event::AwaitedPermit.mark();
    }
    Ok((parts, run.actions.last().map(|action| action.node)))
}

fn of_spec(trace: &Trace, committee: &Committee) -> Result<Parts, ReplayError> {
    let system = System::starting_from(committee.clone(), vec![trace.typed_start()?]);
    let (run, mut parts) = (trace.run_on(&system)?, Parts::new());
    let block = |Place { session, height, .. }| Block { session, height };
    for (state, action) in run.states(&system)?.iter().zip(&run.actions) {
        let (node, steps) = match *action {
            Action::Sign { at, candidate } => {
                parts
                    .entry(at.node)
                    .or_default()
                    .signs
                    .push(Signed::plain(at.node, at.height, candidate));
                let validate = Step::Validate { at: block(at), candidate };
                (
                    at.node,
                    vec![validate, Step::Persist { durable: true }, Step::Verify { at: block(at) }],
                )
            }
            Action::Accept { at, peer } | Action::Answer { at, peer } => {
                let signature = Signed::plain(peer, at.height, state.records[&at].candidate);
                (at.node, vec![Step::Request { from: peer, at: block(at), signature }])
            }
            Action::Complete { at } => {
                parts.entry(at.node).or_default().completes = true;
                continue;
            }
            Action::Cancel { node, session, height } => {
                (node, vec![Step::Cancel { session: Some(session), height }])
            }
            Action::Restart { node } => (node, vec![Step::Restart { write_lands: false }]),
            Action::Lose { .. } | Action::Retry { .. } | Action::Heal => continue,
        };
        parts.entry(node).or_default().steps.extend(steps);
    }
    Ok(parts)
}
