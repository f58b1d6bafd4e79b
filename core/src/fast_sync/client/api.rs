use alloc::vec::Vec;

use crate::{
    Millis,
    bytes::{Bytes, Hash},
    ed25519::PublicKey,
    fast_sync::{
        self, Config, Row, Rules,
        messages::{Answer, Question},
    },
    spine::Block,
};

/// What a [`Client`](super::Client) is configured with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setup {
    /// The joiner's configuration.
    pub config: Config,
    /// The joiner's rules.
    pub rules: Rules,
    /// The seats that the node can reach. Only their heights count.
    pub seats: Vec<PublicKey>,
    /// Joiners with different offsets first ask different seats for spine blocks.
    pub offset: usize,
    /// Fresh random bytes that no peer knows. They decide who is asked about the snapshot.
    pub entropy: Hash,
    /// The time from one request for spine blocks and heights to the next.
    pub pause: Millis,
    /// How long a seat has to answer.
    pub patience: Millis,
}

/// What a [`Client`](super::Client) is told.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// Give one at the start, and one when the timer is due. More do no harm.
    Tick,
    /// Spine blocks from any peer, each the child of the one before.
    Blocks(Vec<Block>),
    /// A peer's answer.
    Answer {
        /// The sender, as the transport authenticated it.
        from: PublicKey,
        /// What it says, unchecked.
        answer: Answer,
    },
    /// The answer to [`Output::ReadHeight`].
    Height(u32),
    /// See [`fast_sync::Input::FileHashed`].
    FileHashed(Option<Hash>),
    /// See [`fast_sync::Input::Staged`].
    Staged(Option<Vec<Row>>),
    /// The answer to [`fast_sync::Output::Adopt`].
    Adopted {
        /// Whether the transaction was committed.
        done: bool,
    },
    /// The answer to [`Output::Apply`].
    Applied {
        /// Whether the block was applied.
        valid: bool,
    },
}

/// What a [`Client`](super::Client) asks for, or reports.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// Send a [`Message::Fetch`](crate::spine::Message::Fetch), which may be lost.
    FetchSpine {
        /// The seat.
        to: PublicKey,
        /// The first spine block that the node lacks.
        height: u32,
    },
    /// Send a question, which may be lost.
    Ask {
        /// One seat, or all.
        to: Option<PublicKey>,
        /// What to send.
        question: Question,
    },
    /// Answer with the main height of the live state, in [`Input::Height`].
    ReadHeight,
    /// Validate this as the next main block, apply it, and answer with [`Input::Applied`].
    Apply(Bytes),
    /// The joiner's work for the host, or its report. It is never a request to a peer.
    Joiner(fast_sync::Output),
    /// The node has caught up, and its spine has reached this height.
    Reached(u32),
    /// Give an [`Input::Tick`] at this time, in place of any earlier timer.
    SetTimer(Millis),
}
