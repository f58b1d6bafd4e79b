//! `quorate verify finality`.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use quorate_adapter::two_chain::{Input, NodeConfig};
use quorate_conformance::standard_vectors;
use quorate_core::{
    Machine,
    two_chain::{self, Block, Message, Node, Output, ProofFile, Record, Roots, Rules, Setup, Wire},
};
use serde_json::{Value, json};

use crate::{Desk, Ran, items};

fn cases() -> impl Iterator<Item = Value> {
    let files = standard_vectors().into_iter().filter(|file| file.protocol == "two-chain");
    files.flat_map(|file| file.cases).map(|case| json!(case))
}

/// The proof and the chain file of a vector.
fn files(case: &Value) -> (Value, Value) {
    let input = &case["test"]["call"]["input"];
    (
        input["proof"].clone(),
        json!({"version": 1, "scheme": input["scheme"], "chain": input["chain"]}),
    )
}

fn sample(name: &str) -> (Value, Value) {
    files(&cases().find(|case| case["id"] == format!("check_finality/{name}")).unwrap())
}

fn verify(proof: impl ToString, chain: impl ToString, flags: &str) -> Ran {
    let desk = Desk::new();
    desk.write("proof.json", proof.to_string()).write("chain.json", chain.to_string());
    desk.run(&format!("verify finality proof.json --chain chain.json {flags}"))
}

#[test]
fn finality_proofs_get_the_verdicts_of_the_vectors() {
    let mut codes = Vec::new();
    for case in cases().filter(|case| case["needs"][0] == "check_finality") {
        let ((proof, chain), expect) = (files(&case), &case["test"]["expect"]);
        let flags = format!("--json --rules {}", case["rule_sets"][0].as_str().unwrap());
        let code = i32::from(!expect["rejected"].is_null());
        let report = verify(proof, chain, &flags).exits(code).json();
        let proven = report["final"].as_array().into_iter().flatten().map(|block| &block["id"]);
        assert_eq!(
            json!({"final": proven.collect::<Vec<_>>(), "rejected": report["reason"]}),
            *expect
        );
        codes.push(code);
    }
    assert!(codes.contains(&0) && codes.contains(&1));
}

#[test]
fn an_invalid_proof_is_told_where_it_fails() {
    for (name, text) in [
        ("stowaway", "not the child of the one before: headers[1]"),
        ("bare-child", "and certifies nothing"),
        ("spare-bad", "`qc` has 4 signatures, of which 3 can be counted"),
        ("short-carried-qc", "the last header's QC has 2 signatures"),
    ] {
        let (proof, chain) = sample(name);
        verify(proof, chain, "").exits(1).says(text);
    }
}

#[test]
fn the_viz_profile_needs_only_the_set_and_two_times() {
    let (proof, long) = sample("viz-profile");
    let viz = |later: u64| {
        let anchor_time = long["chain"]["anchor_time"].as_u64().unwrap() + later;
        let validators = &long["chain"]["validators"];
        json!({"version": 1, "viz": {"validators": validators, "anchor_time": anchor_time, "binding_time": 0}})
    };
    verify(&proof, viz(0), "").exits(0).says("1 block proven final, with a quorum of 3 of 4");
    verify(&proof, viz(3), "").exits(1);
}

