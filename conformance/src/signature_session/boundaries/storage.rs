//! Writes that are slow, fail or meet a crash.

use quorate_adapter::signature_session::{Input, StorageMode};
use quorate_harness::signature_session::Script;

use super::{FOUR, PAIR, Sequence, case};

pub(super) fn durable_record() -> Vec<Sequence> {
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
