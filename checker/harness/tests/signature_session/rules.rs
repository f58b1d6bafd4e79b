//! Rules that no search reaches, because its host is well behaved and its numbers small.

use quorate_adapter::signature_session::{Input, Output, StorageMode};
use quorate_core::{
    ed25519::PublicKey,
    signature_session::{Config, Rules},
};
use quorate_harness::{
    RealKeys, Spelling,
    signature_session::{Script, fixture},
};

use crate::{FOUR, every_rule_set, kinds, last, play};

#[test]
fn opening_errors_come_in_order() {
    let not_a_point = std::array::from_fn(|index| if index == 0 { 2 } else { 0 });
    let second = |switch_round, keys: &[[u8; 32]]| {
        let mut opening = fixture::opening(&RealKeys(0), 1, 1, FOUR);
        opening.session.switch_round = switch_round;
        opening
            .validators
            .iter_mut()
            .zip(keys)
            .for_each(|(one, key)| one.public_key = PublicKey(*key));
        Script::default().open(1, 1, FOUR).input(Input::Open(opening))
    };
    let weak = RealKeys::identity();
    assert_eq!(last(&second(101, &[weak, not_a_point]), Rules::HARDENED), ["session_exists"]);
    assert_eq!(last(&second(0, &[weak, not_a_point]), Rules::HARDENED), ["invalid_key"]);
    assert_eq!(last(&second(0, &[weak]), Rules::HARDENED), ["weak_key"]);
    assert_eq!(last(&second(0, &[weak]), Rules::DOCUMENTED), ["not_a_member"]);
    assert_eq!(last(&second(0, &[]), Rules::HARDENED), ["overlay_taken"]);
}

#[test]
fn repeated_keys_collapse_and_the_last_weight_wins() {
    let mut opening = fixture::opening(&RealKeys(0), 1, 1, &[1, 100]);
    opening.validators.extend(fixture::validators(&RealKeys(0), &[7, 3]));
    let played =
        play(&Script::default().input(Input::Open(opening)).validate(1, 1), Rules::HARDENED);
    assert!(matches!(played.last(), [Output::Complete { weight: 7, .. }]), "{played:?}");
}

#[test]
fn a_set_without_weight_never_completes() {
    let script = Script::default().open(1, 1, &[0, 0]).validate(1, 1).answer(1, 1, 1);
    assert_eq!(last(&script, Rules::DEPLOYED), ["exhausted"]);
    assert_eq!(last(&script, Rules::HARDENED), [""; 0]);
    assert_eq!(last(&script.cancel(1, None), Rules::HARDENED), ["skipped"]);
}

#[test]
fn cancellation_picks_its_target() {
    let waiting = Script::default().open(1, 3, FOUR).validate(2, 1).open(2, 5, FOUR).validate(2, 1);
    let skipped = |seqno, named| {
        play(&waiting.clone().cancel(seqno, named), Rules::DOCUMENTED).last().to_vec()
    };
    let in_session = |session| [Output::Skipped(fixture::call(session, 2, 1))];
    assert_eq!(skipped(2, None), []);
    assert_eq!(skipped(2, Some(2)), in_session(2));
    assert_eq!(skipped(4, Some(9)), in_session(1));
    assert_eq!(skipped(5, None), in_session(2));
    assert_eq!(skipped(5, Some(1)), in_session(1));
}

#[test]
fn a_failed_write_releases_no_signature() {
    let failing =
        Script::default().open(1, 1, FOUR).storage(StorageMode::Fail).validate(1, 1).validate(1, 1);
    let played = play(&failing, Rules::HARDENED);
    assert_eq!(kinds(played.last()), ["storage_failed"]);
    assert_eq!(played.signed, []);
    assert_eq!(
        last(&failing.storage(StorageMode::Work).validate(1, 1), Rules::HARDENED),
        ["send"; 3]
    );
}

#[test]
fn the_durable_record_stays_bounded_and_safe() {
    let applied = |script: Script, seqno| script.validate(seqno, 1).cancel(seqno - 1, None);
    let long = (1..=300).fold(Script::default().open(1, 1, &[1]), applied);
    let footprint = play(&long, Rules::HARDENED).footprint;
    assert_eq!((footprint.signed, footprint.records, footprint.slots), (1, 12, 3));

    let restarted = long.restart().open(1, 1, &[1]);
    assert_eq!(last(&restarted.clone().validate(7, 2), Rules::HARDENED), ["skipped"]);
    assert_eq!(last(&restarted.validate(300, 2), Rules::HARDENED), ["signed_another"]);
}

#[test]
fn a_cancellation_far_ahead_does_not_stop_signing_for_good() {
    let mistaken = Script::default().open(1, 1, &[1]).validate(1, 1).cancel(u32::MAX, None);
    assert_eq!(last(&mistaken.open(2, 2, &[1]).validate(2, 1), Rules::HARDENED), ["complete"]);
}

#[test]
fn a_flood_from_peers_fills_only_the_window() {
    let rubbish = |script: Script, index: u32| {
        script.push_spelled(1 + (index % 3) as u8, index / 3, 1, Spelling::Broken)
    };
    let footprint =
        play(&(0..600).fold(Script::default().open(1, 1, FOUR), rubbish), Rules::HARDENED)
            .footprint;
    assert_eq!((footprint.slots, footprint.cached, footprint.records), (3, 9, 0));
}

#[test]
fn nothing_wraps_at_the_top_of_its_type() {
    let top = u32::MAX;
    let config = Config {
        backoff_min_ms: top,
        backoff_max_ms: top,
        backoff_percent: top,
        timeout_ms: top,
        long_pause_ms: top,
        permits: top,
        keep: top,
        cache_slots: 3,
    };
    let script = (Script::with_config(config)
        .open(1, top, &[1, u64::MAX, u64::MAX])
        .push(1, top, 1)
        .push(2, top, 1)
        .push(1, 0, 1))
    .validate(top - 1, 1)
    .advance(top)
    .advance(top)
    .validate(top, 1)
    .cancel(top, None);
    for rules in every_rule_set() {
        let played = play(&script, rules);
        assert_eq!(kinds(&played.outputs[3]), ["no_place"]);
        assert!(
            matches!(played.outputs[7][..], [Output::Complete { weight, .. }] if weight == (1 << 65) - 1)
        );
        assert_eq!(kinds(played.last()), ["skipped"]);
    }
}
