use serde::{Deserialize, Serialize};

use crate::{
    Census,
    Domain::{Count, Flag},
    NodeSet, Setting, SettingError, is_default,
    two_chain::{Stakes, guards},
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quorum: Option<u32>,
    pub backoff_cap: u8,
    pub unstick_gap: u8,
    pub holders_produce: bool,
    pub rounds_in_blocks: bool,
    pub reshuffle: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub slow: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub silent_turns: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub late_votes: bool,
    pub rounds: u32,
    pub restarts: u32,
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
            quorum: None,
            backoff_cap: 8,
            // Longer than a lap, as in VIZ, so that one Byzantine leader can keep putting it off.
            unstick_gap: 5,
            holders_produce: true,
            rounds_in_blocks: false,
            reshuffle: false,
            slow: false,
            silent_turns: false,
            late_votes: false,
            rounds: 2,
            restarts: 0,
        }
    }
}

const NODES: u32 = NodeSet::CAPACITY as u32;

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    Setting::shared("nodes", Count(1, NODES), "Validators, which lead in turn."),
    Setting::WEIGHTS.core_only(),
    Setting::shared("byzantine", Count(0, NODES), "Validators that act against progress."),
    Setting::BYZANTINE_WEIGHT.core_only(),
    Setting::shared("crashed", Count(0, NODES), "Validators that are down throughout."),
    Setting::OUTDATED.core_only(),
    Setting::OLD_RULES.core_only(),
    Setting::shared(
        "quorum",
        Count(1, u32::MAX),
        "The weight of a certificate, if not max(2N/3+1, 3N/4) of the total N.",
    ),
    Setting::shared("backoff_cap", Count(1, 64), "The longest wait before a timeout, in rounds."),
    Setting::shared(
        "unstick_gap",
        Count(1, 100),
        "Rounds after which a block needs no QC. VIZ has 60.",
    ),
    Setting::shared(
        "holders_produce",
        Flag,
        "If false, a leader builds nothing while the others lack its QC for their common head.",
    ),
    Setting::shared(
        "rounds_in_blocks",
        Flag,
        "The timeout and re-gossip timers count blocks, and so stand still in a stall.",
    ),
    Setting::shared(
        "reshuffle",
        Flag,
        "Faulty nodes choose their slots anew in each lap, which covers every placement at once.",
    ),
    Setting::shared(
        "slow",
        Flag,
        "Messages take up to two rounds: check the slow pace, and not full pace.",
    ),
    Setting::shared("silent_turns", Flag, "A validator that is down leads every other round."),
    Setting::core("late_votes", Flag, "On the healed network, votes come just after their round."),
    Setting::core("rounds", Count(0, 1_000_000), "Hostile rounds before the network heals."),
    Setting::core("restarts", Count(0, 100_000), "Restarts of honest nodes, in all."),
];

/// The default scenarios of the spec level: name, meaning, and settings as a JSON object.
pub const SCENARIOS: &[(&str, &str, &str)] = &[
    ("byzantine", "One of four validators is Byzantine.", r#"{"nodes": 4, "byzantine": 1}"#),
    ("crashed", "One of four validators is down.", r#"{"nodes": 4, "byzantine": 0, "crashed": 1}"#),
    ("slow", "Messages take up to two rounds, and one of four is Byzantine.", r#"{"slow": true}"#),
    (
        "uneven",
        "The schedule is A, D, B, D, C, D, and D is down.",
        r#"{"slow": true, "silent_turns": true, "nodes": 4, "byzantine": 0, "crashed": 1}"#,
    ),
    (
        "seven",
        "Two of seven are Byzantine, in every placement, with a short backoff.",
        r#"{"nodes": 7, "byzantine": 2, "backoff_cap": 2, "unstick_gap": 3}"#,
    ),
];

impl Settings {
    /// Checks the settings against each other.
    pub fn check(&self) -> Result<(), SettingError> {
        let counts = [
            ("nodes", self.nodes.into()),
            ("quorum", self.quorum.unwrap_or(1)),
            ("backoff_cap", self.backoff_cap.into()),
            ("unstick_gap", self.unstick_gap.into()),
        ];
        if let Some((setting, _)) = counts.into_iter().find(|(_, count)| *count == 0) {
            return Err(SettingError { setting, message: format!("`{setting}` cannot be 0") });
        }
        self.stakes().check()
    }

    /// The validators, and what makes a certificate.
    pub fn stakes(&self) -> Stakes {
        let Self { nodes, byzantine, byzantine_weight, crashed, outdated, .. } = *self;
        let weights = self.weights.clone();
        Stakes::new(
            Census { nodes, weights, byzantine, byzantine_weight, crashed, outdated },
            self.quorum,
        )
    }

    /// `Quorum`, for the abstract models, in which every weight is 1.
    pub fn quorum(&self) -> u8 {
        self.quorum.map_or(guards::quorum(self.nodes.into()), u128::from) as u8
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
