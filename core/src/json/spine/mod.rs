//! The spine from outside.

mod driver;
mod functions;

use alloc::{boxed::Box, format, string::String, vec::Vec};

use serde_json::Value;

pub use super::signature_session::StorageMode;
pub use driver::{Driver, Input, NodeConfig, Output};
pub use functions::{Answer, Function};

use super::{
    Engine, Engines, Error, Facade, Running, Status, read, read_record, read_rules, write,
};
use crate::{ed25519::Dalek, spine::Node};

pub(super) const fn facade<K: Engines>() -> Facade {
    Facade {
        protocol: "spine",
        call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
        start: |rules, node, record| {
            let (config, rules) = (read(node)?, read_rules(rules)?);
            Ok(Box::new(Driver::<K::For<Node>>::on_engine(config, rules, read_record(record)?)?))
        },
    }
}

impl<E: Engine<Node<Dalek>> + Send> Running for Driver<E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        let seen = Driver::apply(self, read(input)?);
        seen.iter()
            .map(|output| {
                let mut json = write(output)?;
                // A vector needs only the hash, but a host must keep the block.
                if let Output::Stored { hash, .. } = output {
                    json["bytes"] = write(self.stored(*hash))?;
                }
                Ok(json)
            })
            .collect()
    }

    fn status(&self) -> Result<Status, Error> {
        Status::of(&self.engine)
    }

    fn owner(&self) -> String {
        format!("the key {} on the spine {}", self.config.key, self.config.network.genesis)
    }
}
