//! 2-chain finality across epochs, given agreement within each. An epoch is known by its anchor.

use quorate_spec::two_chain::{Weaker, guards, property::AGREEMENT};

use super::{two_chain::ROUND, *};
use crate::{Proof, symbolic::ask};

const NAMES_SET: Relation = Relation("names_set", &[BLOCK]);
const MARKED: Relation = Relation("is_marked", &[BLOCK]);
/// Nothing is assumed of which blocks these are.
const CERTIFIED: Relation = Relation("certified", &[BLOCK]);
/// Less than a third of the epoch's weight is Byzantine.
const SOUND: Relation = Relation("has_sound_set", &[BLOCK]);

/// An epoch that has started, and from which no other has.
const RUNNING: Relation = Relation("running", &[BLOCK]);
/// The second epoch has started from the first.
const FOLLOWED_BY: Relation = Relation("followed_by", &[BLOCK, BLOCK]);
/// Each has a block, and then an epoch.
const VALID_IN: Relation = Relation("valid_in", &[BLOCK, BLOCK]);
const FINAL_IN: Relation = Relation("final_in", &[BLOCK, BLOCK]);

const SUBJECT: Term = BLOCK.named("block");
const EPOCH: Term = BLOCK.named("epoch");

fn fact(name: &'static str, sentence: &'static str, formula: Formula) -> Fact {
    Fact::new(&[AGREEMENT], name, sentence, formula)
}

pub(super) fn handover(weaker: Weaker) -> Proof {
    let is_later =
        some([BLOCK; 2], |[block, epoch]| FINAL_IN.of([block, epoch]) & !epoch.is(GENESIS));
    let is_marked =
        some([BLOCK; 2], |[block, epoch]| VALID_IN.of([block, epoch]) & MARKED.of([block]));
    Proof {
        assumptions: Vec::new(),
        axioms: vec![
            tree(&[AGREEMENT], ROUND),
            fact("first_set_is_sound", "The first set is sound.", SOUND.of([GENESIS])),
        ],
        lemmas: Vec::new(),
        start: vec![RUNNING.only(GENESIS), FOLLOWED_BY.empty(), VALID_IN.empty(), FINAL_IN.empty()],
        steps: vec![extend(), finalise(weaker), open(weaker)],
        invariant: invariant(),
        properties: vec![fact(
            "agreement_across_epochs",
            "No two conflicting blocks are both final, whatever their epochs.",
            agreement(),
        )],
        witness: (
            &["extend", "extend", "finalise", "open", "extend", "finalise"],
            fact(
                "a_later_epoch_finalises",
                "One epoch closes, and a block of the next becomes final.",
                is_marked & is_later,
            ),
        ),
        sequel: None,
    }
}

/// An epoch that has handed over can still take every step, as its nodes may not know.
fn has_started(epoch: Term) -> Formula {
    RUNNING.of([epoch]) | some([BLOCK], |[next]| FOLLOWED_BY.of([epoch, next]))
}

fn extend() -> Step {
    let parent = BLOCK.named("parent");
    let is_marked = || ask(MARKED.of([SUBJECT]));
    let is_first = parent.is(EPOCH) & !MARKED.of([SUBJECT]);
    let follows = VALID_IN.of([parent, EPOCH])
        & holds(|| {
            is_marked() == guards::is_marked(ask(NAMES_SET.of([parent])), ask(MARKED.of([parent])))
        });
    let may_name = NAMES_SET.of([SUBJECT]).implies(holds(|| guards::may_name_set(is_marked())));
    Step {
        name: "extend",
        sentence: "A block is accepted in an epoch.",
        parameters: vec![SUBJECT, EPOCH, parent],
        guard: has_started(EPOCH)
            & PARENT_OF.of([parent, SUBJECT])
            & (is_first | follows)
            & may_name,
        updates: vec![VALID_IN.gains(&[SUBJECT, EPOCH])],
    }
}

