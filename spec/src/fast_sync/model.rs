//! The abstract system. Peers are numbered in the joiner's random order, and the Byzantine ones
//! may be anywhere in it.

use quorate_checker::{Model, invariants, stateright::Property};
use serde::{Deserialize, Serialize};

use super::{
    Rules, Settings,
    guards::{self, Tally},
};
use crate::{Node, NodeSet, SettingError};

/// One joiner.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct System {
    pub settings: Settings,
    pub rules: Rules,
}

/// What the joiner is waiting for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Phase {
    /// The Byzantine peers are yet to be placed.
    #[default]
    Setup,
    Idle,
    Fetch,
    Hash,
    Stage,
    Poll,
    Adopt,
    /// Blocks are applied, from the old state or the adopted one.
    Follow,
    Done,
}

/// The state that the node would run on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Live {
    #[default]
    Old,
    /// Neither the old state nor any snapshot.
    Torn,
    True,
    Forged,
}

/// A run of chunks that is fetched in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    /// The chunk that has been asked for, unless it is `end`.
    pub next: u8,
    /// The chunk after its last.
    pub end: u8,
    /// Who has been asked.
    pub peer: Node,
    /// How many peers have failed to give that chunk.
    pub misses: u8,
}

/// The whole system.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct State {
    pub byzantine: NodeSet,
    pub phase: Phase,
    /// The joiner has taken the forger's spine.
    pub forged: bool,
    pub slices: Vec<Slice>,
    pub widened: bool,
    pub agreeing: NodeSet,
    pub contradicting: NodeSet,
    pub live: Live,
    /// The snapshot has passed every check.
    pub cleared: bool,
    /// The joiner has given the snapshot up.
    pub abandoned: bool,
    pub faults: u8,
    pub restarts: u8,
}

/// What comes of a request for a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Reply {
    True,
    False,
    Missing,
}

/// A peer's answer, against the staged state. All but `OtherRows` have the sampled rows right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Answer {
    Same,
    OtherRows,
    OtherFile,
    NoFile,
}

/// A step of the system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Action {
    Corrupt(NodeSet),
    Start {
        forged: bool,
    },
    Chunk {
        slice: u8,
        reply: Reply,
    },
    /// The host hashes, stages or adopts, whichever it has been asked to.
    Work {
        succeeds: bool,
    },
    /// An honest peer answers.
    Attest(Node),
    Lie(Node, Answer),
    Timeout,
    Follow,
    /// `lands` if an adoption that is under way reaches the disk.
    Restart {
        lands: bool,
    },
}

impl State {
    fn target(&self) -> Live {
        if self.forged { Live::Forged } else { Live::True }
    }

    /// An honest peer's answer. The forger has varied its file until the sample misses its lie.
    pub fn honest_answer(&self) -> Answer {
        if self.forged { Answer::OtherFile } else { Answer::Same }
    }

    fn enter(&mut self, phase: Phase) {
        (self.phase, self.widened, self.slices) = (phase, false, Vec::new());
        (self.agreeing, self.contradicting) = (NodeSet::EMPTY, NodeSet::EMPTY);
    }

    fn abandon(&mut self) {
        self.enter(Phase::Follow);
        self.abandoned = true;
    }
}

impl System {
    /// Refuses settings that make no model.
    pub fn new(settings: Settings, rules: Rules) -> Result<Self, SettingError> {
        settings.check().map(|()| Self { settings, rules })
    }

    /// `Silent`: the peers that have been polled and have not answered.
    pub fn silent(&self, state: &State) -> NodeSet {
        let asked = guards::poll_size(state.widened).min(self.settings.nodes);
        NodeSet::first(asked) - state.agreeing - state.contradicting
    }

    /// Whether the action uses up one of the `faults`.
    fn is_fault(&self, state: &State, action: Action) -> bool {
        match action {
            Action::Chunk { slice, reply: Reply::Missing } => {
                let slice = state.slices.get(usize::from(slice));
                !state.forged && slice.is_some_and(|slice| !state.byzantine.contains(slice.peer))
            }
            Action::Work { succeeds } => !succeeds,
            Action::Timeout => !self.silent(state).is_subset(state.byzantine),
            _ => false,
        }
    }

    /// FS-8.
    fn slices(&self) -> Vec<Slice> {
        let Settings { chunks, slices, nodes, .. } = self.settings;
        let count = slices.min(chunks);
        let edge = |slice: u8| (u16::from(slice) * u16::from(chunks) / u16::from(count)) as u8;
        (0..count)
            .map(|slice| Slice {
                next: edge(slice),
                end: edge(slice + 1),
                peer: slice % nodes,
                misses: 0,
            })
            .collect()
    }

    /// FS-8.
    fn take_chunk(&self, state: &mut State, slice: u8, reply: Reply) {
        let Some(slice) = state.slices.get_mut(usize::from(slice)) else { return };
        *slice = match reply {
            Reply::True => Slice { next: slice.next + 1, misses: 0, ..*slice },
            _ => Slice {
                peer: (slice.peer + 1) % self.settings.nodes,
                misses: slice.misses + 1,
                ..*slice
            },
        };
        if slice.misses == self.settings.nodes {
            state.abandon();
        } else if state.slices.iter().all(|slice| slice.next == slice.end) {
            state.enter(Phase::Hash);
        }
    }

