//! Who is to blame for a false hash.

use serde::{Deserialize, Serialize};

use super::{BlockRef, Crypto, Section, Setup};
use crate::{Millis, bytes::Bytes, reasons::reasons};

/// What an originator signed, apart from any section.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// The signing input, domain included.
    pub blob: Bytes,
    /// The originator's.
    pub signature: Bytes,
}

reasons! {
    /// The outcome of a dispute.
    pub enum Verdict {
        /// the originator signed the claim
        DisputeOriginator,
        /// the carrier cannot show that it did
        DisputeCarrier,
        /// the claim is true
        Unfounded,
        /// no valid light block shows the claim to be false
        Unproven,
    }
}

impl<C: Crypto> Setup<C> {
    /// HS-29. The accuser shows the `claim`, from a request that the carrier signed, and perhaps
    /// the `light_block` of that height. The carrier shows the `evidence`.
    pub fn judge(
        &self,
        now: Millis,
        claim: &Section,
        evidence: Option<&Evidence>,
        light_block: Option<&[u8]>,
    ) -> Verdict {
        let Ok(Some(disputed)) = claim.framed() else { return Verdict::Unproven };
        match light_block.map(|proof| self.prove(now, proof, disputed.height, None)) {
            Some(Ok(header)) if header.block == disputed => return Verdict::Unfounded,
            Some(Err(_)) => return Verdict::Unproven,
            None if self.rules.exact_evidence => return Verdict::Unproven,
            _ => {}
        }
        let own_signature = self.rules.signed_votes && self.is_carried_whole(claim);
        if own_signature || evidence.is_some_and(|one| self.convicts(one, claim, &disputed)) {
            Verdict::DisputeOriginator
        } else {
            Verdict::DisputeCarrier
        }
    }

    fn convicts(&self, evidence: &Evidence, claim: &Section, disputed: &BlockRef) -> bool {
        let binding = self.binding();
        let fields = evidence.blob.0.strip_prefix(binding.prefix().as_slice());
        let Some(Ok(signed)) = fields.map(Section::decode) else { return false };
        let signed = Section { signature: evidence.signature.clone(), ..signed };
        binding.signing_input(&signed) == evidence.blob.0
            && (signed.named(), signed.height) == (claim.named(), claim.height)
            && (!self.rules.exact_evidence || signed.block().as_ref() == Some(disputed))
            && self.is_attested(&signed)
    }
}
