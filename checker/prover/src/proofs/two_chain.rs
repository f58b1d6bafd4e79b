//! 2-chain finality within any one epoch: no two conflicting blocks have a 2-chain.
//!
//! The genesis is the epoch's anchor, and rounds count from it. [`handover`] joins the epochs.

use quorate_spec::two_chain::{Rules, Weaker, guards, property::*};

use super::*;
use crate::{
    Proof,
    logic::{NUMBER, TRUE},
    order::at_most,
    proof::Update,
    symbolic::ask,
};

const BOTH: &[&str] = &[AGREEMENT, ONE_QC_PER_ROUND];

pub(super) const ROUND: Function = Function("round_of", BLOCK);
const QC_ROUND: Function = Function("qc_round_of", BLOCK);
const TC_ROUND: Function = Function("tc_round_of", BLOCK);
const HAS_QC: Relation = Relation("has_qc", &[BLOCK]);
const HAS_TC: Relation = Relation("has_tc", &[BLOCK]);
/// The first block carries the second's QC.
const CARRIES: Relation = Relation("carries", &[BLOCK, BLOCK]);
const QUIET: Relation = Relation("is_quiet", &[BLOCK]);

/// The number of the epoch that the proof is about.
const THIS_EPOCH: Term = NUMBER.named("this_epoch");

const CERTIFIED: Relation = Relation("certified", &[BLOCK]);

/// A node's record, with the votes and timeouts of this epoch that it covers.
#[derive(Clone, Copy)]
struct Record {
    epoch: Relation,
    last_round: Relation,
    /// The rounds before that of any of its votes and timeouts.
    left: Relation,
    lock: Relation,
    voted: Relation,
    /// A round that it has timed out, and the round of the QC that it claimed, or any later one.
    timed_out: Relation,
}

const MEMORY: Record = Record {
    epoch: Relation("epoch", &[NODE, NUMBER]),
    last_round: Relation("last_round", &[NODE, NUMBER]),
    left: Relation("left", &[NODE, NUMBER]),
    lock: Relation("lock", &[NODE, NUMBER]),
    voted: Relation("voted", &[NODE, BLOCK]),
    timed_out: Relation("timed_out", &[NODE, NUMBER, NUMBER]),
};
const DISK: Record = Record {
    epoch: Relation("epoch_on_disk", &[NODE, NUMBER]),
    last_round: Relation("last_round_on_disk", &[NODE, NUMBER]),
    left: Relation("left_on_disk", &[NODE, NUMBER]),
    lock: Relation("lock_on_disk", &[NODE, NUMBER]),
    voted: Relation("voted_on_disk", &[NODE, BLOCK]),
    timed_out: Relation("timed_out_on_disk", &[NODE, NUMBER, NUMBER]),
};

const ASSUMPTIONS: &[&str] = &[
    "In the first set, and in each that a final block names, the Byzantine validators have less than a third of the weight.",
    "That stays so after a set has handed over: its honest validators' keys do not leak.",
    "All nodes start from one final block at or after the anchor, or from final blocks that follow it.",
    "A quorum is that of TC-2, or any larger one.",
    "Signatures cannot be forged, and no two blocks have one id.",
    "A node signs only after the write of its record is confirmed, and such a write survives a crash.",
];

pub fn two_chain(rules: Rules) -> Proof {
    weakened_two_chain(rules, Weaker::default())
}

/// The same with weaker rules for a change of the set, under which the proof must fail.
pub fn weakened_two_chain(rules: Rules, weaker: Weaker) -> Proof {
    let relations =
        |one: Record| [one.epoch, one.last_round, one.left, one.lock, one.voted, one.timed_out];
    let first = |one: Record| {
        [
            one.epoch.only(ZERO),
            one.last_round.only(ZERO),
            one.left.empty(),
            one.lock.only(ZERO),
            one.voted.empty(),
            one.timed_out.empty(),
        ]
    };
    let disk_steps = write_and_crash(&relations(MEMORY), &relations(DISK));
    let overlap = Fact::new(
        BOTH,
        "quorums_overlap",
        "Two quorums share more than a third of the weight.",
        overlaps(guards::quorum),
    );
    let is_new_and_final =
        some([BLOCK; 2], |[block, child]| is_final(block, child) & !block.is(GENESIS));
    Proof {
        assumptions: ASSUMPTIONS.into(),
        axioms: axioms(),
        lemmas: [overlap].into_iter().chain(kernels::two_chain(rules)).collect(),
        start: [MEMORY, DISK]
            .into_iter()
            .flat_map(first)
            .chain([CERTIFIED.only(GENESIS)])
            .collect(),
        steps: [vote(rules), time_out(), certify(), change_epoch(), sign_elsewhere(weaker)]
            .into_iter()
            .chain(disk_steps)
            .collect(),
        invariant: [of_each_node(), of_certificates()].concat(),
        properties: properties(),
        witness: (
            &[
                "sign_elsewhere",
                "change_epoch",
                "vote",
                "write",
                "certify",
                "vote",
                "write",
                "certify",
            ],
            Fact::new(BOTH, "a_block_is_final", "A block becomes final.", is_new_and_final),
        ),
        sequel: Some(handover::handover(weaker).into()),
    }
}

