use serde::{Deserialize, Serialize};

use super::{Rules, Zerostate};
use crate::{Millis, ed25519::PublicKey};

/// Everything that is fixed for the life of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setup {
    /// The node's own key. Its secret stays with the driver.
    pub public_key: PublicKey,
    /// The network.
    pub zerostate: Zerostate,
    /// Pacing and retention.
    pub config: Config,
    /// The rule set.
    pub rules: Rules,
}

/// Pacing and retention. The defaults are Tycho's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The first pause after a fruitless request.
    pub backoff_min_ms: u32,
    /// The ceiling of that pause.
    pub backoff_max_ms: u32,
    /// Each pause as a percentage of the one before.
    pub backoff_percent: u32,
    /// How long one request may take.
    pub timeout_ms: u32,
    /// The pause after a response with an invalid signature.
    pub long_pause_ms: u32,
    /// How many requests may be open for one block.
    pub permits: u32,
    /// How many future seqnos get a cache slot.
    pub cache_slots: u32,
    /// For how many blocks past a cancellation records and older sessions are kept.
    pub keep: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            backoff_min_ms: 50,
            backoff_max_ms: 1_000,
            backoff_percent: 150,
            timeout_ms: 1_000,
            long_pause_ms: 10_000,
            permits: 10,
            cache_slots: 3,
            keep: 10,
        }
    }
}

/// A [`Config`] that would make a node spin or exhaust its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    /// A timeout or pause is zero.
    #[error("every timeout and pause must be at least 1 ms")]
    ZeroDuration,
    /// The backoff would shrink.
    #[error("backoff_percent must be at least 100, and backoff_max_ms at least backoff_min_ms")]
    ShrinkingBackoff,
    /// The cache window is too wide.
    #[error("cache_slots must be at most {}", Config::MAX_CACHE_SLOTS)]
    TooManySlots,
}

impl Config {
    /// The widest cache window.
    pub const MAX_CACHE_SLOTS: u32 = 1024;

    pub(super) fn check(&self) -> Result<(), ConfigError> {
        if [self.backoff_min_ms, self.timeout_ms, self.long_pause_ms].contains(&0) {
            Err(ConfigError::ZeroDuration)
        } else if self.backoff_percent < 100 || self.backoff_max_ms < self.backoff_min_ms {
            Err(ConfigError::ShrinkingBackoff)
        } else if self.cache_slots > Self::MAX_CACHE_SLOTS {
            Err(ConfigError::TooManySlots)
        } else {
            Ok(())
        }
    }

    pub(super) fn first_backoff(&self) -> Backoff {
        Backoff { micros: u64::from(self.backoff_min_ms) * 1_000 }
    }
}

/// The next pause of a poll (SS-23), in microseconds so that rounding does not compound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Backoff {
    micros: u64,
}

impl Backoff {
    pub(super) fn pause(self) -> Millis {
        self.micros.div_ceil(1_000)
    }

    pub(super) fn grown(self, config: &Config) -> Self {
        let grown = self.micros.saturating_mul(config.backoff_percent.into()) / 100;
        Self { micros: grown.min(u64::from(config.backoff_max_ms) * 1_000) }
    }
}
