use quorate_checker::{Checkable, Kind, Outcome, Stop, Verdict};
use serde::Serialize;

use crate::{Instance, Trace};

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

    /// Adds one search's outcome. `start` says how a trace names an initial state.
    pub(crate) fn add<M: Checkable<Action: Serialize>, S: Serialize>(
        &mut self,
        instance: &Instance,
        outcome: Outcome<M>,
        start: impl Fn(&M::State) -> S,
    ) {
        self.states = self.states.max(outcome.states);
        self.transitions += outcome.transitions;
        self.properties.extend(outcome.judgements.into_iter().map(|judgement| PropertyReport {
            name: judgement.name,
            kind: judgement.kind,
            verdict: judgement.verdict,
            reason: judgement.reason,
            trace: judgement.counterexample.map(|run| {
                Trace::new(instance, judgement.name, start(&run.start), &run.actions, run.loop_from)
            }),
        }));
    }
}

/// The result of one simulated run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Simulated {
    pub steps: u64,
    /// How often a node reached the protocol's goal. A campaign with none has shown nothing.
    pub completions: u64,
    /// A hash of every step, so that two runs can be compared.
    pub digest: [u8; 32],
    pub violation: Option<Trace>,
    /// Why the run was cut short, if it was.
    pub stop: Option<Stop>,
}
