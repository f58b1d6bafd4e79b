//! Faults that VIZ, or a protocol like it, has had in public. Each must have the right outcome.

use std::sync::Arc;

use quorate_core::two_chain::{Chain, Extension, Input, Message, Rules};
use quorate_harness::{
    SymbolicKeys,
    two_chain::{
        Faults, Forged, Label,
        scripts::{Script, on, set},
    },
};

use crate::{Lone, built, claimed, voted};

const CURRENT: [Rules; 2] = [Rules::DOCUMENTED, Rules::HARDENED];

/// What the node builds in round 9, on an uncertified head of round 2 and with one TC.
fn builds_with_tc(rules: Rules, tc_round: u32) -> Option<Arc<quorate_core::two_chain::Block>> {
    let mut lone = Lone::new(rules);
    lone.receive(&lone.child(2, &lone.common(), None));
    lone.enter(8);
    lone.hear_timeouts(tc_round);
    (lone.builds, lone.now) = (true, lone.net.start_of(9) + 400);
    built(&lone.give(Input::Tick))
}

#[test]
fn an_older_tc_gets_the_chain_going() {
    assert!(CURRENT.iter().all(|rules| builds_with_tc(*rules, 4).is_some()));
    assert!(
        builds_with_tc(Rules::HF16_LAUNCH, 4).is_none()
            && builds_with_tc(Rules::HF16_LAUNCH, 8).is_some()
    );
}

#[test]
fn a_certified_head_is_gossiped_from_its_second_round_on() {
    for (rules, first) in
        [(Rules::DOCUMENTED, Some(2)), (Rules::HARDENED, Some(2)), (Rules::HF16_LAUNCH, None)]
    {
        let mut lone = Lone::new(rules);
        assert_eq!(
            (1..9)
                .find(|&round| lone.enter(round).iter().any(|sent| matches!(sent, Message::Qc(_)))),
            first
        );
    }
}

#[test]
fn a_producer_returns_to_a_certified_sibling() {
    for rules in CURRENT {
        let mut lone = Lone::new(rules);
        let (first, second) =
            (lone.child(2, &lone.common(), None), lone.child(4, &lone.common(), Some(3)));
        lone.receive(&first);
        lone.receive(&second);
        lone.certify(&first);
        (lone.builds, lone.now) = (true, lone.net.start_of(5) + 400);
        assert_eq!(built(&lone.give(Input::Tick)).unwrap().header().previous, first.id());
    }
}

#[test]
fn nodes_split_between_twins_converge() {
    let twins = [&[1, 2, 3][..], &[4, 5, 6]].map(|to| Forged {
        to: set(to),
        votes_to: set(&[]),
        ..on(7, 6, None)
    });
    let script = Script::new(7, &[0], &[])
        .smooth(6)
        .forging(Faults::default(), &twins)
        .faulty(20, Faults::default());
    for rules in CURRENT {
        let cluster = script.play(SymbolicKeys, rules);
        assert!(
            cluster.network.world.pool.labelled(Label { round: 7, twin: 1 }).is_some()
                && cluster.is_final_after(7)
        );
    }
}

#[test]
fn a_late_qc_child_finalises_nothing() {
    for rules in CURRENT {
        let mut lone = Lone::new(rules);
        let parent = lone.child(1, &lone.common(), None);
        let late = lone.block(2, &parent, &lone.common(), None);
        let next = lone.child(3, &late, None);
        for block in [&parent, &late, &next] {
            assert!(voted(&lone.receive(block)) || *block == parent);
            assert_eq!(*lone.node.last_final(), lone.common());
            lone.certify(block);
        }
        lone.receive(&lone.child(4, &next, None));
        assert_eq!(*lone.node.last_final(), late, "a real 2-chain above makes both final");
    }
}

#[test]
fn the_block_that_activates_binding_is_not_dropped() {
    for rules in CURRENT {
        // The lone node's clock leaps to the unstick gap.
        let rules = quorate_core::two_chain::Rules { doubt_clock: false, ..rules };
        let mut net = Script::new(4, &[], &[]).testnet(SymbolicKeys, rules);
        net.chain = Arc::new(Chain {
            binding_time: (net.start_of(2) / 1_000) as u32,
            ..(*net.chain).clone()
        });
        let mut lone = Lone::on(net);
        let activating = lone.child(2, &lone.common(), None);
        lone.receive(&activating);
        lone.enter(8);
        lone.hear_timeouts(7);
        assert!(lone.node.footprint().timeouts >= 3);
        (lone.builds, lone.now) = (true, lone.net.start_of(9) + 400);
        assert_eq!(built(&lone.give(Input::Tick)), None);
        assert_eq!(
            built(&lone.enter(65)).unwrap().header().previous,
            activating.id(),
            "unstick gets past it"
        );
    }
}