fn axioms() -> Vec<Fact> {
    let one_qc = all([BLOCK; 3], |[block, certified, other]| {
        let is_only = CARRIES.of([block, other]).implies(other.is(certified));
        CARRIES
            .of([block, certified])
            .implies(HAS_QC.of([block]) & QC_ROUND.of(block).is(ROUND.of(certified)) & is_only)
    });
    let overlap = all([QUORUM; 2], |[one, other]| share_an_honest_node(one, other));
    vec![
        tree(BOTH, ROUND),
        Fact::new(BOTH, "one_qc_in_a_block", "A block carries at most one QC.", one_qc),
        Fact::new(BOTH, "quorums_meet", "Any two quorums share an honest node.", overlap),
    ]
}

/// `base` is the block of the carried QC. For a block without one it is any certified ancestor.
fn vote(rules: Rules) -> Step {
    let [voter, block, parent, base, timeouts] = [
        NODE.named("node"),
        BLOCK.named("block"),
        BLOCK.named("parent"),
        BLOCK.named("base"),
        QUORUM.named("timeouts"),
    ];
    let [last, lock, new_lock, claim] =
        ["last", "locked", "new_lock", "claim"].map(|name| NUMBER.named(name));
    let [round, parent_round, base_round] = [block, parent, base].map(|one| ROUND.of(one).value());
    let (has_qc, has_tc, is_quiet) = (HAS_QC.of([block]), HAS_TC.of([block]), QUIET.of([block]));
    let tc = || TC_ROUND.of(block).value_if(has_tc.clone());

    let is_late = !has_tc.clone()
        & PARENT_OF.of([base, parent])
        & CARRIES.of([parent, base])
        & holds(|| guards::may_be_late(round, parent_round, base_round));
    let skips =
        holds(|| guards::may_skip(round, base_round, TC_ROUND.of(block).value(), claim.value()))
            & each_honest(timeouts, |node| DISK.timed_out.of([node, TC_ROUND.of(block), claim]));
    let with_qc =
        CARRIES.of([block, base]) & (base.is(parent) | is_late) & has_tc.clone().implies(skips);
    // A gap of 0 allows all that any other gap does.
    let is_stuck =
        parent.is(GENESIS) | holds(|| guards::may_unstick(rules, round, parent_round, 0));
    let without_qc = LEADS_TO.of([base, parent]) & !has_tc.clone() & is_stuck;
    let may_be_quiet =
        Formula::from(rules.quiet_child) & CARRIES.of([block, parent]) & !has_tc.clone();
    let is_valid = PARENT_OF.of([parent, block])
        & CERTIFIED.of([base])
        & has_qc.clone().then_else(with_qc, without_qc)
        & is_quiet.clone().implies(may_be_quiet);

    let is_repeat = last.is(ROUND.of(block)) & MEMORY.voted.of([voter, block]);
    let is_safe = Formula::and([
        holds(|| guards::may_vote_in(last.value(), round, ask(is_repeat.clone()))),
        (has_qc.clone() & !is_quiet.clone())
            .implies(holds(|| guards::is_justified(rules, round, base_round, tc()))),
        holds(|| guards::respects_lock(rules, lock.value(), base_round, tc())),
        (is_quiet & !is_repeat.clone())
            .implies(holds(|| guards::is_quiet(last.value(), base_round))),
        holds(|| {
            new_lock.value()
                == guards::lock_after(rules, lock.value(), ROUND.of(base).value_if(has_qc.clone()))
        }),
    ]);
    Step {
        name: "vote",
        sentence: "A node resolves to vote for a valid block.",
        parameters: vec![voter, block, parent, base, timeouts, last, lock, new_lock, claim],
        guard: has_record(voter, THIS_EPOCH, last, lock) & is_safe & is_valid,
        updates: [
            [MEMORY.voted.gains(&[voter, block]), MEMORY.lock.set(voter, new_lock)],
            signs_in(voter, ROUND.of(block)),
        ]
        .concat(),
    }
}

