//! The decisions of the durable record, for one shard and on numbers that stand for candidates.

use alloc::vec::Vec;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    bytes::Hash,
    signature_session::{BlockId, Shard, SignedBlocks},
};

const SHARD: Shard = Shard::MASTERCHAIN;

/// What the durable record holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KernelRecord {
    pub floor: u32,
    /// Each seqno with its candidate, in ascending order.
    pub signed: Vec<(u32, u8)>,
}

/// What the record is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum KernelRequest {
    Sign { seqno: u32, candidate: u8 },
    Cancel { seqno: u32 },
}

fn block((seqno, candidate): (u32, u8)) -> BlockId {
    let hash = Hash([candidate; 32]);
    BlockId { shard: SHARD, seqno, root_hash: hash, file_hash: hash }
}

impl KernelRecord {
    /// Whether the node signs, and the record afterwards.
    pub(super) fn decide(&self, request: KernelRequest) -> (bool, Self) {
        let mut record = SignedBlocks::default();
        // The floor is a seqno that was signed and then forgotten.
        _ = record.promise(&block((self.floor, 0)));
        record.forget_up_to(SHARD, self.floor);
        self.signed.iter().for_each(|entry| _ = record.promise(&block(*entry)));
        let signs = match request {
            KernelRequest::Sign { seqno, candidate } => {
                record.promise(&block((seqno, candidate))).is_ok()
            }
            KernelRequest::Cancel { seqno } => {
                record.forget_up_to(SHARD, seqno);
                false
            }
        };
        let signed = record.blocks().map(|block| (block.seqno, block.root_hash.0[0])).collect();
        (signs, Self { floor: record.floor(SHARD), signed })
    }
}
