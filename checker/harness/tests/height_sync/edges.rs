//! Extreme values, odd text, and the public faults of light clients.

use quorate_core::{
    Machine,
    bytes::Bytes,
    height_sync::{light_block::LightBlock, *},
};
use quorate_harness::{
    RealKeys,
    height_sync::{
        Ballot::{Absent, For, Nil},
        CHAIN_ID, Fixture, Keys, Script, Validators, Verifier,
    },
};
use quorate_spec::height_sync::{self as spec, Answer};

use crate::{fixture, nearby_rules};

#[test]
fn hash_text_is_read_as_upstream_reads_it() {
    let anchor = |hash: &str| Section {
        proof_type: Section::ANCHOR.into(),
        height: 1,
        hash: hash.into(),
        ..Section::default()
    };
    let read = |hash| anchor(hash).block().map(|block| block.hash.0);
    for text in ["0abc", "abc", " 0xABC\n", "0X0aBc"] {
        assert_eq!(read(text), Some(vec![0x0a, 0xbc]), "{text}");
    }
    assert_eq!(["0x", "0x0xab", "a b", "é"].map(read), [const { None }; 4]);
    assert!(!anchor(" ").is_anchor() && !Section { height: 0, ..anchor("ab") }.is_anchor());
}

#[test]
fn a_bad_configuration_is_refused() {
    let refusal = |change: fn(&mut Config)| {
        let mut config = Fixture::config(&Keys::Symbolic, 4);
        change(&mut config);
        Setup::new(config, Rules::HARDENED, Verifier::Symbolic).err()
    };
    assert_eq!(refusal(|config| config.period = 4), None);
    assert_eq!(refusal(|config| config.period = 3), Some(ConfigError::ShortPeriod));
    assert_eq!(refusal(|config| config.slots.clear()), Some(ConfigError::BadSlots));
    assert_eq!(refusal(|config| config.slots[1].push(' ')), Some(ConfigError::BadSlots));
    assert_eq!(refusal(|config| config.chain_id.clear()), Some(ConfigError::BadChainId));
    assert_eq!(refusal(|config| config.quorum = Some(5)), Some(ConfigError::BadQuorum));
    assert_eq!(refusal(|config| config.freshness_ms = 10_999), Some(ConfigError::NoTimeToCarry));
    assert_eq!(
        Host::new(fixture(Rules::HARDENED).setup, "nobody").err(),
        Some(ConfigError::NotAHost)
    );
}

#[test]
fn a_host_with_several_slots_has_one_vote() {
    let fixture = fixture(Rules::HARDENED);
    let slots = [0, 1, 1, 1, 2].map(|host| fixture.address(host).into()).into();
    let config = Config { slots, ..fixture.setup.config().clone() };
    let mut courier =
        Courier::new(Setup::new(config, Rules::HARDENED, Verifier::Symbolic).unwrap());
    let now = fixture.millis(0) as u64;
    let answers = [(1, 1), (2, 1), (3, 1), (4, 2)].map(|(slot, host)| {
        courier.step(
            now,
            CourierInput::Seeded {
                slot,
                section: fixture.response(spec::Section::anchor(host, 5, 0)),
            },
        );
        courier.is_strictly_confirmed(now, 5) == Confirmation::Confirmed
    });
    assert_eq!(answers, [false, false, false, true]);
}

#[test]
fn extremes_are_handled_at_once() {
    let top = i64::MAX as u64;
    for rules in nearby_rules() {
        let fixture = fixture(rules);
        let config = Config {
            period: u64::MAX,
            window: u32::MAX,
            heartbeat_ms: u32::MAX,
            ..fixture.setup.config().clone()
        };
        let setup = Setup::new(config, rules, Verifier::Symbolic).unwrap();
        let (mut host, mut courier) =
            (Host::new(setup.clone(), fixture.address(0)).unwrap(), Courier::new(setup));
        let mut request = |now, request| host.step(now, HostInput::Request(request));
        let anchor = fixture.request(spec::Section::anchor(1, top, 0));
        let huge = "a".repeat(1 << 21);
        for section in [
            Section { hash: huge.clone(), ..anchor.clone() },
            Section { originator: huge.clone(), ..anchor.clone() },
            Section { proof_type: huge.clone(), ..anchor.clone() },
            Section { signature: Bytes(huge.clone().into()), ..anchor.clone() },
            Section {
                light_block: Bytes(huge.into()),
                proof_type: Section::STRONG.into(),
                ..anchor.clone()
            },
        ] {
            let dropped =
                courier.step(0, CourierInput::Seeded { slot: 1, section: section.clone() });
            assert!(dropped.contains(&Output::Dropped { reason: Dropped::BadFraming }));
            let outputs =
                request(0, Request { nonce: 1, section: Some(section), ..Request::default() });
            let is_refusal = |output: &Output| matches!(output, Output::Classified { result, .. } if result.reason == Some(Reason::BadFraming) && !result.served);
            assert!(outputs.iter().any(is_refusal));
        }
        for (now, height) in [(fixture.millis(0) as u64, top), (u64::MAX, u64::MAX)] {
            host.step(
                now,
                HostInput::Block(Block { height, hash: fixture.keys.hash(top), light_block: None }),
            );
            for (nonce, origin_ms) in
                [(u64::MAX - 3, i64::MIN), (u64::MAX, i64::MAX), (1, anchor.origin_ms)]
            {
                let (end_nonce, section) =
                    (nonce.wrapping_add(3), Some(Section { origin_ms, ..anchor.clone() }));
                let directive = Some(Directive {
                    trigger_nonce: nonce,
                    end_nonce,
                    anchor_k: 1 << 63,
                    slots_num: 4,
                    ..Directive::default()
                });
                courier.step(now, CourierInput::Response { nonce, section: section.clone() });
                assert!(
                    !courier
                        .step(now, CourierInput::Send { nonce, directive: directive.clone() })
                        .is_empty()
                );
                let asked = Request { nonce, section, directive, force_anchor: true };
                assert!(!host.step(now, HostInput::Request(asked)).is_empty());
            }
            assert_ne!(host.is_strictly_confirmed(now, u64::MAX), Confirmation::Confirmed);
        }
    }
}