fn has_record(node: Term, epoch: Term, last: Term, lock: Term) -> Formula {
    HONEST.of([node])
        & MEMORY.epoch.of([node, epoch])
        & MEMORY.last_round.of([node, last])
        & MEMORY.lock.of([node, lock])
}

fn signs_in(node: Term, round: Term) -> [Update; 2] {
    let is_left = |row: &[Term]| MEMORY.left.of([node, row[0]]) | below(row[0], round);
    [MEMORY.last_round.set(node, round), MEMORY.left.at(node, is_left)]
}

fn time_out() -> Step {
    let node = NODE.named("node");
    let [round, claim, last, lock] =
        ["round", "claim", "last", "locked"].map(|name| NUMBER.named(name));
    let is_safe = holds(|| {
        guards::may_time_out(last.value(), round.value(), claim.value())
            && guards::may_claim(lock.value(), claim.value())
    });
    Step {
        name: "time_out",
        sentence: "A node resolves to time a round out.",
        parameters: vec![node, round, claim, last, lock],
        guard: has_record(node, THIS_EPOCH, last, lock) & is_safe,
        updates: [times_out(node, round, claim, TRUE)]
            .into_iter()
            .chain(signs_in(node, round))
            .collect(),
    }
}

fn times_out(node: Term, round: Term, claim: Term, counts: Formula) -> Update {
    MEMORY.timed_out.at(node, |row| {
        MEMORY.timed_out.of([node, row[0], row[1]])
            | counts & row[0].is(round) & at_most(claim, row[1])
    })
}

fn change_epoch() -> Step {
    let node = NODE.named("node");
    let [from, to, last, lock, new_lock] =
        ["from", "to", "last", "locked", "new_lock"].map(|name| NUMBER.named(name));
    let is_safe = holds(|| {
        let kept = guards::lock_in(from.value(), to.value(), lock.value());
        guards::may_sign_in(from.value(), to.value())
            && new_lock.value() == kept.unwrap_or(ZERO.value())
    });
    Step {
        name: "change_epoch",
        sentence: "A node's record comes to name an epoch in which it may sign.",
        parameters: vec![node, from, to, last, lock, new_lock],
        guard: has_record(node, from, last, lock) & is_safe,
        updates: vec![MEMORY.epoch.set(node, to), MEMORY.lock.set(node, new_lock)],
    }
}

/// It stands for a vote and for a timeout, so it may leave any lock and make any claim.
fn sign_elsewhere(weaker: Weaker) -> Step {
    let node = NODE.named("node");
    let [epoch, round, claim, last, lock, new_lock] =
        ["elsewhere", "round", "claim", "last", "locked", "new_lock"]
            .map(|name| NUMBER.named(name));
    let counts = holds(|| guards::counts_in(weaker, epoch.value(), THIS_EPOCH.value()));
    Step {
        name: "sign_elsewhere",
        sentence: "A node resolves to sign in another epoch.",
        parameters: vec![node, epoch, round, claim, last, lock, new_lock],
        guard: has_record(node, epoch, last, lock) & !epoch.is(THIS_EPOCH) & at_most(last, round),
        updates: [
            [times_out(node, round, claim, counts), MEMORY.lock.set(node, new_lock)],
            signs_in(node, round),
        ]
        .concat(),
    }
}

fn certify() -> Step {
    let [block, voters] = [BLOCK.named("block"), QUORUM.named("voters")];
    Step {
        name: "certify",
        sentence: "A quorum's votes make a QC, whoever has seen them.",
        parameters: vec![block, voters],
        guard: each_honest(voters, |node| DISK.voted.of([node, block])),
        updates: vec![CERTIFIED.gains(&[block])],
    }
}

/// The child would make the block final, if both were certified.
fn would_finalise(block: Term, child: Term) -> Formula {
    let [parent_round, round] = [block, child].map(|one| ROUND.of(one).value());
    PARENT_OF.of([block, child])
        & holds(|| {
            guards::finalises(
                parent_round,
                round,
                ask(CARRIES.of([child, block])),
                ask(QUIET.of([child])),
            )
        })
}

