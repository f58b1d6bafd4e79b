//! CometBFT light blocks, checked with the encodings and the signature verifier of `tendermint`.

use alloc::{collections::BTreeSet, string::String, vec::Vec};
use core::mem;

use prost::Message;
use tendermint::{
    Signature, Time, account,
    block::{CommitSig, signed_header::SignedHeader},
    chain,
    crypto::default::{Sha256, signature::Verifier},
    merkle::simple_hash_from_byte_vectors,
    validator::{Info, Set},
};
use tendermint_proto::v0_38::types as proto;

use super::{BlockRef, Header, ProofError};
use crate::bytes::{Bytes, Hash};

const STAND_IN_CHAIN_ID: &str = "unusual";

/// A header, its commit, and the validators that are said to have signed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LightBlock {
    /// The header and its commit.
    pub signed_header: SignedHeader,
    /// Those whose hash the header must name.
    pub validators: Set,
    /// A chain id that `tendermint`'s header cannot hold, which then has a stand-in. CometBFT
    /// limits only an id's length, while `tendermint` also limits its characters.
    pub unusual_chain_id: Option<String>,
}

impl LightBlock {
    /// Checks only the form of the header and the commit.
    pub fn new(
        mut signed_header: proto::SignedHeader,
        validators: Set,
    ) -> Result<Self, tendermint::Error> {
        let is_unusual = |id: &&mut String| {
            (1..=chain::id::MAX_LENGTH).contains(&id.len()) && id.parse::<chain::Id>().is_err()
        };
        let chain_id = signed_header.header.as_mut().map(|header| &mut header.chain_id);
        let unusual_chain_id =
            chain_id.filter(is_unusual).map(|id| mem::replace(id, STAND_IN_CHAIN_ID.into()));
        Ok(Self { signed_header: signed_header.try_into()?, validators, unusual_chain_id })
    }

    /// Reads a `tendermint.types.LightBlock`. A false address or total power is refused.
    pub fn decode(bytes: &[u8]) -> Result<Self, ProofError> {
        let decode = || {
            let block = proto::LightBlock::decode(bytes).ok()?;
            let set: Set = block.validator_set?.try_into().ok()?;
            // An uncompressed secp256k1 key would give its validator a second address.
            let is_sound = |one: &Info| one.address == account::Id::from(one.pub_key);
            set.validators.iter().all(is_sound).then_some(())?;
            Self::new(block.signed_header?, set).ok()
        };
        decode().ok_or(ProofError::Undecodable)
    }

    /// As field 9 of a section holds it.
    pub fn encode(self) -> Vec<u8> {
        let header = Some(self.proto_header());
        let commit = Some(self.signed_header.commit.into());
        let signed_header = Some(proto::SignedHeader { header, commit });
        proto::LightBlock { signed_header, validator_set: Some(self.validators.into()) }
            .encode_to_vec()
    }

    /// What the header says, unchecked.
    pub fn header(&self) -> Header {
        let header = &self.signed_header.header;
        Header {
            chain_id: self.chain_id().into(),
            block: BlockRef { height: header.height.value(), hash: Bytes(self.hash().into()) },
            // A header's year has four digits.
            time_ms: header.time.unix_timestamp_nanos().div_euclid(1_000_000) as i64,
            validators_hash: Hash(header.validators_hash.as_bytes().try_into().unwrap_or_default()),
        }
    }

    /// Checks that the set is the header's, and that over two thirds of its power signed the header.
    /// Returns [`Self::power`].
    pub fn verify(&self) -> Result<(u64, u64), ProofError> {
        let (signed, total) = self.power()?;
        (u128::from(signed) * 3 > u128::from(total) * 2)
            .then_some((signed, total))
            .ok_or(ProofError::TooLittlePower)
    }

