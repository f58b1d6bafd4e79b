//! The searches themselves: that they count right, that their reductions lose nothing, and that
//! they find what arithmetic says is there.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use quorate_checker::{Checkable, Kind, Limits, Verdict, check, count_by_equality};
use quorate_harness::{
    CheckOptions, Checked, Choice, Instance, Protocol, Stage, Values,
    signature_session::{CoreModel, Event, SignatureSession, committee},
};
use quorate_spec::signature_session::{InTurns, System};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

const RULE_SETS: [&str; 3] = ["hardened", "documented", "deployed"];

pub(crate) fn instance(stage: Stage, rules: &str, settings: &Value) -> Instance {
    let choice = Choice {
        rules: Some(rules.into()),
        settings: settings.as_object().unwrap().clone(),
        ..Choice::default()
    };
    choice.instance(&SignatureSession, stage, "test", &Values::new()).unwrap()
}

fn search(instance: &Instance, property: Option<&str>, symmetry: bool) -> Checked {
    let options =
        CheckOptions { property: property.map(String::from), symmetry, ..CheckOptions::default() };
    SignatureSession.check(instance, &options).unwrap()
}

fn verdicts(checked: &Checked) -> BTreeMap<&'static str, Verdict> {
    checked.properties.iter().map(|property| (property.name, property.verdict)).collect()
}

#[test]
fn every_model_counts_its_states_as_equality_does() {
    fn agree<M: Checkable>(model: &M) {
        let counted = count_by_equality(model);
        assert!(counted > 500, "{counted}");
        for kind in
            model.claims().iter().map(|claim| claim.kind() == Kind::Safety).collect::<BTreeSet<_>>()
        {
            assert_eq!(
                check(model, |claim| (claim.kind() == Kind::Safety) == kind, &Limits::default())
                    .states,
                counted
            );
        }
    }
    let spec = json!({"nodes": 3, "byzantine": 0, "weights": [2, 2, 1], "sessions": 2, "cancels": 1, "keep": 0, "candidates": 1});
    let spec = committee(&instance(Stage::Spec, "hardened", &spec)).unwrap();
    agree(&System::new(spec.clone()).unwrap());
    agree(&System::focused(spec.clone(), true).unwrap());
    agree(&InTurns::new(spec, true).unwrap());
    agree(
        &CoreModel::new(
            committee(&instance(Stage::Core, "hardened", &json!({"restarts": 1}))).unwrap(),
            true,
        )
        .unwrap(),
    );
}

/// Also compares one observer with all, the other bound that the default scenarios lean on.
#[test]
fn reductions_change_no_verdict() {
    let spec = [
        json!({}),
        json!({"nodes": 3, "byzantine": 1, "heights": 2}),
        json!({"byzantine": 2}),
        json!({"weights": [3, 2, 1], "byzantine": 1, "restarts": 1}),
        json!({"nodes": 3, "byzantine": 0, "restarts": 3, "candidates": 2}),
        json!({"weights": [2, 1, 1], "byzantine": 0, "crashed": 1, "sessions": 2, "cancels": 1}),
        json!({"nodes": 2, "byzantine": 0, "heights": 2, "restarts": 1, "retries": false}),
        json!({"nodes": 3, "byzantine": 1, "sessions": 2, "replaced": 1}),
        json!({"nodes": 3, "byzantine": 0, "sessions": 2, "replaced": 1, "exclusive": true, "heights": 2, "candidates": 1}),
    ];
    let core = [
        json!({"weights": [2, 2, 1], "cached": 2}),
        json!({"nodes": 2, "byzantine": 0, "restarts": 2}),
        json!({"nodes": 2, "byzantine": 0, "sessions": 2, "cancels": 1, "cached": 0, "polling": false}),
        json!({"nodes": 3, "byzantine": 0, "retries": false, "cached": 1}),
    ];
    let bounds =
        spec.iter().map(|one| (Stage::Spec, one)).chain(core.iter().map(|one| (Stage::Core, one)));
    let mut outcomes = BTreeSet::new();
    for ((stage, settings), rules) in bounds.flat_map(|bound| RULE_SETS.map(|rules| (bound, rules)))
    {
        let reduced = verdicts(&search(&instance(stage, rules, settings), None, true));
        let mut whole = settings.clone();
        whole["observers"] = 4.into();
        let whole = instance(stage, rules, &whole);
        assert_eq!(reduced, verdicts(&search(&whole, None, false)), "{stage} {rules} {settings}");
        for alone in ["agreement", "single_candidate"] {
            let verdict = search(&instance(stage, rules, settings), Some(alone), true).verdict();
            assert_eq!(verdict, reduced[alone], "{alone} {stage} {rules} {settings}");
        }
        outcomes.extend(reduced.into_values());
    }
    assert_eq!(outcomes, [Verdict::NotApplicable, Verdict::Holds, Verdict::Violated].into());
}

