//! Runs of real machines, in the protocol's words.

use quorate_checker::{self as checker, Move, Narrated};
use quorate_core::signature_session::{Outcome, Output, wire::Response};
use quorate_spec::{
    Node, NodeSet,
    names::{candidate, node, nodes},
    signature_session::Committee,
};

use super::{
    fixture,
    search::{Action, Answer, Block, CoreModel, Signed, State, Step},
};
use crate::{Spelling, SymbolicKeys};

impl CoreModel {
    /// The action as it turns out, with its outputs.
    fn play(&self, from: &State, action: &Action) -> (Action, Vec<Output>) {
        self.in_place(from).apply(action).unwrap_or((*action, Vec::new()))
    }
}

impl Narrated for CoreModel {
    fn introduce(&self, start: &State) -> String {
        self.committee().introduce(self.roles(start))
    }

    fn tell(&self, from: &State, action: &Action, _: &State) -> String {
        let (action, outputs) = self.play(from, action);
        sentence(self.committee(), action, &outputs)
    }

    fn explain(&self, state: &State, property: &str) -> Option<String> {
        self.in_place(state).explain(property)
    }

    fn moves(&self, from: &State, action: &Action, _: &State) -> Vec<Move> {
        let (action, outputs) = self.play(from, action);
        moves(self.committee(), action, &outputs)
    }

    fn show(&self, state: &State) -> serde_json::Value {
        self.in_place(state).frame().variables
    }

    fn blocks(&self, state: &State) -> Vec<checker::Block> {
        self.overview(state).frame().blocks
    }
}

pub(super) fn sentence(committee: &Committee, action: Action, outputs: &[Output]) -> String {
    let (cause, effects) = (cause(committee, action), effects(committee, outputs));
    match effects.is_empty() {
        true => format!("{cause}."),
        false => format!("{cause}: {} {}.", node(action.node), effects.join(", then ")),
    }
}

fn sender(committee: &Committee, from: Node) -> String {
    if from < committee.settings.nodes { node(from) } else { "A stranger".into() }
}

pub(super) fn moves(
    committee: &Committee,
    Action { node: actor, step }: Action,
    outputs: &[Output],
) -> Vec<Move> {
    let note = |label: &str| Move::note(node(actor), label);
    let from = |peer, label: &str| Move::arrow(sender(committee, peer), node(actor), label);
    let signed =
        |one: Signed| format!("signature of {}", committee.label(one.height, one.candidate));
    let cause = match step {
        Step::Request { from: peer, signature, .. }
        | Step::Respond { peer, answer: Answer::Complete(signature), .. } => {
            from(peer, &signed(signature))
        }
        Step::Garbage { from: peer } | Step::Respond { peer, answer: Answer::Garbage, .. } => {
            from(peer, "garbage")
        }
        Step::Respond { peer, answer: Answer::Cached, .. } => from(peer, "cached"),
        Step::Respond { peer, .. } => note(&format!("no answer from {}", node(peer))),
        Step::Validate { at, candidate } => {
            note(&format!("validates {}", committee.label(at.height, candidate)))
        }
        Step::Cancel { height, .. } => note(&format!("cancels to {height}")),
        Step::Restart { .. } => note("restarts"),
        Step::Persist { durable } => note(if durable { "write ends" } else { "write fails" }),
        Step::Sign { .. } => note("signature ready"),
        Step::Verify { .. } => note("cache verified"),
        Step::Deliver { .. } | Step::Timer { .. } => note("timer fires"),
    };
    let effect = |output: &Output| match output {
        Output::Sign { call, .. } => {
            let signed =
                committee.label(Block::of(call).height, fixture::candidate_of(&call.block));
            Some(note(&format!("signs {signed}")))
        }
        Output::Send { poll, .. } => {
            Some(Move::arrow(node(actor), node(Block::polled(poll).1), "request"))
        }
        Output::Finished { outcome: Outcome::Complete(_), .. } => Some(note("completes")),
        _ => None,
    };
    [cause].into_iter().chain(outputs.iter().filter_map(effect)).collect()
}

/// What goes before the word "signature".
pub(super) fn adjective(spelling: Spelling) -> &'static str {
    match spelling {
        Spelling::Plain => "",
        Spelling::Other => "second ",
        Spelling::Weak => "weak ",
        Spelling::Broken => "broken ",
    }
}

fn signature(Signed { signer, height, candidate: signed, spelling }: Signed, at: Block) -> String {
    let spelling = adjective(spelling);
    let elsewhere =
        if height == at.height { String::new() } else { format!(" of height {height}") };
    format!("{}'s {spelling}signature of {}{elsewhere}", node(signer), candidate(signed))
}

fn cause(committee: &Committee, Action { node: actor, step }: Action) -> String {
    let actor = node(actor);
    let block = |at: Block| committee.block(at.session, at.height);
    let sender = |from| sender(committee, from);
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
        Step::Restart { .. } => committee.restart(&actor),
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

fn effects(committee: &Committee, outputs: &[Output]) -> Vec<String> {
    let asked = outputs.iter().filter_map(|output| match output {
        Output::Send { poll, .. } => Some(Block::polled(poll).1),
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
            let Block { session, height } = Block::of(call);
            let block = committee.block(session, height);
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
