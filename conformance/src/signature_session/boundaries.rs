//! Step sequences at the edges: what the small models do not reach.

use quorate_core::{
    ed25519::PublicKey,
    json::signature_session::{Input, StorageMode, VerificationMode},
    signature_session::{BlockId, Call, Cancellation, Config, Opening, Shard, wire::Response},
};
use quorate_harness::{
    RealKeys, Spelling,
    signature_session::{GARBAGE, Script, fixture},
};

use super::{
    Plan,
    sequence::Sequence,
    verification::{NOT_A_POINT, unreduced},
};
use crate::Basis;

const FOUR: &[u64] = &[1; 4];
const PAIR: &[u64] = &[1; 2];
const TOP: u32 = u32::MAX;

pub(super) fn sequences(plan: &Plan) -> Vec<Sequence> {
    let groups =
        [opening(), weights(plan), window(), pacing(), permits(), cancellation(), durable_record()];
    groups.into_iter().flatten().collect()
}

fn case(id: &str, purpose: &str, script: Script) -> Sequence {
    Sequence::new(format!("edge/{id}"), purpose, script)
}

fn own_choice(sequence: Sequence) -> Sequence {
    Sequence { basis: Basis::OwnChoice, ..sequence }
}

fn keeping(keep: u32) -> Script {
    Script::with_config(Config { keep, ..Config::default() })
}

fn cached() -> Option<Vec<u8>> {
    Some(Response::Cached.encode())
}

fn opening() -> Vec<Sequence> {
    let keys = RealKeys(0);
    let with_keys = |session, replaced: &[(usize, [u8; 32])]| {
        let mut opening = fixture::opening(&keys, session, 1, &[1; 3]);
        replaced
            .iter()
            .for_each(|&(index, key)| opening.validators[index].public_key = PublicKey(key));
        Input::Open(opening)
    };
    let weak = RealKeys::identity();
    let without_us = Opening {
        validators: fixture::validators(&keys, FOUR)[1..].into(),
        ..fixture::opening(&keys, 2, 1, &[])
    };
    let mut same_overlay = without_us.clone();
    same_overlay.session.catchain_seqno = 1;
    let shard = Shard::new(0, 3 << 62);
    let elsewhere =
        Call { block: BlockId { shard, ..fixture::block(1, 2) }, ..fixture::call(1, 1, 2) };
    vec![
        case(
            "opening-errors",
            "The causes for which a session does not open are checked in order, and change nothing.",
            (Script::default().open(1, 1, PAIR).input(with_keys(1, &[(1, NOT_A_POINT)])))
                .input(with_keys(2, &[(0, weak), (2, NOT_A_POINT)]))
                .input(with_keys(2, &[(0, weak)]))
                .input(Input::Open(without_us))
                .input(Input::Open(same_overlay))
                .session(2)
                .validate(1, 1)
                .open(2, 1, PAIR),
        ),
        case(
            "unusual-keys",
            "A key of mixed order is not weak, and a y above the prime is reduced.",
            Script::default()
                .input(with_keys(1, &[(1, keys.mixed_order_key(1).0), (2, unreduced(3))])),
        ),
        case(
            "two-shards",
            "Shards keep their sessions, their cancellations and what they signed apart.",
            (Script::default().open(1, 1, PAIR).validate(1, 1).input(Input::Validate(elsewhere)))
                .input(Input::Cancel(Cancellation { shard, seqno: 1, session: None }))
                .input(Input::Open(Opening { shard, ..fixture::opening(&keys, 1, 1, PAIR) }))
                .input(Input::Validate(elsewhere))
                .input(Input::Cancel(Cancellation { shard, seqno: 1, session: None }))
                .answer(1, 1, 1)
                .open(2, 1, PAIR)
                .validate(1, 1),
        ),
        case(
            "own-request",
            "The node is not its own peer.",
            Script::default().open(1, 1, PAIR).push(0, 1, 1).validate(1, 1).push(0, 1, 1),
        ),
    ]
}

