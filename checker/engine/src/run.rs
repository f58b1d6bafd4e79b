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
            let mut actions = Vec::new();
            model.actions(&state, &mut actions);
            let action = actions.swap_remove(index as usize);
            state = model.next_state(&state, action.clone()).expect("models are deterministic");
            action
        };
        let actions = indices[1..].iter().map(step).collect();
        Self { start, actions, loop_from: None }
    }

    /// Re-executes the run, and returns the start and the state after each action.
    pub fn states(&self, model: &M) -> Result<Vec<M::State>, RunError> {
        let mut states = vec![self.start.clone()];
        for (index, action) in self.actions.iter().enumerate() {
            let mut enabled = Vec::new();
            model.actions(&states[index], &mut enabled);
            let next = enabled.into_iter().find(|enabled| enabled == action);
            let next = next.and_then(|action| model.next_state(&states[index], action));
            let next = next.filter(|next| model.within_boundary(next));
            states.push(next.ok_or(RunError::NotEnabled(index))?);
        }
        match self.loop_from {
            Some(index) if states.get(index) != states.last() => Err(RunError::OpenLoop),
            _ => Ok(states),
        }
    }

    /// Whether the run is a counterexample. This shares no code with the searches, so that it
    /// can vouch for what they find.
    pub fn violates(&self, model: &M, test: &Test<M>) -> Result<bool, RunError> {
        let states = self.states(model)?;
        Ok(match (test, self.loop_from) {
            (Test::Always(holds), _) => states.iter().any(|state| !holds(model, state)),
            (Test::LeadsTo { .. }, None) => false,
            (Test::LeadsTo { premise, goal }, Some(from)) => {
                let since_goal = states.iter().rposition(|at| goal(model, at)).map_or(0, |i| i + 1);
                since_goal <= from
                    && states[since_goal..].iter().any(|state| premise(model, state))
                    && !states[from..].iter().any(|state| model.at_bound(state))
                    && is_fair(model, &states[from..], &self.actions[from..])
            }
        })
    }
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

/// Counts reachable states by `Eq`. A search keeps only hashes, so a test should compare the two
/// counts: a `Hash` that confuses states makes a search pass falsely.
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
