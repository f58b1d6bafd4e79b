//! The abstract model in the protocol's words.

use quorate_checker::{Block, Move, Narrated, Standing};
use serde_json::{Value, json};

use super::{
    Action, Candidate, Committee, Height, Place, Progress, Record, Roles, Session, State, System,
    property,
};
use crate::{
    NodeSet,
    names::{candidate, each, node, nodes, word},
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
        line += &if self.settings.changes_set() {
            let [first, next] = [1, 2].map(|session| {
                let members = nodes(self.settings.members(session));
                format!("{members}, with a threshold of {}", self.threshold_in(session))
            });
            format!(". Session 1 has {first}. The next set is {next}.")
        } else {
            format!("; the threshold is {}.", self.threshold())
        };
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

    /// Names a candidate, and its height if there is a choice.
    pub fn label(&self, height: Height, one: Candidate) -> String {
        let height = if self.settings.heights > 1 { height.to_string() } else { String::new() };
        format!("{}{height}", candidate(one))
    }

    fn candidates(&self) -> impl Iterator<Item = (Height, Candidate)> {
        let settings = &self.settings;
        settings
            .height_range()
            .flat_map(|height| settings.candidate_range().map(move |one| (height, one)))
    }

    /// The honest signers of each candidate.
    pub fn show_signed(&self, signed: impl Fn(Height, Candidate) -> NodeSet) -> Value {
        let show = |(height, one)| (self.label(height, one), each(signed(height, one)));
        self.candidates().map(show).collect()
    }

    /// The candidates that honest nodes have signed, under their heights.
    pub fn blocks(
        &self,
        roles: &Roles,
        signed: impl Fn(Height, Candidate) -> NodeSet,
    ) -> Vec<Block> {
        let place = |height| format!("height {height}");
        let heights = self.settings.height_range();
        let roots = heights.map(|height| Block {
            name: place(height),
            parent: None,
            standing: Standing::Proposed,
        });
        let block = |(height, one)| {
            let signers = signed(height, one);
            let is_certified = self.certifier(height, signers | roles.byzantine).is_some();
            let standing = if is_certified { Standing::Final } else { Standing::Proposed };
            let block =
                Block { name: self.label(height, one), parent: Some(place(height)), standing };
            (is_certified || !signers.is_empty()).then_some(block)
        };
        roots.chain(self.candidates().filter_map(block)).collect()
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
            let session = self.certifier(height, by).filter(|_| self.settings.changes_set());
            let by = session.map_or(by, |session| by - self.settings.outsiders(session));
            let place = session.map(|one| format!(" in session {one}")).unwrap_or_default();
            let (signed, weight) = (candidate(signed), self.weight(by));
            format!("{signed}, signed by {} (weight {weight}{place})", nodes(by))
        });
        format!("Height {height} has two certified candidates: {one}, and {other}.")
    }
}

impl System {
    fn block(&self, at: Place) -> String {
        self.committee.block(at.session, at.height)
    }
}

impl Narrated for System {
    fn tell(&self, from: &State, action: &Action, _: &State) -> String {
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

    fn explain(&self, state: &State, name: &str) -> Option<String> {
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

    fn introduce(&self, start: &State) -> String {
        self.committee.introduce(&start.roles)
    }

    fn moves(&self, from: &State, action: &Action, _: &State) -> Vec<Move> {
        let held = |at: Place| self.committee.label(at.height, from.records[&at].candidate);
        vec![match *action {
            Action::Sign { at, candidate } => Move::note(
                node(at.node),
                format!("signs {}", self.committee.label(at.height, candidate)),
            ),
            Action::Accept { at, peer } | Action::Answer { at, peer } => {
                Move::arrow(node(peer), node(at.node), format!("signature of {}", held(at)))
            }
            Action::Lose { at, peer } => Move::arrow(node(at.node), node(peer), "request, lost"),
            Action::Retry { at, peer } => Move::arrow(node(at.node), node(peer), "asks again"),
            Action::Complete { at } => Move::note(node(at.node), format!("completes {}", held(at))),
            Action::Cancel { node: at, height, .. } => {
                Move::note(node(at), format!("cancels to {height}"))
            }
            Action::Restart { node: at } => Move::note(node(at), "restarts"),
            Action::Heal => return Vec::new(),
        }]
    }

    fn show(&self, state: &State) -> Value {
        let record = |(at, held): (&Place, &Record)| {
            let shown = json!({
                "candidate": candidate(held.candidate),
                "status": word(held.status),
                "signers": each(held.signers),
                "waiting": each(held.waiting),
            });
            (format!("{}, {}", node(at.node), self.block(*at)), shown)
        };
        let progress = |(&(owner, session), progress): (_, &Progress)| {
            let shown = json!({"up_to": progress.boundary, "retired": progress.retired});
            (format!("{}, session {session}", node(owner)), shown)
        };
        json!({
            "signed": self.committee.show_signed(|height, one| self.signed(state, height, one)),
            "records": state.records.iter().map(record).collect::<Value>(),
            "cancelled": state.progress.iter().map(progress).collect::<Value>(),
            "restarts": state.restarts,
            "healed": state.healed,
        })
    }

    fn blocks(&self, state: &State) -> Vec<Block> {
        self.committee.blocks(&state.roles, |height, one| self.signed(state, height, one))
    }
}
