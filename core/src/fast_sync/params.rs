//! A network's figures, and the schedule of its snapshots.

use alloc::{collections::BTreeSet, vec::Vec};

use crate::{
    ed25519::PublicKey,
    spine::{Seconds, leading_u64, plain_data},
};

const DAY: u32 = 86_400;

plain_data! {
    /// FS-1. Durations are in seconds.
    #[derive(Copy)]
    #[cfg_attr(feature = "json", schemars(rename = "SyncParams"))]
    pub struct Params {
        /// The main blocks from one snapshot to the next.
        pub interval: u32,
        /// How far below its trigger a snapshot's state lies.
        pub depth: u32,
        /// Over how many blocks the nodes spread their writing.
        pub stagger: u32,
        /// How many snapshots a node keeps.
        pub generations: u32,
        /// In bytes.
        pub chunk_size: u32,
        /// How many nodes keep each chunk for ever.
        pub holders: u32,
        /// From one main block to the next.
        pub block_time: u32,
        /// The least lifetime of a manifest.
        pub lifetime: u32,
        /// How many blocks a node must be behind to try fast sync.
        pub min_lag: u32,
        /// The most chunk requests in flight.
        pub slices: u32,
        /// The rows of each table that peers are asked about.
        pub sample: u32,
        /// The peers that are asked first.
        pub first_poll: u32,
        /// The peers of the widened poll, those included.
        pub wide_poll: u32,
        /// With `pin_required`: how long the keys of the pinned list stay trustworthy.
        pub pin_lifetime: u32,
    }
}

impl Params {
    /// ZooBC's mainnet.
    pub const MAINNET: Self = Self {
        interval: 172_800,
        depth: 760,
        stagger: 60,
        generations: 3,
        chunk_size: 102_400,
        holders: 5,
        block_time: 15,
        lifetime: 30 * DAY,
        min_lag: 100,
        slices: 16,
        sample: 8,
        first_poll: 3,
        wide_poll: 7,
        pin_lifetime: 90 * DAY,
    };
    /// ZooBC's testnet.
    pub const TESTNET: Self = Self { interval: 1_440, ..Self::MAINNET };
    /// ZooBC's devnet.
    pub const DEVNET: Self = Self { interval: 240, depth: 80, ..Self::MAINNET };
    /// The presets by name.
    pub const PRESETS: [(&str, Self); 3] =
        [("mainnet", Self::MAINNET), ("testnet", Self::TESTNET), ("devnet", Self::DEVNET)];

    /// FS-2: the height of the newest snapshot that the node should have written by this tip.
    /// The host writes it unless it has it, so a restart skips none.
    pub fn snapshot_due(&self, key: &PublicKey, tip: u32) -> Option<u32> {
        let is_due = |trigger: &u32| {
            let lot = leading_u64([&key.0[..], &trigger.to_le_bytes()]);
            u64::from(tip - trigger) >= lot.checked_rem(self.stagger.into()).unwrap_or(0)
        };
        let triggers = (1..=tip.checked_div(self.interval)?).rev().map(|nth| nth * self.interval);
        let trigger = triggers.take_while(|&trigger| trigger > self.depth).find(is_due)?;
        Some(trigger - self.depth)
    }

    /// FS-3: which of the snapshots at these heights a node deletes, oldest first.
    pub fn to_delete(&self, held: impl IntoIterator<Item = u32>) -> Vec<u32> {
        let held: BTreeSet<_> = held.into_iter().collect();
        let surplus = held.len().saturating_sub(self.generations as usize);
        held.into_iter().take(surplus).collect()
    }

    /// FS-4: the expiry of a snapshot whose last block has this timestamp.
    pub fn expiry(&self, timestamp: Seconds) -> Seconds {
        let three_intervals = (3 * i64::from(self.interval)).saturating_mul(self.block_time.into());
        timestamp.saturating_add(three_intervals.max(self.lifetime.max(30 * DAY).into()))
    }
}
