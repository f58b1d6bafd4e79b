//! The spec's symbols as real bytes.

use quorate_core::{bytes::Hash, commit_reveal as real};
use quorate_spec::commit_reveal::{Commitment, Message, Role, Rules, Token, Verdict, Xor};
use sha2::{Digest, Sha256};

const SESSION: Hash = Hash([7; 32]);
pub(super) const TIMEOUT_MS: u32 = 1_000;

pub(super) fn setup(role: Role) -> real::Setup {
    real::Setup { session: SESSION, role: side(role), timeout_ms: TIMEOUT_MS }
}

fn side(role: Role) -> real::Role {
    if role == Role::User { real::Role::User } else { real::Role::Host }
}

/// The bytes of the draw with this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Draw(pub(super) u64);

impl Draw {
    fn random(self, purpose: &str, Token { owner, number }: Token) -> Hash {
        let hash = Sha256::new().chain_update(purpose).chain_update(self.0.to_be_bytes());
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
        real::Begin { draw: self.0, secret: self.secret(token), nonce }
    }

    pub(super) fn message(self, message: Message) -> real::Message {
        let (kind, body) = match message {
            Message::Nonce(token) => (real::Kind::Nonce, self.nonce(token)),
            Message::Commitment(terms) => (real::Kind::Commitment, self.commitment(terms)),
            Message::Reveal(token) => (real::Kind::Reveal, self.secret(token)),
        };
        real::Message { kind, draw: self.0, body }
    }

    fn commitment(self, Commitment { author, nonce, secret }: Commitment) -> Hash {
        let opening = real::Opening {
            session: SESSION,
            draw: self.0,
            author: side(author.unwrap_or(secret.owner)),
            nonce: nonce.map(|nonce| self.nonce(nonce)),
            secret: self.secret(secret),
        };
        opening.commitment(Rules { bound_commitments: author.is_some(), ..Rules::DOCUMENTED })
    }

    /// The symbol of a real verdict. `secrets` are those that its value may be made of.
    pub(super) fn verdict(self, verdict: real::Verdict, secrets: &[Token]) -> Option<Verdict> {
        let value = match verdict {
            real::Verdict::Forfeit => return Some(Verdict::Forfeit),
            real::Verdict::Absent => return Some(Verdict::Absent),
            real::Verdict::Drawn(Hash(value)) if value == [0; 32] => {
                return Some(Verdict::Drawn(Xor::Zero));
            }
            real::Verdict::Drawn(Hash(value)) => value,
        };
        let bytes: Vec<_> = secrets.iter().map(|&token| (token, self.secret(token).0)).collect();
        bytes.iter().find_map(|&(one, own)| {
            let rest: [u8; 32] = std::array::from_fn(|at| value[at] ^ own[at]);
            let &(other, _) = bytes.iter().find(|(_, bytes)| *bytes == rest)?;
            Some(Verdict::Drawn(Xor::Of(one.min(other), one.max(other))))
        })
    }
}
