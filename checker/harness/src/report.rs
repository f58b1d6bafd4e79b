use quorate_checker::{Kind, Marks, Stop, Verdict};

use crate::Trace;

/// The result of searching one instance.
#[derive(Clone, Debug, Default)]
pub struct Checked {
    /// The distinct states of the largest search.
    pub states: u64,
    /// The steps taken in all searches.
    pub transitions: u64,
    pub properties: Vec<PropertyReport>,
}

#[derive(Clone, Debug)]
pub struct PropertyReport {
    pub name: &'static str,
    pub kind: Kind,
    pub verdict: Verdict,
    /// Why it is incomplete or not applicable.
    pub reason: Option<String>,
    pub trace: Option<Trace>,
}

impl Checked {
    pub fn verdict(&self) -> Verdict {
        Verdict::of_all(self.properties.iter().map(|property| property.verdict))
    }

    /// The odds that two states shared a 64-bit fingerprint, so that one went unexplored.
    pub fn collision_odds(&self) -> f64 {
        (self.states as f64).powi(2) / 2_f64.powi(65)
    }
}

/// The result of one simulated run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Simulated {
    pub steps: u64,
    /// How often a node reached the protocol's goal. A campaign with none has shown nothing.
    pub completions: u64,
    pub witnessed: Marks,
    /// A hash of every step, so that two runs can be compared.
    pub digest: [u8; 32],
    pub violation: Option<Trace>,
    /// Why the run was cut short, if it was.
    pub stop: Option<Stop>,
}