/// Whether for some `byzantine` nodes, the rest split into two groups that each reach the
/// threshold with them.
fn can_fork(weights: &[u64], byzantine: usize) -> bool {
    let total: u64 = weights.iter().sum();
    (0..3_usize.pow(weights.len() as u32)).any(|code| {
        let side = |node: usize| code / 3_usize.pow(node as u32) % 3;
        let on = |wanted| (0..weights.len()).filter(move |&node| side(node) == wanted);
        let weight = |wanted| on(wanted).map(|node| weights[node]).sum::<u64>();
        on(0).count() == byzantine
            && [1, 2].iter().all(|&group| 3 * (weight(0) + weight(group)) > 2 * total)
    })
}

#[test]
fn agreement_fails_exactly_when_the_weights_allow_a_fork() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut forks = [0, 0];
    for _ in 0..150 {
        let heaviest = [2, 5, 40][random.random_range(0..3)];
        let mut weights: Vec<u64> =
            (0..random.random_range(1..=7)).map(|_| random.random_range(0..=heaviest)).collect();
        weights[0] += 1;
        let byzantine = random.random_range(0..=weights.len().min(3));
        let settings =
            json!({"weights": weights, "byzantine": byzantine}).as_object().unwrap().clone();
        let expected = can_fork(&weights, byzantine);
        forks[usize::from(expected)] += 1;
        for instance in (Choice { settings, ..Choice::default() })
            .instances(&SignatureSession, Stage::Spec)
            .unwrap()
        {
            let expected = if expected { Verdict::Violated } else { Verdict::Holds };
            assert_eq!(
                search(&instance, Some("agreement"), true).verdict(),
                expected,
                "{instance:?}"
            );
        }
    }
    assert!(forks.iter().all(|count| *count > 30), "{forks:?}");
}

/// Whether a quorum of each set, or two of one, can share nothing but `byzantine` nodes.
fn sets_can_fork(weights: &[u64], sets: [Range<usize>; 2], byzantine: u32) -> bool {
    let weight = |set: &Range<usize>, nodes: u32| -> u64 {
        set.clone().filter(|node| nodes >> node & 1 == 1).map(|node| weights[node]).sum()
    };
    let is_quorum =
        |nodes: &u32| sets.iter().any(|set| 3 * weight(set, *nodes) > 2 * weight(set, u32::MAX));
    let quorums = || (0..1 << weights.len()).filter(is_quorum);
    quorums().any(|one| quorums().any(|other| (one & other).count_ones() <= byzantine))
}

