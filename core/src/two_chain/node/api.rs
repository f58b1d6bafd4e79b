//! What a [`Node`](super::Node) is given, and what it gives back.

use alloc::{sync::Arc, vec::Vec};

use crate::{
    Millis,
    bytes::{Bytes, Hash},
    two_chain::{
        Block, BlockId, Chain, Equivocation, Extension, FinalityProof, Message, Name, PayloadRoot,
        Record, Refusal, Rejection, Rules, Statement,
    },
};

/// Everything that is fixed for the life of a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setup {
    /// The chain.
    pub chain: Arc<Chain>,
    /// The rule set.
    pub rules: Rules,
    /// The validator that the node is, or `None` for an observer.
    pub name: Option<Name>,
    /// The longest wait before a timeout, in rounds. VIZ has 8.
    pub backoff_cap: u32,
}

/// The driver's number for a connection. Messages prove themselves, so it is only an address.
pub type Peer = u32;

/// What a node is told. Its time is Unix time, in milliseconds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Input {
    /// The timer is due. Give one to start the node.
    Tick,
    /// The driver must drop blocks whose payload does not match their root, as an id covers only
    /// the root. After a restart, feed the stored blocks above the last final one this way.
    Message { from: Peer, message: Message },
    /// The answer to `Build`.
    Built { round: u32, payload: Payload },
    /// The answer to `Approve`.
    Approved { block: BlockId, approved: bool },
    /// The end of the write that `Persist` asked for.
    Persisted { durable: bool },
    /// The answer to `Sign`.
    Signed { signing: Signing, signature: Bytes },
}

/// What the host puts in a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Payload {
    pub root: PayloadRoot,
    pub bytes: Bytes,
    /// Versions, or an equivocation proof. The node adds the certificates.
    pub extensions: Vec<Extension>,
}

/// What a signature is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Signing {
    Statement(Statement),
    Header { round: u32 },
}

/// What a node asks for or reports.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Output {
    /// Send to every other node.
    Broadcast(Message),
    Send {
        to: Peer,
        message: Message,
    },
    /// Send the peer the final blocks above this height, in order, as `Message::Blocks`.
    Serve {
        to: Peer,
        above: u32,
    },
    /// Give a `Tick` then. This replaces any earlier timer.
    SetTimer {
        at: Millis,
    },
    /// Replace the durable record atomically, then answer with `Persisted`.
    Persist(Record),
    /// Sign the digest, then answer with `Signed`.
    Sign {
        signing: Signing,
        digest: Hash,
    },
    /// Make a payload for a child of this block, then answer with `Built`.
    Build {
        round: u32,
        parent: BlockId,
    },
    /// Judge the payload, then answer with `Approved`. Store the block durably before you
    /// answer: validators may come to be locked on it, and then someone must still have it.
    Approve(Arc<Block>),
    /// The next final block. The proof may cover its neighbours too.
    Final {
        block: Arc<Block>,
        proof: Arc<FinalityProof>,
    },
    /// A validator has voted for two blocks in one round.
    Equivocated(Equivocation),
    /// A message was not taken.
    Refused(Refusal),
    /// A block is not valid.
    Rejected {
        block: BlockId,
        reason: Rejection,
    },
}

/// How much a node holds, counted in items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Footprint {
    pub blocks: usize,
    pub qcs: usize,
    pub votes: usize,
    pub timeouts: usize,
}