fn weights(plan: &Plan) -> Vec<Sequence> {
    let one_by_one = |keys, weights: &[u64]| {
        let script = Script::new(keys, 0, Config { permits: 128, ..Config::default() })
            .open(1, 1, weights)
            .validate(1, 1);
        (1..weights.len() as u8).fold(script, |script, peer| script.push(peer, 1, 1))
    };
    let fixed = |weights: &[u64]| one_by_one(RealKeys(0), weights);
    let mut repeated = fixture::opening(&RealKeys(0), 1, 1, &[9, 9, 3]);
    repeated.validators.extend(fixture::validators(&RealKeys(0), &[1, 2]));
    vec![
        case(
            "this-set",
            "The chosen validator set signs one by one, past its threshold.",
            one_by_one(plan.keys, plan.weights()),
        ),
        case("alone", "A lone validator completes with no network.", fixed(&[1])),
        case(
            "exactly-two-thirds",
            "Exactly two thirds of the weight is not enough.",
            fixed(&[1, 1, 1]),
        ),
        case(
            "weight-not-count",
            "Weight decides, not the number of signers; it may be zero.",
            fixed(&[2, 0, 1, 1, 7]),
        ),
        case(
            "no-weight",
            "A set without weight never completes.",
            fixed(&[0, 0]).advance(3_000).cancel(1, None),
        ),
        own_choice(case(
            "weight-past-64-bits",
            "Sums of weights do not wrap.",
            fixed(&[1, u64::MAX, u64::MAX, u64::MAX]),
        )),
        case(
            "repeated-keys",
            "The last entry of a repeated key gives its weight, the node's own too.",
            Script::default()
                .input(Input::Open(repeated))
                .validate(1, 1)
                .push(2, 1, 1)
                .push(1, 1, 1),
        ),
    ]
}

fn window() -> Vec<Sequence> {
    let probe = |script: Script, seqnos: &[u32]| {
        seqnos.iter().fold(script, |script, &seqno| script.push(1, seqno, 1))
    };
    let pair = |first| Script::default().open(1, first, PAIR);
    let no_cache =
        Script::with_config(Config { cache_slots: 0, ..Config::default() }).open(1, 1, PAIR);
    vec![
        case("window-opens", "The window opens at the first seqno.", probe(pair(5), &[4, 5, 7, 8])),
        case(
            "window-moves",
            "Starting a block moves the window, and keeps older slots with what they hold.",
            probe(pair(1).push(1, 2, 1).validate(10, 1), &[3, 4, 9, 13, 14])
                .validate(2, 1)
                .push(1, 4, 1),
        ),
        case(
            "below-first",
            "A seqno below the first is validated, and seqno 0 is skipped.",
            probe(pair(5).validate(0, 1).validate(2, 1), &[2, 3, 5]),
        ),
        case(
            "window-after-cancel",
            "A cancellation removes slots and moves the window.",
            probe(pair(1).cancel(2, None), &[2, 3, 5, 6]),
        ),
        case(
            "no-cache",
            "With no slots, nothing is cached.",
            probe(no_cache, &[1]).validate(1, 1).push(1, 2, 1).push(1, 1, 1),
        ),
        own_choice(case(
            "highest-seqno",
            "The window and retention stop at 2^32 - 1, and do not wrap.",
            probe(pair(1).open(2, TOP - 1, PAIR).validate(TOP - 1, 1), &[TOP, 0, 1])
                .validate(TOP, 1)
                .cancel(TOP, None)
                .push(1, TOP, 1)
                .session(1)
                .push(1, 1, 1),
        )),
        case(
            "cached-late",
            "A signature that replaces a bad one during verification counts, and a bad one does not undo a good one.",
            (Script::default()
                .open(1, 1, FOUR)
                .push(1, 1, 1)
                .push(2, 1, 2)
                .verification(VerificationMode::Hold)
                .validate(1, 1))
            .push(1, 1, 2)
            .push(2, 1, 1)
            .validate(1, 1)
            .verification(VerificationMode::Work),
        ),
        case(
            "starting-together",
            "Blocks that start at the same time keep their signatures apart.",
            [2, 1, 3]
                .into_iter()
                .fold(
                    probe(Script::default().open(1, 1, FOUR), &[1, 2, 3])
                        .verification(VerificationMode::Hold),
                    |script, seqno| script.validate(seqno, 1),
                )
                .verification(VerificationMode::Work),
        ),
        case(
            "cached-too-late",
            "A signature that overtakes verification is left out once the threshold is met.",
            (Script::default()
                .open(1, 1, FOUR)
                .push(1, 1, 1)
                .push(2, 1, 1)
                .verification(VerificationMode::Hold)
                .validate(1, 1))
            .push(3, 1, 1)
            .verification(VerificationMode::Work),
        ),
    ]
}

