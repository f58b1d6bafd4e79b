//! The committed vectors: fresh, well formed, and covering the rules.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use quorate_adapter::{
    signature_session::NodeConfig,
    two_chain::{Driver, Output},
};
use quorate_conformance::{Case, Recipe, SCHEMA_FILE, SUITES, Test, standard_vectors};
use quorate_core::{RuleSet, signature_session::Rules, two_chain};
use quorate_harness::{
    PROTOCOLS,
    signature_session::{Event, Script},
};
use serde_json::{Value, json};

fn folder(protocol: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("vectors").join(protocol)
}

fn cases(protocol: &str) -> Vec<Case> {
    let files = standard_vectors().into_iter().filter(|file| file.protocol == protocol);
    files.flat_map(|file| file.cases).collect()
}

fn holds_under(case: &Case, rule_set: &str) -> bool {
    case.rule_sets.iter().any(|name| name == rule_set)
}

#[test]
fn the_committed_vectors_are_fresh() {
    let protocols = PROTOCOLS.iter().map(|protocol| protocol.about().name);
    assert!(SUITES.iter().map(|suite| suite.protocol).eq(protocols));
    let mut bytes = 0;
    for suite in SUITES {
        let generated = (suite.generate)(&Recipe::default()).unwrap();
        assert_eq!(fs::read_dir(folder(suite.protocol)).unwrap().count(), generated.len());
        bytes += generated.iter().map(|(_, text)| text.len()).sum::<usize>();
        assert!(bytes < 10_000_000);
        for (name, text) in generated {
            let fresh = fs::read_to_string(folder(suite.protocol).join(name)).unwrap() == text;
            assert!(
                fresh,
                "{}/{name} is stale: run `cargo run -- vectors generate --out conformance/vectors`",
                suite.protocol
            );
        }
    }
}

