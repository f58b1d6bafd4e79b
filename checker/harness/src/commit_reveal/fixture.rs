//! The spec's symbols as real bytes, and the way back.

use std::collections::BTreeMap;

use quorate_core::{
    bytes::Hash,
    commit_reveal::{self as real, Input},
};
use quorate_spec::commit_reveal::{Commitment, Message, Role, Rules, Token, Verdict, Xor, guards};
use sha2::{Digest, Sha256};

/// How long every party waits for its peer.
pub const TIMEOUT_MS: u32 = 5_000;

/// What befalls a party, in the spec's terms.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// The driver begins a draw, and offers the party's secret and nonce with this number.
    Begin {
        draw: u64,
        secret: u8,
    },
    Hear {
        draw: u64,
        message: Message,
    },
    /// A message of the party's draw, numbered for the next one or for the one before.
    Stray {
        message: Message,
        ahead: bool,
    },
    /// Bytes that are no message.
    Garbage,
    /// Time passes, and the timer fires whether it is due or not.
    Wait(u32),
    /// The running write ends.
    Written {
        durable: bool,
    },
}

/// The symbol of each message that has been made, since a hash cannot be read back.
#[derive(Debug, Default)]
pub struct Symbols(BTreeMap<Vec<u8>, (u64, Message)>);

impl Symbols {
    /// The bytes of a message, which bear the number `label`.
    pub(super) fn encode(&mut self, draw: Draw, label: u64, message: Message) -> Vec<u8> {
        let bytes = real::Message { draw: label, ..draw.message(message) }.encode();
        self.0.insert(bytes.clone(), (label, message));
        bytes
    }

    pub(super) fn begin(&mut self, draw: Draw, token: Token, nonces: bool) -> Input {
        self.encode(draw, draw.number, Message::Reveal(token));
        let nonce = nonces.then(|| draw.nonce(token));
        Input::Begin(real::Begin { draw: draw.number, secret: draw.secret(token), nonce })
    }

    pub fn message(&self, bytes: &[u8]) -> Option<(u64, Message)> {
        self.0.get(bytes).copied()
    }

    /// An input in the spec's terms.
    pub fn event(&self, input: &Input) -> Event {
        match *input {
            Input::Begin(real::Begin { draw, secret: body, .. }) => {
                let reveal = real::Message { kind: real::Kind::Reveal, draw, body };
                let Some((_, Message::Reveal(token))) = self.message(&reveal.encode()) else {
                    panic!("every secret is made by `begin`")
                };
                Event::Begin { draw, secret: token.number }
            }
            Input::Message(ref bytes) => self
                .message(bytes)
                .map_or(Event::Garbage, |(draw, message)| Event::Hear { draw, message }),
            Input::Timer => Event::Wait(0),
            Input::Persisted { durable } => Event::Written { durable },
        }
    }
}

pub(super) fn setup(seed: u64, role: Role) -> real::Setup {
    real::Setup { session: session(seed), role: side(role), timeout_ms: TIMEOUT_MS }
}

fn session(seed: u64) -> Hash {
    Hash(Sha256::digest(seed.to_be_bytes()).into())
}

fn side(role: Role) -> real::Role {
    if role == Role::User { real::Role::User } else { real::Role::Host }
}

/// The bytes of one draw.
#[derive(Clone, Copy, Debug)]
pub(super) struct Draw {
    pub(super) seed: u64,
    pub(super) number: u64,
}

impl Draw {
    fn random(self, purpose: &str, Token { owner, number }: Token) -> Hash {
        let draw = [self.seed, self.number].map(u64::to_be_bytes);
        let hash = Sha256::new().chain_update(purpose).chain_update(draw.as_flattened());
        Hash(hash.chain_update([owner as u8, number]).finalize().into())
    }

    fn secret(self, token: Token) -> Hash {
        self.random("secret", token)
    }

    fn nonce(self, token: Token) -> Hash {
        self.random("nonce", token)
    }

    pub(super) fn message(self, message: Message) -> real::Message {
        let (kind, body) = match message {
            Message::Nonce(token) => (real::Kind::Nonce, self.nonce(token)),
            Message::Commitment(terms) => (real::Kind::Commitment, self.commitment(terms)),
            Message::Reveal(token) => (real::Kind::Reveal, self.secret(token)),
        };
        real::Message { kind, draw: self.number, body }
    }

    fn commitment(self, Commitment { author, nonce, secret }: Commitment) -> Hash {
        let opening = real::Opening {
            session: session(self.seed),
            draw: self.number,
            author: side(author.unwrap_or(secret.owner)),
            nonce: nonce.map(|nonce| self.nonce(nonce)),
            secret: self.secret(secret),
        };
        opening.commitment(Rules { bound_commitments: author.is_some(), ..Rules::DOCUMENTED })
    }

    pub(super) fn verdict(self, verdict: Verdict) -> real::Verdict {
        match verdict {
            Verdict::Forfeit => real::Verdict::Forfeit,
            Verdict::Absent => real::Verdict::Absent,
            Verdict::Drawn(Xor::Zero) => real::Verdict::Drawn(Hash([0; 32])),
            Verdict::Drawn(Xor::Of(one, other)) => {
                let [one, other] = [one, other].map(|token| self.secret(token).0);
                real::Verdict::Drawn(Hash(std::array::from_fn(|at| one[at] ^ other[at])))
            }
        }
    }

    /// The symbol of a real verdict, for a party with the secret `own`. The value may be made with
    /// any secret whose number is at most `last`.
    pub(super) fn symbol(self, verdict: real::Verdict, own: Token, last: u8) -> Option<Verdict> {
        let others = (0..=last).flat_map(|number| Role::BOTH.map(|owner| Token { owner, number }));
        let values = others.map(|other| Verdict::Drawn(guards::xor(own, other)));
        let mut symbols = [Verdict::Forfeit, Verdict::Absent].into_iter().chain(values);
        symbols.find(|&symbol| self.verdict(symbol) == verdict)
    }
}
