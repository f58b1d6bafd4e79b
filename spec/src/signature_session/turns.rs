//! The reduction for safety: nodes take turns, and the observer goes last.
//!
//! What a node may sign depends on nothing that another does, and the signatures that exist only
//! grow. So the steps of any run can be sorted by node, with the observer's last, and it ends in
//! the same state. Once a node's turn is over, only its signatures at the height in focus can
//! matter, and only those are kept. Nodes of equal weight in the same sessions are interchangeable,
//! so their turns are taken only in order of what they end up signing. Every run here is a run of
//! the full model.

use quorate_checker::{
    Checkable, Claim, Kind, Marks, Model, Narrated, invariants, stateright::Property,
};

use super::{Action, Committee, State, System, properties};
use crate::{Node, SettingError};

/// The reduced model. It has no polling, and so makes no liveness claim.
#[derive(Clone, Debug)]
pub struct InTurns(System);

/// A state, and how far the turns have come.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Turn {
    state: State,
    /// The nodes below this index have had their turn. The observer's turn is `nodes`.
    turn: Node,
}

impl InTurns {
    /// With `observed` off nobody collects, which is enough for the properties of what is signed.
    pub fn new(committee: Committee, observed: bool) -> Result<Self, SettingError> {
        System::focused(committee, observed).map(Self)
    }

    fn turn_of(&self, state: &State, node: Node) -> Node {
        if state.roles.observers.contains(node) { self.0.committee.settings.nodes } else { node }
    }

    /// Ends the turns of these nodes, or refuses if they are out of order.
    fn end_turns(&self, state: &mut State, turns: std::ops::Range<Node>) -> Option<()> {
        let Self(system) = self;
        let settings = &system.committee.settings;
        let focus = state.roles.focus?.height;
        let signers = system.committee.honest(&state.roles) - state.roles.observers;
        for node in turns.filter(|&node| signers.contains(node)) {
            let signed = |node| {
                let state = &*state;
                settings
                    .candidate_range()
                    .map(move |one| system.signed(state, focus, one).contains(node))
            };
            let alike = |&other: &Node| {
                signers.contains(other) && system.committee.interchangeable(node, other)
            };
            if (0..node).rfind(alike).is_some_and(|earlier| signed(earlier).lt(signed(node))) {
                return None;
            }
            state.forget(node);
            for height in settings.height_range().filter(|height| *height != focus) {
                for candidate in settings.candidate_range() {
                    let signed = &mut state.signed[system.block_index(height, candidate)];
                    *signed = signed.without(node);
                }
            }
        }
        Some(())
    }
}

impl Model for InTurns {
    type State = Turn;
    type Action = Action;

    fn init_states(&self) -> Vec<Turn> {
        self.0.init_states().into_iter().map(|state| Turn { state, turn: 0 }).collect()
    }

    fn actions(&self, Turn { state, turn }: &Turn, actions: &mut Vec<Action>) {
        let honest = self.0.committee.honest(&state.roles).iter();
        for node in honest.filter(|&node| self.turn_of(state, node) >= *turn) {
            self.0.host_actions(state, node, actions);
        }
        self.0.collecting_actions(state, actions);
    }

    fn next_state(&self, from: &Turn, action: Action) -> Option<Turn> {
        let node = match action {
            Action::Sign { at, .. } | Action::Accept { at, .. } | Action::Complete { at } => {
                at.node
            }
            Action::Cancel { node, .. } | Action::Restart { node } => node,
            _ => return None,
        };
        let turn = self.turn_of(&from.state, node);
        let mut state = self.0.next_state(&from.state, action)?;
        self.end_turns(&mut state, from.turn..turn)?;
        Some(Turn { state, turn })
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}

impl Checkable for InTurns {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        properties::claims(self).into_iter().filter(|claim| claim.kind() == Kind::Safety).collect()
    }

    fn witnessed(&self, from: &Turn, action: &Action, to: &Turn) -> Marks {
        self.0.witnessed(&from.state, action, &to.state)
    }
}

impl Narrated for InTurns {}

impl AsRef<System> for InTurns {
    fn as_ref(&self) -> &System {
        &self.0
    }
}

impl AsRef<State> for Turn {
    fn as_ref(&self) -> &State {
        &self.state
    }
}
