//! The spine: no two conflicting blocks are stored, though each block may change the signer list.
//!
//! Prepares and commits only keep a seat from co-signing, so the proof lets it co-sign at any time.

use quorate_spec::spine::{Rules, Seat, guards, property::AGREEMENT};

use super::*;
use crate::{Proof, logic::NUMBER, order::at_most, symbolic::ask};

const ALL: &[&str] = &[AGREEMENT];

const HEIGHT: Function = Function("height_of", BLOCK);
/// The quorum is a bar of the list that the block leaves.
const BAR_OF: Relation = Relation("bar_of", &[QUORUM, BLOCK]);
/// Nodes differ on the list that the block leaves.
const REFRAMED: Relation = Relation("reframed", &[BLOCK]);
/// What may release a seat from its promise of a block (SP-17).
const EXPIRED: Relation = Relation("expired", &[BLOCK]);
const REFUSED: Relation = Relation("refused", &[BLOCK]);

const STORED: Relation = Relation("stored", &[BLOCK]);

/// A seat's record, with the co-signatures that it covers.
#[derive(Clone, Copy)]
struct Record {
    height: Relation,
    has_promise: Relation,
    promise: Relation,
    signed: Relation,
    /// The heights of `signed`.
    used: Relation,
}

const MEMORY: Record = Record {
    height: Relation("height", &[NODE, NUMBER]),
    has_promise: Relation("has_promise", &[NODE]),
    promise: Relation("promise", &[NODE, BLOCK]),
    signed: Relation("signed", &[NODE, BLOCK]),
    used: Relation("used", &[NODE, NUMBER]),
};
const DISK: Record = Record {
    height: Relation("height_on_disk", &[NODE, NUMBER]),
    has_promise: Relation("has_promise_on_disk", &[NODE]),
    promise: Relation("promise_on_disk", &[NODE, BLOCK]),
    signed: Relation("signed_on_disk", &[NODE, BLOCK]),
    used: Relation("used_on_disk", &[NODE, NUMBER]),
};

const ASSUMPTIONS: &[&str] = &[
    "Fewer than a third of the seats on each block's list are Byzantine, also after they have left it.",
    "Signatures cannot be forged, and two copies of a header count as one block.",
    "A seat signs only after the write of its record is confirmed, and such a write survives a crash.",
];

pub fn spine(rules: Rules) -> Proof {
    let relations = |one: Record| [one.height, one.has_promise, one.promise, one.signed, one.used];
    let first = |one: Record| {
        [
            one.height.only(ZERO),
            one.has_promise.empty(),
            one.promise.empty(),
            one.signed.empty(),
            one.used.empty(),
        ]
    };
    let disk_steps = write_and_crash(&relations(MEMORY), &relations(DISK));
    // A floor only raises a bar.
    let bars_overlap =
        |late| overlaps(move |seats| guards::bar(rules, seats, Symbolic::constant(0), late));
    let lemmas = [
        Fact::new(
            ALL,
            "bars_overlap",
            "Two bars of one list share a third of its seats.",
            bars_overlap(false),
        ),
        Fact::new(
            ALL,
            "late_bars_overlap",
            "Two bars for late blocks share a third of the seats.",
            bars_overlap(true),
        ),
    ];
    let is_stored = some([BLOCK], |[block]| STORED.of([block]) & !block.is(GENESIS));
    Proof {
        assumptions: ASSUMPTIONS.into(),
        axioms: axioms(rules),
        lemmas: lemmas.into_iter().chain(kernels::spine()).collect(),
        start: [MEMORY, DISK].into_iter().flat_map(first).chain([STORED.only(GENESIS)]).collect(),
        steps: [advance(), cosign(rules), store()].into_iter().chain(disk_steps).collect(),
        invariant: invariant(),
        properties: vec![Fact::new(
            ALL,
            AGREEMENT,
            "No two conflicting blocks are stored.",
            agreement(),
        )],
        witness: (
            &["advance", "cosign", "write", "store"],
            Fact::new(ALL, "a_block_is_final", "A block is stored.", is_stored),
        ),
        sequel: None,
    }
}

fn axioms(rules: Rules) -> Vec<Fact> {
    let heights = all([BLOCK; 2], |[parent, child]| {
        PARENT_OF
            .of([parent, child])
            .implies(holds(|| HEIGHT.of(child).value() == HEIGHT.of(parent).value() + 1_u32))
    });
    let overlap = all([BLOCK, QUORUM, QUORUM], |[block, one, other]| {
        // A relay can otherwise make a node read other key changes out of a payload (SP-19).
        let has_one_list = Formula::from(rules.checked_fields) | !REFRAMED.of([block]);
        (BAR_OF.of([one, block]) & BAR_OF.of([other, block]) & has_one_list)
            .implies(share_an_honest_node(one, other))
    });
    vec![
        tree(ALL, HEIGHT),
        Fact::new(ALL, "heights", "A block's height is one more than its parent's.", heights),
        Fact::new(ALL, "bars_meet", "Any two bars of one list share an honest seat.", overlap),
    ]
}

fn advance() -> Step {
    let [node, last, height] = [NODE.named("node"), NUMBER.named("last"), NUMBER.named("next")];
    let is_safe = holds(|| guards::may_vote_at(last.value(), height.value()));
    Step {
        name: "advance",
        sentence: "A seat begins to vote at another height, and forgets its promise.",
        parameters: vec![node, last, height],
        guard: HONEST.of([node]) & MEMORY.height.of([node, last]) & !height.is(last) & is_safe,
        updates: vec![
            MEMORY.height.set(node, height),
            MEMORY.has_promise.loses(&[node]),
            MEMORY.promise.at(node, |_| false.into()),
        ],
    }
}

