//! Cases for the pure functions.

use quorate_adapter::signature_session::{Function, Weight};
use quorate_core::{
    bytes::{Bytes, Hash},
    signature_session::{
        BlockId, Certificate, Shard,
        wire::{Request, Response},
    },
};
use quorate_harness::{Keys, Spelling, signature_session::fixture};

use super::{Call, Plan};
use crate::Basis;

pub(super) fn calls(plan: &Plan) -> Vec<Call> {
    [thresholds(plan), digests(plan), requests(plan), responses(plan), subsets(plan), proofs(plan)]
        .into_iter()
        .flatten()
        .collect()
}

fn thresholds(plan: &Plan) -> Vec<Call> {
    let call = |name: &str, purpose, total| {
        Call::new(name, purpose, &[5], Function::Threshold { total_weight: Weight(total) })
    };
    let max = u128::from(u64::MAX);
    let small = [0, 1, 2, 3, 4, 13, 15, 100]
        .map(|total| call(&total.to_string(), "Two thirds, rounded down, plus one.", total));
    let large = [
        call(
            "this-set",
            "The threshold of the chosen validator set.",
            plan.weights().iter().copied().map(u128::from).sum(),
        ),
        call("last-exact", "The largest total whose double fits 64 bits.", max / 2),
        call("first-saturated", "The smallest total at which saturation shows.", max / 2 + 2),
        call("largest-weight", "A total of 2^64 - 1.", max),
        Call {
            basis: Basis::OwnChoice,
            ..call("past-64-bits", "A total that does not fit 64 bits.", 3 * max)
        },
    ];
    small.into_iter().chain(large).collect()
}

fn digests(plan: &Plan) -> Vec<Call> {
    let overlay = |shard, catchain_seqno| Function::OverlayId {
        zerostate: fixture::zerostate(),
        shard,
        catchain_seqno,
    };
    let elsewhere =
        BlockId { shard: Shard::new(0, 1 << 62), seqno: u32::MAX, ..fixture::block(1, 1) };
    vec![
        Call::new(
            "masterchain",
            "The overlay of a masterchain session.",
            &[6],
            overlay(Shard::MASTERCHAIN, 7),
        ),
        Call::new(
            "shard",
            "The overlay of a shard, with every byte order visible.",
            &[6],
            overlay(Shard::new(258, 0x0123 << 48), u32::MAX - 4),
        ),
        Call::new(
            "master-block",
            "A tag and the two hashes.",
            &[7],
            Function::SigningBuffer { block: fixture::block(1, 1) },
        ),
        Call::new(
            "other-place",
            "The shard and the seqno are not signed.",
            &[7],
            Function::SigningBuffer { block: elsewhere },
        ),
        Call::new(
            "validator",
            "A key's short id.",
            &[34],
            Function::ShortId { public_key: plan.keys.public_key(0) },
        ),
    ]
}

/// Variations on a message whose signature field is its last 68 bytes. The flag marks those that
/// only a tolerant reader takes.
fn variations(message: &[u8]) -> Vec<(&'static str, &'static str, bool, Vec<u8>)> {
    let (head, field) = message.split_at(message.len() - 68);
    let signature = &field[1..65];
    let with = |parts: &[&[u8]]| [&[head], parts].concat().concat();
    let mut foreign = message.to_vec();
    foreign[0] ^= 1;
    vec![
        ("canonical", "The usual form.", false, message.to_vec()),
        (
            "trailing-bytes",
            "Bytes after the message are ignored.",
            true,
            with(&[field, &[1, 2, 3, 4, 5]]),
        ),
        ("dirty-padding", "Padding need not be zero.", true, with(&[&[64], signature, &[1, 2, 3]])),
        (
            "long-form",
            "The long form of the length has no padding.",
            true,
            with(&[&[0xfe, 64, 0, 0], signature]),
        ),
        (
            "long-form-short",
            "The long form, a byte short.",
            false,
            with(&[&[0xfe, 64, 0, 0], &signature[1..]]),
        ),
        ("short-padding", "Missing padding is refused.", false, with(&[&[64], signature, &[0, 0]])),
        (
            "63-bytes",
            "A signature of 63 bytes is refused.",
            false,
            with(&[&[63], &signature[1..], &[0; 4]]),
        ),
        (
            "65-bytes",
            "A signature of 65 bytes is refused.",
            false,
            with(&[&[65], signature, &[0; 3]]),
        ),
        (
            "no-signature",
            "A message that ends before its signature is refused.",
            false,
            head.to_vec(),
        ),
        ("unknown-id", "An unknown first id is refused.", false, foreign),
        ("empty", "No bytes at all are refused.", false, Vec::new()),
    ]
}

