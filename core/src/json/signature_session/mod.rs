//! Signature sessions from outside.

mod driver;
mod functions;
mod view;

use alloc::{boxed::Box, string::ToString, vec::Vec};

use serde_json::Value;

pub use driver::Driver;
pub use functions::{Answer, Function, Weight};
pub use view::{Input, NodeConfig, Output, StorageMode, VerificationMode};

use super::{Engine, Engines, Error, Facade, Running, read, read_rules, write};
use crate::{
    ed25519::Dalek,
    signature_session::{Node, SignedBlocks},
};

pub(super) const fn facade<K: Engines>() -> Facade {
    Facade {
        protocol: "signature-session",
        call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
        start: |rules, node| {
            let config: NodeConfig = read(node)?;
            let node = Node::new(config.setup(read_rules(rules)?), SignedBlocks::default(), Dalek);
            let node = node.map_err(|cause| Error(cause.to_string()))?;
            Ok(Box::new(Driver::<Node, K::For<Node>>::on_engine(&config, node)))
        },
    }
}

impl<E: Engine<Node>> Running for Driver<Node, E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        self.apply(read(input)?).into_iter().map(write).collect()
    }
}
