use serde::{Deserialize, Serialize};

use crate::{
    Domain::{Count, Flag},
    Setting, SettingError,
};

/// The bounds and parameters of both levels. [`SETTINGS`] says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Settings {
    pub nodes: u8,
    pub byzantine: Option<u8>,
    pub floor: u8,
    pub heights: u8,
    pub rounds: u8,
    pub fallback: bool,
    pub heals: bool,
    pub provisional_parents: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub turns: bool,
    pub restarts: u8,
    pub replaced_key: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            nodes: 11,
            byzantine: None,
            floor: 5,
            heights: 2,
            rounds: 3,
            fallback: true,
            heals: false,
            provisional_parents: false,
            turns: false,
            restarts: 0,
            replaced_key: false,
        }
    }
}

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    Setting::shared("nodes", Count(1, 120), "Seats on the signer list."),
    Setting::shared("byzantine", Count(0, 120), "Byzantine seats, if not (N-1)/3."),
    Setting::shared("floor", Count(1, 120), "The fewest signatures that a block may have."),
    Setting::shared("heights", Count(1, 50), "Spine blocks, one after another."),
    Setting::shared("rounds", Count(1, 50), "Rounds with faults, at each height."),
    Setting::shared("fallback", Flag, "Three periods may pass without a block."),
    Setting::shared("heals", Flag, "Faults stop: check progress at one height, and not safety."),
    Setting::shared(
        "provisional_parents",
        Flag,
        "Break SP-9 in the model: let a provisional block be a parent.",
    ),
    Setting::shared("turns", Flag, "Check who produces and what it refers to, and not the votes."),
    Setting::core("restarts", Count(0, 1 << 7), "Restarts of honest nodes, in all."),
    Setting::core("replaced_key", Flag, "The first block replaces the last seat's key."),
];

impl Settings {
    /// Checks the settings against each other.
    pub fn check(&self) -> Result<(), SettingError> {
        SettingError::check_faulty(self.nodes, self.byzantine(), 0)
    }

    /// The Byzantine seats.
    pub fn byzantine(&self) -> u8 {
        self.byzantine.unwrap_or(self.nodes.saturating_sub(1) / 3)
    }

    /// The other seats.
    pub fn honest(&self) -> u8 {
        self.nodes - self.byzantine()
    }
}
