//! Boundary cases of which blocks a node follows, votes for and fetches.

use std::sync::Arc;

use quorate_adapter::two_chain::Verdict;
use quorate_core::two_chain::{Block, Message};

use super::only_if;
use crate::two_chain::stage::{PEER, Scene, Stage};

pub(super) const SCENES: &[Scene] = &[
    Scene::new(
        "early-blocks",
        "Blocks that are five and six seconds ahead of the clock.",
        early_blocks,
    ),
    Scene::new("rank", "A sibling of higher rank, and then one of lower rank.", rank),
    Scene::new("certified-tip", "A sibling of higher rank meets a certified tip.", certified_tip),
    Scene::new("lower-id", "A sibling with the same certificates and a lower id.", |stage| {
        tie(stage, true)
    }),
    Scene::new("higher-id", "A sibling with the same certificates and a higher id.", |stage| {
        tie(stage, false)
    }),
    Scene::new(
        "longer-branch",
        "At equal rank, the branch with more producers wins.",
        longer_branch,
    ),
    Scene::new("highest-qc", "A QC arrives for a block beside the head.", highest_qc),
    Scene::new("approval", "A vote waits for the host's approval.", approval).own_choice(),
    Scene::new(
        "rejected-ancestor",
        "A rejected ancestor stops votes until it is certified.",
        rejected_ancestor,
    )
    .own_choice(),
    Scene::new(
        "fetch",
        "A node asks for a missing parent or certified block, once in a round.",
        fetch,
    )
    .own_choice(),
    Scene::new("serve", "A node answers four requests in a round, final blocks included.", serve)
        .own_choice(),
    Scene::new("pages", "A node that is served one block at a time asks for the next.", pages)
        .own_choice(),
    Scene::new(
        "stored-twins",
        "After a restart, the fifth block of one round is kept.",
        stored_twins,
    )
    .own_choice(),
];

/// The rule that decides between branches.
fn fork_choice(stage: &Stage) -> [u8; 2] {
    [if stage.rules.follow_highest_qc { 14 } else { 13 }, 15]
}

fn early_blocks(stage: &mut Stage) {
    let [near, far] = [5, 6].map(|round| stage.skipping(round, &stage.common, round - 1));
    let held = stage.rules.hold_early_blocks;
    stage.show(&far).votes(&far, false).covers(&[12]);
    stage.show(&near).votes(&near, !held).covers(&[12]);
    stage.near_late_point(4, true).votes(&near, false).covers(&[12]);
    // A host that approves at once would have the vote come before the timeout, and in its place.
    stage.judge(&near, Verdict::Hold).at(5).judge(&near, Verdict::Approve);
    stage.at(6).votes(&near, held).votes(&far, false).covers(&[12]);
}

fn rank(stage: &mut Stage) {
    let (covers, any_branch) = (fork_choice(stage), stage.rules.follow_highest_qc);
    stage.first();
    let (higher, lower) =
        (stage.skipping(3, &stage.common, 2), stage.skipping(5, &stage.common, 1));
    stage.at(3).show(&higher).votes(&higher, true).covers(&covers);
    stage.at(5).show(&lower).votes(&lower, any_branch).covers(&covers);
}

fn certified_tip(stage: &mut Stage) {
    let (covers, any_branch) = (fork_choice(stage), stage.rules.follow_highest_qc);
    let (first, rival) = (stage.first(), stage.skipping(3, &stage.common, 2));
    stage.certify(&first).at(3).show(&rival).votes(&rival, any_branch).covers(&covers);
}

fn tie(stage: &mut Stage, lower: bool) {
    let (covers, rules) = (fork_choice(stage), stage.rules);
    let [head, sibling] = [2, 3].map(|round| stage.skipping(round, &stage.common, 1));
    let twins = |variant| [&head, &sibling].map(|block| stage.forge.twin(block, variant));
    let ordered =
        (0..=u8::MAX).map(twins).find(|[head, sibling]| (sibling.id() < head.id()) == lower);
    let [head, sibling] = ordered.expect("half of all pairs are in each order");
    stage.at(2).show(&head).votes(&head, true).covers(&covers);
    let votes = (lower || rules.follow_highest_qc) && !rules.exact_timeout_round;
    stage.at(3).show(&sibling).votes(&sibling, votes).covers(&covers);
}

