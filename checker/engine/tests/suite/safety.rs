use std::num::NonZeroUsize;

use quorate_checker::{
    Checkable, Claim, Limits, Marks, Model, Test, Verdict, check, count_by_equality,
};

use crate::toy::{ARRIVED, LIVE, MOVED, SAFE, Toy};

fn line() -> Toy {
    Toy::plain(&[(0, 1), (1, 2)], &[2])
}

#[test]
fn an_unreached_witness_makes_a_claim_incomplete() {
    let owing = |landmark| Toy { witnesses: vec![MOVED, ARRIVED], landmark, ..line() };
    // The step to the landmark leaves the boundary, so it is no part of any run.
    let beyond = Toy { outside: vec![2], goal: vec![1], ..owing(Some(2)) };
    for name in [SAFE, LIVE] {
        assert_eq!(owing(Some(2)).judge(name).verdict, Verdict::Holds);
        for toy in [&owing(None), &beyond] {
            let judgement = toy.judge(name);
            assert_eq!(judgement.verdict, Verdict::Incomplete, "{name}: {toy:?}");
            assert_eq!(judgement.reason.unwrap(), "never reached: the landmark is reached");
        }
    }
}

#[test]
fn a_safety_claim_with_no_witness_is_incomplete_unless_violated() {
    let toy = Toy { witnesses: Vec::new(), ..line() };
    assert_eq!(toy.judge(SAFE).verdict, Verdict::Incomplete);
    assert_eq!(Toy { bad: vec![2], ..toy }.judge(SAFE).verdict, Verdict::Violated);
}

#[test]
fn an_excluded_claim_is_not_applicable_and_not_searched() {
    let toy = Toy { excluded: Some("nothing moves"), bad: vec![1], goal: vec![], ..line() };
    let outcome = check(&toy, |_| true, &Limits::default());
    assert_eq!((outcome.states, outcome.judgements.len()), (0, 2));
    for judgement in outcome.judgements {
        assert_eq!(judgement.verdict, Verdict::NotApplicable);
        assert_eq!(judgement.reason.unwrap(), "nothing moves");
    }
}

#[test]
fn the_worst_verdict_speaks_for_a_group_and_none_is_no_pass() {
    use Verdict::{Holds, Incomplete, NotApplicable, Violated};
    assert_eq!(Verdict::of_all([]), NotApplicable);
    assert_eq!(Verdict::of_all([NotApplicable, Holds]), Holds);
    assert_eq!(Verdict::of_all([Holds, Incomplete]), Incomplete);
    assert_eq!(Verdict::of_all([Violated, Incomplete]), Violated);
}

#[test]
fn a_bad_state_counts_at_the_start_but_not_beyond_the_boundary() {
    let at_the_start = Toy { initial: vec![0, 5], bad: vec![5], ..line() };
    let run = at_the_start.judge(SAFE).counterexample.unwrap();
    assert_eq!((run.start, run.actions), (5, vec![]));

    let beyond = Toy { bad: vec![2], outside: vec![2], ..line() };
    let outcome = check(&beyond, |claim| claim.name == SAFE, &Limits::default());
    assert_eq!((outcome.judgements[0].verdict, outcome.states), (Verdict::Holds, 2));
    assert_eq!(count_by_equality(&beyond), 2);
}

/// A counter that goes up by 1 or by 10. The least number of steps to n is n / 10 + n % 10.
#[derive(Clone)]
struct Counter;

impl Model for Counter {
    type State = u8;
    type Action = u8;

    fn init_states(&self) -> Vec<u8> {
        vec![0]
    }

    /// Depth-first search takes the last action first, and so the long way.
    fn actions(&self, count: &u8, actions: &mut Vec<u8>) {
        actions.extend([10, 1].into_iter().filter(|step| count + step < 100));
    }

    fn next_state(&self, count: &u8, step: u8) -> Option<u8> {
        Some(count + step)
    }
}

impl Checkable for Counter {
    /// More than one search can take at a time.
    fn claims(&self) -> Vec<Claim<Self>> {
        macro_rules! never {
            ($($count:literal)*) => { vec![$(Claim {
                name: stringify!($count),
                test: Test::Always(|_, count| *count != $count),
                witnesses: vec![MOVED],
                excluded: None,
            }),*] };
        }
        never!(3 10 12 19 20 25 31 38 40 100 47 55 63 70 81 90 99 101 64)
    }

    fn witnessed(&self, _: &u8, _: &u8, _: &u8) -> Marks {
        MOVED.mark
    }
}

#[test]
fn every_counterexample_is_shortest_with_several_properties() {
    for threads in [1, 2] {
        let limits = Limits { threads: NonZeroUsize::new(threads).unwrap(), ..Limits::default() };
        let outcome = check(&Counter, |_| true, &limits);
        assert_eq!((outcome.states, outcome.judgements.len()), (100, 19));
        for judgement in outcome.judgements {
            let target: usize = judgement.name.parse().unwrap();
            let steps = judgement.counterexample.map(|run| run.actions.len());
            let expected = match target {
                0..100 => (Verdict::Violated, Some(target / 10 + target % 10)),
                _ => (Verdict::Holds, None),
            };
            assert_eq!((judgement.verdict, steps), expected, "{target}");
        }
    }
}
