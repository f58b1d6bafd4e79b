//! Invariants, decided by a depth-first search on several threads.
//!
//! stateright's own search copies the whole path for each state, counts every step in one place
//! for all threads, and calls a search that hit a limit done.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
};

use stateright::Model;

use crate::{
    Checkable, Limits, Marks, Run, Stop,
    claim::Predicate,
    fingerprint,
    fingerprints::{Fingerprints, Lease},
    jobs::{Jobs, Shift},
    kept::Kept,
    limits::Meter,
    shortest::shorten,
};

/// A thread reports after this many steps at the latest, so that slow steps outrun no limit.
const STEPS_PER_REPORT: u64 = 2_048;

pub(crate) struct Search<M: Model> {
    pub(crate) states: u64,
    pub(crate) transitions: u64,
    pub(crate) stop: Option<Stop>,
    pub(crate) witnessed: Marks,
    /// By invariant.
    pub(crate) violations: Vec<Option<Run<M>>>,
}

pub(crate) fn search<M: Checkable>(
    model: &M,
    invariants: &[Predicate<M>],
    wanted: Marks,
    limits: &Limits,
) -> Search<M> {
    let threads = limits.threads.get();
    let mut shared = Shared {
        model,
        invariants: invariants.iter().map(|holds| (*holds, OnceLock::new())).collect(),
        kept: (!model.trusts_fingerprints()).then(Kept::new),
        meter: Meter::new(limits),
        unwitnessed: AtomicU64::new(wanted),
        transitions: AtomicU64::new(0),
        first_violation_at: OnceLock::new(),
    };
    let seen = Fingerprints::new(threads);
    let mut first = Job { trail: Vec::new(), pending: Vec::new() };
    let mut worker = Worker::new(&shared, &seen);
    for (state, index) in model.init_states().into_iter().zip(0..) {
        if model.within_boundary(&state)
            && let Some(marker) = worker.admit(&state, index)
        {
            first.pending.push(Pending { state, depth: 0, marker });
        }
    }
    worker.seen.release();

    let jobs = Jobs::new(first, threads);
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| Worker::new(&shared, &seen).work(&jobs.shift()));
        }
    });
    drop((worker, jobs));
    drop(seen);

    let kept = shared.kept.take();
    let run = move |trail: &Vec<u32>| match &kept {
        Some(kept) => Run::through(model, trail.iter().map(|&number| kept.get(number))),
        None => Run::by_indices(model, trail),
    };
    let runs: Vec<_> = shared
        .invariants
        .iter()
        .map(move |(holds, trail)| (*holds, trail.get().map(&run)))
        .collect();
    Search {
        states: shared.meter.visited(),
        transitions: shared.transitions.load(Relaxed),
        stop: shared.meter.stop(),
        witnessed: wanted & !shared.unwitnessed.load(Relaxed),
        violations: runs
            .into_iter()
            .map(|(holds, run)| Some(shorten(model, holds, run?, limits)))
            .collect(),
    }
}

struct Shared<'a, M: Model> {
    model: &'a M,
    /// Each with the way to a state that breaks it, once there is one.
    invariants: Vec<(Predicate<M>, OnceLock<Vec<u32>>)>,
    /// Unless the model trusts fingerprints.
    kept: Option<Kept<M::State>>,
    meter: Meter,
    unwitnessed: AtomicU64,
    transitions: AtomicU64,
    first_violation_at: OnceLock<u64>,
}

/// A stack of states. Each is a child of a state on the trail, so none needs a path of its own.
struct Job<S> {
    /// The marker of each state on the way.
    trail: Vec<u32>,
    pending: Vec<Pending<S>>,
}

struct Pending<S> {
    state: S,
    depth: u32,
    /// Its number, if states are kept. Otherwise the index of the action that reached it, or its
    /// index among the initial states.
    marker: u32,
}

