//! Fast sync: single joiners in scripts, searches, and simulations.

use proptest::{
    collection::vec,
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed, TestRunner},
};
use quorate_checker::{Checkable, Limits, Verdict, check, count_by_equality};
use quorate_core::{
    Machine, RuleSet,
    ed25519::Dalek,
    fast_sync::{Input, Joiner, Output, holders},
};
use quorate_harness::{
    Choice, Protocol, RealKeys, Simulated, Stage,
    fast_sync::{Archive, FastSync, Machines, scripts, simulated_lives},
};
use quorate_spec::fast_sync::{Rules, System, property::*};
use serde_json::{Value, json};

const DOWNLOAD: &str = "request_chunk 0, request_chunk 1; save_chunk 0; save_chunk 1, hash_file";

#[track_caller]
fn differs(script: &str, hardened: &str, documented: &str) {
    let transcripts = [Rules::HARDENED, Rules::DOCUMENTED]
        .map(|rules| scripts::named(script).play(rules, 0).transcript());
    assert_eq!(
        transcripts,
        [hardened, documented].map(|expected| expected.replace("DOWNLOAD", DOWNLOAD))
    );
}

#[track_caller]
fn both(script: &str, expected: &str) {
    differs(script, expected, expected);
}

#[test]
fn a_joiner_starts_only_when_it_has_something_to_gain() {
    both(
        "edge/when-to-start",
        "refused no_manifest; refused not_behind; refused no_manifest; refused no_peers; request_chunk 0, request_chunk 1",
    );
}

#[test]
fn a_joiner_needs_a_recent_pin() {
    both(
        "edge/pin-ahead",
        "refused pin_not_reached; request_chunk 0; save_chunk 0, hash_file; stage; ask 3; adopt 340 true; synced 340",
    );
    differs("edge/stale-pin", "refused stale_pin", "request_chunk 0, request_chunk 1");
    differs(
        "finding/h7-retired-keys",
        "refused no_pin",
        "DOWNLOAD; stage; ask 3; adopt 100 true; fetch_block 101",
    );
    differs(
        "edge/conflicting-spines",
        "conflict; refused halted",
        "blocks_refused lighter; request_chunk 0, request_chunk 1",
    );
}

#[test]
fn a_conflict_halts_a_joiner_that_has_begun() {
    differs(
        "edge/conflict-while-fetching",
        "request_chunk 0, request_chunk 1; conflict; refused halted; refused halted",
        "request_chunk 0, request_chunk 1; refused unexpected; save_chunk 0; \
         save_chunk 1, hash_file; stage; ask 3; adopt 100 true; fetch_block 101",
    );
}

#[test]
fn a_false_chunk_is_asked_of_another_peer() {
    both(
        "edge/whole-run",
        "request_chunk 0, request_chunk 1; request_chunk 0; refused unexpected; request_chunk 1; save_chunk 0; \
         save_chunk 1, hash_file; stage; ask 3; adopt 100 true; fetch_block 101; fetch_block 102; fetch_block 102; \
         fetch_block 103; synced 103",
    );
}

#[test]
fn at_most_sixteen_slices_are_in_flight() {
    let starts = [0, 2, 5, 7, 10, 12, 15, 17, 20, 22, 25, 27, 30, 32, 35, 37];
    both("edge/sixteen-slices", &starts.map(|index| format!("request_chunk {index}")).join(", "));
}

#[test]
fn every_failure_falls_back_to_blocks() {
    both(
        "edge/no-source",
        "request_chunk 0; request_chunk 0; abandoned no_source, fetch_block 1; fetch_block 1; stuck 1",
    );
    both("edge/damaged-file", "DOWNLOAD; abandoned wrong_file, fetch_block 1");
    both("edge/load-fails", "DOWNLOAD; stage; abandoned load_failed, fetch_block 1");
    both(
        "edge/adoption-fails",
        "DOWNLOAD; stage; ask 3; adopt 100 true; abandoned load_failed, fetch_block 1",
    );
    both(
        "edge/contradicted",
        "DOWNLOAD; stage; ask 3; ask 4; abandoned not_attested, fetch_block 1",
    );
}

