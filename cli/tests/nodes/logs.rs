//! `quorate replay`, on logs of Quorate's nodes and of anyone's.

use std::fs;

use serde_json::{Value, json};

use crate::{Desk, items, property};

/// One node's log from an earlier cluster. These files are never regenerated.
pub fn stored(protocol: &str) -> Vec<Value> {
    let path = format!("{}/tests/data/v1/logs/{protocol}.jsonl", env!("CARGO_MANIFEST_DIR"));
    fs::read_to_string(path)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The same as another implementation would write it.
pub fn foreign(protocol: &str) -> Vec<Value> {
    let mut lines = stored(protocol);
    lines[0].as_object_mut().unwrap().retain(|key, _| key != "node" && key != "stand_in");
    let outputs = lines[1..].iter().flat_map(|step| step["outputs"].as_array().unwrap());
    let entries = outputs.filter_map(|output| output.get("evidence"));
    [&lines[0]].into_iter().chain(entries).cloned().collect()
}

pub fn text(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn replay(lines: &[Value], code: i32) -> Value {
    Desk::new().write("a.jsonl", text(lines)).run("replay a.jsonl --json").exits(code).json()
}

pub fn first(lines: &[Value], kind: &str) -> usize {
    lines.iter().position(|line| line["type"] == kind).unwrap()
}

/// Changes the last digit of some hex.
pub fn spoil(hex: &mut Value) {
    let (rest, last) = hex.as_str().unwrap().split_at(hex.as_str().unwrap().len() - 1);
    *hex = json!(format!("{rest}{}", if last == "0" { "1" } else { "0" }));
}

/// With the paths to a `signed` entry's signature, a `final` one's block, and its proof.
const PROTOCOLS: [(&str, &str, &str, Option<&str>); 4] = [
    ("signature-session", "/signature", "/block/root_hash", Some("/proof/entries/0/signature")),
    ("two-chain", "/bytes", "/block", Some("/proof/qc")),
    ("height-sync", "/section/hash", "/block/hash", None),
    ("spine", "/signature", "/block/candidate/header/payload_hash", Some("/block/signatures/0/1")),
];

#[test]
fn logs_of_the_first_version_replay() {
    for (protocol, ..) in PROTOCOLS {
        assert!(
            property(&replay(&stored(protocol), 0), "same_as_core")["cases"].as_u64() > Some(10)
        );
        let report = replay(&foreign(protocol), 0);
        let unchecked = items(&report["unchecked"]);
        assert!(
            unchecked.iter().any(|one| one["what"].as_str().unwrap().contains("not run again"))
        );
    }
}

#[test]
fn a_node_that_departs_from_core_is_caught() {
    let mut lines = stored("two-chain");
    let persists = |output: &Value| output.get("persist").is_some();
    let step = 1 + lines[1..]
        .iter()
        .position(|step| step["outputs"].as_array().unwrap().iter().any(persists))
        .unwrap();
    lines[step]["outputs"].as_array_mut().unwrap().retain(|output| !persists(output));
    let report = replay(&lines, 1);
    assert!(
        property(&report, "same_as_core")["message"]
            .as_str()
            .unwrap()
            .contains(&format!("a.jsonl:{}", step + 1))
    );
}

#[test]
fn conflicting_and_unproven_finalisations_are_violations() {
    for (protocol, _, block, proof) in PROTOCOLS {
        for (path, name) in [(Some(block), "agreement"), (proof, "valid_final")] {
            let (mut lines, Some(path)) = (foreign(protocol), path) else { continue };
            let mut rival = lines[first(&lines, "final")].clone();
            spoil(rival.pointer_mut(path).unwrap());
            lines.push(rival);
            assert_eq!(property(&replay(&lines, 1), name)["verdict"], "violated", "{protocol}");
        }
    }
}

#[test]
fn a_forged_signature_accuses_nobody_and_spoils_the_pass() {
    for (protocol, signature, ..) in PROTOCOLS {
        let mut lines = foreign(protocol);
        let is_vote = |line: &&Value| {
            line["type"] == "signed" && [Value::Null, json!(5117)].contains(&line["message_type"])
        };
        let mut forged = lines.iter().find(is_vote).unwrap().clone();
        spoil(forged.pointer_mut(signature).unwrap());
        lines.push(forged);
        assert!(
            replay(&lines, 3)["reason"].as_str().unwrap().contains("do not verify"),
            "{protocol}"
        );
    }
}

fn doubt(lines: &[Value]) -> String {
    replay(lines, 3)["reason"].as_str().unwrap().into()
}

#[test]
fn an_adopted_snapshot_is_held_against_the_blocks() {
    let lines = foreign("fast-sync");
    let manifest =
        lines.iter().find_map(|line| line.pointer("/block/candidate/payload/manifests/0")).unwrap();
    let with = |height: &Value, file_hash: &Value| {
        [&lines[..], &[json!({"type": "adopted", "height": height, "file_hash": file_hash})]]
            .concat()
    };
    replay(&with(&manifest["height"], &manifest["file_hash"]), 0);
    let report = replay(&with(&manifest["height"], &json!("00".repeat(32))), 1);
    assert_eq!(property(&report, "named_state")["verdict"], "violated");
    assert!(doubt(&with(&json!(1), &manifest["file_hash"])).contains("no block has a manifest"));
    assert_eq!(doubt(&lines), "no snapshot was adopted");
}

#[test]
fn spine_blocks_must_link_to_the_genesis() {
    let mut lines = foreign("spine");
    let mut orphan = lines[first(&lines, "final")].clone();
    orphan["block"]["candidate"]["height"] = json!(3);
    spoil(&mut orphan["block"]["candidate"]["header"]["previous"]);
    let report = replay(&[&lines[..], &[orphan]].concat(), 1);
    assert_eq!(property(&report, "valid_final")["verdict"], "violated");
    lines.remove(first(&lines, "final"));
    assert!(doubt(&lines).contains("do not link to the genesis"));

    let mut lines = foreign("spine");
    lines.retain(|line| line["type"] != "final");
    lines[0]["network"]["signers"].as_array_mut().unwrap().remove(0);
    assert!(doubt(&lines).contains("never have a seat"));
}

#[test]
fn a_relabelled_seqno_accuses_nobody() {
    for kind in ["signed", "final"] {
        let mut lines = foreign("signature-session");
        let mut relabelled = lines[first(&lines, kind)].clone();
        relabelled["block"]["seqno"] = json!(2);
        lines.push(relabelled);
        assert!(doubt(&lines).contains("different seqnos"));
    }
}

#[test]
fn an_invented_final_block_does_not_pass() {
    let mut lines = foreign("signature-session");
    lines.truncate(first(&lines, "final") + 1);
    lines.last_mut().unwrap()["proof"].take();
    assert!(doubt(&lines).contains("no final block is proven"));

    let mut lines = foreign("height-sync");
    let at = first(&lines, "final");
    spoil(&mut lines[at]["block"]["hash"]);
    assert!(doubt(&lines).contains("signed only others"));
}

#[test]
fn the_log_of_another_host_is_audited_and_not_run_again() {
    let mut lines = stored("two-chain");
    lines[0]["stand_in"] = json!(false);
    let report = replay(&lines, 0);
    assert!(items(&report["properties"]).iter().all(|one| one["name"] != "same_as_core"));
}

#[test]
fn a_log_that_shows_nothing_does_not_pass() {
    let lines = foreign("signature-session");
    assert_eq!(replay(&lines[..1], 3)["reason"], "nothing was signed");
    assert!(doubt(&lines[..first(&lines, "final")]).contains("no final block"));
    Desk::new().run("replay .").exits(2).says("no .jsonl file");
    Desk::new().write("a.jsonl", "").run("replay a.jsonl").exits(2).says("the log is empty");
}

#[test]
fn a_log_is_read_as_it_is_left_or_saved() {
    let (desk, clean) = (Desk::new(), text(&foreign("signature-session")));
    let with = |contents: String| desk.write("a.jsonl", contents).run("replay a.jsonl");
    assert_eq!(
        with(format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n"))).exits(0).stdout,
        with(clean.clone()).stdout
    );
    with(format!("{clean}{{\"type\":\"sig")).exits(0).says("end within a line: 1");
    with(clean.replacen("}\n", "\n", 2)).exits(2).says("a.jsonl:1: not one JSON value");
    with(clean.replacen("\"signed\"", "\"singed\"", 1)).exits(2).says("a.jsonl:2").says("singed");
    with(clean.replacen("\"version\":1", "\"version\":2", 1)).exits(2).says("reads version 1");
    desk.write("a.jsonl", &clean)
        .write("a.jsonl.1", &clean)
        .run("replay .")
        .exits(0)
        .says("from 1 log\n");
    desk.run("replay a.jsonl.1").exits(0);
    desk.write("b.jsonl", text(&foreign("spine")));
    desk.run("replay a.jsonl b.jsonl").exits(2).says("not those of the first log");
}
