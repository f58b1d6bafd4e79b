//! Answers from VIZ's own tests. They are read from the folder in `QUORATE_SHARED`.

use std::sync::Arc;

use quorate_core::{
    bytes::{Bytes, Hash},
    two_chain::*,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::kit::*;

fn known(kind: &str) -> Value {
    let folder = std::env::var_os("QUORATE_SHARED").expect("QUORATE_SHARED names the outside data");
    let path = std::path::Path::new(&folder).join("protocols/two-chain/known-answers.json");
    serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap()[kind].take()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().filter(|list| !list.is_empty()).expect("a list with something in it")
}

fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn numbers(text: &Value) -> Vec<u32> {
    text.as_str().unwrap().split(['.', '-', 'T', ':']).map(|one| one.parse().unwrap()).collect()
}

/// Every fourth year is a leap year from 1970 to 2099.
fn seconds(time: &Value) -> u32 {
    let [year, month, day, hour, minute, second] = numbers(time)[..] else { panic!("{time}") };
    let months = [31, 28 + u32::from(year % 4 == 0), 31, 30, 31, 30, 31, 31, 30, 31, 30];
    let before: u32 = months[..month as usize - 1].iter().sum();
    let days = (year - 1970) * 365 + (year - 1969) / 4 + before + day - 1;
    ((days * 24 + hour) * 60 + minute) * 60 + second
}

fn version(text: &Value) -> u32 {
    let parts = numbers(text);
    parts[0] << 24 | parts[1] << 16 | parts[2]
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn quorums_match_upstream() {
    for case in items(&known("quorum")["cases"]) {
        let validators = (0..read(&case["n"])).map(validator).collect();
        assert_eq!(Chain { validators, ..chain() }.quorum(), case["quorum"]);
    }
}

fn extension(tag: u8, value: &Value) -> Extension {
    let half = |vote: &Value| SignedVote {
        height: read(&vote["block_num"]),
        block: read(&vote["block_id"]),
        signature: read(&vote["signature"]),
    };
    let timeout = |entry: &Value| {
        let block = entry[1].get("high_qc_block_id").map_or(BlockId::ZERO, read);
        let claim = Claim { round: read(&entry[1]["high_qc_round"]), block };
        (read(&entry[0]), claim, read(&entry[1]["signature"]))
    };
    match tag {
        1 => Extension::Version(version(value)),
        2 => Extension::ForkVote {
            version: version(&value["hf_version"]),
            time: seconds(&value["hf_time"]),
        },
        3 => Extension::Qc(Qc {
            height: read(&value["block_num"]),
            block: read(&value["block_id"]),
            round: read(&value["round"]),
            signatures: read(&value["signatures"]),
        }),
        5 => Extension::Equivocation(Equivocation {
            voter: read(&value["validator"]),
            round: read(&value["round"]),
            votes: [half(&value["first"]), half(&value["second"])],
        }),
        _ => {
            // The client that wrote these bytes sorts by the alphabet, and a reader keeps its order.
            let mut votes: Vec<_> = items(&value["votes"]).iter().map(timeout).collect();
            votes.sort_by_key(|(name, ..): &(Name, _, _)| String::from(*name));
            Extension::Tc(Tc { round: read(&value["round"]), bound: tag == 6, votes })
        }
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn extensions_match_upstream() {
    let known = known("extension_bytes");
    for case in items(&known["cases"]) {
        let (extension, bytes) =
            (extension(read(&case["tag"]), &case["value"]), read::<Bytes>(&case["hex"]));
        assert_eq!(extension.encode(), bytes.0);
        assert_eq!(Extension::decode(&bytes.0, 65), Some(extension));
    }
    for case in items(&known["must_fail_to_decode"]) {
        assert_eq!(Extension::decode(&read::<Bytes>(&case["hex"]).0, 65), None);
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn a_real_header_matches_upstream() {
    let known = known("block_header");
    let (fields, derived) = (&known["header"], &known["derived_not_upstream"]);
    let header = Header {
        previous: read(&fields["previous"]),
        timestamp: seconds(&fields["timestamp"]),
        producer: read(&fields["validator"]),
        payload_root: read(&fields["transaction_merkle_root"]),
        extensions: read(&fields["extensions"]),
    };
    let (mut signature, key): (Bytes, Bytes) =
        (read(&fields["validator_signature"]), read(&derived["compressed_key"]));
    let digest = header.digest();
    assert_eq!(json!(Bytes(header.encode())), derived["unsigned_header_hex"]);
    assert_eq!(json!(digest), derived["digest"]);
    assert_eq!(
        json!(Block::new(header, signature.clone(), Bytes::default()).id()),
        known["block_id"]
    );

    assert!(
        Secp256k1.verify(&key.0, &digest, &signature.0) && Secp256k1.is_as_signed(&signature.0)
    );
    assert!(!Secp256k1.verify(&key.0, &Hash([1; 32]), &signature.0));
    signature.0[0] -= 4;
    assert!(
        Secp256k1.verify(&key.0, &digest, &signature.0) && !Secp256k1.is_as_signed(&signature.0)
    );
}

/// Upstream's setup: a parent of height 123 and round 200. Also returns its own parent.
fn upstream_parent() -> (Arc<Block>, Arc<Block>) {
    let root = block(id(121), 199, Vec::new());
    (child(&root, 200), root)
}

fn rules_of(case: &Value) -> Rules {
    if case["fork"] == 18 { Rules::DOCUMENTED } else { Rules::HF16 }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn certificate_verdicts_match_upstream() {
    let (parent, _) = upstream_parent();
    let held = claim(&parent);
    for case in items(&known("certificate_verdicts")["cases"]) {
        let (mut chain, bound) = (chain(), case["fork"] == 18);
        let mut qc = Some(qc_by(held, &[0, 1, 2, 3]));
        let claiming = |round| tc(202, &[held, held, Claim { round, block: id(123) }], bound);
        let mut tc = tc(202, &[held; 3], bound);
        // Upstream gives only the verdict, so the reason shows that each case was built as meant.
        let reason = match case["case"].as_str().unwrap() {
            base @ ("base, tag 4" | "base, tag 6") => {
                tc = crate::kit::tc(202, &[held; 3], base.ends_with('6'));
                Rejection::WrongTcForm
            }
            "a QC signer has changed its key" => {
                chain.validators[3].key = validator(8).key;
                Rejection::BadQcSignature
            }
            "a TC vote signed by the wrong key" => {
                tc.votes[1].2 = timeout(8, 202, held, bound).signature;
                Rejection::BadTcSignature
            }
            "one bad QC signature, three good" => {
                qc.as_mut().unwrap().signatures[3].1.0[0] ^= 1;
                Rejection::BadQcSignature
            }
            "TC but no QC" => {
                qc = None;
                Rejection::MissingQc
            }
            "TC round 204" => {
                tc = crate::kit::tc(204, &[held; 3], bound);
                Rejection::TcWindow
            }
            "TC with 2 votes" => {
                tc.votes.pop();
                Rejection::TcSize
            }
            "one bad TC signature" => {
                tc.votes[0].2.0[0] ^= 1;
                Rejection::BadTcSignature
            }
            other => {
                let (_, rest) = other.split_once("vote claims ").expect("a case that is known");
                tc = claiming(rest[..3].parse().unwrap());
                if rest == "201" { Rejection::NewerClaim } else { Rejection::OtherBlockClaimed }
            }
        };
        let extensions = qc.map(Extension::Qc).into_iter().chain([Extension::Tc(tc)]).collect();
        let verdict =
            accept(&judge(&chain, rules_of(case)), &block(parent.id(), 204, extensions), &parent);
        assert_eq!(verdict.err(), (case["accept"] == false).then_some(reason), "{case}");
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn gossiped_qc_verdicts_match_upstream() {
    let (parent, root) = upstream_parent();
    let held = claim(&parent);
    for case in items(&known("gossiped_qc_verdicts")["cases"]) {
        let (mut chain, mut qc) = (chain(), qc_by(held, &[0, 1, 2, 3]));
        let (mut last_final, mut known_blocks) = (&root, vec![&parent]);
        let mut spoil =
            |count| qc.signatures[..count].iter_mut().for_each(|(_, one)| one.0[0] ^= 1);
        match case["case"].as_str().unwrap() {
            "4 good signatures" => {}
            "2 signatures" => qc.signatures.truncate(2),
            "1 bad, 3 good" => spoil(1),
            "2 bad, 2 good" => spoil(2),
            "another block id" => qc = qc_by(Claim { block: id(123), ..held }, &[0, 1, 2, 3]),
            "round 201" => qc = qc_by(Claim { round: 201, ..held }, &[0, 1, 2, 3]),
            "3 signatures, one signer has changed its key" => {
                (qc, chain.validators[3].key) = (qc_by(held, &[1, 2, 3]), validator(8).key);
            }
            "3 signatures, one signer left the schedule" => {
                (qc, chain.validators[3]) = (qc_by(held, &[1, 2, 3]), validator(8));
            }
            // The rounds stay as they were, and the anchor moves past the parent.
            "before HF16" => {
                (chain.anchor_time, chain.anchor_round, chain.earlier_slot_seconds) = (300, 300, 1);
                (last_final, known_blocks) = (&parent, Vec::new());
            }
            "block not held" => known_blocks.clear(),
            other => panic!("unknown case: {other}"),
        }
        let mut node = observer(chain, rules_of(case), last_final);
        hear(&mut node, 200, blocks(&known_blocks));
        assert_eq!(*node.head() == parent, case["case"] != "block not held");
        let outputs = hear(&mut node, 200, Message::Qc(qc));
        let refused = outputs.iter().any(|output| matches!(output, Output::Refused(_)));
        let kept = node.qcs().find(|qc| qc.height == 123).map(|qc| qc.signatures.len());
        assert_eq!(
            (json!(!refused), json!(kept)),
            (case["accept"].clone(), case["kept"].clone()),
            "{case}"
        );
    }
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn two_chain_verdicts_match_upstream() {
    let (parent, root) = upstream_parent();
    for case in items(&known("two_chain_verdicts")["cases"]) {
        let mut node = observer(chain(), Rules::DOCUMENTED, &root);
        let mut feed = |block: &Arc<Block>, certified: bool| {
            // Votes count before their block is known, so the rule sees them when it is applied.
            let qc = qc(block);
            for (voter, signature) in qc.signatures.into_iter().filter(|_| certified) {
                let vote =
                    Vote { height: qc.height, block: qc.block, round: qc.round, voter, signature };
                hear(&mut node, 204, Message::Vote(vote));
            }
            let outputs = hear(&mut node, 204, blocks(&[block]));
            assert!(
                !outputs
                    .iter()
                    .any(|one| matches!(one, Output::Rejected { .. } | Output::Refused(_)))
            );
        };
        let elsewhere = case["case"] == "same, parent not on the main branch";
        if elsewhere {
            let tc = Extension::Tc(tc(202, &[claim(&root); 3], true));
            feed(&block(root.id(), 203, vec![Extension::Qc(qc(&root)), tc]), false);
        }
        feed(&parent, true);
        match case["case"].as_str().unwrap() {
            "no child" => {}
            "child round 201, certified, carries QC(parent)" => feed(&child(&parent, 201), true),
            // The search here always starts at the head, and has no other cap.
            "same, search capped at height 123" => continue,
            _ if elsewhere => feed(&child(&parent, 201), true),
            "child round 201, certified, does not carry QC(parent)" => {
                feed(&block(parent.id(), 201, vec![Extension::Qc(qc(&root))]), true);
            }
            "child round 202, certified, carries QC(parent)" => feed(&child(&parent, 202), true),
            other => panic!("unknown case: {other}"),
        }
        let height = node.last_final().id().height();
        assert_eq!(if height > 122 { height } else { 0 }, case["result"], "{case}");
    }
}
