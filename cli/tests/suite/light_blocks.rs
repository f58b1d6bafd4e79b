//! Light blocks of every chain that CometBFT allows, in `verify light-block` and in core.

use base64::prelude::{BASE64_STANDARD, Engine};
use bech32::{Bech32, Hrp};
use ed25519_dalek::Signer;
use k256::ecdsa;
use quorate_core::height_sync::{Crypto, ProofError, Real, light_block::LightBlock};
use quorate_harness::{
    RealKeys,
    height_sync::{CHAIN_ID, Validators},
};
use serde_json::{Value, json};
use tendermint::{
    PublicKey, Signature,
    block::CommitSig,
    validator::{Info, Set},
};
use tendermint_proto::{Protobuf, v0_38::types as proto};

use crate::{Desk, Ran, height_sync::light_block, items};

/// With the byte that its secret repeats.
#[derive(Clone, Copy)]
enum Key {
    Ed25519(u8),
    Secp256k1(u8),
}
use Key::{Ed25519, Secp256k1};

const MIXED: [Key; 4] = [Secp256k1(1), Ed25519(2), Secp256k1(3), Ed25519(4)];

impl Key {
    fn sign(self, message: &[u8]) -> (PublicKey, Option<Signature>) {
        let (public, signature) = match self {
            Ed25519(secret) => {
                let key = ed25519_dalek::SigningKey::from_bytes(&[secret; 32]);
                let public = PublicKey::from_raw_ed25519(key.verifying_key().as_bytes());
                (public.unwrap(), key.sign(message).to_bytes().to_vec())
            }
            Secp256k1(secret) => {
                let key = ecdsa::SigningKey::from_slice(&[secret; 32]).unwrap();
                let signature: ecdsa::Signature = key.sign(message);
                (PublicKey::from(*key.verifying_key()), signature.to_vec())
            }
        };
        (public, Signature::new(signature).unwrap())
    }
}

/// A block that all have signed. Each validator is weaker than the one before.
fn signed(chain_id: &str, keys: &[Key]) -> LightBlock {
    let member = |(key, power): (&Key, u32)| Info::new(key.sign(b"").0, power.into());
    let set = Set::without_proposer(keys.iter().zip((1..20).rev()).map(member).collect());
    let template = Validators::new(RealKeys(0), &[1]);
    let mut signed_header = template.commit(template.header(CHAIN_ID, 7), &[]).signed_header;
    signed_header.header.validators_hash = set.hash();
    let mut raw = proto::SignedHeader::from(signed_header);
    raw.header.as_mut().unwrap().chain_id = chain_id.into();
    let mut block = LightBlock::new(raw, set).unwrap();
    let (hash, timestamp) = (block.header().block.hash.0, block.signed_header.header.time);
    let commit = &mut block.signed_header.commit;
    commit.block_id.hash = hash.try_into().unwrap();

    // The chain id is a vote's last field, 6, and the vote's length comes first.
    let vote = tendermint::vote::CanonicalVote {
        vote_type: tendermint::vote::Type::Precommit,
        height: commit.height,
        round: commit.round,
        block_id: Some(commit.block_id),
        timestamp: Some(timestamp),
        chain_id: "x".repeat(chain_id.len()).parse().unwrap(),
    };
    let mut message = Protobuf::<proto::CanonicalVote>::encode_length_delimited_vec(vote);
    message.truncate(message.len() - chain_id.len());
    message.extend(chain_id.as_bytes());
    for (public, signature) in keys.iter().map(|key| key.sign(&message)) {
        let validator_address = public.into();
        commit.signatures.push(CommitSig::BlockIdFlagCommit {
            validator_address,
            timestamp,
            signature,
        });
    }
    block
}

fn commit(block: &LightBlock) -> Value {
    let mut commit = json!(block.signed_header);
    commit["header"]["chain_id"] = block.header().chain_id.into();
    commit
}

/// Core, from the protobuf, and the command, from JSON, must both give this verdict.
#[track_caller]
fn judged(block: &LightBlock, verdict: Result<(), ProofError>) -> Ran {
    let header = block.header();
    assert_eq!(
        Real.light_block(&block.clone().encode(), &|_| Ok(())),
        verdict.map(|()| header.clone())
    );
    let desk = Desk::new();
    desk.write("c.json", commit(block).to_string());
    desk.write("v.json", json!(block.validators.validators).to_string());
    let command = "verify light-block c.json --validators v.json --json --chain-id";
    let ran = desk.run_with(command, &[header.chain_id]).exits(verdict.is_err().into());
    assert_eq!(serde_json::from_str::<Value>(&ran.stdout).unwrap()["reason"], json!(verdict.err()));
    ran
}

#[test]
fn secp256k1_keys_sign_alone_or_mixed_and_with_a_low_s() {
    judged(&signed("demo", &[Secp256k1(1)]), Ok(()));
    let mut block = signed("demo", &MIXED);
    judged(&block, Ok(()));
    let CommitSig::BlockIdFlagCommit { signature, .. } =
        &mut block.signed_header.commit.signatures[2]
    else {
        unreachable!()
    };
    let low = ecdsa::Signature::from_slice(signature.as_ref().unwrap().as_bytes()).unwrap();
    let high = ecdsa::Signature::from_scalars(*low.r(), -*low.s()).unwrap();
    *signature = Signature::new(high.to_bytes()).unwrap();
    judged(&block, Err(ProofError::BadSignature));
}

