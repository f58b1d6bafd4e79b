//! Answers computed by other people's code. They are read from the folder in `QUORATE_SHARED`.

use quorate_adapter::height_sync::{Answer, Callable, Function, Secret};
use quorate_core::{
    bytes::{Bytes, Hash},
    height_sync::*,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn known(file: &str, kind: Option<&str>) -> Vec<Value> {
    let folder = std::env::var_os("QUORATE_SHARED").expect("QUORATE_SHARED names the outside data");
    let path = std::path::Path::new(&folder).join("protocols/height-sync").join(file);
    let all: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let cases: Vec<Value> = read(kind.map_or(&all, |kind| &all[kind]));
    assert!(!cases.is_empty());
    cases
}

fn answers(kind: &str) -> Vec<Value> {
    known("known-answers.json", Some(kind))
}

fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn signed(case: &Value) -> Section {
    Section { signature: read(&case["signature_hex"]), ..read::<Mirror>(&case["section"]).into() }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn sections_match_known_answers() {
    for case in answers("sections") {
        let (section, secret) =
            (signed(&case), Secret::new(&read(&case["secret_key_hex"])).unwrap());
        let digest = Binding::AnyChain.digest(&section);
        assert_eq!(Bytes(Binding::AnyChain.signing_input(&section)), read(&case["canonical_hex"]));
        assert_eq!(
            (digest, secret.sign(&digest)),
            (read(&case["sha256_hex"]), section.signature.clone())
        );
        assert_eq!(secret.address(), case["signer_address"]);
        assert_eq!(Binding::AnyChain.verifies(&Real, &section), case["verify_origin"]);

        let mirror: Mirror = serde_json::from_str(case["wire_json"].as_str().unwrap()).unwrap();
        let sent = Section::from(mirror.clone());
        assert_eq!(Section { signature: section.signature.clone(), ..sent.clone() }, section);
        assert_eq!(
            serde_json::to_string(&Mirror::new(mirror.chain_id, sent.clone())).unwrap(),
            case["wire_json"]
        );
        // Upstream's protobuf has no field 10.
        let (sent, wire) =
            (Section { tip_age_ms: 0, ..sent }, read::<Bytes>(&case["wire_proto_hex"]).0);
        assert_eq!((sent.clone().encode(), Section::decode(&wire)), (wire, Ok(sent)));

        let by_the_table = Section {
            signature: read(&case["document_table_variant"]["signature_hex"]),
            ..section
        };
        assert!(!Binding::AnyChain.verifies(&Real, &by_the_table));
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn signatures_and_addresses_match_known_answers() {
    for case in answers("signature_edge_cases") {
        assert_eq!(
            Binding::AnyChain.signer(&Real, &signed(&case)),
            read(&case["recovered_address"])
        );
        assert_eq!(Binding::AnyChain.verifies(&Real, &signed(&case)), case["verify_origin"]);
    }
    for case in answers("addresses") {
        assert_eq!(address(&read::<Bytes>(&case["public_key_hex"]).0), case["address"]);
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn envelopes_and_directives_match_known_answers() {
    for case in answers("envelopes") {
        let section = read::<Option<Mirror>>(&case["section"]).map(Section::from);
        let envelope =
            Envelope { section, body: Bytes(read::<String>(&case["inner_json"]).into()) };
        let wire = read::<Bytes>(&case["proto_hex"]).0;
        assert_eq!((envelope.clone().encode(), Envelope::decode(&wire)), (wire, Ok(envelope)));
    }
    for mut case in answers("force_turn_messages") {
        case["message"]["strong_required"] = false.into();
        let encoded =
            Function::EncodeDirective { directive: read(&case["message"]) }.call(Rules::DEPLOYED);
        assert_eq!(encoded, Ok(Answer::Bytes { bytes: read(&case["proto_hex"]) }));
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn cadences_and_quorums_match_known_answers() {
    let cadence = |case: &Value| {
        let (anchor_k, slots_num) = (read(&case["k"]), read(&case["slots"]));
        let mut cadence = Cadence::new(anchor_k, slots_num).ok()?;
        let end = case["forced"][1].as_u64().or(case["swallow_after"].as_u64());
        if let Some(end_nonce) = end {
            let trigger_nonce = end_nonce + 1 - slots_num;
            let directive =
                Directive { trigger_nonce, end_nonce, anchor_k, slots_num, ..Directive::default() };
            cadence.force(Rules::DEPLOYED, trigger_nonce, &directive).unwrap();
        }
        Some(cadence)
    };
    for case in answers("cadence") {
        let anchors = cadence(&case).map(|cadence| {
            let [first, last] = read(&case["nonces"]);
            (first..=last)
                .filter(|&nonce| cadence.turn(nonce) != Turn::Outside)
                .collect::<Vec<u64>>()
        });
        assert_eq!(anchors, read(&case["anchor_at"]), "{case}");
    }
    for case in answers("swallow") {
        let Forced { end, swallows_until, .. } = cadence(&case).unwrap().forced().unwrap();
        assert_eq!(
            json!((swallows_until > end).then(|| json!({"after": end, "until": swallows_until}))),
            case["swallow"]
        );
    }
    for case in answers("quorum") {
        assert_eq!(quorum_of(read(&case["hosts"])), case["q"]);
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn classes_match_known_answers() {
    const NOW: i64 = 1_700_000_000_000;
    for case in answers("classify") {
        let config = Config {
            freshness_ms: read(&case["freshness_ms"]),
            ..Config::new("chain".into(), vec!["host".into()])
        };
        let turn = Cadence::new(read(&case["k"]), read(&case["slots"]))
            .unwrap()
            .turn(read(&case["nonce"]));
        let at = Standing {
            turn,
            now_ms: NOW as u64,
            tip: case["local_tip"].as_u64().unwrap_or(0),
            proven: 0,
            local_hash: None,
        };
        let section = case["anchor"].as_object().map(|anchor| Section {
            proof_type: Section::ANCHOR.into(),
            height: read(&anchor["height"]),
            hash: read(&anchor["hash_hex"]),
            originator: read(&anchor["originator"]),
            origin_ms: NOW - read::<i64>(&anchor["originator_age_ms"]),
            ..Section::default()
        });
        let mut got = json!(
            Setup::new(config, Rules::DEPLOYED, Real).unwrap().classify(&at, section.as_ref())
        );
        // Upstream's result is the class and the reason in one word.
        got["result"] = match got["reason"].as_str() {
            Some("sync_turn_anchor_missing") => "invalid_sync_turn_omit".into(),
            Some(reason) => format!("invalid_{reason}").into(),
            None => got["class"].clone(),
        };
        assert!(
            case["expect"].as_object().unwrap().iter().all(|(key, value)| got[key] == *value),
            "{got}"
        );
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn cometbft_cases_match_known_answers() {
    let files = [
        "node_gaia",
        "node_v0_38",
        "too_little_power",
        "bad_votes_and_sets",
        "valid_with_absent_votes",
    ];
    for case in files.iter().flat_map(|name| known(&format!("cometbft/{name}.json"), None)) {
        let computed = &case["tendermint_rs"];
        let validators_hash: Hash = read(&computed["validator_set_hash"]);
        let pin = Pin { validators_hash, first_height: 1, last_height: u64::MAX, expires_ms: 1 };
        let config = Config {
            pins: vec![pin],
            ..Config::new(read(&case["pinned_chain_id"]), vec!["host".into()])
        };
        let height = read::<String>(&case["signed_header"]["header"]["height"]).parse().unwrap();
        let [bytes, hash] =
            ["light_block_proto_hex", "header_hash"].map(|key| read::<Bytes>(&computed[key]).0);
        let proven = Setup::new(config, Rules::HARDENED, Real).unwrap().prove(
            0,
            &bytes,
            height,
            Some(&hash),
        );
        // Where policy decides, the document has every signature checked.
        assert_eq!(proven.is_ok(), case["expect_valid"] == true, "{}: {proven:?}", case["source"]);
    }
}
