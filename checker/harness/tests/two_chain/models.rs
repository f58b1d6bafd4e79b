//! The searches and simulations of real machines.

use quorate_checker::{Limits, Verdict};
use quorate_core::{RuleSet, two_chain::Rules};
use quorate_harness::{
    CheckOptions, Checked, Choice, Instance, Protocol, Stage, SymbolicKeys, Values,
    two_chain::{
        Faults, Timeouts, TwoChain,
        scripts::{self, Script, on},
    },
};
use serde_json::{Value, json};

pub fn instance(protocol: &dyn Protocol, stage: Stage, rules: &str, settings: Value) -> Instance {
    let choice = Choice {
        rules: Some(rules.into()),
        settings: settings.as_object().unwrap().clone(),
        ..Choice::default()
    };
    choice.instance(protocol, stage, "test", &Values::new()).unwrap()
}

fn search(rules: &str, settings: Value, symmetry: bool) -> Checked {
    TwoChain
        .check(
            &instance(&TwoChain, Stage::Core, rules, settings),
            &CheckOptions { symmetry, ..CheckOptions::default() },
        )
        .unwrap()
}

fn verdicts(checked: &Checked) -> Vec<(&'static str, Verdict)> {
    checked.properties.iter().map(|property| (property.name, property.verdict)).collect()
}

#[test]
fn too_many_byzantine_nodes_fork_real_kernels_and_are_proven_guilty() {
    for (nodes, byzantine) in [(4, 2), (7, 3), (21, 9)] {
        let checked =
            search("hardened", json!({"nodes": nodes, "byzantine": byzantine, "rounds": 2}), true);
        for property in &checked.properties {
            let forks = ["agreement", "one_qc_per_round"].contains(&property.name);
            assert_eq!(
                property.verdict,
                if forks { Verdict::Violated } else { Verdict::Holds },
                "{nodes} {property:?}"
            );
            assert!(
                property.trace.iter().all(|trace| TwoChain
                    .replay(trace)
                    .unwrap()
                    .violation
                    .is_some())
            );
        }
    }
}

#[test]
fn one_qc_per_round_does_not_hold_for_want_of_any_qc() {
    for whole_nodes in [false, true] {
        let settings = json!({"nodes": 3, "byzantine": 0, "rounds": 2, "whole_nodes": whole_nodes});
        for (rules, verdict) in
            [("hardened", Verdict::Holds), ("documented", Verdict::NotApplicable)]
        {
            let verdicts = verdicts(&search(rules, settings.clone(), true));
            assert!(verdicts.contains(&("one_qc_per_round", verdict)), "{rules} {verdicts:?}");
        }
    }
}

#[test]
fn a_second_qc_is_noticed_however_old_its_round() {
    let stalled = Script::new(4, &[0, 1, 2], &[]).faulty(19, Faults::default());
    let explain = |twins| {
        let script = stalled.clone().forging(Faults::default(), &vec![on(4, 0, None); twins]);
        script.play(SymbolicKeys, Rules::HARDENED).explain("one_qc_per_round")
    };
    assert_eq!([1, 2].map(explain), [None, Some("Round 4 has two certified blocks.".into())]);
}

#[test]
fn a_plan_with_more_twins_than_can_be_named_is_cut_short() {
    let script = Script::new(4, &[1], &[]).forging(Faults::default(), &[on(1, 0, None); 300]);
    let cluster = script.play(SymbolicKeys, Rules::HARDENED);
    assert_eq!(
        cluster.network.world.pool.newest().filter(|known| known.label.round == 1).count(),
        255
    );
}

#[test]
fn a_search_that_would_be_refused_counts_as_too_large() {
    for (rules, settings) in [
        ("documented", json!({"nodes": 21, "byzantine": 9, "rounds": 2})),
        ("hardened", json!({"nodes": 13, "rounds": 1, "whole_nodes": true})),
    ] {
        let (instance, options) =
            (instance(&TwoChain, Stage::Core, rules, settings), CheckOptions::default());
        assert!(TwoChain.check(&instance, &options).is_err());
        assert!(TwoChain.too_large(&instance, &options), "{instance:?}");
    }
}

