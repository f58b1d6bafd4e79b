use serde::{Deserialize, Serialize};

use super::guards;
use crate::{Domain::Count, NodeSet, Setting, SettingError};

/// The bounds and parameters of both levels. [`SETTINGS`] says what each means.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Settings {
    pub nodes: u8,
    pub byzantine: u8,
    pub crashed: u8,
    pub rounds: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quorum: Option<u8>,
    pub unstick_gap: u8,
    pub restarts: u8,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            nodes: 4,
            byzantine: 1,
            crashed: 0,
            rounds: 4,
            quorum: None,
            unstick_gap: 3,
            restarts: 0,
        }
    }
}

const NODES: u32 = NodeSet::CAPACITY as u32;

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    Setting::shared("nodes", Count(1, NODES), "Validators. Each has one vote."),
    Setting::shared("byzantine", Count(0, NODES), "Validators that sign every vote and timeout."),
    Setting::shared("crashed", Count(0, NODES), "Validators that are down throughout."),
    Setting::shared("rounds", Count(1, 60), "Rounds after the common block."),
    Setting::shared(
        "quorum",
        Count(1, NODES),
        "Signatures in a certificate, if not max(2N/3+1, 3N/4).",
    ),
    Setting::shared(
        "unstick_gap",
        Count(1, 100),
        "Rounds after which a block needs no QC. VIZ has 60.",
    ),
    Setting::core("restarts", Count(0, 200), "Restarts of honest nodes, in all."),
];

impl Settings {
    /// Checks the settings against each other.
    pub fn check(&self) -> Result<(), SettingError> {
        SettingError::check_faulty(self.nodes, self.byzantine, self.crashed)?;
        match self.quorum.filter(|quorum| *quorum > self.nodes) {
            Some(quorum) => {
                let message = format!("`quorum` ({quorum}) exceeds `nodes` ({})", self.nodes);
                Err(SettingError { setting: "quorum", message })
            }
            None => Ok(()),
        }
    }

    /// `Quorum`.
    pub fn quorum(&self) -> u8 {
        self.quorum.unwrap_or(guards::quorum(u32::from(self.nodes)) as u8)
    }

    /// The nodes that are neither Byzantine nor crashed.
    pub fn honest(&self) -> u8 {
        self.nodes - self.byzantine - self.crashed
    }

    /// The honest signatures that a certificate needs, beside the Byzantine ones.
    pub fn needed(&self) -> u8 {
        self.quorum().saturating_sub(self.byzantine)
    }
}
