//! Boundary cases of what a leader builds.

use std::sync::Arc;

use quorate_adapter::two_chain::Verdict;

use crate::two_chain::stage::{Scene, Stage, short_gap};

pub(super) const SCENES: &[Scene] = &[
    Scene::new(
        "certified-head",
        "A leader extends a certified head at once, and only once.",
        certified_head,
    )
    .of(2),
    Scene::new(
        "restarted-leader",
        "A leader restarts within its round, after its block.",
        restarted_leader,
    )
    .of(2),
    Scene::new("no-tc", "After a skipped round it builds even without a TC.", no_tc).of(3),
    Scene::new("with-tc", "After a skipped round it adds the TC that it has.", with_tc).of(3),
    Scene::new(
        "certified-sibling",
        "A leader returns to a certified sibling of its head.",
        certified_sibling,
    )
    .of(2),
    Scene::new(
        "most-voted-sibling",
        "A leader moves to the sibling with most votes.",
        most_voted_sibling,
    )
    .of(2),
    Scene::new("drop-head", "Which TC lets a leader drop an uncertified head.", drop_head),
    Scene::new(
        "late-qc",
        "From the late point on, a leader extends its head with a late QC.",
        late_qc,
    )
    .of(2),
    Scene::new(
        "rejected-head",
        "A leader does not extend a payload that its host has rejected.",
        rejected_head,
    )
    .of(2)
    .own_choice(),
    Scene::new("unstick", "A leader extends a head that is as old as the unstick gap.", |stage| {
        unstick(stage, true)
    })
    .of(2)
    .on(short_gap),
    Scene::new("unstick-too-soon", "The head is a round short of the unstick gap.", |stage| {
        unstick(stage, false)
    })
    .of(2)
    .on(|forge| forge.with_chain(|chain| chain.unstick_seconds = 6)),
];

fn certified_head(stage: &mut Stage) {
    let first = stage.first();
    stage.supply().certify(&first).at(2).builds(true, &first, Some(&first), None).covers(&[9]);
    stage.near_late_point(2, true).builds(false, &first, None, None).covers(&[8]);
}

fn restarted_leader(stage: &mut Stage) {
    let (first, again) = (stage.first(), !stage.rules.one_proposal);
    stage.supply().certify(&first).at(2).builds(true, &first, Some(&first), None).covers(&[9]);
    stage
        .restart()
        .show(&first)
        .show_qc(&first)
        .builds(again, &first, Some(&first), None)
        .covers(&[8]);
}

fn no_tc(stage: &mut Stage) {
    let (first, patient) = (stage.first(), stage.rules.patient_producer);
    stage
        .supply()
        .certify(&first)
        .near_late_point(3, false)
        .builds(!patient, &first, Some(&first), None)
        .covers(&[9]);
    stage.near_late_point(3, true).builds(patient, &first, Some(&first), None).covers(&[9]);
}

fn with_tc(stage: &mut Stage) {
    let first = stage.first();
    let held = stage.forge.claim(&first);
    stage.supply().certify(&first).at(2).show_timeouts(&[0, 1, 2], 2, held).covers(&[9]);
    stage.at(3).builds(true, &first, Some(&first), Some(2)).covers(&[9]);
}

fn certified_sibling(stage: &mut Stage) {
    let first = stage.first();
    let twin = stage.forge.twin(&first, 1);
    let rule = if stage.rules.follow_highest_qc { 14 } else { 8 };
    stage
        .supply()
        .show(&twin)
        .certify(&twin)
        .at(2)
        .builds(true, &twin, Some(&twin), None)
        .covers(&[rule]);
}

/// With `follow_highest_qc`, the rules do not say which of two equally new blocks is the head, so
/// the sibling is not shown then.
fn most_voted_sibling(stage: &mut Stage) {
    let (common, first) = (Arc::clone(&stage.common), stage.first());
    let twin = stage.forge.twin(&first, 1);
    let parent = if stage.rules.follow_highest_qc {
        &first
    } else {
        stage.show(&twin);
        &twin
    };
    stage.supply().show_votes(&[0, 3], &twin).near_late_point(2, true);
    stage.builds(true, parent, Some(&common), None).covers(&[8, 11]);
}

fn drop_head(stage: &mut Stage) {
    let (common, head) = (Arc::clone(&stage.common), stage.skipping(3, &stage.common, 2));
    let (held, waits) = (
        stage.forge.claim(&common),
        stage.rules.patient_producer || stage.rules.exact_timeout_round,
    );
    stage
        .supply()
        .at(3)
        .show_timeouts(&[1, 2], 2, held)
        .show(&head)
        .votes(&head, true)
        .covers(&[10]);
    stage.near_late_point(4, true).builds(!waits, &common, Some(&common), Some(2)).covers(&[10]);
    stage
        .show_timeouts(&[1, 2, 3], 3, held)
        .builds(waits, &common, Some(&common), Some(3))
        .covers(&[10]);
}

fn late_qc(stage: &mut Stage) {
    let (common, first) = (Arc::clone(&stage.common), stage.first());
    stage.supply().near_late_point(2, false).builds(false, &first, None, None).covers(&[11]);
    stage.near_late_point(2, true).builds(true, &first, Some(&common), None).covers(&[11]);
}

fn rejected_head(stage: &mut Stage) {
    let first = stage.on(1, &stage.common);
    stage
        .supply()
        .judge(&first, Verdict::Reject)
        .at(1)
        .show(&first)
        .votes(&first, false)
        .covers(&[15]);
    stage.at(3).builds(false, &first, None, None).covers(&[11]);
}

fn unstick(stage: &mut Stage, stuck: bool) {
    let (first, builds) = (stage.first(), stuck && !stage.rules.no_unstick);
    stage.at(3).supply().near_late_point(6, true).builds(builds, &first, None, None).covers(&[11]);
}
