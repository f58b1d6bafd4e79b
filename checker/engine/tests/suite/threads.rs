//! The threaded search against stateright's own, on a space large enough to make the table grow.

use std::num::NonZeroUsize;

use quorate_checker::{
    Checkable, Claim, Limits, Marks, Model, Test, Verdict, check, invariants,
    stateright::{Checker, Property},
};

use crate::toy::{MOVED, SAFE};

/// Digits that each count up to 9, with many ways to every state.
#[derive(Clone, Default)]
struct Dials {
    forbidden: Option<[u8; 5]>,
    panics_at: Option<[u8; 5]>,
    /// No search for a shortest trace is made, so the trace is the search's own.
    is_thrifty: bool,
    trusts_fingerprints: bool,
}

impl Model for Dials {
    type State = [u8; 5];
    type Action = usize;

    fn init_states(&self) -> Vec<[u8; 5]> {
        vec![[0; 5], [1; 5], [0; 5]]
    }

    fn actions(&self, dials: &[u8; 5], actions: &mut Vec<usize>) {
        assert_ne!(Some(*dials), self.panics_at);
        actions.extend((0..5).filter(|&dial| dials[dial] < 9));
    }

    fn next_state(&self, dials: &[u8; 5], dial: usize) -> Option<[u8; 5]> {
        let mut next = *dials;
        next[dial] += 1;
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}

impl Checkable for Dials {
    fn claims(&self) -> Vec<Claim<Self>> {
        let test = Test::Always(|dials: &Self, at| dials.forbidden != Some(*at));
        vec![Claim { name: SAFE, test, witnesses: vec![MOVED], excluded: None }]
    }

    fn witnessed(&self, _: &[u8; 5], _: &usize, _: &[u8; 5]) -> Marks {
        MOVED.mark
    }

    fn trusts_fingerprints(&self) -> bool {
        self.trusts_fingerprints
    }

    fn spare_states(&self) -> u64 {
        if self.is_thrifty { 0 } else { u64::MAX }
    }
}

fn on(threads: usize) -> Limits {
    Limits { threads: NonZeroUsize::new(threads).unwrap(), ..Limits::default() }
}

#[test]
fn any_number_of_threads_visits_each_state_and_takes_each_step_once() {
    let peer = Dials::default().checker().spawn_dfs().join();
    let expected = (Verdict::Holds, peer.unique_state_count() as u64, 5 * 90_000);
    for (threads, trusts_fingerprints) in [1, 2, 3, 8].map(|n| [(n, false), (n, true)]).concat() {
        let dials = Dials { trusts_fingerprints, ..Dials::default() };
        let outcome = check(&dials, |_| true, &on(threads));
        assert_eq!((outcome.judgements[0].verdict, outcome.states, outcome.transitions), expected);
    }
}

#[test]
fn a_violation_in_work_that_was_handed_on_has_a_true_trace() {
    for forbidden in [[9, 0, 0, 0, 0], [0, 9, 0, 9, 0], [5, 4, 3, 2, 1], [7, 7, 0, 1, 0]] {
        for trusts_fingerprints in [false, true] {
            let forbidden = Some(forbidden);
            let dials = Dials { forbidden, is_thrifty: true, trusts_fingerprints, panics_at: None };
            let run = check(&dials, |_| true, &on(4)).judgements.remove(0).counterexample.unwrap();
            assert_eq!(run.states(&dials).unwrap().pop(), forbidden);
        }
    }
}

#[test]
#[should_panic]
fn a_model_that_panics_ends_the_search_on_every_thread() {
    check(&Dials { panics_at: Some([9, 0, 0, 0, 0]), ..Dials::default() }, |_| true, &on(4));
}