    /// The power that signed the header, and that of the whole set. One bad signature fails all.
    pub fn power(&self) -> Result<(u64, u64), ProofError> {
        let (header, commit) = (&self.signed_header.header, &self.signed_header.commit);
        let members = &self.validators.validators;
        let total = members.iter().try_fold(0_u64, |sum, one| sum.checked_add(one.power()));
        let total = total.ok_or(ProofError::WrongValidators)?;
        if self.validators.hash() != header.validators_hash {
            return Err(ProofError::WrongValidators);
        } else if commit.block_id.hash.as_bytes() != self.hash()
            || commit.height != header.height
            || commit.signatures.len() != members.len()
        {
            return Err(ProofError::BadCommit);
        } else if self.repeated_validator().is_some() {
            return Err(ProofError::DuplicateValidator);
        } else if self.misplaced_vote().is_some() {
            return Err(ProofError::BadCommit);
        }
        let mut signed = 0;
        for (member, vote) in members.iter().zip(&commit.signatures) {
            if let CommitSig::BlockIdFlagCommit { timestamp, signature, .. } = vote {
                if !signature.as_ref().is_some_and(|one| self.has_signed(member, *timestamp, one)) {
                    return Err(ProofError::BadSignature);
                }
                signed += member.power();
            }
        }
        Ok((signed, total))
    }

    /// A validator that the set lists twice, or that has two votes in the commit.
    pub fn repeated_validator(&self) -> Option<account::Id> {
        let listed = self.validators.validators.iter().map(|one| one.address);
        let votes = self.signed_header.commit.signatures.iter();
        repeated(listed).or_else(|| repeated(votes.filter_map(CommitSig::validator_address)))
    }

    /// The first index at which the commit has the vote of another validator than the set has there.
    pub fn misplaced_vote(&self) -> Option<usize> {
        let votes = self.signed_header.commit.signatures.iter();
        votes.zip(&self.validators.validators).position(|(vote, member)| {
            vote.validator_address().is_some_and(|voter| voter != member.address)
        })
    }

    fn chain_id(&self) -> &str {
        self.unusual_chain_id.as_deref().unwrap_or(self.signed_header.header.chain_id.as_str())
    }

    fn proto_header(&self) -> proto::Header {
        let header = self.signed_header.header.clone().into();
        proto::Header { chain_id: self.chain_id().into(), ..header }
    }

    /// The Merkle root of the header's fields, with the true chain id among them.
    fn hash(&self) -> [u8; 32] {
        let header = self.proto_header();
        let parent = self.signed_header.header.last_block_id.unwrap_or_default();
        simple_hash_from_byte_vectors::<Sha256>(&[
            header.version.unwrap_or_default().encode_to_vec(),
            header.chain_id.encode_to_vec(),
            header.height.encode_to_vec(),
            header.time.unwrap_or_default().encode_to_vec(),
            proto::BlockId::from(parent).encode_to_vec(),
            header.last_commit_hash.encode_to_vec(),
            header.data_hash.encode_to_vec(),
            header.validators_hash.encode_to_vec(),
            header.next_validators_hash.encode_to_vec(),
            header.consensus_hash.encode_to_vec(),
            header.app_hash.encode_to_vec(),
            header.last_results_hash.encode_to_vec(),
            header.evidence_hash.encode_to_vec(),
            header.proposer_address.encode_to_vec(),
        ])
    }

    fn has_signed(&self, member: &Info, time: Time, signature: &Signature) -> bool {
        let commit = &self.signed_header.commit;
        let vote = proto::CanonicalVote {
            r#type: proto::SignedMsgType::Precommit.into(),
            height: commit.height.into(),
            round: commit.round.value().into(),
            block_id: Some(commit.block_id.into()),
            timestamp: Some(time.into()),
            chain_id: self.chain_id().into(),
        };
        member
            .verify_signature(&Verifier, &vote.encode_length_delimited_to_vec(), signature)
            .is_ok()
    }
}

fn repeated(mut addresses: impl Iterator<Item = account::Id>) -> Option<account::Id> {
    let mut seen = BTreeSet::new();
    addresses.find(|address| !seen.insert(*address))
}
