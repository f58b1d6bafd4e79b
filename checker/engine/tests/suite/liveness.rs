use quorate_checker::{
    Fairness::{Strong, Weak},
    Model, Verdict,
    stateright::Checker,
};

use crate::toy::{FAIR, LIVE, State, Toy};

/// The counterexample's states, and the index among them at which its loop begins.
fn lasso(toy: &Toy) -> (Vec<State>, usize) {
    let run = toy.judge(LIVE).counterexample.expect("a violation");
    (run.states(toy).unwrap(), run.loop_from.unwrap())
}

fn eventually_passes(toy: &Toy) -> bool {
    let checker = toy.clone().checker().spawn_bfs().join();
    assert!(checker.is_done());
    checker.discovery(LIVE).is_none()
}

#[test]
fn a_dead_end_is_caught_by_both() {
    let toy = Toy::plain(&[(0, 1), (0, 2)], &[2]);
    assert!(!eventually_passes(&toy));
    assert_eq!(lasso(&toy), (vec![0, 1], 1));
}

#[test]
fn a_cycle_that_eventually_passes_is_caught() {
    let toy = Toy::plain(&[(0, 1), (1, 2), (2, 1), (2, 3)], &[3]);
    assert!(eventually_passes(&toy));
    assert_eq!(lasso(&toy), (vec![0, 1, 2, 1], 1));
}

#[test]
fn a_self_loop_that_eventually_passes_is_caught() {
    let toy = Toy::plain(&[(0, 1), (1, 1), (1, 2)], &[2]);
    assert!(eventually_passes(&toy));
    assert_eq!(lasso(&toy), (vec![0, 1, 1], 1));
}

/// State 3 is first reached through the goal, and stateright does not look at it again.
#[test]
fn a_join_that_eventually_passes_is_caught() {
    let toy = Toy::plain(&[(0, 1), (1, 3), (0, 2), (2, 4), (4, 3)], &[1]);
    assert!(eventually_passes(&toy));
    assert_eq!(lasso(&toy), (vec![0, 2, 4, 3], 3));
}

#[test]
fn a_way_out_that_comes_and_goes_needs_strong_fairness() {
    let verdict = |exit, always_open: bool| {
        let mut steps = vec![(0, 1, FAIR), (1, 0, FAIR), (1, 2, exit)];
        steps.extend(always_open.then_some((0, 2, exit)));
        Toy::new(&steps, &[2]).judge(LIVE).verdict
    };
    assert_eq!(verdict(None, true), Verdict::Violated);
    assert_eq!(verdict(Some(Weak(1)), true), Verdict::Holds);
    assert_eq!(verdict(Some(Weak(1)), false), Verdict::Violated);
    assert_eq!(verdict(Some(Strong(1)), false), Verdict::Holds);
}

#[test]
fn a_loop_that_avoids_a_strongly_fair_exit_is_found() {
    let steps = [(0, 1, FAIR), (1, 0, FAIR), (0, 2, FAIR), (2, 0, FAIR), (1, 3, Some(Strong(1)))];
    assert_eq!(lasso(&Toy::new(&steps, &[3])), (vec![0, 2, 0], 0));
}

#[test]
fn a_run_that_reaches_the_bound_is_neither_a_violation_nor_evidence() {
    let fork = Toy::plain(&[(0, 1), (0, 2)], &[2]);
    let (at_bound, outside) = (vec![1], vec![1]);
    for toy in [Toy { at_bound, ..fork.clone() }, Toy { outside, ..fork.clone() }] {
        let judgement = toy.judge(LIVE);
        assert_eq!(judgement.verdict, Verdict::Incomplete, "{toy:?}");
        assert!(judgement.reason.unwrap().contains("bound"));
        assert!(judgement.counterexample.is_none());
    }
}

#[test]
fn the_bound_matters_only_while_the_goal_is_owed() {
    let past_the_goal = Toy { at_bound: vec![2], ..Toy::plain(&[(0, 1), (1, 2)], &[1]) };
    assert_eq!(past_the_goal.judge(LIVE).verdict, Verdict::Holds);
    let stalls_elsewhere = Toy { at_bound: vec![1], ..Toy::plain(&[(0, 1), (0, 2)], &[]) };
    assert_eq!(lasso(&stalls_elsewhere), (vec![0, 2], 1));
}

#[test]
fn a_promise_that_is_never_made_is_incomplete() {
    let line = Toy::plain(&[(0, 1)], &[1]);
    assert_eq!(line.judge(LIVE).verdict, Verdict::Holds);
    for premise in [vec![], vec![1]] {
        let judgement = Toy { premise, ..line.clone() }.judge(LIVE);
        assert_eq!(judgement.verdict, Verdict::Incomplete);
        assert!(judgement.reason.unwrap().contains("premise"));
    }
}
