//! Numbers for the states of single nodes.
//!
//! One node's state recurs in very many states of the system. A model that keeps only its number
//! can run each of the node's transitions once, and look it up from then on.

use std::{hash::Hash, sync::Mutex};

use ahash::{HashMap, RandomState};
use smallvec::SmallVec;

pub(crate) type LocalId = u32;

/// Distinct values of `T`, each with what was `Derived` from it when it was first seen.
pub(crate) struct LocalStates<T, Derived> {
    entries: boxcar::Vec<(T, Derived)>,
    by_hash: Mutex<HashMap<u64, SmallVec<[LocalId; 2]>>>,
    hasher: RandomState,
}

impl<T: Eq + Hash, Derived> LocalStates<T, Derived> {
    pub(crate) fn new() -> Self {
        Self { entries: boxcar::Vec::new(), by_hash: Mutex::default(), hasher: RandomState::new() }
    }

    /// Values are told apart by `Eq`, so a collision of hashes loses nothing.
    pub(crate) fn number(&self, value: T, derive: impl FnOnce(&T) -> Derived) -> LocalId {
        let hash = self.hasher.hash_one(&value);
        let mut by_hash = self.by_hash.lock().expect("no thread panics while it numbers a state");
        let candidates = by_hash.entry(hash).or_default();
        if let Some(&known) = candidates.iter().find(|&&id| self.get(id).0 == value) {
            return known;
        }
        let derived = derive(&value);
        let id = self.entries.push((value, derived)).try_into().expect("memory runs out sooner");
        candidates.push(id);
        id
    }

    pub(crate) fn get(&self, id: LocalId) -> &(T, Derived) {
        &self.entries[id as usize]
    }
}
