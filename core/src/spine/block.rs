use alloc::vec::Vec;

use super::{Header, Payload, Rules, Signatures, sha3};
use crate::bytes::Hash;

plain_data! {
    /// A block without its signatures. Nobody signs `height` or `difficulty`: a node works both
    /// out from the parent, and compares.
    pub struct Candidate {
        /// On the spine.
        pub height: u32,
        /// What is signed.
        pub header: Header,
        /// SP-21, summed from the genesis.
        #[serde(with = "crate::decimal")]
        #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
        pub difficulty: u64,
        /// What it records.
        pub payload: Payload,
    }
}

plain_data! {
    /// A spine block.
    pub struct Block {
        /// All that is not a signature.
        pub candidate: Candidate,
        /// The seats' co-signatures of the header.
        pub signatures: Signatures,
    }
}

/// SP-2: the hash by which a child and a pin name a block.
pub fn block_hash(rules: Rules, header: &Header, signatures: &Signatures) -> Hash {
    let field = if rules.header_identity { Vec::new() } else { signatures.encode() };
    sha3([&header.encode()[..], &field])
}

impl Block {
    /// See [`block_hash`].
    pub fn hash(&self, rules: Rules) -> Hash {
        block_hash(rules, &self.candidate.header, &self.signatures)
    }
}

plain_data! {
    /// A bar of prepares, or of commits, for one header in one round.
    pub struct Certificate {
        /// The round in which they were given.
        pub round: u32,
        /// One for each seat that gave it.
        pub signatures: Signatures,
    }
}

plain_data! {
    /// A candidate with a certificate for it.
    pub struct Certified {
        /// The block that is meant.
        pub candidate: Candidate,
        /// The votes for it.
        pub certificate: Certificate,
    }
}
