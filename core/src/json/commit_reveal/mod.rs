//! Commit-reveal draws from outside.

mod driver;
mod functions;

use alloc::{boxed::Box, format, string::String, vec::Vec};

use serde_json::Value;

pub use super::signature_session::StorageMode;
pub use driver::{Driver, Input, Output};
pub use functions::{Answer, Function};

use super::{
    Engine, Engines, Error, Facade, Running, Status, read, read_record, read_rules, write,
};
use crate::commit_reveal::{Party, Role};

pub(super) const fn facade<K: Engines>() -> Facade {
    Facade {
        protocol: "commit-reveal",
        call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
        start: |rules, node, record| {
            let (setup, rules) = (read(node)?, read_rules(rules)?);
            Ok(Box::new(Driver::<K::For<Party>>::on_engine(setup, rules, read_record(record)?)))
        },
    }
}

impl<E: Engine<Party> + Send> Running for Driver<E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        self.apply(read(input)?).into_iter().map(write).collect()
    }

    fn status(&self) -> Result<Status, Error> {
        Status::of(&self.engine)
    }

    fn owner(&self) -> String {
        let role = if self.setup.role == Role::User { "user" } else { "host" };
        format!("the {role} of the session {}", self.setup.session)
    }
}
