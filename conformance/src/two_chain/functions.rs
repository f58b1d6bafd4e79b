//! Rounds, quorums, digests and byte formats.

use quorate_adapter::two_chain::{Function, MessageView};
use quorate_core::{
    bytes::Bytes,
    two_chain::{Chain, Claim, Extension, Header, Message, Name, Statement, Wire},
};
use quorate_harness::two_chain::name;

use super::{Call, Forge, Plan, forge::made_up_id};
use crate::Basis::{OwnChoice, Source, UnconfirmedBytes};

pub(super) fn calls(plan: &Plan, forge: &Forge) -> Vec<Call> {
    let groups = [
        rounds(forge),
        quorums(plan),
        digests(forge),
        extensions(forge),
        headers(forge),
        messages(forge),
    ];
    groups.into_iter().flatten().collect()
}

fn rounds(forge: &Forge) -> Vec<Call> {
    let (viz, anchor) = (forge.own_chain(), forge.chain.anchor_time);
    let own = Chain { slot_seconds: 2, schedule: [3, 3, 0, 2, 1].map(name).into(), ..viz.clone() };
    let cases = [
        ("anchor", "The anchor has its stated round.", &viz, anchor),
        ("after", "A round lasts a second after the anchor.", &viz, anchor + 1),
        ("a-day-after", "Leaders take turns.", &viz, anchor + 86_403),
        ("2-before", "The distance back to the anchor rounds down.", &viz, anchor - 2),
        ("3-before", "A round lasted three seconds before the anchor.", &viz, anchor - 3),
        ("7-before", "The distance back to the anchor rounds down.", &viz, anchor - 7),
        ("last-second", "Times are unsigned.", &viz, u32::MAX),
        ("own-slot", "A longer slot rounds down.", &own, anchor + 3),
        ("own-schedule", "A schedule has its own length, and may repeat a name.", &own, anchor + 8),
    ];
    let call = |(id, purpose, chain, time): (_, _, &Chain, _)| {
        Call::new(id, purpose, &[1], Function::RoundOf { chain: chain.clone(), time })
    };
    cases.map(call).into()
}

fn quorums(plan: &Plan) -> Vec<Call> {
    let sizes: std::collections::BTreeSet<_> =
        (1..=21).chain([100, plan.bounds.nodes.into()]).collect();
    let call = |validators: u16| {
        let purpose = "The greater of two thirds plus one and three quarters.";
        Call::new(&validators.to_string(), purpose, &[2], Function::Quorum { validators })
    };
    sizes.into_iter().map(call).collect()
}

fn digests(forge: &Forge) -> Vec<Call> {
    let (round, block) = (0x0102_0304, made_up_id(0x0a0b_0c0d));
    let timeout = |claim, bound| Statement::Timeout { round, claim, bound };
    let claim = Claim { round: 0x0102_0001, block };
    let statements = [
        ("vote", Statement::Vote { round, block }),
        ("timeout", timeout(Claim { round: claim.round, ..Claim::NONE }, false)),
        ("bound-timeout", timeout(claim, true)),
        ("no-claim", timeout(Claim::NONE, true)),
    ];
    let mut calls = Vec::new();
    for (profile, chain) in [("viz", forge.own_chain()), ("own", forge.foreign().own_chain())] {
        for (id, statement) in statements {
            let function = Function::Digest { chain: chain.clone(), statement };
            let call = Call::new(
                &format!("{profile}-{id}"),
                "What is signed, and its hash.",
                &[5],
                function,
            );
            calls.push(Call { basis: UnconfirmedBytes, ..call });
        }
    }
    calls
}

