//! The Rust side's state graph. States are told apart by `Eq`, not by a fingerprint.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{Mirrored, Value};

/// An action's name, and the index of the state that it leads to.
pub(super) type Step<'a> = (&'a str, usize);

pub(super) struct Walk<'a, M: Mirrored> {
    pub(super) model: &'a M,
    /// In breadth-first order, so the initial states come first.
    pub(super) visits: Vec<Visit<M>>,
    pub(super) initial_count: usize,
    /// How many of the states, from the first, have their steps listed.
    pub(super) expanded: usize,
    /// Every action that is taken anywhere, with its arguments.
    pub(super) actions: Vec<M::Action>,
    indices: HashMap<M::State, usize>,
}

pub(super) struct Visit<M: Mirrored> {
    pub(super) state: M::State,
    pub(super) steps: BTreeSet<Step<'static>>,
    reached_by: Option<(usize, M::Action)>,
}

impl<'a, M: Mirrored> Walk<'a, M> {
    /// The whole graph.
    pub(super) fn new(model: &'a M) -> Self {
        Self::out_of(model, model.init_states(), usize::MAX)
    }

    /// The steps out of the first `most` states, starting with these.
    pub(super) fn out_of(model: &'a M, starts: Vec<M::State>, most: usize) -> Self {
        let (visits, actions, indices) = Default::default();
        let mut walk = Self { model, visits, initial_count: 0, expanded: 0, actions, indices };
        for state in starts.into_iter().filter(|at| model.within_boundary(at)) {
            walk.discover(state, None);
        }
        walk.initial_count = walk.visits.len();
        let mut from = 0;
        while let Some(visit) = walk.visits.get(from).filter(|_| from < most) {
            let steps = model.next_steps(&visit.state).into_iter();
            for (action, next) in steps.filter(|(_, next)| model.within_boundary(next)) {
                let to = walk.discover(next, Some((from, action.clone())));
                walk.visits[from].steps.insert((M::action_name(&action), to));
                if !walk.actions.contains(&action) {
                    walk.actions.push(action);
                }
            }
            from += 1;
        }
        walk.expanded = from;
        walk
    }

    fn discover(&mut self, state: M::State, reached_by: Option<(usize, M::Action)>) -> usize {
        *self.indices.entry(state).or_insert_with_key(|state| {
            self.visits.push(Visit { state: state.clone(), steps: BTreeSet::new(), reached_by });
            self.visits.len() - 1
        })
    }

    pub(super) fn reaches(&self, state: &M::State) -> bool {
        self.indices.contains_key(state)
    }

    pub(super) fn variables(&self, index: usize) -> Value {
        self.model.variables(&self.visits[index].state)
    }

    pub(super) fn variable_names(&self) -> Vec<String> {
        let Some(first) = self.visits.first() else { return Vec::new() };
        let variables = self.model.variables(&first.state);
        variables.pairs().filter_map(|(name, _)| name.as_name()).map(String::from).collect()
    }

    /// A shortest way to a state, in words.
    pub(super) fn path(&self, index: usize) -> Vec<String> {
        let before = |index: usize| self.visits[index].reached_by.as_ref();
        let steps = std::iter::successors(before(index), |(from, _)| before(*from));
        let tell = |(from, action): &(usize, M::Action)| {
            let from = &self.visits[*from].state;
            Some(self.model.tell(from, action, &self.model.next_state(from, action.clone())?))
        };
        let mut path: Vec<_> = steps.filter_map(tell).collect();
        path.reverse();
        path
    }

    pub(super) fn action_counts(&self) -> BTreeMap<&'static str, usize> {
        let mut counts = BTreeMap::new();
        for (name, _) in self.visits.iter().flat_map(|visit| &visit.steps) {
            *counts.entry(*name).or_default() += 1;
        }
        counts
    }
}
