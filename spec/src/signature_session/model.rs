//! The whole system, abstractly. `tla/` has the same variables and actions under the same names.
//!
//! A signature that was ever released may arrive at any time, so the cache is only a delay here,
//! and an invalid signature only a request that came to nothing.

use std::{collections::HashSet, sync::Arc};

use quorate_checker::{Model, invariants, stateright::Property};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Candidate, Committee, Focus, Height, Roles, Session, guards};
use crate::{Map, Node, NodeSet, SettingError};

/// The abstract model.
#[derive(Clone, Debug)]
pub struct System {
    /// The constants.
    pub committee: Arc<Committee>,
    placements: Arc<[Roles]>,
}

/// The variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    /// `byzantine`, `crashed` and `observers`.
    pub roles: Roles,
    /// The honest nodes that have ever signed each candidate of each height: see
    /// [`System::signed`]. Restarts do not erase it.
    pub(super) signed: SmallVec<[NodeSet; 4]>,
    /// The records that nodes hold now.
    pub records: Map<Place, Record>,
    /// Each node's sessions, where they differ from the default.
    pub progress: Map<(Node, Session), Progress>,
    /// Restarts so far.
    pub restarts: u8,
    /// Cancellations so far.
    pub cancels: u8,
    /// Whether the network has stopped losing messages.
    pub healed: bool,
}

/// Where a record is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Place {
    pub node: Node,
    pub session: Session,
    pub height: Height,
}

/// A node's record of a block that it has signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Record {
    /// What it signed.
    pub candidate: Candidate,
    /// How its call stands.
    pub status: Status,
    /// Whose signatures it has accepted, its own included. Empty once it is skipped.
    pub signers: NodeSet,
    /// The honest peers whose last request came to nothing, and that are not being asked now.
    pub waiting: NodeSet,
}

/// How a call stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    /// It has no outcome yet.
    Collecting,
    /// It reached the threshold.
    Complete,
    /// It reached the threshold after the host had cancelled its height.
    Late,
    /// It was cancelled.
    Skipped,
}

/// How far one session of one node has been cancelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Progress {
    /// What the session knows: heights up to this one are cancelled.
    pub boundary: Height,
    /// What the host meant: the highest height that it cancelled in this or a later session.
    /// Only properties read it.
    pub cancelled: Height,
    /// Whether the session is gone.
    pub retired: bool,
}

/// The steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Action {
    /// The host validates a candidate: the node signs it, and opens a record.
    Sign { at: Place, candidate: Candidate },
    /// A peer's signature arrives, by whatever path.
    Accept { at: Place, peer: Node },
    /// An honest peer that holds the same candidate answers an open request.
    Answer { at: Place, peer: Node },
    /// An open request to an honest peer comes to nothing.
    Lose { at: Place, peer: Node },
    /// The pause after such a request ends.
    Retry { at: Place, peer: Node },
    /// The call returns its signatures.
    Complete { at: Place },
    /// The host cancels up to a height, naming a session.
    Cancel { node: Node, session: Session, height: Height },
    /// A node loses everything but what it has made durable.
    Restart { node: Node },
    /// The network stops losing messages.
    Heal,
}

/// Placements that differ only by an exchange of interchangeable nodes count once.
fn distinct_placements(committee: &Committee, observers: u8) -> Result<Vec<Roles>, SettingError> {
    // Equal weights alone do not make two nodes alike once the set changes.
    let mut placements = committee.placements(observers, !committee.settings.changes_set())?;
    let class = |node| (0..node).find(|&other| committee.interchangeable(other, node));
    let classes: Vec<_> =
        committee.everyone().iter().map(|one| class(one).unwrap_or(one)).collect();
    let mut seen = HashSet::new();
    placements.retain(|roles| {
        seen.insert([roles.byzantine, roles.crashed, roles.observers].map(|nodes| {
            let mut own: Vec<_> = nodes.iter().map(|node| classes[usize::from(node)]).collect();
            own.sort_unstable();
            own
        }))
    });
    Ok(placements)
}

impl System {
    /// The model with no reduction.
    pub fn new(committee: Committee) -> Result<Self, SettingError> {
        committee.settings.check_sets()?;
        let placements = committee.placements(committee.settings.observers, false)?;
        Ok(Self::starting_from(committee, placements))
    }

