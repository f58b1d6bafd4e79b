//! What a Byzantine party sends, and which rotations are tried.

use quorate_core::{Millis, commit_reveal::Kind};
use quorate_spec::{
    Node, NodeSet,
    commit_reveal::{Message, Role, State, Token, guards},
    names,
};
use rand::{
    RngExt,
    seq::{IndexedRandom, IteratorRandom},
};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::{Session, fixture::Draw, world::ROUND_MS};
use crate::network::Outbox;

const ROTATIONS: usize = 16;
/// How many copies of a message make a flood.
const FLOOD: u8 = 64;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Move {
    /// This side is Byzantine, or neither is, in each draw that has not begun.
    Corrupt(Option<Role>),
    /// The message that an honest peer with this secret would send next.
    Follow { secret: u8 },
    /// The honest party's own message, of the kind that it waits for.
    Echo,
    /// Any message that can be built, for the present draw or an earlier one. A later draw may
    /// have two honest parties.
    Send { message: Message, behind: u8, copies: u8 },
    /// Bytes that are no message.
    Garbage { length: u8 },
    /// One host's partners, through every cycle.
    Rotate { shift: u8, host: Node },
}

impl Session {
    pub(super) fn draw_moves(&self, random: &mut ChaCha8Rng) -> Vec<(Millis, Move)> {
        let (settings, view) = (self.system.settings, &self.history.view);
        if settings.rotation {
            let hosts = settings.nodes;
            let rotate = |_| {
                let (shift, host) = (random.random_range(0..=hosts), random.random_range(0..hosts));
                (0, Move::Rotate { shift, host })
            };
            return (0..ROTATIONS).map(rotate).collect();
        }
        let mut moves = Vec::new();
        if settings.byzantine() > 0 && random.random_ratio(1, 4) {
            let sides = [None, None, Some(Role::User), Some(Role::Host)];
            moves.extend(sides.choose(random).map(|side| (0, Move::Corrupt(*side))));
        }
        let Some(liar) = view.byzantine else { return moves };
        let offered = self.system.offered(view, liar.peer());
        let plan = if random.random_ratio(1, 4) { Move::Echo } else { Move::Follow { secret: 0 } };
        for _ in 0..random.random_range(0..6) {
            let played = match random.random_range(0..12) {
                0 => Move::Follow { secret: 1 },
                1 => Move::Garbage { length: random.random_range(0..80) },
                2..5 => Move::Send {
                    message: *offered.iter().choose(random).expect("it has secrets of its own"),
                    behind: random.random_ratio(1, 6).into(),
                    copies: if random.random_ratio(1, 20) { FLOOD } else { 1 },
                },
                _ => plan,
            };
            moves.push((random.random_range(0..ROUND_MS), played));
        }
        moves
    }

    pub(super) fn make(&mut self, played: Move, outbox: &mut Outbox) -> Option<String> {
        let (system, view) = (self.system, &mut self.history.view);
        let (message, behind, copies) = match (played, view.byzantine) {
            (Move::Rotate { shift, host }, _) => return self.rotate(shift, host, outbox),
            _ if system.settings.rotation => return None,
            (Move::Corrupt(side), _) if system.settings.byzantine() > 0 => {
                self.byzantine = side;
                if *view == State::default() {
                    view.byzantine = side;
                }
                let who = side.map_or("neither side".into(), |role| format!("the {role}"));
                return Some(format!("{who} was Byzantine in the draws to come"));
            }
            (Move::Corrupt(_), _) | (_, None) => return None,
            (Move::Garbage { length }, Some(liar)) => {
                // No kind has this tag.
                let tag = if length == 41 { 0 } else { Kind::Commitment as u8 };
                send(outbox, liar, vec![tag; length.into()]);
                return Some(format!("the {liar} sent {length} bytes of garbage"));
            }
            (Move::Send { message, behind, copies }, _) => (message, behind, copies),
            (Move::Echo, Some(liar)) => {
                let honest = &view[liar.peer()];
                (*honest.sent.iter().find(|own| system.accepts(&honest.record, **own))?, 0, 1)
            }
            (Move::Follow { secret }, Some(liar)) => {
                let (own, record) =
                    (Token { owner: liar, number: secret }, view[liar.peer()].record);
                let nonce = record.secret.filter(|_| system.settings.nonces);
                let commitment =
                    Message::Commitment(guards::commit(system.rules, liar, nonce, own));
                let mut early = [Message::Nonce(own), commitment].into_iter();
                let next = early.find(|message| system.accepts(&record, *message));
                (next.unwrap_or(Message::Reveal(own)), 0, 1)
            }
        };
        let liar = view.byzantine?;
        system.offered(view, liar.peer()).contains(&message).then_some(())?;
        let number = self.history.draw.wrapping_sub(behind.into());
        let bytes = self.symbols.encode(Draw { number, ..self.draw() }, number, message);
        (0..copies).for_each(|_| send(outbox, liar, bytes.clone()));
        let times = if copies == 1 { String::new() } else { format!(", {copies} times") };
        Some(format!("the {liar} sent {message} for draw {number}{times}"))
    }

    fn rotate(&mut self, shift: u8, host: Node, outbox: &mut Outbox) -> Option<String> {
        let (system, history) = (&self.system, &mut self.history);
        (system.settings.rotation && host < system.settings.nodes).then_some(())?;
        history.view = State::default();
        history.rotate(system, shift, host);
        if history.view.shift == 0 {
            return Some(format!("the shift {shift} was refused"));
        }
        (0..system.settings.nodes).for_each(|_| history.cycle(system));
        let partners = names::all(&history.view.partners).join(", ");
        self.completions += history.view.partners.len() as u64;
        outbox.marks |= self.judge();
        Some(format!("with the shift {shift}, host {host} had the partners {partners}"))
    }
}

fn send(outbox: &mut Outbox, from: Role, bytes: Vec<u8>) {
    outbox.send(from as Node, NodeSet::EMPTY.with(from.peer() as Node), bytes);
}
