use alloc::{collections::BTreeMap, vec::Vec};

use serde::{Deserialize, Serialize};

use super::{CacheCheck, Call, Poll, SignedBlocks, wire::SigningBuffer};
use crate::{
    Millis,
    bytes::Hash,
    ed25519::{PublicKey, Signature},
    reasons::reasons,
};

/// What a [`Node`](super::Node) asks for or reports.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// The answer to `Open`: the session's overlay id, or why there is no session.
    Opened(Result<Hash, OpenError>),
    /// The answer to `Request`: bytes to send back, or why the peer gets no answer.
    Reply(Result<Vec<u8>, Refusal>),
    /// The end of a `Validate`.
    Finished {
        /// Which one.
        call: Call,
        /// How it ended.
        outcome: Outcome,
    },
    /// Replace the durable record atomically, then answer with `Persisted`.
    Persist(SignedBlocks),
    /// Sign with the node's key, then answer with `Signed`.
    Sign {
        /// To be handed back.
        call: Call,
        /// The bytes to sign, as they are.
        message: SigningBuffer,
    },
    /// Run this, on any thread, then answer with `Verified`.
    Verify(CacheCheck),
    /// Send a request to the poll's peer, then answer with `Response`.
    Send {
        /// Names the request.
        poll: Poll,
        /// The request with its overlay prefix.
        bytes: Vec<u8>,
    },
    /// Set the poll's timer, replacing any earlier one, then answer with `Timer`.
    SetTimer {
        /// Names the timer.
        poll: Poll,
        /// When it is due.
        at: Millis,
    },
    /// Drop the poll's timer and request.
    Stop(Poll),
}

/// How a `Validate` ended.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The threshold was reached. This is the only outcome on which to commit the candidate.
    Complete(Certificate),
    /// The block was cancelled first. That says nothing about the candidate.
    Skipped,
    /// The call was refused.
    Failed(CallError),
}

/// Signatures of one candidate whose weight reaches the session's threshold.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Certificate {
    /// By signer, the node's own included.
    pub signatures: BTreeMap<PublicKey, Signature>,
    /// The signers' weight, which may exceed the threshold.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub weight: u128,
}

reasons! {
    /// Why a session did not open, in the order in which the causes are checked.
    pub enum OpenError {
        /// the shard already has a session with this id
        SessionExists,
        /// a validator's key is not a point of the curve
        InvalidKey,
        /// a validator's key is of small order
        WeakKey,
        /// the node's own key is not in the list
        NotAMember,
        /// another session has this overlay id
        OverlayTaken,
    }
}

reasons! {
    /// Why a `Validate` failed.
    pub enum CallError {
        /// the block's shard has no session with this id
        UnknownSession,
        /// the session has already started this seqno
        AlreadyStarted,
        /// the node has signed another candidate for this seqno
        SignedAnother,
        /// the durable record could not be written
        StorageFailed,
        /// every validator has signed, and their weight falls short
        Exhausted,
    }
}

reasons! {
    /// Why a request got no answer. The peer is never told.
    pub enum Refusal {
        /// the request does not decode
        Malformed,
        /// no session has this overlay id
        UnknownOverlay,
        /// the sender is not one of the session's other validators
        UnknownPeer,
        /// the signature does not verify
        InvalidSignature,
        /// the record holds a different signature of this peer
        SignatureChanged,
        /// the seqno has neither a record nor a cache slot
        NoPlace,
    }
}