    /// The model in which at most one node collects, for one block. Records do not affect each
    /// other's collecting, and none affects what is signed, so this loses no behaviour of any one
    /// record. Safety and liveness are both properties of one record, or of what is signed.
    pub fn focused(committee: Committee, observed: bool) -> Result<Self, SettingError> {
        let settings = &committee.settings;
        settings.check_sets()?;
        let sessions = if observed { settings.session_range() } else { 1..=1 };
        let blocks: Vec<_> = sessions
            .flat_map(|session| {
                settings.height_range().map(move |height| Focus { session, height })
            })
            .filter(|block| !observed || settings.covers(block.session, block.height))
            .collect();
        let placements = distinct_placements(&committee, observed.into())?;
        let focused =
            |roles| blocks.iter().map(move |&focus| Roles { focus: Some(focus), ..roles });
        let placements = placements.into_iter().flat_map(focused).collect();
        Ok(Self::starting_from(committee, placements))
    }

    /// The model with just these initial states.
    pub fn starting_from(committee: Committee, placements: Vec<Roles>) -> Self {
        Self { committee: Arc::new(committee), placements: placements.into() }
    }

    /// `signed[height][candidate]`.
    pub fn signed(&self, state: &State, height: Height, candidate: Candidate) -> NodeSet {
        state.signed[self.block_index(height, candidate)]
    }

    pub(super) fn block_index(&self, height: Height, candidate: Candidate) -> usize {
        let candidates = usize::from(self.committee.settings.candidates);
        usize::from(height - 1) * candidates + usize::from(candidate - 1)
    }

    /// `Signers`: everyone whose signature of the candidate exists.
    pub fn signers(&self, state: &State, height: Height, candidate: Candidate) -> NodeSet {
        self.signed(state, height, candidate) | state.roles.byzantine
    }

    /// `Holders`: the honest nodes with a record of the candidate in that session.
    pub fn holders(&self, state: &State, at: Place, candidate: Candidate) -> NodeSet {
        let same_block = |place: &Place| (place.session, place.height) == (at.session, at.height);
        let records = state.records.iter();
        let held = records.filter(|(place, held)| same_block(place) && held.candidate == candidate);
        held.map(|(place, _)| place.node).collect()
    }

    /// What one node's host can do, and what can befall the node.
    pub(super) fn host_actions(&self, state: &State, node: Node, actions: &mut Vec<Action>) {
        let Committee { settings, rules, .. } = &*self.committee;
        for session in settings.session_range() {
            let progress = state.progress(node, session);
            if progress.retired || settings.outsiders(session).contains(node) {
                continue;
            }
            for height in settings.height_range().filter(|&one| settings.covers(session, one)) {
                let at = Place { node, session, height };
                let started = state.records.contains_key(&at);
                if !guards::may_start(height.into(), progress.boundary.into(), started) {
                    continue;
                }
                for candidate in settings.candidate_range() {
                    let mut others = settings.candidate_range().filter(|other| *other != candidate);
                    let another =
                        others.any(|other| self.signed(state, height, other).contains(node));
                    if guards::may_sign(*rules, another) {
                        actions.push(Action::Sign { at, candidate });
                    }
                }
            }
            if state.cancels < settings.cancels {
                let ahead = settings.cancel_range().filter(|height| *height > progress.boundary);
                actions.extend(ahead.map(|height| Action::Cancel { node, session, height }));
            }
        }
        if state.restarts < settings.restarts {
            actions.push(Action::Restart { node });
        }
    }

    /// What brings a record nearer to its threshold, by any path.
    pub(super) fn collecting_actions(&self, state: &State, actions: &mut Vec<Action>) {
        for (at, record) in state.collecting() {
            let signers = self.signers(state, at.height, record.candidate);
            let acceptable = self.committee.settings.members(at.session).iter().filter(|&peer| {
                guards::may_accept(!record.signers.contains(peer), signers.contains(peer))
            });
            actions.extend(acceptable.map(|peer| Action::Accept { at, peer }));
            if self.committee.is_quorum_in(at.session, record.signers) {
                actions.push(Action::Complete { at });
            }
        }
    }

    /// SS-22 and SS-23. Only liveness depends on these. Byzantine peers owe no answer, so their
    /// requests are not tracked.
    fn polling_actions(&self, state: &State, actions: &mut Vec<Action>) {
        for (at, record) in state.collecting() {
            let holders = self.holders(state, at, record.candidate);
            let peers =
                self.committee.honest(&state.roles) - self.committee.settings.outsiders(at.session);
            for peer in (peers - record.signers).iter() {
                if record.waiting.contains(peer) {
                    actions.extend(
                        self.committee.settings.retries.then_some(Action::Retry { at, peer }),
                    );
                    continue;
                }
                if holders.contains(peer) {
                    actions.push(Action::Answer { at, peer });
                }
                if !(state.healed && holders.contains(peer)) {
                    actions.push(Action::Lose { at, peer });
                }
            }
        }
        if !state.healed {
            actions.push(Action::Heal);
        }
    }

