//! 2-chain finality and its timeouts from outside.

mod driver;
mod functions;
mod own_host;
mod scheme;
mod view;

use alloc::{boxed::Box, string::String, vec::Vec};

use serde_json::Value;

pub use driver::Driver;
pub use functions::{Answer, Function, MessageView, Standing};
pub use scheme::SchemeName;
pub use view::{Input, NodeConfig, Output, Verdict};

use super::{
    Engine, Engines, Error, Facade, Running, Status, read, read_record, read_rules, write,
};
use own_host::OwnHost;

type Machine = crate::two_chain::Node<SchemeName>;

/// One node serves both protocols.
pub(super) const fn facade<K: Engines>(protocol: &'static str) -> Facade {
    Facade {
        protocol,
        call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)?),
        start: |rules, node, record| {
            let (rules, record) = (read_rules(rules)?, read_record(record)?);
            // Only a vector knows its signatures beforehand.
            Ok(if node.get("signatures").is_some() {
                Box::new(Driver::<K::For<Machine>>::on_engine(read(node)?, rules, record)?)
            } else {
                Box::new(OwnHost::<K::For<Machine>>::new(read(node)?, rules, record)?)
            })
        },
    }
}

impl<E: Engine<Machine> + Send> Running for Driver<E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        self.apply(read(input)?)?.into_iter().map(write).collect()
    }

    fn status(&self) -> Result<Status, Error> {
        Status::of(&self.engine)
    }

    fn owner(&self) -> String {
        owner(&self.setup)
    }
}

fn owner(setup: &crate::two_chain::Setup) -> String {
    let name =
        setup.name.map_or("an observer".into(), |name| alloc::format!("the validator {name}"));
    alloc::format!("{name} of the chain {}", setup.chain.id)
}
