//! A validator of signature sessions under test.

pub use quorate_core::json::signature_session::*;
use quorate_core::{
    bytes::Hash,
    json::*,
    signature_session::{Config, Node, Rules, Setup, Zerostate},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bench::{Bench, Engines, Tested, public_key};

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

impl Tested for Validating {
    fn restart(&mut self, _: &[MachineInput<Self>], cx: &mut Context<Self>) -> Result<(), Error> {
        let record = cx.engine.record();
        cx.engine.machine().reset(record);
        self.checks.clear();
        Ok(())
    }
}
