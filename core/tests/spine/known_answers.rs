//! Answers from ZooBC's 2021 Go node. They are read from the folder in `QUORATE_SHARED`.
//!
//! Upstream's tests give some fields toy lengths. Such a field is padded to its real length, and
//! the padding is cut out of the encoding again.

use quorate_core::{
    bytes::{Bytes, Hash},
    ed25519::PublicKey,
    spine::*,
};
use serde::Deserialize;
use serde_json::Value;

fn known(kind: &str) -> Vec<Value> {
    let folder = std::env::var_os("QUORATE_SHARED").expect("QUORATE_SHARED names the outside data");
    let text =
        std::fs::read(std::path::Path::new(&folder).join("protocols/spine/known-answers.json"));
    let mut all: Vec<Value> =
        Vec::deserialize(&serde_json::from_slice::<Value>(&text.unwrap()).unwrap()["vectors"])
            .unwrap();
    all.retain(|case| case["kind"] == kind);
    assert!(!all.is_empty(), "{kind}");
    all
}

fn bytes(value: &Value) -> Vec<u8> {
    Bytes::deserialize(value).unwrap().0
}

fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
}

fn id(value: &Value) -> i64 {
    value.as_str().unwrap().parse().unwrap()
}

fn header_bytes(input: &Value, payload_hash: &[u8], payload_length: u64) -> Vec<u8> {
    let [producer, seed, previous] =
        ["producer_key", "seed", "previous_hash"].map(|name| bytes(&input[name]));
    let header = Header {
        version: u32::deserialize(&input["version"]).unwrap(),
        timestamp: input["timestamp"].as_i64().unwrap(),
        totals: Totals::ZERO,
        payload_length,
        payload_hash: Hash(padded(payload_hash)),
        producer: PublicKey(padded(&producer)),
        seed: Seed(padded(&seed)),
        previous: Hash(padded(&previous)),
    };
    let (encoded, fields) = (
        header.encode(),
        [
            (0, 44 + payload_hash.len()),
            (76, producer.len()),
            (108, seed.len()),
            (172, previous.len()),
        ],
    );
    fields.iter().flat_map(|&(start, length)| &encoded[start..start + length]).copied().collect()
}

fn block_id(header: &[u8], input: &Value) -> i64 {
    short_id(sha3([header, &bytes(&input["signature_field"])]))
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn spine_headers_match_upstream() {
    let header = |input: &Value| {
        header_bytes(
            input,
            &bytes(&input["payload_hash"]),
            input["payload_length"].as_u64().unwrap(),
        )
    };
    for case in known("header_bytes") {
        assert_eq!(header(&case["input"]), bytes(&case["upstream"]["bytes"]));
    }
    for case in known("block_id") {
        assert_eq!(block_id(&header(&case["input"]), &case["input"]), id(&case["upstream"]["id"]));
    }
}

fn records(key_changes: Vec<KeyChange>) -> Vec<u8> {
    let (hash, merkle_root) = (Hash([0; 32]), Hash([0; 32]));
    let checkpoint = Checkpoint { height: 0, hash, difficulty: 0, merkle_root };
    Payload { checkpoint, key_changes, manifests: Vec::new() }.records()
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn spine_geneses_match_upstream() {
    for case in known("spine_genesis") {
        let keys = Vec::<PublicKey>::deserialize(&case["input"]["node_keys"]).unwrap();
        let add = |key| KeyChange { main_height: 0, key, action: KeyAction::Add, spine_height: 0 };
        let mut changes: Vec<_> = keys.into_iter().map(add).collect();
        changes.sort();
        let records = records(changes);
        let header = header_bytes(&case["input"], &sha3([&records[..]]).0, records.len() as u64);
        assert_eq!(
            block_id(&header, &case["input"]),
            id(&case["upstream"]["id"]),
            "{}",
            case["name"]
        );
    }
    for case in known("payload_hash") {
        assert_eq!(
            sha3([&records(Vec::new())[..]]).0[..],
            bytes(&case["upstream"]["payload_hash"])
        );
    }
}

/// Upstream's 64-byte file hash has the bytes of a file hash and one chunk hash.
fn manifest(input: &Value) -> Manifest {
    let hashes: Vec<_> =
        bytes(&input["file_hash"]).chunks(32).map(|one| Hash(padded(one))).collect();
    let number = |name| u32::deserialize(&input[name]).unwrap();
    Manifest {
        id: id(&input["id"]),
        file_hash: hashes[0],
        chunk_hashes: [&hashes[1..], &Vec::deserialize(&input["chunk_hashes"]).unwrap()[..]]
            .concat(),
        height: number("reference_height"),
        spine_height: number("spine_height"),
        chain_type: number("chain_type"),
        expiry: input["expiry"].as_i64().unwrap(),
        genesis: None,
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn spine_manifests_match_upstream() {
    for case in known("manifest_bytes") {
        assert_eq!(manifest(&case["input"]).encode(), bytes(&case["upstream"]["bytes"]));
    }
    for case in known("manifest_id") {
        assert_eq!(manifest(&case["input"]).derived_id(), id(&case["upstream"]["id"]));
    }
}