impl<S> Job<S> {
    /// Gives away the half that is nearer the start, and so likely has more below it.
    fn split(&mut self) -> Option<Self> {
        let pending: Vec<_> = self.pending.drain(..self.pending.len() / 2).collect();
        let trail = self.trail[..pending.last()?.depth as usize].to_vec();
        Some(Self { trail, pending })
    }
}

struct Worker<'a, M: Model> {
    shared: &'a Shared<'a, M>,
    seen: Lease<'a>,
    actions: Vec<M::Action>,
    /// Since the last report to the others.
    visited: u64,
    transitions: u64,
}

impl<'a, M: Checkable> Worker<'a, M> {
    fn new(shared: &'a Shared<'a, M>, seen: &'a Fingerprints) -> Self {
        Self { shared, seen: seen.lease(), actions: Vec::new(), visited: 0, transitions: 0 }
    }

    fn work(mut self, shift: &Shift<Job<M::State>>) {
        while let Some(mut job) = shift.take() {
            while !job.pending.is_empty() {
                for _ in 0..self.shared.meter.batch() {
                    let Some(Pending { state, depth, marker }) = job.pending.pop() else { break };
                    job.trail.truncate(depth as usize);
                    job.trail.push(marker);
                    self.judge(&state, &job.trail);
                    self.expand(&state, &mut job);
                    if self.transitions > STEPS_PER_REPORT {
                        break;
                    }
                }
                if !self.report() || !shift.share(|| job.split()) {
                    return;
                }
            }
        }
    }

    fn judge(&mut self, state: &M::State, trail: &[u32]) {
        let Shared { model, invariants, meter, first_violation_at, .. } = self.shared;
        self.visited += 1;
        for (holds, violation) in invariants {
            if !holds(model, state) {
                violation.get_or_init(|| trail.into());
                first_violation_at.get_or_init(|| meter.visited());
            }
        }
    }

    fn expand(&mut self, from: &M::State, job: &mut Job<M::State>) {
        let Shared { model, unwitnessed, meter, .. } = self.shared;
        let (mut actions, depth) = (std::mem::take(&mut self.actions), job.trail.len() as u32);
        model.actions(from, &mut actions);
        self.transitions += actions.len() as u64;
        for (action, index) in actions.drain(..).zip(0..).take_while(|step| meter.allows(step.1)) {
            let missing = unwitnessed.load(Relaxed);
            let watched = (missing != 0).then(|| action.clone());
            let state = model.next_state(from, action).filter(|to| model.within_boundary(to));
            let Some(state) = state else { continue };
            let marks = watched.map_or(0, |action| model.witnessed(from, &action, &state));
            if marks & missing != 0 {
                unwitnessed.fetch_and(!marks, Relaxed);
            }
            // Refused input leaves many a state as it is, and comparing costs less than hashing.
            if state != *from
                && let Some(marker) = self.admit(&state, index)
            {
                job.pending.push(Pending { state, depth, marker });
            }
        }
        self.actions = actions;
    }

    /// The state's marker, if it is new.
    fn admit(&mut self, state: &M::State, index: u32) -> Option<u32> {
        let Shared { kept, meter, .. } = self.shared;
        if let Some(kept) = kept {
            return kept.insert(state);
        }
        let inserted = self.seen.insert(fingerprint(state), meter.limits());
        inserted.inspect_err(|stop| meter.halt(*stop)).unwrap_or(false).then_some(index)
    }

    /// Says whether the search goes on.
    fn report(&mut self) -> bool {
        let Shared { model, invariants, meter, transitions, first_violation_at, .. } = self.shared;
        self.seen.release();
        transitions.fetch_add(std::mem::take(&mut self.transitions), Relaxed);
        meter.count(std::mem::take(&mut self.visited));
        meter.look();
        if let Some(first) = first_violation_at.get()
            && (meter.visited() - first > model.spare_states()
                || invariants.iter().all(|(_, violation)| violation.get().is_some()))
        {
            meter.halt(Stop::Violation);
        }
        meter.stop().is_none()
    }
}
