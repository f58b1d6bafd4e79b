//! Boundary cases of timeouts, repeats and re-gossip.

use quorate_core::two_chain::{Block, Claim, Message};

use super::only_if;
use crate::two_chain::stage::{PEER, Scene, Stage, short_gap};

pub(super) const SCENES: &[Scene] = &[
    Scene::new("clock", "Only the clock makes a node time out, once in each round.", clock),
    Scene::new("wait-of-2", "The head lags its QC by three rounds.", |stage| {
        backoff(stage, 3, 2, &[3, 4, 5])
    }),
    Scene::new("wait-of-4", "The head lags its QC by five rounds.", |stage| {
        backoff(stage, 5, 4, &[9])
    }),
    Scene::new(
        "wait-of-8",
        "The head lags its QC by 17 rounds, and the wait is capped.",
        |stage| {
            backoff(stage, 17, 8, &[17, 18, 19, 20, 21, 22, 23, 24, 25]);
        },
    ),
    Scene::new("lower-cap", "A node's own cap bounds the wait.", |stage| {
        backoff(stage, 5, 2, &[7])
    })
    .on(|mut forge| {
        forge.0.bounds.backoff_cap = 2;
        forge
    }),
    Scene::new(
        "claims",
        "A timeout claims a QC, never a TC, and an old head's own QC may be given up.",
        claims,
    )
    .on(short_gap),
    Scene::new(
        "backed-claims",
        "QCs go with timeouts, and are taken for unknown blocks.",
        backed_claims,
    ),
    Scene::new("repeats", "A vote is sent again eight times, ever less often.", repeats),
    Scene::new("repeats-end", "A vote is not sent again once its block is certified.", repeats_end),
    Scene::new("regossip", "A certified head's QC is sent in each round of a stall.", regossip),
];

fn qc_of(block: &Block) -> impl Fn(&Message) -> bool {
    |message| matches!(message, Message::Qc(qc) if qc.block == block.id())
}

fn is_vote(message: &Message) -> bool {
    matches!(message, Message::Vote(_))
}

fn clock(stage: &mut Stage) {
    stage.at(1).show_timeouts(&[1, 2, 3], 1, Claim::NONE).times_out([]).covers(&[1, 2]);
    stage.tape.advance_to(stage.time(1, 960));
    stage.times_out([]).covers(&[1, 2]);
    stage.at(2).times_out([1]).covers(&[1, 2]);
    stage
        .near_late_point(2, true)
        .show_timeouts(&[1, 2, 3], 5, Claim::NONE)
        .times_out([])
        .covers(&[1, 2]);
    stage.at(4).times_out([2, 3]).covers(&[1, 2]);
}

/// The head is of this round and carries the common block's QC. `steady` are the rounds that are
/// timed out with `steady_backoff`, up to the first that is without it.
fn backoff(stage: &mut Stage, round: u32, wait: u32, steady: &[u32]) {
    let head = stage.skipping(round, &stage.common, round - 1);
    stage.tape.restart(Some(stage.time(round, 0)), false);
    stage.show(&head).votes(&head, true).covers(&[15]);
    let (unsteady, covers) =
        ([round + wait], &[2, 3][..1 + usize::from(stage.rules.steady_backoff)]);
    let rounds = if stage.rules.steady_backoff { steady } else { &unsteady };
    stage.at(round + wait + 1).times_out(rounds.iter().copied()).covers(covers);
}

fn claims(stage: &mut Stage) {
    let head = stage.skipping(3, &stage.common, 2);
    stage.at(3).show(&head).votes(&head, true).covers(&[4]);
    stage.at(6).claims(5, 0).covers(&[4]);
    stage.certify(&head).at(7).claims(6, 3).covers(&[4]);
    let kept = stage.rules.backed_claims || stage.rules.no_unstick;
    stage.at(8).claims(7, if kept { 3 } else { 0 }).covers(&[4]);
}

fn backed_claims(stage: &mut Stage) {
    let (first, backed) = (stage.first(), stage.rules.backed_claims);
    let second = stage.extend(&first);
    let (unknown, held) = (stage.on(3, &second), stage.forge.claim(&first));
    let covers = if backed { &[4, 5][..] } else { &[4, 7] };
    stage.show_timeouts(&[1], 2, held).sends(Some(PEER), &[], qc_of(&first)).covers(covers);
    stage
        .show_timeouts(&[2], 2, Claim::NONE)
        .sends(Some(PEER), only_if(backed, &[2]), qc_of(&first))
        .covers(covers);
    stage.at(3).sends(None, only_if(backed, &[3]), qc_of(&first)).covers(covers);
    stage.show_qc(&unknown).at(5).claims(4, if backed { 3 } else { 1 }).covers(covers);
}

fn repeats(stage: &mut Stage) {
    stage.first();
    stage.at(9).sends(None, &[2, 4, 8], is_vote).covers(&[6]);
    stage.at(56).sends(None, &[16, 24, 32, 40, 48], is_vote).covers(&[6]);
}

fn repeats_end(stage: &mut Stage) {
    let first = stage.first();
    stage.at(2).sends(None, &[2], is_vote).covers(&[6]);
    stage.certify(&first).at(4).sends(None, &[], is_vote).covers(&[6]);
}

fn regossip(stage: &mut Stage) {
    let (first, sent) = (stage.first(), !stage.rules.no_regossip);
    stage.certify(&first).near_late_point(2, true).sends(None, &[], qc_of(&first)).covers(&[7]);
    stage.near_late_point(4, true).sends(None, only_if(sent, &[3, 4]), qc_of(&first)).covers(&[7]);
}
