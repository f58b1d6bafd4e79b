//! Rules for a change of the set that look plausible, and fork the chain.

use serde::{Deserialize, Serialize};

use crate::{SettingError, is_default};

/// Each flag puts a weaker rule in the place of some of TC-28 to TC-31. No real node has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Weaker {
    #[serde(skip_serializing_if = "is_default")]
    pub set_from_parent: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub set_two_later: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub start_on_qc: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub final_past_close: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub untagged_timeouts: bool,
}

impl Weaker {
    /// The flags' names, as settings.
    pub const NAMES: [&str; 5] = [
        "set_from_parent",
        "set_two_later",
        "start_on_qc",
        "final_past_close",
        "untagged_timeouts",
    ];

    /// Each name, and whether its flag is on.
    pub fn flags(self) -> impl Iterator<Item = (&'static str, bool)> {
        Self::NAMES.into_iter().zip([
            self.set_from_parent,
            self.set_two_later,
            self.start_on_qc,
            self.final_past_close,
            self.untagged_timeouts,
        ])
    }

    /// A rule without epochs leaves the other flags nothing to weaken.
    pub(super) fn check(self) -> Result<(), SettingError> {
        let mut chosen = self.flags().filter(|(_, is_on)| *is_on);
        match (chosen.next(), chosen.next()) {
            (Some((first, _)), Some((setting, _))) if self.is_one_instance() => {
                let message = format!("`{first}` has no epochs, so it cannot go with `{setting}`");
                Err(SettingError { setting, message })
            }
            _ => Ok(()),
        }
    }

    /// `IsOneInstance`: whether one instance of the protocol goes on, and only its voters change.
    pub fn is_one_instance(self) -> bool {
        self.set_from_parent || self.set_two_later
    }
}