#[test]
fn two_sets_agree_on_a_seqno_just_if_their_quorums_share_an_honest_node() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let mut outcomes = BTreeSet::new();
    for round in 0..60 {
        let (nodes, heaviest) = (random.random_range(3..=6), [1, 4][round % 2]);
        let weights: Vec<u64> = (0..nodes).map(|_| random.random_range(1..=heaviest)).collect();
        let (replaced, byzantine) = (random.random_range(1..=nodes / 2), random.random_range(0..2));
        let sets = [0..nodes - replaced, replaced..nodes];
        let alone = sets.iter().any(|one| can_fork(&weights[one.clone()], byzantine as usize));
        let together = sets_can_fork(&weights, sets, byzantine);
        outcomes.insert((alone, together));
        for (exclusive, heights, forks) in [(true, 2, alone), (false, 1, together)] {
            let settings = json!({
                "weights": weights, "byzantine": byzantine, "sessions": 2, "heights": heights,
                "replaced": replaced, "exclusive": exclusive,
            });
            let checked =
                search(&instance(Stage::Spec, "hardened", &settings), Some("agreement"), true);
            let expected = if forks { Verdict::Violated } else { Verdict::Holds };
            assert_eq!(checked.verdict(), expected, "{settings}");
        }
    }
    assert_eq!(outcomes, [(false, false), (false, true), (true, true)].into());
}

#[test]
fn no_search_owes_a_witness_that_its_settings_rule_out() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for round in 0..400 {
        let nodes = random.random_range(1..=3);
        let weights: Vec<u64> =
            (0..nodes).map(|_| [0, 1, 1, 1, 2, 9][random.random_range(0..6)]).collect();
        let byzantine = random.random_range(0..=nodes);
        let mut settings = json!({
            "weights": weights,
            "byzantine": byzantine,
            "crashed": random.random_range(0..=nodes - byzantine) * random.random_range(0..2),
            "candidates": random.random_range(1..=2),
            "keep": random.random_range(0..2),
            "cache_slots": random.random_range(0..2),
            "permits": random.random_range(1..3),
            "cached": random.random_range(0..2),
            "polling": random.random_bool(0.5),
            "retries": random.random_bool(0.8),
            "restarts": u8::from(round % 3 == 0),
            "cancels": u8::from(round % 5 < 2),
        });
        if round % 4 == 1 && nodes < 3 {
            settings[["sessions", "heights"][round / 4 % 2]] = 2.into();
        }
        if round % 8 == 1 {
            settings["replaced"] = (nodes / 2).into();
            settings["exclusive"] = (round % 16 == 1).into();
        }
        for stage in [Stage::Spec, Stage::Core] {
            let rules = RULE_SETS[round % 7 % 3];
            for property in search(&instance(stage, rules, &settings), None, true).properties {
                assert_ne!(
                    property.verdict,
                    Verdict::Incomplete,
                    "{stage} {rules} {settings} {property:?}"
                );
            }
        }
    }
}

#[test]
fn the_default_scenarios_together_owe_every_guard() {
    let instances = Choice::default().instances(&SignatureSession, Stage::Core).unwrap();
    let mut owed = 0;
    for instance in &instances {
        assert!(!SignatureSession.too_large(instance, &CheckOptions::default()), "{instance:?}");
        let claims = CoreModel::new(committee(instance).unwrap(), true).unwrap().claims();
        let refinement = claims.iter().find(|claim| claim.name == "refinement").unwrap();
        owed |= refinement.witnesses.iter().fold(0, |marks, witness| marks | witness.mark);
    }
    let spared: Vec<_> = Event::among(!owed).collect();
    use Event::*;
    let needing_a_careless_host =
        [Opened, RepeatedKey, SessionExists, InvalidKey, WeakKey, NotAMember, OverlayTaken];
    assert_eq!(
        spared,
        [&needing_a_careless_host[..], &[Exhausted, NoTarget, Unspecified]].concat()
    );
}

#[test]
fn without_retries_a_call_stalls_and_the_story_says_how() {
    for stage in [Stage::Spec, Stage::Core] {
        let checked = search(
            &instance(stage, "hardened", &json!({"retries": false})),
            Some("completion"),
            true,
        );
        let trace = checked.properties[0].trace.as_ref().expect("a violation");
        let story = SignatureSession.replay(trace).unwrap();
        assert!(
            story.steps.len() < 15 && story.steps.iter().any(|step| step.contains("request")),
            "{story:?}"
        );
        assert!(story.violation.unwrap().contains("never completes"));
        assert_eq!(
            story.loop_from < Some(story.steps.len()),
            stage == Stage::Core,
            "only real machines go on"
        );
    }
}
