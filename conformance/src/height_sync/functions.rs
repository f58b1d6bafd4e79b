//! Calls of the pure functions: bytes, turns and the classifier.

use quorate_adapter::height_sync::Function;
use quorate_core::{
    bytes::Bytes,
    height_sync::{self as real, Config, Directive, Envelope, Mirror, Standing, Turn},
};
use quorate_harness::height_sync::{CHAIN_ID, Fixture};
use quorate_spec::height_sync::{Form, NO_TIME, Section};

use super::{Call, own_choice};

const NOW: i64 = 600_000;

pub(super) fn all(fixture: &Fixture, hosts: u8) -> Vec<Call> {
    let quorum = |(name, hosts): (&str, u16)| {
        Call::new(name, "Two thirds of the hosts, rounded up.", &[1], Function::Quorum { hosts })
    };
    let sizes = [("one", 1), ("three", 3), ("four", 4), ("ten", 10), ("this-set", hosts.into())];
    let calls = sizes.into_iter().map(quorum).chain(of_bytes(fixture));
    calls.chain(of_turns()).chain(of_classes(fixture)).collect()
}

fn of_bytes(fixture: &Fixture) -> Vec<Call> {
    let response = fixture.response(Section::anchor(1, 300, NOW));
    let extreme = real::Section {
        height: i64::MAX,
        hash: "0XaBc".into(),
        sent_ms: -1,
        origin_ms: i64::MIN,
        response: false,
        signature: Bytes::default(),
        ..response.clone()
    };
    let proven = real::Section {
        tip_age_ms: 12_000,
        ..fixture.response(Section::anchor(1, 300, NOW).in_form(Form::Strong))
    };
    let mut calls = Vec::new();
    for (name, section) in
        [("response", &response), ("extremes", &extreme), ("fields-9-and-10", &proven)]
    {
        let (chain_id, section) = (String::from(CHAIN_ID), section.clone());
        let text = serde_json::to_string(&Mirror::new(chain_id.clone(), section.clone()))
            .expect("it is plain data");
        let secret = fixture.keys.secret(1).expect("the keys are real");
        let made = [
            Call::new(
                name,
                "A section's protobuf.",
                &[2],
                Function::EncodeSection { section: section.clone() },
            ),
            Call::new(
                name,
                "A section's protobuf.",
                &[2],
                Function::DecodeSection { bytes: Bytes(section.clone().encode()) },
            ),
            Call::new(
                name,
                "The JSON mirror.",
                &[2],
                Function::WriteMirror { chain_id: chain_id.clone(), section: section.clone() },
            ),
            Call::new(name, "The JSON mirror.", &[2], Function::ReadMirror { text }),
            Call::new(
                name,
                "Fields 1 to 7 are signed as they stand.",
                &[6],
                Function::Sign { chain_id, secret, section },
            ),
        ];
        calls.extend(
            made.map(|call| if name == "fields-9-and-10" { own_choice(call) } else { call }),
        );
    }
    let whole = response.clone().encode();
    for (name, bytes) in [
        ("cut-short", &whole[..whole.len() - 1]),
        ("unknown-type", &[8, 7, 16, 1]),
        ("not-utf8", &[26, 1, 255]),
    ] {
        calls.push(Call::new(
            name,
            "Bytes that no host writes.",
            &[2],
            Function::DecodeSection { bytes: Bytes(bytes.into()) },
        ));
    }
    let envelope = Envelope { section: Some(response), body: Bytes(br#"{"nonce":8}"#.into()) };
    let bodiless = Envelope { body: Bytes::default(), ..envelope.clone() };
    for (name, bytes) in [
        ("with-section", envelope.clone().encode()),
        ("bare-body", br#" {"nonce":8}"#.into()),
        ("old-envelope", br#"{"message":{}}"#.into()),
        ("no-body", bodiless.encode()),
        ("empty", Vec::new()),
    ] {
        calls.push(Call::new(
            name,
            "An envelope, a bare body, or neither.",
            &[5],
            Function::DecodeEnvelope { bytes: Bytes(bytes) },
        ));
    }
    let public_key = Bytes([&[2], fixture.keys.hash(1).0.as_slice()].concat());
    calls.extend([
        Call::new("with-section", "An envelope.", &[5], Function::EncodeEnvelope { envelope }),
        Call::new("compressed-key", "An address.", &[6], Function::Address { public_key }),
    ]);
    calls
}

fn of_turns() -> Vec<Call> {
    let at = |trigger_nonce: u64| Directive {
        trigger_nonce,
        end_nonce: trigger_nonce.wrapping_add(3),
        anchor_k: 8,
        slots_num: 4,
        reason: "check".into(),
        strong_required: false,
    };
    let strong = |trigger| Directive { strong_required: true, ..at(trigger) };
    let periodic = [
        ("k10-s4", 10, 4),
        ("k10-s1", 10, 1),
        ("k4-s4", 4, 4),
        ("k0-s0", 0, 0),
        ("k2-s4", 2, 4),
        ("huge-k", u64::MAX, 4),
    ];
    let mut calls = Vec::from(periodic.map(|(name, period, slots)| {
        let function =
            Function::Turns { period, slots, directives: Vec::new(), first: 0, count: 36 };
        Call::new(name, "The first turn, and then one in each period.", &[1, 7], function)
    }));
    let refused = [
        Directive { slots_num: 3, ..at(5) },
        Directive { anchor_k: 3, ..at(5) },
        Directive { end_nonce: 9, ..at(5) },
    ];
    let forced =
        [5, 6, 7, 8, 9].map(|trigger| (format!("forced-at-{trigger}"), 0, vec![at(trigger)]));
    let others = [
        ("directive-with-huge-k", 0, vec![Directive { anchor_k: 1 << 63, ..at(7) }]),
        ("second-directive", 0, vec![at(7), at(10)]),
        ("swallow-replaced", 11, vec![at(7), at(11)]),
        ("refusals", 0, refused.into()),
        ("last-nonces", u64::MAX - 9, vec![at(u64::MAX - 3), at(u64::MAX - 1)]),
        ("strong", 0, vec![strong(5)]),
        ("strong-in-open-turn", 0, vec![at(5), strong(7)]),
    ];
    for (name, first, directives) in
        forced.into_iter().chain(others.map(|(name, first, list)| (name.into(), first, list)))
    {
        let function = Function::Turns { period: 8, slots: 4, directives, first, count: 20 };
        calls.push(Call::new(&name, "A forced turn, and what it swallows.", &[8, 9], function));
    }
    let encoding = |name, directive| {
        Call::new(name, "A directive's protobuf.", &[8], Function::EncodeDirective { directive })
    };
    calls.extend([encoding("plain", at(7)), own_choice(encoding("strong", strong(7)))]);
    calls
}

fn of_classes(fixture: &Fixture) -> Vec<Call> {
    let anchor = |height| Section::anchor(1, height, NOW);
    let made = |section| Some(fixture.request(section));
    let aged = |age| made(Section { time: NOW - age, ..anchor(10) });
    let edited = |edit: fn(&mut real::Section)| {
        made(anchor(10).unsigned()).map(|mut section| {
            edit(&mut section);
            section
        })
    };
    let (turn, outside) = (Turn::Periodic, Turn::Outside);
    let cases: [(&str, &[u8], Turn, Option<real::Section>); _] = [
        ("omit", &[11], outside, None),
        ("omit-in-turn", &[11], turn, None),
        ("no-height", &[3], turn, edited(|section| section.height = 0)),
        ("blank-hash", &[3], outside, edited(|section| section.hash = " ".into())),
        ("unknown-type", &[3], outside, edited(|section| section.proof_type = "other".into())),
        (
            "prefixed-hash",
            &[3],
            turn,
            edited(|section| section.hash = format!("0X{}", section.hash.to_uppercase())),
        ),
        ("hash-not-hex", &[4], turn, edited(|section| section.hash = "xyz".into())),
        ("long-hash", &[4], turn, made(anchor(10).in_form(Form::Oversized))),
        ("long-originator", &[4], turn, edited(|section| section.originator = "a".repeat(91))),
        ("in-turn", &[10, 16], turn, made(anchor(10))),
        ("lazy", &[10, 16], outside, made(anchor(9))),
        ("own-word", &[16, 18], outside, made(Section { originator: None, ..anchor(10) })),
        ("d-ahead", &[12], turn, made(anchor(12))),
        ("past-d-ahead", &[12], turn, made(anchor(13))),
        ("d-behind", &[12], turn, made(anchor(8))),
        ("past-d-behind", &[12], turn, made(anchor(7))),
        ("greatest-height", &[12], turn, edited(|section| section.height = i64::MAX)),
        ("anchor-in-strong-turn", &[12], Turn::StrongOnly, made(anchor(10))),
        ("age-of-f", &[13], turn, aged(60_000)),
        ("older-than-f", &[13], turn, aged(60_001)),
        ("two-skews-ahead", &[13], turn, aged(-2_000)),
        ("further-ahead", &[13], turn, aged(-2_001)),
        ("no-time", &[13, 18], turn, made(Section { time: NO_TIME, ..anchor(10) })),
        (
            "only-an-old-field-4",
            &[13, 18],
            turn,
            edited(|section| (section.origin_ms, section.sent_ms) = (0, 1)),
        ),
        ("signed-false-hash", &[14, 16], turn, made(anchor(10).faked())),
        ("unsigned-false-hash", &[14, 16], turn, made(anchor(10).faked().unsigned())),
        (
            "strangers-false-hash",
            &[14, 16],
            turn,
            made(Section { originator: Some(4), ..anchor(10).faked() }),
        ),
    ];
    let call = |(name, covers, turn, section): (_, _, _, Option<real::Section>)| {
        let height = section.as_ref().map(|section| section.height.unsigned_abs());
        let local_hash = height
            .filter(|height| (1..=10).contains(height))
            .map(|height| fixture.keys.hash(height));
        let at = Standing {
            turn,
            now_ms: fixture.millis(NOW).cast_unsigned(),
            tip: 10,
            proven: 0,
            local_hash,
        };
        let config = Config { pins: Vec::new(), ..fixture.setup.config().clone() };
        Call::new(
            name,
            "One request, at a host whose tip is 10.",
            covers,
            Function::Classify { config, at, section },
        )
    };
    cases.map(call).into()
}
