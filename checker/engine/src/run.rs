use std::collections::HashSet;

use stateright::Model;

use crate::{Checkable, Fairness, Limits, Test};

/// A behaviour of a model.
pub struct Run<M: Model> {
    /// Where it begins.
    pub start: M::State,
    /// What happens.
    pub actions: Vec<M::Action>,
    /// For an infinite run: the actions from this index on repeat for ever. If there are none,
    /// the run has reached a dead end.
    pub loop_from: Option<usize>,
}

/// Why a list of actions is no run of the model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RunError {
    /// The index is into the actions.
    #[error("step {} is not possible at that point", .0 + 1)]
    NotEnabled(usize),
    /// The last state is not the one at which the loop began.
    #[error("the loop does not return to where it began")]
    OpenLoop,
}

impl<M: Checkable> Run<M> {
    /// The run that takes the initial state, and then the actions, with these indices.
    pub(crate) fn by_indices(model: &M, indices: &[u32]) -> Self {
        let start = model.init_states().swap_remove(indices[0] as usize);
        let mut state = start.clone();
        let step = |&index: &u32| {
            let action = nth_action(model, &state, index);
            state = model.next_state(&state, action.clone()).expect("models are deterministic");
            action
        };
        let actions = indices[1..].iter().map(step).collect();
        Self { start, actions, loop_from: None }
    }

    /// A run through these states.
    pub(crate) fn through(model: &M, mut states: impl Iterator<Item = M::State>) -> Self {
        let start = states.next().expect("a run has a start");
        let mut from = start.clone();
        let step = |to: M::State| {
            let mut steps = model.next_steps(&std::mem::replace(&mut from, to)).into_iter();
            steps.find(|step| step.1 == from).expect("models are deterministic").0
        };
        Self { actions: states.map(step).collect(), start, loop_from: None }
    }

    /// Re-executes the run, and shows each step to `visit`. It keeps no state that it has passed.
    pub fn walk(
        &self,
        model: &M,
        mut visit: impl FnMut(&M::State, &M::Action, &M::State),
    ) -> Result<(), RunError> {
        let (mut state, mut loop_start, mut enabled) = (self.start.clone(), None, Vec::new());
        for (index, action) in self.actions.iter().enumerate() {
            model.actions(&state, &mut enabled);
            let next = enabled.drain(..).find(|enabled| enabled == action);
            let next = next.and_then(|action| model.next_state(&state, action));
            let next = next.filter(|next| model.within_boundary(next));
            let next = next.ok_or(RunError::NotEnabled(index))?;
            visit(&state, action, &next);
            let left = std::mem::replace(&mut state, next);
            if self.loop_from == Some(index) {
                loop_start = Some(left);
            }
        }
        let is_open = |index| index != self.actions.len() && loop_start != Some(state);
        if self.loop_from.is_some_and(is_open) { Err(RunError::OpenLoop) } else { Ok(()) }
    }

    /// Re-executes the run, and returns the start and the state after each action.
    pub fn states(&self, model: &M) -> Result<Vec<M::State>, RunError> {
        let mut states = vec![self.start.clone()];
        self.walk(model, |_, _, to| states.push(to.clone())).map(|()| states)
    }

    /// Whether the run is a counterexample. This shares no code with the searches, so that it
    /// can vouch for what they find.
    pub fn violates(&self, model: &M, test: &Test<M>) -> Result<bool, RunError> {
        match (test, self.loop_from) {
            (Test::Always(holds), _) => {
                let mut has_held = holds(model, &self.start);
                self.walk(model, |_, _, to| has_held &= holds(model, to)).map(|()| !has_held)
            }
            (Test::LeadsTo { .. }, None) => self.walk(model, |_, _, _| ()).map(|()| false),
            (Test::LeadsTo { premise, goal }, Some(from)) => {
                let states = self.states(model)?;
                let since_goal = states.iter().rposition(|at| goal(model, at)).map_or(0, |i| i + 1);
                Ok(since_goal <= from
                    && states[since_goal..].iter().any(|state| premise(model, state))
                    && !states[from..].iter().any(|state| model.at_bound(state))
                    && is_fair(model, &states[from..], &self.actions[from..]))
            }
        }
    }
}

pub(crate) fn nth_action<M: Model>(model: &M, state: &M::State, index: u32) -> M::Action {
    let mut actions = Vec::new();
    model.actions(state, &mut actions);
    actions.swap_remove(index as usize)
}

fn is_fair<M: Checkable>(model: &M, states: &[M::State], actions: &[M::Action]) -> bool {
    let classes = |state| -> HashSet<Fairness> {
        model.next_steps(state).iter().filter_map(|(action, _)| model.fairness(action)).collect()
    };
    let enabled: Vec<_> = states.iter().map(classes).collect();
    enabled.iter().flatten().all(|class| {
        let lapses = || enabled.iter().any(|classes| !classes.contains(class));
        actions.iter().any(|action| model.fairness(action) == Some(*class))
            || matches!(class, Fairness::Weak(_)) && lapses()
    })
}

/// Removes actions, in ever smaller chunks, for as long as the rest still `fails`.
pub fn shrink<A: Clone>(
    mut actions: Vec<A>,
    limits: &Limits,
    mut fails: impl FnMut(&[A]) -> bool,
) -> Vec<A> {
    let mut chunk = actions.len().div_ceil(2);
    while chunk > 0 {
        let before = actions.len();
        let mut end = before;
        while end > 0 && limits.cut_short().is_none() {
            let start = end.saturating_sub(chunk);
            let shorter = [&actions[..start], &actions[end..]].concat();
            if fails(&shorter) {
                actions = shorter;
            }
            end = start;
        }
        if chunk > 1 || actions.len() == before {
            chunk /= 2;
        }
    }
    actions
}

/// Counts reachable states by `Eq`. For a model that trusts fingerprints, a test should compare
/// this with a search's count: a `Hash` that confuses states makes that search pass falsely.
pub fn count_by_equality<M: Checkable>(model: &M) -> u64 {
    let mut seen = HashSet::new();
    let mut pending = model.init_states();
    while let Some(state) = pending.pop() {
        if model.within_boundary(&state) && seen.insert(state.clone()) {
            pending.extend(model.next_states(&state));
        }
    }
    seen.len() as u64
}
