//! Pauses, timeouts and permits.

use quorate_core::signature_session::{Config, wire::Response};
use quorate_harness::{
    Spelling,
    signature_session::{GARBAGE, Script},
};

use super::{FOUR, PAIR, Sequence, case};

fn cached() -> Option<Vec<u8>> {
    Some(Response::Cached.encode())
}

pub(super) fn pacing() -> Vec<Sequence> {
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

pub(super) fn permits() -> Vec<Sequence> {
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
