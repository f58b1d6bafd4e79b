//! The 13 rows of the document's attack model, each with the defence that it claims.

use quorate_core::height_sync::{Dropped, Request, Trust};
use quorate_spec::height_sync::{Answer::*, Class::*, Form, Reason::*, Section, Verdict};

use super::*;

#[rustfmt::skip]
pub(super) const SCENES: &[Scene] = &[
    Scene {
        id: "attack-1", covers: &[17, 25, 29], subject: HOST, true_under: SPECIFIED,
        purpose: "A host's false block is no quorum, fails its deferred check, and convicts it.",
        script: |net| {
            let lie = net.anchor(D, 4).faked();
            net.tip(3);
            net.hand(D, lie);
            net.class(TURN, lie);
            let (answer, failures) = (net.host(A).ask(4), net.tip(4).deferred_failures);
            let verdict = net.fixture.judge(lie.unsigned(), net.courier.evidence(lie).as_ref(), true);
            (answer, failures, verdict) == (Pending, 1, Verdict::Originator)
        },
    },
    Scene {
        id: "attack-2", covers: &[13, 28], subject: HOST, true_under: EVERY,
        purpose: "An old section is stale, and held against its carrier. An age of exactly F passes.",
        script: |net| {
            net.tip(3);
            let classes = [300_000, 60_001, 60_000].map(|age| net.class(LAZY, net.aged(B, 3, age)));
            classes == [Invalid(StaleOrigin), Invalid(StaleOrigin), ValidLazyAnchor].map(Some)
                && net.rows()[0].trust == Trust::DisputeCarrier
        },
    },
    Scene {
        id: "attack-3", covers: &[14, 16, 28], subject: HOST, true_under: SPECIFIED,
        purpose: "A carrier that removes the originator owns the claim.",
        script: |net| {
            net.tip(3);
            let own = Section { originator: None, ..net.anchor(B, 3).unsigned() };
            [own, own.faked()].map(|one| net.class(LAZY, one)) == [ValidAnchor, DisputeCarrier].map(Some)
                && net.rows()[1].trust == Trust::DisputeCarrier
        },
    },
    Scene {
        id: "attack-4", covers: &[17, 28], subject: HOST, true_under: EVERY,
        purpose: "A swapped hash is stored as sent, makes no quorum, and is reported once the oracle has the block.",
        script: |net| {
            net.tip(3);
            let swapped = net.anchor(B, 4).faked().unsigned();
            net.class(TURN, swapped);
            net.rows()[0].block == Some(net.fixture.block_ref(swapped.block))
                && net.host(A).ask(4) == Pending
                && net.tip(4).reports() != net.forge(A, LAZY, None).reports()
        },
    },
    Scene {
        id: "attack-5", covers: &[21, 28], subject: COURIER, true_under: EVERY,
        purpose: "A tip with one flipped bit of signature is dropped, and leaves no row. Good ones are cached.",
        script: |net| {
            let mut flipped = net.fixture.response(net.anchor(D, 4));
            flipped.signature.0[5] ^= 1;
            let dropped = net.courier.seeded(D, flipped);
            net.tips(3);
            net.seed([B, C]);
            let rows = [D, B].map(|host| net.rows_of(COURIER, net.fixture.address(host).into()).len());
            (dropped, rows, net.observed()) == (Some(Dropped::OriginSigInvalid), [0, 1], Some(3))
        },
    },
    Scene {
        id: "attack-6", covers: &[12], subject: HOST, true_under: SPECIFIED,
        purpose: "An Anchor more than D ahead needs a proof, whoever signed it. One within D does not.",
        script: |net| {
            net.tip(3);
            let far = net.anchor(B, 6);
            [far, Section { originator: None, ..far }, net.anchor(B, 5)].map(|one| net.class(TURN, one))
                == [Invalid(StrongRequired), Invalid(StrongRequired), ValidAnchor].map(Some)
        },
    },
    Scene {
        id: "attack-7", covers: &[15, 30], subject: HOST, true_under: SPECIFIED,
        purpose: "A light block with one flipped bit is invalid, and is not cached.",
        script: |net| {
            net.tip(3);
            let mut section = net.fixture.request(net.anchor(B, 6).in_form(Form::Strong));
            let middle = section.light_block.0.len() / 2;
            section.light_block.0[middle] ^= 1;
            let request = Request { nonce: LAZY, section: Some(section), ..Request::default() };
            net.host(A).request(request).class == Some(Invalid(ProofInvalid))
                && net.actor(HOST).query(Input::LightBlock { height: 6 }) == Reply::LightBlock { bytes: None }
        },
    },
    Scene {
        id: "attack-8", covers: &[15], subject: HOST, true_under: SPECIFIED,
        purpose: "With the epoch check, a validator set proves only its own heights.",
        script: |net| {
            net.configure(|config| (config.check_epochs, config.pins[0].last_height) = (true, 6));
            net.tip(3);
            [6, 7].map(|height| net.class(LAZY, net.anchor(B, height).in_form(Form::Strong)))
                == [ValidStrong, Invalid(ProofInvalid)].map(Some)
        },
    },
    Scene {
        id: "attack-9", covers: &[19, 23], subject: HOST, true_under: EVERY,
        purpose: "While the feed is dead, responses are Omits and queries are stale. Then Anchors resume.",
        script: |net| {
            net.tip(3);
            net.host(A).feed_down();
            let (dead, answer) = (net.forge(A, TURN, Some(net.anchor(B, 3))), net.host(A).ask(3));
            net.tip(3);
            (dead.responds(), dead.missed, dead.response, answer) == (true, true, None, Stale)
                && net.forge(A, 16, Some(net.anchor(B, 3))).response.is_some()
        },
    },
    Scene {
        id: "attack-10", covers: &[21, 28], subject: COURIER, true_under: EVERY,
        purpose: "A host's two hashes for one height both stay in the audit ring.",
        script: |net| {
            let (one, other) = (net.anchor(D, 3), net.anchor(D, 3).faked());
            let dropped = [one, other].map(|section| net.hand(D, section));
            let rows = net.rows_of(COURIER, net.fixture.address(D).into());
            let blocks = [one, other].map(|section| Some(net.fixture.block_ref(section.block)));
            dropped == [None, None] && rows.into_iter().map(|row| row.block).eq(blocks)
        },
    },
    Scene {
        id: "attack-11", covers: &[8, 11, 28], subject: HOST, true_under: &["hardened", "deployed"],
        purpose: "An Omit in a forced turn is marked, and the response still anchors.",
        script: |net| {
            net.tip(3);
            let directive = Some(net.fixture.directive(LAZY, false));
            let reaction = net.host(A).request(Request { nonce: LAZY, directive, ..Request::default() });
            net.rows()[0].trust == Trust::ForceRequestAnchorMissing && reaction.response.is_some()
        },
    },
    Scene {
        id: "attack-12", covers: &[15], subject: HOST, true_under: SPECIFIED,
        purpose: "An old light block is valid but stale, and moves nothing.",
        script: |net| {
            net.configure(|config| config.max_lag_blocks = 2);
            net.tip(5);
            let old = net.class(LAZY, net.anchor(B, 2).in_form(Form::Strong));
            (old, net.actor(HOST).query(Input::Proven)) == (Some(ValidStale), Reply::Proven { header: None })
                && net.class(LAZY, net.anchor(B, 3).in_form(Form::Strong)) == Some(ValidStrong)
        },
    },
    Scene {
        id: "attack-13", covers: &[19, 25], subject: HOST, true_under: SPECIFIED,
        purpose: "In a long gap between blocks, Anchors give the tip's age, and a quorum still confirms.",
        script: |net| {
            net.tip(3);
            let ages = [10_000, 2_000].map(|ms| {
                net.wait(ms);
                net.host(A).seed().response.map(|response| response.tip_age_ms)
            });
            net.votes(&[B, C], 3);
            ages == [Some(0), Some(12_000)] && net.host(A).ask(3) == Confirmed
        },
    },
];
