//! stateright's checker and Quorate's agree on a scenario of every protocol, at each level.

use std::collections::BTreeSet;

use quorate_harness::PROTOCOLS;
use serde_json::{Value, json};

use crate::{Desk, items};

const HOLDING: &[&str] = &[
    "signature-session --only restart",
    "two-chain --set rounds=3",
    "timeouts --only crashed",
    "height-sync --only lying",
    "commit-reveal --only draw",
    "spine --set nodes=4 --set floor=3 --set heights=1 --set rounds=1 --set fallback=false",
    "fast-sync --only join",
];

/// Each search's name, verdict and counts, with the verdict and the story of each property.
fn results(flags: &str, engine: &str, code: i32) -> Vec<Value> {
    let report = Desk::new().run(&format!("check {flags} --engine {engine} --json"));
    let report = report.exits(code).json();
    assert_eq!(report["engine"], engine);
    let shown = ["protocol", "level", "verdict", "states", "transitions", "properties"];
    let result = |one: &Value| shown.map(|key| (key, one[key].clone())).into_iter().collect();
    items(&report["results"]).iter().map(result).collect()
}

#[test]
fn the_engines_give_the_same_verdicts_and_counts() {
    let mut compared = BTreeSet::new();
    for flags in HOLDING {
        let own = results(flags, "quorate", 0);
        assert_eq!(results(flags, "stateright", 0), own, "{flags}");
        compared.extend(own.iter().map(|one| json!([one["protocol"], one["level"]]).to_string()));
    }
    assert_eq!(compared.len(), 2 * PROTOCOLS.len(), "{compared:?}");
}

#[test]
fn the_engines_find_the_same_violations() {
    for flags in [
        "two-chain --level spec --only small --rules documented --set rounds=4",
        "commit-reveal --only draw --rules documented",
    ] {
        let [own, peer] = ["quorate", "stateright"].map(|engine| {
            let results = results(flags, engine, 1).into_iter();
            results.map(|mut one| one["properties"].take()).collect::<Vec<_>>()
        });
        assert_eq!(own, peer, "{flags}");
    }
}

#[test]
fn a_search_that_stateright_cuts_short_is_incomplete() {
    let results = results("two-chain --level spec --only small --max-states 100", "stateright", 3);
    assert_eq!(results[0]["properties"][0]["reason"], "stopped at the limit of 100 states");
}
