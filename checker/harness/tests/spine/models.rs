use quorate_checker::{Checkable, Limits, Model, Verdict, Verdict::*, check, count_by_equality};
use quorate_core::spine::Params;
use quorate_harness::{
    Choice, Protocol, Simulated, Stage, Values,
    spine::{Nodes, Spine},
};
use quorate_spec::spine::{Rules, Settings, System, Turns, guards, property::*};
use serde_json::{Value, json};

const LAPSING: Rules = Rules { lapsing_promise: true, ..Rules::DOCUMENTED };
const REFUSING: Rules = Rules { refusals_release: true, ..Rules::DOCUMENTED };

pub fn settings(settings: Value) -> Settings {
    serde_json::from_value(settings).unwrap()
}

pub fn verdict<M: Checkable>(model: &M, property: &str) -> Verdict {
    check(model, |claim| claim.name == property, &Limits::default()).judgements[0].verdict
}

pub fn of_spec(given: Value, rules: Rules, property: &str) -> Verdict {
    verdict(&System::new(settings(given), rules, true).unwrap(), property)
}

#[test]
fn eleven_seats_bear_four_byzantine_ones_and_not_five() {
    for (byzantine, expected) in [(4, Holds), (5, Violated)] {
        let given = json!({"byzantine": byzantine, "rounds": 2});
        assert_eq!(of_spec(given, Rules::HARDENED, AGREEMENT), expected, "{byzantine}");
    }
    // Without the fallback, the documented rules bear as many.
    assert_eq!(
        of_spec(json!({"byzantine": 4, "fallback": false}), Rules::DOCUMENTED, AGREEMENT),
        Holds
    );
    assert_eq!(of_spec(json!({"byzantine": 0}), Rules::DOCUMENTED, FULL_BAR), Violated);
}

#[test]
fn a_provisional_parent_would_break_agreement() {
    let with = |heights| json!({"provisional_parents": true, "heights": heights, "rounds": 1});
    assert_eq!(of_spec(with(1), Rules::HARDENED, AGREEMENT), Holds);
    assert_eq!(of_spec(with(2), Rules::HARDENED, AGREEMENT), Violated);
}

#[test]
fn progress_needs_a_full_bar_of_honest_seats() {
    for (byzantine, expected) in [(1, Holds), (2, NotApplicable)] {
        let given =
            json!({"heals": true, "nodes": 4, "floor": 3, "byzantine": byzantine, "rounds": 1});
        assert_eq!(of_spec(given, Rules::HARDENED, PROGRESS), expected);
    }
}

#[test]
fn the_reductions_keep_every_verdict() {
    for rules in [Rules::HARDENED, Rules::DOCUMENTED, LAPSING, REFUSING] {
        for (nodes, byzantine, rounds, fallback) in
            [(4, 1, 2, false), (4, 2, 2, false), (5, 1, 1, true), (3, 0, 2, false)]
        {
            let given = Settings {
                nodes,
                byzantine: Some(byzantine),
                floor: 2,
                heights: 1,
                rounds,
                fallback,
                ..Settings::default()
            };
            for property in [AGREEMENT, FULL_BAR] {
                let [reduced, whole] = [true, false]
                    .map(|reduce| verdict(&System::new(given, rules, reduce).unwrap(), property));
                assert!(
                    reduced == whole && whole != Incomplete,
                    "{rules:?}, {given:?}: {reduced}, {whole}"
                );
            }
        }
    }
}

#[test]
fn real_nodes_agree_with_the_spec_with_and_without_reductions() {
    for (rules, nodes, byzantine, rounds, expected) in [
        (Rules::HARDENED, 3, 0, 1, Holds),
        (Rules::HARDENED, 3, 1, 1, Violated),
        (Rules::HARDENED, 4, 3, 1, Violated),
        (Rules::DOCUMENTED, 4, 1, 1, Holds),
        (LAPSING, 3, 0, 2, Violated),
    ] {
        let given = Settings {
            nodes,
            byzantine: Some(byzantine),
            floor: 2,
            heights: 1,
            rounds,
            fallback: false,
            ..Settings::default()
        };
        assert_eq!(verdict(&System::new(given, rules, true).unwrap(), AGREEMENT), expected);
        for reduce in [true, false] {
            assert_eq!(
                verdict(&Nodes::new(given, rules, reduce), AGREEMENT),
                expected,
                "{given:?}"
            );
        }
    }
}

