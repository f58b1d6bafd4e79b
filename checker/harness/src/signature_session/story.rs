//! Runs of real machines, in the protocol's words.

use quorate_checker::RunError;
use quorate_core::signature_session::{Outcome, Output, wire::Response};
use quorate_spec::{
    NodeSet,
    names::{candidate, node, nodes},
};

use super::{
    action::{Action, Answer, Block, Signed, Step},
    fixture,
    station::{block_of, key_of},
    world::World,
};
use crate::{Spelling, Story, SymbolicKeys};

/// Plays the actions, and says what is wrong at the end.
pub(super) fn tell(
    mut world: World,
    actions: &[Action],
    property: &str,
) -> Result<Story, RunError> {
    let opening = world.committee.introduce(&world.roles);
    let mut steps = Vec::new();
    for (index, action) in actions.iter().enumerate() {
        let (step, outputs) = world.apply(0, action).ok_or(RunError::NotEnabled(index))?;
        let (cause, effects) =
            (cause(&world, Action { step, ..*action }), effects(&world, &outputs));
        steps.push(match effects.is_empty() {
            true => format!("{cause}."),
            false => format!("{cause}: {} {}.", node(action.node), effects.join(", then ")),
        });
    }
    Ok(Story { opening, steps, loop_from: None, violation: world.explain(property) })
}

fn signature(Signed { signer, height, candidate: signed, spelling }: Signed, at: Block) -> String {
    let spelling = match spelling {
        Spelling::Plain => "",
        Spelling::Other => "second ",
        Spelling::Weak => "weak ",
        Spelling::Broken => "broken ",
    };
    let elsewhere =
        if height == at.height { String::new() } else { format!(" of height {height}") };
    format!("{}'s {spelling}signature of {}{elsewhere}", node(signer), candidate(signed))
}

fn cause(world: &World, Action { node: actor, step }: Action) -> String {
    let actor = node(actor);
    let block = |at: Block| world.committee.block(at.session, at.height);
    let sender =
        |from| if from < world.committee.settings.nodes { node(from) } else { "A stranger".into() };
    match step {
        Step::Request { from, at, signature: sent } => {
            format!(
                "{} sends {actor} a request for {} with {}",
                sender(from),
                block(at),
                signature(sent, at)
            )
        }
        Step::Garbage { from } => format!("{} sends {actor} garbage", sender(from)),
        Step::Validate { at, candidate: built } => {
            format!("{actor}'s host validates {} at {}", candidate(built), block(at))
        }
        Step::Cancel { session, height } => {
            let naming =
                session.map(|session| format!(", naming session {session}")).unwrap_or_default();
            format!("{actor}'s host cancels up to height {height}{naming}")
        }
        Step::Restart { write_lands: true } => {
            format!("{actor} restarts just after its write lands")
        }
        Step::Restart { .. } => world.committee.restart(&actor),
        Step::Persist { durable: true } => format!("{actor}'s write is confirmed"),
        Step::Persist { durable: false } => format!("{actor}'s write fails"),
        Step::Sign { at } => format!("{actor}'s signature for {} is ready", block(at)),
        Step::Verify { at } => format!("{actor} has verified its cache for {}", block(at)),
        Step::Respond { at, peer, answer } => {
            let request = format!("{actor}'s request to {} for {}", node(peer), block(at));
            match answer {
                Answer::Complete(sent) => {
                    format!("{request} is answered with {}", signature(sent, at))
                }
                Answer::Cached => format!("{request} is answered with \"cached\""),
                Answer::Garbage => format!("{request} is answered with garbage"),
                Answer::Nothing => format!("{request} comes to nothing"),
            }
        }
        Step::Deliver { at, peer } | Step::Timer { at, peer } => {
            format!("{actor}'s timer for {} at {} fires", node(peer), block(at))
        }
    }
}

fn effects(world: &World, outputs: &[Output]) -> Vec<String> {
    let asked = outputs.iter().filter_map(|output| match output {
        Output::Send { poll, .. } => Some(key_of(poll).1),
        _ => None,
    });
    let asked: NodeSet = asked.collect();
    let effect = |output: &Output| match output {
        Output::Persist(_) => Some("writes its record".into()),
        Output::Sign { call, .. } => {
            Some(format!("signs {}", candidate(fixture::candidate_of(&call.block))))
        }
        Output::Verify(_) => Some("starts to verify its cache".into()),
        Output::Reply(Ok(bytes)) if Response::decode(bytes) == Some(Response::Cached) => {
            Some("caches it".into())
        }
        Output::Reply(Ok(_)) => Some("answers with its own".into()),
        Output::Reply(Err(refusal)) => Some(format!("stays silent, as {refusal}")),
        Output::Finished { call, outcome } => {
            let Block { session, height } = block_of(call);
            let block = world.committee.block(session, height);
            Some(match outcome {
                Outcome::Complete(certificate) => {
                    let signers = certificate.signatures.keys().map(SymbolicKeys::owner).collect();
                    format!("completes {block} with the signatures of {}", nodes(signers))
                }
                Outcome::Skipped => format!("skips {block}"),
                Outcome::Failed(error) => format!("refuses, as {error}"),
            })
        }
        Output::Opened(_) | Output::Send { .. } | Output::SetTimer { .. } | Output::Stop(_) => None,
    };
    let asking = (!asked.is_empty()).then(|| format!("asks {}", nodes(asked)));
    outputs.iter().filter_map(effect).chain(asking).collect()
}
