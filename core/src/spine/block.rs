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
    #[allow(missing_docs)]
    pub struct Block {
        pub candidate: Candidate,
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
    #[allow(missing_docs)]
    pub struct Certificate {
        pub round: u32,
        pub signatures: Signatures,
    }
}

plain_data! {
    /// A candidate with a certificate for it.
    #[allow(missing_docs)]
    pub struct Certified {
        pub candidate: Candidate,
        pub certificate: Certificate,
    }
}
