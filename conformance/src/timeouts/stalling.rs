//! Boundary cases of the slow pace, of a clock that has jumped, and of a long stall.

use quorate_core::two_chain::Claim;

use crate::two_chain::stage::{Scene, Stage};

pub(super) const SCENES: &[Scene] = &[
    Scene::new(
        "slow-pace",
        "TCs form and nothing is final, so the node keeps to the beats.",
        slow_pace,
    )
    .own_choice(),
    Scene::new("clock-jump", "The node starts a hundred rounds after its last block.", clock_jump)
        .own_choice(),
    Scene::new(
        "long-stall",
        "In a long stall, a QC is claimed only once its block has come.",
        long_stall,
    )
    .own_choice(),
];

/// Beats begin in rounds 11, 18, 25 and 32.
fn slow_pace(stage: &mut Stage) {
    let first = stage.slow_down();
    if !stage.rules.quiet_child {
        return stage.at(15).times_out([13, 14]).covers(&[2]);
    }
    stage.at(17).times_out([15]).covers(&[19, 21]);
    let (on_beat, off_beat) = (stage.skipping(18, &first, 15), stage.skipping(19, &first, 15));
    stage.at(20).show(&off_beat).votes(&off_beat, false).covers(&[20]);
    stage.show(&on_beat).votes(&on_beat, true).covers(&[20]);
    stage.at(22).certify(&on_beat).at(25).times_out([]).covers(&[21]);
    let child = stage.quiet_child(25, &on_beat);
    stage.at(27).show(&child).votes(&child, true).covers(&[20]);
    stage.at(29).certify(&child).finalises(true, &[&first, &on_beat]).covers(&[19]);
    stage.supply().at(32).builds(true, &child, Some(&child), None).times_out([]).covers(&[19, 20]);
}

fn clock_jump(stage: &mut Stage) {
    stage.tape.restart(Some(stage.time(100, 0)), false);
    if !stage.rules.doubt_clock {
        return stage.times_out([99]).covers(&[1]);
    }
    stage.at(109).times_out([]).covers(&[22]);
    stage.at(111).times_out([0, 0]).covers(&[22]);
    stage.show_timeouts(&[1], 110, Claim::NONE).times_out([]).covers(&[22]);
    stage.show_timeouts(&[2], 110, Claim::NONE).times_out([110]).covers(&[22]);
}

fn long_stall(stage: &mut Stage) {
    if !stage.rules.fetch_blocks {
        return stage.at(2).times_out([1]).covers(&[2]);
    }
    let unknown = stage.on(1, &stage.common);
    stage.tape.restart(Some(stage.time(130, 0)), false);
    stage.show_timeouts(&[1, 2], 129, Claim::NONE).covers(&[]);
    stage.show_qc(&unknown).at(131).claims(130, 0).covers(&[23]);
    stage.show(&unknown).at(132).claims(131, 1).covers(&[23]);
}
