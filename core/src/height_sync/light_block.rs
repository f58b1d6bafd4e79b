//! CometBFT light blocks, checked by tendermint-light-client-verifier.

use alloc::vec::Vec;

use prost::Message;
use tendermint::{
    block::signed_header::SignedHeader, trust_threshold::TrustThresholdFraction, validator::Set,
};
use tendermint_light_client_verifier::{
    ProdVerifier, Verdict,
    errors::VerificationErrorDetail as Detail,
    operations::{ProdVotingPowerCalculator, VotingPowerCalculator},
    types::UntrustedBlockState,
};
use tendermint_proto::v0_38::types::LightBlock as Proto;

use super::{BlockRef, Header, ProofError};
use crate::bytes::{Bytes, Hash};

/// A header, its commit, and the validators that are said to have signed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LightBlock {
    /// The header and its commit.
    pub signed_header: SignedHeader,
    /// Those whose hash the header must name.
    pub validators: Set,
}

impl LightBlock {
    /// Reads a `tendermint.types.LightBlock`. A false address or total power is refused.
    pub fn decode(bytes: &[u8]) -> Result<Self, ProofError> {
        let decode = || {
            let proto = Proto::decode(bytes).ok()?;
            let signed_header = proto.signed_header?.try_into().ok()?;
            Some(Self { signed_header, validators: proto.validator_set?.try_into().ok()? })
        };
        decode().ok_or(ProofError::Undecodable)
    }

    /// As field 9 of a section holds it.
    pub fn encode(self) -> Vec<u8> {
        let signed_header = Some(self.signed_header.into());
        Proto { signed_header, validator_set: Some(self.validators.into()) }.encode_to_vec()
    }

    /// What the header says, unchecked.
    pub fn header(&self) -> Header {
        let header = &self.signed_header.header;
        let hash = Bytes(header.hash().as_bytes().into());
        Header {
            chain_id: header.chain_id.as_str().into(),
            block: BlockRef { height: header.height.value(), hash },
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
        let Self { signed_header, validators } = self;
        let block = UntrustedBlockState { signed_header, validators, next_validators: None };
        if let Verdict::Invalid(detail) = ProdVerifier::default().verify_validator_sets(&block) {
            return Err(reason(&detail));
        }
        // The count stops once it passes the threshold, and nothing passes this one.
        let all = TrustThresholdFraction::new(1, 1).map_err(|_| ProofError::BadCommit)?;
        let tally =
            ProdVotingPowerCalculator::default().voting_power_in(signed_header, validators, all);
        tally.map(|tally| (tally.tallied, tally.total)).map_err(|error| reason(error.detail()))
    }
}

fn reason(detail: &Detail) -> ProofError {
    match detail {
        Detail::InvalidValidatorSet(_) => ProofError::WrongValidators,
        Detail::DuplicateValidator(_) => ProofError::DuplicateValidator,
        Detail::InvalidSignature(_) | Detail::MissingSignature(_) => ProofError::BadSignature,
        Detail::NoSignatureForCommit(_) => ProofError::TooLittlePower,
        _ => ProofError::BadCommit,
    }
}
