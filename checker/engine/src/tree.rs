//! A breadth-first walk that numbers states, and remembers a shortest way to each.

use std::collections::VecDeque;

use ahash::HashMap;
use indexmap::IndexSet;

use crate::{Checkable, Run, fingerprint, limits::Meter, run::nth_action};

/// A state's number, in breadth-first order.
pub(crate) type Id = u32;

pub(crate) struct Tree<M: Checkable> {
    known: Known<M::State>,
    origins: Vec<Origin>,
    queue: VecDeque<(Id, M::State)>,
}

enum Known<S> {
    Fingerprints(HashMap<u64, Id>),
    States(IndexSet<S, ahash::RandomState>),
}

/// How a state was first reached.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) parent: Option<Id>,
    /// An index into the parent's actions, or else into the initial states.
    pub(crate) via: u32,
}

impl<M: Checkable> Tree<M> {
    pub(crate) fn new(model: &M) -> Self {
        let known = match model.trusts_fingerprints() {
            true => Known::Fingerprints(HashMap::default()),
            false => Known::States(IndexSet::default()),
        };
        Self { known, origins: Vec::new(), queue: VecDeque::new() }
    }

    /// Numbers a state. A new one is shown to `on_new`, and queued.
    pub(crate) fn reach(
        &mut self,
        state: M::State,
        origin: Origin,
        on_new: impl FnOnce(&M::State),
    ) -> Id {
        let fresh = self.origins.len() as Id;
        let id = match &mut self.known {
            Known::Fingerprints(ids) => *ids.entry(fingerprint(&state)).or_insert(fresh),
            Known::States(states) => {
                states.get_index_of(&state).unwrap_or_else(|| states.insert_full(state.clone()).0)
                    as Id
            }
        };
        if id == fresh {
            on_new(&state);
            self.origins.push(origin);
            self.queue.push_back((id, state));
        }
        id
    }

    /// The next state to expand, if there is one and the limits allow it.
    pub(crate) fn next(&mut self, meter: &Meter) -> Option<(Id, M::State)> {
        let (used, capacity) = match &self.known {
            Known::Fingerprints(ids) => (ids.len(), ids.capacity()),
            Known::States(states) => (states.len(), states.capacity()),
        };
        let next = self.queue.pop_front().filter(|_| meter.admit())?;
        // A table that grows is held twice for a moment.
        if next.0.is_multiple_of(1_024) && used > capacity / 16 * 15 {
            meter.limits().make_room(40 * capacity).unwrap_or_else(|stop| meter.halt(stop));
        }
        Some(next)
    }

    /// Frees what [`Self::run`] does not need.
    pub(crate) fn close(&mut self) {
        self.queue = VecDeque::new();
        if let Known::Fingerprints(ids) = &mut self.known {
            *ids = HashMap::default();
        }
    }

    /// The run that takes the shortest way to `id`, and `then` some steps. Each step is a state's
    /// number, and an index into its actions.
    pub(crate) fn run(&self, model: &M, mut id: Id, then: &[(Id, u32)]) -> Run<M> {
        let mut steps = Vec::new();
        while let Origin { parent: Some(parent), via } = self.origins[id as usize] {
            steps.push((parent, via));
            id = parent;
        }
        let steps = steps.iter().rev().chain(then);
        let Known::States(states) = &self.known else {
            let indices = [self.origins[id as usize].via].into_iter().chain(steps.map(|one| one.1));
            return Run::by_indices(model, &indices.collect::<Vec<_>>());
        };
        // Equal states may list their actions in different orders, so each index goes with the
        // very state that was expanded.
        let actions = steps.map(|&(at, index)| nth_action(model, &states[at as usize], index));
        Run { start: states[id as usize].clone(), actions: actions.collect(), loop_from: None }
    }
}
