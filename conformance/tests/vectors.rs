//! The committed vectors: fresh, well formed, and covering the rules.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use quorate_conformance::{Recipe, SCHEMA_FILE, SUITES, Test, standard_vectors};
use quorate_core::{RuleSet, json::signature_session::NodeConfig, signature_session::Rules};
use quorate_harness::{
    Method, PROTOCOLS,
    signature_session::{Event, Script},
};
use serde_json::{Value, json};

fn folder(protocol: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("vectors").join(protocol)
}

#[test]
fn the_committed_vectors_are_fresh() {
    assert_eq!(SUITES.len(), PROTOCOLS.len());
    for suite in SUITES {
        let generated = (suite.generate)(&Recipe::default()).unwrap();
        assert_eq!(fs::read_dir(folder(suite.protocol)).unwrap().count(), generated.len());
        // Seven protocols are to fit in 10 MB.
        assert!(generated.iter().map(|(_, text)| text.len()).sum::<usize>() < 10_000_000 / 7);
        for (name, text) in generated {
            let fresh = fs::read_to_string(folder(suite.protocol).join(name)).unwrap() == text;
            assert!(
                fresh,
                "{name} is stale: run `cargo run -- vectors generate --out conformance/vectors`"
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
        let damaged = json!(file).to_string().replacen(r#""root_hash":""#, r#""root_hash":"0"#, 1);
        assert!(!schema.is_valid(&serde_json::from_str::<Value>(&damaged).unwrap()));
    }
}

#[test]
fn every_rule_that_one_node_can_exhibit_is_covered() {
    let rules = quorate_spec::signature_session::rules();
    for (rule_set, switches) in Rules::PRESETS {
        let cases = standard_vectors().into_iter().flat_map(|file| file.cases);
        let cases = cases.filter(|case| case.rule_sets.iter().any(|name| name == rule_set));
        let covered: BTreeSet<_> = cases.flat_map(|case| case.covers).collect();
        let uncovered: Vec<_> =
            rules.iter().map(|rule| rule.id).filter(|id| !covered.contains(*id)).collect();
        // SS-18 and SS-19 need the durable record, and SS-36 binds the host.
        let expected: &[_] =
            if switches.durable_record { &["SS-36"] } else { &["SS-18", "SS-19", "SS-36"] };
        assert_eq!(uncovered, expected, "{rule_set}");
    }
}

#[test]
fn every_kind_of_transition_and_refusal_is_covered() {
    use Event::*;
    for (rule_set, rules) in Rules::PRESETS {
        let mut seen = 0;
        for case in standard_vectors().into_iter().flat_map(|file| file.cases) {
            if let Test::Steps { node, steps } = case.test
                && case.rule_sets.iter().any(|name| name == rule_set)
            {
                let mut script = Script::default();
                script.node = serde_json::from_value::<NodeConfig>(node).unwrap();
                script.steps = steps
                    .into_iter()
                    .map(|step| serde_json::from_value(step.inputs.into()).unwrap())
                    .collect();
                seen |= script.play(*rules).marks.iter().fold(0, |all, marks| all | marks);
            }
        }
        let unmended =
            [WeakKey, BelowFloor, SignedAnother, Persisted, StorageFailed, Pruned, Unspecified];
        let impossible: &[_] = if *rules == Rules::HARDENED { &[Unspecified] } else { &unmended };
        assert_eq!(Event::among(!seen).collect::<Vec<_>>(), impossible, "{rule_set}");
    }
}

#[test]
fn every_finding_that_shows_has_its_vector() {
    let ids: Vec<_> =
        standard_vectors().into_iter().flat_map(|file| file.cases).map(|case| case.id).collect();
    for finding in PROTOCOLS.iter().flat_map(|protocol| protocol.findings()) {
        let refuted_by_search =
            finding.shows_under.is_empty() && matches!(finding.method, Method::Searched { .. });
        let present = ids.iter().any(|id| id.starts_with(&format!("finding/{}", finding.id)));
        assert_eq!(present, !refuted_by_search, "{}", finding.id);
    }
}
