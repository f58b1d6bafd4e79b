//! Confirmation by a quorum.

use quorate_spec::height_sync::Answer::*;

use super::*;

#[rustfmt::skip]
pub(super) const SCENES: &[Scene] = &[
    Scene {
        id: "quorum", covers: &[1, 23, 25, 27], subject: HOST, true_under: EVERY,
        purpose: "Two votes are pending, however often they come. A third confirms, for good. Height 0 is pending.",
        script: |net| {
            net.tip(3);
            net.host(A).seed();
            net.votes(&[B, B], 3);
            let two = net.host(A).ask(3);
            net.votes(&[C], 3);
            let three = [3, 4, 0].map(|height| net.host(A).ask(height));
            net.wait(120_000);
            net.host(A).feed_down();
            (two, three, net.host(A).ask(3)) == (Pending, [Confirmed, Pending, Pending], Confirmed)
        },
    },
    Scene {
        id: "higher-quorum", covers: &[1, 25], subject: HOST, true_under: EVERY,
        purpose: "Three votes are pending where the session asks for four.",
        script: |net| {
            net.configure(|config| config.quorum = Some(4));
            net.tip(3);
            net.host(A).seed();
            net.votes(&[B, C], 3);
            net.host(A).ask(3) == Pending
        },
    },
    Scene {
        id: "above-the-tip", covers: &[16, 18, 25], subject: HOST, true_under: DEPLOYED,
        purpose: "A lagging host confirms on three votes at rising heights, with its oracle unmoved.",
        script: |net| {
            net.tip(3);
            let before = net.host(A).ask(4);
            [(B, 4), (C, 5), (D, 5)].into_iter().for_each(|(host, height)| net.votes(&[host], height));
            (before, [4, 5].map(|height| net.host(A).ask(height))) == (Pending, [Confirmed, Pending])
        },
    },
    Scene {
        id: "deferred-votes", covers: &[17, 25], subject: HOST, true_under: EVERY,
        purpose: "Votes ahead of the tip count once the oracle has their blocks, for the third highest.",
        script: |net| {
            net.tip(3);
            [(B, 4), (C, 5), (D, 5)].into_iter().for_each(|(host, height)| net.votes(&[host], height));
            net.tip(5);
            [4, 5].map(|height| net.host(A).ask(height)) == [Confirmed, Pending]
        },
    },
    Scene {
        id: "renewed-vote", covers: &[24, 25], subject: HOST, true_under: EVERY,
        purpose: "With one vote two minutes old the height is pending, until that vote is renewed.",
        script: |net| {
            net.configure(|config| config.stale_after_ms = 600_000);
            net.tip(3);
            net.votes(&[B], 3);
            net.wait(120_000);
            net.host(A).seed();
            net.votes(&[C], 3);
            let before = net.host(A).ask(3);
            net.votes(&[B], 3);
            (before, net.host(A).ask(3)) == (Pending, Confirmed)
        },
    },
    Scene {
        id: "renewed-deferred-vote", covers: &[17, 24], subject: HOST, true_under: EVERY,
        purpose: "A vote that is renewed while it waits for the oracle counts from the later time.",
        script: |net| {
            net.configure(|config| config.stale_after_ms = 600_000);
            net.tip(3);
            net.votes(&[B], 4);
            net.wait(50_000);
            net.votes(&[B], 4);
            net.wait(20_000);
            net.tip(4);
            net.votes(&[C, D], 4);
            net.host(A).ask(4) == Confirmed
        },
    },
    Scene {
        id: "quiet-oracle", covers: &[23], subject: HOST, true_under: DEPLOYED,
        purpose: "A host whose oracle has been quiet for over 10 s answers stale.",
        script: |net| {
            net.tip(3);
            [10_000, 1].map(|ms| {
                net.wait(ms);
                net.host(A).ask(3)
            }) == [Pending, Stale]
        },
    },
    Scene {
        id: "window", covers: &[25, 27], subject: HOST, true_under: EVERY,
        purpose: "Votes below the window are dropped, and what was confirmed stays so.",
        script: |net| {
            net.configure(|config| config.window = 1);
            net.tip(2);
            net.votes(&[B, C, D], 2);
            let before = net.host(A).ask(2);
            net.votes(&[B, C], 3);
            net.tip(3);
            net.tip(5);
            net.votes(&[D], 5);
            (before, [2, 3].map(|height| net.host(A).ask(height))) == (Confirmed, [Confirmed, Pending])
        },
    },
    Scene {
        id: "one-false-hash", covers: &[23, 25], subject: COURIER, true_under: EVERY,
        purpose: "A courier with no tip is stale. Three honest hosts confirm, despite a fourth's false hash.",
        script: |net| {
            let cold = net.courier.ask(3);
            net.tips(3);
            net.hand(D, net.anchor(D, 3).faked());
            net.seed([A, B, C]);
            (cold, net.courier.ask(3)) == (Stale, Confirmed)
        },
    },
];
