use serde::{Deserialize, Serialize};

use crate::{
    bytes::{Hash, byte_array},
    ed25519::PublicKey,
};

byte_array! {
    /// A shard's 64-bit prefix with its marker bit, big-endian.
    ShardPrefix, 8
}

/// A shard of a workchain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Shard {
    workchain: i32,
    prefix: ShardPrefix,
}

impl Shard {
    /// The shard of master blocks.
    pub const MASTERCHAIN: Self = Self::new(-1, 1 << 63);

    /// `prefix` includes the marker bit.
    pub const fn new(workchain: i32, prefix: u64) -> Self {
        Self { workchain, prefix: ShardPrefix(prefix.to_be_bytes()) }
    }

    /// The workchain's number.
    pub const fn workchain(self) -> i32 {
        self.workchain
    }

    /// The prefix, with its marker bit.
    pub const fn prefix(self) -> u64 {
        u64::from_be_bytes(self.prefix.0)
    }
}

/// Names a session within its shard. Ids are ordered by their first number, then their second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct SessionId {
    /// The only part that enters the overlay id.
    pub catchain_seqno: u32,
    /// The round in which the validator set changed.
    pub switch_round: u32,
}

/// One candidate for a block. Candidates for the same seqno differ in their hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct BlockId {
    /// The block's shard.
    pub shard: Shard,
    /// The block's height in its shard.
    pub seqno: u32,
    /// The hash of the block's root cell.
    pub root_hash: Hash,
    /// The hash of the serialized block.
    pub file_hash: Hash,
}

/// The hashes of a network's first state, which keep networks' overlays apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Zerostate {
    /// The hash of its root cell.
    pub root_hash: Hash,
    /// The hash of its serialized form.
    pub file_hash: Hash,
}

/// An entry of a validator list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Validator {
    /// The key that signs, and that names the validator on the network.
    pub public_key: PublicKey,
    /// May be zero.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub weight: u64,
    /// Enters only the set's short hash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adnl_addr: Option<Hash>,
}

/// The host's request to collect signatures for one candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// The session, in the block's shard, whose validators are to sign.
    pub session: SessionId,
    /// The candidate.
    pub block: BlockId,
}

impl Call {
    /// This call's polling of one peer.
    pub fn poll(&self, peer: PublicKey) -> Poll {
        Poll { shard: self.block.shard, session: self.session, seqno: self.block.seqno, peer }
    }
}

/// The polling of one peer for one block. It has at most one request and one timer at a time,
/// and this is the name of both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poll {
    /// The block's shard.
    pub shard: Shard,
    /// The session that collects its signatures.
    pub session: SessionId,
    /// The block's seqno.
    pub seqno: u32,
    /// The validator asked.
    pub peer: PublicKey,
}
