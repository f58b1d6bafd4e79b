//! A validator's application: it stores, builds, approves and serves blocks, as the shell's does.

use std::sync::Arc;

use quorate_core::{
    bytes::{Bytes, Hash},
    two_chain::{
        self as machine, Block, Input, Message, Output, Payload, PayloadRoot, Record, Refusal,
    },
};
use quorate_spec::Node;

use super::{Keys, Testnet, World, is_bad, kernels::Derived, watcher::Watcher};
use crate::network::{Application, Context, Step};

/// The most blocks that the shell serves at a time.
const BLOCKS_IN_A_FRAME: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Validator<K> {
    address: Node,
    /// Whose key it holds.
    pub node: Node,
    pub(super) watcher: Watcher,
    /// In lock step, the round's plan decides these, and the scheduler feeds the node.
    pub(super) orders: Option<Orders>,
    last_final: Arc<Block>,
    /// The blocks above that which it was asked to approve, by id.
    pub(super) stored: Vec<Arc<Block>>,
    /// The final blocks that name a set, with their seals.
    closings: Vec<Arc<Block>>,
    /// Its epoch, under its rules.
    testnet: Derived<Arc<Testnet<K>>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Orders {
    /// The payload root of its blocks, or `None` if it builds none.
    pub(super) root: Option<PayloadRoot>,
    /// The transport brings a block's missing ancestors with it.
    pub(super) sync: bool,
}

impl<K: Keys> Validator<K> {
    pub(super) fn new(world: &World<K>, address: Node, node: Node) -> Self {
        let last_final = Arc::clone(&world.testnet.common);
        let (watcher, testnet) =
            (Watcher::new(&last_final), Derived(world.testnet.as_run_by(node)));
        let (stored, closings) = Default::default();
        Self { address, node, watcher, orders: None, last_final, stored, closings, testnet }
    }

    /// Twins must not build the same block, and nor should a leader that has restarted.
    fn payload(&self, round: u32, cx: &Context<Self>) -> Option<Payload> {
        let mut fresh = PayloadRoot([self.address; 20]);
        fresh.0[1..3].copy_from_slice(&(cx.now as u16).to_le_bytes()[..]);
        let root = self.orders.map_or(Some(fresh), |orders| orders.root)?;
        let (testnet, bytes) = (&self.testnet.0, Bytes(vec![0; cx.capacity.payload]));
        let has_room = bytes.0.len() < Message::MAX_PAGE / 4;
        let change = testnet.due_change(testnet.relative(round)).filter(|_| has_room);
        Some(Payload { root, bytes, extensions: change.into_iter().collect() })
    }

    fn approves(block: &Block, world: &World<K>) -> bool {
        let is_wanted =
            |set: &[_]| world.epoch(block.header().epoch()).next_set().as_deref() == Some(set);
        !is_bad(block) && block.header().next_set().is_none_or(is_wanted)
    }

    fn serve(&self, above: u32, cx: &Context<Self>) -> Message {
        let mut blocks = cx.world.pool.branch(self.last_final.id(), above);
        for block in &mut blocks {
            if let Ok(place) = self.closings.binary_search_by_key(&block.id(), |one| one.id()) {
                *block = Arc::clone(&self.closings[place]);
            }
        }
        match self.orders {
            Some(_) => Message::Blocks(blocks),
            None => Message::page(blocks.iter().take(cx.capacity.batch.min(BLOCKS_IN_A_FRAME))),
        }
    }

    /// Rules without `fetch_blocks` count on VIZ's transport, which fetches by itself. That
    /// transport cannot read a quiet child.
    fn sync(&self, step: &Step<Self>, cx: &mut Context<Self>) {
        let rules = self.testnet.0.rules;
        if let Input::Message { message: Message::Blocks(blocks), .. } = step.input
            && let [orphan] = &blocks[..]
            && self.orders.map_or(!rules.fetch_blocks && !rules.quiet_child, |orders| orders.sync)
            && step.outputs.contains(&Output::Refused(Refusal::UnknownParent))
            && let branch = cx.world.pool.branch(orphan.id(), self.last_final.id().height())
            && branch.len() > 1
        {
            let (own, message) = (self.address.into(), Message::Blocks(branch));
            match self.orders {
                Some(_) => cx.relay(Output::Send { to: own, message }),
                None => cx.give(Input::Message { from: own, message }),
            }
        }
    }
}

impl<K: Keys> Application for Validator<K> {
    type Machine = machine::Node<K>;
    type World = World<K>;

    fn boot(&mut self, record: Record, cx: &mut Context<Self>) -> Self::Machine {
        let testnet =
            cx.world.epoch(self.closings.last().map(|last| last.id())).as_run_by(self.node);
        self.testnet.0 = Arc::clone(&testnet);
        cx.marks |= self.watcher.boot(&testnet, &record, &self.last_final);
        // Without the lock, nothing above finality is stored.
        self.stored.retain(|_| testnet.rules.durable_lock);
        if self.orders.is_none() {
            let first_qc =
                (self.last_final == testnet.common).then(|| Message::Qc(testnet.first_qc()));
            let stored = self.stored.iter().map(|block| Message::Blocks(vec![Arc::clone(block)]));
            cx.give(Input::Tick);
            for message in first_qc.into_iter().chain(stored) {
                cx.give(Input::Message { from: self.node.into(), message });
            }
        }
        let setup = testnet.setup(self.node);
        machine::Node::new(setup, testnet.keys, record, Arc::clone(&self.last_final))
            .expect("the settings have been checked")
    }

    fn sign(&self, digest: &[u8], _: &World<K>) -> Vec<u8> {
        self.testnet
            .0
            .keys
            .sign_digest(self.node, &Hash(digest.try_into().expect("nodes sign digests")))
            .0
    }

    fn watch(&mut self, step: Step<Self>, cx: &mut Context<Self>) {
        self.watcher.watch(self.node, &mut self.testnet.0, &step, cx);
        self.sync(&step, cx);
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Self>) {
        match output {
            Output::Build { round, .. } => {
                if let Some(payload) = self.payload(round, cx) {
                    cx.answer(Input::Built { round, payload });
                }
            }
            Output::Approve(block) => {
                cx.answer(Input::Approved {
                    block: block.id(),
                    approved: Self::approves(&block, cx.world),
                });
                if let Err(place) = self.stored.binary_search_by_key(&block.id(), |one| one.id()) {
                    self.stored.insert(place, block);
                }
            }
            Output::Final { block, .. } => {
                self.stored.retain(|stored| stored.id().height() > block.id().height());
                self.closings.extend(block.header().next_set().map(|_| Arc::clone(&block)));
                self.last_final = block;
            }
            Output::Serve { to, above } => {
                cx.relay(Output::Send { to, message: self.serve(above, cx) })
            }
            _ => {}
        }
    }

    fn failure(answer: Input) -> Option<Input> {
        let Input::Approved { block, .. } = answer else { return None };
        Some(Input::Approved { block, approved: false })
    }
}
