//! Runs in the protocol's words.

use quorate_checker::{Move, Narrated};
use serde_json::{Value, json};

use super::{Action, Answer, Live, Phase, State, System, property::*};
use crate::names;

impl Narrated for System {
    fn introduce(&self, _: &State) -> String {
        let (peers, stolen) = (self.settings.nodes, self.settings.stolen_keys);
        format!(
            "A joiner has {peers} peers, which it asks in the order of their names. A forger holds {stolen} of the 11 keys."
        )
    }

    fn tell(&self, from: &State, action: &Action, to: &State) -> String {
        let answers = |peer, answer| {
            let what = match answer {
                Answer::Same => "the same rows and file hash",
                Answer::OtherRows => "other rows",
                Answer::OtherFile => "the same rows, and another file hash",
                Answer::NoFile => "the same rows, and no file hash",
            };
            format!("{} answers with {what}.", names::node(peer))
        };
        let event = match *action {
            Action::Corrupt(peers) => format!("Byzantine: {}.", names::nodes(peers)),
            Action::Start { forged: false } => {
                "The joiner takes the true spine, and its manifest.".into()
            }
            Action::Start { forged: true } => {
                "The joiner takes the forger's late block, and its manifest.".into()
            }
            Action::Chunk { slice, reply } => {
                let slice = from.slices[usize::from(slice)];
                let verb = ["sends", "sends false bytes for", "does not send"][reply as usize];
                format!("{} {verb} chunk {}.", names::node(slice.peer), slice.next)
            }
            Action::Work { succeeds } => {
                let (done, failed) = match from.phase {
                    Phase::Hash => {
                        ("The file has the manifest's hash.", "The disk has damaged the file.")
                    }
                    Phase::Stage => ("The state is loaded.", "The load fails."),
                    _ => ("The loaded state becomes the live one.", "The adoption is rolled back."),
                };
                if succeeds { done } else { failed }.into()
            }
            Action::Attest(peer) => answers(peer, from.honest_answer()),
            Action::Lie(peer, answer) => answers(peer, answer),
            Action::Timeout => format!("Time is up for {}.", names::nodes(self.silent(from))),
            Action::Follow => "Blocks are applied up to the tip.".into(),
            Action::Restart { lands: false } => "The joiner crashes.".into(),
            Action::Restart { lands: true } => "The joiner crashes just after the adoption.".into(),
        };
        let consequence = match () {
            () if to.abandoned && !from.abandoned => " The joiner gives the snapshot up.",
            () if to.cleared && !from.cleared => " The poll passes.",
            () if to.widened && !from.widened => " The poll is widened.",
            () => "",
        };
        event + consequence
    }

    fn explain(&self, state: &State, property: &str) -> Option<String> {
        let fault = match property {
            FINISHES => {
                return (state.phase != Phase::Done)
                    .then(|| "The node never reaches the tip.".into());
            }
            NAMED_STATE => "The node runs on a state that no block with the full bar names.",
            TRUE_STATE => "The node runs on the forger's state.",
            OLD_STATE_WHOLE if state.live == Live::Torn => "The live state is half overwritten.",
            OLD_STATE_WHOLE => "The old state is gone, and the new one has not passed every check.",
            _ => "No honest peer or disk has failed, yet the node must replay every block.",
        };
        (!self.holds(state, property)).then(|| fault.into())
    }

    fn moves(&self, from: &State, action: &Action, _: &State) -> Vec<Move> {
        const JOINER: &str = "joiner";
        let answer = |peer, answer: Answer| {
            let label = match answer {
                Answer::Same => "agrees",
                Answer::OtherRows => "other rows",
                Answer::OtherFile => "another file",
                Answer::NoFile => "no file",
            };
            Move::arrow(names::node(peer), JOINER, label)
        };
        vec![match *action {
            Action::Chunk { slice, reply } => {
                let slice = from.slices[usize::from(slice)];
                let kind = ["chunk", "false chunk", "no chunk"][reply as usize];
                Move::arrow(names::node(slice.peer), JOINER, format!("{kind} {}", slice.next))
            }
            Action::Attest(peer) => answer(peer, from.honest_answer()),
            Action::Lie(peer, lie) => answer(peer, lie),
            Action::Work { succeeds } => {
                let outcome = if succeeds { "done" } else { "fails" };
                Move::note(JOINER, format!("{} {outcome}", names::word(from.phase)))
            }
            Action::Restart { .. } => Move::note(JOINER, "crashes"),
            _ => return Vec::new(),
        }]
    }

    fn show(&self, state: &State) -> Value {
        let open = state.slices.iter().filter(|slice| slice.next < slice.end);
        let asked = open.map(|slice| format!("{} for {}", names::node(slice.peer), slice.next));
        json!({
            "phase": names::word(state.phase),
            "live_state": names::word(state.live),
            "spine": if state.forged { "forged" } else { "true" },
            "asking": names::all(asked),
            "poll": {
                "agreeing": names::each(state.agreeing),
                "contradicting": names::each(state.contradicting),
                "widened": state.widened,
            },
            "cleared": state.cleared,
            "abandoned": state.abandoned,
            "faults": state.faults,
            "restarts": state.restarts,
        })
    }
}
