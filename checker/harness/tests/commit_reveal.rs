//! Both levels of commit-reveal draws, searched and simulated.

use std::collections::BTreeSet;

use quorate_checker::{Checkable, Limits, Verdict, Verdict::*, check, count_by_equality};
use quorate_core::RuleSet;
use quorate_harness::{
    Choice, Protocol, Seed, Stage, Values,
    commit_reveal::{CommitReveal, Machines, Session, colluding_checkers},
    network::{Action, Conduct, Deed, Fault, Roles, Run, Spell, Start},
};
use quorate_spec::{
    NodeSet,
    commit_reveal::{Rules, Settings, System, property::*},
};
use serde_json::json;

fn system(settings: serde_json::Value, rules: Rules) -> System {
    System::new(serde_json::from_value(settings).unwrap(), rules).unwrap()
}

fn judged<M: Checkable>(model: &M, verdict: Verdict) -> BTreeSet<&'static str> {
    let judgements = check(model, |_| true, &Limits::default()).judgements;
    judgements.iter().filter(|one| one.verdict == verdict).map(|one| one.name).collect()
}

#[test]
fn each_mend_guards_the_same_properties_at_both_levels() {
    let (draw, rotation) = (json!({}), json!({"rotation": true, "nodes": 12}));
    for (switch, settings, lost) in [
        ("bound_commitments", &draw, &[NO_CHOICE][..]),
        ("silence_forfeits", &draw, &[SILENCE_ATTRIBUTED]),
        (
            "durable_draw",
            &draw,
            &[NO_CHOICE, SAME_OUTCOME, ONE_VERDICT, SILENCE_ATTRIBUTED, NO_FALSE_BLAME],
        ),
        ("coprime_shift", &rotation, &[HONEST_PARTNER, HONEST_SHARE]),
    ] {
        let system = system(settings.clone(), Rules::HARDENED.with_switch(switch, false).unwrap());
        let lost: BTreeSet<_> = lost.iter().copied().collect();
        assert_eq!(judged(&system, Violated), lost, "{switch}");
        assert_eq!(judged(&Machines(system), Violated), lost, "{switch}");
    }
}

#[test]
fn the_documented_machines_refine_their_spec() {
    for settings in [
        json!({"nonces": true, "restarts": 0}),
        json!({"restarts": 0, "draws": 2}),
        json!({"timely": false}),
    ] {
        assert!(judged(&Machines(system(settings, Rules::DOCUMENTED)), Holds).contains(REFINEMENT));
    }
}

#[test]
fn only_blame_needs_the_timing_assumption() {
    let machines = Machines(system(json!({"timely": false}), Rules::HARDENED));
    assert_eq!(judged(&machines, Violated), [NO_FALSE_BLAME].into());
}

#[test]
fn rules_that_blame_nobody_get_no_credit_for_it() {
    let documented = system(json!({"restarts": 0}), Rules::DOCUMENTED);
    assert_eq!(judged(&documented, NotApplicable), [NO_FALSE_BLAME].into());
}

#[test]
fn the_rotation_bears_just_under_a_third() {
    for nodes in 2..=16 {
        let with = |byzantine| {
            system(
                json!({"rotation": true, "nodes": nodes, "byzantine": byzantine}),
                Rules::HARDENED,
            )
        };
        let both = BTreeSet::from([HONEST_PARTNER, HONEST_SHARE]);
        assert_eq!(judged(&with((nodes - 1) / 3), Holds), both, "{nodes}");
        assert_eq!(judged(&with((nodes - 1) / 3 + 1), Violated), both, "{nodes}");
    }
}

#[test]
fn no_two_states_share_a_fingerprint() {
    fn compare(model: &impl Checkable) {
        assert_eq!(check(model, |_| true, &Limits::default()).states, count_by_equality(model));
    }
    for settings in [json!({}), json!({"rotation": true, "nodes": 9})] {
        let system = system(settings, Rules::HARDENED);
        compare(&system);
        compare(&Machines(system));
    }
}

