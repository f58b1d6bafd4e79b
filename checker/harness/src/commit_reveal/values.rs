//! The spec's symbols as real bytes.

use quorate_core::{bytes::Hash, commit_reveal as real};
use quorate_spec::commit_reveal::{Commitment, Message, Role, Rules, Token, Verdict, Xor, guards};
use sha2::{Digest, Sha256};

/// How long every party waits for its peer.
pub const TIMEOUT_MS: u32 = 5_000;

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

    pub(super) fn begin(self, token: Token, nonces: bool) -> real::Begin {
        let nonce = nonces.then(|| self.nonce(token));
        real::Begin { draw: self.number, secret: self.secret(token), nonce }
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
