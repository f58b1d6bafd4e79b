use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Call, CheckedCache, Poll, SessionId, Shard, Validator};
use crate::ed25519::{PublicKey, Signature};

/// What a [`Node`](super::Node) is told.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The host opens a session. The step answers with `Opened`.
    Open(Opening),
    /// The host wants signatures for a candidate. Exactly one `Finished` follows, now or later.
    Validate(Call),
    /// The host has applied a block, and needs no more signatures up to it.
    Cancel(Cancellation),
    /// A peer's request. The same step answers with exactly one `Reply`.
    Request {
        /// The sender, as the transport authenticated it.
        from: PublicKey,
        /// The request with its overlay prefix.
        bytes: Vec<u8>,
    },
    /// The end of the poll's latest request.
    Response {
        /// Whose request.
        poll: Poll,
        /// `None` if the request failed or was closed without an answer.
        bytes: Option<Vec<u8>>,
    },
    /// The poll's timer is due. Its request, if one is open, can be dropped.
    Timer(Poll),
    /// The end of the write that `Persist` asked for.
    Persisted {
        /// `false` if the write failed.
        durable: bool,
    },
    /// The answer to `Sign`. The node trusts its own signer and does not verify it.
    Signed {
        /// As given in `Sign`.
        call: Call,
        /// The node's signature of the message.
        signature: Signature,
    },
    /// The answer to `Verify`.
    Verified(CheckedCache),
}

/// A session to open.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Opening {
    /// Its shard.
    pub shard: Shard,
    /// Its id.
    pub session: SessionId,
    /// Where its cache window opens.
    pub first_seqno: u32,
    /// Its validators, the node itself among them.
    pub validators: Vec<Validator>,
}

/// The news that signatures are no longer needed up to a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Cancellation {
    /// The block's shard.
    pub shard: Shard,
    /// The block's seqno, which is cancelled too.
    pub seqno: u32,
    /// The session addressed, if the host knows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
}
