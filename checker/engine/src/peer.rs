//! The safety search on stateright's own checker, as a second opinion on this crate's.
//!
//! That checker cannot be interrupted, and calls a search that was cut short done. So it runs on a
//! wrapper that keeps the limits, and ends the search by offering no more actions.

use std::{
    any::Any,
    fmt,
    hash::{Hash, Hasher},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use stateright::{Checker, Model, Property};

use crate::{
    Checkable, Limits, Marks, Run, Stop, claim::Predicate, limits::Meter, safety::Search,
    shortest::shorten,
};

const PROPERTY: &str = "every invariant";

/// stateright ends at the first state that breaks an invariant, so the rest are searched again.
pub(crate) fn search<M: Checkable>(
    model: &M,
    invariants: &[Predicate<M>],
    limits: &Limits,
) -> Search<M> {
    let mut violations: Vec<Option<Run<M>>> = invariants.iter().map(|_| None).collect();
    loop {
        let open = invariants.iter().zip(&violations).filter(|(_, run)| run.is_none());
        let open: Vec<_> = open.map(|(holds, _)| *holds).collect();
        let spare = (open.len() < invariants.len()).then(|| model.spare_states());
        let spare = spare.filter(|spare| *spare < limits.max_states);
        let meter = Meter::new(&Limits {
            max_states: spare.unwrap_or(limits.max_states),
            ..limits.clone()
        });
        let (witnessed, transitions, retracing) = Default::default();
        let metered = Arc::new(Metered {
            model: model.clone(),
            open,
            meter,
            witnessed,
            transitions,
            retracing,
        });
        let (distinct, path) = Erased(metered.clone()).search(limits.threads.get());
        if let Some(path) = &path {
            let (states, last) = (path.iter().map(State::typed), path[path.len() - 1].typed());
            for (holds, violation) in invariants.iter().zip(&mut violations) {
                if violation.is_none() && !holds(model, last) {
                    let run = Run::through(model, states.clone().cloned());
                    *violation = Some(shorten(model, *holds, run, limits));
                }
            }
        }
        if path.is_none() || violations.iter().all(Option::is_some) {
            let stop = metered.meter.stop().map(|stop| match (stop, spare) {
                (Stop::States(_), Some(_)) => Stop::Violation,
                _ => stop,
            });
            return Search {
                states: stop.map_or(distinct, |_| metered.meter.visited()),
                transitions: metered.transitions.load(Relaxed),
                stop,
                witnessed: metered.witnessed.load(Relaxed),
                violations,
            };
        }
    }
}

struct Metered<M: Checkable> {
    model: M,
    /// The invariants that have no counterexample yet.
    open: Vec<Predicate<M>>,
    meter: Meter,
    witnessed: AtomicU64,
    transitions: AtomicU64,
    /// The search is over, and stateright is rebuilding its trace.
    retracing: AtomicBool,
}

/// Hiding the model's types keeps stateright's checker from being compiled for each model.
trait Space: Send + Sync {
    fn starts(&self) -> Vec<State>;
    fn successors(&self, state: &State) -> Vec<State>;
    fn is_sound(&self, state: &State) -> bool;
    fn retrace(&self);
}

trait AnyState: Any + fmt::Debug + Send + Sync {
    fn feed(&self, hasher: &mut dyn Hasher);
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<S: Any + fmt::Debug + Eq + Hash + Send + Sync> AnyState for S {
    fn feed(&self, mut hasher: &mut dyn Hasher) {
        self.hash(&mut hasher);
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

#[derive(Clone, Debug)]
struct State(Arc<dyn AnyState>);

impl State {
    fn typed<S: Any>(&self) -> &S {
        (&*self.0 as &dyn Any).downcast_ref().expect("a search has one type of state")
    }
}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.feed(hasher);
    }
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(&*other.0)
    }
}

impl<M: Checkable> Space for Metered<M> {
    fn starts(&self) -> Vec<State> {
        let inside = self.model.init_states().into_iter();
        let inside = inside.filter(|state| self.model.within_boundary(state));
        inside.map(|state| State(Arc::new(state))).collect()
    }

    fn successors(&self, state: &State) -> Vec<State> {
        let (model, from, mut actions) = (&self.model, state.typed(), Vec::new());
        let is_searching = !self.retracing.load(Relaxed);
        if !is_searching || self.meter.admit() {
            model.actions(from, &mut actions);
        }
        self.transitions.fetch_add(if is_searching { actions.len() as u64 } else { 0 }, Relaxed);
        let mut marks: Marks = 0;
        let steps = actions.into_iter().zip(0..);
        let steps = steps.take_while(|(_, index)| !is_searching || self.meter.allows(*index));
        let successors = steps.filter_map(|(action, _)| {
            let to =
                model.next_state(from, action.clone()).filter(|to| model.within_boundary(to))?;
            marks |= model.witnessed(from, &action, &to);
            (to != *from).then(|| State(Arc::new(to)))
        });
        let successors = successors.collect();
        self.witnessed.fetch_or(marks, Relaxed);
        successors
    }

    fn is_sound(&self, state: &State) -> bool {
        self.open.iter().all(|holds| holds(&self.model, state.typed()))
    }

    fn retrace(&self) {
        self.retracing.store(true, Relaxed);
    }
}

/// Each action is the state that it leads to.
struct Erased(Arc<dyn Space>);

impl Erased {
    /// The number of distinct states, and the way to an unsound one if there is any.
    fn search(self, threads: usize) -> (u64, Option<Vec<State>>) {
        let checker = self.checker().threads(threads).spawn_dfs().join();
        checker.model().0.retrace();
        let path = checker.discovery(PROPERTY).map(stateright::Path::into_states);
        (checker.unique_state_count() as u64, path)
    }
}

impl Model for Erased {
    type State = State;
    type Action = State;

    fn init_states(&self) -> Vec<State> {
        self.0.starts()
    }

    fn actions(&self, state: &State, actions: &mut Vec<State>) {
        actions.extend(self.0.successors(state));
    }

    fn next_state(&self, _: &State, to: State) -> Option<State> {
        Some(to)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always(PROPERTY, |space: &Self, state| space.0.is_sound(state))]
    }
}