#[test]
fn a_chain_id_is_limited_only_in_length() {
    for chain_id in ["demo:1", "a b/c+d", "цепь", &":".repeat(50)] {
        judged(&signed(chain_id, &MIXED), Ok(()));
    }
    let mut block = signed("demo:1", &MIXED);
    block.unusual_chain_id = Some("demo:2".into());
    judged(&block, Err(ProofError::BadCommit));
    block.signed_header.commit.block_id.hash = block.header().block.hash.0.try_into().unwrap();
    judged(&block, Err(ProofError::BadSignature));
    block.unusual_chain_id = Some(":".repeat(51));
    light_block(&commit(&block), &json!([]), "x").exits(2).says("chain_id: expected 1 to 50 bytes");
    assert_eq!(LightBlock::decode(&block.encode()), Err(ProofError::Undecodable));
}

#[test]
fn a_vote_must_be_at_its_validators_index() {
    let mut block = signed("demo", &MIXED);
    block.signed_header.commit.signatures.swap(1, 3);
    judged(&block, Err(ProofError::BadCommit)).says("signatures[1] is not the vote of");
    block.signed_header.commit.signatures[1] = CommitSig::BlockIdFlagAbsent;
    judged(&block, Err(ProofError::BadCommit)).says("signatures[3]");
}

#[test]
fn a_validator_that_appears_twice_is_invalid_even_if_it_does_not_vote() {
    let mut block = signed("demo", &[1, 2, 3, 4, 5, 6, 6].map(Ed25519));
    judged(&block, Err(ProofError::DuplicateValidator));
    block.signed_header.commit.signatures[5..].fill(CommitSig::BlockIdFlagAbsent);
    judged(&block, Err(ProofError::DuplicateValidator));

    let block = signed("demo", &MIXED);
    let listed = [0, 1, 2, 3, 3].map(|index| &block.validators.validators[index]);
    light_block(&commit(&block), &json!({"validators": listed, "total": "4"}), "demo")
        .exits(1)
        .says(&format!("appears twice: {}", listed[3].address));
}

#[test]
fn a_key_type_that_is_not_supported_is_named() {
    let mut commit = commit(&signed("demo", &MIXED[..1]));
    commit["commit"]["signatures"][0]["signature"] = BASE64_STANDARD.encode([1; 96]).into();
    for key in [
        json!({"type": "cometbft/PubKeyBls12_381", "value": "AAAA"}),
        json!({"@type": "/cosmos.crypto.bls12_381.PubKey", "key": "AAAA"}),
    ] {
        light_block(&commit, &json!([{"pub_key": key, "voting_power": "1"}]), "demo")
            .exits(2)
            .says("12_381")
            .says("is not supported");
    }
}

#[test]
fn validators_may_be_pages_of_the_rest_api() {
    let block = signed("demo", &MIXED);
    let as_rest = |one: &Info| {
        let scheme = if one.pub_key.ed25519().is_some() { "ed25519" } else { "secp256k1" };
        let prefix = Hrp::parse_unchecked("cosmosvalcons");
        json!({
            "address": bech32::encode::<Bech32>(prefix, one.address.as_bytes()).unwrap(),
            "pub_key": {
                "@type": format!("/cosmos.crypto.{scheme}.PubKey"),
                "key": BASE64_STANDARD.encode(one.pub_key.to_bytes()),
            },
            "voting_power": one.power,
            "proposer_priority": "-5",
        })
    };
    let mut all: Value = block.validators.validators.iter().map(as_rest).collect();
    let page = |validators: &[Value], next_key: Option<&str>, total: &str| {
        let pagination = json!({"next_key": next_key, "total": total});
        json!({"block_height": "7", "validators": validators, "pagination": pagination})
    };
    let verify = |pages: &[Value]| {
        let (desk, mut command) =
            (Desk::new(), "verify light-block c.json --chain-id demo".to_owned());
        for (index, page) in pages.iter().enumerate() {
            desk.write(&format!("{index}.json"), page.to_string());
            command += &format!(" --validators {index}.json");
        }
        desk.write("c.json", commit(&block).to_string()).run(&command)
    };
    let (most, last) = items(&all).split_at(3);
    verify(&[page(items(&all), None, "4")]).exits(0).says("power 70 of 70");
    verify(&[page(most, None, "4"), page(last, None, "4")]).exits(0);
    verify(&[page(most, Some("AQ=="), "0"), page(last, None, "0")]).exits(0);
    verify(&[page(most, None, "4")]).exits(2).says("3 listed, of 4").says("pagination.offset");
    verify(&[page(most, Some("AQ=="), "0")]).exits(2).says("incomplete: 3 listed");
    verify(&[json!({"code": 3, "message": "too high", "details": []})]).exits(2).says("too high");
    all[1]["address"] = all[0]["address"].clone();
    verify(&[all]).exits(2).says("validators[1]: the address is not that of the key");
}

#[test]
#[ignore = "needs QUORATE_SHARED"]
fn light_blocks_that_other_code_signed_get_cometbfts_verdicts() {
    let folder = std::env::var_os("QUORATE_SHARED").expect("QUORATE_SHARED names the outside data");
    let folder = std::path::Path::new(&folder).join("faults/cometbft");
    for (name, chain_id, code) in
        [("secp256k1", "demo-1", 0), ("chain-id", "demo:1", 0), ("reordered", "demo-1", 1)]
    {
        let [commit, validators] = ["commit", "validators"].map(|part| {
            let bytes = std::fs::read(folder.join(format!("{name}.{part}.json"))).unwrap();
            serde_json::from_slice(&bytes).unwrap()
        });
        light_block(&commit, &validators, chain_id).exits(code);
    }
}
