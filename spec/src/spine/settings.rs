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
    #[serde(skip_serializing_if = "crate::setting::is_zero")]
    pub removed: u8,
    #[serde(skip_serializing_if = "crate::setting::is_zero")]
    pub added: u8,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub leaked_keys: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub own_list: bool,
    pub restarts: u8,
    pub replaced_key: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub storing: bool,
    #[serde(skip_serializing_if = "crate::setting::is_zero")]
    pub pin: u8,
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
            removed: 0,
            added: 0,
            leaked_keys: false,
            own_list: false,
            restarts: 0,
            replaced_key: false,
            storing: false,
            pin: 0,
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
    Setting::shared("removed", Count(0, 120), "Honest seats that one block may remove."),
    Setting::shared("added", Count(0, 8), "Honest seats that the same block adds."),
    Setting::shared(
        "leaked_keys",
        Flag,
        "Once their removal is final, removed keys sign anything.",
    ),
    Setting::shared(
        "own_list",
        Flag,
        "Break SP-13 in the model: judge a block by the list that it makes.",
    ),
    Setting::core("restarts", Count(0, 1 << 7), "Restarts of honest nodes, in all."),
    Setting::core("replaced_key", Flag, "The first block replaces the last seat's key."),
    Setting::core(
        "storing",
        Flag,
        "Check what one node stores of any branches, and not the votes.",
    ),
    Setting::core("pin", Count(0, 50), "With `storing`: the height that the release pins, or 0."),
];

impl Settings {
    /// Checks the settings against each other.
    pub fn check(&self) -> Result<(), SettingError> {
        SettingError::check_faulty(self.nodes, self.byzantine(), 0)?;
        let (removed, honest) = (self.removed, self.honest());
        let message = match () {
            () if removed > honest => {
                format!("`removed` ({removed}) exceeds the {honest} honest seats")
            }
            () if removed > 0 && removed == self.nodes && self.added == 0 => {
                "`removed` leaves no seat, unless some are `added`".into()
            }
            () => return Ok(()),
        };
        Err(SettingError { setting: "removed", message })
    }

    /// Whether the registry has a change for a block to record.
    pub fn changes_list(&self) -> bool {
        self.removed > 0 || self.added > 0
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
