use serde::{Deserialize, Serialize};

use crate::{
    Domain::{Count, Flag},
    NodeSet, Setting, SettingError,
};

/// The bounds and parameters of both levels. [`SETTINGS`] says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Settings {
    pub rotation: bool,
    pub nodes: u8,
    pub byzantine: Option<u8>,
    pub nonces: bool,
    pub restarts: u8,
    pub timely: bool,
    pub draws: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rotation: false,
            nodes: 32,
            byzantine: None,
            nonces: false,
            restarts: 1,
            timely: true,
            draws: 1,
        }
    }
}

const NODES: u32 = NodeSet::CAPACITY as u32;

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    Setting::shared("rotation", Flag, "Search a host's drawing partners, and not one draw."),
    Setting::shared("nodes", Count(1, NODES), "Hosts in the rotation."),
    Setting::shared(
        "byzantine",
        Count(0, NODES),
        "Colluding hosts, if not (N-1)/3. With any, either side of a draw may be Byzantine.",
    ),
    Setting::shared("nonces", Flag, "The parties first exchange nonces."),
    Setting::shared("restarts", Count(0, 8), "Restarts of honest parties, in one draw."),
    Setting::shared("timely", Flag, "No deadline passes while an honest peer is only slow."),
    Setting::core("draws", Count(1, 100_000), "Draws, one after another, on the same machines."),
];

impl Settings {
    /// Checks the settings against each other.
    pub fn check(&self) -> Result<(), SettingError> {
        SettingError::check_faulty(self.nodes, self.byzantine(), 0)
    }

    /// `Tolerated`: the most hosts that are fewer than a third.
    pub fn tolerated(&self) -> u8 {
        self.nodes.saturating_sub(1) / 3
    }

    /// The colluding hosts.
    pub fn byzantine(&self) -> u8 {
        self.byzantine.unwrap_or(self.tolerated())
    }
}
