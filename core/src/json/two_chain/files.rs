//! What `quorate verify finality` reads.

use alloc::{sync::Arc, vec::Vec};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    bytes::{Bytes, Hash},
    two_chain::{Block, Ed25519, FinalityProof, Qc, Scheme, Secp256k1, Wire},
};

/// A signature scheme that is chosen at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SchemeName {
    /// Recoverable ECDSA, with compressed keys.
    Secp256k1,
    /// Strict Ed25519, with the digest as the message.
    Ed25519,
}

impl SchemeName {
    fn scheme(self) -> &'static dyn Scheme {
        match self {
            Self::Secp256k1 => &Secp256k1,
            Self::Ed25519 => &Ed25519,
        }
    }

    /// Whether any signature could be valid for this key.
    pub fn is_key(self, key: &[u8]) -> bool {
        match self {
            Self::Secp256k1 => {
                matches!(key, [2 | 3, ..])
                    && k256::ecdsa::VerifyingKey::from_sec1_bytes(key).is_ok()
            }
            Self::Ed25519 => {
                ed25519_dalek::VerifyingKey::try_from(key).is_ok_and(|key| !key.is_weak())
            }
        }
    }
}

impl Scheme for SchemeName {
    fn signature_length(&self) -> usize {
        self.scheme().signature_length()
    }

    fn verify(&self, key: &[u8], digest: &Hash, signature: &[u8]) -> bool {
        self.scheme().verify(key, digest, signature)
    }

    fn is_as_signed(&self, signature: &[u8]) -> bool {
        self.scheme().is_as_signed(signature)
    }
}

/// A [`FinalityProof`] as it is stored. Make one with `from`, and write it with serde.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `version`, `headers` and `qc`")]
pub struct ProofFile {
    /// The version of this format.
    #[schemars(range(min = 1, max = 1))]
    pub version: u32,
    /// Signed headers as on the wire (TC-4), the oldest first.
    pub headers: Vec<Bytes>,
    /// The last one's QC, as the body of its message (TC-7).
    pub qc: Bytes,
}

/// The part of a [`ProofFile`] that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Undecodable {
    #[error("version: this release reads version {}", ProofFile::VERSION)]
    Version,
    #[error("headers[{0}]: these bytes are not one signed header")]
    Header(usize),
    #[error("qc: these bytes are not one QC")]
    Qc,
}

impl ProofFile {
    /// The format that this release writes and reads.
    pub const VERSION: u32 = 1;

    /// Reads the bytes. This checks no signature: [`FinalityProof::verify`] does.
    pub fn decode(&self, scheme: &dyn Scheme) -> Result<FinalityProof, Undecodable> {
        if self.version != Self::VERSION {
            return Err(Undecodable::Version);
        }
        let length = scheme.signature_length();
        let block = |(index, header): (usize, &Bytes)| {
            Block::decode(&header.0, length).map(Arc::new).ok_or(Undecodable::Header(index))
        };
        Ok(FinalityProof {
            blocks: self.headers.iter().enumerate().map(block).collect::<Result<_, _>>()?,
            qc: Qc::decode(&self.qc.0, length).ok_or(Undecodable::Qc)?,
        })
    }
}

impl From<&FinalityProof> for ProofFile {
    fn from(proof: &FinalityProof) -> Self {
        Self {
            version: Self::VERSION,
            headers: proof.blocks.iter().map(|block| Bytes(block.encode())).collect(),
            qc: Bytes(proof.qc.encode()),
        }
    }
}
