use serde::{Deserialize, Serialize};

use super::{Rules, Session};
use crate::{
    Domain::{Count, Flag},
    NodeSet, Setting, SettingError,
};

/// The bounds and parameters of both levels. [`SETTINGS`] says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Settings {
    pub nodes: u8,
    pub byzantine: Option<u8>,
    pub byzantine_courier: bool,
    pub heights: u8,
    pub band: u8,
    pub ticks: u8,
    pub freshness: u8,
    pub late: bool,
    pub rounds: u16,
    pub moves: u8,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            nodes: 4,
            byzantine: None,
            byzantine_courier: false,
            heights: 2,
            band: 2,
            ticks: 1,
            freshness: 0,
            late: false,
            rounds: 1,
            moves: 3,
        }
    }
}

const NODES: u32 = NodeSet::CAPACITY as u32;

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    Setting::shared("nodes", Count(1, NODES), "Hosts, with one slot each."),
    Setting::shared("byzantine", Count(0, NODES), "Byzantine hosts, if not (N-1)/3."),
    Setting::shared("byzantine_courier", Flag, "The courier sends whatever it can, in any order."),
    Setting::shared("heights", Count(1, 20), "Blocks of the main chain. Oracles lag as they like."),
    Setting::shared("band", Count(0, 100), "D, in blocks."),
    Setting::shared("ticks", Count(0, 20), "How often time passes."),
    Setting::shared("freshness", Count(0, 20), "F, in ticks."),
    Setting::shared("late", Flag, "A request may be in flight for one tick."),
    Setting::shared("rounds", Count(0, 10_000), "Periods of an honest courier before faults stop."),
    Setting::core("moves", Count(0, 255), "Byzantine messages that change a real machine."),
];

impl Settings {
    /// Checks the settings against each other.
    pub fn check(&self) -> Result<(), SettingError> {
        let refuse =
            |setting, message: &str| Err(SettingError { setting, message: message.into() });
        SettingError::check_faulty(self.nodes, self.byzantine(), 0)?;
        if self.byzantine() == self.nodes {
            refuse("byzantine", "`byzantine` leaves no honest host to check")
        } else if self.late && self.freshness == 0 {
            refuse("late", "`late` needs a `freshness` of at least 1, or nothing arrives fresh")
        } else {
            Ok(())
        }
    }

    /// The Byzantine hosts.
    pub fn byzantine(&self) -> u8 {
        self.byzantine.unwrap_or(self.nodes.saturating_sub(1) / 3)
    }

    /// The session that a search is of, with time in ticks.
    pub fn session(&self, rules: Rules) -> Session {
        Session {
            rules,
            hosts: self.nodes,
            quorum: Session::two_thirds(self.nodes),
            band: self.band.into(),
            window: 256,
            max_lag: 0,
            freshness: self.freshness.into(),
            delay: self.late.into(),
            skew: 0,
            room: 1,
            proofs: usize::MAX,
            by_quorum: true,
            by_proof: false,
        }
    }
}