#[test]
fn silence_passes_only_the_documented_poll() {
    differs(
        "finding/h11-silence",
        "DOWNLOAD; stage; ask 3; ask 6; ask 6",
        "DOWNLOAD; stage; ask 3; adopt 100 false; refused unexpected",
    );
}

#[test]
fn an_older_snapshot_comes_from_its_holders() {
    both(
        "edge/restore",
        "refused no_manifest; request_chunk 0, request_chunk 1; request_chunk 0; \
         save_chunk 1; save_chunk 0, hash_file; stage; restored 100",
    );
    let stage = scripts::named("edge/restore").play(Rules::HARDENED, 0);
    let requests =
        stage.steps.iter().flat_map(|(_, outputs)| outputs).filter_map(|output| match *output {
            Output::RequestChunk { peer, hash, .. } => Some(
                holders(hash, &stage.rig.forge.network.signers, 5)
                    .iter()
                    .position(|holder| *holder == peer),
            ),
            _ => None,
        });
    assert_eq!(requests.collect::<Vec<_>>(), [Some(0), Some(1), Some(1)]);
}

#[test]
fn no_order_of_inputs_adopts_without_every_step() {
    let stage = scripts::named("edge/whole-run").play(Rules::HARDENED, 0);
    let script: Vec<_> = stage.steps.iter().map(|(input, _)| input.clone()).collect();
    let noise = [
        Input::PollTimeout,
        Input::FileHashed { hash: None },
        Input::Blocks { blocks: Vec::new() },
    ];
    let (pool, adoptions) = ([&script[1..], &noise].concat(), std::cell::Cell::new(0));
    let seeded = Config {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome =
        TestRunner::new(seeded).run(&vec((any::<Index>(), any::<Index>()), 0..30), |insertions| {
            let mut inputs = script.clone();
            for (what, place) in insertions {
                inputs.insert(place.index(inputs.len()), what.get(&pool).clone());
            }
            let (mut joiner, mut since) =
                (Joiner::new(stage.rig.config(), Rules::HARDENED, Dalek), Vec::new());
            for output in inputs
                .into_iter()
                .flat_map(|input| joiner.step(u64::from(stage.rig.now()) * 1_000, input))
            {
                match json!(output)["type"].as_str().unwrap() {
                    "adopt" => {
                        since.dedup();
                        prop_assert_eq!(since.join(" "), "save_chunk hash_file stage ask");
                        adoptions.set(adoptions.get() + 1);
                    }
                    "fetch_block" => since.clear(),
                    "refused" | "request_chunk" | "synced" | "stuck" => {}
                    other => since.push(other.to_owned()),
                }
            }
            Ok(())
        });
    outcome.unwrap();
    assert!(adoptions.get() > 20, "{}", adoptions.get());
}

fn system(settings: Value, rules: Rules) -> System {
    System::new(serde_json::from_value(settings).unwrap(), rules).unwrap()
}

/// The properties that are violated. All others must hold.
fn violated(model: &impl Checkable) -> Vec<&'static str> {
    let judgements = check(model, |_| true, &Limits::default()).judgements;
    assert!(judgements.iter().all(|one| matches!(one.verdict, Verdict::Holds | Verdict::Violated)));
    judgements.iter().filter(|one| one.verdict == Verdict::Violated).map(|one| one.name).collect()
}

#[test]
fn each_property_fails_where_it_should_at_both_levels() {
    for (rules, byzantine, stolen_keys, expected) in [
        (Rules::DOCUMENTED, 1, 5, &[][..]),
        (Rules::DOCUMENTED, 1, 6, &[NAMED_STATE, TRUE_STATE]),
        (Rules::HARDENED, 2, 7, &[NO_NEEDLESS_REPLAY]),
        (Rules::HARDENED, 2, 8, &[TRUE_STATE, NO_NEEDLESS_REPLAY]),
        (Rules::HARDENED, 3, 0, &[NO_NEEDLESS_REPLAY, FINISHES]),
    ] {
        let system = system(
            json!({"byzantine": byzantine, "stolen_keys": stolen_keys, "chunks": 1, "faults": 1, "restarts": 0}),
            rules,
        );
        assert_eq!(violated(&system), expected, "{system:?}");
        assert_eq!(violated(&Machines::new(system)), expected, "{system:?}");
    }
}

