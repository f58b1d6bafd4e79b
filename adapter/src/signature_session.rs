//! A validator of signature sessions under test.

pub use quorate_core::json::signature_session::*;
use quorate_core::{
    Driven, Millis,
    bytes::Hash,
    ed25519::Verifier,
    json::*,
    signature_session::{self as machine, Config, Node, Poll, Rules, Setup, Zerostate},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bench::{Bench, Benched, Engines, Tested, public_key};

pub type Driver<M> = Benched<Validating<M>, Virtual<M>>;

/// A node, or something that wraps one, that a driver can crash and bring back.
pub trait Restart: Driven<Input = machine::Input, Output = machine::Output, Timer = Poll> {
    /// Forgets everything, and starts from the record.
    fn restart(&mut self, record: Self::Record);
}

impl<V: Verifier> Restart for Node<V> {
    fn restart(&mut self, record: Self::Record) {
        self.reset(record);
    }
}

/// A node under test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeConfig {
    /// Its Ed25519 secret seed (RFC 8032).
    pub seed: Hash,
    /// Its network.
    pub zerostate: Zerostate,
    /// Its pacing and retention.
    pub config: Config,
}

impl NodeConfig {
    /// What the machine is built from.
    pub fn setup(&self, rules: Rules) -> Setup {
        self.split().0.setup(rules)
    }

    fn split(self) -> (OwnKey, Option<Hash>) {
        let Self { seed, zerostate, config } = self;
        (OwnKey { key: public_key(&seed), zerostate, config }, Some(seed))
    }
}

pub(crate) fn start<K: Engines>(rules: Value, node: Value, record: Option<&str>) -> Started {
    let has_key = node.get("key").is_some();
    let (config, seed) = if has_key { (read(node)?, None) } else { NodeConfig::split(read(node)?) };
    config.start::<K::For<Node>>(read_rules(rules)?, read_record(record)?)?.serve(Bench::new(seed))
}

impl<M: Restart> Driver<M> {
    /// `machine` must be new, and built from the same configuration.
    pub fn new(config: &NodeConfig, machine: M) -> Self {
        let ((config, seed), record) = (config.split(), M::Record::default());
        let node = Wired::new(config.wiring(), Virtual::start(machine, record, 0));
        Self { node, bench: Bench::new(seed) }
    }

    pub fn machine(&mut self) -> &mut M {
        self.node.cx.engine.machine()
    }

    /// Each running timer, with the time until it is due.
    pub fn timers(&self) -> impl Iterator<Item = (Poll, Millis)> {
        let engine = &self.node.cx.engine;
        engine.timers().iter().map(|(poll, at)| (*poll, at - engine.now()))
    }

    /// See [`Wired::apply`].
    pub fn apply(&mut self, input: Input) -> Vec<Output> {
        self.node.apply(input, &mut self.bench).expect("the bench takes every input")
    }
}

impl<M: Restart> Tested for Validating<M> {
    fn restart(&mut self, _: &[MachineInput<Self>], cx: &mut Context<Self>) -> Result<(), Error> {
        let record = cx.engine.record();
        cx.engine.machine().restart(record);
        self.checks.clear();
        Ok(())
    }
}
