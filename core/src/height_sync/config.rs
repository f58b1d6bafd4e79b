use alloc::{collections::BTreeSet, string::String, sync::Arc, vec::Vec};
use core::hash::Hasher;

use serde::{Deserialize, Serialize};

use super::{Cadence, Rules, section::MAX_CHAIN_ID};
use crate::{Millis, bytes::Hash, reasons::reasons};

/// A session's parameters (HS-1). Every party has the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The main chain.
    pub chain_id: String,
    /// The address of each slot's host. A host may hold several slots.
    pub slots: Vec<String>,
    /// K: the nonces from one turn to the next.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub period: u64,
    /// D: how many blocks an Anchor may be from the receiver's height.
    pub band: u32,
    /// F: how long a tip stays fresh.
    pub freshness_ms: u32,
    /// How many blocks below the tip a vote still counts.
    pub window: u32,
    /// Q, if not two thirds of the hosts.
    pub quorum: Option<u32>,
    /// What confirms a height.
    pub confirm_by: ConfirmBy,
    /// The rows kept for each peer.
    pub audit_rows: u32,
    /// How long an oracle may be quiet before its Anchors say so.
    pub stale_after_ms: u32,
    /// The heights whose light blocks a host keeps.
    pub light_blocks: u32,
    /// How far below the tip a proof may be before it is stale. 0 turns the test off.
    pub max_lag_blocks: u32,
    /// Whether hosts answer the seed call.
    pub seed: bool,
    /// The checks that may wait for the oracle, for each originator.
    pub deferred_checks: u32,
    /// The most that two honest clocks differ.
    pub max_skew_ms: u32,
    /// The longest that a request is in flight.
    pub max_delay_ms: u32,
    /// How long the user may be silent before the session is ready to settle. 0 is for ever.
    pub heartbeat_ms: u32,
    /// Whether a proof's height must be among its pin's, even without `expiring_pins`.
    pub check_epochs: bool,
    /// The validator sets whose light blocks are trusted.
    pub pins: Vec<Pin>,
}

/// A confirmation rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ConfirmBy {
    /// Fresh votes of a quorum of hosts.
    Quorum,
    /// A verified light block.
    Strong,
    /// Either.
    Hybrid,
}

/// A trusted validator set of the main chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// Its Merkle root, as in a header. A light block brings the set itself.
    pub validators_hash: Hash,
    /// The first height that it signs.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub first_height: u64,
    /// The last.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub last_height: u64,
    /// From when its members could sign anything unpunished.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub expires_ms: Millis,
}

impl Config {
    /// The document's defaults, with a period that leaves room for every slot.
    pub fn new(chain_id: String, slots: Vec<String>) -> Self {
        Self {
            period: (slots.len() as u64).max(8),
            chain_id,
            slots,
            band: 2,
            freshness_ms: 60_000,
            window: 256,
            quorum: None,
            confirm_by: ConfirmBy::Quorum,
            audit_rows: 1024,
            stale_after_ms: 10_000,
            light_blocks: 64,
            max_lag_blocks: 0,
            seed: false,
            deferred_checks: 16,
            max_skew_ms: 1_000,
            max_delay_ms: 10_000,
            heartbeat_ms: 60_000,
            check_epochs: false,
            pins: Vec::new(),
        }
    }
}

reasons! {
    /// Why there can be no such session or node.
    pub enum ConfigError {
        /// there are no slots, or an address is empty or has spaces around it
        BadSlots,
        /// the chain id is empty or longer than 50 bytes
        BadChainId,
        /// the period is shorter than the number of slots
        ShortPeriod,
        /// the quorum is 0 or more than the number of hosts
        BadQuorum,
        /// the delay and the skew leave no time in which a tip may be carried
        NoTimeToCarry,
        /// the host has no slot
        NotAHost,
    }
}

/// HS-1: two thirds of the hosts, rounded up.
pub fn quorum_of(hosts: usize) -> usize {
    hosts - hosts / 3
}

/// A checked configuration, with the rules and the means to verify.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setup<C = super::Real> {
    pub(super) config: Arc<Config>,
    pub(super) rules: Rules,
    pub(super) crypto: C,
    pub(super) cadence: Cadence,
    hosts: usize,
}

/// A search hashes a machine at every step, and its setup never changes.
impl<C> core::hash::Hash for Setup<C> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl<C> Setup<C> {
    /// Checks the configuration.
    pub fn new(config: Config, rules: Rules, crypto: C) -> Result<Self, ConfigError> {
        let hosts = config.slots.iter().collect::<BTreeSet<_>>().len();
        let margin = u64::from(config.max_delay_ms) + u64::from(config.max_skew_ms);
        if hosts == 0 || config.slots.iter().any(|host| host.is_empty() || host.trim() != host) {
            Err(ConfigError::BadSlots)
        } else if !(1..=MAX_CHAIN_ID).contains(&config.chain_id.len()) {
            Err(ConfigError::BadChainId)
        } else if config.quorum.is_some_and(|quorum| !(1..=hosts).contains(&(quorum as usize))) {
            Err(ConfigError::BadQuorum)
        } else if rules.carry_margin && margin > config.freshness_ms.into() {
            Err(ConfigError::NoTimeToCarry)
        } else {
            let cadence = Cadence::new(config.period, config.slots.len() as u64)?;
            Ok(Self { config: Arc::new(config), rules, crypto, cadence, hosts })
        }
    }

    /// The configuration.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The rules that it follows.
    pub fn rules(&self) -> Rules {
        self.rules
    }

    /// The slot to which this nonce goes.
    pub fn slot_of(&self, nonce: u64) -> usize {
        (nonce % self.config.slots.len() as u64) as usize
    }

    /// A host is known by its first slot.
    pub(super) fn host(&self, address: &str) -> Option<usize> {
        self.config.slots.iter().position(|host| host == address)
    }

    pub(super) fn quorum(&self) -> usize {
        self.config.quorum.map_or(quorum_of(self.hosts), |quorum| quorum as usize)
    }

    /// f: fewer than a third of the hosts.
    pub(super) fn tolerated(&self) -> usize {
        (self.hosts - 1) / 3
    }

    /// Whether something of that time is older than F, less a margin.
    pub(super) fn has_expired(&self, now: Millis, time: i64, margin: u64) -> bool {
        i128::from(now) - i128::from(time) + i128::from(margin) > self.config.freshness_ms.into()
    }

    /// HS-13: whether a time is missing, or more than `skews` clock skews ahead.
    pub(super) fn is_implausible(&self, now: Millis, time: i64, skews: i128) -> bool {
        let latest = i128::from(now) + skews * i128::from(self.config.max_skew_ms);
        self.rules.strict_time && (time <= 0 || i128::from(time) > latest)
    }
}

/// The time as sections hold it.
pub(super) fn stamp(now: Millis) -> i64 {
    now.try_into().unwrap_or(i64::MAX)
}
