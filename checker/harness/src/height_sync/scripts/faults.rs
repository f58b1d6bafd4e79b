//! Faults of the documented and the deployed rules. A script says whether its fault shows.

use quorate_core::height_sync::{Binding, Request};
use quorate_spec::height_sync::{
    Answer::Confirmed, Class::*, Form, NO_TIME, Reason::*, Section, Verdict,
};

use super::*;
use crate::MendIs;

pub struct Fault {
    pub scene: Scene,
    pub mend: Option<(&'static str, bool)>,
    pub mend_is: MendIs,
}

const fn mended(switch: &'static str, scene: Scene) -> Fault {
    Fault { scene, mend: Some((switch, true)), mend_is: MendIs::Both }
}

const fn as_built(scene: Scene) -> Fault {
    Fault { scene, mend: Some(("as_built_pipeline", false)), mend_is: MendIs::Both }
}

#[rustfmt::skip]
pub const FAULTS: &[Fault] = &[
    mended("signed_votes", Scene {
        id: "p1-named-hosts", covers: &[14, 25], subject: HOST, true_under: UNMENDED,
        purpose: "Three unsigned Anchors name B, C and D, and A confirms their height.",
        script: |net| {
            net.tip(3);
            for host in [B, C, D] {
                net.class(LAZY, net.anchor(host, 4).unsigned());
            }
            net.tip(4);
            net.host(A).ask(4) == Confirmed
        },
    }),
    mended("one_hash", Scene {
        id: "p2-mixed-hashes", covers: &[25], subject: COURIER, true_under: UNMENDED,
        purpose: "Three votes for one height confirm it, though their hashes differ.",
        script: |net| {
            net.tips(3);
            net.seed([B, C]);
            net.hand(D, net.anchor(D, 3).faked());
            net.courier.ask(3) == Confirmed
        },
    }),
    mended("one_hash", Scene {
        id: "p2-answers-in-turn", covers: &[25], subject: COURIER, true_under: UNMENDED,
        purpose: "The hosts answer a block apart. A courier that counts them together confirms a false block.",
        script: |net| {
            net.hand(D, net.anchor(D, 3).faked());
            for (host, tip) in [(B, 4), (C, 5)] {
                net.tips(tip);
                net.seed([host]);
            }
            net.courier.confirmed().is_some_and(|block| block.fake)
        },
    }),
    mended("strict_time", Scene {
        id: "p3-future-time", covers: &[13], subject: HOST, true_under: UNMENDED,
        purpose: "An Anchor dated an hour ahead is fresh.",
        script: |net| {
            net.tip(3);
            net.class(TURN, net.aged(B, 3, -3_600_000)) == Some(ValidAnchor)
        },
    }),
    mended("signed_votes", Scene {
        id: "p3-new-date", covers: &[13, 14], subject: HOST, true_under: UNMENDED,
        purpose: "The courier puts a new date on old Anchors, and they count.",
        script: |net| {
            net.tip(3);
            for host in [B, C, D] {
                let mut section = net.fixture.request(net.aged(host, 3, 300_000));
                section.origin_ms += 300_000;
                net.host(A).request(Request { nonce: LAZY, section: Some(section), ..Request::default() });
            }
            net.host(A).ask(3) == Confirmed
        },
    }),
    Fault { mend: Some(("strict_time", true)), mend_is: MendIs::Enough, scene: Scene {
        id: "p3-no-time", covers: &[13, 18], subject: HOST, true_under: DEPLOYED,
        purpose: "A carried Anchor with no time never expires.",
        script: |net| {
            net.tip(3);
            net.class(2, Section { time: NO_TIME, ..net.anchor(B, 4) }) != Some(Invalid(StaleOrigin))
        },
    }},
    mended("strict_time", Scene {
        id: "p3-aged-from-receipt", covers: &[24], subject: HOST, true_under: UNMENDED,
        purpose: "A vote that arrives 59 s old still counts a minute later.",
        script: |net| {
            net.tip(3);
            net.class(LAZY, net.aged(B, 3, 59_000));
            net.wait(30_000);
            net.class(LAZY, net.anchor(C, 3));
            net.wait(30_000);
            net.tip(4);
            net.votes(&[D], 3);
            net.host(A).ask(3) == Confirmed
        },
    }),
    mended("newest_tip", Scene {
        id: "old-tip-again", covers: &[21], subject: COURIER, true_under: UNMENDED,
        purpose: "A host answers with another's old Anchor, and the courier loses the fresh one.",
        script: |net| {
            net.tips(3);
            net.seed([B, C]);
            net.hand(D, net.aged(B, 3, 300_000));
            net.hand(D, net.aged(C, 3, 300_000));
            net.observed().is_none()
        },
    }),
    mended("vouched_tip", Scene {
        id: "p4-huge-height", covers: &[22, 32], subject: COURIER, true_under: UNMENDED,
        purpose: "One host signs a huge height, which the courier observes and carries.",
        script: |net| {
            net.tips(3);
            net.seed([B, C]);
            net.hand(D, net.anchor(D, 1 << 40).faked());
            let carried = [TURN, LAZY, 16, 20].map(|nonce| net.exchange(nonce).sent);
            net.observed() != Some(3) && carried.iter().flatten().any(|sent| sent.block.fake)
        },
    }),
    mended("signed_votes", Scene {
        id: "p5-overwritten-blob", covers: &[29, 34], subject: COURIER, true_under: UNMENDED,
        purpose: "A host signs a false block and then a true one. Its carrier loses the dispute.",
        script: |net| {
            net.tips(3);
            net.hand(B, net.anchor(B, 3).faked());
            net.seed([C]);
            let claim = net.exchange(LAZY).sent;
            net.hand(B, net.anchor(B, 4));
            let originator = net.fixture.address(B).into();
            net.courier.query(Input::Evidence { originator, height: 3 });
            let judge = |claim| net.fixture.judge(claim, net.courier.evidence(claim).as_ref(), true);
            claim.map(judge) != Some(Verdict::Originator)
        },
    }),
    mended("signed_votes", Scene {
        id: "p6-blamed-at-once", covers: &[14, 16], subject: HOST, true_under: DOCUMENTED,
        purpose: "A false hash in B's name is a dispute with B.",
        script: |net| {
            net.tip(3);
            net.class(TURN, net.anchor(B, 3).faked().unsigned()) == Some(DisputeOriginator)
        },
    }),
    mended("exact_evidence", Scene {
        id: "p6-true-blob", covers: &[16, 29], subject: HOST, true_under: UNMENDED,
        purpose: "B's signature of the true block convicts it of a false hash at that height.",
        script: |net| {
            net.tip(3);
            let (truth, claim) = (net.anchor(B, 3), net.anchor(B, 3).faked().unsigned());
            net.class(TURN, claim);
            net.fixture.judge(claim, Some(&net.fixture.evidence(truth)), true) == Verdict::Originator
        },
    }),
    mended("roster_only", Scene {
        id: "p7-throwaway-key", covers: &[14, 21], subject: COURIER, true_under: UNMENDED,
        purpose: "A tip signed by a key that is no host's is cached.",
        script: |net| net.hand(D, net.anchor(STRANGER, 3).faked()).is_none(),
    }),
    mended("bind_chain", Scene {
        id: "p7-other-chain", covers: &[6, 21], subject: COURIER, true_under: UNMENDED,
        purpose: "What a host signed for another chain is cached.",
        script: |net| {
            let mut section = net.fixture.response(net.anchor(B, 3).faked());
            let digest = Binding::under(net.fixture.session.rules, "another").digest(&section);
            section.signature = net.fixture.keys.sign(B, &digest);
            net.courier.seeded(D, section).is_none()
        },
    }),
    mended("serve_omit", Scene {
        id: "p8-cold-start", covers: &[11, 32], subject: HOST, true_under: DOCUMENTED,
        purpose: "Without the seed call, a courier never gets its first Anchor.",
        script: |net| {
            net.tips(3);
            net.run(1..=16).iter().all(|exchange| exchange.reaction.response.is_none())
        },
    }),
    mended("band_ahead_only", Scene {
        id: "p9-idle-user", covers: &[12], subject: HOST, true_under: DOCUMENTED,
        purpose: "After 15 idle seconds a fresh tip is outside the band, and there is no proof.",
        script: |net| {
            net.tips(2);
            net.seed([B, C]);
            net.wait(15_000);
            net.tips(5);
            net.exchange(TURN).reaction.class == Some(Invalid(StrongRequired))
        },
    }),
    mended("carry_margin", Scene {
        id: "p9-aged-in-flight", covers: &[34], subject: COURIER, true_under: UNMENDED,
        purpose: "A tip that leaves at the age of F arrives stale.",
        script: |net| {
            net.tips(3);
            net.seed([B, C]);
            net.wait(60_000);
            let section = net.courier.send(TURN, None);
            net.wait(1);
            net.arrive(TURN, section).reaction.class == Some(Invalid(StaleOrigin))
        },
    }),
    as_built(Scene {
        id: "p10-overwritten-claim", covers: &[17, 18], subject: HOST, true_under: DEPLOYED,
        purpose: "A second claim ahead of the tip hides a false first one.",
        script: |net| {
            net.tip(3);
            net.class(LAZY, net.anchor(B, 4).faked());
            net.votes(&[C], 4);
            !net.tip(4).reports() && !net.forge(A, LAZY, None).reports()
        },
    }),
    as_built(Scene {
        id: "p10-skipped-height", covers: &[17, 18], subject: HOST, true_under: DEPLOYED,
        purpose: "A false claim goes unchecked if the tip skips its height.",
        script: |net| {
            net.tip(3);
            net.class(LAZY, net.anchor(B, 4).faked());
            !net.tip(5).reports() && !net.forge(A, LAZY, None).reports()
        },
    }),
    as_built(Scene {
        id: "p10-known-height", covers: &[16, 18], subject: HOST, true_under: DEPLOYED,
        purpose: "A false claim at or below the tip is never compared.",
        script: |net| {
            net.tip(4);
            let reported = [4, 3].map(|height| net.forge(A, LAZY, Some(net.anchor(B, height).faked())));
            !reported.iter().any(Reaction::reports) && !net.forge(A, LAZY, None).reports()
        },
    }),
    mended("high_water", Scene {
        id: "p11-unasked-height", covers: &[23, 27], subject: HOST, true_under: UNMENDED,
        purpose: "Once the votes expire, a height below a confirmed one is not confirmed.",
        script: |net| {
            net.tip(3);
            net.votes(&[B, C, D], 3);
            net.host(A).ask(3);
            net.wait(60_001);
            net.host(A).ask(3) == Confirmed && net.host(A).ask(2) != Confirmed
        },
    }),
    mended("spread_votes", Scene {
        id: "p12-level-hosts", covers: &[32, 33], subject: COURIER, true_under: UNMENDED,
        purpose: "With all hosts at one height, only one's tip is carried, and none confirms.",
        script: |net| {
            net.tips(3);
            net.seed([A, B, C, D]);
            (TURN..30).step_by(4).for_each(|nonce| drop(net.exchange(nonce)));
            net.host(A).ask(3) != Confirmed
        },
    }),
    Fault { mend: None, mend_is: MendIs::Both, scene: Scene {
        id: "p13-frozen-oracle", covers: &[19, 34], subject: COURIER, true_under: EVERY,
        purpose: "A frozen oracle's hour-old tip is carried as fresh, without the age that its host gave.",
        script: |net| {
            net.tips(3);
            net.wait(3_600_000);
            net.seed([B, C]);
            net.courier.send(TURN, None).is_some_and(|sent| sent.tip_age_ms == 0)
        },
    }},
    mended("upgrade_turn", Scene {
        id: "p14-dropped-demand", covers: &[8, 12], subject: HOST, true_under: UNMENDED,
        purpose: "A demand for Strong is dropped while a plain forced turn is open.",
        script: |net| {
            net.tip(3);
            for directive in [net.fixture.directive(10, false), net.fixture.directive(11, true)] {
                net.host(A).direct(directive);
            }
            net.class(LAZY, net.anchor(B, 3)) == Some(ValidAnchor)
        },
    }),
    mended("expiring_pins", Scene {
        id: "p15-retired-set", covers: &[15], subject: HOST, true_under: DOCUMENTED,
        purpose: "A validator set that has left the chain, and is still pinned, proves any height.",
        script: |net| {
            net.configure(|config| config.pins[0].last_height = 3);
            net.tip(3);
            net.class(LAZY, net.anchor(B, 1_000).in_form(Form::Strong)) == Some(ValidStrong)
        },
    }),
];
