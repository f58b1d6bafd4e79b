use alloc::vec::Vec;

use super::{Params, Row, Table};
use crate::{
    bytes::{Bytes, Hash},
    ed25519::PublicKey,
    reasons::reasons,
    spine::{self, Block, Network, plain_data},
};

plain_data! {
    /// What a joiner is configured with.
    #[allow(missing_docs)]
    pub struct Config {
        pub params: Params,
        pub spine: Network,
    }
}

plain_data! {
    /// Whom a joiner can ask.
    pub struct Peers {
        /// The keys of the connected peers, registered or not.
        pub connected: Vec<PublicKey>,
        /// Fresh random bytes that no peer knows. They decide who is asked first.
        pub entropy: Hash,
    }
}

plain_data! {
    /// What a [`Joiner`](super::Joiner) is told.
    #[serde(tag = "type", rename_all = "snake_case")]
    #[allow(missing_docs)]
    pub enum Input {
        /// Spine blocks from any peer, each the child of the one before.
        Blocks { blocks: Vec<Block> },
        /// Try fast sync: the node's main chain is at `height`, and its peers' at `best_height`.
        Start { height: u32, best_height: u32, peers: Peers },
        /// Fetch the snapshot of this main height from its holders, beside the live state.
        Restore { height: u32, peers: Peers },
        Chunk { from: PublicKey, index: u32, bytes: Bytes },
        /// The peer lacks the chunk, or its time is up.
        ChunkMissing { from: PublicKey, index: u32 },
        /// `None` if the file could not be written or read back.
        FileHashed { hash: Option<Hash> },
        /// The [`sample`](super::sample) of the staged state, or `None` if it could not be loaded.
        Staged { sample: Option<Vec<Row>> },
        /// A peer's rows at the snapshot's height, and the hash of its own snapshot if it has one.
        Answer { from: PublicKey, rows: Vec<Row>, file_hash: Option<Hash> },
        /// The time for the last [`Output::Ask`] is up.
        PollTimeout,
        /// If not `done`, the transaction was rolled back.
        Adopted { done: bool },
        /// If not `valid`, the block was invalid or did not come.
        Applied { valid: bool },
        /// While blocks are being applied: the peers' height has changed.
        BestHeight { height: u32 },
    }
}

plain_data! {
    /// What a [`Joiner`](super::Joiner) asks for, or reports.
    #[serde(tag = "type", rename_all = "snake_case")]
    #[allow(missing_docs)]
    pub enum Output {
        /// Answer with [`Input::Chunk`] or [`Input::ChunkMissing`].
        RequestChunk { peer: PublicKey, index: u32, hash: Hash },
        /// Write it into a scratch file, at `index` times the chunk size.
        SaveChunk { index: u32, bytes: Bytes },
        /// Read that file back once all writes have ended, and answer with [`Input::FileHashed`].
        HashFile,
        /// Load the file beside the live state, and answer with [`Input::Staged`].
        Stage { file_hash: Hash },
        /// Pass on each [`Input::Answer`], and give one [`Input::PollTimeout`] later.
        Ask { peers: Vec<PublicKey>, height: u32, rows: Vec<(Table, Bytes)> },
        /// Make the staged state the live one, in one transaction. Answer with [`Input::Adopted`].
        Adopt { height: u32, attested: bool },
        /// Fetch this main block, validate it in full, apply it, and answer with [`Input::Applied`].
        FetchBlock { peer: PublicKey, height: u32 },
        /// The main chain has reached the peers' height.
        Synced { height: u32 },
        /// The staged state is that of this height.
        Restored { height: u32 },
        /// Delete the scratch file and the staged state. After a start, blocks are fetched instead.
        Abandoned { reason: Reason },
        /// No peer gave a valid block at this height.
        Stuck { height: u32 },
        /// The input changed nothing.
        Refused { reason: Reason },
        BlocksRefused { reason: spine::Refusal },
        /// Two conflicting spine blocks are validly signed. The joiner takes no more input.
        Conflict { stored: alloc::boxed::Box<Block>, rival: alloc::boxed::Box<Block> },
    }
}

reasons! {
    /// Why a joiner does not begin, or gives up.
    pub enum Reason {
        /// nothing is waiting for it
        Unexpected,
        /// the joiner has halted on a conflict
        Halted,
        /// the node is not far enough behind
        NotBehind,
        /// the release has no pin
        NoPin,
        /// the spine has not reached the pin
        PinNotReached,
        /// the pin is too old to trust its keys
        StalePin,
        /// the spine publishes no such manifest
        NoManifest,
        /// no registered peer is connected
        NoPeers,
        /// no peer gave a true chunk
        NoSource,
        /// the file does not have the manifest's hash
        WrongFile,
        /// the state could not be loaded
        LoadFailed,
        /// the peers do not bear the snapshot out
        NotAttested,
    }
}
