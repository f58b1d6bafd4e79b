//! The spine from outside.

mod driver;
mod functions;

use alloc::{boxed::Box, format, string::String, vec::Vec};

use serde::Deserialize;
use serde_json::Value;

pub use super::signature_session::StorageMode;
pub use driver::{Driver, Input, NodeConfig, Output};
pub use functions::{Answer, Function};

use super::{
    Engine, Engines, Error, Facade, Running, Status, read, read_record, read_rules, signer::Key,
    write,
};
use crate::{
    ed25519::{Dalek, PublicKey},
    spine::{Network, Node},
};

/// A node whose caller signs for it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnKey {
    key: PublicKey,
    network: Network,
}

pub(super) const fn facade<K: Engines>() -> Facade {
    Facade {
        protocol: "spine",
        call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
        start: |rules, node, record| {
            let (key, network) = if node.get("secret").is_some() {
                let config: NodeConfig = read(node)?;
                (config.key()?, config.network)
            } else {
                let OwnKey { key, network } = read(node)?;
                (Key::of_caller(key), network)
            };
            let (rules, record) = (read_rules(rules)?, read_record(record)?);
            Ok(Box::new(Driver::<K::For<Node>>::on_engine(key, network, rules, record)))
        },
    }
}

impl<E: Engine<Node<Dalek>> + Send> Running for Driver<E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        let seen = match self.key.answered(&input)? {
            Some(answers) => self.run(answers.into_iter().map(driver::signed)),
            None => Driver::apply(self, read(input)?),
        };
        let asked = self.key.unsigned.announcements();
        seen.iter()
            .map(|output| {
                let mut json = write(output)?;
                // A vector needs only the hash, but a host must keep the block.
                if let Output::Stored { hash, .. } = output {
                    json["bytes"] = write(self.stored(*hash))?;
                }
                Ok(json)
            })
            .chain(asked.into_iter().map(Ok))
            .collect()
    }

    fn status(&self) -> Result<Status, Error> {
        Status::of(&self.engine)
    }

    fn owner(&self) -> String {
        format!("the key {} on the spine {}", self.key.public, self.network.genesis)
    }
}