#[test]
fn a_step_with_too_many_sets_of_nodes_is_refused() {
    let refusal = |protocol: &dyn Protocol, rules, symmetry| {
        let instance = instance(protocol, Stage::Spec, rules, json!({"nodes": 64, "byzantine": 0}));
        protocol
            .check(&instance, &CheckOptions { symmetry, ..CheckOptions::default() })
            .unwrap_err()
    };
    assert!(refusal(&TwoChain, "hardened", false).message.contains("at most 12"));
    assert!(refusal(&Timeouts, "documented", true).message.contains("`reshuffle`"));
}

#[test]
fn two_twins_fork_whole_nodes() {
    let settings =
        json!({"nodes": 3, "byzantine": 1, "quorum": 2, "rounds": 4, "whole_nodes": true});
    let trace = search("hardened", settings, true).properties.swap_remove(0).trace.unwrap();
    assert!(TwoChain.replay(&trace).unwrap().violation.unwrap().contains("are both final"));
}

#[test]
fn the_kernels_reductions_change_no_verdict() {
    for (rules, _) in Rules::PRESETS {
        for settings in [json!({"rounds": 2, "restarts": 1}), json!({"rounds": 2, "byzantine": 2})]
        {
            assert_eq!(
                verdicts(&search(rules, settings.clone(), true)),
                verdicts(&search(rules, settings, false)),
                "{rules}"
            );
        }
    }
}

#[test]
fn every_script_refines_the_spec_and_hardened_withstands_it() {
    for (id, script, sign) in scripts::all() {
        for (name, rules) in Rules::PRESETS {
            let cluster = script.play(SymbolicKeys, *rules);
            for property in
                ["refinement", "no_equivocation", "two_chains_only", "finality_only_grows"]
            {
                assert_eq!(cluster.explain(property), None, "{id} {name}");
            }
            assert!(*rules != Rules::HARDENED || !sign.shows(&cluster), "{id}");
        }
    }
}

/// The finding tries this only against `hardened`.
#[test]
fn split_claims_stall_the_documented_rules_too() {
    let (_, script, sign) =
        scripts::all().into_iter().find(|(id, ..)| *id == "split-claims").unwrap();
    assert!(
        sign.shows(&script.play(SymbolicKeys, Rules { producer_votes: true, ..Rules::DOCUMENTED }))
    );
}

#[test]
fn a_run_shorter_than_the_deadline_still_shows_a_stall() {
    let settings = json!({"nodes": 4, "byzantine": 0, "crashed": 1, "rounds": 3});
    let run = |rules| {
        let instance = instance(&Timeouts, Stage::Simulation, rules, settings.clone());
        Timeouts.simulate(&instance, 0, None, &Limits::default()).unwrap()
    };
    assert_eq!(run("documented").violation.unwrap().property, "finality_in_time");
    let mended = run("hardened");
    assert!(mended.violation.is_none() && mended.steps > 3 && mended.completions > 0);
}

#[test]
fn random_runs_refine_the_spec_and_only_unmended_ones_stall() {
    for (nodes, byzantine) in [(4, 1), (7, 2)] {
        let settings = json!({"nodes": nodes, "byzantine": byzantine, "rounds": 120, "restarts": 30, "unstick_gap": 6, "short_batches": false});
        let violation = |rules: &str, property, seed| {
            let instance = instance(&Timeouts, Stage::Simulation, rules, settings.clone());
            let trace = Timeouts
                .simulate(&instance, seed, property, &Limits::default())
                .unwrap()
                .violation?;
            Timeouts.replay(&trace).unwrap().violation
        };
        for seed in 0..12 {
            assert_eq!(violation("hardened", None, seed), None, "{nodes} nodes, seed {seed}");
            assert_eq!(
                violation(Rules::PRESETS[1 + seed as usize % 3].0, Some("refinement"), seed),
                None,
                "{nodes} nodes, seed {seed}"
            );
        }
        assert!(
            (0..12).any(|seed| violation("hf16-launch", Some("finality_in_time"), seed).is_some())
        );
    }
}
