//! The abstract model in the protocol's words.

use super::{Action, Place, State, System, property};
use crate::names::{candidate, node, nodes};

impl System {
    fn block(&self, at: Place) -> String {
        match self.committee.settings.sessions {
            1 => format!("height {}", at.height),
            _ => format!("height {} in session {}", at.height, at.session),
        }
    }

    /// One step, as a sentence.
    pub fn tell(&self, from: &State, action: &Action) -> String {
        let held =
            |at: Place| format!("{} at {}", candidate(from.records[&at].candidate), self.block(at));
        match *action {
            Action::Sign { at, candidate: signed } => {
                format!("{} signs {} at {}.", node(at.node), candidate(signed), self.block(at))
            }
            Action::Accept { at, peer } => {
                format!("{} accepts {}'s signature of {}.", node(at.node), node(peer), held(at))
            }
            Action::Answer { at, peer } => {
                format!(
                    "{} answers {} with its signature of {}.",
                    node(peer),
                    node(at.node),
                    held(at)
                )
            }
            Action::Lose { at, peer } => {
                format!(
                    "{}'s request to {} for {} comes to nothing.",
                    node(at.node),
                    node(peer),
                    held(at)
                )
            }
            Action::Retry { at, peer } => {
                format!("{} asks {} again for {}.", node(at.node), node(peer), held(at))
            }
            Action::Complete { at } => {
                let signers = nodes(from.records[&at].signers);
                format!("{} completes {}, signed by {signers}.", node(at.node), held(at))
            }
            Action::Cancel { node: at, session, height } => {
                format!(
                    "{}'s host cancels up to height {height}, naming session {session}.",
                    node(at)
                )
            }
            Action::Restart { node: at } if self.committee.rules.durable_record => {
                format!("{} restarts, and keeps only its durable record.", node(at))
            }
            Action::Restart { node: at } => {
                format!("{} restarts, and forgets what it signed.", node(at))
            }
            Action::Heal => "The network stops losing messages.".into(),
        }
    }

    /// What is wrong in this state, if it breaks the property or leaves its promise open.
    pub fn explain(&self, state: &State, name: &str) -> Option<String> {
        Some(match name {
            property::AGREEMENT => {
                let (height, one, other) = self.conflict(state)?;
                let tally =
                    |signed| self.committee.tally(signed, self.signers(state, height, signed));
                format!(
                    "Height {height} has two certified candidates: {}, and {}.",
                    tally(one),
                    tally(other)
                )
            }
            property::SINGLE_CANDIDATE => {
                let (signer, height) = self.equivocator(state)?;
                format!("Honest {} has signed two candidates for height {height}.", node(signer))
            }
            property::COMPLETION => {
                let (at, record) = self.due(state)?;
                let holders = self.holders(state, at, record.candidate);
                format!(
                    "{} never completes {} at {}, though {} hold it. It still lacks {}.",
                    node(at.node),
                    candidate(record.candidate),
                    self.block(at),
                    nodes(holders),
                    nodes(holders - record.signers),
                )
            }
            _ => {
                let (at, record) = self.offender(state, name)?;
                let fault = match name {
                    property::NO_LATE_COMPLETION => "completed after its host had cancelled it",
                    property::BOUNDED_MEMORY => "is still held, though it has expired",
                    _ => "counts signatures that do not exist, or too few",
                };
                let signed = candidate(record.candidate);
                format!("{}'s record of {signed} at {} {fault}.", node(at.node), self.block(at))
            }
        })
    }
}