fn pacing() -> Vec<Sequence> {
    let asking = || Script::default().open(1, 1, PAIR).validate(1, 1);
    let pause_of = |script: Script, ms: u32| script.advance(ms - 15).advance(30);
    let fruitless = |script: Script, ms| pause_of(script.respond(1, 1, cached()), ms);
    let backoff =
        [50, 75, 113, 169, 253, 380, 570, 854, 1_000, 1_000].into_iter().fold(asking(), fruitless);
    let paused = pause_of(fruitless(fruitless(asking(), 50), 75).answer(1, 1, 2), 10_000);
    let deaf =
        || Script::default().open(1, 1, &[1, 1, 2, 2]).validate(1, 1).answer(1, 1, 2).push(1, 1, 1);
    vec![
        case("backoff", "Pauses grow to their ceiling, and stay there.", backoff),
        case(
            "timeout",
            "A request times out, a late response is ignored, and the next request is answered.",
            asking()
                .advance(985)
                .advance(30)
                .answer(1, 1, 1)
                .advance(20)
                .advance(30)
                .answer(1, 1, 1),
        ),
        case(
            "answer-in-time",
            "A response just before the timeout counts.",
            asking().advance(985).answer(1, 1, 1).advance(2_000),
        ),
        case(
            "bad-responses",
            "An error and a response that does not decode both lead to the backoff, not the long pause.",
            pause_of(
                pause_of(asking().respond(1, 1, None), 50).respond(1, 1, Some(GARBAGE.into())),
                75,
            ),
        ),
        case(
            "long-pause",
            "The long pause has its length, and resets the backoff.",
            fruitless(paused, 50),
        ),
        case(
            "noticed-after-pause",
            "A signature that arrives in the long pause counts by its end.",
            deaf()
                .push(1, 1, 1)
                .push(2, 1, 1)
                .advance(500)
                .answer(3, 1, 2)
                .advance(9_400)
                .advance(200)
                .push(3, 1, 1)
                .advance(1_000),
        ),
        case(
            "result-during-pause",
            "A call completes while a peer that has signed is in its long pause.",
            deaf().push(2, 1, 1).answer(3, 1, 1),
        ),
        case(
            "spellings",
            "A second valid signature is refused, and a weak one counts only if verification is lax.",
            (Script::default()
                .open(1, 1, FOUR)
                .validate(1, 1)
                .push_spelled(1, 1, 1, Spelling::Other)
                .push(1, 1, 1))
            .push_spelled(2, 1, 1, Spelling::Weak),
        ),
        case(
            "weak-in-cache",
            "The cache is verified by the same rule.",
            Script::default().open(1, 1, PAIR).push_spelled(1, 1, 1, Spelling::Weak).validate(1, 1),
        ),
    ]
}

