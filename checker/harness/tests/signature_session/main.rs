mod arbitrary_inputs;
mod faults;
mod models;
mod monitor;
mod rules;
mod simulation;

use quorate_adapter::signature_session::Output;
use quorate_core::{RuleSet, signature_session::Rules};
use quorate_harness::signature_session::{Played, Script};

const FOUR: &[u64] = &[1; 4];

fn every_rule_set() -> impl Iterator<Item = Rules> {
    Rules::PRESETS.iter().map(|(_, rules)| *rules)
}

/// Plays a script that must refine the spec.
fn play(script: &Script, rules: Rules) -> Played {
    let played = script.play(rules);
    assert!(
        played.breaches.iter().all(|breach| breach.property != "refinement"),
        "{:?}",
        played.breaches
    );
    played
}

/// Each output's type, or its reason if it has one, in order of name.
fn kinds(outputs: &[Output]) -> Vec<String> {
    let kind = |output| {
        let json = serde_json::json!(output);
        json.get("reason").unwrap_or(&json["type"]).as_str().unwrap().to_owned()
    };
    let mut kinds: Vec<_> = outputs.iter().map(kind).collect();
    kinds.sort();
    kinds
}

/// What the last step of a script gives.
fn last(script: &Script, rules: Rules) -> Vec<String> {
    kinds(play(script, rules).last())
}
