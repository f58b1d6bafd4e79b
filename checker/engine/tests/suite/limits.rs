//! A search that is cut short says so, whichever kind it is and however many threads it has.

use std::{
    num::NonZeroUsize,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use quorate_checker::{Checkable, Claim, Limits, Marks, Model, Stop, Test, Verdict, check};

use crate::toy::{LIVE, MOVED, SAFE};

/// Wide and large enough for the work to be shared between threads.
const SIDE: u32 = 150;
const STATES: u64 = (SIDE * SIDE) as u64;

/// A walk across a square, right or down, to the far corner.
#[derive(Clone, Default)]
struct Square {
    /// Set on reaching the middle, as if the user had pressed Ctrl-C then.
    interrupt: Arc<AtomicBool>,
    forbidden: Option<[u32; 2]>,
}

impl Model for Square {
    type State = [u32; 2];
    type Action = usize;

    fn init_states(&self) -> Vec<[u32; 2]> {
        vec![[0, 0]]
    }

    fn actions(&self, at: &[u32; 2], actions: &mut Vec<usize>) {
        self.interrupt.fetch_or(*at == [SIDE / 2; 2], Relaxed);
        actions.extend((0..2).filter(|&axis| at[axis] + 1 < SIDE));
    }

    fn next_state(&self, at: &[u32; 2], axis: usize) -> Option<[u32; 2]> {
        let mut next = *at;
        next[axis] += 1;
        Some(next)
    }
}

impl Checkable for Square {
    fn claims(&self) -> Vec<Claim<Self>> {
        let claim = |name, test| Claim { name, test, witnesses: vec![MOVED], excluded: None };
        let arrives = Test::LeadsTo { premise: |_, _| true, goal: |_, at| *at == [SIDE - 1; 2] };
        let safe = Test::Always(|square: &Self, at| square.forbidden != Some(*at));
        vec![claim(SAFE, safe), claim(LIVE, arrives)]
    }

    fn witnessed(&self, _: &[u32; 2], _: &usize, _: &[u32; 2]) -> Marks {
        MOVED.mark
    }
}

/// Each kind of search, with one thread and with two, ends with `stop` or else holds.
fn every_search(stop: Option<Stop>, limits: impl Fn(&Square) -> Limits) -> Vec<u64> {
    let searches = [(SAFE, 1), (SAFE, 2), (LIVE, 1), (LIVE, 2)];
    let search = |(name, threads)| {
        let square = Square::default();
        let limits = Limits { threads: NonZeroUsize::new(threads).unwrap(), ..limits(&square) };
        let mut outcome = check(&square, |claim| claim.name == name, &limits);
        let judgement = outcome.judgements.remove(0);
        let verdict = if stop.is_some() { Verdict::Incomplete } else { Verdict::Holds };
        let expected = (verdict, stop.map(|stop| stop.to_string()));
        assert_eq!((judgement.verdict, judgement.reason), expected, "{name}, {threads} threads");
        outcome.states
    };
    searches.into_iter().map(search).collect()
}

#[test]
fn a_space_of_exactly_the_state_limit_holds() {
    let states = every_search(None, |_| Limits { max_states: STATES, ..Limits::default() });
    assert_eq!(states, [STATES; 4]);
}

#[test]
fn a_space_beyond_the_state_limit_is_incomplete() {
    for max_states in [0, 1, 1000, STATES - 1] {
        let limits = |_: &_| Limits { max_states, ..Limits::default() };
        assert_eq!(every_search(Some(Stop::States(max_states)), limits), [max_states; 4]);
    }
}

#[test]
fn a_deadline_that_has_passed_is_incomplete() {
    every_search(Some(Stop::Time), |_| Limits {
        deadline: Some(Instant::now()),
        ..Limits::default()
    });
}

#[test]
fn an_interrupt_in_the_middle_is_incomplete() {
    let limits =
        |square: &Square| Limits { interrupted: square.interrupt.clone(), ..Limits::default() };
    let states = every_search(Some(Stop::Interrupted), limits);
    assert!(states.iter().all(|states| (1..STATES).contains(states)), "{states:?}");
}

#[test]
fn the_memory_limit_is_incomplete() {
    every_search(Some(Stop::Memory(1)), |_| Limits { max_memory: 1, ..Limits::default() });
}

/// Depth-first search is there within the limit, and the search for a shortest trace is not.
#[test]
fn a_violation_within_the_limit_is_still_reported() {
    let square = Square { forbidden: Some([0, 100]), ..Square::default() };
    let limits = Limits { max_states: 200, ..Limits::default() };
    let judgement = check(&square, |claim| claim.name == SAFE, &limits).judgements.remove(0);
    assert_eq!(judgement.verdict, Verdict::Violated);
    assert_eq!(judgement.counterexample.unwrap().actions, [1; 100]);
}

/// One state with very many steps. The first of them is the moment of an interrupt.
#[derive(Clone, Default)]
struct Fan {
    interrupt: Arc<AtomicBool>,
    steps: Arc<AtomicU64>,
}

impl Model for Fan {
    type State = u32;
    type Action = u32;

    fn init_states(&self) -> Vec<u32> {
        vec![0]
    }

    fn actions(&self, at: &u32, actions: &mut Vec<u32>) {
        actions.extend((1..100_000).filter(|_| *at == 0));
    }

    fn next_state(&self, _: &u32, to: u32) -> Option<u32> {
        self.interrupt.store(true, Relaxed);
        self.steps.fetch_add(1, Relaxed);
        Some(to)
    }
}

impl Checkable for Fan {
    fn claims(&self) -> Vec<Claim<Self>> {
        let claim = |name, test| Claim { name, test, witnesses: vec![MOVED], excluded: None };
        let leaves = Test::LeadsTo { premise: |_, _| true, goal: |_, at| *at != 0 };
        vec![claim(SAFE, Test::Always(|_, _| true)), claim(LIVE, leaves)]
    }

    fn witnessed(&self, _: &u32, _: &u32, _: &u32) -> Marks {
        MOVED.mark
    }
}

#[test]
fn a_search_stops_among_the_steps_of_one_state() {
    for name in [SAFE, LIVE] {
        let fan = Fan::default();
        let limits = Limits { interrupted: fan.interrupt.clone(), ..Limits::default() };
        let judgement = check(&fan, |claim| claim.name == name, &limits).judgements.remove(0);
        assert_eq!(judgement.reason.unwrap(), "interrupted");
        assert!(fan.steps.load(Relaxed) < 1_000, "{name}");
    }
}
