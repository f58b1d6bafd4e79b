use std::fmt;

use quorate_core::RuleSet;
use serde::{Deserialize, Serialize};

use crate::NodeSet;

/// What a check explores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// The abstract system.
    Spec,
    /// Real machines, watched by the spec's guards.
    Core,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Spec { "spec" } else { "core" })
    }
}

/// A bound or parameter of a protocol's models.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// The key in `--set` and in scenario files.
    pub name: &'static str,
    /// What it means, in a line.
    pub meaning: &'static str,
    /// Its values.
    pub domain: Domain,
    /// Whether only real machines have it.
    pub core_only: bool,
}

impl Setting {
    pub(crate) const WEIGHTS: Self =
        Self::shared("weights", Domain::Weights, "The validators' weights. This sets `nodes`.");
    pub(crate) const BYZANTINE_WEIGHT: Self = Self::shared(
        "byzantine_weight",
        Domain::Weight,
        "Any coalition of at most this weight is Byzantine. This sets `byzantine`.",
    );
    pub(crate) const OUTDATED: Self = Self::shared(
        "outdated",
        Domain::Count(0, NodeSet::CAPACITY as u32),
        "Honest validators that still run the old rules.",
    );

    pub(crate) const OLD_RULES: Self = Self::shared(
        "old_rules",
        Domain::RuleSet,
        "What `outdated` validators run: `--old-rules`.",
    );

    pub(crate) const fn core_only(self) -> Self {
        Self { core_only: true, ..self }
    }

    pub(crate) const fn shared(name: &'static str, domain: Domain, meaning: &'static str) -> Self {
        Self { name, meaning, domain, core_only: false }
    }

    pub(crate) const fn core(name: &'static str, domain: Domain, meaning: &'static str) -> Self {
        Self { name, meaning, domain, core_only: true }
    }
}

/// A setting that a release lacked is left out while it is 0, so that release's models read as they did.
pub(crate) fn is_zero(count: &u8) -> bool {
    *count == 0
}

/// The values of a setting.
#[derive(Clone, Copy, Debug)]
pub enum Domain {
    /// A whole number from the first to the second.
    Count(u32, u32),
    /// `true` or `false`.
    Flag,
    /// A list of 64-bit numbers, one for each node.
    Weights,
    /// One 64-bit number.
    Weight,
    /// The name of one of the protocol's rule sets.
    RuleSet,
}

/// Settings that make no model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SettingError {
    /// The setting at fault.
    pub setting: &'static str,
    /// Why, as a sentence that names it.
    pub message: String,
}

impl SettingError {
    /// The rules of the outdated nodes, if there are any such nodes.
    pub fn old_rules<R: RuleSet>(outdated: u8, name: Option<&str>) -> Result<Option<R>, Self> {
        let refuse = |setting, message| Self { setting, message };
        match name {
            _ if outdated == 0 => Ok(None),
            None => Err(refuse("outdated", "`outdated` needs `--old-rules NAME`".into())),
            Some(name) => (R::require_preset(name).map(Some))
                .map_err(|cause| refuse("old_rules", format!("`old_rules`: {cause}"))),
        }
    }

    /// Refuses more faulty nodes than there are nodes.
    pub(crate) fn check_faulty(nodes: u8, byzantine: u8, crashed: u8) -> Result<(), Self> {
        let (setting, faulty) = match nodes.checked_sub(byzantine) {
            None => ("byzantine", format!("`byzantine` ({byzantine})")),
            Some(rest) if crashed > rest => {
                ("crashed", format!("`crashed` ({crashed}) plus `byzantine` ({byzantine})"))
            }
            Some(_) => return Ok(()),
        };
        Err(Self { setting, message: format!("{faulty} exceeds `nodes` ({nodes})") })
    }
}

/// For `#[serde(skip_serializing_if)]`: a setting that the first release lacked is left out until it is used.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