fn finalise(weaker: Weaker) -> Step {
    // This is the property `agreement` of the proof for one epoch.
    let agrees = all([BLOCK], |[other]| {
        FINAL_IN.of([other, EPOCH]).implies(are_on_one_branch(SUBJECT, other))
    });
    let is_final = |row: &[Term]| {
        let is_reached = row[1].is(EPOCH) & VALID_IN.of(row) & LEADS_TO.of([row[0], SUBJECT]);
        FINAL_IN.of(row)
            | is_reached & holds(|| guards::may_be_final(weaker, ask(MARKED.of([row[0]]))))
    };
    Step {
        name: "finalise",
        sentence: "A block gets a 2-chain in its epoch.",
        parameters: vec![SUBJECT, EPOCH],
        guard: has_started(EPOCH)
            & VALID_IN.of([SUBJECT, EPOCH])
            & SOUND.of([EPOCH]).implies(agrees),
        updates: vec![FINAL_IN.becomes(is_final)],
    }
}

fn open(weaker: Weaker) -> Step {
    let is_final = FINAL_IN.of([SUBJECT, EPOCH]);
    let may_open =
        holds(|| guards::may_open(weaker, ask(CERTIFIED.of([SUBJECT])), ask(is_final.clone())));
    let is_running = |row: &[Term]| row[0].is(SUBJECT) | RUNNING.of(row) & !row[0].is(EPOCH);
    Step {
        name: "open",
        sentence: "The first node enters the epoch that a closing block anchors.",
        parameters: vec![SUBJECT, EPOCH],
        guard: Formula::and([
            has_started(EPOCH),
            VALID_IN.of([SUBJECT, EPOCH]),
            NAMES_SET.of([SUBJECT]),
            !FOLLOWED_BY.of([EPOCH, SUBJECT]),
            may_open,
            // Only a set that a final block names is assumed to be sound.
            is_final.implies(SOUND.of([SUBJECT])),
        ]),
        updates: vec![FOLLOWED_BY.gains(&[EPOCH, SUBJECT]), RUNNING.becomes(is_running)],
    }
}

fn invariant() -> Vec<Fact> {
    let precedes = |one: Term, other| LEADS_TO.of([one, other]) & !one.is(other);
    vec![
        fact(
            "epochs_are_subtrees",
            "An epoch's blocks descend from its anchor, through blocks of that epoch.",
            all([BLOCK; 3], |[block, epoch, between]| {
                let is_between = precedes(epoch, between) & LEADS_TO.of([between, block]);
                VALID_IN.of([block, epoch]).implies(
                    precedes(epoch, block) & is_between.implies(VALID_IN.of([between, epoch])),
                )
            }),
        ),
        fact(
            "marks_follow_a_close",
            "In its epoch, each descendant of a block that names a set is marked.",
            all([BLOCK; 3], |[closing, block, epoch]| {
                let are_valid = VALID_IN.of([closing, epoch]) & VALID_IN.of([block, epoch]);
                (are_valid & NAMES_SET.of([closing]) & precedes(closing, block))
                    .implies(MARKED.of([block]))
            }),
        ),
        fact(
            "finality_stops_at_a_close",
            "A final block is valid in its epoch, and is not marked.",
            all([BLOCK; 2], |row @ [block, _]| {
                FINAL_IN.of(row).implies(VALID_IN.of(row) & !MARKED.of([block]))
            }),
        ),
        fact(
            "anchors_are_final",
            "An epoch is followed only from a final block that names a set.",
            all([BLOCK; 2], |[epoch, next]| {
                FOLLOWED_BY
                    .of([epoch, next])
                    .implies(FINAL_IN.of([next, epoch]) & NAMES_SET.of([next]))
            }),
        ),
        fact(
            "started_sets_are_sound",
            "Each epoch that has started has a sound set.",
            all([BLOCK], |[epoch]| has_started(epoch).implies(SOUND.of([epoch]))),
        ),
        fact(
            "one_epoch_runs",
            "All epochs but one have handed over.",
            all([BLOCK; 2], |[one, other]| {
                (RUNNING.of([one]) & RUNNING.of([other])).implies(one.is(other))
            }),
        ),
        fact(
            "earlier_epochs_lead_here",
            "What other epochs have made final leads to the anchor of the one that runs.",
            all([BLOCK; 3], |[block, epoch, running]| {
                (FINAL_IN.of([block, epoch]) & RUNNING.of([running]) & !epoch.is(running))
                    .implies(LEADS_TO.of([block, running]))
            }),
        ),
        fact("one_final_branch", "All final blocks are on one branch.", agreement()),
    ]
}

fn agreement() -> Formula {
    all([BLOCK; 4], |[one, epoch, other, its_epoch]| {
        (FINAL_IN.of([one, epoch]) & FINAL_IN.of([other, its_epoch]))
            .implies(are_on_one_branch(one, other))
    })
}