fn longer_branch(stage: &mut Stage) {
    let (covers, first) = (fork_choice(stage), stage.first());
    let twin = stage.forge.twin(&first, 1);
    let child = stage.late_child(&twin);
    stage.show(&twin).at(2).show(&child).votes(&child, true).covers(&covers);
}

fn highest_qc(stage: &mut Stage) {
    let (covers, follows) = (fork_choice(stage), stage.rules.follow_highest_qc);
    let (first, rival) = (stage.first(), stage.skipping(3, &stage.common, 2));
    stage.at(3).show(&rival).votes(&rival, true).covers(&covers);
    stage.supply().show_qc(&first).near_late_point(4, true);
    stage.builds(follows, &first, Some(&first), None).covers(&[7, covers[0]]);
}

fn approval(stage: &mut Stage) {
    let first = stage.on(1, &stage.common);
    stage.judge(&first, Verdict::Hold).at(1).show(&first).votes(&first, false).covers(&[15]);
    stage.judge(&first, Verdict::Approve).votes(&first, true).covers(&[15]);
}

fn rejected_ancestor(stage: &mut Stage) {
    let first = stage.on(1, &stage.common);
    let late = stage.late_child(&first);
    stage.judge(&first, Verdict::Reject).at(1).show(&first).votes(&first, false).covers(&[15]);
    stage.at(2).show(&late).votes(&late, false).covers(&[15]);
    stage.certify(&first).votes(&late, true).covers(&[15]);
}

fn request_for(wanted: &Block) -> impl Fn(&Message) -> bool {
    |message| matches!(message, Message::Request { block, .. } if *block == wanted.id())
}

fn fetch(stage: &mut Stage) {
    let (first, fetches) = (stage.on(1, &stage.common), stage.rules.fetch_blocks);
    let (second, covers) = (stage.on(2, &first), &[15, 16][..1 + usize::from(fetches)]);
    stage
        .at(2)
        .show(&second)
        .show(&second)
        .sends(Some(PEER), only_if(fetches, &[2]), request_for(&second))
        .covers(covers);
    stage
        .hear(Message::Blocks(vec![first, Arc::clone(&second)]))
        .votes(&second, true)
        .covers(covers);
    let third = stage.on(3, &second);
    stage
        .at(3)
        .certify(&third)
        .at(4)
        .sends(None, only_if(fetches, &[3, 4]), request_for(&third))
        .covers(covers);
}

/// Only a node with `fetch_blocks` owes an answer. Other rules get no case.
fn serve(stage: &mut Stage) {
    if !stage.rules.fetch_blocks {
        return;
    }
    let first = stage.first();
    let second = stage.extend(&first);
    let third = stage.extend(&second);
    let request =
        |above: &Block| Message::Request { block: third.id(), final_height: above.id().height() };
    let is_block = |message: &Message| matches!(message, Message::Blocks(_));
    stage.hear(request(&stage.common)).sends(Some(PEER), &[3; 3], is_block).covers(&[16]);
    (0..4).for_each(|_| _ = stage.hear(request(&second)));
    stage.sends(Some(PEER), &[3; 3], is_block).covers(&[16]);
    stage.at(4).hear(request(&second)).sends(Some(PEER), &[4], is_block).covers(&[16]);
}

fn pages(stage: &mut Stage) {
    if !stage.rules.fetch_blocks {
        return;
    }
    let first = stage.on(1, &stage.common);
    let second = stage.on(2, &first);
    let third = stage.on(3, &second);
    let above = |known: &Block| {
        let request = Message::Request { block: third.id(), final_height: known.id().height() };
        move |message: &Message| *message == request
    };
    let from_the_start = above(&stage.common);
    stage.at(3).show(&third).sends(Some(PEER), &[3], from_the_start).covers(&[16]);
    stage.show(&first).sends(Some(PEER), &[], request_for(&third)).covers(&[17]);
    stage.show(&third).sends(Some(PEER), &[3], above(&first)).covers(&[17]);
    stage.show(&second).sends(Some(PEER), &[3], above(&second)).covers(&[17]);
    stage.show(&third).votes(&third, true).covers(&[17]);
}

fn stored_twins(stage: &mut Stage) {
    let first = stage.first();
    stage.restart();
    for variant in 1..=4 {
        stage.show(&stage.forge.twin(&first, variant));
    }
    let second = stage.forge.carrying(2, &first, Some(stage.qc(&first)), None);
    stage.show(&first).at(2).show(&second).votes(&second, true).covers(&[18]);
}