#[test]
fn a_higher_round_replaces_the_qc_of_a_height() {
    let mut lone = Lone::new(Rules::DOCUMENTED);
    let (first, rebuilt) =
        (lone.child(2, &lone.common(), None), lone.child(4, &lone.common(), Some(3)));
    [&first, &rebuilt, &first].into_iter().for_each(|block| lone.certify(block));
    assert_eq!(
        lone.node.qcs().map(|qc| qc.block).collect::<Vec<_>>(),
        [lone.common().id(), rebuilt.id()]
    );
}

#[test]
fn a_timeout_claims_the_qc_not_the_tc() {
    for rules in CURRENT {
        let mut lone = Lone::new(rules);
        lone.receive(&lone.child(3, &lone.common(), Some(2)));
        assert_eq!(
            (4..30).find_map(|round| claimed(&lone.enter(round))),
            Some(lone.claim(&lone.common()))
        );
    }
}

#[test]
fn the_wait_grows_to_its_cap() {
    let wait = |round: u32| {
        let mut lone = Lone::new(Rules::DOCUMENTED);
        lone.receive(&lone.child(round, &lone.common(), None));
        (1..).find(|wait| claimed(&lone.enter(round + 1 + wait)).is_some()).unwrap()
    };
    assert_eq!([1, 2, 3, 4, 7, 8, 40].map(wait), [1, 2, 2, 4, 4, 8, 8]);
}

#[test]
fn a_higher_rank_replaces_the_head() {
    let mut lone = Lone::new(Rules::DOCUMENTED);
    let common = lone.common();
    let [first, ranked, lower] =
        [(2, None), (4, Some(3)), (6, Some(1))].map(|(round, tc)| lone.child(round, &common, tc));
    let head_after = |block| {
        lone.receive(block);
        lone.node.head().id()
    };
    assert_eq!([&first, &ranked, &lower].map(head_after), [first.id(), ranked.id(), ranked.id()]);

    let mut made_up = lone.child(7, &common, Some(6)).header().extensions.clone();
    let Extension::Tc(tc) = &mut made_up[1] else { panic!("the TC comes second") };
    tc.votes[0].2.0[5] ^= 1;
    lone.receive(&lone.net.block(7, common.id(), made_up, 0));
    assert_eq!(*lone.node.head(), ranked, "an unverified rank counts for nothing");
}

#[test]
fn a_late_qc_head_is_dropped_with_its_parent() {
    for rules in CURRENT {
        let mut lone = Lone::new(rules);
        let parent = lone.child(1, &lone.common(), None);
        lone.receive(&parent);
        lone.receive(&lone.block(2, &parent, &lone.common(), None));
        lone.enter(4);
        lone.hear_timeouts(4);
        lone.builds = true;
        assert_eq!(built(&lone.enter(5)).unwrap().header().previous, lone.common().id());
    }
}

#[test]
fn a_lost_vote_is_sent_again() {
    let mut lone = Lone::new(Rules::HARDENED);
    assert!(voted(&lone.receive(&lone.child(2, &lone.common(), None))));
    let repeats: Vec<_> = (3..100).filter(|&round| voted(&lone.enter(round))).collect();
    assert_eq!(repeats, [3, 5, 9, 17, 25, 33, 41, 49]);
}

#[test]
fn the_lock_outlasts_timeouts_and_a_restart() {
    for (rules, keeps) in [(Rules::HARDENED, true), (Rules::DOCUMENTED, false)] {
        let mut lone = Lone::new(rules);
        let locked = lone.child(2, &lone.common(), None);
        lone.receive(&locked);
        assert!(voted(&lone.receive(&lone.child(3, &locked, None))));
        (4..7).for_each(|round| _ = lone.enter(round));
        lone.restart();
        assert_eq!(claimed(&lone.enter(7)).unwrap() == lone.claim(&locked), keeps);
    }
}

#[test]
fn a_restarted_node_neither_signs_an_old_round_nor_waits_in_one() {
    for rules in CURRENT {
        let mut lone = Lone::new(rules);
        assert!(claimed(&lone.enter(3)).is_some());
        lone.restart();
        assert!(!voted(&lone.show(&lone.child(2, &lone.common(), None))), "round 2 was timed out");
        assert!(voted(&lone.receive(&lone.child(4, &lone.common(), Some(3)))));
    }
}

#[test]
fn a_skipped_round_finalises_nothing() {
    for rules in CURRENT {
        let mut lone = Lone::new(rules);
        let mut parent = lone.common();
        for round in [2, 4, 6, 8] {
            parent = lone.child(round, &parent, None);
            lone.receive(&parent);
            lone.certify(&parent);
        }
        assert_eq!((lone.node.head(), lone.node.last_final()), (&parent, &lone.common()));
    }
}
