//! Holds each suite's list of the settings that it reads against the vectors that it makes.

use std::thread;

use quorate_conformance::{Recipe, SUITES, Suite};
use quorate_harness::{Choice, Values};
use serde_json::{Value, json};

/// A value for each setting that no default scenario has.
fn other(setting: &str) -> Value {
    match setting {
        "weights" => json!([2, 1, 1, 1]),
        "permits" | "nodes" => json!(5),
        "retries" | "polling" | "timely" | "atomic" | "holders_produce" | "fallback" => {
            json!(false)
        }
        "rotation" | "nonces" | "whole_nodes" | "byzantine_courier" | "late" => json!(true),
        "heals" | "provisional_parents" | "replaced_key" => json!(true),
        "rounds_in_blocks" | "reshuffle" | "slow" | "silent_turns" | "turns" => json!(true),
        "late_votes" | "forged_list" | "exclusive" => json!(true),
        "leaked_keys" | "own_list" | "storing" | "archive" => json!(true),
        "short_batches" => json!(false),
        "byzantine" | "cached" | "band" => json!(0),
        "crashed" | "candidates" | "backoff_cap" | "unstick_gap" => json!(1),
        "quorum" | "floor" | "cache_slots" => json!(4),
        "freshness" | "heights" => json!(3),
        _ => json!(2),
    }
}

fn faults(suite: &Suite) -> Vec<String> {
    // Each scenario costs a search, so one has to do where it can.
    let one_scenario = (suite.protocol == "signature-session").then_some("exchange");
    let recipe = |names: &[&str], only: Option<&str>| {
        let settings: Values = names.iter().map(|&name| (name.into(), other(name))).collect();
        let (rules, only) = (Some("hardened".into()), only.map(String::from));
        Recipe {
            choice: Choice { rules, settings, only, ..Choice::default() },
            ..Recipe::default()
        }
    };
    let generate = |names: &[&str], only| (suite.generate)(&recipe(names, only)).unwrap();
    let (reader, plain) = (suite.reader(&recipe(&[], None)).unwrap(), generate(&[], one_scenario));
    let mut faults = Vec::new();
    if generate(&reader.unread, one_scenario) != plain {
        faults.push(format!("{} read one of {:?}", reader.label, reader.unread));
    }
    for setting in reader.protocol.about().settings.iter().filter(|one| reader.reads(one.name)) {
        let is_same = match setting.name {
            // A late request needs a vote that stays fresh.
            "late" => generate(&["freshness"], None) == generate(&["freshness", "late"], None),
            // `exchange` with restarts adds no case to those of the default scenarios.
            "restarts" if one_scenario.is_some() => {
                generate(&[], None) == generate(&["restarts"], None)
            }
            name => plain == generate(&[name], one_scenario),
        };
        faults.extend(is_same.then(|| format!("{} do not read {}", reader.label, setting.name)));
    }
    faults
}

#[test]
#[ignore = "makes the vectors sixty times"]
fn a_setting_changes_the_vectors_just_if_it_is_listed_as_read() {
    let faults: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = SUITES.iter().map(|suite| scope.spawn(|| faults(suite))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(faults.is_empty(), "{faults:#?}");
}
