//! What a [`Node`](super::Node) is given, and what it gives back.

use alloc::{sync::Arc, vec::Vec};

use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    bytes::{Bytes, Hash},
    two_chain::{
        Block, BlockId, Chain, Equivocation, Extension, FinalityProof, Message, Name, PayloadRoot,
        Record, Refusal, Rejection, Rules, Statement,
    },
};

/// What a node is started with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setup {
    /// The chain, in the epoch that follows the last final block.
    pub chain: Arc<Chain>,
    /// The rule set.
    pub rules: Rules,
    /// The validator that the node is, or `None` for an observer. If the set changes, the node signs
    /// in each epoch that has this name.
    pub name: Option<Name>,
    /// The longest wait before a timeout, in rounds. VIZ has 8.
    pub backoff_cap: u32,
    /// Who checks that a block's payload is the one that its header commits to.
    pub roots: Roots,
}

impl Setup {
    /// A validator, or with `None` an observer, under the default rules and roots.
    pub fn new(chain: Arc<Chain>, name: Option<Name>) -> Self {
        Self { chain, rules: Rules::default(), name, backoff_cap: 8, roots: Roots::default() }
    }
}

/// Signatures and ids cover a payload only through its root, so a relay can swap the payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Roots {
    /// The root is [`PayloadRoot::of`] the payload, and the node refuses a block with another.
    #[default]
    Sha256,
    /// The chain has a commitment of its own, such as VIZ's Merkle root. The driver must drop
    /// every block whose payload does not match, or that payload may become final.
    CheckedByHost,
}

/// The driver's number for a connection. Messages prove themselves, so it is only an address.
pub type Peer = u32;

/// What a node is told. Its time is Unix time, in milliseconds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The timer is due. Give one to start the node.
    Tick,
    /// A peer's message, or after a restart a stored block.
    Message {
        /// The connection that it came on. For a stored block, any number will do.
        from: Peer,
        /// See [`Message::from_bytes`].
        message: Message,
    },
    /// The answer to `Build`.
    Built {
        /// As in [`Output::Build`].
        round: u32,
        /// What the block is to hold.
        payload: Payload,
    },
    /// The answer to `Approve`.
    Approved {
        /// The block's id.
        block: BlockId,
        /// Whether the payload is valid on its parent.
        approved: bool,
    },
    /// The end of the write that `Persist` asked for.
    Persisted {
        /// `false` if the write failed.
        durable: bool,
    },
    /// The answer to `Sign`.
    Signed {
        /// As in [`Output::Sign`].
        signing: Signing,
        /// In the scheme's encoding.
        signature: Bytes,
    },
}

/// What the host puts in a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Payload {
    /// The commitment to the bytes, which alone is signed.
    pub root: PayloadRoot,
    /// What only the host understands.
    pub bytes: Bytes,
    /// Versions, an equivocation proof, or the next set. The node adds the certificates.
    pub extensions: Vec<Extension>,
}

impl Payload {
    /// These bytes, with the root that [`Roots::Sha256`] requires.
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { root: PayloadRoot::of(&bytes), bytes: Bytes(bytes), extensions: Vec::new() }
    }
}

/// What a signature is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signing {
    /// A vote or a timeout.
    Statement(Statement),
    /// The node's own block. [`Node::proposal`](super::Node::proposal) has its header.
    Header {
        /// The round that it leads.
        round: u32,
    },
}

/// What a node asks for or reports.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// Send to every other node.
    Broadcast(Message),
    /// Send to one node.
    Send {
        /// Its connection.
        to: Peer,
        /// See [`Message::to_bytes`].
        message: Message,
    },
    /// Send the peer the final blocks above this height, in order, as one [`Message::page`].
    /// Any number from one is enough, since the peer asks at once for those that follow.
    Serve {
        /// The peer's connection.
        to: Peer,
        /// The last height that it has.
        above: u32,
    },
    /// Give a `Tick` then. This replaces any earlier timer.
    SetTimer {
        /// In Unix milliseconds.
        at: Millis,
    },
    /// Replace the durable record atomically, then answer with `Persisted`.
    Persist(Record),
    /// Sign the digest, then answer with `Signed`.
    Sign {
        /// To be handed back.
        signing: Signing,
        /// The message to sign, as it is.
        digest: Hash,
    },
    /// Make a payload for a child of this block, then answer with `Built`.
    Build {
        /// To be handed back.
        round: u32,
        /// The block that it extends. See [`Node::branch`](super::Node::branch).
        parent: BlockId,
    },
    /// Judge the payload on the state after its parent, then answer with `Approved`. Store the
    /// block durably before you answer: validators may come to be locked on it, and then someone
    /// must still have it.
    ///
    /// Ancestors are asked about first, and a leader is asked about its own block. A node that is
    /// catching up may ask about its last final block, and then needs only an answer. A no
    /// withholds just this node's vote.
    Approve(Arc<Block>),
    /// The next final block. It may never have come in `Approve`, or have been given a no, so
    /// applying it must not fail. The proof may cover its neighbours too. Store this copy of a block
    /// that names a set, since it has the seal, and do so before you carry out any later output.
    Final {
        /// The child of the last one.
        block: Arc<Block>,
        /// For those who run no node.
        proof: Arc<FinalityProof>,
    },
    /// A validator has voted for two blocks in one round.
    Equivocated(Equivocation),
    /// A message was not taken. This is routine for one that is old or comes before its parent.
    Refused(Refusal),
    /// A block is not valid.
    Rejected {
        /// The block's id.
        block: BlockId,
        /// Why.
        reason: Rejection,
    },
}

/// How much a node holds, counted in items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// From the last final one on, and those that wait for their round or for room.
    pub blocks: usize,
    /// For those blocks, or for ones yet to come.
    pub qcs: usize,
    /// In the pool.
    pub votes: usize,
    /// In the pool.
    pub timeouts: usize,
}
