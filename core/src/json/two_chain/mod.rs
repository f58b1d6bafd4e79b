//! 2-chain finality and its timeouts from outside.

mod driver;
mod files;
mod functions;
mod view;

use alloc::{boxed::Box, string::ToString, vec::Vec};

use serde_json::Value;

pub use driver::Driver;
pub use files::{ProofFile, SchemeName, Undecodable};
pub use functions::{Answer, Function, MessageView, Standing};
pub use view::{Input, NodeConfig, Output, Verdict};

use super::{Engine, Engines, Error, Facade, Running, read, read_rules, write};

type Machine = crate::two_chain::Node<SchemeName>;

/// One node serves both protocols.
pub(super) const fn facade<K: Engines>(protocol: &'static str) -> Facade {
    Facade {
        protocol,
        call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)?),
        start: |rules, node| {
            Ok(Box::new(Driver::<K::For<Machine>>::on_engine(read(node)?, read_rules(rules)?)?))
        },
    }
}

impl<E: Engine<Machine>> Running for Driver<E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        self.apply(read(input)?)?.into_iter().map(write).collect()
    }
}

fn error(cause: impl ToString) -> Error {
    Error(cause.to_string())
}
