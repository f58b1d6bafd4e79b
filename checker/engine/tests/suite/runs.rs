//! Replaying and shrinking runs.

use std::sync::{Arc, atomic::AtomicBool};

use quorate_checker::{
    Fairness::{Strong, Weak},
    Limits, Run, RunError, shrink,
};

use crate::toy::{FAIR, LIVE, SAFE, Toy};

/// Replays the steps with these indices.
fn violates(toy: &Toy, name: &str, steps: &[usize], from: Option<usize>) -> Result<bool, RunError> {
    let actions = steps.iter().map(|&index| toy.steps[index]).collect();
    Run { start: 0, actions, loop_from: from }.violates(toy, &toy.test(name))
}

#[test]
fn what_is_no_run_of_the_model_is_refused() {
    let toy = Toy { bad: vec![2], ..Toy::plain(&[(0, 1), (1, 2)], &[]) };
    assert_eq!(violates(&toy, SAFE, &[0, 1], None), Ok(true));
    assert_eq!(violates(&toy, SAFE, &[0], None), Ok(false));
    assert_eq!(violates(&toy, SAFE, &[1], None), Err(RunError::NotEnabled(0)));
    assert_eq!(violates(&toy, LIVE, &[0, 1], Some(0)), Err(RunError::OpenLoop));
    assert_eq!(violates(&toy, LIVE, &[0, 1], Some(9)), Err(RunError::OpenLoop));
    let bounded = Toy { outside: vec![2], ..toy };
    assert_eq!(violates(&bounded, SAFE, &[0, 1], None), Err(RunError::NotEnabled(1)));
}

#[test]
fn a_lasso_violates_only_if_it_is_fair_and_owes_the_goal() {
    let with_exit =
        |exit| Toy::new(&[(0, 1, FAIR), (1, 2, FAIR), (2, 1, FAIR), (2, 3, exit)], &[3]);
    let toy = with_exit(Some(Weak(1)));
    let round = |toy: &Toy| violates(toy, LIVE, &[0, 1, 2], Some(1)).unwrap();
    assert!(round(&toy));
    assert!(!round(&with_exit(Some(Strong(1)))));
    assert!(!round(&Toy { goal: vec![2], premise: vec![1], ..toy.clone() }));
    assert!(!round(&Toy { premise: vec![], ..toy.clone() }));
    assert!(!round(&Toy { at_bound: vec![2], ..toy.clone() }));
    assert_eq!(violates(&toy, LIVE, &[0, 1, 2], None), Ok(false), "it is finite");
    assert_eq!(violates(&toy, LIVE, &[0], Some(1)), Ok(false), "it stops with a step owed");
}

#[test]
fn shrinking_keeps_just_what_the_failure_needs() {
    let needed = [3, 41, 42, 99];
    let fails = |actions: &[u32]| needed.iter().all(|one| actions.contains(one));
    assert_eq!(shrink((0..100).collect(), &Limits::default(), fails), needed);
    assert_eq!(shrink(vec![1, 2, 3], &Limits::default(), |_| true), [0; 0]);
}

/// Each action can go only once the one before it has gone, so one pass is not enough.
#[test]
fn shrinking_goes_on_until_no_single_action_can_go() {
    let all = [1, 2, 3, 4, 5, 6];
    let fails = |rest: &[u32]| rest.len() >= 4 && all.ends_with(rest);
    assert_eq!(shrink(all.into(), &Limits::default(), fails), [3, 4, 5, 6]);
}

#[test]
fn an_interrupt_ends_shrinking() {
    let limits = Limits { interrupted: Arc::new(AtomicBool::new(true)), ..Limits::default() };
    assert_eq!(shrink(vec![1, 2, 3], &limits, |_| true), [1, 2, 3]);
}

#[test]
fn a_long_story_keeps_all_its_steps_and_the_frames_of_the_last() {
    use quorate_checker::{Frame, Story, serde_json::json};
    let frame = |step| Frame { variables: json!({"step": step}), ..Frame::default() };
    for length in [0, 1, Story::MOST_PICTURED, Story::MOST_PICTURED + 1, Story::MOST_PICTURED + 7] {
        let mut story = Story::new(String::new(), frame(0));
        (1..=length).for_each(|step| story.push(step.to_string(), length - step, || frame(step)));
        let first = length.saturating_sub(Story::MOST_PICTURED);
        assert!(story.frames.iter().cloned().eq((first..=length).map(frame)), "{length}");
        assert_eq!((story.steps.len(), story.to_itf().is_some()), (length, first == 0));
    }
}
