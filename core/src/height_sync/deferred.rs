//! Claims that wait for the oracle.

use alloc::{collections::BTreeMap, vec::Vec};

use super::{BlockRef, Section, confirmation::Vote};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Waiting {
    pub(super) nonce: u64,
    pub(super) section: Section,
    pub(super) vote: Vote,
}

/// A claim, and the first slot of its voter. Those with no voter are the carrier's.
pub(super) type Key = (BlockRef, Option<usize>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Deferred(BTreeMap<Key, Waiting>);

impl Deferred {
    /// HS-17. Each voter has its own room, so that none can crowd another out.
    pub(super) fn add(&mut self, capacity: u32, key: Key, waiting: Waiting) {
        let own = || self.0.keys().filter(|(_, voter)| *voter == key.1);
        let has_room = match self.0.get(&key) {
            Some(held) => held.vote.is_no_later_than(&waiting.vote),
            None if own().count() < capacity as usize => true,
            // Or claims for heights that never come would fill the room for good.
            None => {
                let furthest =
                    own().next_back().filter(|(block, _)| block.height > key.0.height).cloned();
                furthest.is_some_and(|furthest| self.0.remove(&furthest).is_some())
            }
        };
        if has_room {
            self.0.insert(key, waiting);
        }
    }

    pub(super) fn take(&mut self, due: impl Fn(u64) -> bool) -> Vec<(Key, Waiting)> {
        self.0.extract_if(.., |(block, _), _| due(block.height)).collect()
    }

    /// Each once, from the lowest.
    pub(super) fn heights(&self) -> Vec<u64> {
        let mut heights: Vec<_> = self.0.keys().map(|(block, _)| block.height).collect();
        heights.dedup();
        heights
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}
