//! What a spine block records.

use alloc::{string::ToString, vec::Vec};

use super::{Seconds, sha3, short_id};
use crate::{bytes::Hash, ed25519::PublicKey};

plain_data! {
    /// What happens to a key.
    #[derive(Copy, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum KeyAction {
        /// It gets a seat.
        Add,
        /// It loses its seat.
        Remove,
    }
}

plain_data! {
    /// SP-3.
    #[derive(Copy, PartialOrd, Ord)]
    pub struct KeyChange {
        /// Where the registry changed.
        pub main_height: u32,
        /// The node's key.
        pub key: PublicKey,
        /// What happens to it.
        pub action: KeyAction,
        /// Of the block that records this.
        pub spine_height: u32,
    }
}

impl KeyChange {
    /// Its 44 bytes.
    pub fn encode(&self) -> Vec<u8> {
        let [main, action, spine] =
            [self.main_height, self.action as u32, self.spine_height].map(u32::to_le_bytes);
        [&main[..], &self.key.0, &action, &spine].concat()
    }
}

plain_data! {
    /// SP-4: the hashes of one snapshot.
    pub struct Manifest {
        /// See [`Manifest::derived_id`].
        #[serde(with = "super::signed")]
        #[cfg_attr(feature = "json", schemars(schema_with = "super::signed::schema"))]
        pub id: i64,
        /// Of the whole file.
        pub file_hash: Hash,
        /// In the file's order.
        pub chunk_hashes: Vec<Hash>,
        /// The main height whose state the file holds.
        pub height: u32,
        /// Of the block that publishes this, or 0 before one does.
        pub spine_height: u32,
        /// 0 for the main chain.
        pub chain_type: u32,
        /// When its lifetime ends.
        #[serde(with = "super::signed")]
        #[cfg_attr(feature = "json", schemars(schema_with = "super::signed::schema"))]
        pub expiry: Seconds,
        /// The main chain's first hash. The manifests of 2021 have none, and no node takes them.
        pub genesis: Option<Hash>,
    }
}

impl Manifest {
    /// Its bytes in a payload.
    pub fn encode(&self) -> Vec<u8> {
        self.encode_as(self.id, self.spine_height)
    }

    /// The id that its content gives it, wherever it is published.
    pub fn derived_id(&self) -> i64 {
        short_id(sha3([&self.encode_as(0, 0)[..]]))
    }

    /// Whether it is of the main chain that begins with this hash.
    pub fn is_of(&self, main_genesis: Hash) -> bool {
        (self.chain_type, self.genesis) == (0, Some(main_genesis))
    }

    fn encode_as(&self, id: i64, spine_height: u32) -> Vec<u8> {
        let mut bytes = id.to_le_bytes().to_vec();
        bytes.extend([&self.file_hash].into_iter().chain(&self.chunk_hashes).flat_map(|one| one.0));
        bytes.extend([self.height, spine_height, self.chain_type].map(u32::to_le_bytes).concat());
        bytes.extend(self.expiry.to_le_bytes());
        bytes.extend(self.genesis.iter().flat_map(|genesis| genesis.0));
        bytes
    }
}

plain_data! {
    /// A block of the main chain, as the spine names it.
    #[derive(Copy)]
    pub struct Checkpoint {
        /// Its height.
        pub height: u32,
        /// Its hash.
        pub hash: Hash,
        /// Its cumulative difficulty.
        #[serde(with = "crate::decimal")]
        #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
        pub difficulty: u128,
        /// A copy that no signature covers. Trust it only once the block has been checked.
        pub merkle_root: Hash,
    }
}

plain_data! {
    /// SP-5.
    pub struct Payload {
        /// The reference block.
        pub checkpoint: Checkpoint,
        /// The registry's, above the parent's reference and up to this one.
        pub key_changes: Vec<KeyChange>,
        /// By ascending height.
        pub manifests: Vec<Manifest>,
    }
}

impl Payload {
    /// The key changes and then the manifests, with no counts or separators.
    pub fn records(&self) -> Vec<u8> {
        let key_changes = self.key_changes.iter().flat_map(KeyChange::encode);
        key_changes.chain(self.manifests.iter().flat_map(Manifest::encode)).collect()
    }

    /// SP-19: whether its records are those of a block at this height, each manifest once.
    pub fn is_framed(&self, spine_height: u32) -> bool {
        let is_in_place = |manifest: &Manifest| {
            (manifest.spine_height, manifest.id) == (spine_height, manifest.derived_id())
                && manifest.height <= self.checkpoint.height
        };
        self.key_changes.iter().all(|change| change.spine_height == spine_height)
            && self.manifests.is_sorted_by(|one, next| one.height < next.height)
            && self.manifests.iter().all(is_in_place)
    }

    /// The hash and the length that a header gives for it.
    pub fn summary(&self) -> (Hash, u64) {
        let (records, Checkpoint { height, hash, difficulty, .. }) =
            (self.records(), self.checkpoint);
        let digits = difficulty.to_string();
        let hash = sha3([&records[..], &height.to_le_bytes(), &hash.0, digits.as_bytes()]);
        (hash, records.len() as u64)
    }
}
