//! Holds each suite's list of the settings that it reads against the vectors that it makes.

use quorate_conformance::{Recipe, SUITES};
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
        "rounds_in_blocks" | "reshuffle" => json!(true),
        "byzantine" | "cached" | "band" => json!(0),
        "crashed" | "candidates" | "backoff_cap" | "unstick_gap" => json!(1),
        "quorum" | "floor" | "cache_slots" => json!(4),
        "freshness" | "heights" => json!(3),
        _ => json!(2),
    }
}

#[test]
#[ignore = "makes the vectors sixty times"]
fn a_setting_changes_the_vectors_just_if_it_is_listed_as_read() {
    let mut faults = Vec::new();
    for suite in SUITES {
        let recipe = |names: &[&str]| {
            let settings: Values = names.iter().map(|&name| (name.into(), other(name))).collect();
            // One rule set and one scenario, since each costs a search.
            let only = (suite.protocol == "signature-session").then(|| "exchange".into());
            let choice =
                Choice { rules: Some("hardened".into()), settings, only, ..Choice::default() };
            Recipe { choice, ..Recipe::default() }
        };
        let generate = |names: &[&str]| (suite.generate)(&recipe(names)).unwrap();
        let (reader, plain) = (suite.reader(&recipe(&[])).unwrap(), generate(&[]));
        if generate(&reader.unread) != plain {
            faults.push(format!("{} read one of {:?}", reader.label, reader.unread));
        }
        for setting in reader.protocol.about().settings.iter().filter(|one| reader.reads(one.name))
        {
            // A late request needs a vote that stays fresh.
            let (base, changed) = match setting.name {
                "late" => (generate(&["freshness"]), generate(&["freshness", "late"])),
                name => (plain.clone(), generate(&[name])),
            };
            if changed == base {
                faults.push(format!("{} do not read {}", reader.label, setting.name));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
