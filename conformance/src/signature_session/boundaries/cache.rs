//! The window of early signatures, and their verification.

use quorate_adapter::signature_session::VerificationMode;
use quorate_core::signature_session::Config;
use quorate_harness::signature_session::Script;

use super::{FOUR, PAIR, Sequence, case, own_choice};

const TOP: u32 = u32::MAX;

pub(super) fn window() -> Vec<Sequence> {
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