    /// FS-9 and FS-10.
    fn work(&self, state: &mut State, succeeds: bool) {
        match state.phase {
            _ if !succeeds => state.abandon(),
            Phase::Hash => {
                state.phase = Phase::Stage;
                state.live = if self.settings.atomic { state.live } else { Live::Torn };
            }
            Phase::Stage => {
                state.phase = Phase::Poll;
                state.live = if self.settings.atomic { state.live } else { state.target() };
            }
            _ => (state.phase, state.live) = (Phase::Follow, state.target()),
        }
    }

    /// FS-12.
    fn take_answer(&self, state: &mut State, peer: Node, answer: Answer) {
        match guards::counts(self.rules, answer) {
            Some(true) => state.agreeing = state.agreeing.with(peer),
            Some(false) => state.contradicting = state.contradicting.with(peer),
            None => {}
        }
        if self.silent(state).is_empty() {
            self.close_poll(state);
        }
    }

    /// FS-13.
    fn close_poll(&self, state: &mut State) {
        match guards::tally(
            self.rules,
            state.widened,
            state.agreeing.len(),
            state.contradicting.len(),
        ) {
            Tally::Pass => {
                state.enter(Phase::Adopt);
                state.cleared = true;
            }
            Tally::Widen if !state.widened => {
                state.widened = true;
                if self.silent(state).is_empty() {
                    self.close_poll(state);
                }
            }
            Tally::Widen if !self.silent(state).is_empty() => {}
            Tally::Widen | Tally::Refuse => state.abandon(),
        }
    }

    /// The state after an action, enabled or not.
    pub fn apply(&self, state: &State, action: Action) -> State {
        let mut next = State {
            faults: state.faults + u8::from(self.is_fault(state, action)),
            ..state.clone()
        };
        match action {
            Action::Corrupt(peers) => (next.byzantine, next.phase) = (peers, Phase::Idle),
            Action::Start { forged } => {
                (next.phase, next.forged, next.slices) = (Phase::Fetch, forged, self.slices())
            }
            Action::Chunk { slice, reply } => self.take_chunk(&mut next, slice, reply),
            Action::Work { succeeds } => self.work(&mut next, succeeds),
            Action::Attest(peer) => self.take_answer(&mut next, peer, state.honest_answer()),
            Action::Lie(peer, answer) => self.take_answer(&mut next, peer, answer),
            Action::Timeout => self.close_poll(&mut next),
            Action::Follow => next.phase = Phase::Done,
            Action::Restart { lands } => {
                next.live = if lands { state.target() } else { state.live };
                // With a snapshot adopted, the node's ordinary sync takes over.
                let has_adopted = state.cleared && next.live != Live::Old;
                next.enter(if has_adopted { Phase::Done } else { Phase::Idle });
                (next.restarts, next.cleared, next.abandoned) =
                    (state.restarts + 1, has_adopted, false);
            }
        }
        next
    }

    /// What can happen, whether it changes anything or not.
    pub fn possible(&self, state: &State) -> Vec<Action> {
        let (settings, mut actions) = (self.settings, Vec::new());
        match state.phase {
            Phase::Setup => {
                let placements = NodeSet::first(settings.nodes)
                    .choose(settings.byzantine().into(), |_, _| false);
                return placements.map(Action::Corrupt).collect();
            }
            Phase::Idle => {
                let is_lured = guards::publishes(self.rules, settings.stolen_keys);
                return [false]
                    .into_iter()
                    .chain(is_lured.then_some(true))
                    .map(|forged| Action::Start { forged })
                    .collect();
            }
            Phase::Done => return actions,
            Phase::Fetch => {
                for (waiting, slice) in
                    state.slices.iter().zip(0..).filter(|(one, _)| one.next < one.end)
                {
                    let lies = state.byzantine.contains(waiting.peer);
                    let replies = [
                        (Reply::True, lies || !state.forged),
                        (Reply::False, lies),
                        (Reply::Missing, true),
                    ];
                    actions.extend(
                        replies
                            .into_iter()
                            .filter(|one| one.1)
                            .map(|(reply, _)| Action::Chunk { slice, reply }),
                    );
                }
            }
            Phase::Hash | Phase::Stage | Phase::Adopt => {
                actions.extend([true, false].map(|succeeds| Action::Work { succeeds }))
            }
            Phase::Poll => {
                use Answer::*;
                for peer in self.silent(state).iter() {
                    if state.byzantine.contains(peer) {
                        actions.extend(
                            [Same, OtherRows, OtherFile, NoFile]
                                .map(|answer| Action::Lie(peer, answer)),
                        );
                    } else {
                        actions.push(Action::Attest(peer));
                    }
                }
                actions.push(Action::Timeout);
            }
            Phase::Follow => actions.push(Action::Follow),
        }
        actions.retain(|&action| state.faults < settings.faults || !self.is_fault(state, action));
        if state.restarts < settings.restarts {
            actions.push(Action::Restart { lands: false });
            actions
                .extend((state.phase == Phase::Adopt).then_some(Action::Restart { lands: true }));
        }
        actions
    }
}

impl Model for System {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        vec![State::default()]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let changes =
            |action: &Action| state.phase != Phase::Poll || self.apply(state, *action) != *state;
        actions.extend(self.possible(state).into_iter().filter(changes));
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        Some(self.apply(state, action))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
