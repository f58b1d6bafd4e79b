use std::collections::BTreeSet;

use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};
use quorate_core::{
    bytes::Hash,
    ed25519::{PublicKey, Signature},
    spine::*,
};

const PHASES: [Phase; 5] =
    [Phase::Cosign, Phase::Prepare, Phase::Commit, Phase::Provisional, Phase::Refuse];

fn hash() -> impl Strategy<Value = Hash> {
    any::<[u8; 32]>().prop_map(Hash)
}

fn signature() -> impl Strategy<Value = Signature> {
    any::<[u8; 64]>().prop_map(Signature)
}

fn header() -> impl Strategy<Value = Header> {
    vec(any::<u8>(), Header::LENGTH).prop_map(|bytes| Header::decode(&bytes).unwrap())
}

prop_compose! {
    fn key_change()(
        heights: [u32; 2],
        key: [u8; 32],
        action in select(&[KeyAction::Add, KeyAction::Remove][..]),
    ) -> KeyChange {
        KeyChange { main_height: heights[0], key: PublicKey(key), action, spine_height: heights[1] }
    }
}

prop_compose! {
    fn manifest()(
        wide: [i64; 2],
        narrow: [u32; 3],
        file_hash in hash(),
        chunk_hashes in vec(hash(), 0..3),
        genesis in option::of(hash()),
    ) -> Manifest {
        let ([id, expiry], [height, spine_height, chain_type]) = (wide, narrow);
        Manifest { id, file_hash, chunk_hashes, height, spine_height, chain_type, expiry, genesis }
    }
}

prop_compose! {
    fn payload()(
        height: u32,
        difficulty: u128,
        (hash, merkle_root) in (hash(), hash()),
        key_changes in vec(key_change(), 0..3),
        manifests in vec(manifest(), 0..3),
    ) -> Payload {
        Payload { checkpoint: Checkpoint { height, hash, difficulty, merkle_root }, key_changes, manifests }
    }
}

prop_compose! {
    fn message()(
        (kind, number, difficulty) in (0..9, any::<u32>(), any::<u64>()),
        header in header(),
        payload in payload(),
        phase in select(&PHASES[..]),
        entries in vec((any::<[u8; 32]>().prop_map(PublicKey), signature()), 0..3),
        signature in signature(),
    ) -> Message {
        let (candidate, signatures) = (Candidate { height: number, header, difficulty, payload }, Signatures(entries));
        let (round, certificate) = (!number, Certificate { round: number / 2, signatures: signatures.clone() });
        match kind {
            0 => Message::Propose { candidate, signature },
            1 => Message::Offer { round, candidate, certificate: None },
            2 => Message::Offer { round, candidate, certificate: Some(certificate) },
            3 => Message::Vote(Vote { phase, round, digest: header.digest(), signature }),
            4 => Message::Prepared(Certified { candidate, certificate }),
            5 => Message::Committed(Certified { candidate, certificate }),
            6 => Message::Blocks(vec![Block { candidate, signatures }; 2]),
            7 => Message::Provisional(Block { candidate, signatures }),
            _ => Message::Fetch { height: number },
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn spine_messages_round_trip(message in message(), cut: Index) {
        let bytes = message.encode();
        prop_assert_eq!(Message::decode(&bytes[..cut.index(bytes.len())]), None);
        prop_assert_eq!(Message::decode(&[&bytes[..], &[0]].concat()), None);
        prop_assert_eq!(serde_json::from_value::<Message>(serde_json::json!(message)).ok(), Some(message.clone()));
        prop_assert_eq!(Message::decode(&bytes), Some(message));
    }

    #[test]
    fn whatever_decodes_has_one_spelling(message in message(), at: Index, byte: u8, noise in vec(any::<u8>(), 0..120)) {
        let mut bytes = message.encode();
        *at.get_mut(&mut bytes) = byte;
        for bytes in [bytes, noise] {
            prop_assert!(Message::decode(&bytes).is_none_or(|message| message.encode() == bytes));
            prop_assert!(Signatures::decode(&bytes).is_none_or(|field| field.encode() == bytes));
        }
    }

    #[test]
    fn no_two_votes_sign_the_same_bytes(header in header()) {
        let message = |phase, round| Ballot { phase, height: 1, round, header }.message(Hash([1; 32]));
        let others = [message(Phase::Prepare, 2), message(Phase::Commit, 2)];
        let all: BTreeSet<_> = PHASES.map(|phase| message(phase, 1)).into_iter().chain(others).collect();
        prop_assert_eq!(all.len(), 7);
        prop_assert_eq!(all.iter().filter(|one| one.len() == Header::LENGTH).count(), 1);
    }

    #[test]
    fn a_checkpoint_binds_one_block(payload in payload()) {
        let summary = |edit: fn(&mut Checkpoint)| {
            let mut edited = payload.clone();
            edit(&mut edited.checkpoint);
            edited.summary()
        };
        let (hash, length) = payload.summary();
        let edits: [fn(&mut Checkpoint); 3] =
            [|one| one.height ^= 1, |one| one.hash.0[0] ^= 1, |one| one.difficulty ^= 1];
        for (other, same) in edits.map(summary) {
            prop_assert!(other != hash && same == length);
        }
        prop_assert_eq!(summary(|one| one.merkle_root.0[0] ^= 1), (hash, length));
    }
}

#[test]
fn a_count_far_beyond_the_bytes_is_refused() {
    assert_eq!(Signatures::decode(&[0xff; 100]), None);
    assert_eq!(Message::decode(&[6, 0xff, 0xff, 0xff, 0xff]), None);
}

#[test]
fn a_record_of_version_1_is_read() {
    let stored = r#"{"version":"1","height":0,"round":0,"prepared":null,"lock":null,"promise":null,"refused":[]}"#;
    assert_eq!(serde_json::from_str::<Record>(stored).unwrap(), Record::default());
    assert!(serde_json::from_str::<Record>(&stored.replace("\"1\"", "\"2\"")).is_err());
}