#[test]
fn nodes_refine_the_spec_under_every_promise() {
    let given =
        settings(json!({"nodes": 4, "floor": 3, "heights": 1, "rounds": 2, "fallback": false}));
    for (rules, agreement) in
        [(Rules::DOCUMENTED, Holds), (LAPSING, Violated), (REFUSING, Violated)]
    {
        let nodes = Nodes::new(given, rules, true);
        let limits = Limits { max_states: 3_000, ..Limits::default() };
        let judge = |name| check(&nodes, |claim| claim.name == name, &limits).judgements[0].verdict;
        assert_eq!(judge(AGREEMENT), agreement, "{rules:?}");
        // A broken promise has too many states to search them all.
        let refinement = judge(REFINEMENT);
        assert!(
            refinement == Holds || refinement == Incomplete && agreement == Violated,
            "{rules:?}"
        );
    }
}

#[test]
fn the_monitor_notices_nodes_that_run_other_rules() {
    let given =
        settings(json!({"nodes": 4, "floor": 2, "heights": 1, "rounds": 2, "fallback": false}));
    let late = Settings { nodes: 5, rounds: 1, fallback: true, ..given };
    let finalising = Rules { provisional_fallback: true, ..Rules::DOCUMENTED };
    let locking = Rules { locking: true, ..Rules::DOCUMENTED };
    for (settings, rules, node_rules) in [
        (given, Rules::DOCUMENTED, LAPSING),
        (given, Rules::DOCUMENTED, REFUSING),
        (Settings { rounds: 1, ..given }, locking, Rules::DOCUMENTED),
        (late, finalising, Rules::DOCUMENTED),
    ] {
        let nodes = Nodes::straying(settings, rules, node_rules);
        assert_eq!(verdict(&nodes, REFINEMENT), Violated, "{node_rules:?} for {rules:?}");
    }
    assert_eq!(verdict(&Nodes::new(late, Rules::DOCUMENTED, true), FULL_BAR), Violated);
}

#[test]
fn no_two_spine_states_share_a_fingerprint() {
    fn compare(model: &impl Checkable) {
        assert_eq!(check(model, |_| true, &Limits::default()).states, count_by_equality(model));
    }
    let given = settings(json!({"nodes": 4, "floor": 3, "heights": 1, "rounds": 1}));
    compare(
        &System::new(Settings { rounds: 2, heights: 2, ..given }, Rules::HARDENED, true).unwrap(),
    );
    compare(&System::new(Settings { heals: true, ..given }, Rules::HARDENED, false).unwrap());
    compare(&Turns::new(given, Rules::HARDENED).unwrap());
    let nodes = Nodes::new(given, Rules::HARDENED, true);
    compare(&nodes);
    assert_eq!(nodes.init_states().len(), 1);
}

#[test]
fn core_and_spec_have_the_same_bars() {
    for rules in [Rules::HARDENED, Rules::DOCUMENTED] {
        for (seats, floor) in (1..=200).flat_map(|seats| [(seats, 1), (seats, 5)]) {
            let params = Params { floor: floor as u32, ..Params::MAINNET };
            assert_eq!(params.full_bar(rules, seats), guards::full_bar(rules, seats, floor));
            assert_eq!(
                params.fallback_bar(rules, seats),
                guards::fallback_bar(rules, seats, floor)
            );
        }
    }
}

/// Under `hardened`, with at most one switch turned off.
fn simulate(off: Option<&str>, settings: Value, property: Option<&str>, seed: u64) -> Simulated {
    let settings = serde_json::from_value(settings).unwrap();
    let switches = off.map(|name| (name.into(), false)).into_iter().collect();
    let choice = Choice { switches, settings, ..Choice::default() };
    let instance = choice.instance(&Spine, Stage::Simulation, "", &Values::new()).unwrap();
    Spine.simulate(&instance, seed, property, &Limits::default()).unwrap()
}

#[test]
fn networks_of_eleven_and_of_a_hundred_keep_storing_blocks() {
    for (nodes, honest, runs) in [(11, 8, 12), (100, 67, 1)] {
        let given = json!({"nodes": nodes, "heights": 3, "restarts": 6, "replaced_key": true});
        for seed in 0..runs {
            let run = simulate(None, given.clone(), None, seed);
            assert!(run.violation.is_none() && run.completions >= honest, "{seed}: {run:?}");
        }
    }
    let run = |seed| simulate(None, json!({}), None, seed);
    assert!(run(1) == run(1) && run(1).digest != run(2).digest);
}

#[test]
fn a_simulation_finds_each_kind_of_violation_and_replays_it() {
    for (off, given, property) in [
        (Some("locking"), json!({"byzantine": 0}), PROGRESS),
        (Some("provisional_fallback"), json!({}), FULL_BAR),
        (Some("header_identity"), json!({}), PROGRESS),
        (None, json!({"byzantine": 5}), AGREEMENT),
    ] {
        let trace =
            (0..100).find_map(|seed| simulate(off, given.clone(), Some(property), seed).violation);
        assert!(Spine.replay(&trace.expect(property)).unwrap().violation.is_some());
    }
}
