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
    pub struct Config {
        /// How snapshots are cut, kept and checked.
        pub params: Params,
        /// The spine that publishes them, with the release's pin.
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
    pub enum Input {
        /// Spine blocks from any peer, each the child of the one before.
        Blocks {
            /// The oldest first.
            blocks: Vec<Block>,
        },
        /// Try fast sync: the node's main chain is at `height`, and its peers' at `best_height`.
        Start {
            /// The node's own main height.
            height: u32,
            /// The highest that a peer reports.
            best_height: u32,
            /// Whom to ask.
            peers: Peers,
        },
        /// Fetch the snapshot of this main height from its holders, beside the live state.
        Restore {
            /// The snapshot's main height.
            height: u32,
            /// Whom to ask.
            peers: Peers,
        },
        /// A peer answers [`Output::RequestChunk`].
        Chunk {
            /// The peer that was asked.
            from: PublicKey,
            /// The chunk's place in the file.
            index: u32,
            /// Its bytes, unchecked.
            bytes: Bytes,
        },
        /// The peer lacks the chunk, or its time is up.
        ChunkMissing {
            /// The peer that was asked.
            from: PublicKey,
            /// The chunk's place in the file.
            index: u32,
        },
        /// `None` if the file could not be written or read back.
        FileHashed {
            /// The SHA3-256 of the scratch file.
            hash: Option<Hash>,
        },
        /// The [`sample`](super::sample) of the staged state, or `None` if it could not be loaded.
        Staged {
            /// The rows drawn.
            sample: Option<Vec<Row>>,
        },
        /// A peer's rows at the snapshot's height, and the hash of its own snapshot if it has one.
        Answer {
            /// The peer that was asked.
            from: PublicKey,
            /// Its answer for each row of the question.
            rows: Vec<Row>,
            /// `None` if it has no snapshot of that height.
            file_hash: Option<Hash>,
        },
        /// The time for the last [`Output::Ask`] is up.
        PollTimeout,
        /// If not `done`, the transaction was rolled back.
        Adopted {
            /// Whether the transaction was committed.
            done: bool,
        },
        /// If not `valid`, the block was invalid or did not come.
        Applied {
            /// Whether the block was applied.
            valid: bool,
        },
        /// While blocks are being applied: the peers' height has changed.
        BestHeight {
            /// The highest that a peer reports.
            height: u32,
        },
    }
}

plain_data! {
    /// What a [`Joiner`](super::Joiner) asks for, or reports.
    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Output {
        /// Answer with [`Input::Chunk`] or [`Input::ChunkMissing`].
        RequestChunk {
            /// Whom to ask.
            peer: PublicKey,
            /// The chunk's place in the file.
            index: u32,
            /// What its bytes must hash to.
            hash: Hash,
        },
        /// Write it into a scratch file, at `index` times the chunk size.
        SaveChunk {
            /// The chunk's place in the file.
            index: u32,
            /// Its bytes, checked.
            bytes: Bytes,
        },
        /// Read that file back once all writes have ended, and answer with [`Input::FileHashed`].
        HashFile,
        /// Load the file beside the live state, and answer with [`Input::Staged`].
        Stage {
            /// It seeds the sample.
            file_hash: Hash,
        },
        /// Pass on each [`Input::Answer`], and give one [`Input::PollTimeout`] later.
        Ask {
            /// Whom to ask.
            peers: Vec<PublicKey>,
            /// The main height whose state is meant.
            height: u32,
            /// The table and key of each row.
            rows: Vec<(Table, Bytes)>,
        },
        /// Make the staged state the live one, in one transaction. Answer with [`Input::Adopted`].
        Adopt {
            /// The snapshot's main height.
            height: u32,
            /// Whether peers bore the snapshot out, or it is taken on the spine's word alone.
            attested: bool,
        },
        /// Fetch this main block, validate it in full, apply it, and answer with [`Input::Applied`].
        FetchBlock {
            /// Whom to ask.
            peer: PublicKey,
            /// The block's main height.
            height: u32,
        },
        /// The main chain has reached the peers' height.
        Synced {
            /// The node's main height now.
            height: u32,
        },
        /// The staged state is that of this height.
        Restored {
            /// The snapshot's main height.
            height: u32,
        },
        /// Delete the scratch file and the staged state. After a start, blocks are fetched instead.
        Abandoned {
            /// Why.
            reason: Reason,
        },
        /// No peer gave a valid block at this height.
        Stuck {
            /// The main height that is missing.
            height: u32,
        },
        /// The input changed nothing.
        Refused {
            /// Why.
            reason: Reason,
        },
        /// The spine blocks changed nothing.
        BlocksRefused {
            /// Why.
            reason: spine::Refusal,
        },
        /// Two conflicting spine blocks are validly signed. The joiner takes no more input.
        Conflict {
            /// The one that came first.
            stored: alloc::boxed::Box<Block>,
            /// The other.
            rival: alloc::boxed::Box<Block>,
        },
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