fn permits() -> Vec<Sequence> {
    let with = |permits| {
        Script::with_config(Config { permits, ..Config::default() }).open(1, 1, FOUR).validate(1, 1)
    };
    let each_answers = |script: Script, _| {
        (1..4).fold(script, |script, peer| script.respond(peer, 1, cached()).joined())
    };
    let completed_by = |script: Script, heavy: u8| {
        let weights: Vec<u64> = (0..4).map(|node| if node == heavy { 9 } else { 1 }).collect();
        script.open(heavy, 1, &weights).validate(1, 1).push(heavy, 1, 1)
    };
    let cases = [
        case(
            "no-request-after-completion",
            "Completion frees a permit, and nobody may take it.",
            (1..4).fold(
                Script::with_config(Config { permits: 1, ..Config::default() }),
                completed_by,
            ),
        ),
        case(
            "permits",
            "Permits limit the open requests of each block, not of the session.",
            with(2).validate(2, 1).cancel(2, None).advance(3_000),
        ),
        case(
            "permit-after-timeout",
            "A timeout hands the permit on.",
            with(1).advance(985).advance(30).advance(500),
        ),
        case(
            "permits-in-turn",
            "Every peer is asked before any is asked twice.",
            with(1).advance(2_500).joined(),
        ),
        case(
            "permit-after-response",
            "A response hands the permit on.",
            (0..3).fold(with(1), each_answers),
        ),
    ];
    cases.into_iter().map(|sequence| Sequence { any_order: true, ..sequence }).collect()
}

fn cancellation() -> Vec<Sequence> {
    let two_sessions = |keep| keeping(keep).open(1, 1, PAIR).validate(9, 1).open(2, 5, PAIR);
    let old_answers =
        |script: Script, seqno| script.cancel(seqno, Some(2)).session(1).push(1, 10, 1);
    let answers = |script: Script, seqno| script.cancel(seqno, None).push(1, 1, 1);
    let three = keeping(0).open(9, 1, PAIR).open(3, 1, PAIR).open(5, 1, PAIR).cancel(2, None);
    let leading = keeping(0).open(3, 1, PAIR).open(9, 1, PAIR).open(5, 1, PAIR).cancel(2, None);
    let probe = |script: Script| {
        [9, 3, 5].into_iter().fold(script, |script, session| script.session(session).push(1, 3, 1))
    };
    vec![
        case(
            "retention",
            "A record answers for `keep` blocks after its cancellation.",
            [1, 10, 11, 12].into_iter().fold(keeping(10).open(1, 1, PAIR).validate(1, 1), answers),
        ),
        case(
            "retirement",
            "An older session lives for `keep` blocks, and then its ids are free.",
            [6, 7, 8]
                .into_iter()
                .fold(two_sessions(2), old_answers)
                .validate(10, 1)
                .open(1, 9, PAIR),
        ),
        case(
            "retirement-order",
            "Sessions are retired by the order of opening, or by id.",
            probe(three),
        ),
        case(
            "retirement-run",
            "Retirement by id stops at the first id that is not smaller.",
            probe(leading),
        ),
        case(
            "target",
            "A cancellation goes to the session named, else to the last that began at or before it.",
            (Script::default()
                .open(1, 3, PAIR)
                .validate(2, 1)
                .validate(4, 1)
                .open(2, 5, PAIR)
                .validate(4, 1)
                .validate(5, 1))
            .cancel(2, None)
            .cancel(4, Some(7))
            .cancel(4, Some(2))
            .cancel(5, Some(1))
            .cancel(5, None),
        ),
        case(
            "boundary-stays",
            "An earlier cancellation does not lower the boundary.",
            Script::default()
                .open(1, 1, PAIR)
                .cancel(5, None)
                .cancel(2, None)
                .validate(5, 1)
                .push(1, 4, 1)
                .validate(6, 1),
        ),
        case(
            "cancelled-record",
            "A cancelled record answers, and its call never completes.",
            Script::default()
                .open(1, 1, FOUR)
                .validate(1, 1)
                .cancel(1, None)
                .push(1, 1, 2)
                .push(1, 1, 1)
                .push(2, 1, 1)
                .push(3, 1, 2),
        ),
    ]
}

