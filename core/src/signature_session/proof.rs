//! The signatures inside a master block's proof, and the receiver's check of them.

use alloc::{collections::BTreeMap, vec::Vec};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256, Sha512};

use super::{BlockId, Certificate, Rules, Shard, Validator, wire::signing_buffer};
use crate::{
    bytes::Hash,
    ed25519::{PublicKey, Signature, Verifier},
    reasons::reasons,
};

const ED25519_KEY: [u8; 4] = 0x4813_b4c6_u32.to_le_bytes();
const VALIDATOR_SET: [u8; 4] = 0x9016_60ed_u32.to_le_bytes();
static CRC32C: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISCSI);

/// The name by which a proof refers to a validator (SS-34).
pub fn short_id(key: &PublicKey) -> Hash {
    Hash(Sha256::new().chain_update(ED25519_KEY).chain_update(key.0).finalize().into())
}

/// The validators who sign master blocks, in the order that their short hash covers (SS-33).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Subset {
    /// In subset order.
    pub validators: Vec<Validator>,
    /// Decides the order and enters the hash; it never changes who is a member.
    pub nonce: u32,
}

impl Subset {
    /// The first `main` entries of a validator list, shuffled if the network does that.
    pub fn select(list: &[Validator], main: usize, shuffle: bool, nonce: u32) -> Self {
        let mut validators: Vec<Validator> = list.iter().take(main).copied().collect();
        if shuffle {
            for (index, draw) in (0..validators.len()).zip(draws(nonce)) {
                let position = (u128::from(draw) * (index as u128 + 1)) >> 64;
                validators.swap(index, position as usize);
            }
        }
        Self { validators, nonce }
    }

    /// The checksum by which a proof names its subset.
    pub fn short_hash(&self) -> u32 {
        let mut digest = CRC32C.digest();
        digest.update(&VALIDATOR_SET);
        digest.update(&self.nonce.to_le_bytes());
        digest.update(&(self.validators.len() as u32).to_le_bytes());
        for validator in &self.validators {
            digest.update(&validator.public_key.0);
            digest.update(&validator.weight.to_le_bytes());
            digest.update(&validator.adnl_addr.map_or([0; 32], |address| address.0));
        }
        digest.finalize()
    }

    /// The weight of all entries. Unlike a session, a receiver does not collapse repeated keys.
    pub fn weight(&self) -> u128 {
        self.validators.iter().map(|validator| u128::from(validator.weight)).sum()
    }
}

fn draws(nonce: u32) -> impl Iterator<Item = u64> {
    (0_u64..).flat_map(move |counter| {
        let block: [u8; 64] = Sha512::new()
            .chain_update([0; 24])
            .chain_update(counter.to_be_bytes())
            .chain_update(Shard::MASTERCHAIN.prefix().to_be_bytes())
            .chain_update(Shard::MASTERCHAIN.workchain().to_be_bytes())
            .chain_update(nonce.to_be_bytes())
            .finalize()
            .into();
        (0..8).map(move |word| u64::from_be_bytes(block.as_chunks().0[word]))
    })
}

/// The signature structure of a master block's proof (SS-34).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ProofSignatures {
    /// The subset's short hash, from the block's header.
    pub set_hash: u32,
    /// From the block's header, not from the session's id.
    pub catchain_seqno: u32,
    /// The number of entries.
    pub count: u32,
    /// The weight collected, which may exceed the threshold.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub weight: u64,
    /// Numbered afresh from 0, in no particular order.
    pub entries: Vec<ProofEntry>,
}

/// One signature in a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ProofEntry {
    /// The signer's [`short_id`].
    pub signer: Hash,
    /// Of the block's signing buffer.
    pub signature: Signature,
}

reasons! {
    /// Why a receiver rejects a proof.
    pub enum ProofError {
        /// the proof names a different validator set
        SetHashMismatch,
        /// the stated count is not the number of signatures
        CountMismatch,
        /// a signer is not in the set, or appears twice
        UnknownOrRepeatedSigner,
        /// a signature does not verify
        InvalidSignature,
        /// the stated weight is not the signers' weight
        WeightMismatch,
        /// the weights overflow 64-bit arithmetic
        WeightOverflow,
        /// the signers do not hold more than two thirds of the weight
        InsufficientWeight,
    }
}

/// A rejected proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Rejection {
    /// Why.
    pub reason: ProofError,
    /// The index of the entry at fault, where one is.
    pub entry: Option<usize>,
}

impl From<ProofError> for Rejection {
    fn from(reason: ProofError) -> Self {
        Self { reason, entry: None }
    }
}

impl ProofSignatures {
    /// The structure for a completed block, or `None` outside the masterchain, whose proofs alone
    /// carry one. `set_hash` and `catchain_seqno` come from the block's header.
    pub fn build(
        block: &BlockId,
        certificate: &Certificate,
        set_hash: u32,
        catchain_seqno: u32,
    ) -> Result<Option<Self>, ProofError> {
        if block.shard != Shard::MASTERCHAIN {
            return Ok(None);
        }
        let entry = |(key, &signature)| ProofEntry { signer: short_id(key), signature };
        let entries: Vec<_> = certificate.signatures.iter().map(entry).collect();
        let count = entries.len().try_into().map_err(|_| ProofError::CountMismatch)?;
        let weight = certificate.weight.try_into().map_err(|_| ProofError::WeightOverflow)?;
        Ok(Some(Self { set_hash, catchain_seqno, count, weight, entries }))
    }

    /// The receiver's check (SS-35). Returns the signers, in the order of the entries.
    pub fn check(
        &self,
        block: &BlockId,
        subset: &Subset,
        rules: Rules,
        verifier: &impl Verifier,
    ) -> Result<Vec<Validator>, Rejection> {
        let require = |holds: bool, reason: ProofError| holds.then_some(()).ok_or(reason);
        let fits = |value: u128| rules.exact_threshold || value <= u64::MAX.into();
        let total = subset.weight();
        require(self.set_hash == subset.short_hash(), ProofError::SetHashMismatch)?;
        require(usize::try_from(self.count) == Ok(self.entries.len()), ProofError::CountMismatch)?;
        require(fits(total), ProofError::WeightOverflow)?;

        let mut unused = BTreeMap::new();
        unused.extend(subset.validators.iter().map(|one| (short_id(&one.public_key), *one)));
        let message = signing_buffer(block);
        let mut signers = Vec::new();
        for (index, entry) in self.entries.iter().enumerate() {
            let reject = |reason| Rejection { reason, entry: Some(index) };
            let signer = unused.remove(&entry.signer);
            let signer = signer.ok_or(reject(ProofError::UnknownOrRepeatedSigner))?;
            if !verifier.verify(rules.strictness(), &signer.public_key, &message, &entry.signature)
            {
                return Err(reject(ProofError::InvalidSignature));
            }
            signers.push(signer);
        }

        let signed: u128 = signers.iter().map(|signer| u128::from(signer.weight)).sum();
        require(signed == self.weight.into(), ProofError::WeightMismatch)?;
        require(fits(3 * signed) && fits(2 * total), ProofError::WeightOverflow)?;
        require(3 * signed > 2 * total, ProofError::InsufficientWeight)?;
        Ok(signers)
    }
}
