//! Boundary cases of what a node accepts and signs.

use std::sync::Arc;

use quorate_adapter::{signature_session::StorageMode, two_chain::Input};
use quorate_core::{
    bytes::Bytes,
    two_chain::{Claim, Extension, Message},
};

use super::{
    forge::{made_up_id, respell, spoil, with_signature},
    stage::{PEER, Scene, Stage, short_gap},
};

pub(super) const SCENES: &[Scene] = &[
    Scene::new("one-vote-a-round", "A twin gets no vote, before a restart or after it.", one_vote),
    Scene::new(
        "write-first",
        "A vote waits for its write, and a failed write gives none.",
        write_first,
    ),
    Scene::new("write-lands", "A write that lands in a crash binds the node.", |stage| {
        crash(stage, true)
    }),
    Scene::new("write-lost", "A write that is lost in a crash binds nobody.", |stage| {
        crash(stage, false)
    }),
    Scene::new("own-block", "Whether a producer votes for its own block.", own_block).of(1),
    Scene::new(
        "invalid-blocks",
        "No invalid block gets a vote, or uses up the round.",
        invalid_blocks,
    ),
    Scene::new("invalid-tc", "A block with a bad TC gets no vote.", invalid_tc),
    Scene::new(
        "respelled-block",
        "A relay changes a block's id by respelling its signature.",
        respelled,
    ),
    Scene::new(
        "malformed",
        "A body with a byte after it, or of another type, is dropped.",
        malformed,
    )
    .own_choice(),
    Scene::new("anchor", "The anchor's child needs no QC.", anchor).of(3).on(|forge| {
        forge.with_chain(|chain| {
            (chain.anchor_time, chain.anchor_round) =
                (chain.anchor_time + 1, chain.anchor_round + 1)
        })
    }),
    Scene::new("gap-of-one", "One round may be skipped without a TC.", gap_of_one),
    Scene::new(
        "gap-with-rival",
        "That is not so beside a QC of a higher round at the parent's height.",
        gap_with_rival,
    ),
    Scene::new("gap-of-two", "Two rounds may be skipped only with a TC.", gap_of_two),
    Scene::new("older-tc", "A TC for an earlier skipped round.", older_tc),
    Scene::new(
        "unstick",
        "A block without a QC, just before the gap has passed and just after.",
        unstick,
    )
    .on(short_gap),
    Scene::new(
        "unstick-past-qc",
        "A block without a QC does not pass a QC that the node holds.",
        unstick_past_qc,
    )
    .on(short_gap),
    Scene::new("lock", "The lock outlasts a restart, and yields to a later TC.", lock),
    Scene::new("timeout-ends-round", "No vote follows a timeout of its round.", timeout_ends_round),
    Scene::new(
        "quiet-child",
        "A quiet child gets a vote only from a node that has signed nothing since its parent.",
        quiet_child,
    )
    .own_choice(),
];

/// Beats begin in rounds 18 and 25.
fn quiet_child(stage: &mut Stage) {
    if !stage.rules.quiet_child {
        let marked = stage.quiet_child(1, &stage.common);
        stage.at(1).show(&marked).votes(&marked, false).covers(&[27]);
        stage.first();
        return;
    }
    let first = stage.slow_down();
    let (too_late, parent) = (stage.quiet_child(18, &first), stage.skipping(18, &first, 15));
    stage.at(18).show(&too_late).votes(&too_late, false).covers(&[27]);
    stage.show(&parent).votes(&parent, true).certify(&parent).covers(&[]);
    let (unmarked, child) = (stage.on(25, &parent), stage.quiet_child(25, &parent));
    stage.at(25).show(&unmarked).votes(&unmarked, false).covers(&[15]);
    stage.show(&child).votes(&child, true).covers(&[27]);
    stage.certify(&child).finalises(true, &[&first, &parent]).covers(&[25, 27]);
}

fn one_vote(stage: &mut Stage) {
    let first = stage.first();
    let twin = stage.forge.twin(&first, 1);
    stage.show(&twin).votes(&twin, false).covers(&[14]);
    stage.restart().show(&twin).votes(&twin, false).covers(&[14]);
    stage.extend(&twin);
}

pub(super) fn storage(stage: &mut Stage, mode: StorageMode) -> &mut Stage {
    stage.give(Input::Storage { mode })
}

fn write_first(stage: &mut Stage) {
    let first = stage.on(1, &stage.common);
    storage(stage, StorageMode::Hold).at(1).show(&first).votes(&first, false).covers(&[14]);
    storage(stage, StorageMode::Work).votes(&first, true).covers(&[14]);
    let second = stage.on(2, &first);
    storage(stage.at(2), StorageMode::Fail).show(&second).votes(&second, false).covers(&[14]);
    stage.restart().show(&first).show(&second).votes(&second, true).covers(&[14]);
}

fn crash(stage: &mut Stage, lands: bool) {
    let first = stage.on(1, &stage.common);
    let twin = stage.forge.twin(&first, 1);
    storage(stage, StorageMode::Hold).at(1).show(&first).votes(&first, false).covers(&[14]);
    stage.tape.restart(None, lands);
    stage.show(&twin).votes(&twin, !lands).covers(&[14]);
    stage.extend(&twin);
}

fn own_block(stage: &mut Stage) {
    let (common, rounds) = (Arc::clone(&stage.common), [1]);
    let rounds = &rounds[..stage.rules.producer_votes.into()];
    stage.supply().show_qc(&common).at(1).builds(true, &common, Some(&common), None);
    stage.sends(None, rounds, |message| matches!(message, Message::Vote(_))).covers(&[1, 4, 14]);
}

