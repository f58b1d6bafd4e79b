//! The bytes that are signed, hashed and sent. Integers are little-endian, as in TL.

use alloc::vec::Vec;

use sha2::{Digest, Sha256};

use super::{BlockId, Shard, Zerostate};
use crate::{bytes::Hash, ed25519::Signature};

const BLOCK_ID: [u8; 4] = 0xc50b_6e70_u32.to_le_bytes();
const OVERLAY_ID_DATA: [u8; 4] = 0xd3aa_f4db_u32.to_le_bytes();
const OVERLAY_PREFIX: [u8; 4] = 0x5ff1_d768_u32.to_le_bytes();
const EXCHANGE_SIGNATURES: [u8; 4] = 0x9020_1c5b_u32.to_le_bytes();
const COMPLETE: [u8; 4] = 0x7d53_7328_u32.to_le_bytes();
const CACHED: [u8; 4] = 0xcce7_388e_u32.to_le_bytes();

/// A tag, the root hash and the file hash.
pub type SigningBuffer = [u8; 68];

/// What validators sign for a candidate (SS-7).
pub fn signing_buffer(block: &BlockId) -> SigningBuffer {
    let mut buffer = [0; 68];
    buffer[..4].copy_from_slice(&BLOCK_ID);
    buffer[4..36].copy_from_slice(&block.root_hash.0);
    buffer[36..].copy_from_slice(&block.file_hash.0);
    buffer
}

/// The id of a session's private overlay (SS-6).
pub fn overlay_id(zerostate: &Zerostate, shard: Shard, catchain_seqno: u32) -> Hash {
    let digest = Sha256::new()
        .chain_update(OVERLAY_ID_DATA)
        .chain_update(zerostate.root_hash.0)
        .chain_update(zerostate.file_hash.0)
        .chain_update(shard.workchain().to_le_bytes())
        .chain_update(shard.prefix().to_le_bytes())
        .chain_update(catchain_seqno.to_le_bytes());
    Hash(digest.finalize().into())
}

/// The one request: here is my signature, send me yours (SS-9).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The session's overlay id.
    pub overlay: Hash,
    /// The block's seqno. It is not signed.
    pub seqno: u32,
    /// The sender's signature of its candidate.
    pub signature: Signature,
}

impl Request {
    /// The 112 bytes of the request, overlay prefix included.
    pub fn encode(&self) -> Vec<u8> {
        let seqno = self.seqno.to_le_bytes();
        let head: [&[u8]; 4] = [&OVERLAY_PREFIX, &self.overlay.0, &EXCHANGE_SIGNATURES, &seqno];
        with_signature(head.concat(), &self.signature)
    }

    /// Reads a request, and ignores whatever follows it.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (overlay, rest) = bytes.strip_prefix(&OVERLAY_PREFIX)?.split_first_chunk()?;
        let (seqno, rest) = rest.strip_prefix(&EXCHANGE_SIGNATURES)?.split_first_chunk()?;
        let signature = read_signature(rest)?;
        Some(Self { overlay: Hash(*overlay), seqno: u32::from_le_bytes(*seqno), signature })
    }
}

/// The answer to a [`Request`] (SS-9).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// The responder's signature of its own candidate.
    Complete(Signature),
    /// The signature was stored unchecked. That promises nothing.
    Cached,
}

impl Response {
    /// The 72 or 4 bytes of the response.
    pub fn encode(&self) -> Vec<u8> {
        match self {
            Self::Complete(signature) => with_signature(COMPLETE.to_vec(), signature),
            Self::Cached => CACHED.to_vec(),
        }
    }

    /// Reads a response, and ignores whatever follows it.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        match bytes.split_first_chunk()? {
            (&COMPLETE, rest) => read_signature(rest).map(Self::Complete),
            (&CACHED, _) => Some(Self::Cached),
            _ => None,
        }
    }
}

fn with_signature(mut message: Vec<u8>, signature: &Signature) -> Vec<u8> {
    message.push(64);
    message.extend(signature.0);
    message.extend([0; 3]);
    message
}

/// A TL byte string of 64 bytes. TL readers take either length form and do not look at padding.
fn read_signature(field: &[u8]) -> Option<Signature> {
    match field {
        [64, rest @ .., _, _, _] | [0xfe, 64, 0, 0, rest @ ..] => {
            rest.first_chunk().copied().map(Signature)
        }
        _ => None,
    }
}
