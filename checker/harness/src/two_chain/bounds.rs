//! The settings that real nodes read, of either protocol.

use quorate_core::two_chain::Rules;
use quorate_spec::{
    Census, NodeSet, SettingError, is_default,
    two_chain::{Settings, Stakes, Weaker},
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Bounds {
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
    pub rounds: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub epochs: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub quorum: Option<u32>,
    pub unstick_gap: u32,
    pub restarts: u32,
    pub backoff_cap: u32,
    pub whole_nodes: bool,
    #[serde(skip_serializing)]
    pub silent_turns: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub late_votes: bool,
    /// Only the abstract model reads these.
    #[serde(flatten)]
    pub weaker: Weaker,
}

impl Default for Bounds {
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
            epochs: 0,
            quorum: None,
            unstick_gap: 3,
            restarts: 0,
            backoff_cap: 8,
            whole_nodes: false,
            silent_turns: false,
            late_votes: false,
            weaker: Weaker::default(),
        }
    }
}

impl Bounds {
    pub(super) fn check(&self) -> Result<(), SettingError> {
        self.stakes().check()?;
        self.old_rules()?;
        if self.epochs > 0 && self.nodes > NodeSet::CAPACITY / 2 {
            let message = format!(
                "with `epochs`, each place in the set has two nodes, so `nodes` must be at most {}",
                NodeSet::CAPACITY / 2
            );
            return Err(SettingError { setting: "nodes", message });
        }
        Ok(())
    }

    /// Those of the abstract model.
    pub(super) fn settings(&self) -> Settings {
        let Self { nodes, byzantine, byzantine_weight, crashed, outdated, quorum, .. } = *self;
        let small = |number: u32| number.min(u8::MAX.into()) as u8;
        Settings {
            nodes,
            weights: self.weights.clone(),
            byzantine,
            byzantine_weight,
            crashed,
            outdated,
            old_rules: self.old_rules.clone(),
            quorum,
            rounds: small(self.rounds),
            unstick_gap: small(self.unstick_gap),
            restarts: small(self.restarts),
            epochs: small(self.epochs),
            weaker: self.weaker,
        }
    }

    pub(super) fn old_rules(&self) -> Result<Option<Rules>, SettingError> {
        SettingError::old_rules(self.outdated, self.old_rules.as_deref())
    }

    /// Those of the first epoch.
    pub(super) fn stakes(&self) -> Stakes {
        self.settings().stakes()
    }

    pub fn census(&self) -> Census {
        self.stakes().census
    }

    /// The validators of the first epoch.
    pub fn everyone(&self) -> NodeSet {
        NodeSet::first(self.nodes)
    }

    /// How many nodes there are, with those that are validators only in later epochs.
    pub(super) fn population(&self) -> u8 {
        if self.epochs > 0 { 2 * self.nodes } else { self.nodes }
    }
}