fn samples(forge: &Forge) -> [(&'static str, Extension); 7] {
    let claim = forge.claim(&forge.common);
    let mut unbound = forge.clone();
    unbound.0.rules.unbound_timeouts = true;
    let claims = [(1, claim), (2, Claim::NONE)];
    let proof = forge.equivocation(2, claim.round, [claim.block, made_up_id(2)]);
    [
        ("empty", Extension::Empty),
        ("version", Extension::Version(0x0403_0001)),
        ("fork-vote", Extension::ForkVote { version: 0x0405_0000, time: 1_800_000_000 }),
        ("qc", Extension::Qc(forge.qc_by(claim, &[1, 2]))),
        ("tc", Extension::Tc(unbound.tc_by(2, &claims))),
        ("equivocation", Extension::Equivocation(proof)),
        ("bound-tc", Extension::Tc(forge.tc_by(2, &claims))),
    ]
}

fn extensions(forge: &Forge) -> Vec<Call> {
    let scheme = forge.keys.scheme;
    let decode = |id: &str, purpose, bytes| {
        Call::new(id, purpose, &[3], Function::DecodeExtension { scheme, bytes: Bytes(bytes) })
    };
    let mut calls = Vec::new();
    for (id, extension) in samples(forge) {
        let bytes = extension.encode();
        calls.push(decode(
            &format!("{id}-cut"),
            "One byte is missing.",
            bytes[..bytes.len() - 1].into(),
        ));
        calls.push(decode(id, "Each tag has its layout.", bytes));
        calls.push(Call::new(
            id,
            "Each tag has its layout.",
            &[3],
            Function::EncodeExtension { extension },
        ));
    }
    let qc = |signers| Extension::Qc(forge.qc_by(forge.claim(&forge.common), signers)).encode();
    let mut repeated = qc(&[1, 2]);
    // The second entry's name ends just before its signature.
    let last_letter = repeated.len() - 66;
    repeated[last_letter] = b'1';
    let named =
        |length: u8| [&qc(&[])[..29], &[1, length], &vec![b'n'; length.into()], &[7; 65]].concat();
    let names = ["alice", "bob", "carol", "al", "validator-b", "validator-a1", "validator-a", "z"];
    let names = names.into_iter().filter_map(Name::new).collect();
    calls.extend([
        decode("tag-7", "No extension has tag 7.", vec![7]),
        decode("repeated-name", "The first of a repeated name is kept.", repeated),
        decode("longest-name", "A name may have 32 bytes.", named(32)),
        decode("name-too-long", "A name may not have 33 bytes.", named(33)),
        decode(
            "false-count",
            "The count far exceeds the bytes.",
            [&qc(&[])[..29], &[0xff, 0xff, 0xff, 0xff, 0x0f]].concat(),
        ),
        Call {
            basis: UnconfirmedBytes,
            ..decode("unsorted", "A reader keeps a map's order.", qc(&[3, 1, 2]))
        },
        Call {
            basis: UnconfirmedBytes,
            ..Call::new(
                "words",
                "Names sort as little-endian words.",
                &[3],
                Function::SortNames { names },
            )
        },
    ]);
    calls
}

fn headers(forge: &Forge) -> Vec<Call> {
    let scheme = forge.keys.scheme;
    let with = |extensions: &[Extension]| Header {
        previous: made_up_id(0x00ff_ffff),
        extensions: extensions.into(),
        ..forge.twin(&forge.common, 0x5a).header().clone()
    };
    let signed = |header: &Header| [header.encode(), forge.common.signature().0.clone()].concat();
    let decode = |id: &str, purpose, bytes| {
        Call::new(id, purpose, &[4], Function::DecodeHeader { scheme, bytes: Bytes(bytes) })
    };
    let all = samples(forge).map(|(_, extension)| extension);
    let [one, two] = [1, 2].map(Extension::Version);
    let mut calls = Vec::new();
    for (id, purpose, header) in [
        ("bare", "A header with no extension.", with(&[])),
        ("every-tag", "A header with every extension.", with(&all)),
        (
            "out-of-order",
            "Extensions are put in order before hashing.",
            with(&[one.clone(), Extension::Empty]),
        ),
        ("repeated-tag", "The first of a repeated tag is kept.", with(&[two, one])),
    ] {
        calls.push(decode(id, purpose, signed(&header)));
        calls.push(Call::new(id, purpose, &[4], Function::EncodeHeader { header }));
    }
    let (bare, mut unknown) = (signed(&with(&[])), signed(&with(&[Extension::Empty])));
    let tag = unknown.len() - 66;
    unknown[tag] = 7;
    calls.extend([
        decode("tag-7", "A header with an unknown extension is refused.", unknown),
        decode("cut", "The signature is a byte short.", bare[..bare.len() - 1].into()),
        decode("nothing", "There are no bytes.", Vec::new()),
    ]);
    calls
}

fn messages(forge: &Forge) -> Vec<Call> {
    let (scheme, claim) = (forge.keys.scheme, forge.claim(&forge.common));
    let mut unbound = forge.clone();
    unbound.0.rules.unbound_timeouts = true;
    let block = |payload: Vec<u8>| {
        (forge.common.header().clone(), forge.common.signature().clone(), Bytes(payload))
    };
    let decode = |id: &str, purpose, basis, message_type, bytes| {
        let function = Function::DecodeMessage { scheme, message_type, bytes: Bytes(bytes) };
        Call { basis, ..Call::new(id, purpose, &[7], function) }
    };
    let mut calls = Vec::new();
    for (id, basis, message) in [
        ("vote", UnconfirmedBytes, MessageView::Vote(forge.vote_for(1, claim))),
        ("timeout", UnconfirmedBytes, MessageView::Timeout(unbound.timeout(1, 2, claim))),
        ("bound-timeout", UnconfirmedBytes, MessageView::Timeout(forge.timeout(1, 2, claim))),
        ("qc", Source, MessageView::Qc(forge.qc_by(claim, &[1, 2, 3]))),
        // The second payload's length takes two bytes.
        ("blocks", OwnChoice, MessageView::Blocks(vec![block(Vec::new()), block(vec![9; 130])])),
        ("request", OwnChoice, MessageView::Request { block: claim.block, final_height: 258 }),
    ] {
        let (kind, body) = Message::from(message.clone()).encode();
        let (purpose, cut) = ("Each type has its body.", body[..body.len() - 1].into());
        calls.extend([
            Call { basis, ..Call::new(id, purpose, &[7], Function::EncodeMessage { message }) },
            decode(&format!("{id}-cut"), "One byte is missing.", basis, kind, cut),
            decode(
                &format!("{id}-padded"),
                "A byte follows the body.",
                OwnChoice,
                kind,
                [&body[..], &[0]].concat(),
            ),
            decode(id, purpose, basis, kind, body),
        ]);
    }
    let (_, vote) = Message::Vote(forge.vote_for(1, claim)).encode();
    calls.push(decode("unknown-type", "No message has this type.", OwnChoice, 5121, vote));
    calls
}
