//! A QC for another block, at each height around one that is to be voted for or made final.

use quorate_core::two_chain::{Claim, Message};

use super::{
    forge::made_up_id,
    stage::{Scene, Stage, short_gap},
};

pub(super) const SCENES: &[Scene] = &[
    Scene::new(
        "unstick-beside-qcs",
        "A block without a QC passes no QC from its parent's height up.",
        unstick,
    )
    .on(short_gap),
    Scene::new(
        "rival-of-child",
        "A QC for another block of the child's height finalises nothing.",
        |stage| finality(stage, 0),
    ),
    Scene::new(
        "rival-above-child",
        "A QC for an unknown block above the child finalises nothing.",
        |stage| finality(stage, 1),
    ),
];

/// The peers vote for a block that the node is never shown.
fn certify_rival(stage: &mut Stage, height: u32, round: u32) {
    let claim = Claim { round: stage.forge.absolute(round), block: made_up_id(height) };
    for voter in stage.peers() {
        stage.hear(Message::Vote(stage.forge.vote_for(voter, claim)));
    }
}

/// A restart makes the node forget each rival before the next.
fn unstick(stage: &mut Stage) {
    let first = stage.first();
    for (above_parent, round) in [(0, 6), (1, 7), (2, 9), (3, 10)] {
        let bare = stage.forge.carrying(round, &first, None, None);
        stage.at(round).restart().show(&first);
        certify_rival(stage, first.id().height() + above_parent, 2);
        stage.show(&bare).votes(&bare, false).covers(&[16]);
    }
    let (bare, allowed) = (stage.forge.carrying(11, &first, None, None), !stage.rules.no_unstick);
    stage.at(11).restart().show(&first).show(&bare).votes(&bare, allowed).covers(&[16]);
}

fn finality(stage: &mut Stage, above_child: u32) {
    let first = stage.first();
    let second = stage.extend(&first);
    certify_rival(stage, second.id().height() + above_child, 3);
    // Some rule sets look for finality only as a block is applied.
    let late = stage.late_child(&second);
    stage.at(3).show(&late).finalises(false, &[]).covers(&[22, 25]);
}
