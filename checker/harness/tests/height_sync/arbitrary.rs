//! Seeded property tests: round trips, arbitrary bytes and arbitrary input sequences.

use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};
use quorate_adapter::height_sync::{Input, Reply};
use quorate_core::{
    bytes::Bytes,
    height_sync::{Audit, Envelope, Mirror, Request, Rules, Section, light_block::LightBlock},
};
use quorate_harness::height_sync::{Keys, Script};
use quorate_spec::height_sync::{self as spec, Answer, Block, Form, NO_TIME};

use crate::{fixture, nearby_rules};

fn bytes(most: usize) -> impl Strategy<Value = Bytes> {
    vec(any::<u8>(), 0..most).prop_map(Bytes)
}

prop_compose! {
    fn section()(
        strong: bool, [height, sent_ms, origin_ms, tip_age_ms]: [i64; 4], response: bool,
        hash in ".{0,20}", originator in ".{0,20}", signature in bytes(70), light_block in bytes(20),
    ) -> Section {
        let proof_type = if strong { Section::STRONG } else { Section::ANCHOR }.into();
        Section { proof_type, height, hash, sent_ms, response, originator, origin_ms, signature, light_block, tip_age_ms }
    }
}

prop_compose! {
    /// Its time is an age.
    fn claim()(
        form in 0..12_usize, height in 1..9_u64, fake in prop::bool::weighted(0.25),
        originator in option::weighted(0.9, 0..5_u8), signed in prop::bool::weighted(0.8),
        time in prop::sample::select(vec![0, 0, 0, 30_000, 60_000, 60_001, -1_000, -2_001, NO_TIME]),
    ) -> spec::Section {
        let form = *[Form::Strong, Form::FalseProof, Form::StrayProof, Form::Oversized].get(form).unwrap_or(&Form::Anchor);
        spec::Section { form, block: Block { height, fake }, originator, time, signed }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn sections_and_envelopes_round_trip(section in section(), omit: bool, mut body in bytes(20)) {
        prop_assert_eq!(Section::decode(&section.clone().encode()), Ok(section.clone()));
        let text = serde_json::to_string(&Mirror::new("chain".into(), section.clone())).unwrap();
        prop_assert_eq!(&Section::from(serde_json::from_str::<Mirror>(&text).unwrap()), &section);
        body.0.push(b' ');
        let envelope = Envelope { section: (!omit).then_some(section), body };
        prop_assert_eq!(Envelope::decode(&envelope.clone().encode()), Ok(envelope));
    }

    #[test]
    fn arbitrary_bytes_prove_nothing(noise in bytes(80), at in 0..600_usize) {
        for bytes in [&noise.0[..], &noise.0[..noise.0.len().min(3)]] {
            if let Ok(section) = Section::decode(bytes) {
                prop_assert_eq!(Section::decode(&section.clone().encode()).map(|one| one.height), Ok(section.height));
            }
            prop_assert!(Envelope::decode(bytes).is_err() || !bytes.is_empty());
        }
        let whole = Keys::real(0).light_block(7).0;
        let mut damaged = whole.clone();
        damaged.iter_mut().skip(at).zip(noise.0.iter().take(3)).for_each(|(byte, noise)| *byte ^= noise);
        if let Ok(block) = LightBlock::decode(&damaged) && block.verify().is_ok() {
            prop_assert_eq!(block.header(), LightBlock::decode(&whole).unwrap().header());
        }
    }

    /// The monitors compare every step with the spec as well.
    #[test]
    fn arbitrary_inputs_leave_memory_bounded(
        rules in prop::sample::select(nearby_rules().collect::<Vec<Rules>>()),
        steps in vec((0..12_u8, 0..30_u64, claim()), 0..150),
    ) {
        let mut net = Script::new(fixture(rules), |_| 0);
        net.configure(|config| (config.audit_rows, config.deferred_checks, config.max_lag_blocks) = (3, 1, 2));
        let mut confirmed = Vec::new();
        for (kind, number, mut claim) in steps {
            if claim.time != NO_TIME {
                claim.time = net.courier.now() - claim.time;
            }
            let (host, tip) = (net.slot_of(number), net.host(0).twin().tip);
            match kind {
                0 => net.wait([1, 10_001, 30_000][number as usize % 3]),
                1 => net.hosts.iter_mut().for_each(|host| drop(host.oracle(tip.max(1) + number % 3, claim.signed))),
                2 => net.host(host).feed_down(),
                3 => net.seed([host]),
                4 | 5 => drop(net.hand(host, claim)),
                6 => drop(net.exchange(number)),
                7 => {
                    let (section, directive) = (Some(net.fixture.request(claim)), Some(net.fixture.directive(number, claim.block.fake)));
                    net.courier.send(number, directive.clone());
                    net.host(0).request(Request { nonce: number, section, directive, force_anchor: claim.signed });
                }
                8 => {
                    net.courier.ask(claim.block.height);
                    confirmed.extend((net.host(0).ask(claim.block.height) == Answer::Confirmed).then_some(claim.block.height));
                }
                _ => drop(net.class(number, claim)),
            }
            prop_assert_eq!(net.fault(), None);
            prop_assert!(net.host(0).twin().waiting.len() <= 5);
        }
        prop_assert!(confirmed.into_iter().all(|height| net.host(0).ask(height) == Answer::Confirmed));
        let rows = net.actor(Some(0)).query(Input::Audit { peer: Audit::USER.into() });
        prop_assert!(matches!(rows, Reply::Audit { rows } if rows.len() <= 3), "the ring has outgrown its size");
    }
}
