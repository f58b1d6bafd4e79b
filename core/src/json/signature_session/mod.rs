//! Signature sessions from outside.

mod driver;
mod functions;
mod view;

use alloc::{boxed::Box, format, string::String, vec::Vec};

use serde::Deserialize;
use serde_json::Value;

pub use driver::Driver;
pub use functions::{Answer, Function, Weight};
pub use view::{Input, NodeConfig, Output, StorageMode, VerificationMode};

use super::{
    Engine, Engines, Error, Facade, Running, Status, read, read_record, read_rules, signer::Key,
    write,
};
use crate::{
    ed25519::{Dalek, PublicKey},
    signature_session::{Config, Node, Setup, SignedBlocks, Zerostate},
};

/// A node whose caller signs for it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnKey {
    key: PublicKey,
    zerostate: Zerostate,
    config: Config,
}

pub(super) const fn facade<K: Engines>() -> Facade {
    Facade {
        protocol: "signature-session",
        call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
        start: |rules, node, record| {
            let (key, zerostate, config) = if node.get("key").is_some() {
                let OwnKey { key, zerostate, config } = read(node)?;
                (Key::of_caller(key), zerostate, config)
            } else {
                let NodeConfig { seed, zerostate, config } = read(node)?;
                (Key::of_seed(&seed), zerostate, config)
            };
            let setup =
                Setup { public_key: key.public, zerostate, config, rules: read_rules(rules)? };
            let record: SignedBlocks = read_record(record)?;
            let node = Node::new(setup, record.clone(), Dalek).map_err(Error::new)?;
            Ok(Box::new(Driver::<Node, K::For<Node>>::on_engine(key, zerostate, node, record)))
        },
    }
}

impl<E: Engine<Node> + Send> Running for Driver<Node, E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        let seen = match self.key.answered(&input)? {
            Some(signed) => self.take_signed(signed),
            None => self.apply(read(input)?),
        };
        seen.into_iter()
            .map(write)
            .chain(self.key.unsigned.announcements().into_iter().map(Ok))
            .collect()
    }

    fn status(&self) -> Result<Status, Error> {
        Status::of(&self.engine)
    }

    fn owner(&self) -> String {
        format!("the key {} in the network {}", self.key.public, self.zerostate.root_hash)
    }
}
