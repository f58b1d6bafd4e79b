//! Plays a list of cues to one party under the refinement monitor, and records what it does.

use quorate_adapter::commit_reveal::{Driver, Input, Output, StorageMode};
use quorate_core::{
    bytes::Bytes,
    commit_reveal::{self as machine, Kind},
};
use quorate_harness::commit_reveal::{Event, Script, Terms};
use quorate_spec::commit_reveal::{Message, Role, Rules, Token, guards};

use super::{PREFIX, Test};
use crate::{Basis, Case, Step, authoring::rule_ids};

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
    storage: StorageMode,
    draw: u64,
    secrets_offered: u8,
    sent: Vec<(Kind, u64, Message)>,
    seen: Vec<Output>,
}

impl Stage {
    fn new(terms: Terms) -> Self {
        Self {
            terms,
            script: Script::new(terms),
            storage: StorageMode::Work,
            draw: 0,
            secrets_offered: 0,
            sent: Vec::new(),
            seen: Vec::new(),
        }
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

    fn give(&mut self, event: Event) -> machine::Input {
        let (input, outputs) = self.script.give(event);
        for output in outputs {
            if let machine::Output::Send(sent) = &output {
                self.sent.extend(
                    self.script.symbol(&sent.encode()).map(|(draw, one)| (sent.kind, draw, one)),
                );
            }
            self.seen.extend(Output::seen(output));
        }
        input
    }

    fn take(&mut self, cue: Cue) -> Option<Input> {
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
            Cue::Wait(ms) => {
                self.give(Event::Wait(ms));
                return Some(Input::Advance { ms });
            }
            Cue::Restart { write_lands } => {
                self.script.restart(write_lands);
                self.storage = StorageMode::Work;
                return Some(Input::Restart { write_lands });
            }
            Cue::Storage(mode) => {
                self.storage = mode;
                return Some(Input::Storage { mode });
            }
        };
        match self.give(event) {
            machine::Input::Begin(begin) => Some(Input::Begin(begin)),
            machine::Input::Message(bytes) => Some(Input::Message { bytes: Bytes(bytes) }),
            other => unreachable!("{other:?} comes only from the clock or the disk"),
        }
    }

    /// The cue as a vector's input, and all that the party does until it is idle.
    fn play(&mut self, cue: Cue) -> Option<(Input, Vec<Output>)> {
        let input = self.take(cue)?;
        while self.script.is_writing() && self.storage != StorageMode::Hold {
            self.give(Event::Written { durable: self.storage == StorageMode::Work });
        }
        Some((input, std::mem::take(&mut self.seen)))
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

    /// # Panics
    ///
    /// If the party does not refine the spec, or the adapter's party acts otherwise than the one
    /// that was watched: its outputs must not become anyone's standard.
    pub(super) fn case(&self, rule_set: &str, rules: Rules) -> Case<Test> {
        let &Self { ref id, role, nonces, seed, .. } = self;
        let mut stage = Stage::new(Terms { rules, role, nonces, seed });
        let setup = stage.script.setup();
        let in_force = self.covers.iter().copied().filter(|&n| n != 9 || rules.silence_forfeits);
        let covers = rule_ids(PREFIX, in_force);
        let (mut driver, mut steps) = (Driver::new(setup, rules), Vec::new());
        for &cue in &self.cues {
            let Some((input, expect)) = stage.play(cue) else { continue };
            let fault = stage.script.fault();
            assert_eq!(fault, None, "{id} under {rule_set} must pass the refinement check");
            assert_eq!(driver.apply(input.clone()), expect, "{id} under {rule_set}");
            steps.push(Step { inputs: vec![input], expect, covers: covers.clone() });
        }
        let storage = self.cues.iter().any(|cue| matches!(cue, Cue::Storage(_)));
        let needs = ["steps"].into_iter().chain(storage.then_some("control_storage"));
        Case {
            id: id.clone(),
            purpose: self.purpose.to_string(),
            covers,
            rule_sets: vec![rule_set.into()],
            needs: needs.map(String::from).collect(),
            // Every message is in the project's own format.
            basis: Basis::OwnChoice,
            test: Test::Steps { node: setup, steps },
        }
    }
}
