//! Strong proofs, and confirmation by them.

use quorate_core::height_sync::{ConfirmBy, Dropped, Request};
use quorate_spec::height_sync::{Answer::*, Class::*, Form, Reason::*, Section, Verdict};

use super::*;

fn strong(net: &Script, host: Node, height: Height) -> Section {
    net.anchor(host, height).in_form(Form::Strong)
}

fn is_strong(reaction: &Reaction) -> bool {
    reaction.response.as_ref().is_some_and(|response| response.is_strong())
}

#[rustfmt::skip]
pub(super) const SCENES: &[Scene] = &[
    Scene {
        id: "proof-far-ahead", covers: &[12, 15, 30], subject: HOST, true_under: SPECIFIED,
        purpose: "A proof far ahead is valid, even with the feed dead. It is cached, and moves the band.",
        script: |net| {
            net.tip(1);
            net.host(A).feed_down();
            let classes = [strong(net, B, 50), net.anchor(C, 52)].map(|section| net.class(TURN, section));
            let bytes = Some(net.fixture.keys.light_block(50));
            classes == [ValidStrong, ValidAnchor].map(Some)
                && net.actor(HOST).query(Input::LightBlock { height: 50 }) == Reply::LightBlock { bytes }
                && net.actor(HOST).query(Input::Proven) != Reply::Proven { header: None }
        },
    },
    Scene {
        id: "full-cache", covers: &[30], subject: HOST, true_under: SPECIFIED,
        purpose: "A cache of two light blocks holds the two highest.",
        script: |net| {
            net.configure(|config| config.light_blocks = 2);
            net.tip(1);
            for height in [10, 12, 11] {
                net.class(TURN, strong(net, B, height));
            }
            let held = [10, 11, 12].map(|height| net.actor(HOST).query(Input::LightBlock { height }));
            held.map(|reply| reply != Reply::LightBlock { bytes: None }) == [false, true, true]
        },
    },
    Scene {
        id: "proof-when-apart", covers: &[20], subject: HOST, true_under: SPECIFIED,
        purpose: "A host proves its tip to a peer more than D away, if it has the light block. Within D it does not.",
        script: |net| {
            net.tip(4);
            let unprovable = net.forge(A, LAZY, Some(strong(net, B, 1)));
            net.host(A).oracle(5, true);
            let [near, apart] = [3, 2].map(|height| net.forge(A, LAZY, Some(strong(net, B, height))));
            unprovable.response.is_none() && near.response.is_none() && is_strong(&apart)
        },
    },
    Scene {
        id: "carried-proof", covers: &[15, 21, 22, 34], subject: COURIER, true_under: SPECIFIED,
        purpose: "A Strong response is verified, observed, and carried whole to a host that lags. A false one is dropped.",
        script: |net| {
            net.tips(1);
            net.seed([A]);
            let dropped = [Form::FalseProof, Form::Strong].map(|form| net.hand(B, net.anchor(B, 9).in_form(form)));
            let sent = net.exchange(LAZY).sent.map(|sent| sent.form);
            (dropped, net.observed(), sent) == ([Some(Dropped::StrongProofInvalid), None], Some(9), Some(Form::Strong))
        },
    },
    Scene {
        id: "confirm-by-proof", covers: &[26], subject: HOST, true_under: SPECIFIED,
        purpose: "Under the strong rule votes confirm nothing, and one proof confirms its height and those below.",
        script: |net| {
            net.configure(|config| config.confirm_by = ConfirmBy::Strong);
            net.tip(3);
            net.votes(&[B, C, D], 3);
            let by_votes = net.host(A).ask(3);
            net.class(LAZY, strong(net, B, 4));
            (by_votes, [3, 4, 5].map(|height| net.host(A).ask(height))) == (Pending, [Confirmed, Confirmed, Pending])
        },
    },
    Scene {
        id: "confirm-by-either", covers: &[26, 27], subject: HOST, true_under: SPECIFIED,
        purpose: "Under the hybrid rule a proof confirms, then votes, then a proof, each for good.",
        script: |net| {
            net.configure(|config| config.confirm_by = ConfirmBy::Hybrid);
            net.tip(3);
            net.class(LAZY, strong(net, B, 2));
            let first = net.host(A).ask(2);
            net.votes(&[B, C, D], 3);
            let second = net.host(A).ask(3);
            net.class(LAZY, strong(net, B, 4));
            net.wait(120_000);
            [first, second, net.host(A).ask(3), net.host(A).ask(4)] == [Confirmed; 4]
        },
    },
    Scene {
        id: "rotated-set", covers: &[15, 26], subject: HOST, true_under: SPECIFIED,
        purpose: "After the set rotates, old heights stay confirmed and new ones wait.",
        script: |net| {
            net.configure(|config| {
                (config.confirm_by, config.check_epochs, config.pins[0].last_height) = (ConfirmBy::Strong, true, 3);
            });
            net.tip(3);
            [3, 4].map(|height| {
                net.class(LAZY, strong(net, B, height));
                net.host(A).ask(height)
            }) == [Confirmed, Pending] && net.host(A).ask(3) == Confirmed
        },
    },
    Scene {
        id: "strong-only-turn", covers: &[8, 12, 20], subject: HOST, true_under: SPECIFIED,
        purpose: "A Strong-only turn refuses an Anchor, and is answered with a proof.",
        script: |net| {
            net.host(A).oracle(3, true);
            let [plain, proven] = [net.anchor(B, 3), strong(net, B, 3)].map(|section| {
                let (section, directive) = (Some(net.fixture.request(section)), Some(net.fixture.directive(LAZY, true)));
                net.host(A).request(Request { nonce: LAZY, section, directive, force_anchor: false })
            });
            plain.class == Some(Invalid(StrongRequired)) && is_strong(&proven)
        },
    },
    Scene {
        id: "omit-in-strong-turn", covers: &[8, 11], subject: HOST, true_under: DOCUMENTED,
        purpose: "A Strong-only turn does not serve an Omit.",
        script: |net| {
            net.tip(3);
            let directive = net.fixture.directive(LAZY, true);
            net.host(A).direct(directive);
            !net.forge(A, LAZY, None).responds()
        },
    },
    Scene {
        id: "unpinned-own-proof", covers: &[15, 20], subject: HOST, true_under: EVERY,
        purpose: "A host whose light block the pins refuse answers with an Anchor, which the courier can take.",
        script: |net| {
            net.configure(|config| (config.check_epochs, config.pins[0].last_height) = (true, 3));
            net.host(A).oracle(6, true);
            net.forge(A, TURN, Some(strong(net, B, 3))).response.is_some_and(|one| one.is_anchor())
        },
    },
    Scene {
        id: "stripped-proof", covers: &[15, 21], subject: COURIER, true_under: HARDENED,
        purpose: "A host that hands back another's tip without its proof does not cost the courier that proof.",
        script: |net| {
            net.hand(B, strong(net, B, 9));
            net.hand(D, net.anchor(B, 9));
            let sent = net.courier.send(LAZY, Some(net.fixture.directive(LAZY, true)));
            net.observed() == Some(9) && sent.is_some_and(|sent| sent.is_strong())
        },
    },
    Scene {
        id: "no-proof-to-carry", covers: &[15, 32], subject: COURIER, true_under: SPECIFIED,
        purpose: "In a Strong-only turn the courier omits until it has a proof.",
        script: |net| {
            net.tips(3);
            net.seed([B, C]);
            let without = net.courier.send(LAZY, Some(net.fixture.directive(LAZY, true)));
            net.hand(D, strong(net, D, 3));
            without.is_none() && net.courier.send(13, None).is_some_and(|sent| sent.is_strong())
        },
    },
    Scene {
        id: "no-band", covers: &[12], subject: HOST, true_under: EVERY,
        purpose: "With D = 0 and no pinned set, an Anchor at any height will do.",
        script: |net| {
            net.configure(|config| (config.band, config.pins) = (0, Vec::new()));
            net.tip(3);
            let reaction = net.forge(A, TURN, Some(net.anchor(B, 9)));
            reaction.class == Some(ValidAnchor) && reaction.response.is_some_and(|one| one.is_anchor())
        },
    },
    Scene {
        id: "convicted-by-proof", covers: &[16, 29], subject: HOST, true_under: SPECIFIED,
        purpose: "A signed false hash is a dispute with its originator, whom the blob and a light block convict.",
        script: |net| {
            net.tip(3);
            let lie = net.anchor(D, 3).faked();
            net.class(TURN, lie) == Some(DisputeOriginator)
                && net.fixture.judge(lie.unsigned(), Some(&net.fixture.evidence(lie)), true) == Verdict::Originator
        },
    },
];
