use alloc::{collections::BTreeMap, vec::Vec};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{KernelRecord, KernelRequest};
use crate::{
    bytes::{Bytes, Hash},
    ed25519::{Dalek, PublicKey, Signature, Verifier},
    signature_session::{
        BlockId, Certificate, Rules, Shard, Validator, Zerostate,
        proof::{ProofError, ProofSignatures, Subset, short_id},
        threshold,
        wire::{Request, Response, overlay_id, signing_buffer},
    },
};

/// A weight or a sum of weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Weight(
    #[serde(with = "crate::decimal")]
    #[schemars(schema_with = "crate::decimal::schema")]
    pub u128,
);

/// A pure function with its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "function", content = "input", rename_all = "snake_case", deny_unknown_fields)]
pub enum Function {
    /// SS-5. Gives `threshold`.
    Threshold { total_weight: Weight },
    /// SS-6. Gives `bytes`.
    OverlayId { zerostate: Zerostate, shard: Shard, catchain_seqno: u32 },
    /// SS-7. Gives `bytes`.
    SigningBuffer { block: BlockId },
    /// SS-8. Gives `valid`.
    VerifySignature { public_key: PublicKey, message: Bytes, signature: Signature },
    /// SS-9. Gives `bytes`.
    EncodeRequest { request: Request },
    /// SS-9. Gives `request`.
    DecodeRequest { bytes: Bytes },
    /// SS-9. Gives `bytes`.
    EncodeResponse { response: Response },
    /// SS-9. Gives `response`.
    DecodeResponse { bytes: Bytes },
    /// SS-33. Gives `order` and `short_hash`.
    Subset { validators: Vec<Validator>, main: u32, shuffle: bool, nonce: u32 },
    /// SS-34. Gives `bytes`.
    ShortId { public_key: PublicKey },
    /// SS-34. Gives `proof`, or `rejected`.
    BuildProof { block: BlockId, result: Certificate, set_hash: u32, catchain_seqno: u32 },
    /// SS-35. Gives `rejected`.
    CheckProof { block: BlockId, subset: Subset, proof: ProofSignatures },
    /// SS-17 and SS-19. Gives `signs` and `record`.
    Decide { record: KernelRecord, request: KernelRequest },
}

/// What a function gives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Answer {
    Threshold {
        threshold: Weight,
    },
    Bytes {
        bytes: Bytes,
    },
    Valid {
        valid: bool,
    },
    /// `null` if the bytes are refused.
    Request {
        request: Option<Request>,
    },
    /// `null` if the bytes are refused.
    Response {
        response: Option<Response>,
    },
    Subset {
        order: Vec<PublicKey>,
        short_hash: u32,
    },
    /// `null` outside the masterchain.
    Proof {
        proof: Option<BuiltProof>,
    },
    /// `null` if the proof is accepted.
    Rejected {
        rejected: Option<ProofError>,
    },
    Decision {
        signs: bool,
        record: KernelRecord,
    },
}

/// A proof's signature structure, with its entries by short id because their order is free.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BuiltProof {
    set_hash: u32,
    catchain_seqno: u32,
    count: u32,
    weight: Weight,
    signatures: BTreeMap<Hash, Signature>,
}

impl From<ProofSignatures> for BuiltProof {
    fn from(proof: ProofSignatures) -> Self {
        let ProofSignatures { set_hash, catchain_seqno, count, weight, entries } = proof;
        let signatures = entries.iter().map(|entry| (entry.signer, entry.signature)).collect();
        Self { set_hash, catchain_seqno, count, weight: Weight(weight.into()), signatures }
    }
}

impl Function {
    /// Calls it.
    pub fn call(&self, rules: Rules) -> Answer {
        let bytes = |bytes: &[u8]| Answer::Bytes { bytes: Bytes(bytes.into()) };
        match self {
            Self::Threshold { total_weight } => {
                Answer::Threshold { threshold: Weight(threshold(rules, total_weight.0)) }
            }
            Self::OverlayId { zerostate, shard, catchain_seqno } => {
                bytes(&overlay_id(zerostate, *shard, *catchain_seqno).0)
            }
            Self::SigningBuffer { block } => bytes(&signing_buffer(block)),
            Self::VerifySignature { public_key, message, signature } => Answer::Valid {
                valid: Dalek.verify(rules.strictness(), public_key, &message.0, signature),
            },
            Self::EncodeRequest { request } => bytes(&request.encode()),
            Self::DecodeRequest { bytes } => Answer::Request { request: Request::decode(&bytes.0) },
            Self::EncodeResponse { response } => bytes(&response.encode()),
            Self::DecodeResponse { bytes } => {
                Answer::Response { response: Response::decode(&bytes.0) }
            }
            Self::Subset { validators, main, shuffle, nonce } => {
                let subset = Subset::select(validators, *main as usize, *shuffle, *nonce);
                let order = subset.validators.iter().map(|one| one.public_key).collect();
                Answer::Subset { order, short_hash: subset.short_hash() }
            }
            Self::ShortId { public_key } => bytes(&short_id(public_key).0),
            Self::BuildProof { block, result, set_hash, catchain_seqno } => {
                match ProofSignatures::build(block, result, *set_hash, *catchain_seqno) {
                    Ok(proof) => Answer::Proof { proof: proof.map(BuiltProof::from) },
                    Err(reason) => Answer::Rejected { rejected: Some(reason) },
                }
            }
            Self::Decide { record, request } => {
                let (signs, record) = record.decide(*request);
                Answer::Decision { signs, record }
            }
            Self::CheckProof { block, subset, proof } => Answer::Rejected {
                rejected: proof.check(block, subset, rules, &Dalek).err().map(|one| one.reason),
            },
        }
    }
}
