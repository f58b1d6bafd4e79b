//! `verify block-proof` on proofs from a Tycho test network, read from `QUORATE_SHARED`.

use serde_json::{Value, json};
use tycho_types::{boc::BocRepr, models::BlockProof};

use crate::{
    block_proofs::verify,
    items,
    known_answers::{bytes, known, validators},
};

fn set(case: &Value) -> Value {
    json!({"validators": validators(&case["validators"]), "main": case["main"], "shuffle": case["shuffle"]})
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn real_proofs_are_valid() {
    for case in known("real_proofs") {
        let proof = bytes(&case["proof_boc"]);
        let report = verify(&proof, set(&case)).exits(0).json();
        assert_eq!(
            json!([report["signed_weight"], report["total_weight"], report["block"]["seqno"]]),
            json!(["3", "4", case["block_id"]["seqno"]])
        );
        assert_eq!(items(&report["signers"]).len(), 3);

        let as_hex = case["proof_boc"].as_str().unwrap().as_bytes();
        assert_eq!(verify(as_hex, &case["validators"]).exits(0).json(), report);

        let as_typed = |one: &Value| json!({"public_key": one["public_key"].as_str().unwrap().to_uppercase(), "weight": 1, "adnl_addr": one["adnl_addr"]});
        let minimal = json!({"validators": items(&case["validators"]).iter().map(as_typed).collect::<Value>()});
        assert_eq!(
            verify(&proof, format!("\u{feff}{minimal:#}").replace('\n', "\r\n")).exits(0).json(),
            report
        );
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn a_tampered_proof_is_invalid_for_its_own_reason() {
    let cases = known("real_proofs");
    let decode =
        |case: &Value| BocRepr::decode::<BlockProof, _>(bytes(&case["proof_boc"])).unwrap();
    let other = decode(&cases[1]);
    let tampered = |reason: &str, change: &dyn Fn(&mut BlockProof)| {
        let mut proof = decode(&cases[0]);
        change(&mut proof);
        assert_eq!(
            verify(BocRepr::encode(proof).unwrap(), set(&cases[0])).exits(1).json()["reason"],
            reason
        );
    };
    tampered("merkle_root_mismatch", &|proof| proof.root = other.root.clone());
    tampered("merkle_root_mismatch", &|proof| proof.proof_for.root_hash.0[0] ^= 1);
    tampered("header_mismatch", &|proof| proof.proof_for.seqno += 1);
    tampered("invalid_signature", &|proof| proof.proof_for.file_hash.0[0] ^= 1);
    tampered("no_signatures", &|proof| proof.signatures = None);
    tampered("weight_mismatch", &|proof| proof.signatures.as_mut().unwrap().total_weight = 4);
    tampered("insufficient_weight", &|proof| {
        let signatures = proof.signatures.as_mut().unwrap();
        signatures.signatures.remove(0).unwrap();
        (signatures.signature_count, signatures.total_weight) = (2, 2);
    });
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn a_wrong_or_damaged_file_names_its_fault() {
    let case = &known("real_proofs")[0];
    let proof = bytes(&case["proof_boc"]);
    let with_set = |change: &dyn Fn(&mut Value)| {
        let mut set = set(case);
        change(&mut set);
        verify(&proof, set)
    };
    with_set(&|set| set["validators"][0]["weight"] = 2.into()).exits(1).says("set_hash_mismatch");
    with_set(&|set| set["validators"][1]["public_key"] = "ab".into())
        .exits(2)
        .says("validators[1].public_key: invalid length 1");
    with_set(&|set| set["validators"][1]["weight"] = (-1).into())
        .exits(2)
        .says("validators[1].weight");
    with_set(&|set| set["shufle"] = true.into()).exits(2).says("unknown field `shufle`");
    with_set(&|set| set["validators"] = json!([])).exits(2).says("`validators` is empty");
    verify(&proof[..proof.len() / 2], set(case)).exits(2).says("truncated");
}
