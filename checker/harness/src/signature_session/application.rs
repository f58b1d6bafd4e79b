//! The least that a node needs around it. Searches and scripts make its host's calls themselves.

use quorate_core::signature_session::{BlockId, Call, Input, Node, Output, Setup, SignedBlocks};
use quorate_spec::{
    self as spec,
    signature_session::{Candidate, Height},
};

use super::{Block, Monitor, fixture, overview::Summary};
use crate::{
    Keys, Spelling,
    network::{Application, Context, Step},
};

/// A key, a monitor and the background verification, with no decisions of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Passive<K> {
    pub(super) node: spec::Node,
    pub(super) keys: K,
    setup: Setup,
    pub(super) monitor: Monitor<K>,
    /// Every candidate that the node has ever asked to sign, sorted.
    pub(super) signed: Vec<BlockId>,
    /// The calls with no outcome yet, sorted.
    pub(super) waiting: Vec<Call>,
}

/// The methods serve any application that has one of these inside it.
impl<K: Keys> Passive<K> {
    pub(super) fn new(node: spec::Node, keys: K, setup: Setup) -> Self {
        let monitor = Monitor::new(setup, keys);
        Self { node, keys, setup, monitor, signed: Vec::new(), waiting: Vec::new() }
    }

    pub(super) fn start(
        &mut self,
        record: SignedBlocks,
        cx: &mut Context<impl Application>,
    ) -> Node<K> {
        self.waiting.clear();
        cx.marks |= self.monitor.start(&record);
        Node::new(self.setup, record, self.keys).expect("the harness makes valid configurations")
    }

    pub(super) fn signature(&self, message: &[u8]) -> Vec<u8> {
        self.keys.sign(self.node, message, Spelling::Plain).0.into()
    }

    pub(super) fn follow<A>(&mut self, step: &Step<A>, cx: &mut Context<A>)
    where
        A: Application<Machine = Node<K>>,
    {
        let seen = self.monitor.step(cx.now, step.input, step.outputs);
        self.monitor.inspect(step.machine, seen);
        cx.marks |= seen.marks;
        if let Input::Validate(call) = step.input {
            self.waiting.insert(self.waiting.partition_point(|other| other < call), *call);
        }
        for output in step.outputs {
            match output {
                Output::Sign { call, .. } => {
                    if let Err(place) = self.signed.binary_search(&call.block) {
                        self.signed.insert(place, call.block);
                    }
                }
                Output::Finished { call, .. } => {
                    self.waiting.extract_if(.., |open| open == call).next();
                }
                _ => {}
            }
        }
    }

    pub(super) fn summary(&self) -> Summary {
        let named = |block: &BlockId| -> (Height, Candidate) {
            (block.seqno as Height, fixture::candidate_of(block))
        };
        let held = |call| (Block::of(&call), named(&call.block).1, self.waiting.contains(&call));
        Summary {
            signed: self.signed.iter().map(named).collect(),
            held: self.monitor.held().map(held).collect(),
        }
    }
}

impl<K: Keys> Application for Passive<K> {
    type Machine = Node<K>;
    type World = ();

    fn boot(&mut self, record: SignedBlocks, cx: &mut Context<Self>) -> Node<K> {
        self.start(record, cx)
    }

    fn sign(&self, message: &[u8], (): &()) -> Vec<u8> {
        self.signature(message)
    }

    fn watch(&mut self, step: Step<Self>, cx: &mut Context<Self>) {
        self.follow(&step, cx);
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Self>) {
        if let Output::Verify(check) = output {
            cx.answer(Input::Verified(check.run(&self.keys)));
        }
    }
}
