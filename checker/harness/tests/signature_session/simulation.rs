//! What the simulation finds.

use quorate_checker::Limits;
use quorate_harness::{Campaign, Protocol, Stage, Trace, signature_session::SignatureSession};
use serde_json::{Value, json};

use crate::models::instance;

/// The shrunk trace of the first violation, which must replay.
fn violation(rules: &str, settings: &Value, property: Option<&str>) -> Option<Trace> {
    let mut campaign =
        Campaign::new(&instance(Stage::Simulation, rules, settings), property).unwrap();
    campaign.run(0..20, &Limits::default(), |_| ());
    let (_, trace) = campaign.violation?;
    assert!(SignatureSession.replay(&trace).unwrap().violation.is_some());
    Some(trace)
}

#[test]
fn simulation_finds_what_the_mends_cure() {
    let small = json!({"nodes": 7, "heights": 5, "sessions": 2, "restarts": 4});
    assert_eq!(violation("hardened", &small, None), None);
    for property in
        ["single_candidate", "no_late_completion", "prompt_completion", "bounded_memory"]
    {
        let trace = violation("deployed", &small, Some(property)).expect(property);
        assert!(trace.actions.len() < 8, "{trace:?}");
    }
}

#[test]
fn simulation_finds_a_stall_and_a_fork() {
    let property = |settings| violation("hardened", &settings, None).unwrap().property;
    assert_eq!(property(json!({"nodes": 7, "heights": 3, "retries": false})), "completion");
    assert_eq!(property(json!({"nodes": 7, "heights": 5, "byzantine": 4})), "agreement");
}

#[test]
fn a_late_joiner_owes_the_blocks_that_it_missed() {
    let late = json!({"at_ms": 0, "spell": {"nodes": [3], "fault": "late", "for_ms": 12_000}});
    let stall = |actions: Value| {
        let trace = json!({
            "version": 2,
            "model": instance(Stage::Simulation, "hardened", &json!({"byzantine": 0, "heights": 8})),
            "property": "completion",
            "start": {"roles": {"byzantine": [], "crashed": []}, "seed": "0", "rounds": 10},
            "actions": actions,
        });
        SignatureSession.replay(&serde_json::from_value(trace).unwrap()).unwrap().violation
    };
    assert_eq!(stall(json!([late])), None);

    let link = json!({"from": [0, 1, 2], "kinds": ["proofs"], "trouble": {"loss_percent": 100}});
    let deaf =
        json!({"at_ms": 0, "spell": {"nodes": [3], "fault": {"link": link}, "for_ms": null}});
    assert!(stall(json!([late, deaf])).unwrap().contains("D still lacks height 1"));
}