#[test]
fn a_host_can_write_a_proof_from_what_its_node_gives_it() {
    let case =
        cases().find(|case| case["id"].as_str().unwrap().starts_with("edge/own-chain")).unwrap();
    let config: NodeConfig = serde_json::from_value(case["test"]["node"].clone()).unwrap();
    let chain = json!({"version": 1, "scheme": config.scheme, "chain": config.chain});
    let setup = Setup {
        chain: Arc::new(config.chain),
        rules: Rules::HARDENED,
        name: None,
        backoff_cap: 8,
        roots: Roots::CheckedByHost,
    };
    let first = Arc::new(Block::decode(&config.last_final.0, 64).unwrap());
    let mut node = Node::new(setup, config.scheme, Record::default(), first).unwrap();
    let mut outputs = Vec::new();
    for input in items(&case["test"]["steps"]).iter().flat_map(|step| items(&step["inputs"])) {
        if let Input::Message { from, message_type, bytes } =
            serde_json::from_value(input.clone()).unwrap()
        {
            let message = Message::decode(message_type, &bytes.0, 64).unwrap();
            outputs =
                node.step(config.now_ms + 10_000, two_chain::Input::Message { from, message });
        }
    }
    let [Output::Final { block, proof }] = &outputs[..] else { panic!("{outputs:?}") };
    let stored = json!(ProofFile::from(&**proof));
    verify(stored, chain, "").exits(0).says(&format!("block 2 {}", block.id()));
}

#[test]
fn finality_files_are_read_as_people_save_them() {
    let (mut proof, chain) = sample("shortest");
    proof["qc"] = format!("0x{}", proof["qc"].as_str().unwrap().to_uppercase()).into();
    let saved = |file: Value| format!("\u{feff}{file:#}\n").replace('\n', "\r\n");
    verify(saved(proof), saved(chain), "").exits(0);
}

#[test]
fn unreadable_finality_files_name_the_file_the_place_and_the_cause() {
    let (proof, chain) = sample("shortest");
    let with = |file: &Value, place: &str, value: Value| {
        let mut file = file.clone();
        *file.pointer_mut(place).unwrap() = value;
        file
    };
    for (place, value, text) in [
        ("/version", json!(2), "proof.json: a finality proof of version 2"),
        ("/headers/1", json!("zz"), "headers[1]: not hex"),
        (
            "/headers/1",
            json!("00"),
            "proof.json: headers[1]: these bytes are not one signed header",
        ),
        ("/qc", json!(""), "proof.json: qc: these bytes are not one QC"),
    ] {
        verify(with(&proof, place, value), &chain, "").exits(2).says(text);
    }
    for (place, value, text) in [
        ("/scheme", json!("rsa"), "scheme: unknown variant `rsa`"),
        (
            "/scheme",
            json!(null),
            "chain.json: give either `viz` alone, or `chain` with its `scheme`",
        ),
        ("/scheme", json!("ed25519"), "chain.json: chain.validators[0].key: expected an Ed25519"),
        ("/chain/validators/2/key", json!("02"), "chain.validators[2].key: expected a compressed"),
        ("/chain/validators", json!([]), "chain.json: chain: there is no validator"),
        ("/chain/slot_seconds", json!(0), "must be at least 1"),
    ] {
        verify(&proof, with(&chain, place, value), "").exits(2).says(text);
    }
    verify(&chain, &proof, "").exits(2).says("chain.json:1:").says("unknown field `headers`");
    verify("", &chain, "").exits(2).says("proof.json: the file is empty");
    verify(&proof, &chain, "--rules hf61").exits(2).says("did you mean `hf16`");
}

#[test]
fn validators_may_have_keys_in_base64_and_extra_fields() {
    let is_valid = |case: &Value| {
        case["needs"][0] == "check_finality" && case["test"]["expect"]["rejected"].is_null()
    };
    let case = cases().find(is_valid).unwrap();
    let (proof, mut chain) = files(&case);
    let flags = format!("--json --rules {}", case["rule_sets"][0].as_str().unwrap());
    let clean = verify(&proof, &chain, &flags).exits(0).json();
    for one in chain["chain"]["validators"].as_array_mut().unwrap() {
        let key = BASE64_STANDARD.encode(const_hex::decode(one["key"].as_str().unwrap()).unwrap());
        *one = json!({"name": one["name"], "key": key, "note": "ours", "fee": 5});
    }
    assert_eq!(verify(&proof, &chain, &flags).exits(0).json(), clean);
    let misspelt = chain.to_string().replacen("\"key\"", "\"kye\"", 1);
    verify(&proof, misspelt, "")
        .exits(2)
        .says("validators[0]: unknown field `kye`; did you mean `key`?");
}

