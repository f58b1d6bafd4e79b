//! The pure parts of signature sessions. The machine is tested in the harness, under its monitor.

use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config as ProptestConfig, RngSeed},
};
use quorate_core::{
    bytes::Hash,
    ed25519::{Dalek, PublicKey, Signature},
    signature_session::{
        Config, ConfigError, Node, Rules, Setup, Shard, SignedBlocks, Validator, Zerostate,
        proof::Subset,
        threshold,
        wire::{Request, Response},
    },
};

#[test]
fn thresholds_are_as_published() {
    for (total, expected) in [(0, 1), (1, 1), (3, 3), (4, 3), (13, 9), (15, 11), (100, 67)] {
        assert_eq!(threshold(Rules::DOCUMENTED, total), expected);
        assert_eq!(threshold(Rules::HARDENED, total), expected);
    }
    let top = u128::from(u64::MAX);
    assert_eq!(threshold(Rules::DOCUMENTED, top), 6_148_914_691_236_517_206);
    assert_eq!(threshold(Rules::DEPLOYED, 5 * top), 6_148_914_691_236_517_206);
    assert_eq!(threshold(Rules::HARDENED, top), 12_297_829_382_473_034_411);
}

#[test]
fn a_configuration_that_would_spin_is_refused() {
    let error = |config| {
        let zerostate = Zerostate { root_hash: Hash([0; 32]), file_hash: Hash([0; 32]) };
        let setup =
            Setup { public_key: PublicKey([0; 32]), zerostate, config, rules: Rules::HARDENED };
        Node::new(setup, SignedBlocks::default(), Dalek).err()
    };
    let default = Config::default();
    assert_eq!(error(default), None);
    assert_eq!(
        error(Config { backoff_percent: 100, backoff_max_ms: 50, cache_slots: 1024, ..default }),
        None
    );
    assert_eq!(error(Config { timeout_ms: 0, ..default }), Some(ConfigError::ZeroDuration));
    assert_eq!(
        error(Config { backoff_percent: 99, ..default }),
        Some(ConfigError::ShrinkingBackoff)
    );
    assert_eq!(
        error(Config { backoff_max_ms: 49, ..default }),
        Some(ConfigError::ShrinkingBackoff)
    );
    assert_eq!(error(Config { cache_slots: 1025, ..default }), Some(ConfigError::TooManySlots));
}

#[test]
fn a_stored_record_of_version_1_opens_whole() {
    let stored = serde_json::json!({"version": "1", "shards": [{
        "shard": {"workchain": -1, "prefix": "8000000000000000"},
        "floor": 7,
        "signed": [{"seqno": 9, "root_hash": "01".repeat(32), "file_hash": "02".repeat(32)}],
    }]});
    let record: SignedBlocks = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(record.floor(Shard::MASTERCHAIN), 7);
    let blocks: Vec<_> =
        record.blocks().map(|block| (block.seqno, block.root_hash, block.file_hash)).collect();
    assert_eq!(blocks, [(9, Hash([1; 32]), Hash([2; 32]))]);
    assert_eq!(serde_json::to_value(record).unwrap(), stored);

    let newer = serde_json::json!({"version": "2", "shards": []});
    assert!(serde_json::from_value::<SignedBlocks>(newer).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn messages_round_trip(overlay: [u8; 32], seqno: u32, signature: [u8; 64]) {
        let request = Request { overlay: Hash(overlay), seqno, signature: Signature(signature) };
        prop_assert_eq!(request.encode().len(), 112);
        prop_assert_eq!(Request::decode(&request.encode()), Some(request));
        for response in [Response::Complete(request.signature), Response::Cached] {
            prop_assert_eq!(Response::decode(&response.encode()), Some(response));
        }
    }

    #[test]
    fn a_message_cut_short_is_refused(signature: [u8; 64], kept in 0_usize..112) {
        let request = Request { overlay: Hash([0; 32]), seqno: 1, signature: Signature(signature) };
        prop_assert_eq!(Request::decode(&request.encode()[..kept]), None);
        prop_assert_eq!(Response::decode(&Response::Complete(request.signature).encode()[..kept % 72]), None);
    }

    /// Random bytes almost never get past the first id, so they follow part of a real message.
    #[test]
    fn arbitrary_bytes_decode_only_to_what_they_hold(kept in 0_usize..50, tail in vec(any::<u8>(), 0..120)) {
        let sample = Request { overlay: Hash([7; 32]), seqno: 1, signature: Signature([9; 64]) };
        let bytes = [&sample.encode()[..kept], &tail].concat();
        if let Some(request) = Request::decode(&bytes) {
            prop_assert_eq!(&request.encode()[..109], &bytes[..109]);
        }
        let bytes = [&Response::Complete(sample.signature).encode()[..kept % 8], &tail].concat();
        if let Some(response) = Response::decode(&bytes) {
            prop_assert_eq!(&response.encode()[..69], &bytes[..69]);
        }
    }

    #[test]
    fn the_exact_threshold_is_the_least_weight_above_two_thirds(weights in vec(any::<u64>(), 1..20)) {
        let total: u128 = weights.into_iter().map(u128::from).sum();
        let threshold = threshold(Rules::HARDENED, total);
        prop_assert!(3 * threshold > 2 * total && 3 * (threshold - 1) <= 2 * total);
    }

    #[test]
    fn a_shuffle_never_changes_who_signs(length in 0_u8..40, main in 0_usize..50, nonce: u32) {
        let validator = |index| Validator { public_key: PublicKey([index; 32]), weight: 1, adnl_addr: None };
        let list: Vec<_> = (0..length).map(validator).collect();
        let mut subset = Subset::select(&list, main, true, nonce).validators;
        subset.sort_by_key(|validator| validator.public_key);
        prop_assert_eq!(&subset[..], &list[..main.min(list.len())]);
    }
}
