use std::fmt;

use serde::{Deserialize, Serialize};

/// What a check established. Of several verdicts, the greatest speaks for them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The settings exclude the property's premise, so nothing was checked.
    NotApplicable,
    /// The whole space was explored, and every witness was reached.
    Holds,
    /// No violation was found, but that proves nothing.
    Incomplete,
    /// There is a counterexample.
    Violated,
}

impl Verdict {
    /// The verdict on a group. An empty group checked nothing.
    pub fn of_all(verdicts: impl IntoIterator<Item = Self>) -> Self {
        verdicts.into_iter().max().unwrap_or(Self::NotApplicable)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotApplicable => "not-applicable",
            Self::Holds => "holds",
            Self::Incomplete => "incomplete",
            Self::Violated => "violated",
        })
    }
}
