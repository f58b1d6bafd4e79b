//! The abstract model in the protocol's words.

use super::{Action, Candidate, Committee, Height, Place, Roles, Session, State, System, property};
use crate::{
    NodeSet,
    names::{candidate, node, nodes},
};

/// Phrases that the stories of both levels share.
impl Committee {
    /// The opening line of a story.
    pub fn introduce(&self, roles: &Roles) -> String {
        let weights = &self.settings.weights;
        let mut line = if weights.iter().all(|&weight| weight == 1) {
            format!("{} validators of weight 1", weights.len())
        } else {
            let weighed =
                weights.iter().zip(0..).map(|(weight, one)| format!("{} ({weight})", node(one)));
            format!("Validators {}", weighed.collect::<Vec<_>>().join(", "))
        };
        line += &format!("; the threshold is {}.", self.threshold());
        if !roles.byzantine.is_empty() {
            line += &format!(" Byzantine, and free to sign anything: {}.", nodes(roles.byzantine));
        }
        if !roles.crashed.is_empty() {
            line += &format!(" Down: {}.", nodes(roles.crashed));
        }
        line
    }

    /// Names a height, and its session if there is a choice.
    pub fn block(&self, session: Session, height: Height) -> String {
        match (self.settings.sessions, session) {
            (1, 1) => format!("height {height}"),
            _ => format!("height {height} in session {session}"),
        }
    }

    /// Says that the named node restarts.
    pub fn restart(&self, name: &str) -> String {
        match self.rules.durable_record {
            true => format!("{name} restarts, and keeps only its durable record"),
            false => format!("{name} restarts, and forgets what it signed"),
        }
    }

    /// Says that two candidates are certified, each by its signers.
    pub fn conflict(&self, height: Height, certified: [(Candidate, NodeSet); 2]) -> String {
        let [one, other] = certified.map(|(signed, by)| {
            format!("{}, signed by {} (weight {})", candidate(signed), nodes(by), self.weight(by))
        });
        format!("Height {height} has two certified candidates: {one}, and {other}.")
    }
}

impl System {
    fn block(&self, at: Place) -> String {
        self.committee.block(at.session, at.height)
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
            Action::Restart { node: at } => self.committee.restart(&node(at)) + ".",
            Action::Heal => "The network stops losing messages.".into(),
        }
    }

    /// What is wrong in this state, if it breaks the property or leaves its promise open.
    pub fn explain(&self, state: &State, name: &str) -> Option<String> {
        Some(match name {
            property::AGREEMENT => {
                let (height, one, other) = self.conflict(state)?;
                let certified = [one, other].map(|one| (one, self.signers(state, height, one)));
                self.committee.conflict(height, certified)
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
