//! The network in which a party to commit-reveal draws is fuzzed.

use std::collections::BTreeMap;

use quorate_adapter::commit_reveal::Input;
use quorate_core::{
    Millis,
    bytes::{Bytes, Hash},
    commit_reveal::{Begin, Kind, Message, Opening, Role, Rules, Setup},
};
use quorate_spec::{Node, NodeSet};
use serde_json::{Value, json};

use super::referee::Output;
use crate::{
    fuzz::arena::{Arena, Dice, Layout, Seat, Target, Terms},
    referee::read,
};

pub(super) const TARGET: Target =
    Target { arena, owed: &[("holds_commitment", "revealed a secret"), ("opens", "drew a value")] };

const ROUND_MS: Millis = 1_000;
const TIMEOUT_MS: u32 = 2_500;
const ROLES: [Role; 2] = [Role::User, Role::Host];
const SESSION: Hash = Hash([0x5e; 32]);

struct Adversary {
    rules: Rules,
    is_alone: bool,
    has_nonces: bool,
    draw: u64,
    /// By role: whether it has ended this draw.
    ended: [bool; 2],
    /// By role: the draw of its last message, which its verdicts are of.
    last_draws: [u64; 2],
    /// The honest parties' messages, by draw and kind.
    sent: BTreeMap<(u64, u8), Hash>,
    /// How many secrets it has made.
    secrets: u64,
}

fn arena(terms: &Terms, dice: &mut Dice) -> (Box<dyn Arena>, Layout) {
    let (subject, is_alone) = (dice.below(2) as Node, terms.is_alone);
    let (has_nonces, sent) = (dice.percent(50), BTreeMap::new());
    let adversary = Adversary {
        rules: terms.rules(),
        is_alone,
        has_nonces,
        draw: 1,
        ended: [false; 2],
        last_draws: [0; 2],
        sent,
        secrets: 0,
    };
    let layout = Layout {
        nodes: 2,
        subject,
        playable: NodeSet::first(2),
        byzantine: terms.byzantine(2, subject),
        round: ROUND_MS,
        rounds: 30,
        pulse: ROUND_MS / 2,
        patience: 40,
        has_faults: true,
        needs: vec!["steps"],
    };
    (Box::new(adversary), layout)
}

fn secret(number: u64) -> Hash {
    let mut secret = Hash([0xc3; 32]);
    secret.0[..8].copy_from_slice(&number.to_le_bytes());
    secret
}

impl Adversary {
    /// A party must keep its first secret, so each call offers another.
    fn begin(&mut self, draw: u64) -> Value {
        self.secrets += 2;
        let (secret, nonce) =
            (secret(self.secrets + 100), self.has_nonces.then(|| secret(self.secrets + 101)));
        json!(Input::Begin(Begin { draw, secret, nonce }))
    }
}

impl Arena for Adversary {
    fn node(&self, node: Node) -> Value {
        json!(Setup { session: SESSION, role: ROLES[usize::from(node)], timeout_ms: TIMEOUT_MS })
    }

    /// Among honest parties, each repeats a draw until both have ended it.
    fn host(&mut self, _: Seat, _: Millis) -> Vec<Value> {
        if self.is_alone {
            return Vec::new();
        } else if self.ended == [true; 2] {
            (self.draw, self.ended) = (self.draw + 1, [false; 2]);
        }
        vec![self.begin(self.draw)]
    }

    fn see(&mut self, from: Seat, _: &Value, output: &Value) -> Option<(Option<Node>, Value)> {
        let role = usize::from(from.node);
        match read(output).ok()? {
            Output::Send { bytes } => {
                let Message { kind, draw, body } = Message::decode(&bytes.0)?;
                self.last_draws[role] = draw;
                self.sent.insert((draw, kind as u8), body);
                return Some((None, json!(Input::Message { bytes })));
            }
            Output::Other => {}
            _ => self.ended[role] |= self.last_draws[role] >= self.draw,
        }
        None
    }

    fn attack(
        &mut self,
        Seat { node: victim, .. }: Seat,
        _: Millis,
        dice: &mut Dice,
    ) -> Vec<Value> {
        if !self.is_alone || dice.percent(25) {
            return Vec::new();
        } else if dice.percent(if self.ended[usize::from(victim)] { 20 } else { 2 }) {
            (self.draw, self.ended) = (self.draw + 1, [false; 2]);
        }
        let (draw, role) = (
            self.draw + 1 - dice.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 2, 0]),
            ROLES[usize::from(victim)],
        );
        let seen = |kind: Kind| self.sent.get(&(draw, kind as u8)).copied();
        // It has two secrets, and a third that makes the value zero once the victim has revealed.
        let own =
            dice.pick(&[secret(1), secret(1), secret(2), seen(Kind::Reveal).unwrap_or(secret(1))]);
        let mut opening = Opening {
            session: SESSION,
            draw,
            author: role.peer(),
            nonce: seen(Kind::Nonce),
            secret: own,
        };
        match dice.below(16) {
            0 => opening.author = role,
            1 => opening.draw += 1,
            2 => opening.session = secret(0),
            3 => opening.nonce = None,
            _ => {}
        }
        let (kind, body) = match dice.below(10) {
            0..3 => return vec![self.begin(draw)],
            3 => (Kind::Nonce, own),
            4 => (Kind::Commitment, seen(Kind::Commitment).unwrap_or(own)),
            5 | 6 => (Kind::Commitment, opening.commitment(self.rules)),
            7 if self.has_nonces => (Kind::Nonce, own),
            _ => (Kind::Reveal, own),
        };
        vec![json!(Input::Message { bytes: Bytes(Message { kind, draw, body }.encode()) })]
    }
}