fn invalid_blocks(stage: &mut Stage) {
    let (first, forge) = (stage.first(), stage.forge.clone());
    let (valid, claim) = (stage.on(2, &first), forge.claim(&first));
    let with = |qc| forge.carrying(2, &first, qc, None);
    let proof = Extension::Equivocation(forge.equivocation(3, claim.round, [first.id(); 2]));
    stage.at(2);
    for (rule, block) in [
        (8, with_signature(&valid, spoil)),
        (9, with(None)),
        (10, with(Some(forge.qc_by(Claim { block: made_up_id(2), ..claim }, &[1, 2, 3])))),
        (11, with(Some(forge.qc_by(claim, &[0, 1])))),
        (13, forge.edited(&valid, |header| header.extensions.push(proof))),
    ] {
        stage.show(&block).votes(&block, false).covers(&[rule]);
    }
    stage.show(&valid).votes(&valid, true).covers(&[2, 5, 15]);
}

fn invalid_tc(stage: &mut Stage) {
    let (forge, valid) = (stage.forge.clone(), stage.skipping(3, &stage.common, 2));
    let (held, newer) =
        (forge.claim(&forge.common), Claim { round: forge.absolute(1), block: made_up_id(2) });
    let tc = forge.tc_by(2, &[(1, held), (2, held), (3, newer)]);
    let invalid = forge.carrying(3, &forge.common, valid.header().qc().cloned(), Some(tc));
    stage.at(3).show(&invalid).votes(&invalid, false).covers(&[12]);
    stage.show(&valid).votes(&valid, true).covers(&[12, 15]);
}

fn respelled(stage: &mut Stage) {
    let (first, strict) = (stage.on(1, &stage.common), stage.rules.one_spelling);
    let twin = with_signature(&first, respell);
    stage.at(1).show(&twin).votes(&twin, !strict).covers(&[4, 6]);
    stage.show(&first).votes(&first, strict).covers(&[6]);
}

fn malformed(stage: &mut Stage) {
    let first = stage.on(1, &stage.common);
    let (kind, body) = Message::Blocks(vec![Arc::clone(&first)]).encode();
    stage.at(1);
    for (message_type, bytes) in [(kind, [&body[..], &[0]].concat()), (kind + 2, body)] {
        stage.give(Input::Message { from: PEER, message_type, bytes: Bytes(bytes) });
    }
    stage.votes(&first, false).covers(&[7]);
    stage.show(&first).votes(&first, true).covers(&[3, 7]);
}

/// The common block is the anchor here, so round 0 is its child's, which node 1 leads.
fn anchor(stage: &mut Stage) {
    let bare = stage.forge.carrying(0, &stage.common, None, None);
    let leader = stage.forge.chain.leader(stage.forge.absolute(0));
    let bare = stage.forge.edited(&bare, |header| header.producer = leader);
    stage.at(0).show(&bare).votes(&bare, true).covers(&[9, 16]);
}

fn gap_of_one(stage: &mut Stage) {
    let first = stage.first();
    let third = stage.on(3, &first);
    stage.at(3).show(&third).votes(&third, true).covers(&[15]);
}

fn gap_with_rival(stage: &mut Stage) {
    let first = stage.first();
    let (rival, third) = (stage.skipping(2, &stage.common, 1), stage.on(3, &first));
    stage.at(2).certify(&rival).covers(&[19]);
    stage.at(3).show(&third).votes(&third, false).covers(&[15, 22]);
}

fn gap_of_two(stage: &mut Stage) {
    let (bare, justified) = (stage.on(3, &stage.common), stage.skipping(3, &stage.common, 2));
    stage.at(3).show(&bare).votes(&bare, false).covers(&[15]);
    stage.show(&justified).votes(&justified, true).covers(&[15]);
}

fn older_tc(stage: &mut Stage) {
    let (block, exact) = (stage.skipping(3, &stage.common, 1), stage.rules.exact_timeout_round);
    stage.at(3).show(&block).votes(&block, !exact).covers(&[15]);
}

fn unstick(stage: &mut Stage) {
    let (first, allowed) = (stage.first(), !stage.rules.no_unstick);
    let [early, due] = [5, 6].map(|round| stage.forge.carrying(round, &first, None, None));
    stage.at(5).show(&early).votes(&early, false).covers(&[9]);
    stage.at(6).show(&due).votes(&due, allowed).covers(&[9, 16]);
}

fn unstick_past_qc(stage: &mut Stage) {
    let first = stage.first();
    let (twin, bare) = (stage.forge.twin(&first, 1), stage.forge.carrying(6, &first, None, None));
    stage.certify(&twin).at(6).show(&bare).votes(&bare, false).covers(&[16]);
}

fn lock(stage: &mut Stage) {
    let (first, rules) = (stage.first(), stage.rules);
    stage.extend(&first);
    stage.restart().at(3).claims(2, rules.durable_lock.into()).covers(&[18]);
    let (stale, fresh) = (stage.skipping(3, &stage.common, 1), stage.skipping(5, &stage.common, 4));
    let covers = if rules.durable_lock { &[15, 17][..] } else { &[15] };
    stage
        .show(&stale)
        .votes(&stale, !rules.durable_lock && !rules.exact_timeout_round)
        .covers(covers);
    stage.at(5).show(&fresh).votes(&fresh, true).covers(covers);
}

fn timeout_ends_round(stage: &mut Stage) {
    let first = stage.on(1, &stage.common);
    stage.at(2).times_out([1]).covers(&[18]);
    stage.show(&first).votes(&first, false).covers(&[18]);
    stage.extend(&first);
}
