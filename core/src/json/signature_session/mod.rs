//! Signature sessions from outside.

mod driver;
mod functions;
mod view;

use alloc::{boxed::Box, format, string::String, vec::Vec};

use serde_json::Value;

pub use driver::Driver;
pub use functions::{Answer, Function, Weight};
pub use view::{Input, NodeConfig, Output, StorageMode, VerificationMode};

use super::{
    Engine, Engines, Error, Facade, Running, Status, read, read_record, read_rules, write,
};
use crate::{
    ed25519::{Dalek, PublicKey},
    signature_session::{Node, SignedBlocks},
};

pub(super) const fn facade<K: Engines>() -> Facade {
    Facade {
        protocol: "signature-session",
        call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
        start: |rules, node, record| {
            let config: NodeConfig = read(node)?;
            let record: SignedBlocks = read_record(record)?;
            let node = Node::new(config.setup(read_rules(rules)?), record.clone(), Dalek);
            let node = node.map_err(Error::new)?;
            Ok(Box::new(Driver::<Node, K::For<Node>>::on_engine(&config, node, record)))
        },
    }
}

impl<E: Engine<Node> + Send> Running for Driver<Node, E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        self.apply(read(input)?).into_iter().map(write).collect()
    }

    fn status(&self) -> Result<Status, Error> {
        Status::of(&self.engine)
    }

    fn owner(&self) -> String {
        let key = PublicKey(self.secret.verifying_key().to_bytes());
        format!("the key {key} in the network {}", self.zerostate.root_hash)
    }
}