#[test]
fn a_claim_below_the_tip_is_looked_up_if_the_oracle_skipped_it() {
    let fixture = fixture(Rules::HARDENED);
    let (mut host, now) =
        (Host::new(fixture.setup.clone(), fixture.address(0)).unwrap(), fixture.millis(0) as u64);
    let block = |height| {
        HostInput::Block(Block { height, hash: fixture.keys.hash(height), light_block: None })
    };
    host.step(now, block(10));
    let claim = fixture.request(spec::Section::anchor(1, 9, 0).faked());
    let request = HostInput::Request(Request {
        nonce: 5,
        section: Some(claim.clone()),
        ..Request::default()
    });
    assert!(host.step(now, request.clone()).contains(&Output::LookUp { height: 9 }));
    host.step(now, HostInput::NoBlock { height: 9 });
    assert_eq!(host.deferred_checks(), 0);
    assert!(host.step(now, request).contains(&Output::LookUp { height: 9 }));
    assert!(host.step(now, block(9)).contains(&Output::Dispute { claim }));
}

#[test]
fn a_height_of_the_users_own_moves_nothing() {
    let mut net = Script::new(fixture(Rules::HARDENED), |_| 0);
    let own = spec::Section { originator: None, ..net.anchor(0, 1 << 40).faked() };
    net.class(8, own);
    net.tips(3);
    net.class(8, own);
    assert_eq!(net.class(8, net.anchor(1, 3)), Some(spec::Class::ValidAnchor));
    assert_eq!((net.host(0).ask(1 << 40), net.fault()), (Answer::Pending, None));
}

#[test]
fn a_vote_that_arrives_old_is_not_counted_a_minute_later() {
    let answer = |strict_time| {
        let mut net = Script::new(fixture(Rules { strict_time, ..Rules::DOCUMENTED }), |_| 0);
        net.configure(|config| config.quorum = Some(1));
        net.tips(11);
        let vote = net.anchor(1, 11);
        net.wait(59_000);
        net.class(5, vote);
        net.wait(60_000);
        net.host(0).ask(11)
    };
    assert_eq!([false, true].map(answer), [Answer::Confirmed, Answer::Pending]);
}

#[test]
fn a_light_block_needs_two_thirds_of_its_own_set() {
    let set = Validators::new(RealKeys(0), &[4, 2, 2, 1]);
    let pin = Pin { validators_hash: set.hash(), first_height: 1, last_height: 9, expires_ms: 1 };
    let config = Config { pins: vec![pin], ..Config::new(CHAIN_ID.into(), vec!["host".into()]) };
    let setup = Setup::new(config, Rules::HARDENED, Real).unwrap();
    let prove = |block: LightBlock| setup.prove(0, &block.encode(), 7, None);
    let commit = |ballots| set.commit(set.header(CHAIN_ID, 7), ballots);

    assert_eq!(
        prove(commit(&[For, For, Absent, For])).map(|header| header.time_ms),
        Ok(1_790_000_035_250)
    );
    for ballots in [&[For, For, Absent, Absent], &[Nil; 4], &[Absent; 4], &[For, Nil, Nil, For]] {
        assert_eq!(prove(commit(ballots)), Err(ProofError::TooLittlePower));
    }
    assert_eq!(prove(set.commit(set.header("another", 7), &[For; 4])), Err(ProofError::WrongChain));
    let mut shrunk = commit(&[For, Absent, Absent, Absent]);
    shrunk.validators.total_voting_power = 4_u32.into();
    assert_eq!(shrunk.verify(), Err(ProofError::TooLittlePower));
    assert_eq!(prove(shrunk), Err(ProofError::Undecodable));
    assert_eq!(setup.prove(1, &commit(&[For; 4]).encode(), 7, None), Err(ProofError::OutsidePin));
}

#[test]
fn a_validator_that_is_listed_three_times_counts_once() {
    let (one, set) = (Validators::new(RealKeys(0), &[1]), Validators::new(RealKeys(0), &[1, 1, 1]));
    let mut thrice = set.commit(set.header(CHAIN_ID, 7), &[]).validators;
    thrice
        .validators
        .fill(one.commit(one.header(CHAIN_ID, 7), &[]).validators.validators[0].clone());
    let mut header = one.header(CHAIN_ID, 7);
    header.validators_hash = thrice.hash();
    let block = LightBlock { validators: thrice, ..one.commit(header, &[For]) };
    let vote = block.signed_header.commit.signatures[0].clone();
    let absent =
        one.commit(one.header(CHAIN_ID, 7), &[Absent]).signed_header.commit.signatures.remove(0);
    for rest in [vote, absent] {
        let mut block = block.clone();
        block.signed_header.commit.signatures.extend([rest.clone(), rest]);
        assert_eq!(block.verify(), Err(ProofError::DuplicateValidator));
    }
}
