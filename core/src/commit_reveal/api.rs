use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Message, Record, Role};
use crate::{Millis, bytes::Hash, reasons::reasons};

/// What a [`Party`](super::Party) is built from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Setup {
    /// The same on both sides.
    pub session: Hash,
    /// Its own side.
    pub role: Role,
    /// How long the peer has for each of its messages.
    pub timeout_ms: u32,
}

/// A draw to take part in. The secret and the nonce must be fresh, random and unrelated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Begin {
    /// Its number, which grows from draw to draw.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub draw: u64,
    /// The party's share of the outcome.
    pub secret: Hash,
    /// Selects the nonce variant. Both sides give one, or neither does.
    pub nonce: Option<Hash>,
}

/// What a [`Party`](super::Party) is told.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// Begins a draw. For the current draw, it repeats all that the party has said.
    Begin(Begin),
    /// Bytes from the peer, whom the transport has authenticated for this session.
    Message(Vec<u8>),
    /// The timer is due.
    Timer,
    /// The end of the write that `Persist` asked for.
    Persisted {
        /// `false` if the write failed.
        durable: bool,
    },
}

/// What a [`Party`](super::Party) asks for or reports.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// Send this to the peer.
    Send(Message),
    /// Replace the stored record, and answer with `Persisted`.
    Persist(Record),
    /// Give `Timer` at this time. It replaces any earlier timer.
    SetTimer(Millis),
    /// A draw has ended.
    Finished {
        /// Its number.
        draw: u64,
        /// How.
        verdict: Verdict,
    },
    /// `Begin` changed nothing.
    NotBegun(BeginError),
    /// The peer's message changed nothing.
    Refused(Refusal),
    /// The draw could not be written down. `Begin` tries again.
    StorageFailed,
}

/// How a draw ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// With this value.
    Drawn(Hash),
    /// The peer was sent the secret, and kept its own. It may have known the value, so this must
    /// cost it at least as much as the worst value would.
    Forfeit,
    /// The peer never committed, and so learnt nothing.
    Absent,
}

reasons! {
    /// Why a draw was not begun (CR-4).
    pub enum BeginError {
        /// A later draw has begun.
        OldDraw,
        /// The current draw has not ended.
        Busy,
    }
}

reasons! {
    /// Why a message was refused (CR-8). The first that applies is given.
    pub enum Refusal {
        /// The bytes are no message.
        Malformed,
        /// It is not for the current draw.
        OtherDraw,
        /// The draw has ended.
        Finished,
        /// It is not of the kind that the party waits for.
        OutOfTurn,
        /// The secret does not open the peer's commitment.
        WrongSecret,
    }
}
