//! What the parties send and remember, as symbols.
#![allow(missing_docs)]

use serde::{Deserialize, Serialize};

/// A side of the draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Host,
}

impl Role {
    pub const BOTH: [Self; 2] = [Self::User, Self::Host];

    pub fn peer(self) -> Self {
        if self == Self::User { Self::Host } else { Self::User }
    }
}

/// A random secret or nonce. A nonce tells nothing of the secret with the same token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Token {
    /// Who made it up.
    pub owner: Role,
    pub number: u8,
}

/// The hash of these terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commitment {
    /// Present if the session, the draw and this role are hashed in.
    pub author: Option<Role>,
    pub nonce: Option<Token>,
    pub secret: Token,
}

/// What one party tells the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Nonce(Token),
    Commitment(Commitment),
    Reveal(Token),
}

/// The exclusive or of two secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Xor {
    Zero,
    /// Of two different ones, in order.
    Of(Token, Token),
}

/// How a draw ends for one party.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    Drawn(Xor),
    /// The peer was silent after it had been sent the secret.
    Forfeit,
    /// The peer was silent before that.
    Absent,
}

/// What an honest party knows of the draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Record {
    /// Its own secret, and its nonce too.
    pub secret: Option<Token>,
    /// The peer's.
    pub nonce: Option<Token>,
    /// The peer's.
    pub commitment: Option<Commitment>,
    pub verdict: Option<Verdict>,
}
