//! The models themselves: their hashes, their reduction, and that each property can fail.

use quorate_checker::{Checkable, Limits, Verdict, check, count_by_equality};
use quorate_core::{RuleSet, height_sync::Rules};
use quorate_harness::{
    Choice, Protocol, Stage, Trace, Values,
    height_sync::{HeightSync, Keys, Machines},
};
use quorate_spec::height_sync::{PROPERTIES, Section, Settings, System, property::*};
use serde_json::json;

const SMALL: Settings = Settings {
    nodes: 3,
    byzantine: Some(1),
    byzantine_courier: true,
    heights: 1,
    band: 2,
    ticks: 1,
    freshness: 0,
    late: false,
    rounds: 0,
    moves: 1,
};

fn verdicts(model: &impl Checkable) -> Vec<Verdict> {
    check(model, |_| true, &Limits::default())
        .judgements
        .into_iter()
        .map(|one| one.verdict)
        .collect()
}

#[test]
fn hashes_tell_states_apart() {
    fn agrees(model: &impl Checkable) {
        assert_eq!(
            check(model, |claim| claim.name == REAL_QUORUM, &Limits::default()).states,
            count_by_equality(model)
        );
    }
    for byzantine_courier in [false, true] {
        let system = System::new(
            Settings { byzantine_courier, ticks: byzantine_courier.into(), ..SMALL },
            Rules::HARDENED,
            true,
        )
        .unwrap();
        agrees(&system);
        agrees(&Machines::new(system, Keys::Symbolic));
    }
}

#[test]
fn one_placement_gives_the_verdicts_of_all() {
    for (_, rules) in Rules::PRESETS {
        let [one, all] = [true, false]
            .map(|symmetry| System::new(Settings { ticks: 0, ..SMALL }, *rules, symmetry).unwrap());
        assert_eq!(verdicts(&one), verdicts(&all));
        assert_eq!((count_by_equality(&one) - 1) * 6, count_by_equality(&all) - 1);
    }
}

#[test]
fn too_many_byzantine_hosts_mislead_the_courier() {
    let settings =
        Settings { byzantine: Some(2), byzantine_courier: false, ticks: 0, moves: 2, ..SMALL };
    let system = System::new(settings, Rules::HARDENED, true).unwrap();
    assert_eq!(verdicts(&system)[0], Verdict::Violated);
    assert_eq!(verdicts(&Machines::new(system, Keys::Symbolic))[0], Verdict::Violated);
}

#[test]
fn a_simulation_can_break_each_property_and_replays() {
    let breaks = |property, switch: &str, byzantine_courier| {
        let choice = Choice { switches: [(switch.into(), false)].into(), ..Choice::default() };
        let base: Values =
            serde_json::from_value(json!({"rounds": 30, "byzantine_courier": byzantine_courier}))
                .unwrap();
        let instance = choice.instance(&HeightSync, Stage::Simulation, "test", &base).unwrap();
        let run = |seed| {
            HeightSync
                .simulate(&instance, seed, Some(property), &Limits::default())
                .unwrap()
                .violation
        };
        let trace = (0..200)
            .find_map(run)
            .unwrap_or_else(|| panic!("{property} never fails without {switch}"));
        assert!(HeightSync.replay(&trace).unwrap().violation.is_some());
    };
    let mends = [
        (AGREEMENT, "one_hash", false),
        (REAL_QUORUM, "signed_votes", true),
        (NO_HOST_BLAMED, "exact_evidence", true),
        (NO_COURIER_BLAMED, "signed_votes", false),
        (VALID_TRAFFIC, "serve_omit", false),
        (ALIGNMENT, "vouched_tip", false),
        (CONFIRMATION, "spread_votes", false),
    ];
    // Refinement takes a bug in core, and the next test has `fresh_quorum`.
    assert_eq!(mends.len() + 2, PROPERTIES.len());
    mends.into_iter().for_each(|(property, switch, forging)| breaks(property, switch, forging));
}

#[test]
fn a_simulation_sees_votes_that_were_never_fresh_together() {
    let forge = |to, nonce, host, after_ms: i64| {
        let section = Section::anchor(host, 1, 3_600_000 + after_ms);
        json!({"forge": {"to": to, "nonce": nonce, "section": section}})
    };
    let wait = |ms| json!({"wait": ms});
    let is_violated = |strict_time| {
        let switches = [("strict_time".into(), strict_time)].into();
        let base: Values = serde_json::from_value(json!({"byzantine_courier": true})).unwrap();
        let model = Choice { switches, ..Choice::default() }.instance(
            &HeightSync,
            Stage::Simulation,
            "test",
            &base,
        );
        let trace = Trace {
            version: Trace::OF_A_MODEL,
            model: model.unwrap(),
            property: FRESH_QUORUM.into(),
            start: json!({"byzantine": [3], "ahead_ms": [0, 0, 0, 0]}),
            actions: [
                forge(1, 8, 3, 0),
                wait(59_000),
                forge(0, 12, 1, 0),
                wait(30_000),
                forge(0, 8, 3, 89_000),
            ]
            .map(Into::into)
            .into(),
            loop_from: None,
            seed: None,
        };
        HeightSync.replay(&trace).unwrap().violation.is_some()
    };
    assert_eq!([false, true].map(is_violated), [true, false]);
}