fn is_final(block: Term, child: Term) -> Formula {
    would_finalise(block, child) & CERTIFIED.of([block]) & CERTIFIED.of([child])
}

/// It has no QC, and every quorum has an honest member that can no longer vote for it.
fn is_dead(child: Term) -> Formula {
    let has_passed = |node| DISK.left.of([node, QC_ROUND.of(child)]);
    !CERTIFIED.of([child])
        & all([QUORUM], |[quorum]| {
            some_honest(quorum, |node| has_passed(node) & !MEMORY.voted.of([node, child]))
        })
}

fn in_both(condition: impl Fn(Record) -> Formula) -> Formula {
    condition(MEMORY) & condition(DISK)
}

fn of_each_node() -> Vec<Fact> {
    let is_between =
        |block, round, child| below(ROUND.of(block), round) & below(round, ROUND.of(child));
    let voted = |node, block| MEMORY.voted.of([node, block]);
    vec![
        Fact::new(
            BOTH,
            "disk_is_behind",
            "Memory has every vote and timeout that the disk has.",
            all([NODE, BLOCK], |[node, block]| {
                DISK.voted.of([node, block]).implies(voted(node, block))
            }) & all([NODE, NUMBER, NUMBER], |row| {
                DISK.timed_out.of(row).implies(MEMORY.timed_out.of(row))
            }) & all([NODE, NUMBER], |row| DISK.left.of(row).implies(MEMORY.left.of(row))),
        ),
        Fact::new(
            BOTH,
            "record_is_ahead",
            "A node's record is after each round that it has left.",
            in_both(|record| {
                all([NODE, NUMBER, NUMBER], |[node, left, last]| {
                    (record.left.of([node, left]) & record.last_round.of([node, last]))
                        .implies(below(left, last))
                })
            }),
        ),
        Fact::new(
            BOTH,
            "votes_leave_rounds",
            "A node has left each round before that of any of its votes.",
            in_both(|record| {
                all([NODE, BLOCK, NUMBER], |[node, block, round]| {
                    (record.voted.of([node, block]) & below(round, ROUND.of(block)))
                        .implies(record.left.of([node, round]))
                })
            }),
        ),
        Fact::new(
            BOTH,
            "one_vote",
            "A node votes for at most one block in a round.",
            all([NODE, BLOCK, BLOCK], |[node, one, other]| {
                (voted(node, one) & voted(node, other) & ROUND.of(one).is(ROUND.of(other)))
                    .implies(one.is(other))
            }),
        ),
        Fact::new(
            BOTH,
            "genesis_has_no_rival",
            "No node votes in the round of the genesis.",
            all([NODE, BLOCK], |[node, block]| {
                voted(node, block).implies(below(ZERO, ROUND.of(block)))
            }),
        ),
        Fact::new(
            &[AGREEMENT],
            "timeouts_leave_rounds",
            "A node has left each round before that of any of its timeouts.",
            in_both(|record| {
                all([NODE, NUMBER, NUMBER], |row @ [node, round, _]| {
                    let has_left = all([NUMBER], |[earlier]| {
                        below(earlier, round).implies(record.left.of([node, earlier]))
                    });
                    record.timed_out.of(row).implies(has_left)
                })
            }),
        ),
        Fact::new(
            &[AGREEMENT],
            "epoch_covers_votes",
            "A node's record names one epoch, which is no earlier than that of any of its votes.",
            in_both(|record| {
                all([NODE, NUMBER], |[node, epoch]| {
                    let is_only = record.epoch.of([node, THIS_EPOCH]).implies(epoch.is(THIS_EPOCH));
                    let has_no_vote = all([BLOCK], |[block]| !record.voted.of([node, block]));
                    let covers = at_most(THIS_EPOCH, epoch) | has_no_vote;
                    record.epoch.of([node, epoch]).implies(is_only & covers)
                })
            }),
        ),
        Fact::new(
            &[AGREEMENT],
            "lock_covers_votes",
            "Until it leaves the epoch, a node's lock is at least the QC of each block that it has voted for.",
            in_both(|record| {
                all([NODE, BLOCK, NUMBER], |[node, block, lock]| {
                    (record.voted.of([node, block])
                        & HAS_QC.of([block])
                        & record.epoch.of([node, THIS_EPOCH])
                        & record.lock.of([node, lock]))
                    .implies(at_most(QC_ROUND.of(block), lock))
                })
            }),
        ),
        Fact::new(
            &[AGREEMENT],
            "claims_cover_votes",
            "A timeout claims at least the QC of each block that its signer voted for before it.",
            all([NODE, BLOCK], |[node, block]| {
                (voted(node, block) & HAS_QC.of([block])).implies(all(
                    [NUMBER; 2],
                    |[round, claim]| {
                        let is_later = at_most(ROUND.of(block), round)
                            & MEMORY.timed_out.of([node, round, claim]);
                        is_later.implies(at_most(QC_ROUND.of(block), claim))
                    },
                ))
            }),
        ),
        Fact::new(
            &[AGREEMENT],
            "no_vote_between",
            "A voter of a finalising child has no vote in a round between the child's and its parent's.",
            all([NODE, BLOCK, BLOCK, BLOCK], |[node, child, block, other]| {
                !(voted(node, child)
                    & would_finalise(block, child)
                    & voted(node, other)
                    & is_between(block, ROUND.of(other), child))
            }),
        ),
        Fact::new(
            &[AGREEMENT],
            "no_timeout_between",
            "A voter of a finalising child has no timeout of a round between the child's and its parent's.",
            all([NODE, BLOCK, BLOCK], |[node, child, block]| {
                (voted(node, child) & would_finalise(block, child)).implies(all(
                    [NUMBER; 2],
                    |[round, claim]| {
                        !(MEMORY.timed_out.of([node, round, claim])
                            & is_between(block, round, child))
                    },
                ))
            }),
        ),
    ]
}

