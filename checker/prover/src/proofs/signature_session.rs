//! Signature sessions: no two candidates of one seqno are certified.
//!
//! A node has one record for all sessions of a shard, so no step names a session. The rules that
//! keep it from starting a block only take steps away. Each conjunct compares candidates of one
//! seqno only, so the quorums are those of that seqno's set, and other seqnos may have other sets.

use quorate_spec::signature_session::{Rules, guards, property::*};

use super::*;
use crate::{Proof, logic::NUMBER, order::at_most, symbolic::ask};

const BOTH: &[&str] = &[AGREEMENT, SINGLE_CANDIDATE];

const SEQNO: Function = Function("seqno_of", BLOCK);
const WEAK_KEY: Relation = Relation("has_small_order_key", &[NODE]);

const CERTIFIED: Relation = Relation("certified", &[BLOCK]);

/// A node's record, with the signatures that it covers.
#[derive(Clone, Copy)]
struct Record {
    floor: Relation,
    entry: Relation,
    signed: Relation,
}

const MEMORY: Record = Record {
    floor: Relation("floor", &[NODE, NUMBER]),
    entry: Relation("entry", &[NODE, BLOCK]),
    signed: Relation("signed", &[NODE, BLOCK]),
};
const DISK: Record = Record {
    floor: Relation("floor_on_disk", &[NODE, NUMBER]),
    entry: Relation("entry_on_disk", &[NODE, BLOCK]),
    signed: Relation("signed_on_disk", &[NODE, BLOCK]),
};

const ASSUMPTIONS: &[&str] = &[
    "For agreement, all sessions in which hosts validate one seqno have the same validators and weights. No session enforces that: see the finding `two-sets`.",
    "The Byzantine validators have less than a third of each set's weight.",
    "A candidate's hashes determine its shard and its seqno, and hosts check that.",
    "Signatures cannot be forged, except those of a small-order key.",
    "A node signs only after the write of its record is confirmed, and such a write survives a crash.",
];

pub fn signature_session(rules: Rules) -> Proof {
    let relations = |one: Record| [one.floor, one.entry, one.signed];
    let first = |one: Record| [one.floor.only(ZERO), one.entry.empty(), one.signed.empty()];
    let disk_steps = write_and_crash(&relations(MEMORY), &relations(DISK));
    // A greater weight is a quorum if a lesser one is, so the greatest that is too little decides.
    let overlap = for_any_total(|total, byzantine| {
        let threshold = guards::threshold(rules, total, Symbolic::constant(guards::MAX_WEIGHT));
        !guards::is_quorum((total + byzantine) / 2_u32, threshold)
    });
    let overlap = Fact::new(
        &[AGREEMENT],
        "quorums_overlap",
        "Two quorums share a third of the weight.",
        overlap,
    );
    let meet = all([QUORUM; 2], |[one, other]| share_an_honest_node(one, other));
    Proof {
        assumptions: ASSUMPTIONS.into(),
        axioms: vec![Fact::new(
            &[AGREEMENT],
            "quorums_meet",
            "Any two quorums share an honest node.",
            meet,
        )],
        lemmas: [overlap].into_iter().chain(kernels::signature_session(rules)).collect(),
        start: [MEMORY, DISK].into_iter().flat_map(first).chain([CERTIFIED.empty()]).collect(),
        steps: [sign(rules), prune(), certify(rules)].into_iter().chain(disk_steps).collect(),
        invariant: invariant(),
        properties: vec![
            Fact::new(
                &[AGREEMENT],
                AGREEMENT,
                "No two candidates of one seqno are certified.",
                agreement(),
            ),
            Fact::new(
                &[SINGLE_CANDIDATE],
                SINGLE_CANDIDATE,
                "An honest node signs at most one candidate for a seqno.",
                single_candidate(),
            ),
        ],
        witness: (
            &["sign", "write", "certify"],
            Fact::new(
                BOTH,
                "a_block_is_final",
                "A candidate is certified.",
                some([BLOCK], |row| CERTIFIED.of(row)),
            ),
        ),
        sequel: None,
    }
}

fn are_rivals(one: Term, other: Term) -> Formula {
    SEQNO.of(one).is(SEQNO.of(other)) & !one.is(other)
}

