use alloc::{collections::BTreeMap, vec::Vec};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SchemeName;
use crate::{
    Millis,
    bytes::{Bytes, Hash},
    json::signature_session::StorageMode,
    two_chain::{BlockId, Chain, Name, PayloadRoot, Peer},
};

/// A node under test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeConfig {
    /// Its chain.
    pub chain: Chain,
    /// The chain's signature scheme.
    pub scheme: SchemeName,
    /// The validator that it is, or `null` for an observer.
    pub name: Option<Name>,
    /// The longest wait before a timeout, in rounds.
    pub backoff_cap: u32,
    /// The signed header of the final block that it starts from.
    pub last_final: Bytes,
    /// Its clock, in Unix milliseconds.
    #[serde(with = "crate::decimal")]
    #[schemars(schema_with = "crate::decimal::schema")]
    pub now_ms: Millis,
    /// The signatures that it is to use, by digest. Libraries differ in their ECDSA nonces.
    pub signatures: BTreeMap<Hash, Bytes>,
}

/// Something that happens to a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Input {
    /// A message arrives.
    Message {
        /// The connection that it came on.
        from: Peer,
        /// Its type number.
        message_type: u32,
        /// Its body.
        bytes: Bytes,
    },
    /// Time passes, and each timer fires at its own deadline.
    Advance {
        /// By how many milliseconds.
        ms: u32,
    },
    /// The node crashes, and starts again from its record and its last final block.
    Restart {
        /// Whether a write that is being held reaches the disk first.
        write_lands: bool,
        /// How long it is down.
        down_ms: u32,
    },
    /// Sets how writes end, one that is being held included.
    Storage {
        /// From now on.
        mode: StorageMode,
    },
    /// Sets what the host puts in the node's blocks from now on.
    Payload {
        /// For the header. With `null`, as at the start, the host gives no payload.
        root: Option<PayloadRoot>,
        /// The payload.
        bytes: Bytes,
    },
    /// Sets the host's answer about one block's payload, an open question included.
    Approval {
        /// The block.
        block: BlockId,
        /// From now on.
        verdict: Verdict,
    },
}

/// What the host says of a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Yes, at once.
    Approve,
    /// No, at once.
    Reject,
    /// Nothing yet.
    Hold,
}

/// Something that a node is seen to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Output {
    /// The node sends a message. One with several blocks counts as a message for each.
    Send {
        /// The round of its clock.
        round: u32,
        /// The connection, or `null` for all.
        to: Option<Peer>,
        /// Its type number.
        message_type: u32,
        /// Its body. A vector leaves it out where a QC could have more signatures or fewer.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bytes: Option<Bytes>,
        /// For a QC, the block that it certifies.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        certifies: Option<BlockId>,
    },
    /// The host is given final blocks.
    Final {
        /// All that the input led to, in the order given.
        blocks: Vec<BlockId>,
    },
    /// The node has made its first equivocation proof for this validator and round.
    Equivocation {
        /// Who voted twice.
        voter: Name,
        /// In which round.
        round: u32,
    },
    /// The node wants a signature that the case does not give. No vector expects this.
    UnknownDigest {
        /// What it would have signed.
        digest: Hash,
    },
}
