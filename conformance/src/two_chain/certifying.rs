//! Boundary cases of tallies, certificates and finality.

use std::sync::Arc;

use quorate_adapter::two_chain::Output;
use quorate_core::two_chain::{Claim, Message};
use quorate_harness::two_chain::name;

use super::{
    forge::{made_up_id, spoil},
    stage::{Scene, Stage},
};

pub(super) const SCENES: &[Scene] = &[
    Scene::new("two-chain", "The third block makes the first one final.", two_chain),
    Scene {
        subject: None,
        ..Scene::new("observer", "An observer finalises, and signs nothing.", two_chain)
    },
    Scene::new("own-chain", "The same on an embedder's chain.", two_chain)
        .on(|forge| forge.foreign())
        .own_choice(),
    Scene::new(
        "late-qc-child",
        "A certified child with a late QC finalises nothing.",
        late_qc_child,
    ),
    Scene::new(
        "skipped-round",
        "A certified child that skips a round finalises nothing.",
        skipped_round,
    ),
    Scene::new("final-once", "A restarted node goes on from its last final block.", final_once)
        .own_choice(),
    Scene::new("tally", "Repeated, forged and strangers' votes do not count.", tally),
    Scene::new(
        "votes-before-block",
        "Votes count before their block is known.",
        votes_before_block,
    ),
    Scene::new("equivocation", "A second vote makes a proof, and does not count.", equivocation),
    Scene::new(
        "gossiped-qc",
        "A gossiped QC needs its block's round, and a quorum of good signatures.",
        gossiped_qc,
    ),
    Scene::new(
        "newest-usable-tc",
        "A leader takes the newest round that has a quorum of usable timeouts.",
        newest_tc,
    ),
    Scene::new("high-claim", "A high claim among the first timeouts of a round.", high_claim),
    Scene::new("binding", "Timeouts are bound once the head has activated the fork.", binding).on(
        |forge| {
            let time = forge.chain.start_of(forge.absolute(1));
            forge.with_chain(|chain| chain.binding_time = time)
        },
    ),
];

fn two_chain(stage: &mut Stage) {
    let first = stage.first();
    let second = stage.extend(&first);
    let third = stage.on(3, &second);
    stage.at(3).show(&third).finalises(true, &[&first]).covers(&[22, 25, 26]);
}

fn late_qc_child(stage: &mut Stage) {
    let first = stage.first();
    let late = stage.late_child(&first);
    stage.at(2).show(&late).votes(&late, true).covers(&[10, 15]);
    let third = stage.on(3, &late);
    stage
        .certify(&first)
        .at(3)
        .show(&third)
        .votes(&third, true)
        .finalises(false, &[])
        .covers(&[25]);
    let fifth = stage.on(5, &third);
    stage.at(5).show(&fifth).finalises(true, &[&first, &late]).covers(&[25, 26]);
}

fn skipped_round(stage: &mut Stage) {
    let first = stage.first();
    let third = stage.skipping(3, &first, 2);
    stage.at(3).show(&third).votes(&third, true).covers(&[15]);
    let fifth = stage.skipping(5, &third, 4);
    stage.at(5).show(&fifth).votes(&fifth, true).finalises(false, &[]).covers(&[25]);
}

fn final_once(stage: &mut Stage) {
    let first = stage.first();
    let second = stage.extend(&first);
    let third = stage.extend(&second);
    stage.restart().show(&first).show(&second).show(&third).finalises(false, &[]).covers(&[26]);
    let fifth = stage.on(5, &third);
    stage.at(5).show(&fifth).finalises(true, &[&second]).covers(&[25, 26]);
}

