//! Turns a list of cues into the inputs of one party, and records what it does.

use quorate_core::{
    bytes::Bytes,
    commit_reveal::{Begin, Kind, Message, Opening, Role, Rules, Setup},
    json::commit_reveal::{Driver, Input, Output, StorageMode},
};

use super::{PREFIX, Test, bytes};
use crate::{Basis, Case, Step, authoring::rule_ids};

pub(super) const TIMEOUT_MS: u32 = 5_000;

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
    /// The honest peer's message, numbered for the next draw.
    Stray(Kind),
    Garbage,
    Wait(u32),
    Restart {
        write_lands: bool,
    },
    Storage(StorageMode),
}

pub(super) struct Scene {
    pub(super) id: String,
    pub(super) purpose: &'static str,
    pub(super) covers: &'static [u8],
    pub(super) role: Role,
    pub(super) nonces: bool,
    pub(super) seed: u64,
    pub(super) cues: Vec<Cue>,
}

struct Stage<'a> {
    scene: &'a Scene,
    rules: Rules,
    setup: Setup,
    draw: u64,
    sent: Vec<Message>,
}

impl Stage<'_> {
    fn own(&self, kind: Kind) -> Option<Message> {
        self.sent.iter().rfind(|sent| (sent.kind, sent.draw) == (kind, self.draw)).copied()
    }

    fn of_peer(&self, kind: Kind, label: u64) -> Message {
        let (seed, draw) = (self.scene.seed.wrapping_add(self.draw), self.draw);
        let opening = Opening {
            session: self.setup.session,
            draw,
            author: self.setup.role.peer(),
            nonce: self.own(Kind::Nonce).map(|sent| sent.body),
            secret: bytes(seed, label),
        };
        let body = match kind {
            Kind::Nonce => bytes(seed, label + 1),
            Kind::Commitment => opening.commitment(self.rules),
            Kind::Reveal => opening.secret,
        };
        Message { kind, draw, body }
    }

    fn input(&mut self, cue: Cue, index: u64) -> Option<Input> {
        let message = match cue {
            Cue::Begin(draw) => {
                let fresh = |part| bytes(self.scene.seed, 100 + 2 * index + part);
                self.draw = draw;
                let nonce = self.scene.nonces.then(|| fresh(1));
                return Some(Input::Begin(Begin { draw, secret: fresh(0), nonce }));
            }
            Cue::Peer(kind) => self.of_peer(kind, 10),
            Cue::Rival(kind) => self.of_peer(kind, 20),
            Cue::Echo(kind) => self.own(kind)?,
            Cue::Stray(kind) => Message { draw: self.draw + 1, ..self.of_peer(kind, 10) },
            Cue::Garbage => return Some(Input::Message { bytes: Bytes(vec![2; 40]) }),
            Cue::Wait(ms) => return Some(Input::Advance { ms }),
            Cue::Restart { write_lands } => return Some(Input::Restart { write_lands }),
            Cue::Storage(mode) => return Some(Input::Storage { mode }),
        };
        Some(Input::Message { bytes: Bytes(message.encode()) })
    }
}

impl Scene {
    pub(super) fn case(&self, rule_set: &str, rules: Rules) -> Case<Test> {
        let setup = Setup { session: bytes(self.seed, 0), role: self.role, timeout_ms: TIMEOUT_MS };
        let mut stage = Stage { scene: self, rules, setup, draw: 0, sent: Vec::new() };
        let in_force = self.covers.iter().copied().filter(|&n| n != 9 || rules.silence_forfeits);
        let covers = rule_ids(PREFIX, in_force);
        let (mut driver, mut steps) = (Driver::new(setup, rules), Vec::new());
        for (&cue, index) in self.cues.iter().zip(0..) {
            let Some(input) = stage.input(cue, index) else { continue };
            let expect = driver.apply(input.clone());
            stage.sent.extend(expect.iter().filter_map(|output| match output {
                Output::Send { bytes } => Message::decode(&bytes.0),
                _ => None,
            }));
            steps.push(Step { inputs: vec![input], expect, covers: covers.clone() });
        }
        let storage = self.cues.iter().any(|cue| matches!(cue, Cue::Storage(_)));
        let needs = ["steps"].into_iter().chain(storage.then_some("control_storage"));
        Case {
            id: self.id.clone(),
            purpose: self.purpose.into(),
            covers,
            rule_sets: vec![rule_set.into()],
            needs: needs.map(String::from).collect(),
            // Every message is in the project's own format.
            basis: Basis::OwnChoice,
            test: Test::Steps { node: setup, steps },
        }
    }
}
