//! Traces that users keep.

use quorate_checker::Kind;
use quorate_harness::{PROTOCOLS, Stage, Trace};
use serde_json::{Value, json};

use crate::{Desk, Ran, items, pinned};

const SPEC: &str = "signature-session-spec.json";
const CORE: &str = "signature-session-core.json";
const LOOP: &str = "signature-session-core-loop.json";
const SIMULATION: &str = "signature-session-simulation.json";
const STALL: &str = "signature-session-simulation-completion.json";

fn stored(name: &str) -> Value {
    pinned::json(&format!("traces/{name}"))
}

fn replay_changed(name: &str, change: impl FnOnce(&mut Value)) -> Ran {
    let mut trace = stored(name);
    change(&mut trace);
    Desk::new().write("t.json", trace.to_string()).run("replay t.json")
}

#[test]
fn each_stored_trace_reproduces_its_violation_in_as_many_steps() {
    let desk = pinned::desk("traces");
    for (name, outcome) in pinned::outcomes("traces") {
        let report = desk.run(&format!("replay {name} --json")).exits(1).json();
        let (steps, loop_from) = (items(&report["story"]["steps"]), &report["story"]["loop_from"]);
        let actual =
            json!({"property": report["property"], "steps": steps.len(), "loop_from": loop_from});
        assert_eq!(actual, outcome, "{name}");
        pinned::assert_keeps(&report["model"], &stored(&name)["model"], &name);
    }
}

#[test]
fn each_protocol_has_a_trace_of_the_network_that_still_reproduces() {
    let expected = pinned::json("../v2/traces/expected.json");
    for name in PROTOCOLS.iter().map(|protocol| protocol.about().name) {
        let trace = pinned::json(&format!("../v2/traces/{name}.json"));
        let report = Desk::new().write("t.json", trace.to_string()).run("replay t.json --json");
        let report = report.exits(1).json();
        let steps = items(&report["story"]["steps"]).len();
        assert_eq!(trace["version"], Trace::OF_THE_NETWORK);
        assert_eq!(json!({"property": report["property"], "steps": steps}), expected[name]);
    }
}

#[test]
fn every_model_and_simulation_has_a_stored_trace() {
    let read = |name: &String| serde_json::from_value(stored(name)).unwrap();
    let traces: Vec<Trace> = pinned::outcomes("traces").keys().map(read).collect();
    let require = |protocol: &str, stage: Stage, kind: &str, fits: &dyn Fn(&Trace) -> bool| {
        let is_of_it = |one: &&Trace| one.model.protocol == protocol && one.model.stage == stage;
        assert!(traces.iter().filter(is_of_it).any(fits), "{protocol} {stage} has no {kind}");
    };
    for about in PROTOCOLS.iter().map(|protocol| protocol.about()) {
        for stage in [Stage::Spec, Stage::Core, Stage::Simulation] {
            require(about.name, stage, "trace", &|_| true);
        }
        for property in &about.properties {
            let is_lasso = property.kind == Kind::Liveness;
            let kind = if is_lasso { "lasso" } else { "safety trace" };
            for &level in property.levels {
                require(about.name, level.into(), kind, &|one| one.loop_from.is_some() == is_lasso);
            }
        }
    }
    for on in [false, true] {
        let has = |setting: &'static str| move |one: &Trace| one.model.settings[setting] == on;
        require("two-chain", Stage::Core, &format!("whole_nodes={on}"), &has("whole_nodes"));
        for stage in [Stage::Spec, Stage::Core] {
            require("commit-reveal", stage, &format!("rotation={on}"), &has("rotation"));
            require("spine", stage, &format!("reduced={on}"), &|one| one.start == on);
            // Above 12 nodes, a trace is replayed on the reduced model.
            let is_reduced = |one: &Trace| one.model.settings["nodes"].as_u64() > Some(12);
            require("two-chain", stage, &format!("reduced={on}"), &|one| is_reduced(one) == on);
        }
        require("signature-session", Stage::Simulation, &format!("seeded={on}"), &|one| {
            one.seed.is_some() == on
        });
    }
}

#[test]
fn a_trace_is_executed_not_believed() {
    for name in [SPEC, CORE, SIMULATION] {
        replay_changed(name, |trace| trace["actions"] = json!([]))
            .exits(3)
            .says("does not violate");
        let mended = replay_changed(name, |trace| {
            trace["model"]["switches"]["durable_record"] = true.into()
        });
        assert!(mended.code == 3 || mended.stderr.contains("is not possible"), "{mended:?}");
    }
    replay_changed(LOOP, |trace| trace["model"]["settings"]["retries"] = true.into()).exits(3);
    replay_changed(LOOP, |trace| trace["loop_from"] = 0.into()).exits(2).says("does not return");
}

#[test]
fn a_wait_that_would_end_is_no_stall() {
    replay_changed(STALL, |trace| trace["model"]["settings"]["retries"] = true.into()).exits(3);
    // By then three nodes hold the block, and the requests of those that wait are still open.
    replay_changed(STALL, |trace| trace["actions"].as_array_mut().unwrap().truncate(18)).exits(3);
}

#[test]
fn a_damaged_trace_names_its_fault() {
    let name = CORE;
    replay_changed(name, |trace| trace["version"] = 3.into()).exits(2).says("a trace of version 3");
    replay_changed(name, |trace| trace["version"] = 2.into()).exits(2).says("`start` is not");
    replay_changed(name, |trace| trace["actions"][2]["action"] = "Fly".into())
        .exits(2)
        .says("step 3 is not an action");
    replay_changed(name, |trace| trace["actions"][0]["node"] = 77.into())
        .exits(2)
        .says("step 1 is not possible");
    replay_changed(name, |trace| trace["start"]["byzantine"] = json!([0]))
        .exits(2)
        .says("roles do not fit");
    replay_changed(name, |trace| trace["model"]["settings"]["nodes"] = 0.into())
        .exits(2)
        .says("`nodes` must be");
    replay_changed(name, |trace| trace["propery"] = 0.into())
        .exits(2)
        .says("unknown field `propery`");
    Desk::new()
        .write("t.json", &pinned::read(&format!("traces/{name}"))[..300])
        .run("replay t.json")
        .exits(2)
        .says("is it truncated?");
}
