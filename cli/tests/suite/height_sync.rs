//! `verify anchor` and `verify light-block`, and height sync's other commands.

use quorate_core::height_sync::{Mirror, Rules};
use quorate_harness::{
    RealKeys,
    height_sync::{
        Ballot::{self, Absent, For},
        CHAIN_ID, Fixture, Keys, Validators,
    },
};
use quorate_spec::height_sync::Section;
use serde_json::{Value, json};

use crate::{Desk, Ran, items, pinned};

const LIGHT_BLOCK: &str = "verify light-block commit.json --validators set.json --chain-id";

fn mirror(rules: Rules) -> Value {
    let keys = Keys::real(0);
    let fixture = Fixture::new(keys.clone(), Fixture::config(&keys, 4), rules, 1);
    json!(Mirror::new(String::new(), fixture.response(Section::anchor(1, 42, 0))))
}

fn with(mut value: Value, changes: Value) -> Value {
    value.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    value
}

fn anchor(section: Value, flags: &str) -> Ran {
    Desk::new()
        .write("section.json", section.to_string())
        .run(&format!("verify anchor section.json {flags}"))
}

#[test]
fn an_anchor_is_checked_bare_or_in_its_event() {
    let signed = mirror(Rules::DEPLOYED);
    let event = json!({"devshard_receipt": {}, "height_sync": signed});
    let report = anchor(event, "--json").exits(0).json();
    assert_eq!(
        (&report["originator"], &report["height"]),
        (&signed["originator_sender_id"], &json!("42"))
    );
    let changed = |changes| anchor(with(signed.clone(), changes), "");
    changed(json!({"mainnet_height": "42"})).exits(0).says("for any chain");
    changed(json!({"direction": "request", "timestamp_unix_ms": 5})).exits(0);
    changed(json!({"timestamp_unix_ms": 5})).exits(1).says("did not sign these fields");
    changed(json!({"mainnet_height": 43})).exits(1).says("did not sign these fields");
    changed(json!({"direction": "request", "sender_signature": ""}))
        .exits(1)
        .says("a courier removes it");
    changed(json!({"mainnet_hieght": 1})).exits(2).says("mainnet_hieght");
    changed(json!({"sender_signature": "#"})).exits(2).says("not base64");
    anchor(json!({"devshard_receipt": {}}), "").exits(2).says("no section");
}

#[test]
fn a_bound_signature_needs_its_chain() {
    let signed = mirror(Rules::HARDENED);
    anchor(signed.clone(), "").exits(1).says("--chain-id");
    anchor(signed.clone(), &format!("--chain-id {CHAIN_ID}")).exits(0).says(CHAIN_ID);
    let named = with(signed, json!({"chain_id": CHAIN_ID}));
    anchor(named.clone(), "").exits(0);
    anchor(named, "--chain-id another").exits(1);
}

/// The answers to /commit and /validators.
fn answers(ballots: &[Ballot]) -> (Value, Value) {
    let set = Validators::new(RealKeys(0), &[4, 2, 2, 1]);
    let block = set.commit(set.header(CHAIN_ID, 7), ballots);
    let listed = json!({"block_height": "7", "validators": block.validators.validators, "count": "4", "total": "4"});
    (json!({"signed_header": block.signed_header, "canonical": true}), listed)
}

pub fn light_block(commit: &Value, set: &Value, rest: &str) -> Ran {
    let desk = Desk::new();
    desk.write("commit.json", commit.to_string()).write("set.json", set.to_string());
    desk.run(&format!("{LIGHT_BLOCK} {rest}"))
}

#[test]
fn a_light_block_is_checked_as_a_node_gives_it() {
    let (mut commit, set) = answers(&[For, For, Absent, For]);
    let enveloped = |result| json!({"jsonrpc": "2.0", "id": -1, "result": result});
    light_block(&enveloped(&commit), &enveloped(&set), CHAIN_ID).exits(0).says("power 7 of 9");
    light_block(&commit["signed_header"], &set["validators"], CHAIN_ID).exits(0);
    light_block(&commit, &set, "another").exits(1).says("another chain");
    light_block(&answers(&[For, For, Absent, Absent]).0, &set, CHAIN_ID).exits(1).says("6 of 9");
    light_block(&set, &commit, CHAIN_ID).exits(2).says("not an answer to /commit");
    light_block(&json!({"error": {"data": "height 9 is not available"}}), &set, CHAIN_ID)
        .exits(2)
        .says("not available");

    let header = &mut commit["signed_header"]["header"];
    header["validators_hash"] = header["validators_hash"].as_str().unwrap().to_lowercase().into();
    header["height"] = 7.into();
    light_block(&commit, &set, CHAIN_ID).exits(0);
    commit["signed_header"]["header"]["time"] = "9999-12-31T23:59:59-23:00".into();
    light_block(&commit, &set, CHAIN_ID).exits(2).says("header.time");
    commit["signed_header"]["commit"]["height"] = 8.into();
    light_block(&commit, &set, CHAIN_ID).exits(2).says("the commit's \"8\"");
}

