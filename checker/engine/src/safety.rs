//! Invariants, decided by stateright's own searches.
//!
//! stateright calls a search that hit a limit done, and cannot be interrupted. So it runs on a
//! wrapper that keeps the limits, and ends a search by offering no more actions.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use stateright::{Checker, Model, Property};

use crate::{Checkable, Limits, Marks, Run, Stop, claim::Predicate, limits::Meter, shrink};

pub(crate) type Invariant<M> = (&'static str, Predicate<M>);

pub(crate) struct Search<M: Model> {
    pub(crate) states: u64,
    pub(crate) stop: Option<Stop>,
    pub(crate) witnessed: Marks,
    /// By invariant.
    pub(crate) violations: Vec<Option<Run<M>>>,
}

pub(crate) fn search<M: Checkable>(
    model: &M,
    invariants: &[Invariant<M>],
    wanted: Marks,
    limits: &Limits,
) -> Search<M> {
    let builder = Metered::new(model, invariants, wanted, limits).checker();
    let mut search = conclude(builder.threads(limits.threads.get()).spawn_dfs().join());
    for (invariant, violation) in invariants.iter().zip(&mut search.violations) {
        *violation = violation.take().map(|run| shorten(model, *invariant, run, limits));
    }
    search
}

/// One thread and one property: otherwise stateright's breadth-first traces are not shortest.
fn shorten<M: Checkable>(
    model: &M,
    invariant: Invariant<M>,
    run: Run<M>,
    limits: &Limits,
) -> Run<M> {
    let limits =
        Limits { max_states: limits.max_states.min(model.spare_states()), ..limits.clone() };
    let checker = Metered::new(model, &[invariant], 0, &limits).checker().spawn_bfs().join();
    let shortest = conclude(checker).violations.pop().flatten();
    shortest.unwrap_or_else(|| {
        let Run { start, actions, .. } = run;
        let violates = |actions: &[M::Action]| {
            let run = Run::<M> { start: start.clone(), actions: actions.to_vec(), loop_from: None };
            run.states(model).is_ok_and(|states| states.iter().any(|at| !invariant.1(model, at)))
        };
        let actions = shrink(actions, &limits, violates);
        Run { start, actions, loop_from: None }
    })
}

fn conclude<M: Checkable>(checker: impl Checker<Metered<M>>) -> Search<M> {
    let metered = checker.model();
    let stop = metered.meter.stop();
    metered.retracing.store(true, Relaxed);
    let mut paths = checker.discoveries();
    let run = |path: stateright::Path<M::State, M::Action>| {
        let (states, actions): (Vec<_>, Vec<_>) = path.into_vec().into_iter().unzip();
        let actions = actions.into_iter().flatten().collect();
        Some(Run { start: states.into_iter().next()?, actions, loop_from: None })
    };
    Search {
        states: stop.map_or(checker.unique_state_count() as u64, |_| metered.meter.visited()),
        stop,
        witnessed: metered.witnessed.load(Relaxed),
        violations: metered.invariants.iter().map(|(name, _)| run(paths.remove(name)?)).collect(),
    }
}

struct Metered<M: Model> {
    model: M,
    invariants: Vec<Invariant<M>>,
    meter: Meter,
    wanted: Marks,
    witnessed: AtomicU64,
    first_violation_at: AtomicU64,
    /// The search is over, and stateright is rebuilding its traces.
    retracing: AtomicBool,
}

impl<M: Checkable> Metered<M> {
    fn new(model: &M, invariants: &[Invariant<M>], wanted: Marks, limits: &Limits) -> Self {
        Self {
            model: model.clone(),
            invariants: invariants.to_vec(),
            meter: Meter::new(limits),
            wanted,
            witnessed: AtomicU64::new(0),
            first_violation_at: AtomicU64::new(u64::MAX),
            retracing: AtomicBool::new(false),
        }
    }

    fn holds<const INDEX: usize>(&self, state: &M::State) -> bool {
        let holds = self.invariants[INDEX].1(&self.model, state);
        if !holds {
            self.first_violation_at.fetch_min(self.meter.visited(), Relaxed);
        }
        holds
    }
}

/// The most safety claims that one model can make.
pub(crate) const MAX_INVARIANTS: usize = 16;

impl<M: Checkable> Model for Metered<M> {
    type State = M::State;
    type Action = M::Action;

    fn init_states(&self) -> Vec<M::State> {
        self.model.init_states()
    }

    fn actions(&self, state: &M::State, actions: &mut Vec<M::Action>) {
        if !self.retracing.load(Relaxed) {
            let since = self.meter.visited().saturating_sub(self.first_violation_at.load(Relaxed));
            if since > self.model.spare_states() {
                self.meter.halt(Stop::Violation);
            }
            if !self.meter.admit() {
                return;
            }
        }
        self.model.actions(state, actions);
    }

    fn next_state(&self, from: &M::State, action: M::Action) -> Option<M::State> {
        if self.wanted & !self.witnessed.load(Relaxed) == 0 {
            // Refused input leaves many a state as it is, and comparing costs less than hashing.
            return self.model.next_state(from, action).filter(|to| to != from);
        }
        let to = self.model.next_state(from, action.clone())?;
        let marks = self.model.witnessed(from, &action, &to);
        if marks & !self.witnessed.load(Relaxed) != 0 && self.model.within_boundary(&to) {
            self.witnessed.fetch_or(marks, Relaxed);
        }
        Some(to)
    }

    fn within_boundary(&self, state: &M::State) -> bool {
        self.model.within_boundary(state)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        // stateright takes plain function pointers, so each index needs a function of its own.
        macro_rules! by_index {
            ($($index:literal)*) => { [$(Self::holds::<$index>),*] };
        }
        let conditions: [fn(&Self, &M::State) -> bool; MAX_INVARIANTS] =
            by_index!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        let named = self.invariants.iter().zip(conditions);
        named.map(|((name, _), condition)| Property::always(name, condition)).collect()
    }
}