/// A timeout's claim shows from outside whether a block is certified.
fn tally(stage: &mut Stage) {
    let (first, at_once) = (stage.first(), stage.rules.follow_highest_qc);
    let second = stage.extend(&first);
    let mut forged = stage.forge.vote(3, &second);
    spoil(&mut forged.signature);
    let stranger = stage.forge.vote_for(4, stage.forge.claim(&second));
    stage.show_votes(&[1, 1], &second).hear(Message::Vote(forged)).hear(Message::Vote(stranger));
    stage.at(4).claims(3, 1).covers(&[19]);
    stage.show_votes(&[3], &second).finalises(at_once, &[&first]).covers(&[19, 25]);
    stage.at(5).claims(4, 2).covers(&[19, 22]);
}

fn votes_before_block(stage: &mut Stage) {
    let first = stage.first();
    let second = stage.on(2, &first);
    stage.at(2).certify(&second).finalises(false, &[]).covers(&[19, 25]);
    stage.show(&second).finalises(true, &[&first]).covers(&[19, 25]);
}

fn equivocation(stage: &mut Stage) {
    let first = stage.first();
    let twin = stage.forge.twin(&first, 1);
    let accusation = Output::Equivocation { voter: name(2), round: stage.forge.absolute(1) };
    stage.show_votes(&[2], &twin).show_votes(&[2, 3], &first);
    stage.require(stage.tape.outputs() == [accusation], "a proof");
    stage.covers(&[20]);
    stage.at(3).claims(2, 0).covers(&[20]);
}

fn gossiped_qc(stage: &mut Stage) {
    let first = stage.first();
    let (forge, claim) = (stage.forge.clone(), stage.forge.claim(&first));
    let first_bad = |signers| {
        let mut qc = forge.qc_by(claim, signers);
        spoil(&mut qc.signatures[0].1);
        Message::Qc(qc)
    };
    let misdated = forge.qc_by(Claim { round: claim.round + 1, ..claim }, &[1, 2, 3]);
    stage.hear(first_bad(&[1, 2, 3])).hear(Message::Qc(misdated)).at(3).claims(2, 0).covers(&[21]);
    stage.hear(first_bad(&[0, 1, 2, 3])).at(4).claims(3, 1).covers(&[21, 22]);
}

fn newest_tc(stage: &mut Stage) {
    let (common, mut other_form) = (Arc::clone(&stage.common), stage.forge.clone());
    let (held, newer) = (
        stage.forge.claim(&common),
        Claim { round: stage.forge.absolute(1), block: made_up_id(2) },
    );
    other_form.0.rules.unbound_timeouts ^= true;
    stage.supply().show_qc(&common).at(3).show_timeouts(&[1, 2], 1, held).show_timeouts(
        &[1, 2, 3],
        2,
        held,
    );
    // Round 3 stays short: a first timeout stands, and one of the other form is refused.
    stage.show_timeouts(&[1], 3, newer).show_timeouts(&[1, 2], 3, held);
    stage.hear(Message::Timeout(other_form.timeout(3, 3, held))).covers(&[23]);
    let tc = (!stage.rules.exact_timeout_round).then_some(2);
    stage.near_late_point(4, true).builds(true, &common, Some(&common), tc).covers(&[23, 24]);
}

fn high_claim(stage: &mut Stage) {
    let (common, first) = (Arc::clone(&stage.common), stage.first());
    let (low, high) = (stage.forge.claim(&common), stage.forge.claim(&first));
    stage.supply().at(4).show_timeouts(&[1], 3, high).show_timeouts(&[2], 3, low);
    stage.builds(false, &common, None, None).covers(&[24]);
    let usable = !stage.rules.frozen_timeouts;
    stage.show_timeouts(&[3], 3, low).builds(usable, &common, Some(&common), Some(3)).covers(&[24]);
}

fn binding(stage: &mut Stage) {
    let (first, binds) = (stage.on(1, &stage.common), !stage.rules.unbound_timeouts);
    let of_form = |bound| move |message: &Message| matches!(message, Message::Timeout(one) if one.bound == bound);
    stage.at(2).sends(None, &[2], of_form(false)).covers(&[5, 23]);
    stage.show(&first).at(3).sends(None, &[3], of_form(binds)).covers(&[5, 23]);
}
