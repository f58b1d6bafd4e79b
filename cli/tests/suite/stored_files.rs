//! Vectors, adapters, logs, scenarios and proofs that users keep.

use quorate_conformance::SUITES;
use serde_json::{Value, json};

use crate::{Desk, QUORATE, items, pinned};

fn passed_cases(report: &Value) -> usize {
    let cases = items(&report["cases"]);
    assert!(cases.iter().all(|case| case["status"] == "passed"), "{report:#}");
    cases.len()
}

fn desk_with_vectors(name: &str) -> Desk {
    let desk = Desk::new();
    desk.write("v.json", pinned::read(&format!("vectors/{name}")));
    desk
}

#[test]
fn every_protocols_stored_vectors_pass_with_as_many_cases() {
    let mut protocols = Vec::new();
    for (name, outcome) in pinned::outcomes("vectors") {
        let desk = desk_with_vectors(&name);
        let ran = desk.run_with("conform --json --vectors . --", &[QUORATE, "adapter"]);
        assert_eq!(json!({"passed": passed_cases(&ran.exits(0).json())}), outcome, "{name}");
        protocols.push(pinned::json(&format!("vectors/{name}"))["protocol"].take());
    }
    for suite in SUITES {
        assert!(protocols.contains(&json!(suite.protocol)), "{}", suite.protocol);
    }
}

#[cfg(unix)]
#[test]
fn an_adapter_of_the_first_release_is_asked_the_same_and_understood() {
    const RECORDED: &str = r#"exec 3<answers.jsonl
        while read -r request; do
            printf '%s\n' "$request" >>asked.jsonl
            read -r answer <&3 && printf '%s\n' "$answer"
        done"#;
    let desk = desk_with_vectors("commit-reveal.json.gz");
    desk.write("answers.jsonl", pinned::read("adapter/answers.jsonl.gz"));
    let ran = desk.run_with("conform --json --rules hardened --vectors . -- sh -c", &[RECORDED]);
    assert_eq!(passed_cases(&ran.exits(0).json()), 9);
    let lines = |bytes: Vec<u8>| -> Value {
        serde_json::Deserializer::from_slice(&bytes)
            .into_iter::<Value>()
            .map(Result::unwrap)
            .collect()
    };
    let asked = lines(std::fs::read(desk.path("asked.jsonl")).unwrap());
    pinned::assert_keeps(&asked, &lines(pinned::read("adapter/requests.jsonl.gz")), "requests");
}

#[test]
fn each_stored_log_gets_the_same_verdict_on_as_many_cases() {
    let desk = pinned::desk("logs");
    for (name, outcome) in pinned::outcomes("logs") {
        let audit = pinned::audit(desk.run(&format!("replay {name} --json")));
        pinned::assert_keeps(&audit, &outcome, &name);
    }
}

#[test]
fn each_stored_scenario_gives_the_same_model_and_verdict() {
    let desk = pinned::desk("scenarios");
    for (name, outcome) in pinned::outcomes("scenarios") {
        let only = outcome["scenario"].as_str().unwrap();
        let flags = format!("--level spec --only {only} --property agreement --json");
        let report = desk.run(&format!("check --scenario {name} {flags}")).json();
        pinned::assert_keeps(&report["results"], &json!([outcome]), &name);
    }
}

#[test]
fn each_stored_proof_block_and_manifest_proves_the_same() {
    let (desk, outcomes) = (pinned::desk("verify"), pinned::json("verify/expected.json"));
    let commands = outcomes.as_object().unwrap();
    for (words, outcome) in commands {
        let report = desk.run(&format!("verify {words} --json")).exits(0).json();
        pinned::assert_keeps(&report, outcome, words);
    }
    for kind in ["finality", "spine-block", "snapshot"] {
        assert!(commands.keys().any(|words| words.starts_with(kind)), "{kind}");
    }
}