fn cosign(rules: Rules) -> Step {
    let [node, block, promised] =
        [NODE.named("node"), BLOCK.named("block"), BLOCK.named("promised")];
    let has_promise = MEMORY.has_promise.of([node]);
    let is_safe = holds(|| {
        let seat = Seat {
            signed: promised.value_if(has_promise.clone()).into_iter().collect(),
            ..Seat::default()
        };
        let is_released = |_: &_| {
            guards::is_released(rules, ask(EXPIRED.of([promised])), ask(REFUSED.of([promised])))
        };
        guards::may_cosign(&seat, &block.value(), is_released)
    });
    let has_record = MEMORY.height.of([node, HEIGHT.of(block)])
        & has_promise.clone().implies(MEMORY.promise.of([node, promised]));
    Step {
        name: "cosign",
        sentence: "A seat resolves to co-sign a block at the height of its record.",
        parameters: vec![node, block, promised],
        guard: HONEST.of([node]) & has_record & is_safe,
        updates: vec![
            MEMORY.has_promise.gains(&[node]),
            MEMORY.promise.set(node, block),
            MEMORY.signed.gains(&[node, block]),
            MEMORY.used.gains(&[node, HEIGHT.of(block)]),
        ],
    }
}

fn store() -> Step {
    let [block, parent, signers] =
        [BLOCK.named("block"), BLOCK.named("parent"), QUORUM.named("signers")];
    let is_signed =
        BAR_OF.of([signers, parent]) & each_honest(signers, |node| DISK.signed.of([node, block]));
    Step {
        name: "store",
        sentence: "Some node stores a block that a bar of its parent's list has signed.",
        parameters: vec![block, parent, signers],
        guard: PARENT_OF.of([parent, block]) & STORED.of([parent]) & is_signed,
        updates: vec![STORED.gains(&[block])],
    }
}

fn agreement() -> Formula {
    all([BLOCK; 2], |[one, other]| {
        (STORED.of([one]) & STORED.of([other])).implies(are_on_one_branch(one, other))
    })
}

fn invariant() -> Vec<Fact> {
    let in_both = |condition: &dyn Fn(Record) -> Formula| condition(MEMORY) & condition(DISK);
    let signed = |node, block| MEMORY.signed.of([node, block]);
    vec![
        Fact::new(
            ALL,
            "disk_is_behind",
            "Memory has every co-signature that the disk has.",
            all([NODE, BLOCK], |row| DISK.signed.of(row).implies(MEMORY.signed.of(row)))
                & all([NODE, NUMBER], |row| DISK.used.of(row).implies(MEMORY.used.of(row))),
        ),
        Fact::new(
            ALL,
            "signatures_use_heights",
            "A co-signature uses up its height.",
            in_both(&|record| {
                all([NODE, BLOCK], |[node, block]| {
                    record
                        .signed
                        .of([node, block])
                        .implies(record.used.of([node, HEIGHT.of(block)]))
                })
            }),
        ),
        Fact::new(
            ALL,
            "one_height",
            "A seat's record is of one height.",
            in_both(&|record| {
                all([NODE, NUMBER, NUMBER], |[node, one, other]| {
                    (record.height.of([node, one]) & record.height.of([node, other]))
                        .implies(one.is(other))
                })
            }),
        ),
        Fact::new(
            ALL,
            "record_covers_heights",
            "A seat's record is above each height that it has used, or is at that height and has a promise.",
            in_both(&|record| {
                all([NODE, NUMBER, NUMBER], |[node, used, height]| {
                    let is_covered = at_most(used, height)
                        & used.is(height).implies(record.has_promise.of([node]));
                    (record.used.of([node, used]) & record.height.of([node, height]))
                        .implies(is_covered)
                })
            }),
        ),
        Fact::new(
            ALL,
            "promise_is_signed",
            "A seat's promise is a block that it has co-signed.",
            in_both(&|record| {
                all([NODE, BLOCK], |row| record.promise.of(row).implies(record.signed.of(row)))
            }),
        ),
        Fact::new(
            ALL,
            "one_signature",
            "A seat co-signs at most one block at a height.",
            all([NODE, BLOCK, BLOCK], |[node, one, other]| {
                (signed(node, one) & signed(node, other) & HEIGHT.of(one).is(HEIGHT.of(other)))
                    .implies(one.is(other))
            }),
        ),
        Fact::new(
            ALL,
            "rivals_are_dead",
            "If the stored chain goes past a block and not through its child, every bar has an honest seat that signed another child.",
            all([BLOCK; 3], |[parent, child, tip]| {
                let is_passed = STORED.of([tip])
                    & LEADS_TO.of([parent, tip])
                    & !parent.is(tip)
                    & !LEADS_TO.of([child, tip]);
                (PARENT_OF.of([parent, child]) & is_passed).implies(all([QUORUM], |[bar]| {
                    BAR_OF.of([bar, parent]).implies(some_honest(bar, |node| {
                        DISK.used.of([node, HEIGHT.of(child)]) & !signed(node, child)
                    }))
                }))
            }),
        ),
        Fact::new(ALL, "one_chain", "All stored blocks are on one branch.", agreement()),
    ]
}
