//! A party to commit-reveal draws under test.

pub use quorate_core::json::{commit_reveal::*, signature_session::StorageMode};
use quorate_core::{commit_reveal::Party, json::*};
use serde_json::Value;

use crate::bench::{Bench, Engines, Tested};

pub(crate) fn start<K: Engines>(rules: Value, node: Value, record: Option<&str>) -> Started {
    let drawing = Drawing { setup: read(node)?, rules: read_rules(rules)? };
    drawing.start::<K::For<Party>>(read_record(record)?).serve(Bench::new(None))
}

impl Tested for Drawing {
    fn restart(&mut self, _: &[MachineInput<Self>], cx: &mut Context<Self>) -> Result<(), Error> {
        *cx.engine.machine() = Party::new(self.setup, self.rules, cx.engine.record());
        Ok(())
    }
}
