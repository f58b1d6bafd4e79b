//! The core level: real machines, and an adversary that owns the network, the clocks and the hosts.
//!
//! Any signature that was ever released can arrive at any time, any number of times, or never.
//! That covers loss, duplication and reordering with no messages in the state.

mod action;
mod choices;
mod in_place;
pub(super) mod size;
mod stepping;
pub(super) mod v1;

use std::sync::{Arc, OnceLock};

use quorate_checker::{Marks, Model, invariants, stateright::Property};
use quorate_spec::{
    Node, SettingError,
    signature_session::{Committee, Roles},
};
use smallvec::SmallVec;

pub use action::{Action, Answer, Block, GARBAGE, Signed, Step};
use choices::Choices;
use in_place::InPlace;
use stepping::Stepped;
pub use stepping::search_config;

use super::overview::{Overview, Summary};
use crate::{
    Breach,
    local_states::{LocalId, LocalStates},
};

/// The model.
#[derive(Clone)]
pub struct CoreModel(Arc<Shared>);

struct Shared {
    committee: Committee,
    placements: Vec<Roles>,
    reduced: bool,
    /// Each with the index of its placement, which decides what the node can be sent.
    locals: LocalStates<(u32, Stepped), Known>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    placement: u32,
    /// By node. Those of faulty nodes mean nothing.
    locals: SmallVec<[LocalId; 6]>,
    restarts: u8,
    cancels: u8,
}

/// What has been worked out about one local state.
struct Known {
    summary: Summary,
    /// Sorted. Computed when first needed, like the rest.
    steps: OnceLock<Box<[Transition]>>,
    /// Its answers to observers' requests.
    answers: boxcar::Vec<((Block, Signed), Answer)>,
}

struct Transition {
    step: Step,
    outcome: OnceLock<(LocalId, Marks)>,
}

impl CoreModel {
    pub fn new(committee: Committee, reduced: bool) -> Result<Self, SettingError> {
        let placements = committee.placements(committee.settings.observers, reduced)?;
        Ok(Self::starting_from(committee, placements, reduced))
    }

    pub fn starting_from(committee: Committee, placements: Vec<Roles>, reduced: bool) -> Self {
        Self(Arc::new(Shared { committee, placements, reduced, locals: LocalStates::new() }))
    }

    pub fn committee(&self) -> &Committee {
        &self.0.committee
    }

    pub fn roles(&self, state: &State) -> &Roles {
        &self.0.placements[state.placement as usize]
    }

    pub(super) fn overview(&self, state: &State) -> Overview<'_> {
        let summaries = state.locals.iter().map(|&id| &self.0.locals.get(id).1.summary);
        Overview::of(self.committee(), self.roles(state), summaries)
    }

    pub(super) fn in_place(&self, state: &State) -> InPlace<'_> {
        let (committee, roles) = (self.committee(), *self.roles(state));
        let nodes = committee.everyone().iter().map(|node| self.local(state, node).0.clone());
        InPlace { committee, roles, nodes: nodes.collect(), restarts: state.restarts }
    }

    pub(super) fn breaches<'a>(&'a self, state: &'a State) -> impl Iterator<Item = &'a Breach> {
        let honest = self.committee().honest(self.roles(state)).iter();
        honest.flat_map(|node| &self.local(state, node).0.application().monitor.breaches.0)
    }

    /// What the monitor sees in this step.
    pub fn marks(&self, state: &State, action: &Action) -> Marks {
        self.outcome(state, action).map_or(0, |(_, marks)| marks)
    }

    fn local(&self, state: &State, node: Node) -> (&Stepped, &Known) {
        let ((_, stepped), known) = self.0.locals.get(state.locals[usize::from(node)]);
        (stepped, known)
    }

    fn number(&self, placement: u32, stepped: Stepped) -> LocalId {
        self.0.locals.number((placement, stepped), |(_, stepped)| Known {
            summary: stepped.application().summary(),
            steps: OnceLock::new(),
            answers: boxcar::Vec::new(),
        })
    }

    fn transitions(&self, state: &State, node: Node) -> &[Transition] {
        let (stepped, known) = self.local(state, node);
        known.steps.get_or_init(|| {
            let choices = Choices {
                committee: self.committee(),
                roles: self.roles(state),
                reduced: self.0.reduced,
            };
            let transition = |step| Transition { step, outcome: OnceLock::new() };
            choices.steps(stepped).into_iter().map(transition).collect()
        })
    }

    /// The step itself, or for a `Deliver`, the response that the peer's machine gives.
    pub fn resolve(&self, state: &State, action: &Action) -> Option<Step> {
        let Step::Deliver { at, peer } = action.step else { return Some(action.step) };
        let signature = self.local(state, action.node).0.own_signature(at)?;
        let (stepped, known) = self.local(state, peer);
        let asked_before = known.answers.iter().find(|(_, (asked, _))| *asked == (at, signature));
        let answer = asked_before.map_or_else(
            || {
                let answer = stepped.would_answer(&self.committee().settings, at, signature);
                known.answers.push(((at, signature), answer));
                answer
            },
            |(_, (_, answer))| *answer,
        );
        Some(Step::Respond { at, peer, answer })
    }

    fn outcome(&self, state: &State, action: &Action) -> Option<(LocalId, Marks)> {
        let step = self.resolve(state, action)?;
        let transitions = self.transitions(state, action.node);
        let index = transitions.binary_search_by_key(&step, |transition| transition.step).ok()?;
        Some(*transitions[index].outcome.get_or_init(|| {
            let before = self.local(state, action.node).0;
            let mut stepped = before.clone();
            let marks = stepped.take(&self.committee().settings, step);
            if stepped == *before {
                return (state.locals[usize::from(action.node)], marks);
            }
            (self.number(state.placement, stepped), marks)
        }))
    }
}

impl Model for CoreModel {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let committee = self.committee();
        let initial = |(roles, placement): (&Roles, u32)| {
            let stepped = |node| Stepped::new(committee, node, roles.observers.contains(node));
            let locals =
                committee.everyone().iter().map(|node| self.number(placement, stepped(node)));
            State { placement, locals: locals.collect(), restarts: 0, cancels: 0 }
        };
        self.0.placements.iter().zip(0..).map(initial).collect()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let settings = &self.committee().settings;
        let honest = self.committee().honest(self.roles(state));
        let exists = |Signed { signer, height, candidate, .. }| {
            !honest.contains(signer)
                || self.local(state, signer).1.summary.signed.contains(&(height, candidate))
        };
        for node in honest.iter() {
            let steps = self.transitions(state, node).iter().map(|transition| transition.step);
            let possible = steps.filter(|step| match step {
                Step::Restart { .. } => state.restarts < settings.restarts,
                Step::Cancel { .. } => state.cancels < settings.cancels,
                _ => step.signature().is_none_or(exists),
            });
            actions.extend(possible.map(|step| Action { node, step }));
        }
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        next.locals[usize::from(action.node)] = self.outcome(state, &action)?.0;
        next.restarts += u8::from(matches!(action.step, Step::Restart { .. }));
        next.cancels += u8::from(matches!(action.step, Step::Cancel { .. }));
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
