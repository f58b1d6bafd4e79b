//! The fair-cycle search against the engines' own liveness checks.

use quorate_checker::{Checkable, Judgement, Limits, Verdict, check};
use quorate_spec::signature_session::{Action, Rules, System, property::COMPLETION};
use quorate_tla::{Bound, Checked, Engine, Mirrored, export_model};
use serde_json::json;

use crate::{
    altered::{Altered, Fault},
    support::Edited,
};

on_both_engines!(completion_needs_both_fairness_and_retries);

fn system(retries: bool) -> System {
    let settings = json!({"weights": [2, 2, 1], "byzantine": 1, "retries": retries});
    System::configure(Rules::HARDENED, &settings).unwrap()
}

fn completion<M: Checkable>(model: &M) -> Judgement<M> {
    check(model, |claim| claim.name == COMPLETION, &Limits::default()).judgements.remove(0)
}

fn completion_needs_both_fairness_and_retries(engine: &dyn Engine) {
    let unfair = Edited { engine, old: r"_vars /\ Fairness", new: "_vars" };
    for (fair, retries) in [(true, true), (true, false), (false, true), (false, false)] {
        let (engine, fault) =
            if fair { (engine, Fault::None) } else { (&unfair as &dyn Engine, Fault::Unfair) };
        let model = Altered::bound(Bound { name: "", model: system(retries) }, fault).model;
        let theirs = match engine.check(&export_model(&model, Some(COMPLETION)).unwrap()).unwrap() {
            Checked::Holds { .. } => Verdict::Holds,
            Checked::Violated => Verdict::Violated,
        };
        let expected = if fair && retries { Verdict::Holds } else { Verdict::Violated };
        let ours = completion(&model).verdict;
        assert_eq!((ours, theirs), (expected, expected), "fair: {fair}, retries: {retries}");
    }
}

#[test]
fn without_retries_a_lost_request_stalls_a_call_for_ever() {
    let system = system(false);
    let run = completion(&system).counterexample.unwrap();
    let end = run.states(&system).unwrap().pop().unwrap();
    let (stalled, record) = system.due(&end).unwrap();
    assert_eq!(run.loop_from, Some(run.actions.len()), "nothing fair is left to do");
    let lost = |action: &Action| matches!(*action, Action::Lose { at, peer } if at == stalled && record.waiting.contains(peer));
    assert!(run.actions.iter().any(lost), "{:?}", run.actions);
}
