//! Answers that Tycho's own code computed. They are read from the folder in `QUORATE_SHARED`.

use quorate_adapter::signature_session::{Input, NodeConfig, Output};
use quorate_core::{
    RuleSet,
    bytes::{Bytes, Hash},
    ed25519::{Dalek, KeyQuality, Prepared, Strictness, Verifier},
    signature_session::{
        BlockId, Call, Certificate, Config, Opening, Rules, SessionId, Validator,
        proof::{ProofEntry, ProofSignatures, Subset, short_id},
        wire::{Request, Response, signing_buffer},
    },
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tycho_types::{boc::BocRepr, models::BlockSignatures};

use crate::items;

pub fn known(kind: &str) -> Vec<Value> {
    let folder = std::env::var_os("QUORATE_SHARED").expect("QUORATE_SHARED names the outside data");
    let path = std::path::Path::new(&folder).join("protocols/signature-session/known-answers.json");
    let all: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    items(&all[kind]).to_vec()
}

pub fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

pub fn bytes(value: &Value) -> Vec<u8> {
    read::<Bytes>(value).0
}

pub fn validators(list: &Value) -> Vec<Validator> {
    let validator = |one: &Value| {
        read(
            &json!({"public_key": one["public_key"], "weight": one["weight"], "adnl_addr": one["adnl_addr"]}),
        )
    };
    items(list).iter().map(validator).collect()
}

fn block(case: &Value) -> BlockId {
    let id = &case["block_id"];
    let shard = read(&json!({"workchain": id["workchain"], "prefix": id["shard_prefix"]}));
    BlockId {
        shard,
        seqno: read(&id["seqno"]),
        root_hash: read(&id["root_hash"]),
        file_hash: read(&id["file_hash"]),
    }
}

fn proof(case: &Value) -> ProofSignatures {
    let stored = &case["proof_signatures"];
    let entry = |one: &Value| ProofEntry {
        signer: read(&one["node_id_short"]),
        signature: read(&one["signature"]),
    };
    ProofSignatures {
        set_hash: read(&stored["validator_list_hash_short"]),
        catchain_seqno: read(&stored["catchain_seqno"]),
        count: read(&stored["signature_count"]),
        weight: read::<String>(&stored["total_weight"]).parse().unwrap(),
        entries: stored["entries"].as_array().unwrap().iter().map(entry).collect(),
    }
}

fn verdict(case: &Value, subset: &Subset, rules: Rules) -> Value {
    proof(case)
        .check(&block(case), subset, rules, &Dalek)
        .map_or_else(|no| json!(no.reason), |_| json!("accept"))
}

/// The case's subset, once its order, its hash and its signing buffer have been compared.
fn subset(case: &Value) -> Subset {
    let nonce = read(case.get("subset_nonce").unwrap_or(&case["vset_switch_round"]));
    let list = validators(&case["validators"]);
    let subset = Subset::select(&list, read(&case["main"]), read(&case["shuffle"]), nonce);
    let order: Vec<_> =
        read::<Vec<usize>>(&case["subset_order"]).into_iter().map(|index| list[index]).collect();
    assert_eq!(subset.validators, order);
    assert_eq!(subset.short_hash(), case["subset_short_hash"]);
    assert_eq!(signing_buffer(&block(case))[..], bytes(&case["signing_buffer"]));
    subset
}

struct Driver(quorate_adapter::Machine);

impl Driver {
    fn apply(&mut self, input: Input) -> Vec<Output> {
        self.0.take(json!(input)).unwrap().outputs.iter().map(read).collect()
    }
}

/// Runs a session owned by one validator, with the signatures of others cached first.
fn session(case: &Value, rules: Rules, owner: usize, cached: &[usize]) -> (Driver, Vec<Output>) {
    let member = |index: usize| &case["validators"][index];
    let config = Config { permits: 100, ..Config::default() };
    let node = NodeConfig {
        seed: read(&member(owner)["seed"]),
        zerostate: read(&case["zerostate"]),
        config,
    };
    let config = json!({"protocol": "signature-session", "rules": rules, "node": node});
    let mut driver = Driver(quorate_adapter::Machine::new(&config.to_string(), None).unwrap());
    let (block, overlay) = (block(case), read::<Hash>(&case["overlay_id"]));
    let session = SessionId {
        catchain_seqno: read(&case["catchain_seqno"]),
        switch_round: read(&case["vset_switch_round"]),
    };
    let opening = Opening {
        shard: block.shard,
        session,
        first_seqno: block.seqno,
        validators: subset(case).validators,
    };
    assert_eq!(driver.apply(Input::Open(opening)), [Output::Opened { overlay }]);
    for &peer in cached {
        let request =
            Request { overlay, seqno: block.seqno, signature: read(&member(peer)["signature"]) };
        let input = Input::Request {
            from: read(&member(peer)["public_key"]),
            bytes: Bytes(request.encode()),
        };
        assert_eq!(driver.apply(input), [Output::Reply { bytes: read(&case["response_cached"]) }]);
    }
    let outputs = driver.apply(Input::Validate(Call { session, block }));
    (driver, outputs)
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn cases_match_upstream() {
    for (case, &(_, rules)) in
        known("cases").iter().flat_map(|case| Rules::PRESETS.iter().map(move |one| (case, one)))
    {
        let name = format!("{} {rules:?}", case["name"]);
        // The one case in which a mend changes the answer.
        let mended = rules.exact_threshold && case["name"] == "saturated_threshold";
        let subset = subset(case);
        assert_eq!(subset.weight().to_string(), case["subset_weight"], "{name}");
        for member in items(&case["validators"]) {
            assert_eq!(
                short_id(&read(&member["public_key"])),
                read(&member["node_id_short"]),
                "{name}"
            );
        }
        let expected =
            if mended { json!("insufficient_weight") } else { case["receiver_verdict"].clone() };
        assert_eq!(verdict(case, &subset, rules), expected, "{name}");

        let signers: Vec<usize> = read(&case["signers"]);
        let (_, outputs) = session(case, rules, signers[0], &signers[1..]);
        let completes = case["session_completes_with_signers"] == true && !mended;
        assert_eq!(matches!(outputs[..], [Output::Complete { .. }]), completes, "{name}");
        if let [Output::Complete { block, signatures, weight, .. }] = &outputs[..] {
            assert_built_as_upstream(
                case,
                block,
                &Certificate { signatures: signatures.clone(), weight: *weight },
            );
        }
        assert_messages_as_upstream(case, rules);
    }
}

fn assert_built_as_upstream(case: &Value, block: &BlockId, certificate: &Certificate) {
    let cell: BlockSignatures = BocRepr::decode(bytes(&case["proof_signatures"]["boc"])).unwrap();
    let info = cell.validator_info;
    let built = ProofSignatures::build(
        block,
        certificate,
        info.validator_list_hash_short,
        info.catchain_seqno,
    )
    .unwrap();
    assert_eq!(built.is_some(), block.shard.workchain() == -1);
    if let Some(built) = built {
        assert_eq!((built.count, built.weight), (cell.signature_count, cell.total_weight));
        let mut stored: Vec<_> = cell
            .signatures
            .values()
            .flatten()
            .map(|one| (one.node_id_short.0, one.signature.0))
            .collect();
        let mut entries: Vec<_> =
            built.entries.iter().map(|one| (one.signer.0, one.signature.0)).collect();
        stored.sort_unstable();
        entries.sort_unstable();
        assert_eq!(entries, stored);
    }
}

fn assert_messages_as_upstream(case: &Value, rules: Rules) {
    let request = Request {
        overlay: read(&case["overlay_id"]),
        seqno: block(case).seqno,
        signature: read(&case["validators"][0]["signature"]),
    };
    assert_eq!(request.encode(), bytes(&case["request_with_overlay_prefix"]));
    assert_eq!(request.encode()[36..], bytes(&case["request_from_validator_0"]));
    assert_eq!(
        Response::Complete(request.signature).encode(),
        bytes(&case["response_complete_from_validator_0"])
    );

    let (mut driver, outputs) = session(case, rules, 0, &[]);
    for output in outputs {
        let Output::Send { bytes: sent, .. } = output else { continue };
        assert_eq!(sent.0, request.encode());
    }
    if let Some(peer) = case["validators"].get(1) {
        let bytes = Bytes(Request { signature: read(&peer["signature"]), ..request }.encode());
        let answer = Output::Reply { bytes: read(&case["response_complete_from_validator_0"]) };
        assert!(
            driver
                .apply(Input::Request { from: read(&peer["public_key"]), bytes })
                .contains(&answer)
        );
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn proof_checks_match_upstream() {
    for (_, rules) in Rules::PRESETS {
        for case in known("proof_checks") {
            let nonce = read(&case["proof_signatures"]["vset_switch_round"]);
            let subset = Subset { validators: validators(&case["subset"]), nonce };
            assert_eq!(subset.short_hash(), case["subset_short_hash"]);
            assert_eq!(
                verdict(&case, &subset, *rules),
                case["receiver_verdict"],
                "{}",
                case["name"]
            );
        }
        for case in known("real_proofs") {
            assert_eq!(
                verdict(&case, &subset(&case), *rules),
                case["receiver_verdict"],
                "{}",
                case["name"]
            );
        }
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn request_decoding_matches_upstream() {
    let prefix = &bytes(&known("cases")[0]["request_with_overlay_prefix"])[..36];
    for case in known("request_decoding") {
        let decoded = Request::decode(&[prefix, &bytes(&case["request"])].concat());
        assert_eq!(decoded.is_some(), case["decodes"], "{}", case["name"]);
        assert_eq!(json!(decoded.map(|request| request.seqno)), case["block_seqno"]);
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn ed25519_edges_match_upstream() {
    for case in known("ed25519_edges") {
        let (key, name) = (read(&case["public_key"]), &case["name"]);
        let valid = |rule: Strictness| {
            let (message, signature) = (bytes(&case["message"]), read(&case["signature"]));
            let valid = Dalek.verify(rule, &key, &message, &signature);
            for prepared in [Prepared::from_iter([key]), Prepared::from_iter([])] {
                assert_eq!(prepared.verify(rule, &key, &message, &signature), valid, "{name}");
            }
            valid
        };
        assert_eq!(Dalek.key_quality(&key) != KeyQuality::Invalid, case["key_accepted"], "{name}");
        assert_eq!(valid(Rules::DEPLOYED.strictness()), case["upstream_accepts"], "{name}");
        assert_eq!(valid(Rules::HARDENED.strictness()), case["dalek_verify_strict"], "{name}");
    }
}
