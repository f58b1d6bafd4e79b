//! Records that the first release wrote. Each file in `v1` has a node's configuration, its record,
//! and what that release did when it started from the record. They are never regenerated.

use std::{fs, path::Path};

use quorate_adapter::Machine;
use quorate_core::{commit_reveal, signature_session, spine, two_chain};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::vectors::{PROTOCOLS, Trial, list, trials};

const WITHOUT_A_RECORD: [&str; 2] = ["height-sync", "fast-sync"];

fn stored(protocol: &str) -> (Trial, String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/json/v1/{protocol}.json"));
    let file: Value = serde_json::from_slice(&fs::read(path).expect(protocol)).unwrap();
    assert_eq!(file["config"]["protocol"], protocol);
    let record = file["record"].as_str().unwrap().into();
    (Trial { id: protocol.into(), request: file["config"].clone(), test: file }, record)
}

#[test]
fn a_node_keeps_the_promises_of_its_stored_record() {
    for protocol in PROTOCOLS.into_iter().filter(|name| !WITHOUT_A_RECORD.contains(name)) {
        let (trial, record) = stored(protocol);
        let (mut resumed, mut fresh) = (trial.start(Some(&record)), trial.start(None));
        let mut record_mattered = false;
        trial.run(|input| {
            let outputs = resumed.take(input.clone()).unwrap().outputs;
            record_mattered |= outputs != fresh.take(input.clone()).unwrap().outputs;
            outputs
        });
        assert!(record_mattered, "{protocol}");
    }
}

#[test]
fn the_protocols_that_have_no_stored_record_keep_none() {
    let (_, record) = stored("spine");
    for protocol in WITHOUT_A_RECORD {
        let mut trials = trials(protocol).into_iter();
        let trial = trials.find(|trial| !list(&trial.test["steps"]).is_empty()).unwrap();
        let refusal = Machine::new(&trial.request.to_string(), Some(&record)).err().unwrap();
        assert!(refusal.0.contains("keeps no record"), "{protocol}: {refusal}");
    }
}

/// A Rust host stores the bare record, which the facade's record holds as a string.
fn assert_read_whole<Record: Serialize + DeserializeOwned>(protocol: &str) {
    let sealed: Value = serde_json::from_str(&stored(protocol).1).unwrap();
    let bare = sealed["record"].as_str().unwrap();
    let record: Record = serde_json::from_str(bare).unwrap();
    assert_eq!(json!(record), serde_json::from_str::<Value>(bare).unwrap(), "{protocol}");
}

#[test]
fn a_stored_durable_record_loses_no_field() {
    assert_read_whole::<signature_session::SignedBlocks>("signature-session");
    assert_read_whole::<two_chain::Record>("two-chain");
    assert_read_whole::<commit_reveal::Record>("commit-reveal");
    assert_read_whole::<spine::Record>("spine");
}
