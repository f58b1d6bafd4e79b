//! A run of the search, played again to nodes with real keys.

use quorate_checker::Run;
use quorate_core::{
    bytes::{Bytes, Hash},
    json::spine::{Driver, Input, NodeConfig, Output, StorageMode},
    spine::{Link, Seconds},
};
use quorate_spec::Node;

use super::{
    Action, Nodes, World,
    moves::{Move, Workshop},
};
use crate::{RealKeys, spine::Forge};

/// All that one honest node was given, and what it did each time.
pub struct Part {
    pub node: Node,
    pub config: NodeConfig,
    pub steps: Vec<(Input, Vec<Output>)>,
    driver: Driver,
    now: Seconds,
    main_blocks: u32,
}

impl Part {
    fn new(forge: &Forge<RealKeys>, node: Node) -> Option<Self> {
        let (key, secret) = (forge.key(node), forge.keys.seed(forge.key_number(node)));
        let config = NodeConfig { key, secret, network: forge.network.clone() };
        let (driver, now) =
            (Driver::new(config.clone(), forge.rules).ok()?, config.network.genesis_time);
        let mut part = Self { node, config, steps: Vec::new(), driver, now, main_blocks: 0 };
        part.grow_main(forge, 1);
        part.give(Input::Snapshot { manifest: forge.snapshot() });
        Some(part)
    }

    fn give(&mut self, input: Input) {
        self.steps.push((input.clone(), self.driver.apply(input)));
    }

    fn grow_main(&mut self, forge: &Forge<RealKeys>, height: u32) {
        while self.main_blocks <= forge.main_tip(height) {
            self.give(Input::MainBlock { block: forge.main_block(self.main_blocks) });
            self.main_blocks += 1;
        }
    }

    /// The hashes of the blocks that it has stored from this step on.
    fn stored(&self, since: usize) -> impl Iterator<Item = Hash> {
        let outputs = self.steps[since..].iter().flat_map(|(_, outputs)| outputs);
        outputs.filter_map(
            |one| if let Output::Stored { hash, .. } = one { Some(*hash) } else { None },
        )
    }

    fn play(
        &mut self,
        workshop: &Workshop<RealKeys>,
        world: &World,
        given: Move,
        disk_works: bool,
    ) {
        let now = workshop.forge.moment(workshop.parent, world.round);
        self.grow_main(workshop.forge, world.height);
        if let Ok(seconds @ 1..) = (now - self.now).try_into() {
            self.now = now;
            self.give(Input::Advance { seconds });
        }
        let messages = workshop.messages(given).into_iter();
        let messages =
            messages.map(|(from, one)| Input::Message { from, bytes: Bytes(one.encode()) });
        let restarts = given == Move::Restart || !disk_works;
        let inputs =
            ((!disk_works).then_some(Input::Storage { mode: StorageMode::Fail }).into_iter())
                .chain(messages)
                .chain((given == Move::Wake).then_some(Input::Wake))
                .chain(restarts.then_some(Input::Restart { write_lands: false }));
        inputs.for_each(|input| self.give(input));
    }
}

impl Nodes {
    /// `None` unless each node stores a block in just the steps in which it does in the run.
    pub fn with_real_keys(&self, run: &Run<Self>, keys: RealKeys) -> Option<Vec<Part>> {
        let (fixture, worlds) = (self.fixture(), run.states(self).ok()?);
        let mut forge =
            Forge::new(keys, fixture.forge.rules, fixture.settings.nodes, fixture.settings.floor);
        forge.registry.clone_from(&fixture.forge.registry);
        let parts = fixture.honest.iter().map(|&node| Part::new(&forge, node));
        let (mut parts, mut parent) = (parts.collect::<Option<Vec<_>>>()?, forge.genesis());
        for (world, &action) in worlds.iter().zip(&run.actions) {
            if parent.height + 1 < world.height {
                let symbolic = self.parent(world);
                let mut seats: Vec<_> =
                    forge.seats(symbolic.reference).iter().map(|seat| forge.key(seat)).collect();
                seats.sort_unstable();
                parent = Link { hash: parts[0].stored(0).last()?, seats, ..symbolic.clone() };
            }
            let (given, disk_works) = match action {
                Action::Draw(_) => continue,
                Action::Give(_, given) | Action::GiveAll(given) => (given, true),
                Action::GiveWithoutDisk(_, given) => (given, false),
            };
            let workshop =
                Workshop { forge: &forge, byzantine: fixture.byzantine, parent: &parent };
            for (place, effect) in self.effects(world, action) {
                let (before, part) = (parts[place].steps.len(), &mut parts[place]);
                part.play(&workshop, world, given, disk_works);
                (part.stored(before).next().is_some() == effect.stored).then_some(())?;
            }
        }
        Some(parts)
    }
}
