use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{
    BlockId, Shard,
    decisions::{self, Forbidden},
};
use crate::{bytes::Hash, write_ahead::Version};

/// The durable record: which candidate the node signed for each shard and seqno (SS-17).
///
/// Store it with any self-describing serde format. It carries a format version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignedBlocks {
    version: Version,
    shards: Vec<ShardRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ShardRecord {
    shard: Shard,
    /// The highest seqno forgotten. Nothing at or below it is signed again.
    floor: u32,
    signed: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    seqno: u32,
    root_hash: Hash,
    file_hash: Hash,
}

impl SignedBlocks {
    /// The candidates on record.
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        self.shards.iter().flat_map(|&ShardRecord { shard, ref signed, .. }| {
            signed.iter().map(move |&Entry { seqno, root_hash, file_hash }| BlockId {
                shard,
                seqno,
                root_hash,
                file_hash,
            })
        })
    }

    /// The highest seqno of the shard that was signed and then forgotten, or 0.
    pub fn floor(&self, shard: Shard) -> u32 {
        self.shards.iter().find(|record| record.shard == shard).map_or(0, |record| record.floor)
    }

    /// SS-17, `MaySign`. Records the candidate, and says whether it is new.
    pub(crate) fn promise(&mut self, block: &BlockId) -> Result<bool, Forbidden> {
        let &BlockId { shard, seqno, root_hash, file_hash } = block;
        let entry = Entry { seqno, root_hash, file_hash };
        let Some(record) = self.shard_mut(shard) else {
            self.shards.push(ShardRecord { shard, floor: 0, signed: [entry].into() });
            return Ok(true);
        };
        let recorded = record.signed.iter().find(|signed| signed.seqno == seqno);
        let is_new = decisions::is_new(record.floor, recorded, seqno, &entry)?;
        if is_new {
            record.signed.push(entry);
            record.signed.sort_by_key(|signed| signed.seqno);
        }
        Ok(is_new)
    }

    /// SS-19. The floor rises only to a seqno that was signed, so that a mistaken cancellation
    /// far ahead cannot stop the node from signing for good.
    pub(crate) fn forget_up_to(&mut self, shard: Shard, seqno: u32) {
        let Some(record) = self.shard_mut(shard) else { return };
        let forgotten = record.signed.extract_if(.., |signed| signed.seqno <= seqno);
        record.floor =
            forgotten.map(|signed| signed.seqno).fold(record.floor, decisions::floor_after);
    }

    fn shard_mut(&mut self, shard: Shard) -> Option<&mut ShardRecord> {
        self.shards.iter_mut().find(|record| record.shard == shard)
    }
}
