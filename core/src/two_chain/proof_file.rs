//! What `quorate verify finality` reads.

use alloc::{sync::Arc, vec::Vec};

use serde::{Deserialize, Serialize};

use super::{Block, FinalityProof, Qc, Scheme, Wire};
use crate::bytes::Bytes;

/// A [`FinalityProof`] as it is stored. Make one with `from`, and write it with serde.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "an object with `version`, `headers` and `qc`")]
pub struct ProofFile {
    /// The version of this format.
    #[cfg_attr(feature = "json", schemars(range(min = 1, max = 1)))]
    pub version: u32,
    /// Signed headers as on the wire (TC-4), the oldest first.
    pub headers: Vec<Bytes>,
    /// The last one's QC, as the body of its message (TC-7).
    pub qc: Bytes,
}

/// The part of a [`ProofFile`] that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undecodable {
    /// It is of a later format.
    #[error("version: this release reads version {}", ProofFile::VERSION)]
    Version,
    /// The header with this index.
    #[error("headers[{0}]: these bytes are not one signed header")]
    Header(usize),
    /// The QC.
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
