use std::fmt;

use serde::{Deserialize, Serialize};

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
    pub(crate) const fn shared(name: &'static str, domain: Domain, meaning: &'static str) -> Self {
        Self { name, meaning, domain, core_only: false }
    }

    pub(crate) const fn core(name: &'static str, domain: Domain, meaning: &'static str) -> Self {
        Self { name, meaning, domain, core_only: true }
    }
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