#[test]
fn no_search_owes_a_witness_that_its_settings_rule_out() {
    for bits in 0..32 {
        let [rotation, nonces, timely, restart, opposed] =
            std::array::from_fn(|bit| bits >> bit & 1 == 1);
        let (restarts, nodes) = (restart.into(), if opposed { 4 } else { 1 });
        let settings = Settings { rotation, nonces, timely, restarts, nodes, ..Default::default() };
        for (name, rules) in Rules::PRESETS {
            let system = System::new(settings, *rules).unwrap();
            assert_eq!(judged(&system, Incomplete), [].into(), "{name}, {settings:?}");
        }
    }
}

#[test]
fn a_simulation_repeats_and_its_violations_replay() {
    let simulate = |rules: &str, settings: serde_json::Value, seed| {
        let settings = serde_json::from_value(settings).unwrap();
        let choice = Choice { rules: Some(rules.into()), settings, ..Choice::default() };
        let instance = choice.instance(&CommitReveal, Stage::Simulation, "", &Values::new());
        CommitReveal.simulate(&instance.unwrap(), seed, None, &Limits::default()).unwrap()
    };
    for settings in [json!({"draws": 40, "restarts": 1}), json!({"rotation": true})] {
        let run = simulate("hardened", settings.clone(), 1);
        assert!(run.violation.is_none() && run.completions >= 32, "{run:?}");
        assert_eq!(run, simulate("hardened", settings.clone(), 1));
        assert_ne!(run.digest, simulate("hardened", settings.clone(), 2).digest);
        let trace =
            (0..20).find_map(|seed| simulate("documented", settings.clone(), seed).violation);
        assert!(CommitReveal.replay(&trace.unwrap()).unwrap().violation.is_some());
    }
}

#[test]
fn a_simulation_can_break_each_property_of_a_draw() {
    let unmended =
        |switch: &str| Choice { switches: [(switch.into(), false)].into(), ..Choice::default() };
    let untimely = Choice {
        settings: serde_json::from_value(json!({"timely": false})).unwrap(),
        ..Choice::default()
    };
    let base: Values = serde_json::from_value(json!({"draws": 64, "restarts": 4})).unwrap();
    for (property, choice) in [
        (NO_CHOICE, unmended("bound_commitments")),
        (SILENCE_ATTRIBUTED, unmended("silence_forfeits")),
        (SAME_OUTCOME, unmended("durable_draw")),
        (ONE_VERDICT, unmended("durable_draw")),
        (NO_FALSE_BLAME, untimely),
    ] {
        let instance = choice.instance(&CommitReveal, Stage::Simulation, "", &base).unwrap();
        let run = |seed| CommitReveal.simulate(&instance, seed, Some(property), &Limits::default());
        let trace = (0..50).find_map(|seed| run(seed).unwrap().violation).expect(property);
        assert!(CommitReveal.replay(&trace).unwrap().violation.is_some(), "{property}");
    }
}

#[test]
fn parties_that_never_hear_each_other_make_no_progress() {
    let stall = |for_ms| {
        let spell = Spell { nodes: NodeSet::first(1), fault: Fault::Apart, for_ms };
        let actions = vec![Action { at_ms: 0, deed: Deed::Spell(spell) }];
        let start = Start { roles: Roles::default(), seed: Seed(0), rounds: 20 };
        let session = Session::new(system(json!({}), Rules::HARDENED));
        let run = Run::scripted(session, Conduct::with_delay(100), start, actions);
        let mut run = run.judging(&["progress"], None);
        run.finish(&Limits::default());
        run.violation.map(|(property, _)| property)
    };
    assert_eq!([Some(20_000), None].map(stall), [None, Some("progress")]);
}

#[test]
fn each_further_header_is_another_try_for_the_drawer() {
    for headers in 1..=5 {
        let expected = 1_000.0 * (1.0 - (22.0_f64 / 31.0).powi(headers as i32));
        let counted = colluding_checkers(Rules::HARDENED, headers);
        assert!((counted as f64 - expected).abs() < 50.0, "{headers}: {counted}, {expected}");
    }
}
