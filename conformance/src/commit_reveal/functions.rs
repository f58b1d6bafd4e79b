//! Calls of the pure functions.

use quorate_adapter::commit_reveal::Function;
use quorate_core::{
    bytes::{Bytes, Hash},
    commit_reveal::{Kind, Message, Opening, Role, Rules},
};

use super::bytes;
use crate::{Basis, authoring};

type Call = authoring::Call<Function>;

fn own_choice(call: Call) -> Call {
    Call { basis: Basis::OwnChoice, ..call }
}

fn opening(seed: u64) -> Opening {
    let (session, secret) = (bytes(seed, 0), bytes(seed, 1));
    Opening { session, draw: 258, author: Role::User, nonce: None, secret }
}

/// An opening, and others that differ from it in one part each.
fn openings(seed: u64) -> [(&'static str, Opening); 6] {
    let (base, other) = (opening(seed), bytes(seed, 2));
    [
        ("same", base),
        ("other-secret", Opening { secret: other, ..base }),
        ("other-author", Opening { author: Role::Host, ..base }),
        ("other-session", Opening { session: other, ..base }),
        ("other-draw", Opening { draw: u64::MAX, ..base }),
        ("with-nonce", Opening { nonce: Some(other), ..base }),
    ]
}

pub(super) fn of_draws(seed: u64) -> Vec<Call> {
    let (one, other) = (bytes(seed, 1), bytes(seed, 2));
    let mut calls = Vec::new();
    let mut wire = |name, function| {
        calls.push(own_choice(Call::new(name, "A message has one spelling.", &[1], function)));
    };
    for (name, kind, draw) in [
        ("nonce", Kind::Nonce, 0),
        ("commitment", Kind::Commitment, 258),
        ("reveal", Kind::Reveal, u64::MAX),
    ] {
        let message = Message { kind, draw, body: one };
        wire(name, Function::EncodeMessage { message });
        wire(name, Function::DecodeMessage { bytes: Bytes(message.encode()) });
    }
    for (name, tag, length) in
        [("empty", 1, 0), ("short", 1, 40), ("long", 1, 42), ("tag-0", 0, 41), ("tag-4", 4, 41)]
    {
        wire(name, Function::DecodeMessage { bytes: Bytes(vec![tag; length]) });
    }
    calls.extend(openings(seed).map(|(name, opening)| {
        Call::new(name, "What goes into a commitment.", &[2], Function::Commitment { opening })
    }));
    calls.extend([("different", [one, other]), ("equal", [one, one])].map(|(name, secrets)| {
        Call::new(name, "The value is the XOR.", &[3], Function::Outcome { secrets })
    }));
    calls
}

pub(super) fn of_rotation(seed: u64, hosts: u32) -> Vec<Call> {
    let partners = [
        ("cycle-0", hosts, 1, 0, 0),
        ("cycle-1", hosts, 1, 0, 1),
        ("wraps", hosts, hosts - 1, hosts / 2, 1_000),
        ("shift-8-of-32", 32, 8, 3, 5),
        ("shift-6-of-9", 9, 6, 3, 5),
        ("shift-above-hosts", 32, 35, 3, 5),
        ("largest", u32::MAX, u32::MAX - 1, u32::MAX - 1, u64::MAX - 1),
        ("shift-0", 32, 0, 3, 5),
        ("shift-32-of-32", 32, 32, 3, 5),
        ("no-hosts", 0, 1, 0, 1),
        ("one-host", 1, 1, 0, 1),
        ("no-such-host", 32, 1, 32, 1),
    ];
    let partners = partners.map(|(name, hosts, shift, host, cycle)| {
        let function = Function::Partner { hosts, shift, host, cycle };
        own_choice(Call::new(name, "Who draws with the user.", &[12, 13], function))
    });
    let value = bytes(seed, 3);
    let picks = [
        ("full-window", hosts, hosts / 2, 1_000, value),
        ("three-inferences", hosts, 0, 3, value),
        ("zero", 32, 31, 32, Hash([0; 32])),
        ("largest", u32::MAX - 1, 7, u64::MAX, Hash([0xff; 32])),
        ("two-hosts", 2, 1, 9, value),
        ("one-host", 1, 0, 9, value),
        ("no-such-host", 32, 32, 0, value),
        ("no-inference", 32, 0, 0, value),
    ];
    let picks = picks.map(|(name, hosts, host, inferences, value)| {
        let function = Function::Pick { hosts, host, inferences, value };
        own_choice(Call::new(name, "Which inference is checked, and by whom.", &[14], function))
    });
    partners.into_iter().chain(picks).collect()
}

pub(super) fn reveals(seed: u64) -> Vec<Call> {
    let against = |(form, rules): (&str, Rules)| {
        let commitment = opening(seed).commitment(rules);
        openings(seed).map(|(name, opening)| {
            let function = Function::CheckReveal { opening, commitment };
            Call::new(&format!("{form}-{name}"), "What opens a commitment.", &[2, 7], function)
        })
    };
    [("plain", Rules::DOCUMENTED), ("bound", Rules::HARDENED)]
        .into_iter()
        .flat_map(against)
        .collect()
}
