//! What hosts and the courier send, and when.

use quorate_core::height_sync::{Directive, Dropped, Output, Request, Tag, Trust};
use quorate_spec::height_sync::{Class::*, Form, NO_TIME, Reason::*, Section};

use super::*;

/// The nonces among these whose response from A has a section.
fn anchored(net: &mut Script, nonces: impl Iterator<Item = u64>) -> Vec<u64> {
    nonces.filter(|&nonce| net.forge(A, nonce, Some(net.anchor(B, 3))).response.is_some()).collect()
}

#[rustfmt::skip]
pub(super) const SCENES: &[Scene] = &[
    Scene {
        id: "cadence", covers: &[7, 19], subject: HOST, true_under: EVERY,
        purpose: "A host anchors in turns alone, and signs its own name with two equal times.",
        script: |net| {
            net.tip(3);
            anchored(net, [1, 4, 5, 7, 8, 11, 12].into_iter()) == [1, 4, 8, 11]
        },
    },
    Scene {
        id: "first-response", covers: &[19], subject: HOST, true_under: DEPLOYED,
        purpose: "The first response, and one to the force flag, anchor outside a turn.",
        script: |net| {
            net.tip(3);
            let asked = [false, false, true].map(|force_anchor| Request { nonce: 7, force_anchor, ..Request::default() });
            asked.map(|request| net.host(A).request(request).response.is_some()) == [true, false, true]
        },
    },
    Scene {
        id: "forced-turn", covers: &[8, 9, 19], subject: HOST, true_under: EVERY,
        purpose: "A turn forced at 7 anchors to 10, and swallows 11. A second directive in it is dropped.",
        script: |net| {
            net.tip(3);
            for directive in [net.fixture.directive(7, false), net.fixture.directive(9, false)] {
                net.host(A).direct(directive);
            }
            let flagged = Request { nonce: 11, force_anchor: true, ..Request::default() };
            anchored(net, [7, 10, 11, 12, 16].into_iter()) == [7, 10, 16]
                && net.host(A).request(flagged).response.is_none()
        },
    },
    Scene {
        id: "bad-directive", covers: &[8], subject: HOST, true_under: EVERY,
        purpose: "A directive that is refused opens no turn.",
        script: |net| {
            net.tip(3);
            anchored(net, 1..=1);
            let directive = Directive { end_nonce: 99, ..net.fixture.directive(LAZY, false) };
            net.host(A).direct(directive).refuses && anchored(net, LAZY..=LAZY).is_empty()
        },
    },
    Scene {
        id: "no-oracle", covers: &[19], subject: HOST, true_under: EVERY,
        purpose: "A host that has never had a tip omits, in a turn and on the seed call.",
        script: |net| {
            let reactions = [net.forge(A, TURN, Some(net.anchor(B, 3))), net.host(A).seed()];
            reactions.iter().all(|one| one.responds() && one.missed && one.response.is_none())
        },
    },
    Scene {
        id: "no-oracle-when-forced", covers: &[8, 19], subject: HOST, true_under: EVERY,
        purpose: "A host with no tip omits in a forced turn too.",
        script: |net| {
            let directive = net.fixture.directive(LAZY, false);
            net.host(A).direct(directive);
            let reaction = net.forge(A, LAZY, Some(net.anchor(B, 3)));
            reaction.missed && reaction.response.is_none()
        },
    },
    Scene {
        id: "seed-off", covers: &[19], subject: HOST, true_under: EVERY,
        purpose: "The seed call is refused unless it is turned on.",
        script: |net| {
            net.configure(|config| config.seed = false);
            net.tip(3);
            net.host(A).seed().refuses
        },
    },
    Scene {
        id: "tags", covers: &[10, 16, 28], subject: HOST, true_under: EVERY,
        purpose: "An unsigned carry above the tip is accepted: lazy outside a turn, by cadence in one.",
        script: |net| {
            net.tip(3);
            let classes = [5, 2].map(|nonce| net.class(nonce, net.anchor(B, 4).unsigned()));
            let rows = net.rows().into_iter().map(|row| (row.tag, row.trust));
            classes == [ValidLazyAnchor, ValidAnchor].map(Some)
                && rows.eq([Tag::Lazy, Tag::Cadence].map(|tag| (Some(tag), Trust::UntrustedPeer)))
        },
    },
    Scene {
        id: "omit-in-turn", covers: &[11], subject: HOST, true_under: UNMENDED,
        purpose: "An Omit is invalid in a turn, and valid outside one.",
        script: |net| {
            net.tip(3);
            [3, 5].map(|nonce| net.forge(A, nonce, None).class) == [Invalid(AnchorMissing), ValidOmit].map(Some)
        },
    },
    Scene {
        id: "framing", covers: &[4, 10], subject: HOST, true_under: SPECIFIED,
        purpose: "A field that is too long, or an Anchor with a light block, is not served.",
        script: |net| {
            net.tip(3);
            let forms = [Form::Oversized, Form::StrayProof];
            forms.map(|form| net.class(TURN, net.anchor(B, 3).in_form(form))) == [Some(Invalid(BadFraming)); 2]
        },
    },
    Scene {
        id: "full-ring", covers: &[28], subject: HOST, true_under: EVERY,
        purpose: "A full audit ring drops its oldest row.",
        script: |net| {
            net.configure(|config| config.audit_rows = 2);
            net.tip(3);
            (2..=4).for_each(|height| net.votes(&[B], height));
            net.rows().into_iter().map(|row| row.block.map(|block| block.height)).eq([Some(3), Some(4)])
        },
    },
    Scene {
        id: "full-queue", covers: &[17], subject: HOST, true_under: SPECIFIED,
        purpose: "A voter that has used up its deferred checks crowds out no other.",
        script: |net| {
            net.configure(|config| config.deferred_checks = 1);
            net.tip(3);
            for (host, height) in [(D, 4), (D, 5), (B, 5)] {
                net.class(LAZY, net.anchor(host, height).faked());
            }
            net.tip(5).deferred_failures == 2
        },
    },
    Scene {
        id: "clogged-queue", covers: &[12, 17], subject: HOST, true_under: SPECIFIED,
        purpose: "A far claim that came before the host had a tip does not keep a nearer one from being checked.",
        script: |net| {
            net.configure(|config| config.deferred_checks = 1);
            net.class(LAZY, net.anchor(D, 1 << 62).faked());
            net.tip(3);
            net.class(LAZY, net.anchor(D, 4).faked());
            net.tip(4).deferred_failures == 1
        },
    },
    Scene {
        id: "true-claim-ahead", covers: &[17, 18], subject: HOST, true_under: EVERY,
        purpose: "A true claim ahead of the tip is never reported.",
        script: |net| {
            net.tip(3);
            net.votes(&[B], 4);
            !net.tip(4).reports() && !net.forge(A, LAZY, None).reports()
        },
    },
    Scene {
        id: "silent-user", covers: &[31], subject: HOST, true_under: EVERY,
        purpose: "Each request renews the deadline, even a refused one. Silence past it makes the session ready to settle, for good.",
        script: |net| {
            net.configure(|config| config.heartbeat_ms = 60_000);
            net.wait(60_000);
            net.class(LAZY, net.anchor(B, 3).in_form(Form::Oversized));
            net.wait(60_000);
            let in_time = !net.host(A).is_ready_to_settle();
            net.wait(1);
            let directive = net.fixture.directive(20, false);
            in_time && net.host(A).is_ready_to_settle() && net.host(A).direct(directive).refuses
        },
    },
    Scene {
        id: "heartbeat", covers: &[31], subject: COURIER, true_under: EVERY,
        purpose: "The courier is reminded of each host that it has not written to for half the deadline.",
        script: |net| {
            net.configure(|config| config.heartbeat_ms = 60_000);
            let early = net.courier.wait(29_999);
            net.courier.send(5, None);
            early.is_empty() && net.courier.wait(1) == [0, 2, 3].map(|slot| Output::HeartbeatDue { slot })
        },
    },
    Scene {
        id: "cold-courier", covers: &[32, 34], subject: COURIER, true_under: &["hardened", "deployed"],
        purpose: "A cold courier omits at first. Later requests name a host, even if the first response is lost.",
        script: |net| {
            net.tips(3);
            let first = net.courier.send(1, None);
            net.run(2..=4);
            first.is_none() && net.exchange(TURN).sent.is_some_and(|sent| sent.originator.is_some())
        },
    },
    Scene {
        id: "cold-burst", covers: &[32], subject: COURIER, true_under: &["hardened", "deployed"],
        purpose: "A whole turn sent at once from cold is all Omits, and the next turn anchors.",
        script: |net| {
            net.tips(3);
            let sent = [1, 2, 3, 4].map(|nonce| net.courier.send(nonce, None));
            (1..=4).for_each(|nonce| drop(net.arrive(nonce, None)));
            sent.iter().all(Option::is_none) && net.run(8..=9).iter().all(|one| one.sent.is_some())
        },
    },
    Scene {
        id: "unsigned-carry", covers: &[34], subject: COURIER, true_under: UNMENDED,
        purpose: "A carried tip keeps its originator and time, and loses its signature.",
        script: |net| {
            net.tips(3);
            net.seed([B, C]);
            let tip = net.anchor(B, 3);
            net.wait(900);
            net.exchange(TURN).sent == Some(tip.unsigned())
        },
    },
    Scene {
        id: "lazy-once", covers: &[32, 33], subject: COURIER, true_under: UNMENDED,
        purpose: "Outside a turn a height goes once to each host that serves it. In a turn it goes again.",
        script: |net| {
            net.tips(3);
            net.seed([C, D]);
            let lost = net.courier.send(5, None).is_some();
            lost && [13, 21, 12, 17].map(|nonce| net.exchange(nonce).sent.is_some()) == [true, false, true, true]
        },
    },
    Scene {
        id: "higher-tip", covers: &[22, 33], subject: COURIER, true_under: UNMENDED,
        purpose: "One host's higher tip reaches the next host. A lower one from the same host is ignored.",
        script: |net| {
            net.tips(3);
            net.seed([C]);
            net.host(B).oracle(4, false);
            net.exchange(9);
            net.hand(B, net.anchor(B, 2));
            net.exchange(10).sent.is_some_and(|sent| sent.block.height == 4)
        },
    },
    Scene {
        id: "expired-tips", covers: &[22, 32], subject: COURIER, true_under: EVERY,
        purpose: "A tip older than F is neither observed nor carried.",
        script: |net| {
            net.tips(3);
            net.seed([B, C]);
            let observed = [60_000, 1].map(|ms| {
                net.wait(ms);
                net.observed()
            });
            observed == [Some(3), None] && net.courier.send(TURN, None).is_none()
        },
    },
    Scene {
        id: "held-request", covers: &[13], subject: HOST, true_under: EVERY,
        purpose: "A section that is held back for 70 s is stale.",
        script: |net| {
            net.tips(3);
            net.seed([B, C]);
            let section = net.courier.send(TURN, None);
            net.wait(70_000);
            net.arrive(TURN, section).reaction.class == Some(Invalid(StaleOrigin))
        },
    },
    Scene {
        id: "tip-times", covers: &[13, 21], subject: COURIER, true_under: HARDENED,
        purpose: "The courier drops a tip with no time, or one more than a clock skew ahead.",
        script: |net| {
            let timeless = Section { time: NO_TIME, ..net.anchor(D, 3) };
            [timeless, net.aged(D, 3, -1_001), net.aged(D, 3, -1_000)].map(|tip| net.hand(D, tip))
                == [Some(Dropped::BadTime), Some(Dropped::BadTime), None]
        },
    },
    Scene {
        id: "timeless-tips", covers: &[21, 22], subject: COURIER, true_under: UNMENDED,
        purpose: "A tip that was signed with no time is observed.",
        script: |net| {
            for host in [B, C] {
                net.hand(host, Section { time: NO_TIME, ..net.anchor(host, 3) });
            }
            net.observed() == Some(3)
        },
    },
    Scene {
        id: "evidence", covers: &[29], subject: COURIER, true_under: EVERY,
        purpose: "The courier shows an originator's signature for its cached height, and no other.",
        script: |net| {
            net.tips(3);
            net.seed([B]);
            let shown = [(B, 3), (B, 2), (C, 3)].map(|(host, height)| {
                let originator = net.fixture.address(host).into();
                net.courier.query(Input::Evidence { originator, height })
            });
            shown == [Some(net.fixture.evidence(net.anchor(B, 3))), None, None].map(|evidence| Reply::Evidence { evidence })
        },
    },
];
