//! Plays a list of cues to one party under the refinement monitor, and records what it does.

use quorate_adapter::commit_reveal::{Input, Output, StorageMode};
use quorate_core::{
    bytes::Bytes,
    commit_reveal::{self as machine, Kind},
    json::Fault,
};
use quorate_harness::{
    commit_reveal::{Event, Script, Side, Terms},
    network::Aftermath,
};
use quorate_spec::commit_reveal::{Message, Role, Rules, Token, guards};

use super::{PREFIX, Test};
use crate::{Case, authoring::rule_ids};

/// An input, in terms that fit any rule set. Messages are for the draw of the last `Begin`.
#[derive(Clone, Copy)]
pub(super) enum Cue {
    /// With a secret that the party has not been offered before.
    Begin(u64),
    /// What an honest peer sends.
    Peer(Kind),
    /// The same from a peer with another secret and nonce.
    Rival(Kind),
    /// The party's own latest message of that kind comes back, if it has sent one.
    Echo(Kind),
    /// The honest peer's message, numbered for the draw after the party's.
    Stray(Kind),
    Garbage,
    Wait(u32),
    Restart {
        write_lands: bool,
    },
    Storage(StorageMode),
    /// A message or a beginning, just as a trace has it.
    Given(Event),
}

pub(super) struct Scene {
    pub(super) id: String,
    pub(super) purpose: std::borrow::Cow<'static, str>,
    pub(super) covers: &'static [u8],
    pub(super) role: Role,
    pub(super) nonces: bool,
    pub(super) seed: u64,
    pub(super) cues: Vec<Cue>,
}

struct Stage {
    terms: Terms,
    script: Script,
    draw: u64,
    secrets_offered: u8,
    sent: Vec<(Kind, u64, Message)>,
}

impl Stage {
    fn new(terms: Terms) -> Self {
        Self { terms, script: Script::new(terms), draw: 0, secrets_offered: 0, sent: Vec::new() }
    }

    fn own(&self, kind: Kind) -> Option<Message> {
        let latest = self.sent.iter().rfind(|sent| (sent.0, sent.1) == (kind, self.draw));
        latest.map(|&(.., message)| message)
    }

    fn of_peer(&self, kind: Kind, number: u8) -> Message {
        let token = Token { owner: self.terms.role.peer(), number };
        let nonce = match self.own(Kind::Nonce) {
            Some(Message::Nonce(nonce)) => Some(nonce),
            _ => None,
        };
        match kind {
            Kind::Nonce => Message::Nonce(token),
            Kind::Commitment => {
                Message::Commitment(guards::commit(self.terms.rules, token.owner, nonce, token))
            }
            Kind::Reveal => Message::Reveal(token),
        }
    }

    /// Returns what is seen of it.
    fn note(&mut self, aftermath: Aftermath<Side>) -> Vec<Output> {
        let outputs: Vec<_> = aftermath.outputs().collect();
        for output in &outputs {
            if let machine::Output::Send(sent) = output {
                self.sent.extend(
                    self.script.symbol(&sent.encode()).map(|(draw, one)| (sent.kind, draw, one)),
                );
            }
        }
        outputs.into_iter().filter_map(Output::seen).collect()
    }

    /// The cue as a vector's input, and all that the party does until it is idle.
    fn play(&mut self, cue: Cue) -> Option<(Input, Vec<Output>)> {
        let draw = self.draw;
        let event = match cue {
            Cue::Begin(draw) => {
                (self.draw, self.secrets_offered) = (draw, self.secrets_offered + 1);
                Event::Begin { draw, secret: self.secrets_offered }
            }
            Cue::Peer(kind) => Event::Hear { draw, message: self.of_peer(kind, 0) },
            Cue::Rival(kind) => Event::Hear { draw, message: self.of_peer(kind, 1) },
            Cue::Echo(kind) => Event::Hear { draw, message: self.own(kind)? },
            Cue::Stray(kind) => Event::Stray { message: self.of_peer(kind, 0), ahead: true },
            Cue::Garbage => Event::Garbage,
            Cue::Given(event) => event,
            Cue::Wait(ms) => Event::Wait(ms),
            Cue::Restart { write_lands } => {
                let aftermath = self.script.inject(Fault::Restart { write_lands });
                return Some((Input::Restart { write_lands }, self.note(aftermath)));
            }
            Cue::Storage(mode) => {
                let aftermath = self.script.inject(Fault::Storage(mode));
                return Some((Input::Storage { mode }, self.note(aftermath)));
            }
        };
        let aftermath = self.script.give(event);
        let input = match (event, aftermath.steps[0].0.clone()) {
            (Event::Wait(ms), _) => Input::Advance { ms },
            (_, machine::Input::Begin(begin)) => Input::Begin(begin),
            (_, machine::Input::Message(bytes)) => Input::Message { bytes: Bytes(bytes) },
            (_, other) => unreachable!("{other:?} comes only from the disk"),
        };
        Some((input, self.note(aftermath)))
    }
}

impl Scene {
    /// All that the party sends.
    pub(super) fn sends(&self, rules: Rules) -> Vec<Message> {
        let &Self { role, nonces, seed, .. } = self;
        let mut stage = Stage::new(Terms { rules, role, nonces, seed });
        self.cues.iter().for_each(|cue| _ = stage.play(*cue));
        stage.sent.into_iter().map(|(.., message)| message).collect()
    }

    /// Every message is in the project's own format, so none has the source as its basis.
    ///
    /// # Panics
    ///
    /// If the party does not refine the spec: its outputs must not become anyone's standard.
    pub(super) fn part(&self, rules: Rules) -> Case<Test> {
        let &Self { ref id, role, nonces, seed, .. } = self;
        let mut stage = Stage::new(Terms { rules, role, nonces, seed });
        let played = self.cues.iter().filter_map(|&cue| stage.play(cue)).collect();
        assert_eq!(stage.script.fault(), None, "{id} must pass the refinement check");
        let in_force = self.covers.iter().copied().filter(|&n| n != 9 || rules.silence_forfeits);
        Case::of_inputs(stage.script.setup(), played, rule_ids(PREFIX, in_force))
    }
}
