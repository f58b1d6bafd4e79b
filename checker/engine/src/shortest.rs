//! A shortest counterexample, from stateright's breadth-first search.
//!
//! That search cannot be interrupted. So it runs on a wrapper that keeps the limits, and ends it by
//! offering no more actions.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use stateright::{Checker, Model, Property};

use crate::{Checkable, Limits, Run, claim::Predicate, limits::Meter, shrink};

const PROPERTY: &str = "invariant";

/// If a shortest run is too far away, steps are dropped from this one instead.
pub(crate) fn shorten<M: Checkable>(
    model: &M,
    holds: Predicate<M>,
    run: Run<M>,
    limits: &Limits,
) -> Run<M> {
    let limits =
        Limits { max_states: limits.max_states.min(model.spare_states()), ..limits.clone() };
    shortest(model, holds, &limits).unwrap_or_else(|| {
        let Run { start, actions, .. } = run;
        let violates = |actions: &[M::Action]| {
            let run = Run::<M> { start: start.clone(), actions: actions.to_vec(), loop_from: None };
            run.states(model).is_ok_and(|states| states.iter().any(|at| !holds(model, at)))
        };
        let actions = shrink(actions, &limits, violates);
        Run { start, actions, loop_from: None }
    })
}

/// One thread and one property: otherwise stateright's traces are not shortest.
fn shortest<M: Checkable>(model: &M, holds: Predicate<M>, limits: &Limits) -> Option<Run<M>> {
    let (meter, retracing) = (Meter::new(limits), AtomicBool::new(false));
    let metered = Metered { model: model.clone(), holds, meter, retracing };
    let checker = metered.checker().spawn_bfs().join();
    checker.model().retracing.store(true, Relaxed);
    let (states, actions): (Vec<_>, Vec<_>) =
        checker.discovery(PROPERTY)?.into_vec().into_iter().unzip();
    let actions = actions.into_iter().flatten().collect();
    Some(Run { start: states.into_iter().next()?, actions, loop_from: None })
}

struct Metered<M: Model> {
    model: M,
    holds: Predicate<M>,
    meter: Meter,
    /// The search is over, and stateright is rebuilding its trace.
    retracing: AtomicBool,
}

impl<M: Checkable> Model for Metered<M> {
    type State = M::State;
    type Action = M::Action;

    fn init_states(&self) -> Vec<M::State> {
        self.model.init_states()
    }

    fn actions(&self, state: &M::State, actions: &mut Vec<M::Action>) {
        if self.retracing.load(Relaxed) || self.meter.admit() {
            self.model.actions(state, actions);
        }
    }

    fn next_state(&self, from: &M::State, action: M::Action) -> Option<M::State> {
        self.model.next_state(from, action).filter(|to| to != from)
    }

    fn within_boundary(&self, state: &M::State) -> bool {
        self.model.within_boundary(state)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always(PROPERTY, |own: &Self, state| (own.holds)(&own.model, state))]
    }
}