#[test]
fn a_joiner_with_one_switch_wrong_does_not_refine_the_spec() {
    for switch in ["hardened_spine", "whole_file_poll", "silence_waits", "literal_table"] {
        let mut machines = Machines::new(system(json!({"chunks": 1}), Rules::HARDENED));
        machines.joiner_rules =
            Rules::HARDENED.with_switch(switch, switch == "literal_table").unwrap();
        let outcome = check(&machines, |claim| claim.name == REFINEMENT, &Limits::default());
        assert_eq!(outcome.judgements[0].verdict, Verdict::Violated, "{switch}");
    }
}

fn archive(rules: Rules) -> Archive {
    Archive::new(serde_json::from_value(json!({"nodes": 7, "chunks": 1})).unwrap(), rules)
}

#[test]
fn only_a_required_pin_keeps_a_joiner_from_retired_keys() {
    let unpinned = Rules { pin_required: false, ..Rules::HARDENED };
    for rules in [unpinned, Rules::DOCUMENTED] {
        assert_eq!(violated(&archive(rules)), ["true_history"]);
    }
    let mut straying = archive(Rules::HARDENED);
    assert_eq!(check(&straying, |_| true, &Limits::default()).states, count_by_equality(&straying));
    straying.joiner_rules = unpinned;
    let judgements = check(&straying, |one| one.name == REFINEMENT, &Limits::default()).judgements;
    assert_eq!(judgements[0].verdict, Verdict::Violated);
}

#[test]
fn loading_in_place_would_tear_the_state() {
    assert_eq!(violated(&system(json!({"atomic": false}), Rules::HARDENED)), [OLD_STATE_WHOLE]);
}

#[test]
fn no_two_joiner_states_share_a_fingerprint() {
    let system = system(json!({"stolen_keys": 8, "chunks": 2, "faults": 1}), Rules::HARDENED);
    assert_eq!(check(&system, |_| true, &Limits::default()).states, count_by_equality(&system));
    let machines = Machines::new(system);
    let searched = check(&machines, |claim| claim.name == REFINEMENT, &Limits::default()).states;
    assert_eq!(searched, count_by_equality(&machines));
}

fn simulate(rules: &str, settings: &Value, property: Option<&str>, seed: u64) -> Simulated {
    let settings = serde_json::from_value(settings.clone()).unwrap();
    let choice = Choice { rules: Some(rules.into()), settings, ..Choice::default() };
    let instance = choice.instances(&FastSync, Stage::Simulation).unwrap().remove(0);
    FastSync.simulate(&instance, seed, property, &Limits::default()).unwrap()
}

#[test]
fn joiners_finish_on_a_faulty_network_and_a_seed_repeats() {
    let run = |seed| simulate("hardened", &json!({}), None, seed);
    let runs: Vec<_> = (0..10).map(run).collect();
    assert!(runs.iter().all(|run| run.violation.is_none() && run.completions > 0));
    assert!(runs[0] == run(0) && runs[0].digest != runs[1].digest);
}

#[test]
fn a_simulation_finds_each_kind_of_violation_and_repeats_it_with_real_keys() {
    for (rules, settings, property) in [
        ("documented", json!({}), NAMED_STATE),
        ("hardened", json!({"stolen_keys": 8}), TRUE_STATE),
        ("hardened", json!({"byzantine": 4}), NO_NEEDLESS_REPLAY),
        ("hardened", json!({"delay_ms": 1_000}), FINISHES),
    ] {
        let trace =
            (0..20).find_map(|seed| simulate(rules, &settings, Some(property), seed).violation);
        let trace = trace.expect(property);
        assert!(FastSync.replay(&trace).unwrap().violation.is_some());
        assert!(simulated_lives(&trace, RealKeys(0)).unwrap().is_some(), "{property}");
    }
}
