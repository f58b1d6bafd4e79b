//! Version 1 traces of simulations. Their actions are a search's, with no times and wider bounds.

use quorate_checker::RunError;
use quorate_spec::signature_session::{Committee, Roles, property::COMPLETION};

use super::{
    action::{Action, Step},
    in_place::InPlace,
};
use crate::{ReplayError, Story, Trace, signature_session::story};

pub(in crate::signature_session) fn retell(
    committee: &Committee,
    roles: Roles,
    trace: &Trace,
) -> Result<Story, ReplayError> {
    let (mut nodes, actions) = (InPlace::new(committee, roles), trace.typed_actions::<Action>()?);
    let mut told = Story::new(committee.introduce(&roles), nodes.frame());
    for (index, action) in actions.iter().enumerate() {
        let (action, outputs) = nodes.apply(action).ok_or(RunError::NotEnabled(index))?;
        told.push(story::sentence(committee, action, &outputs), actions.len() - index - 1, || {
            let moves = story::moves(committee, action, &outputs);
            quorate_checker::Frame { moves, ..nodes.frame() }
        });
    }
    let mut violation = nodes.explain(&trace.property);
    // Every healthy run has prefixes in which a call waits.
    if trace.property == COMPLETION && violation.is_some() {
        go_on_calmly(&mut nodes);
        violation = nodes.explain(COMPLETION);
    }
    Ok(Story { loop_from: trace.loop_from, violation, ..told })
}

/// All work ends, every request to an honest peer is answered, and every timer fires. With a single
/// permit, each peer takes two laps: its pause ends, and then its request does.
fn go_on_calmly(nodes: &mut InPlace) {
    let (honest, settings) = (nodes.committee.honest(&nodes.roles), &nodes.committee.settings);
    for _ in 0..2 * u16::from(settings.nodes) {
        for node in honest.iter() {
            while let Some(step) = { nodes.node(node).work().next() } {
                nodes.apply(&Action { node, step });
            }
        }
        for node in honest.iter() {
            for (at, peer) in nodes.node(node).polls().collect::<Vec<_>>() {
                let own = nodes.node(node).own_signature(at);
                if nodes.apply(&Action { node, step: Step::Deliver { at, peer } }).is_none() {
                    nodes.apply(&Action { node, step: Step::Timer { at, peer } });
                } else if let Some(signature) = own {
                    let step = Step::Request { from: node, at, signature };
                    nodes.apply(&Action { node: peer, step });
                }
            }
        }
    }
}