fn of_certificates() -> Vec<Fact> {
    let goes_around =
        |block, other| below(ROUND.of(block), ROUND.of(other)) & !LEADS_TO.of([block, other]);
    let voted = |node, block| MEMORY.voted.of([node, block]);
    vec![
        Fact::new(
            BOTH,
            "qc_is_backed",
            "Every quorum has an honest voter of each certified block but the genesis.",
            all([BLOCK, QUORUM], |[block, quorum]| {
                (CERTIFIED.of([block]) & !block.is(GENESIS))
                    .implies(some_honest(quorum, |node| DISK.voted.of([node, block])))
            }),
        ),
        Fact::new(
            BOTH,
            "one_qc_in_a_round",
            "No two blocks of one round are certified.",
            one_qc_per_round(),
        ),
        Fact::new(
            &[AGREEMENT],
            "carried_qcs_exist",
            "A block that has a vote carries no QC but a real one.",
            all([NODE, BLOCK, BLOCK], |[node, block, base]| {
                (voted(node, block) & CARRIES.of([block, base])).implies(CERTIFIED.of([base]))
            }),
        ),
        Fact::new(
            &[AGREEMENT],
            "voters_stay",
            "If a voter of a finalising child votes around its parent, that child can never be certified.",
            all([NODE, BLOCK, BLOCK, BLOCK], |[node, child, block, other]| {
                (voted(node, child)
                    & would_finalise(block, child)
                    & voted(node, other)
                    & goes_around(block, other))
                .implies(is_dead(child))
            }),
        ),
        Fact::new(
            &[AGREEMENT],
            "qcs_stay",
            "If a certified block goes around an earlier one, no child that would finalise that one can ever be certified.",
            all([BLOCK; 3], |[child, block, other]| {
                (would_finalise(block, child) & CERTIFIED.of([other]) & goes_around(block, other))
                    .implies(is_dead(child))
            }),
        ),
    ]
}

fn one_qc_per_round() -> Formula {
    all([BLOCK; 2], |[one, other]| {
        (CERTIFIED.of([one]) & CERTIFIED.of([other]) & ROUND.of(one).is(ROUND.of(other)))
            .implies(one.is(other))
    })
}

fn properties() -> Vec<Fact> {
    // The handover takes this as given, for a block with a 2-chain and all that others make final.
    let agreement = all([BLOCK; 2], |[one, child]| {
        is_final(one, child).implies(all([BLOCK; 2], |[other, its_child]| {
            is_final(other, its_child).implies(all([BLOCK], |[ancestor]| {
                LEADS_TO.of([ancestor, other]).implies(are_on_one_branch(one, ancestor))
            }))
        }))
    });
    vec![
        Fact::new(
            &[AGREEMENT],
            AGREEMENT,
            "No two conflicting blocks are both final, in one epoch or in two.",
            agreement,
        ),
        Fact::new(
            &[ONE_QC_PER_ROUND],
            ONE_QC_PER_ROUND,
            "No two blocks of one round both have a QC in one epoch.",
            one_qc_per_round(),
        ),
    ]
}
