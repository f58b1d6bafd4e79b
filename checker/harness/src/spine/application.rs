//! What stands around one node: its main chain, its stored blocks, its key and its monitor.

use std::sync::Arc;

use quorate_checker::Marks;
use quorate_core::spine::{self, Block, Input, Output, Record, Seconds};
use quorate_spec::Node;

use super::{
    Fixture, Monitor,
    main_chain::MainChain,
    monitor::{FINISHED, abstract_phase},
    story::by_hash,
    world::{MAIN_BLOCK_MS, Simulation},
};
use crate::{
    Keys, Spelling, SymbolicKeys,
    network::{Aftermath, Application, Context, Member, Step},
};

/// What the nodes share.
pub struct Environment<K = SymbolicKeys> {
    pub(super) fixture: Arc<Fixture<K>>,
    /// Only on virtual time. Other schedulers wake the nodes and grow the main chain themselves.
    pub(super) simulation: Option<Simulation>,
}

impl<K> Environment<K> {
    pub(super) fn untimed(fixture: &Arc<Fixture<K>>) -> Self {
        Self { fixture: Arc::clone(fixture), simulation: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Seat<K = SymbolicKeys> {
    pub(super) id: Node,
    pub(super) monitor: Monitor<K>,
    pub(super) main: MainChain,
    pub(super) blocks: Vec<Block>,
    pub(super) floor: u32,
    /// The next main block is on its way.
    is_fetching: bool,
}

impl<K: Keys> Seat<K> {
    /// It knows no main block.
    pub(super) fn new(fixture: &Fixture<K>, id: Node) -> Self {
        let forge = &fixture.forge;
        let monitor = Monitor::new(forge.network.clone(), forge.rules, forge.key(id), forge.keys);
        Self {
            id,
            monitor,
            main: MainChain::default(),
            blocks: Vec::new(),
            floor: 0,
            is_fetching: false,
        }
    }

    /// It has the main blocks and the snapshot that the first spine block needs.
    pub(super) fn caught_up(fixture: &Fixture<K>, id: Node) -> Self {
        let (forge, snapshot) = (&fixture.forge, fixture.forge.snapshot());
        let blocks =
            (0..=forge.main_tip(1)).map(|height| (height, forge.main_block(height))).collect();
        let main = MainChain {
            blocks: Arc::new(blocks),
            snapshots: Arc::new([(snapshot.height, snapshot)].into()),
        };
        Self { main, ..Self::new(fixture, id) }
    }

    /// Main blocks come one at a time, so a slow application keeps its node behind the others.
    fn fetch(&mut self, cx: &mut Context<Self>) {
        let (forge, next) = (&cx.world.fixture.forge, self.main.next());
        let made_at =
            forge.network.genesis_time.cast_unsigned() * 1_000 + u64::from(next) * MAIN_BLOCK_MS;
        self.is_fetching = made_at <= cx.true_time;
        if self.is_fetching {
            cx.answer(Input::MainBlock(forge.main_block(next)));
        }
    }
}

impl<K: Keys> Application for Seat<K> {
    type Machine = spine::Node<K>;
    type World = Environment<K>;

    fn boot(&mut self, record: Record, cx: &mut Context<Self>) -> Self::Machine {
        cx.marks |= self.monitor.restart(&record);
        self.is_fetching = false;
        let (fixture, is_timed) = (Arc::clone(&cx.world.fixture), cx.world.simulation.is_some());
        // A host may prune what is final. In a search that would only tell states apart.
        let first = if is_timed && fixture.node_rules.final_checkpoints { self.floor } else { 0 };
        let main =
            self.main.blocks.range(first..).map(|(_, block)| Input::MainBlock(block.clone()));
        main.chain(self.main.snapshots.values().cloned().map(Input::Snapshot))
            .chain([Input::Blocks(self.blocks.clone())])
            .chain(is_timed.then_some(Input::Timer))
            .for_each(|input| cx.give(input));
        let Fixture { forge, node_rules, .. } = &*fixture;
        spine::Node::new(forge.network.clone(), *node_rules, forge.key(self.id), forge.keys, record)
    }

    fn sign(&self, message: &[u8], world: &Environment<K>) -> Vec<u8> {
        world.fixture.forge.sign(self.id, message, Spelling::Plain).0.into()
    }

    fn watch(&mut self, Step { input, outputs, .. }: Step<Self>, cx: &mut Context<Self>) {
        cx.marks |= self.monitor.watch(cx.now, input, outputs);
        self.main.follow(input, outputs);
        if self.is_fetching
            && matches!(input, Input::MainBlock(_))
            && !matches!(outputs, [Output::Refused(_)])
        {
            self.fetch(cx);
        }
        let Environment { fixture, simulation } = &mut *cx.world;
        if let Some(simulation) = simulation {
            simulation.observe(fixture, self, (input, outputs), cx.true_time);
        }
        if let Input::Signed { request, .. } = input {
            let (ballot, verb) = (request.ballot, abstract_phase(request.ballot.phase).verb());
            cx.note(|_| {
                format!("voted to {verb} {}", by_hash(ballot.height, ballot.header.digest()))
            });
        }
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Self>) {
        match output {
            Output::Store { block, .. } => {
                let (height, count) = (block.candidate.height, block.signatures.0.len());
                if !self.blocks.contains(&block) {
                    let name = || by_hash(height, block.candidate.header.digest());
                    cx.note(|_| format!("stored {} with {count} signatures", name()));
                }
                cx.marks |= FINISHED.when(height == u32::from(cx.world.fixture.settings.heights));
                self.blocks.retain(|kept| kept.candidate.height < height);
                self.blocks.push(block);
            }
            Output::Floor(height) => self.floor = height,
            Output::Halted(_) => cx.note(|_| "halted".into()),
            _ => {}
        }
    }

    fn pulse(&mut self, cx: &mut Context<Self>) {
        if !self.is_fetching {
            self.fetch(cx);
        }
    }
}

/// What a node did under a scheduler other than the network's.
#[derive(Default)]
pub(super) struct Deeds {
    /// All but those with which it took back its blocks after a restart.
    pub(super) outputs: Vec<Output>,
    pub(super) marks: Marks,
}

impl Deeds {
    /// Adds all that follows from one thing that happens to a node.
    pub(super) fn add<K: Keys, T>(
        &mut self,
        fixture: &Arc<Fixture<K>>,
        now: Seconds,
        happen: impl FnOnce(&mut Context<Seat<K>>) -> T,
    ) -> T {
        let mut environment = Environment::untimed(fixture);
        let mut cx = Context::recording(now.cast_unsigned() * 1_000, &mut environment);
        let result = happen(&mut cx);
        self.extend(cx.aftermath());
        result
    }

    pub(super) fn extend<K: Keys>(&mut self, Aftermath { steps, marks }: Aftermath<Seat<K>>) {
        let news = steps.into_iter().filter(|(input, _)| !matches!(input, Input::Blocks(_)));
        self.outputs.extend(news.flat_map(|(_, outputs)| outputs));
        self.marks |= marks;
    }
}

impl<K: Keys> Member<Seat<K>> {
    /// The main chain grows until the spine block of this height can be made.
    pub(super) fn grow_main(&mut self, height: u32, cx: &mut Context<Seat<K>>) {
        for next in self.application.main.next()..=cx.world.fixture.forge.main_tip(height) {
            self.give(Input::MainBlock(cx.world.fixture.forge.main_block(next)), cx);
        }
    }
}
