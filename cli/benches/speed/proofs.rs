//! The check of a master block's signatures, beside that of tycho-types.

use ed25519_dalek::{Signer, SigningKey};
use quorate_core::{
    bytes::Hash,
    ed25519::{Dalek, Prepared, PublicKey, Signature},
    signature_session::{
        BlockId, Certificate, Rules, Shard, Validator,
        proof::{ProofSignatures, Subset},
        wire::signing_buffer,
    },
};
use tycho_types::{
    cell::HashBytes,
    dict::Dict,
    models::{self as tycho, BlockSignatureExt},
};

use crate::{best_of, report};

pub fn run() {
    for count in [13, 100] {
        let block = BlockId {
            shard: Shard::MASTERCHAIN,
            seqno: 1,
            root_hash: Hash([1; 32]),
            file_hash: Hash([2; 32]),
        };
        let message = signing_buffer(&block);
        let signed = (0..count).map(|index| {
            let secret = SigningKey::from_bytes(&[index; 32]);
            (
                PublicKey(secret.verifying_key().to_bytes()),
                Signature(secret.sign(&message).to_bytes()),
            )
        });
        let certificate = Certificate { signatures: signed.collect(), weight: count.into() };
        let validator = |&public_key| Validator { public_key, weight: 1, adnl_addr: None };
        let subset =
            Subset { validators: certificate.signatures.keys().map(validator).collect(), nonce: 0 };
        let proof = ProofSignatures::build(&block, &certificate, subset.short_hash(), 0);
        let proof = proof.ok().flatten().expect("it is a master block");

        let (validators, signatures) = for_tycho(&subset, &proof);
        let prepared: Prepared = subset.validators.iter().map(|one| one.public_key).collect();
        let (proof, subset, prepared) = (&proof, &subset, &prepared);
        let cold = |rules| move || assert!(proof.check(&block, subset, rules, &Dalek).is_ok());
        let warm = |rules| move || assert!(proof.check(&block, subset, rules, prepared).is_ok());
        let mut peer = || {
            assert_eq!(signatures.check_signatures(&validators, &message).ok(), Some(count.into()))
        };
        let (hardened, deployed) = (Rules::HARDENED, Rules::DEPLOYED);
        let [peer, own @ ..] = best_of(
            300,
            [
                &mut peer,
                &mut warm(hardened),
                &mut warm(deployed),
                &mut cold(hardened),
                &mut cold(deployed),
            ],
        );
        let rows = [
            ("hardened, prepared keys", 1.05),
            ("deployed, prepared keys", 1.0),
            ("hardened, keys seen once", 1.05),
            ("deployed, keys seen once", 1.0),
        ];
        for ((rules, most), own) in rows.into_iter().zip(own) {
            report(
                &format!("a proof of {count} signatures, {rules}"),
                format!(
                    "{:.0} µs, tycho-types {:.0}: {:.2} times",
                    own * 1e6,
                    peer * 1e6,
                    own / peer
                ),
                &format!("under {most:.2} times"),
                own < most * peer,
            );
        }
    }
}

fn for_tycho(
    subset: &Subset,
    proof: &ProofSignatures,
) -> (Vec<tycho::ValidatorDescription>, Dict<u16, tycho::BlockSignature>) {
    let validator = |one: &Validator| tycho::ValidatorDescription {
        public_key: HashBytes(one.public_key.0),
        weight: one.weight,
        adnl_addr: None,
        mc_seqno_since: 0,
        prev_total_weight: 0,
    };
    let mut signatures = Dict::new();
    for (entry, index) in proof.entries.iter().zip(0..) {
        let (node_id_short, signature) =
            (HashBytes(entry.signer.0), tycho::Signature(entry.signature.0));
        signatures
            .set(index as u16, tycho::BlockSignature { node_id_short, signature })
            .expect("the entry fits");
    }
    (subset.validators.iter().map(validator).collect(), signatures)
}
