//! `verify block-proof` on the forms in which people hold a proof and its validators.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use ed25519_dalek::{Signer, SigningKey};
use quorate_core::{
    bytes::Hash,
    ed25519::PublicKey,
    signature_session::{
        BlockId, Shard, Validator,
        proof::{Subset, short_id},
        wire::signing_buffer,
    },
};
use serde_json::{Value, json};
use tycho_types::{
    boc::BocRepr,
    cell::{CellBuilder, HashBytes, Lazy},
    dict::Dict,
    merkle::{MerkleProof, MerkleUpdate},
    models::{
        self, Block, BlockInfo, BlockProof, BlockSignature, BlockSignatures, OutMsgQueueUpdates,
        ShardIdent, Signature, ValidatorBaseInfo,
    },
};

use crate::{Desk, Ran};

pub fn verify(proof: impl AsRef<[u8]>, set: impl ToString) -> Ran {
    Desk::new()
        .write("p.boc", proof)
        .write("set.json", set.to_string())
        .run("verify block-proof p.boc --validators set.json --json")
}

/// The proof of an empty master block, and the three validators who signed it.
fn sample() -> (Vec<u8>, Vec<Validator>) {
    let block = Block {
        global_id: 0,
        info: Lazy::new(&BlockInfo { seqno: 7, ..Default::default() }).unwrap(),
        value_flow: Lazy::new(&Default::default()).unwrap(),
        state_update: Lazy::new(&MerkleUpdate::default()).unwrap(),
        out_msg_queue_updates: OutMsgQueueUpdates { diff_hash: HashBytes::ZERO, tail_len: 0 },
        extra: Lazy::new(&Default::default()).unwrap(),
    };
    let cell = CellBuilder::build_from(&block).unwrap();
    let (root_hash, file_hash) = (*cell.repr_hash(), HashBytes([9; 32]));
    let merkle = MerkleProof { hash: root_hash, depth: cell.repr_depth(), cell };
    let id = BlockId {
        shard: Shard::MASTERCHAIN,
        seqno: 7,
        root_hash: Hash(root_hash.0),
        file_hash: Hash(file_hash.0),
    };
    let (mut validators, mut signatures) = (Vec::new(), Dict::new());
    for index in 0..3_u8 {
        let key = SigningKey::from_bytes(&[index; 32]);
        let public_key = PublicKey(key.verifying_key().to_bytes());
        validators.push(Validator {
            public_key,
            weight: 5,
            adnl_addr: Some(Hash([0xfb + index; 32])),
        });
        let signature = Signature(key.sign(&signing_buffer(&id)).to_bytes());
        let node_id_short = HashBytes(short_id(&public_key).0);
        signatures.set(u16::from(index), BlockSignature { node_id_short, signature }).unwrap();
    }
    let validator_list_hash_short = Subset::select(&validators, 3, false, 0).short_hash();
    let proof = BlockProof {
        proof_for: models::BlockId {
            shard: ShardIdent::MASTERCHAIN,
            seqno: 7,
            root_hash,
            file_hash,
        },
        root: CellBuilder::build_from(&merkle).unwrap(),
        signatures: Some(BlockSignatures {
            validator_info: ValidatorBaseInfo { validator_list_hash_short, catchain_seqno: 0 },
            consensus_info: Default::default(),
            signature_count: 3,
            total_weight: 15,
            signatures,
        }),
    };
    (BocRepr::encode(proof).unwrap(), validators)
}

#[test]
fn a_proof_may_be_in_hex_or_base64() {
    let (proof, validators) = sample();
    let set = json!({"validators": validators});
    let clean = verify(&proof, &set).exits(0).json();
    assert_eq!(clean["signed_weight"], "15");
    let (hex, base64) = (const_hex::encode(&proof), BASE64_STANDARD.encode(&proof));
    let wrapped =
        |text: &str| text.as_bytes().chunks(60).flat_map(|line| [line, b"\r\n"].concat()).collect();
    let forms: [Vec<u8>; 6] = [
        wrapped(&hex),
        wrapped(&base64),
        format!("0x{}\n", hex.to_uppercase()).into(),
        format!("\u{feff}\"{base64}\"\n").into(),
        BASE64_URL_SAFE_NO_PAD.encode(&proof).into(),
        format!("\u{feff}{hex}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for form in forms {
        assert_eq!(verify(form, &set).exits(0).json(), clean);
    }
    for cut in [&hex[..100], &hex[..101], &base64[..100], &base64[..101]] {
        verify(cut, &set).exits(2).says("truncated");
    }
    verify(format!("{hex}zz"), &set).exits(2).says("the hex is truncated or damaged");
    verify("<html>", &set).exits(2).says("not a bag of cells");
}

#[test]
fn validators_may_be_a_bare_list_with_keys_in_base64_and_extra_fields() {
    let (proof, validators) = sample();
    let clean = verify(&proof, json!({"validators": validators})).exits(0).json();
    let as_held = |one: &Validator| {
        json!({
            "public_key": BASE64_STANDARD.encode(one.public_key.0),
            "weight": one.weight,
            "adnl_addr": BASE64_URL_SAFE_NO_PAD.encode(one.adnl_addr.unwrap().0),
            "mc_seqno_since": 0, "height": 3, "weight_percent": 33.3, "operator": {"name": "A"},
        })
    };
    let list: Value = validators.iter().map(as_held).collect();
    let parameter =
        json!({"utime_since": 1, "utime_until": 2, "main": 3, "total_weight": 15, "list": list});
    for set in [json!(validators), list, parameter] {
        assert_eq!(verify(&proof, set).exits(0).json(), clean);
    }
}

#[test]
fn a_misspelt_field_or_a_mistyped_key_is_named() {
    let (proof, validators) = sample();
    let set = json!(validators).to_string();
    for (known, misspelt) in [
        ("adnl_addr", "adnl_adr"),
        ("adnl_addr", "adnl_address"),
        ("adnl_addr", "ADNL"),
        ("weight", "wieght"),
        ("public_key", "publicKey"),
    ] {
        verify(&proof, set.replacen(known, misspelt, 1))
            .exits(2)
            .says(&format!("[0]: unknown field `{misspelt}`; did you mean `{known}`?"));
    }
    verify(&proof, set.replacen('{', "{\"wieght\":6,", 1)).exits(2).says("`wieght`");
    verify(&proof, set.replacen('{', "{\"weight\":6,", 1)).exits(2).says("duplicate field");
    verify(&proof, set.replacen("weight", "stake", 1)).exits(2).says("missing field `weight`");
    verify(&proof, set.replacen("fbfb", "fbfo", 1)).exits(2).says("[0].adnl_addr: not a key");
}