#[test]
fn the_schema_takes_the_vectors_and_refuses_a_damaged_one() {
    let mut ids = BTreeSet::new();
    for file in standard_vectors() {
        file.validate().unwrap();
        assert!(file.cases.iter().all(|case| ids.insert((file.protocol.clone(), case.id.clone()))));
        let schema = fs::read(folder(&file.protocol).join(SCHEMA_FILE)).unwrap();
        let schema = jsonschema::validator_for(&serde_json::from_slice(&schema).unwrap()).unwrap();
        schema.validate(&json!(file)).unwrap();
        let damage = |text: String, field| text.replacen(field, &format!("{field}0"), 1);
        let damaged = [r#""root_hash":""#, r#""key":""#, r#""secret":""#, r#""validators_hash":""#]
            .into_iter()
            .fold(json!(file).to_string(), damage)
            .replacen(r#""signs":true"#, r#""signs":1"#, 1);
        assert!(!schema.is_valid(&serde_json::from_str::<Value>(&damaged).unwrap()));
    }
}

/// Each rule that has no vector where a switch is off, as it then says nothing.
const NEED_A_SWITCH: &[(&str, &str)] = &[
    ("CR-9", "silence_forfeits"),
    ("SS-18", "durable_record"),
    ("SS-19", "durable_record"),
    ("TC-17", "durable_lock"),
    ("TO-3", "steady_backoff"),
    ("TO-5", "backed_claims"),
    ("TO-14", "follow_highest_qc"),
    ("TO-16", "fetch_blocks"),
    ("TO-17", "fetch_blocks"),
    ("TO-19", "quiet_child"),
    ("TO-20", "quiet_child"),
    ("TO-21", "quiet_child"),
    ("TO-22", "doubt_clock"),
    ("TO-23", "fetch_blocks"),
];

#[test]
fn every_rule_that_one_node_can_exhibit_is_covered() {
    for about in PROTOCOLS.iter().map(|protocol| protocol.about()) {
        let cases = cases(about.name);
        for (rule_set, switches) in &about.rule_sets {
            let under = cases.iter().filter(|case| holds_under(case, rule_set));
            let covered: BTreeSet<_> =
                under.flat_map(|case| &case.covers).map(String::as_str).collect();
            let is_excused = |id: &&str| {
                // SS-36 binds the host, and TO-14 replaces TO-13.
                *id == "SS-36"
                    || *id == "TO-13" && switches["follow_highest_qc"]
                    || NEED_A_SWITCH.iter().any(|(rule, switch)| rule == id && !switches[*switch])
            };
            let owed = about.rules.iter().map(|rule| rule.id).filter(|id| !is_excused(id));
            assert_eq!(covered, owed.collect(), "{} under {rule_set}", about.name);
        }
    }
}

#[test]
fn every_kind_of_transition_and_refusal_is_covered() {
    use Event::*;
    for (rule_set, rules) in Rules::PRESETS {
        let mut seen = 0;
        for case in cases("signature-session") {
            if holds_under(&case, rule_set)
                && let Test::Steps { node, steps } = case.test
            {
                let mut script = Script::default();
                script.node = serde_json::from_value::<NodeConfig>(node).unwrap();
                script.steps = steps
                    .into_iter()
                    .map(|step| serde_json::from_value(step.inputs.into()).unwrap())
                    .collect();
                seen |= script.play(*rules).all_marks();
            }
        }
        let unmended =
            [WeakKey, BelowFloor, SignedAnother, Persisted, StorageFailed, Pruned, Unspecified];
        let impossible: &[_] = if *rules == Rules::HARDENED { &[Unspecified] } else { &unmended };
        assert_eq!(Event::among(!seen).collect::<Vec<_>>(), impossible, "{rule_set}");
    }
}

#[test]
fn every_finding_has_its_vector_or_is_listed_here() {
    for protocol in PROTOCOLS {
        let (name, findings) = (protocol.about().name, protocol.findings());
        let cases = cases(name);
        let has_vector = |finding: &str| {
            let ids = cases.iter().filter_map(|case| case.id.strip_prefix("finding/"));
            // A letter may follow, for the node whose part it is.
            let mut rests = ids.filter_map(|id| id.split('.').next()?.strip_prefix(finding));
            rests.any(|rest| rest.len() <= 2)
        };
        let without: Vec<_> =
            findings.iter().map(|one| one.id).filter(|id| !has_vector(id)).collect();
        let listed: &[&str] = match name {
            "height-sync" => &[],
            // These take two parties, or all hosts.
            "commit-reveal" => &[
                "split-outcome",
                "slow-peer",
                "p17-shared-factor",
                "p17-few-honest-draws",
                "p17-eleven-colluders",
                "block-hash-choice",
            ],
            // A search refutes the first, so it has no trace. The second takes several nodes.
            "signature-session" => &["one-session", "two-sets"],
            "fast-sync" => &[],
            // These take several seats.
            "spine" => &[
                "h1-fallback-fork",
                "h1-fallback-fork-in-nodes",
                "h2-lapsing-promise",
                "h3-lost-signatures",
                "h4-release-by-refusals",
                "h4-split-survives",
                "h13-abstention",
                "h16-captured-lottery",
                "h17-stale-checkpoint",
                "h18-clock-jump",
            ],
            // Only scripts for whole nodes become vectors, and these are found in other ways.
            // The vector of `second-block` is among those of `timeouts`, as `restarted-leader`.
            "two-chain" => &[
                "lost-lock",
                "lost-lock-in-kernels",
                "lost-lock-in-nodes",
                "unbound-claim",
                "second-block",
                "set-from-parent",
                "set-two-later",
                "start-on-qc",
                "final-past-close",
                "untagged-timeouts",
            ],
            _ => &[
                "private-qc",
                "rounds-in-blocks",
                "early-blocks",
                "leader-driven-backoff",
                "slow-network",
                "uneven-schedule",
                "clock-jump",
            ],
        };
        assert_eq!(without, listed, "{name}");
    }
}

#[test]
fn every_two_chain_reason_is_some_cases_answer() {
    let schema = fs::read(folder("two-chain").join(SCHEMA_FILE)).unwrap();
    let schema: Value = serde_json::from_slice(&schema).unwrap();
    let cases = cases("two-chain");
    for (function, reasons) in [("accept_block", "Rejection"), ("check_finality", "FinalityError")]
    {
        let calls = cases.iter().filter(|case| case.needs[0] == function);
        let given: Vec<_> =
            calls.map(|case| json!(case.test)["expect"]["rejected"].take()).collect();
        for reason in schema["$defs"][reasons]["oneOf"].as_array().unwrap() {
            assert!(given.contains(&reason["const"]), "{reason}");
        }
    }
}

/// Whether the reference node, under these rules, does what a step sequence expects.
fn passes(case: &Case, rules: two_chain::Rules) -> bool {
    let Test::Steps { node, steps } = &case.test else { panic!("{} has no steps", case.id) };
    let mut driver: Driver =
        Driver::new(serde_json::from_value(node.clone()).unwrap(), rules).unwrap();
    // A vector may leave out a QC's bytes.
    let blurred = |mut output: Output| {
        if let Output::Send { bytes, certifies: Some(_), .. } = &mut output {
            *bytes = None;
        }
        json!(output).to_string()
    };
    steps.iter().all(|step| {
        let inputs = step.inputs.iter().map(|input| serde_json::from_value(input.clone()).unwrap());
        let done: BTreeSet<_> =
            inputs.flat_map(|input| driver.apply(input).unwrap()).map(blurred).collect();
        let expected =
            step.expect.iter().map(|output| serde_json::from_value(output.clone()).unwrap());
        done == expected.map(blurred).collect()
    })
}

#[test]
fn a_node_with_any_one_two_chain_switch_wrong_fails_a_vector() {
    let cases = [cases("timeouts"), cases("two-chain")].concat();
    for (rule_set, rules) in two_chain::Rules::PRESETS {
        let own = || {
            cases.iter().filter(|case| holds_under(case, rule_set) && case.id.starts_with("edge/"))
        };
        assert!(own().all(|case| passes(case, *rules)));
        let unnoticed = rules.switches().filter(|(switch, on)| {
            let wrong = rules.with_switch(switch, !on).unwrap();
            own().all(|case| passes(case, wrong))
        });
        assert_eq!(unnoticed.collect::<Vec<_>>(), [], "{rule_set}");
    }
}
