//! What a node promises its host.

use quorate_core::two_chain::{Claim, Extension, Message, Rules};
use quorate_harness::{
    SymbolicKeys,
    two_chain::{
        BAD_PAYLOAD, Cluster, Faults, Forged, Label, Plan,
        scripts::{Script, on, set},
    },
};

use crate::Lone;

#[test]
fn a_rejected_payload_is_never_final() {
    // The Byzantine leader tries to carry the rejected block along under a late QC.
    let late = Forged { qc: Some(Label::first(2)), ..on(4, 3, None) };
    let script = Script::new(4, &[0], &[])
        .smooth(2)
        .faulty(3, Faults { bad_payload: true, ..Faults::default() });
    let cluster =
        script.forging(Faults::default(), &[late]).smooth(16).play(SymbolicKeys, Rules::HARDENED);
    let block = |round| cluster.network.world.pool.labelled(Label::first(round)).unwrap();
    assert_eq!(block(3).block.header().payload_root, BAD_PAYLOAD);
    assert!(!block(3).certified && !block(4).certified && cluster.is_final_after(8));
}

#[test]
fn a_node_that_was_away_catches_up_in_order() {
    let away = Faults { apart: set(&[3]), ..Faults::default() };
    let cluster =
        Script::new(4, &[], &[]).faulty(200, away).smooth(205).play(SymbolicKeys, Rules::HARDENED);
    assert!(cluster.is_final_after(200));
    assert_eq!(cluster.explain("finality_only_grows"), None);
}

#[test]
fn memory_stays_flat_over_100_000_rounds() {
    let mut cluster =
        Cluster::new(Script::new(4, &[], &[0]).testnet(SymbolicKeys, Rules::HARDENED), false);
    let mut largest_in = |rounds| {
        let size = |_| {
            cluster.play(&Plan::default());
            let held =
                cluster.network.honest_members().map(|(_, one)| one.host.machine.footprint());
            held.map(|held| held.blocks + held.qcs + held.votes + held.timeouts).max()
        };
        (0..rounds).filter_map(size).max()
    };
    assert_eq!(largest_in(100), largest_in(99_900));
    assert!(cluster.is_final_after(99_990));
}

#[test]
fn memory_stays_flat_under_floods() {
    let mut lone = Lone::new(Rules::HARDENED);
    lone.enter(4);
    let (common, qc) =
        (lone.common(), Extension::Qc(lone.net.qc(&lone.common(), lone.net.honest())));
    for round in 1..5_000 {
        for variant in 0..2 {
            lone.hear(Message::Vote(
                lone.net.vote(0, &lone.net.block(round, common.id(), Vec::new(), variant)),
            ));
        }
        lone.hear(Message::Timeout(lone.net.timeout(0, round, Claim::NONE)));
        for led in [4, 8] {
            lone.show(&lone.net.block(
                led,
                common.id(),
                vec![Extension::Version(round), qc.clone()],
                0,
            ));
        }
    }
    let held = lone.node.footprint();
    assert_eq!(
        held.blocks,
        1 + 4 + 4,
        "the final one, and four each of this round and an early one"
    );
    assert!(held.votes < 80 && held.timeouts < 80, "{held:?}");
}