    /// SS-28 to SS-31.
    fn cancel(&self, state: &mut State, node: Node, target: Session, height: Height) {
        let Committee { settings, rules, .. } = &*self.committee;
        let (keep, boundary) = (settings.keep.into(), height.into());
        let first = settings.first_height(target).into();
        let retires =
            |session| session < target && guards::retires_older(*rules, keep, first, boundary);
        let reaches = |session: Session| guards::reaches(*rules, target.into(), session.into());

        for session in 1..=target {
            let mut progress = state.progress(node, session);
            progress.cancelled = progress.cancelled.max(height);
            progress.retired |= retires(session);
            if reaches(session) {
                progress.boundary = progress.boundary.max(height);
            }
            state.progress.insert((node, session), progress);
        }
        state.records.retain(|at, record| {
            if at.node != node {
                return true;
            }
            let reached = reaches(at.session) && guards::is_cancelled(at.height.into(), boundary);
            let expired = reached && guards::is_expired(*rules, keep, at.height.into(), boundary);
            if reached && record.status == Status::Collecting {
                let (signers, waiting) = (NodeSet::EMPTY, NodeSet::EMPTY);
                *record = Record { status: Status::Skipped, signers, waiting, ..*record };
            }
            !expired && !retires(at.session)
        });
    }
}

impl State {
    /// `progress[node][session]`.
    pub fn progress(&self, node: Node, session: Session) -> Progress {
        self.progress.get(&(node, session)).copied().unwrap_or_default()
    }

    /// `IsCollecting`: the observers' records whose calls have no outcome yet.
    pub fn collecting(&self) -> impl Iterator<Item = (Place, Record)> {
        let observed = |at: &Place| {
            let block = Focus { session: at.session, height: at.height };
            self.roles.observers.contains(at.node)
                && self.roles.focus.is_none_or(|one| one == block)
        };
        let records = self.records.iter().map(|(at, record)| (*at, *record));
        records.filter(move |(at, record)| record.status == Status::Collecting && observed(at))
    }

    /// SS-32.
    pub(super) fn forget(&mut self, node: Node) {
        self.records.retain(|at, _| at.node != node);
        self.progress.retain(|(owner, _), _| *owner != node);
    }
}

impl Model for System {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let settings = &self.committee.settings;
        let blocks = usize::from(settings.heights) * usize::from(settings.candidates);
        let initial = |&roles| State {
            roles,
            signed: SmallVec::from_elem(NodeSet::EMPTY, blocks),
            records: Map::default(),
            progress: Map::default(),
            restarts: 0,
            cancels: 0,
            healed: false,
        };
        self.placements.iter().map(initial).collect()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        for node in self.committee.honest(&state.roles).iter() {
            self.host_actions(state, node, actions);
        }
        self.collecting_actions(state, actions);
        self.polling_actions(state, actions);
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        match action {
            Action::Sign { at, candidate } => {
                let signed = &mut next.signed[self.block_index(at.height, candidate)];
                *signed = signed.with(at.node);
                let (signers, waiting) = (NodeSet::EMPTY.with(at.node), NodeSet::EMPTY);
                next.records
                    .insert(at, Record { candidate, status: Status::Collecting, signers, waiting });
            }
            Action::Accept { at, peer } | Action::Answer { at, peer } => {
                let record = next.records.get_mut(&at)?;
                record.signers = record.signers.with(peer);
                record.waiting = record.waiting.without(peer);
            }
            Action::Lose { at, peer } => {
                let record = next.records.get_mut(&at)?;
                record.waiting = record.waiting.with(peer);
            }
            Action::Retry { at, peer } => {
                let record = next.records.get_mut(&at)?;
                record.waiting = record.waiting.without(peer);
            }
            Action::Complete { at } => {
                let late = at.height <= state.progress(at.node, at.session).cancelled;
                let record = next.records.get_mut(&at)?;
                record.status = if late { Status::Late } else { Status::Complete };
                record.waiting = NodeSet::EMPTY;
            }
            Action::Cancel { node, session, height } => {
                self.cancel(&mut next, node, session, height);
                next.cancels += 1;
            }
            Action::Restart { node } => {
                next.forget(node);
                next.restarts += 1;
            }
            Action::Heal => next.healed = true,
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
