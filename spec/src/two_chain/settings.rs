use serde::{Deserialize, Serialize};

use super::{Stakes, Weaker};
use crate::{
    Census,
    Domain::{Count, Flag},
    NodeSet, Setting, is_default,
};

/// The bounds and parameters of both levels. [`SETTINGS`] says what each means.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Settings {
    pub nodes: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub weights: Vec<u64>,
    pub byzantine: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub byzantine_weight: Option<u64>,
    pub crashed: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub outdated: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub old_rules: Option<String>,
    pub rounds: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quorum: Option<u32>,
    pub unstick_gap: u8,
    pub restarts: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub epochs: u8,
    #[serde(flatten)]
    pub weaker: Weaker,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            nodes: 4,
            weights: Vec::new(),
            byzantine: 1,
            byzantine_weight: None,
            crashed: 0,
            outdated: 0,
            old_rules: None,
            rounds: 4,
            quorum: None,
            unstick_gap: 3,
            restarts: 0,
            epochs: 0,
            weaker: Weaker::default(),
        }
    }
}

const NODES: u32 = NodeSet::CAPACITY as u32;

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    Setting::shared("nodes", Count(1, NODES), "Validators, of weight 1 unless `weights` is given."),
    Setting::WEIGHTS,
    Setting::shared("byzantine", Count(0, NODES), "Validators that sign every vote and timeout."),
    Setting::BYZANTINE_WEIGHT,
    Setting::shared("crashed", Count(0, NODES), "Validators that are down throughout."),
    Setting::OUTDATED,
    Setting::OLD_RULES,
    Setting::shared("rounds", Count(1, 60), "Rounds after the common block."),
    Setting::shared(
        "quorum",
        Count(1, u32::MAX),
        "The weight of a certificate, if not max(2N/3+1, 3N/4) of the total N.",
    ),
    Setting::shared(
        "unstick_gap",
        Count(1, 100),
        "Rounds after which a block needs no QC. VIZ has 60.",
    ),
    Setting::core("restarts", Count(0, 200), "Restarts of honest nodes, in all."),
    Setting::shared("epochs", Count(0, 100), "Changes of the validator set."),
    Setting::shared("set_from_parent", Flag, "Weaker: a new set votes from the next block."),
    Setting::shared("set_two_later", Flag, "Weaker: a new set votes from two blocks later."),
    Setting::shared("start_on_qc", Flag, "Weaker: a QC of the closing block opens an epoch."),
    Setting::shared("final_past_close", Flag, "Weaker: a set finalises past its closing block."),
    Setting::shared("untagged_timeouts", Flag, "Weaker: timeouts do not sign their epoch."),
];

impl Settings {
    /// The validators, and what makes a certificate.
    pub fn stakes(&self) -> Stakes {
        let Self { nodes, byzantine, byzantine_weight, crashed, outdated, .. } = *self;
        let weights = self.weights.clone();
        Stakes::new(
            Census { nodes, weights, byzantine, byzantine_weight, crashed, outdated },
            self.quorum,
        )
    }
}
