//! What validators send each other. The format is Quorate's own, and is the serde form of these types.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{BlockId, proof::ProofSignatures};
use crate::bytes::Bytes;

/// A master block with the signatures that make it final.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Proven {
    /// Only its hashes are signed.
    pub block: BlockId,
    /// Its signatures.
    pub proof: ProofSignatures,
}

/// One message between validators. The shell sends it as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Frame {
    /// A session's [`Output::Send`](super::Output::Send).
    Request {
        /// The seqno of its poll.
        seqno: u32,
        /// The request with its overlay prefix.
        bytes: Bytes,
    },
    /// A session's [`Output::Reply`](super::Output::Reply).
    Response {
        /// As in the request.
        seqno: u32,
        /// `None` if the request was refused.
        bytes: Option<Bytes>,
    },
    /// Asks for final blocks.
    Fetch {
        /// The first that the sender lacks.
        seqno: u32,
    },
    /// Consecutive final blocks, the oldest first.
    Blocks(Vec<Proven>),
}
