//! Lemmas that the shipped safety kernels decide only what the proofs' steps allow. Both sides of
//! each are the real code, run on symbolic values.

use quorate_core::{
    signature_session::decisions as session,
    spine::decisions as seat,
    two_chain::decisions::{Offer, Promises},
};
use quorate_spec::{signature_session, spine, two_chain};

use super::BLOCK;
use crate::{
    logic::{NUMBER, Relation},
    order::ZERO,
    proof::Fact,
    symbolic::{Symbolic, ask, holds},
};

fn flag(name: &'static str) -> bool {
    ask(Relation(name, &[]).of([]))
}

fn number(name: &'static str) -> Symbolic {
    NUMBER.named(name).value()
}

fn block(name: &'static str) -> Symbolic {
    BLOCK.named(name).value()
}

pub(super) fn two_chain(rules: two_chain::Rules) -> Vec<Fact> {
    use two_chain::{guards, property::*};
    type Record = Promises<Symbolic, Symbolic>;
    const BOTH: &[&str] = &[AGREEMENT, ONE_QC_PER_ROUND];
    let record = || Promises {
        round: number("last"),
        block: flag("has_voted").then(|| block("last_block")),
        lock: flag("has_lock").then(|| number("lock")),
    };
    let lock = |record: Record| record.lock.unwrap_or(ZERO.value());
    let is_repeat = |record: Record, offer: Offer<_, _>| {
        record.round == offer.round && record.block == Some(offer.block)
    };
    let of_a_vote = |claim: &dyn Fn(Record, Offer<Symbolic, Symbolic>, Record) -> bool| {
        holds(|| {
            let offer = Offer {
                round: number("round"),
                block: block("block"),
                qc: flag("has_qc").then(|| number("qc_round")),
                tc: flag("has_tc").then(|| number("tc_round")),
                is_quiet: flag("is_quiet"),
                extends_lock: flag("extends_lock"),
                is_opposed: flag("is_opposed"),
            };
            record().vote(rules, offer).ok().is_none_or(|after| claim(record(), offer, after))
        })
    };
    let of_a_timeout = |claim: &dyn Fn(Record, Symbolic, Record) -> bool| {
        holds(|| {
            record()
                .time_out(number("round"), number("highest_qc"))
                .ok()
                .is_none_or(|(after, claimed)| claim(record(), claimed, after))
        })
    };
    vec![
        Fact::new(
            BOTH,
            "kernel_votes_in_order",
            "The kernel votes only in a round that it has not passed, or repeats its last vote.",
            of_a_vote(&|before, offer, _| {
                guards::may_vote_in(before.round, offer.round, is_repeat(before, offer))
            }),
        ),
        Fact::new(
            BOTH,
            "kernel_records_votes",
            "The kernel records each vote, and raises its lock as the rules do.",
            of_a_vote(&|before, offer, after| {
                after.round == offer.round
                    && after.block == Some(offer.block)
                    && lock(after) == guards::lock_after(rules, lock(before), offer.qc)
            }),
        ),
        Fact::new(
            BOTH,
            "kernel_wants_justification",
            "The kernel votes for a block that skips rounds only if the rules justify that.",
            of_a_vote(&|_, offer, _| {
                offer.is_quiet
                    || offer
                        .qc
                        .is_none_or(|qc| guards::is_justified(rules, offer.round, qc, offer.tc))
            }),
        ),
        Fact::new(
            BOTH,
            "kernel_respects_its_lock",
            "The kernel votes around its lock only on a later TC.",
            of_a_vote(&|before, offer, _| match offer.qc {
                Some(qc) => guards::respects_lock(rules, lock(before), qc, offer.tc),
                None => guards::respects_lock(
                    rules,
                    lock(before),
                    if offer.extends_lock { lock(before) } else { ZERO.value() },
                    None,
                ),
            }),
        ),
        Fact::new(
            BOTH,
            "kernel_is_quiet",
            "The kernel votes for a quiet child only if it has signed nothing since the parent's round.",
            of_a_vote(&|before, offer, _| {
                !offer.is_quiet
                    || is_repeat(before, offer)
                    || offer.qc.is_some_and(|qc| guards::is_quiet(before.round, qc))
            }),
        ),
        Fact::new(
            BOTH,
            "kernel_times_out_in_order",
            "The kernel times out only a round that it has not passed, and records that.",
            of_a_timeout(&|before, claimed, after| {
                guards::may_time_out(before.round, number("round"), claimed)
                    && after == Promises { round: number("round"), block: None, ..before }
            }),
        ),
        Fact::new(
            BOTH,
            "kernel_claims_its_lock",
            "The kernel's timeout claims at least its lock.",
            of_a_timeout(&|before, claimed, _| guards::may_claim(lock(before), claimed)),
        ),
    ]
}

pub(super) fn spine() -> Vec<Fact> {
    use spine::{Seat, guards, property::AGREEMENT};
    let (last, height, header) = (number("last"), number("height"), block("header"));
    let moves_up = holds(|| {
        seat::keeps_votes(last, height)
            .ok()
            .is_none_or(|keeps| guards::may_vote_at(last, height) && keeps == (last == height))
    });
    let keeps_promise = holds(|| {
        let promise = flag("has_promise").then(|| block("promised"));
        let signed = Seat { signed: promise.into_iter().collect(), ..Seat::default() };
        let after = seat::cosign(promise, header, flag("is_released")).ok();
        after.is_none_or(|after| {
            guards::may_cosign(&signed, &header, |_| flag("is_released")) && after == Some(header)
        })
    });
    vec![
        Fact::new(
            &[AGREEMENT],
            "record_moves_up",
            "The record forgets its votes only for a greater height.",
            moves_up,
        ),
        Fact::new(
            &[AGREEMENT],
            "record_keeps_its_promise",
            "The record allows a co-signature only if the rules do, and notes it.",
            keeps_promise,
        ),
    ]
}

pub(super) fn signature_session(rules: signature_session::Rules) -> Vec<Fact> {
    use signature_session::{guards, property::*};
    const BOTH: &[&str] = &[AGREEMENT, SINGLE_CANDIDATE];
    let (floor, seqno, candidate) = (number("floor"), number("seqno"), block("candidate"));
    let signs_once = holds(|| {
        let recorded = flag("has_entry").then(|| block("recorded"));
        session::is_new(floor, recorded, seqno, candidate).ok().is_none_or(|is_new| {
            let has_rival = recorded.is_some_and(|own| own != candidate);
            guards::is_above_floor(seqno, floor)
                && guards::may_sign(rules, has_rival)
                && is_new == recorded.is_none()
        })
    });
    let prunes = holds(|| session::floor_after(floor, seqno) == guards::floor_after(floor, seqno));
    vec![
        Fact::new(
            BOTH,
            "record_allows_one_candidate",
            "The record allows a signature only if the rules do, and notes it.",
            signs_once,
        ),
        Fact::new(
            BOTH,
            "record_raises_its_floor",
            "The record raises its floor as the rules do.",
            prunes,
        ),
    ]
}
