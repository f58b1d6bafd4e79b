//! Opening a session, and the weights of its validators.

use quorate_adapter::signature_session::Input;
use quorate_core::{
    ed25519::PublicKey,
    signature_session::{BlockId, Call, Cancellation, Config, Opening, Shard},
};
use quorate_harness::{
    RealKeys,
    signature_session::{Script, fixture},
};

use super::{FOUR, PAIR, Plan, Sequence, case, own_choice};
use crate::signature_session::verification::{NOT_A_POINT, unreduced};

pub(super) fn opening() -> Vec<Sequence> {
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

pub(super) fn weights(plan: &Plan) -> Vec<Sequence> {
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
