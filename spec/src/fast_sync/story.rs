//! Runs in the protocol's words.

use super::{Action, Answer, Live, Phase, State, System, property::*};
use crate::names;

impl System {
    /// Who takes part.
    pub fn introduce(&self) -> String {
        let (peers, stolen) = (self.settings.nodes, self.settings.stolen_keys);
        format!(
            "A joiner has {peers} peers, which it asks in the order of their names. A forger holds {stolen} of the 11 keys."
        )
    }

    /// A step, as a sentence or two.
    pub fn tell(&self, from: &State, action: &Action, to: &State) -> String {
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

    /// What is wrong in a state, if anything is.
    pub fn explain(&self, state: &State, property: &str) -> Option<String> {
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
}
