//! A network's figures, and the bars, rounds and lottery that follow from them.

use super::{Rules, Seed, hashing::leading_u64};
use crate::{bytes::Hash, ed25519::PublicKey};

/// Unix time, or a difference of two.
pub type Seconds = i64;

plain_data! {
    /// SP-6. Durations are in seconds.
    #[derive(Copy)]
    pub struct Params {
        /// From one spine block to the next.
        pub period: u32,
        /// How many main blocks lie above a new checkpoint.
        pub depth: u32,
        /// From one round to the next.
        pub round_gap: u32,
        /// With `tolerance`, how long a round's producer may propose.
        pub creation_window: u32,
        /// How far clocks may differ.
        pub tolerance: u32,
        /// How long a proposal stays fresh, and its producer collects signatures.
        pub collection_window: u32,
        /// With `locking`, how long a producer listens for locks before it proposes.
        pub lock_wait: u32,
        /// Of the seats, for the full bar.
        pub percentage: u32,
        /// The fewest signatures that any block may have.
        pub floor: u32,
        /// The periods without a block after which the fallback bar applies.
        pub fallback_periods: u32,
    }
}

plain_data! {
    /// What all nodes of a network are configured with.
    pub struct Network {
        /// Its figures.
        pub params: Params,
        /// The hash of the main chain's first block.
        pub main_genesis: Hash,
        /// The hash of the spine's first block, whose height and reference are 0.
        pub genesis: Hash,
        /// That block's timestamp.
        #[serde(with = "super::signed")]
        #[cfg_attr(feature = "json", schemars(schema_with = "super::signed::schema"))]
        pub genesis_time: Seconds,
        /// The first signer list, in any order.
        pub signers: alloc::vec::Vec<PublicKey>,
        /// The block that the release vouches for.
        pub pin: Option<Pin>,
    }
}

plain_data! {
    /// SP-24.
    #[derive(Copy)]
    pub struct Pin {
        /// A spine height.
        pub height: u32,
        /// The hash of the block there.
        pub hash: Hash,
    }
}

impl Params {
    /// ZooBC's mainnet.
    pub const MAINNET: Self = Self {
        period: 86_400,
        depth: 760,
        round_gap: 100,
        creation_window: 300,
        tolerance: 150,
        collection_window: 60,
        lock_wait: 20,
        percentage: 67,
        floor: 5,
        fallback_periods: 3,
    };
    /// ZooBC's testnet, whose published figures are mainnet's.
    pub const TESTNET: Self = Self::MAINNET;
    /// ZooBC's devnet.
    pub const DEVNET: Self = Self { period: 3_600, depth: 80, ..Self::MAINNET };
    /// The presets by name.
    pub const PRESETS: [(&str, Self); 3] =
        [("mainnet", Self::MAINNET), ("testnet", Self::TESTNET), ("devnet", Self::DEVNET)];

    /// SP-7, `FullBar`.
    pub fn full_bar(&self, rules: Rules, seats: usize) -> usize {
        let share = seats.saturating_mul(self.percentage as usize).div_ceil(100);
        let cap = match seats {
            _ if !rules.capped_bar => usize::MAX,
            0..=2 => seats,
            _ => seats - 1,
        };
        share.max(self.floor as usize).min(cap).max(1)
    }

    /// SP-8, `FallbackBar`.
    pub fn fallback_bar(&self, rules: Rules, seats: usize) -> usize {
        (seats / 2 + 1).max(self.floor as usize).min(self.full_bar(rules, seats))
    }

    /// SP-8: whether a block that comes `gap` after its parent is a fallback block.
    pub fn is_late(&self, gap: Seconds) -> bool {
        gap >= i64::from(self.period).saturating_mul(self.fallback_periods.into())
    }

    /// SP-8 and SP-9, `Bar`: the co-signatures with which a block is stored.
    pub fn bar(&self, rules: Rules, seats: usize, gap: Seconds) -> usize {
        if self.is_late(gap) && !rules.provisional_fallback {
            self.fallback_bar(rules, seats)
        } else {
            self.full_bar(rules, seats)
        }
    }

    /// SP-11: the round that runs `gap` after the parent, from 1.
    pub fn round_at(&self, gap: Seconds) -> u32 {
        let overdue = gap.saturating_sub(self.period.into()).max(0);
        let past = overdue / i64::from(self.round_gap.max(1));
        u32::try_from(past).unwrap_or(u32::MAX).saturating_add(1)
    }

    /// SP-11: how long after the parent a round begins.
    pub fn round_start(&self, round: u32) -> Seconds {
        let waited = i64::from(round.saturating_sub(1)).saturating_mul(self.round_gap.into());
        waited.saturating_add(self.period.into())
    }

    /// SP-12: the main height that a producer with this tip refers to.
    pub fn reference(&self, parent_reference: u32, main_tip: u32) -> u32 {
        main_tip.saturating_sub(self.depth).max(parent_reference)
    }

    /// SP-14.
    pub fn is_fresh(&self, timestamp: Seconds, now: Seconds) -> bool {
        let ages = -i64::from(self.tolerance)..=self.collection_window.into();
        ages.contains(&now.saturating_sub(timestamp))
    }
}

/// SP-10: the round's producer, as an index into a list of `seats` keys in ascending order.
pub fn draw(seed: &Seed, round: u32, seats: usize) -> Option<usize> {
    let lot = leading_u64([&seed.0[..], b"spine", &round.to_le_bytes()]);
    lot.checked_rem(seats as u64).map(|index| index as usize)
}
