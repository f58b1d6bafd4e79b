//! Any sequence of inputs, under any switches, refines the spec.

use std::cell::Cell;

use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::select,
    test_runner::{Config as ProptestConfig, RngSeed, TestRunner},
};
use quorate_adapter::signature_session::{Input, StorageMode, VerificationMode};
use quorate_core::{
    RuleSet,
    signature_session::{Config, Rules, wire::Response},
};
use quorate_harness::{
    Spelling,
    signature_session::{Event, Script},
};

#[derive(Clone, Debug)]
enum Move {
    Open(Vec<u64>),
    Validate(u8),
    /// Leaves a block in the middle of its verification, where other moves seldom do.
    StartSlowly,
    Cancel(bool),
    Push(u8, u8, Spelling),
    Request(u8, Vec<u8>),
    Answer(u8, u8),
    Respond(u8, Option<Vec<u8>>),
    Other(Input),
}

fn moves() -> impl Strategy<Value = Move> {
    let (peer, candidate, bytes) =
        (|| 0_u8..5, || select(&[1_u8, 1, 1, 2][..]), || vec(any::<u8>(), 0..130));
    let weight = select(&[0, 1, 1, 1, 1, 2, u64::MAX][..]);
    let spelling = prop_oneof![Just(Spelling::Plain), select(&Spelling::ALL[..])];
    let storage =
        select(&[StorageMode::Work, StorageMode::Work, StorageMode::Hold, StorageMode::Fail][..]);
    let verification = select(&[VerificationMode::Work, VerificationMode::Hold][..]);
    prop_oneof![
        5 => vec(weight, 0..6).prop_map(Move::Open),
        12 => candidate().prop_map(Move::Validate),
        2 => Just(Move::StartSlowly),
        3 => any::<bool>().prop_map(Move::Cancel),
        16 => (peer(), candidate(), spelling).prop_map(|(peer, one, spelling)| Move::Push(peer, one, spelling)),
        1 => (peer(), bytes()).prop_map(|(peer, bytes)| Move::Request(peer, bytes)),
        10 => (peer(), 1_u8..3).prop_map(|(peer, one)| Move::Answer(peer, one)),
        3 => (peer(), option::of(prop_oneof![bytes(), Just(Response::Cached.encode())])).prop_map(|(peer, bytes)| Move::Respond(peer, bytes)),
        3 => (0_u32..4_000).prop_map(|ms| Move::Other(Input::Advance { ms })),
        1 => any::<bool>().prop_map(|write_lands| Move::Other(Input::Restart { write_lands })),
        2 => storage.prop_map(|mode| Move::Other(Input::Storage { mode })),
        3 => verification.prop_map(|mode| Move::Other(Input::Verification { mode })),
    ]
}

fn extended(script: Script, session: u8, seqno: u32, step: Move) -> Script {
    let script = script.session(session);
    match step {
        Move::Open(weights) => script.open(session, seqno, &weights),
        Move::Validate(candidate) => script.validate(seqno, candidate),
        Move::StartSlowly => {
            script.push(1, seqno, 1).verification(VerificationMode::Hold).validate(seqno, 1)
        }
        Move::Cancel(named) => script.cancel(seqno, named.then_some(session)),
        Move::Push(peer, candidate, spelling) => {
            script.push_spelled(peer, seqno, candidate, spelling)
        }
        Move::Request(peer, bytes) => script.request(peer, bytes),
        Move::Answer(peer, candidate) => script.answer(peer, seqno, candidate),
        Move::Respond(peer, bytes) => script.respond(peer, seqno, bytes),
        Move::Other(input) => script.input(input),
    }
}

#[test]
fn arbitrary_inputs_refine_the_spec() {
    let switched = vec(any::<bool>(), Rules::SWITCHES.len()).prop_map(|positions| {
        let switches = Rules::SWITCHES.iter().zip(positions);
        switches.fold(Rules::DOCUMENTED, |rules, (switch, on)| {
            rules.with_switch(switch.name, on).unwrap()
        })
    });
    let config = (1_u32..5, 0_u32..4, 0_u32..3).prop_map(|(permits, cache_slots, keep)| Config {
        permits,
        cache_slots,
        keep,
        long_pause_ms: 2_000,
        ..Config::default()
    });
    let steps = vec(
        (select(&[1_u8, 1, 1, 2, 3][..]), select(&[0_u32, 1, 1, 1, 1, 2, 2, 3][..]), moves()),
        0..90,
    );
    let cases = (
        prop_oneof![Just(Rules::HARDENED), switched],
        config,
        select(&[0, u32::MAX - 3][..]),
        steps,
    );

    let seen = Cell::new(0);
    let settings = ProptestConfig {
        cases: 1_500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let outcome = TestRunner::new(settings).run(&cases, |(rules, config, base, steps)| {
        let opened = Script::with_config(config).open(1, base + 1, crate::FOUR);
        let script = steps.into_iter().fold(opened, |script, (session, seqno, step)| {
            extended(script, session, base + seqno, step)
        });
        let played = script.play(rules);
        seen.set(seen.get() | played.all_marks());
        let always = ["refinement", "valid_result", "verified_only", "always_a_place"];
        let mut forbidden = played
            .breaches
            .iter()
            .filter(|one| rules == Rules::HARDENED || always.contains(&one.property));
        prop_assert_eq!(forbidden.next(), None);
        Ok(())
    });
    outcome.unwrap();
    let unseen: Vec<_> = Event::among(!seen.get()).collect();
    assert_eq!(
        unseen,
        [Event::RepeatedKey, Event::InvalidKey, Event::WeakKey],
        "these need crafted key lists"
    );
}
