//! The states that a search has met, kept whole and compared by `Eq`.

use std::{
    hash::Hash,
    sync::{Mutex, MutexGuard, PoisonError},
};

use indexmap::IndexSet;

use crate::fingerprint;

/// Enough that threads seldom meet, and that one growing table adds little to the memory in use.
const SHARDS: usize = 64;

pub(crate) struct Kept<S>([Mutex<IndexSet<S, ahash::RandomState>>; SHARDS]);

impl<S: Clone + Eq + Hash> Kept<S> {
    pub(crate) fn new() -> Self {
        Self(std::array::from_fn(|_| Mutex::default()))
    }

    /// The state's number, if it is new.
    pub(crate) fn insert(&self, state: &S) -> Option<u32> {
        let shard = fingerprint(state) as usize % SHARDS;
        let mut states = self.shard(shard);
        let place = (!states.contains(state)).then(|| states.insert_full(state.clone()).0)?;
        Some((place * SHARDS + shard).try_into().expect("memory runs out sooner"))
    }

    pub(crate) fn get(&self, number: u32) -> S {
        self.shard(number as usize % SHARDS)[number as usize / SHARDS].clone()
    }

    fn shard(&self, index: usize) -> MutexGuard<'_, IndexSet<S, ahash::RandomState>> {
        self.0[index].lock().unwrap_or_else(PoisonError::into_inner)
    }
}