/// These bytes stay as they are when the vectors change.
#[test]
fn finality_files_of_version_1_verify() {
    let parent = "000000000000000000000000000000000000000001d2496b0276300000000000000000000000000000000000\
        0000000004f23e0f94f3a5b2fa8b101154c5aa2f64333833685571c4a017f88b63710e0d80d7ee920d5d5306\
        ae769a2d6ab7ac2c77a6bf7c54c7e7757c281aa986cb6c0c";
    let child = "00000001f7847d5eadcf3d41ab4b9e00f3470a6003d2496b0276310000000000000000000000000000000000\
        00000001030100000000000001f7847d5eadcf3d41ab4b9e00f3470a60a00f00000302763129f11dcb5688b1\
        582e08adda97ba5999adec72b07e9d2c4f7d1eff821517de716e763adf529f10616c8f95a85be8ceabf1308e\
        3593a09725fd27fcafeab4b00c0276323e70a4c107b73dae7aa9ed1e31617de13af35866acbf2bb6553023c1\
        6759d6cc8c1b8dfd3c92bdffd4af22347e4fbb4f5de5f8c61d21bcb255e8d6e35e562907027633c34f573a8e\
        0a679a4f790aa42cd355122d3c4dd75eeb12e4c11c75ad2300b7f93e20661d49f6f6f72613d0401d8ec33186\
        059dcb8bdbf2ee292ff1bfccc6380dc20d2fe3155f3f844108f59711d7d786834171c26fe848671e8d511a79\
        3513672e95f8714a78747d8263a3f303df59bafa662aa43af3a18746d23f92141efe02";
    let qc = "0200000000000002baa5ee8fa8a03f63ba53f6e890216e4ca10f00000302763131afcc3ade561cc09b371b9b\
        87d14b22d350c0f7a98c37eabce908cbdf66990a70e8469cc66b7acaffe0638edc68976a2851859ec1284f09\
        52a5d351bcd4950f027632243d2ff36c02c7816fa8755bfa5e31833a9986ab2f4b16c228fe67d33099aed6e1\
        f9024e3575e329e025c9491f78fbbc15b30e731157f9d7af0618442c18310f0276333abb18668e9d5f6d4bd7\
        a2a18b680e5b8f2f7067a933f367129fbb0bfce92945b1f475fac2c01a19d0cb6b76837a1b151509a2d1956d\
        9da3c0b7614a759ce102";
    let chain = json!({"version": 1, "scheme": "ed25519", "chain": {
        "id": "c4".repeat(32),
        "domains": {
            "vote": "ledger/vote", "timeout": "ledger/timeout", "bound_timeout": "ledger/bound-timeout",
        },
        "validators": [
            {"name": "v0", "key": "7256382cc149a8d61ec97844504b244b3b4dbfa403772fb167a78384f33e1dd9"},
            {"name": "v1", "key": "600bd721ce31e31d2ba371b3fbd38ef2d1ba43da9c12a22e9d28cd24c3e27c7a"},
            {"name": "v2", "key": "df34ed1128c8911fae8b3eb6c7db1f3c8b28128e4e1b02d98919fae222709f5d"},
            {"name": "v3", "key": "7c40bba3bad9c716b78fa87cf9a38acabe322c5093a686cd2b6d5b6f79afad5a"},
        ],
        "anchor_time": 1_799_999_999, "anchor_round": 3999, "slot_seconds": 2,
        "earlier_slot_seconds": 3, "binding_time": 0, "unstick_seconds": 60,
    }});
    let proof = json!({"version": 1, "headers": [parent, child], "qc": qc});
    verify(proof, chain, "").exits(0).says("block 1 00000001f7847d5eadcf3d41ab4b9e00f3470a60");
}
