//! Cancellations, and how long records and sessions outlive them.

use quorate_core::signature_session::Config;
use quorate_harness::signature_session::Script;

use super::{FOUR, PAIR, Sequence, case};

fn keeping(keep: u32) -> Script {
    Script::with_config(Config { keep, ..Config::default() })
}

pub(super) fn cancellation() -> Vec<Sequence> {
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