fn durable_record() -> Vec<Sequence> {
    let pair = || Script::default().open(1, 1, PAIR);
    let reopened = |script: Script| script.restart().open(1, 1, PAIR);
    let crashed = |write_lands| {
        pair()
            .storage(StorageMode::Hold)
            .validate(1, 1)
            .input(Input::Restart { write_lands })
            .open(1, 1, PAIR)
            .validate(1, 2)
    };
    vec![
        case(
            "same-again",
            "After a restart, the same candidate is signed again.",
            reopened(pair().validate(1, 1).validate(2, 2))
                .validate(2, 2)
                .validate(1, 2)
                .validate(1, 1),
        ),
        case(
            "signing-floor",
            "A pruned seqno stays unsigned after a restart, and the floor is the last one signed.",
            reopened(pair().validate(1, 1).validate(2, 1).cancel(4, None).validate(5, 1))
                .validate(2, 2)
                .validate(1, 1)
                .validate(3, 2)
                .validate(5, 2),
        ),
        case(
            "pruning-is-lazy",
            "A restart before the next write brings back a pruned entry.",
            reopened(pair().validate(1, 1).cancel(1, None)).validate(1, 2).validate(1, 1),
        ),
        case(
            "cached-while-writing",
            "The slot is read after signing, so all that came during the write counts.",
            (1..4)
                .fold(
                    Script::default().open(1, 1, FOUR).storage(StorageMode::Hold).validate(1, 1),
                    |script, peer| script.push(peer, 1, 1),
                )
                .storage(StorageMode::Work),
        ),
        case(
            "cancelled-while-writing",
            "A cancellation takes a starting block's slot, and a failed write still fails its call.",
            pair()
                .storage(StorageMode::Hold)
                .validate(1, 1)
                .cancel(1, None)
                .push(1, 1, 1)
                .storage(StorageMode::Fail),
        ),
        case(
            "pruned-while-writing",
            "The signing floor is checked only when a call starts.",
            pair()
                .open(2, 1, PAIR)
                .storage(StorageMode::Hold)
                .validate(1, 1)
                .cancel(1, Some(1))
                .storage(StorageMode::Work),
        ),
        case(
            "write-lost",
            "A write that never landed binds nothing, as nothing was signed.",
            crashed(false),
        ),
        case(
            "write-landed",
            "A write that landed binds the node, though it was never confirmed.",
            crashed(true),
        ),
        case(
            "write-fails",
            "A failed write releases no signature, and the next call writes again.",
            reopened(
                pair()
                    .storage(StorageMode::Fail)
                    .validate(1, 1)
                    .validate(1, 1)
                    .validate(1, 2)
                    .storage(StorageMode::Work)
                    .validate(1, 1),
            )
            .validate(1, 2),
        ),
        case(
            "writes-in-order",
            "Calls that arrive during a write wait for it, or for the next.",
            reopened(
                pair()
                    .storage(StorageMode::Hold)
                    .validate(1, 1)
                    .validate(9, 1)
                    .push(1, 9, 1)
                    .open(2, 1, PAIR)
                    .validate(1, 1)
                    .storage(StorageMode::Work),
            )
            .validate(9, 2),
        ),
        case(
            "repeat-needs-no-write",
            "A candidate that is durable already is signed at once.",
            pair().validate(1, 1).open(2, 1, PAIR).storage(StorageMode::Hold).validate(1, 1),
        ),
    ]
}

#[cfg(test)]
mod tests {
    use super::{super::sequence::is_determined, *};

    /// A sequence that fixes something free is left out of the vectors without a word.
    #[test]
    fn none_is_left_out() {
        let plan = Plan::new(&crate::Recipe::default()).unwrap();
        for Sequence { id, script, any_order, .. } in sequences(&plan) {
            assert!(
                plan.rule_sets.iter().all(|(_, rules)| is_determined(&script, *rules, any_order)),
                "{id}"
            );
        }
    }
}