#[test]
fn an_incomplete_page_of_validators_is_named_as_such() {
    let (commit, set) = answers(&[For; 4]);
    let [first, second] = [0..3, 3..4]
        .map(|page| with(set.clone(), json!({"validators": items(&set["validators"])[page]})));
    light_block(&commit, &first, CHAIN_ID).exits(2).says("incomplete: 3 listed, of 4");
    light_block(&commit, &first["validators"], CHAIN_ID).exits(1).says("is a page missing?");
    let desk = Desk::new();
    desk.write("commit.json", commit.to_string()).write("set.json", second.to_string());
    desk.write("more.json", first.to_string())
        .run(&format!("{LIGHT_BLOCK} {CHAIN_ID} --validators more.json"))
        .exits(0);
    desk.run(&format!("{LIGHT_BLOCK} {CHAIN_ID} --validators set.json"))
        .exits(2)
        .says("pages overlap");
}

#[test]
fn powers_out_of_range_are_refused() {
    let (commit, mut set) = answers(&[Absent; 4]);
    for power in ["-18446744073709551606", "-1", "9223372036854775807"] {
        set["validators"][0]["power"] = power.into();
        light_block(&commit, &set, CHAIN_ID).exits(2).says("power");
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn recorded_commits_and_sections_get_their_known_verdicts() {
    let folder = std::env::var_os("QUORATE_SHARED").expect("QUORATE_SHARED names the outside data");
    let folder = std::path::Path::new(&folder).join("protocols/height-sync");
    let read = |name: &str| {
        serde_json::from_slice::<Value>(&std::fs::read(folder.join(name)).unwrap()).unwrap()
    };
    for name in [
        "node_gaia",
        "node_v0_38",
        "too_little_power",
        "bad_votes_and_sets",
        "valid_with_absent_votes",
    ] {
        for case in items(&read(&format!("cometbft/{name}.json"))) {
            light_block(case, case, case["pinned_chain_id"].as_str().unwrap())
                .exits(i32::from(case["expect_valid"] != true));
        }
    }
    for case in items(&read("known-answers.json")["sections"]) {
        let section: Value = serde_json::from_str(case["wire_json"].as_str().unwrap()).unwrap();
        // A request goes on the wire without its signature.
        let is_valid = case["verify_origin"] == true && section["direction"] == "response";
        anchor(section, "").exits(i32::from(!is_valid));
    }
}

#[test]
fn a_search_that_cannot_fail_does_not_pass() {
    let check = |flags| Desk::new().run(&format!("check height-sync {flags}"));
    check("--only ageing --set freshness=2 --property fresh_quorum")
        .exits(3)
        .says("no vote lives to expire");
    check("--only lagging --level core --set moves=0 --property alignment")
        .exits(3)
        .says("caches a false tip");
    check("--only losses --set rounds=0").exits(2).says("needs `ticks` = 0");
}

#[test]
fn a_simulated_forgery_replays_and_a_doctored_one_does_not() {
    let desk = Desk::new();
    let forging =
        "simulate height-sync --json --only forging --set nodes=4 --property no_host_blamed";
    desk.run(&format!("{forging} --runs 3")).exits(0);
    let report = desk.run(&format!("{forging} --rules documented")).exits(1).json();
    let path = report["results"][0]["properties"][0]["trace"].as_str().unwrap();
    desk.run_with("replay", &[path]).exits(1).says("is blamed for a false hash");
    let text = std::fs::read_to_string(desk.path(path)).unwrap();
    let replay_changed = |mut trace: Value, place: &str, value: Value| {
        *trace.pointer_mut(place).unwrap() = value;
        desk.write("doctored.json", trace.to_string()).run("replay doctored.json")
    };
    let trace: Value = serde_json::from_str(&text).unwrap();
    let (liar, courier) = (&trace["start"]["roles"]["byzantine"][0], 4);
    for roles in [json!([liar]), json!([liar, courier, 9]), json!([courier])] {
        replay_changed(trace.clone(), "/start/roles/byzantine", roles).exits(2).says("do not fit");
    }
    let old = pinned::json("traces/height-sync-simulation-agreement.json");
    replay_changed(old, "/actions/0", json!({"feed_down": 9})).exits(2).says("step 1");
}

#[test]
fn a_simulation_needs_an_address_for_the_courier() {
    Desk::new().run("simulate height-sync --set nodes=128").exits(2).says("at most 127 `nodes`");
}
