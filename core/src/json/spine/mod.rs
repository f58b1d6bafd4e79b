//! The spine from outside.

mod driver;
mod functions;

use alloc::{boxed::Box, vec::Vec};

use serde_json::Value;

pub use super::signature_session::StorageMode;
pub use driver::{Driver, Input, NodeConfig, Output};
pub use functions::{Answer, Function};

use super::{Error, Facade, Running, read, read_rules, write};

pub(super) const FACADE: Facade = Facade {
    protocol: "spine",
    call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
    start: |rules, node| Ok(Box::new(Driver::new(read(node)?, read_rules(rules)?)?)),
};

impl Running for Driver {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        Driver::apply(self, read(input)?).into_iter().map(write).collect()
    }
}
