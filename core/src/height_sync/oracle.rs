//! What a host has heard from its oracle.

use alloc::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Config;
use crate::{Millis, bytes::Bytes};

/// A block of the main chain, as an oracle gives it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Block {
    /// From 1 to 2^63 - 1.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub height: u64,
    /// Its `BlockID.Hash`.
    pub hash: Bytes,
    /// Without one, the host cannot answer with a proof.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub light_block: Option<Bytes>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Oracle {
    hashes: BTreeMap<u64, Bytes>,
    light_blocks: BTreeMap<u64, Bytes>,
    /// When the tip came.
    pub(super) heard: Millis,
    pub(super) down: bool,
}

impl Oracle {
    /// 0 if there is none.
    pub(super) fn height(&self) -> u64 {
        self.hashes.last_key_value().map_or(0, |(height, _)| *height)
    }

    pub(super) fn hash(&self, height: u64) -> Option<&Bytes> {
        self.hashes.get(&height)
    }

    pub(super) fn light_block(&self, height: u64) -> Option<&Bytes> {
        self.light_blocks.get(&height)
    }

    /// For how long the tip has stood, if that is longer than it should.
    pub(super) fn quiet_for(&self, config: &Config, now: Millis) -> Option<Millis> {
        Some(now.saturating_sub(self.heard)).filter(|age| *age > config.stale_after_ms.into())
    }

    /// Returns whether the tip moved.
    pub(super) fn learn(&mut self, config: &Config, now: Millis, block: Block) -> bool {
        let moved = block.height > self.height();
        self.down &= block.height < self.height();
        if moved {
            self.heard = now;
        }
        self.hashes.insert(block.height, block.hash);
        keep_highest(&mut self.hashes, config.window.saturating_add(1));
        if let Some(light_block) = block.light_block {
            self.cache(config, block.height, light_block);
        }
        moved
    }

    /// HS-30.
    pub(super) fn cache(&mut self, config: &Config, height: u64, light_block: Bytes) {
        self.light_blocks.entry(height).or_insert(light_block);
        keep_highest(&mut self.light_blocks, config.light_blocks);
    }
}

fn keep_highest(by_height: &mut BTreeMap<u64, Bytes>, most: u32) {
    if by_height.len() > most as usize {
        by_height.pop_first();
    }
}
