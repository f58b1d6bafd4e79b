//! Strong proofs, against the session's chain and pins.

use alloc::string::String;

use serde::{Deserialize, Serialize};

use super::{BlockRef, Crypto, Pin, Setup, section::MAX_LIGHT_BLOCK};
use crate::{Millis, bytes::Hash, reasons::reasons};

/// What a light block says of its block.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// The chain that it is of.
    pub chain_id: String,
    /// Its height and hash.
    pub block: BlockRef,
    /// The same for everyone who verifies the block, so it serves as deterministic time.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::signed_schema"))]
    pub time_ms: i64,
    /// The Merkle root of the set that signed it.
    pub validators_hash: Hash,
}

reasons! {
    /// Why a light block proves nothing, in the order of the checks.
    pub enum ProofError {
        /// it is not a light block
        Undecodable,
        /// it is of another chain
        WrongChain,
        /// it is not of the block that is claimed
        WrongBlock,
        /// its header names a validator set that is not pinned
        Unpinned,
        /// its validator set is pinned for other heights, or has expired
        OutsidePin,
        /// the validators are not the set that the header names
        WrongValidators,
        /// the commit is not for this header and these validators
        BadCommit,
        /// a validator appears twice
        DuplicateValidator,
        /// a vote's signature is not valid
        BadSignature,
        /// no more than two thirds of the power signed the block
        TooLittlePower,
    }
}

impl<C: Crypto> Setup<C> {
    /// HS-15: checks a light block for that height, and that hash if one is given.
    pub fn prove(
        &self,
        now: Millis,
        light_block: &[u8],
        height: u64,
        hash: Option<&[u8]>,
    ) -> Result<Header, ProofError> {
        if light_block.len() > MAX_LIGHT_BLOCK {
            return Err(ProofError::Undecodable);
        }
        let (config, expiring) = (&self.config, self.rules.expiring_pins);
        let covers = |pin: &Pin| {
            let in_range = (pin.first_height..=pin.last_height).contains(&height);
            (in_range || !(expiring || config.check_epochs)) && (now < pin.expires_ms || !expiring)
        };
        self.crypto.light_block(light_block, &|header| {
            let is_named = |pin: &&Pin| pin.validators_hash == header.validators_hash;
            let mut pins = config.pins.iter().filter(is_named).peekable();
            let block = &header.block;
            if header.chain_id != config.chain_id {
                Err(ProofError::WrongChain)
            } else if block.height != height || hash.is_some_and(|hash| hash != block.hash.0) {
                Err(ProofError::WrongBlock)
            } else if pins.peek().is_none() {
                Err(ProofError::Unpinned)
            } else {
                pins.any(covers).then_some(()).ok_or(ProofError::OutsidePin)
            }
        })
    }
}
