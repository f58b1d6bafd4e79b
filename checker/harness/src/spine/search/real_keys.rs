//! A run of the search, played again to nodes with real keys.

use quorate_adapter::spine::{Input, Output, StorageMode};
use quorate_checker::Run;

use super::{
    Action, Nodes, World,
    moves::{Move, Workshop},
};
use crate::{
    RealKeys,
    spine::{Fixture, scripts::Stage},
};

/// Says whether the node stored a block.
fn play(
    stage: &mut Stage,
    workshop: &Workshop<RealKeys>,
    world: &World,
    given: Move,
    disk_works: bool,
) -> bool {
    let (before, now) = (stage.steps.len(), workshop.forge.moment(workshop.parent, world.round));
    stage.main_blocks(stage.seat().main.next()..=workshop.forge.main_tip(world.height));
    if now > stage.now() {
        stage.wait_until(now);
    }
    if !disk_works {
        stage.give(Input::Storage { mode: StorageMode::Fail });
    }
    workshop.messages(given).into_iter().for_each(|(from, message)| stage.hear(from, message));
    if given == Move::Wake {
        stage.give(Input::Wake);
    }
    if given == Move::Restart || !disk_works {
        stage.restart(false);
    }
    stage.steps[before..]
        .iter()
        .flat_map(|(_, outputs)| outputs)
        .any(|one| matches!(one, Output::Stored { .. }))
}

impl Nodes {
    /// Each honest node's part. `None` unless each stores a block in just the steps in which it
    /// does in the run.
    pub fn with_real_keys(&self, run: &Run<Self>, keys: RealKeys) -> Option<Vec<Stage>> {
        let (settings, rules) = (self.fixture().settings, self.fixture().forge.rules);
        let Fixture { forge, honest, byzantine, .. } = Fixture::new(keys, settings, rules);
        let mut stages: Vec<_> =
            honest.iter().map(|&node| Stage::of(forge.clone(), node, true)).collect();
        for (world, &action) in run.states(self).ok()?.iter().zip(&run.actions) {
            let (given, disk_works) = match action {
                Action::Draw(_) => continue,
                Action::Give(_, given) | Action::GiveAll(given) => (given, true),
                Action::GiveWithoutDisk(_, given) => (given, false),
            };
            let parent = stages[0].seat().monitor.links().get(world.height as usize - 1)?.clone();
            let workshop = Workshop { forge: &forge, byzantine, parent: &parent };
            for (place, effect) in self.effects(world, action) {
                (play(&mut stages[place], &workshop, world, given, disk_works) == effect.stored)
                    .then_some(())?;
            }
        }
        Some(stages)
    }
}
