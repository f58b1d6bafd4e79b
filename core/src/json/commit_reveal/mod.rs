//! Commit-reveal draws from outside.

mod driver;
mod functions;

use alloc::{boxed::Box, vec::Vec};

use serde_json::Value;

pub use super::signature_session::StorageMode;
pub use driver::{Driver, Input, Output};
pub use functions::{Answer, Function};

use super::{Engine, Engines, Error, Facade, Running, read, read_rules, write};
use crate::commit_reveal::Party;

pub(super) const fn facade<K: Engines>() -> Facade {
    Facade {
        protocol: "commit-reveal",
        call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
        start: |rules, node| {
            Ok(Box::new(Driver::<K::For<Party>>::on_engine(read(node)?, read_rules(rules)?)))
        },
    }
}

impl<E: Engine<Party>> Running for Driver<E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        self.apply(read(input)?).into_iter().map(write).collect()
    }
}
