use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use quorate_core::height_sync::{Binding, BlockRef, Real, Rules, Section};
use serde::Deserialize;
use serde_json::Value;

use crate::{Ledger, Reader, read};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Session {
    chain_id: String,
    slots: Vec<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Entry {
    Signed { section: Section },
    Final { block: BlockRef },
}

pub(crate) struct Log {
    rules: Rules,
    session: Session,
    signed: BTreeSet<BlockRef>,
    confirmed: BTreeMap<BlockRef, Rc<str>>,
}

impl Log {
    pub(crate) fn new(rules: Rules, session: Session) -> Self {
        Self { rules, session, signed: BTreeSet::new(), confirmed: BTreeMap::new() }
    }
}

impl Reader for Log {
    fn take(&mut self, entry: Value, ledger: &mut Ledger) -> Result<(), String> {
        match read("the entry", entry)? {
            Entry::Signed { section } => {
                let block = section.block().ok_or("section: it names no block")?;
                let host = section.named().unwrap_or_default();
                let verifies = self.session.slots.iter().any(|slot| slot == host)
                    && Binding::under(self.rules, &self.session.chain_id).verifies(&Real, &section);
                self.signed.extend(verifies.then(|| block.clone()));
                ledger.signed(
                    verifies,
                    host,
                    format!("block of height {}", block.height),
                    block.hash,
                );
            }
            Entry::Final { block } => {
                ledger.finalised(block.height, &block.hash, false);
                self.confirmed.entry(block).or_insert_with(|| Rc::clone(&ledger.place));
            }
        }
        Ok(())
    }

    fn finish(&mut self, ledger: &mut Ledger) {
        let heights: BTreeSet<_> = self.signed.iter().map(|block| block.height).collect();
        for (block, place) in &self.confirmed {
            ledger.place = Rc::clone(place);
            if self.signed.contains(block) {
                ledger.finalised(block.height, &block.hash, true);
            } else if heights.contains(&block.height) {
                ledger.miss("confirmed blocks at whose height hosts signed only others");
            } else {
                ledger.no_proof();
            }
        }
    }

    fn blind_spots(&self) -> &'static [&'static str] {
        &["whether the blocks are the main chain's, and whether each had a quorum of fresh votes"]
    }
}
