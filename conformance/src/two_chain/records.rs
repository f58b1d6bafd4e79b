//! Each thing that a record holds: it is written before the signature, and binds after a restart.

use std::sync::Arc;

use quorate_adapter::signature_session::StorageMode;

use super::{
    signing::storage,
    stage::{Scene, Stage},
};

pub(super) const SCENES: &[Scene] = &[
    Scene::new(
        "timeout-write-first",
        "A timeout waits for its write, and a failed write gives none.",
        timeout_write_first,
    ),
    Scene::new("block-write-first", "Whether a leader's block waits for its write.", |stage| {
        block_write_first(stage, StorageMode::Hold)
    })
    .of(1),
    Scene::new(
        "block-write-fails",
        "Whether a leader signs a block that it could not record.",
        |stage| block_write_first(stage, StorageMode::Fail),
    )
    .of(1),
    Scene::new(
        "timeout-outlasts-restart",
        "No vote follows a timeout of its round, after a restart either.",
        timeout_outlasts_restart,
    ),
    Scene::new(
        "lock-is-kept",
        "The lock is kept through later timeouts and votes, and a restart.",
        lock_is_kept,
    ),
    Scene::new(
        "lock-without-qc",
        "A block without a QC must descend from the lock.",
        lock_without_qc,
    )
    .on(|forge| forge.with_chain(|chain| chain.unstick_seconds = 1)),
];

fn timeout_write_first(stage: &mut Stage) {
    storage(stage, StorageMode::Hold).at(2).times_out([]).covers(&[18]);
    storage(stage, StorageMode::Work).times_out([1]).covers(&[18]);
    storage(stage, StorageMode::Fail).at(3).times_out([]).covers(&[18]);
    stage.restart().times_out([2]).covers(&[18]);
}

fn block_write_first(stage: &mut Stage, mode: StorageMode) {
    let (common, waits) = (Arc::clone(&stage.common), stage.rules.one_proposal);
    storage(stage.supply().show_qc(&common), mode)
        .at(1)
        .builds(!waits, &common, Some(&common), None)
        .covers(&[14]);
    if mode == StorageMode::Hold {
        storage(stage, StorageMode::Work).builds(waits, &common, Some(&common), None).covers(&[14]);
    } else {
        stage.restart().at(2).covers(&[]);
    }
}

/// The block is of a round that the node has timed out, and it has not yet timed out a later one.
fn timeout_outlasts_restart(stage: &mut Stage) {
    let first = stage.on(1, &stage.common);
    stage.at(2).times_out([1]).covers(&[18]);
    storage(stage.restart(), StorageMode::Work).show(&first).votes(&first, false).covers(&[18]);
    stage.extend(&first);
}

/// A vote for a block with a lower QC and a later TC does not lower the lock.
fn lock_is_kept(stage: &mut Stage) {
    if !stage.rules.durable_lock {
        return;
    }
    let first = stage.first();
    stage.extend(&first);
    let around = stage.skipping(5, &stage.common, 4);
    stage.at(5).show(&around).votes(&around, true).covers(&[15]);
    for round in [6, 7] {
        let stale = stage.skipping(round, &stage.common, 1);
        stage.at(round).show(&stale).votes(&stale, false).covers(&[17]);
        stage.restart().covers(&[]);
    }
}

/// The side branch is so long that no QC stands at the heights of its last two blocks.
fn lock_without_qc(stage: &mut Stage) {
    if !stage.rules.durable_lock {
        return;
    }
    let first = stage.first();
    stage.extend(&first);
    let mut tip = Arc::clone(&stage.common);
    stage.at(3).covers(&[]);
    for round in 1..=3 {
        tip = stage.forge.carrying(round, &tip, None, None);
        stage.show(&tip).votes(&tip, false).covers(&[16, 17]);
    }
}
