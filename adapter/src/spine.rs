//! A node of the spine under test.

pub use quorate_core::json::{signature_session::StorageMode, spine::*};
use quorate_core::{
    bytes::Hash,
    ed25519::PublicKey,
    json::*,
    spine::{self as machine, Network, Node},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bench::{Bench, Engines, Fallible, Tested, public_key};

/// The node under test. Its clock starts at the genesis time, and its disk is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeConfig {
    /// Its public key.
    pub key: PublicKey,
    /// The Ed25519 seed of that key.
    pub secret: Hash,
    /// Its network.
    pub network: Network,
}

fn split(NodeConfig { key, secret, network }: NodeConfig) -> Result<(OwnKey, Option<Hash>), Error> {
    let parts = (public_key(&secret) == key).then_some((OwnKey { key, network }, Some(secret)));
    parts.ok_or_else(|| Error::new("`key` is not the public key of `secret`"))
}

pub(crate) fn start<K: Engines>(rules: Value, node: Value, record: Option<&str>) -> Started {
    let has_secret = node.get("secret").is_some();
    let (config, secret) = if has_secret { split(read(node)?)? } else { (read(node)?, None) };
    config.start::<K::For<Node>>(read_rules(rules)?, read_record(record)?).serve(Bench::new(secret))
}

impl Tested for Storing {
    fn restart(
        &mut self,
        told: &[MachineInput<Self>],
        cx: &mut Context<Self>,
    ) -> Result<(), Error> {
        *cx.engine.machine() = self.boot(cx.engine.record());
        let blocks = machine::Input::Blocks(self.blocks.clone());
        told.iter().cloned().chain([blocks]).for_each(|input| _ = cx.engine.give(input));
        Ok(())
    }

    /// A write that began in a restart runs on until the machine's next input.
    fn run(node: &mut Wired<Self, impl Fallible<Node>>, bench: &mut Bench<Self>) {
        let Some(first) = node.cx.inputs.front() else { return };
        let is_news = !matches!(first, machine::Input::Message { .. } | machine::Input::Timer);
        let news = is_news.then(|| first.clone());
        node.run(bench);
        bench.told.extend(news.filter(|_| !matches!(node.cx.seen[..], [Output::Refused { .. }])));
    }
}
