//! Files that users keep. Those under `tests/data` were written by version 1 of their formats,
//! and are never regenerated.

use serde_json::{Value, json};

use crate::{Desk, QUORATE, Ran, repository};

fn stored(name: &str) -> String {
    std::fs::read_to_string(repository().join("cli/tests/data").join(name)).unwrap()
}

fn replay_changed(name: &str, change: impl FnOnce(&mut Value)) -> Ran {
    let mut trace: Value = serde_json::from_str(&stored(name)).unwrap();
    change(&mut trace);
    Desk::new().write("t.json", trace.to_string()).run("replay t.json")
}

#[test]
fn traces_of_version_1_replay() {
    for name in [
        "v1-spec-trace.json",
        "v1-core-trace.json",
        "v1-core-loop.json",
        "v1-simulation-trace.json",
    ] {
        replay_changed(name, |_| {}).exits(1).says("reproduces a violation");
    }
}

#[test]
fn vectors_of_version_1_run() {
    let desk = Desk::new();
    desk.write("v.json", stored("v1-vectors.json"));
    desk.run_with("conform --vectors . --", &[QUORATE, "adapter"]).exits(0);
}

#[test]
fn a_trace_is_executed_not_believed() {
    for name in ["v1-spec-trace.json", "v1-core-trace.json", "v1-simulation-trace.json"] {
        replay_changed(name, |trace| trace["actions"] = json!([]))
            .exits(3)
            .says("does not violate");
        let mended = replay_changed(name, |trace| {
            trace["model"]["switches"]["durable_record"] = true.into()
        });
        assert!(mended.code == 3 || mended.stderr.contains("is not possible"), "{mended:?}");
    }
    replay_changed("v1-core-loop.json", |trace| {
        trace["model"]["settings"]["retries"] = true.into()
    })
    .exits(3);
    replay_changed("v1-core-loop.json", |trace| trace["loop_from"] = 0.into())
        .exits(2)
        .says("does not return");
}

#[test]
fn a_damaged_trace_names_its_fault() {
    let name = "v1-core-trace.json";
    replay_changed(name, |trace| trace["version"] = 2.into()).exits(2).says("a trace of version 2");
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
        .write("t.json", &stored(name)[..300])
        .run("replay t.json")
        .exits(2)
        .says("is it truncated?");
}

#[test]
fn a_spine_block_and_a_manifest_of_version_1_are_read() {
    let desk = Desk::new();
    for name in ["spine-block", "spine-signers", "manifest"] {
        desk.write(name, stored(&format!("v1-{name}.json")));
    }
    desk.run("verify spine-block spine-block --signers spine-signers").exits(0).says("3 of 3");
    desk.write("state", "a state of three chunks");
    desk.run("verify snapshot state --manifest manifest --chunk-size 8").exits(0);
}
