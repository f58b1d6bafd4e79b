//! States whose hashes collide are still told apart, in stateright's `ActorModel` too.

use std::{borrow::Cow, num::NonZeroUsize};

use quorate_checker::{
    Engine, Limits, Section, Verdict, check, check_on, count_by_equality,
    stateright::{
        Checker, Expectation, Model,
        actor::{Actor, ActorModel, ActorModelState, Id, Out, model_timeout},
    },
};

/// It sets this many timers. One that fires changes nothing else, and the last may come back.
#[derive(Clone)]
struct Sleeper {
    timers: u8,
    snoozes: bool,
}

impl Actor for Sleeper {
    type Msg = ();
    type State = ();
    type Timer = u8;
    type Random = ();
    type Storage = ();

    fn on_start(&self, _: Id, _: &Option<()>, out: &mut Out<Self>) {
        (0..self.timers).for_each(|timer| out.set_timer(timer, model_timeout()));
    }

    fn on_timeout(&self, _: Id, _: &mut Cow<()>, timer: &u8, out: &mut Out<Self>) {
        if self.snoozes {
            out.set_timer((timer + 1) % (self.timers + 1), model_timeout());
        }
    }
}

type Sleepers = ActorModel<Sleeper>;

fn sleepers(timers: u8, snoozes: bool) -> Sleepers {
    ActorModel::new((), ()).actors([(); 2].map(|()| Sleeper { timers, snoozes })).property(
        Expectation::Sometimes,
        "a timer fires",
        |model, state| !model.init_states().contains(state),
    )
}

fn timers(state: &ActorModelState<Sleeper>) -> [usize; 2] {
    [0, 1].map(|actor| state.timers_set[actor].iter().count())
}

fn verdicts(model: &Sleepers, threads: usize) -> Vec<Verdict> {
    let limits = Limits { threads: NonZeroUsize::new(threads).unwrap(), ..Limits::default() };
    check(model, |_| true, &limits).judgements.iter().map(|one| one.verdict).collect()
}

#[test]
fn each_of_two_states_with_one_hash_is_visited() {
    let anything = sleepers(1, false).property(Expectation::Always, "anything", |_, _| true);
    assert_eq!(anything.clone().checker().spawn_dfs().join().unique_state_count(), 3);
    assert_eq!(count_by_equality(&anything), 4);
    assert_eq!(check(&anything, |_| true, &Limits::default()).states, 4);

    let model = anything
        .property(Expectation::Always, "not the first alone", |_, at| timers(at) != [1, 0])
        .property(Expectation::Always, "not the second alone", |_, at| timers(at) != [0, 1]);
    for threads in [1, 2] {
        let found = verdicts(&model, threads);
        assert_eq!(found, [Verdict::Holds, Verdict::Violated, Verdict::Violated]);
    }
    let outcome = check(&model, |_| true, &Limits::default());
    let rows = Section::of("sleepers", &model, &outcome, |name| name.into()).rows;
    assert_eq!(rows[2].counterexample.as_ref().unwrap().story.steps, ["Timeout(Id(0), 0)"]);
}

#[test]
fn liveness_tells_them_apart_too() {
    let model = sleepers(1, false)
        .property(Expectation::Eventually, "the first alone", |_, at| timers(at) == [1, 0])
        .property(Expectation::Eventually, "the second alone", |_, at| timers(at) == [0, 1])
        .property(Expectation::Eventually, "either", |_, at| timers(at)[0] != timers(at)[1]);
    assert_eq!(verdicts(&model, 1), [Verdict::Violated, Verdict::Violated, Verdict::Holds]);
}

/// Each set of timers has its own random order, so an action's index means nothing elsewhere.
#[test]
fn counterexamples_replay_although_equal_states_order_their_actions_differently() {
    let model = sleepers(4, true)
        .property(Expectation::Always, "several timers", |_, at| timers(at) != [1, 2])
        .property(Expectation::Eventually, "no timer", |_, at| timers(at) == [0, 0]);
    for _ in 0..20 {
        assert_eq!(verdicts(&model, 1), [Verdict::Violated; 2]);
    }
}

#[test]
fn a_sometimes_property_that_is_never_true_makes_the_claims_incomplete() {
    let model = sleepers(1, false).property(Expectation::Always, "anything", |_, _| true);
    let owing = model
        .clone()
        .property(Expectation::Sometimes, "two timers", |_, at| timers(at).contains(&2));
    let judgement = check(&owing, |_| true, &Limits::default()).judgements.remove(0);
    assert_eq!(judgement.reason.unwrap(), "never reached: two timers");
    let crowded = (0..63).fold(model, |model, number| {
        model.property(Expectation::Sometimes, number.to_string().leak(), |_, _| true)
    });
    assert_eq!(verdicts(&crowded, 1), [Verdict::Incomplete]);
}

#[test]
fn stateright_gives_no_pass_to_a_model_whose_states_it_may_confuse() {
    let model = sleepers(1, false).property(Expectation::Always, "anything", |_, _| true).property(
        Expectation::Eventually,
        "silence",
        |_, at| timers(at) == [0, 0],
    );
    let outcome = check_on(Engine::Stateright, &model, |_| true, &Limits::default());
    assert!(outcome.judgements.iter().all(|one| one.verdict == Verdict::Incomplete));
    assert_eq!(
        outcome.judgements[1].reason.as_ref().unwrap(),
        "stateright counts 3 states, and not 4"
    );
}
