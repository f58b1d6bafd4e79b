//! The files under `tests/data/v1`, which the first release reads, and which are never regenerated.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use flate2::read::GzDecoder;
use serde_json::{Map, Value, json};
use walkdir::WalkDir;

use crate::{Desk, Ran, items};

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/v1").join(name)
}

/// A name that ends in `.gz` is unpacked.
pub fn read(name: &str) -> Vec<u8> {
    let bytes = fs::read(path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"));
    if !name.ends_with(".gz") {
        return bytes;
    }
    let mut unpacked = Vec::new();
    GzDecoder::new(&bytes[..]).read_to_end(&mut unpacked).unwrap();
    unpacked
}

pub fn json(name: &str) -> Value {
    serde_json::from_slice(&read(name)).unwrap()
}

/// A desk with a copy of the folder's files, unpacked.
pub fn desk(folder: &str) -> Desk {
    let desk = Desk::new();
    for entry in WalkDir::new(path(folder)).min_depth(1) {
        let entry = entry.unwrap();
        let name = entry.path().strip_prefix(path(folder)).unwrap().to_str().unwrap();
        if entry.file_type().is_dir() {
            fs::create_dir(desk.path(name)).unwrap();
        } else {
            desk.write(name.trim_end_matches(".gz"), read(&format!("{folder}/{name}")));
        }
    }
    desk
}

/// What the release made of each entry of the folder. No entry may be left out, on either side.
pub fn outcomes(folder: &str) -> Map<String, Value> {
    let outcomes = json(&format!("{folder}/expected.json")).as_object().unwrap().clone();
    let entries = fs::read_dir(path(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name != "expected.json" && !name.starts_with('.'));
    names.sort();
    assert!(!names.is_empty(), "{folder}");
    assert_eq!(names, outcomes.keys().cloned().collect::<Vec<_>>());
    outcomes
}

/// A later release may add fields to an object, but must keep those that were there.
#[track_caller]
pub fn assert_keeps(actual: &Value, pinned: &Value, place: &str) {
    match (actual, pinned) {
        (Value::Object(_), Value::Object(fields)) => {
            for (key, field) in fields {
                assert_keeps(&actual[key], field, &format!("{place}: {key}"));
            }
        }
        (Value::Array(list), Value::Array(pinned)) if list.len() == pinned.len() => {
            for (index, item) in pinned.iter().enumerate() {
                assert_keeps(&list[index], item, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(actual, pinned, "{place}"),
    }
}

/// The verdict of `replay --json` on logs, and each property's number of cases.
pub fn audit(replay: Ran) -> Value {
    let report = replay.json();
    let properties = items(&report["properties"]).iter();
    let cases = properties.map(|one| (one["name"].as_str().unwrap(), one["cases"].clone()));
    json!({"verdict": report["verdict"], "cases": cases.collect::<Value>()})
}