fn sign(rules: Rules) -> Step {
    let [node, block, floor] =
        [NODE.named("node"), BLOCK.named("block"), NUMBER.named("its_floor")];
    let has_no_rival = all([BLOCK], |[own]| {
        holds(|| {
            guards::may_sign(rules, ask(MEMORY.entry.of([node, own]) & are_rivals(own, block)))
        })
    });
    let is_remembered = holds(|| guards::is_above_floor(SEQNO.of(block).value(), floor.value()));
    Step {
        name: "sign",
        sentence: "A node resolves to sign a candidate, in any session.",
        parameters: vec![node, block, floor],
        guard: HONEST.of([node]) & MEMORY.floor.of([node, floor]) & is_remembered & has_no_rival,
        updates: vec![MEMORY.entry.gains(&[node, block]), MEMORY.signed.gains(&[node, block])],
    }
}

fn prune() -> Step {
    let [node, block] = [NODE.named("node"), BLOCK.named("block")];
    let [floor, new_floor] = ["its_floor", "new_floor"].map(|name| NUMBER.named(name));
    let rises =
        holds(|| new_floor.value() == guards::floor_after(floor.value(), SEQNO.of(block).value()));
    Step {
        name: "prune",
        sentence: "A node drops an entry of its record.",
        parameters: vec![node, block, floor, new_floor],
        guard: MEMORY.entry.of([node, block]) & MEMORY.floor.of([node, floor]) & rises,
        updates: vec![MEMORY.entry.loses(&[node, block]), MEMORY.floor.set(node, new_floor)],
    }
}

/// Anyone can sign for a small-order key, unless sessions refuse such keys (SS-8).
fn certify(rules: Rules) -> Step {
    let is_forged = |node| Formula::from(!rules.strict_signatures) & WEAK_KEY.of([node]);
    let [block, signers] = [BLOCK.named("block"), QUORUM.named("signers")];
    Step {
        name: "certify",
        sentence: "A quorum's signatures certify a candidate, whoever has seen them.",
        parameters: vec![block, signers],
        guard: each_honest(signers, |node| DISK.signed.of([node, block]) | is_forged(node)),
        updates: vec![CERTIFIED.gains(&[block])],
    }
}

fn agreement() -> Formula {
    all([BLOCK; 2], |[one, other]| {
        !(CERTIFIED.of([one]) & CERTIFIED.of([other]) & are_rivals(one, other))
    })
}

fn single_candidate() -> Formula {
    all([NODE, BLOCK, BLOCK], |[node, one, other]| {
        !(MEMORY.signed.of([node, one]) & MEMORY.signed.of([node, other]) & are_rivals(one, other))
    })
}

fn invariant() -> Vec<Fact> {
    let covers = |record: Record| {
        all([NODE, BLOCK, NUMBER], |[node, block, floor]| {
            let is_covered = record.entry.of([node, block]) | at_most(SEQNO.of(block), floor);
            (record.signed.of([node, block]) & record.floor.of([node, floor])).implies(is_covered)
        })
    };
    vec![
        Fact::new(
            BOTH,
            "disk_is_behind",
            "Memory has every signature that the disk has.",
            all([NODE, BLOCK], |row| DISK.signed.of(row).implies(MEMORY.signed.of(row))),
        ),
        Fact::new(
            BOTH,
            "record_covers_signatures",
            "Each candidate that a node has signed is in its record, or is at or below its floor.",
            covers(MEMORY) & covers(DISK),
        ),
        Fact::new(
            BOTH,
            "one_signature",
            "A node signs at most one candidate for a seqno.",
            single_candidate(),
        ),
        Fact::new(
            &[AGREEMENT],
            "certificate_is_backed",
            "Every quorum has an honest signer of each certified candidate.",
            all([BLOCK, QUORUM], |[block, quorum]| {
                CERTIFIED
                    .of([block])
                    .implies(some_honest(quorum, |node| DISK.signed.of([node, block])))
            }),
        ),
        Fact::new(
            &[AGREEMENT],
            "one_certificate",
            "No two candidates of one seqno are certified.",
            agreement(),
        ),
    ]
}
