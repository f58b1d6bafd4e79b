use alloc::vec::Vec;

use super::{Seconds, sha3, wire::Reader};
use crate::{
    bytes::{Hash, byte_array},
    ed25519::PublicKey,
};

byte_array! {
    /// A main block's random seed.
    Seed, 64
}

plain_data! {
    /// SP-1: the bytes that every seat co-signs.
    #[derive(Copy, PartialOrd, Ord)]
    pub struct Header {
        /// Carried, and not judged.
        pub version: u32,
        /// When it was proposed.
        #[serde(with = "super::signed")]
        #[cfg_attr(feature = "json", schemars(schema_with = "super::signed::schema"))]
        pub timestamp: Seconds,
        /// The bytes of a main block's total amount, fee and coinbase. All zero on the spine.
        pub totals: Totals,
        /// Of the key changes and manifests, in bytes.
        #[serde(with = "crate::decimal")]
        #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
        pub payload_length: u64,
        /// SP-5.
        pub payload_hash: Hash,
        /// Who proposed it.
        pub producer: PublicKey,
        /// That of the main block at the parent's reference height.
        pub seed: Seed,
        /// The parent's hash.
        pub previous: Hash,
    }
}

byte_array! {
    /// Three amounts of 8 bytes.
    Totals, 24
}

impl Totals {
    /// Those of a block without transactions.
    pub const ZERO: Self = Self([0; 24]);
}

impl Header {
    /// Of the encoding.
    pub const LENGTH: usize = 204;

    /// The message of a co-signature.
    pub fn encode(&self) -> Vec<u8> {
        [
            &self.version.to_le_bytes()[..],
            &self.timestamp.to_le_bytes(),
            &self.totals.0,
            &self.payload_length.to_le_bytes(),
            &self.payload_hash.0,
            &self.producer.0,
            &self.seed.0,
            &self.previous.0,
        ]
        .concat()
    }

    /// Any 204 bytes are a header.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        Reader::whole(bytes, Self::read)
    }

    pub(super) fn read(from: &mut Reader) -> Option<Self> {
        Some(Self {
            version: from.u32()?,
            timestamp: i64::from_le_bytes(from.array()?),
            totals: Totals(from.array()?),
            payload_length: u64::from_le_bytes(from.array()?),
            payload_hash: Hash(from.array()?),
            producer: PublicKey(from.array()?),
            seed: Seed(from.array()?),
            previous: Hash(from.array()?),
        })
    }

    /// The hash of the header alone.
    pub fn digest(&self) -> Hash {
        sha3([&self.encode()[..]])
    }
}
