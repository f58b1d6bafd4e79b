use serde::{Deserialize, Serialize};

use crate::{
    Domain::{Count, Flag},
    Setting, SettingError,
};

/// The length of the signer list, whose full bar is 8 and whose fallback bar is 6.
pub const SEATS: u8 = 11;

/// The bounds and parameters of both levels. [`SETTINGS`] says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Settings {
    pub nodes: u8,
    pub byzantine: Option<u8>,
    pub stolen_keys: u8,
    pub chunks: u8,
    pub slices: u8,
    pub faults: u8,
    pub restarts: u8,
    pub atomic: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub forged_list: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub archive: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            nodes: 4,
            byzantine: None,
            stolen_keys: 6,
            chunks: 3,
            slices: 2,
            faults: 2,
            restarts: 1,
            atomic: true,
            forged_list: false,
            archive: false,
        }
    }
}

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    Setting::shared("nodes", Count(1, SEATS as u32), "Connected peers, of 11 registered ones."),
    Setting::shared("byzantine", Count(0, SEATS as u32), "Peers that lie, if not (N-1)/3."),
    Setting::shared(
        "stolen_keys",
        Count(0, SEATS as u32),
        "Keys of the 11 that sign a forger's late block.",
    ),
    Setting::shared("chunks", Count(1, 100), "Chunks of a snapshot."),
    Setting::shared("slices", Count(1, 16), "The most chunk requests in flight."),
    Setting::shared(
        "faults",
        Count(0, 100),
        "Timeouts of honest peers and failures of the disk, in all.",
    ),
    Setting::shared("restarts", Count(0, 100), "Crashes of the joiner."),
    Setting::shared("atomic", Flag, "The host loads beside its live state, as FS-10 requires."),
    Setting::core("forged_list", Flag, "The forged block also seats a peer of the forger's."),
    Setting::core(
        "archive",
        Flag,
        "Check the pin and the restoring of snapshots, and not the poll.",
    ),
];

impl Settings {
    /// Checks the settings against each other.
    pub fn check(&self) -> Result<(), SettingError> {
        SettingError::check_faulty(self.nodes, self.byzantine(), 0)
    }

    /// The peers that lie.
    pub fn byzantine(&self) -> u8 {
        self.byzantine.unwrap_or(self.nodes.saturating_sub(1) / 3)
    }
}
