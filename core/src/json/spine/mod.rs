//! The spine from outside.

mod driver;
mod functions;

use alloc::{boxed::Box, vec::Vec};

use serde_json::Value;

pub use super::signature_session::StorageMode;
pub use driver::{Driver, Input, NodeConfig, Output};
pub use functions::{Answer, Function};

use super::{Engine, Engines, Error, Facade, Running, read, read_rules, write};
use crate::{ed25519::Dalek, spine::Node};

pub(super) const fn facade<K: Engines>() -> Facade {
    Facade {
        protocol: "spine",
        call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
        start: |rules, node| {
            Ok(Box::new(Driver::<K::For<Node<Dalek>>>::on_engine(read(node)?, read_rules(rules)?)?))
        },
    }
}

impl<E: Engine<Node<Dalek>>> Running for Driver<E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        Driver::apply(self, read(input)?).into_iter().map(write).collect()
    }
}