fn requests(plan: &Plan) -> Vec<Call> {
    let signature = fixture::signature(&plan.keys, 0, &fixture::block(1, 1), Spelling::Plain);
    let request = Request { overlay: fixture::overlay(1), seqno: 0xf102_0304, signature };
    let decode = |name, purpose, bytes| {
        Call::new(name, purpose, &[9], Function::DecodeRequest { bytes: Bytes(bytes) })
    };
    let mut other_query = request.encode();
    other_query[36] ^= 1;
    let mut calls = vec![
        Call::new(
            "request",
            "The overlay prefix, then the query.",
            &[9],
            Function::EncodeRequest { request },
        ),
        decode("unknown-query", "An unknown id after the overlay prefix is refused.", other_query),
        decode(
            "no-prefix",
            "A query without its overlay prefix is refused.",
            request.encode()[36..].into(),
        ),
    ];
    calls.extend(
        variations(&request.encode())
            .into_iter()
            .map(|(name, purpose, _, bytes)| decode(name, purpose, bytes)),
    );
    calls
}

fn responses(plan: &Plan) -> Vec<Call> {
    let complete = Response::Complete(fixture::signature(
        &plan.keys,
        1,
        &fixture::block(1, 1),
        Spelling::Plain,
    ));
    let encode = |name, purpose, response| {
        Call::new(name, purpose, &[9], Function::EncodeResponse { response })
    };
    let decode = |(name, purpose, tolerant, bytes)| Call {
        // Tolerance is known of the request reader. That responses are read alike is inferred.
        basis: if tolerant { Basis::UnconfirmedBytes } else { Basis::Source },
        ..Call::new(name, purpose, &[9], Function::DecodeResponse { bytes: Bytes(bytes) })
    };
    let cached = Response::Cached.encode();
    let mut calls = vec![
        encode("complete", "An id and a signature.", complete),
        encode("cached", "An id alone.", Response::Cached),
        decode(("cached", "An id alone.", false, cached.clone())),
        decode(("cached-short", "Three bytes are refused.", false, cached[..3].into())),
        decode((
            "cached-trailing",
            "Bytes after the id are ignored.",
            true,
            [&cached[..], &[9]].concat(),
        )),
    ];
    calls.extend(variations(&complete.encode()).into_iter().map(decode));
    calls
}

fn subsets(plan: &Plan) -> Vec<Call> {
    let weights: Vec<u64> = (1..=13).map(|index| index * 0x0100_0000_0001).collect();
    let mut list = fixture::validators(&plan.keys, &weights);
    list[2].adnl_addr = Some(Hash(plan.keys.public_key(99).0));
    let own = fixture::validators(&plan.keys, plan.weights());
    let subset = |name, purpose, validators: &[_], main, shuffle, nonce| {
        Call::new(
            name,
            purpose,
            &[33],
            Function::Subset { validators: validators.to_vec(), main, shuffle, nonce },
        )
    };
    vec![
        subset(
            "unshuffled",
            "The list's order, and `main` past its end.",
            &list[..4],
            100,
            false,
            7,
        ),
        subset(
            "shuffled",
            "A shuffle that needs two blocks of the generator.",
            &list,
            13,
            true,
            0x0102_0304,
        ),
        subset("main", "Only the first `main` entries are shuffled.", &list[..7], 5, true, 1),
        subset("single", "A shuffle of one.", &list[..1], 1, true, 0),
        subset("this-set", "The chosen validator set.", &own, own.len() as u32, true, 1),
    ]
}

fn proofs(plan: &Plan) -> Vec<Call> {
    let block = fixture::block(1, 1);
    let signed = |node| {
        (plan.keys.public_key(node), fixture::signature(&plan.keys, node, &block, Spelling::Plain))
    };
    let build = |name, purpose, block, weight| {
        let result = Certificate { signatures: (0..3).map(signed).collect(), weight };
        Call::new(
            name,
            purpose,
            &[34],
            Function::BuildProof { block, result, set_hash: 0xdead_beef, catchain_seqno: 5 },
        )
    };
    let max = u128::from(u64::MAX);
    vec![
        build("master-block", "The weight collected is stored, not the count.", block, 30),
        build(
            "workchain-block",
            "A workchain block's proof has no signatures, whatever they weigh.",
            BlockId { shard: Shard::new(0, 1 << 63), ..block },
            max + 1,
        ),
        build("largest-weight", "A weight of 2^64 - 1 is stored.", block, max),
        Call {
            basis: Basis::OwnChoice,
            ..build("weight-past-64-bits", "A greater weight cannot be stored.", block, max + 1)
        },
    ]
}
