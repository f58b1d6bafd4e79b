use alloc::{
    collections::{BTreeMap, VecDeque},
    string::String,
};

use serde::{Deserialize, Serialize};

use super::{BlockRef, Section, Tag, Trust};
use crate::Millis;

/// One section that was sent or received, or owed and missing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Row {
    /// Whether it was on a response.
    pub response: bool,
    /// `None` marks a missing section.
    pub block: Option<BlockRef>,
    /// The local time.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub at_ms: Millis,
    /// How far it is believed.
    pub trust: Trust,
    /// For an Anchor that passed the pipeline.
    pub tag: Option<Tag>,
    /// Who is named as its originator.
    pub originator: Option<String>,
    /// Whether it came with a signature.
    pub signed: bool,
}

impl Row {
    pub(super) fn new(
        at_ms: Millis,
        response: bool,
        section: Option<&Section>,
        trust: Trust,
    ) -> Self {
        Self {
            response,
            block: section.and_then(Section::block),
            at_ms,
            trust,
            tag: None,
            originator: section.and_then(Section::named).map(String::from),
            signed: section.is_some_and(|section| !section.signature.0.is_empty()),
        }
    }
}

/// The latest rows for each peer (HS-28).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Audit {
    capacity: usize,
    rings: BTreeMap<String, VecDeque<Row>>,
}

impl Audit {
    /// The peer under which a host keeps the requests that it got.
    pub const USER: &str = "user";

    pub(super) fn new(capacity: u32) -> Self {
        Self { capacity: capacity as usize, rings: BTreeMap::new() }
    }

    pub(super) fn append(&mut self, peer: &str, row: impl FnOnce() -> Row) {
        if self.capacity > 0 {
            let ring = self.rings.entry(peer.into()).or_default();
            if ring.len() == self.capacity {
                ring.pop_front();
            }
            ring.push_back(row());
        }
    }

    /// Those that have a row.
    pub fn peers(&self) -> impl Iterator<Item = &str> {
        self.rings.keys().map(String::as_str)
    }

    /// Oldest first.
    pub fn rows(&self, peer: &str) -> impl Iterator<Item = &Row> {
        self.rings.get(peer).into_iter().flatten()
    }
}
