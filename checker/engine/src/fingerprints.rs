//! The fingerprints of the states that a search has met.
//!
//! Most lookups find a known state. Here those only read, so threads do not fight over memory.

use std::sync::{
    RwLock, RwLockReadGuard,
    atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use crate::{Limits, Stop};

/// How many fingerprints a thread may add before it reports them.
const CREDIT: usize = 512;
const EMPTY: u64 = 0;

pub(crate) struct Fingerprints {
    /// Open addressing, on a power of two. The lock is only for growing.
    slots: RwLock<Box<[AtomicU64]>>,
    reported: AtomicUsize,
}

/// One thread's access to the set.
pub(crate) struct Lease<'a> {
    seen: &'a Fingerprints,
    slots: Option<RwLockReadGuard<'a, Box<[AtomicU64]>>>,
    added: usize,
}

impl Fingerprints {
    /// The table grows when it is three quarters full, so the last quarter must hold all credit.
    pub(crate) fn new(threads: usize) -> Self {
        let slots = table((8 * CREDIT * threads).next_power_of_two());
        Self { slots: RwLock::new(slots), reported: AtomicUsize::new(0) }
    }

    pub(crate) fn lease(&self) -> Lease<'_> {
        Lease { seen: self, slots: None, added: 0 }
    }

    fn is_crowded(&self, slots: &[AtomicU64]) -> bool {
        self.reported.load(Relaxed) > slots.len() / 4 * 3
    }

    fn with_room(&self, limits: &Limits) -> Result<RwLockReadGuard<'_, Box<[AtomicU64]>>, Stop> {
        loop {
            let slots = self.slots.read().expect("growing does not panic");
            if !self.is_crowded(&slots) {
                return Ok(slots);
            }
            drop(slots);
            let mut slots = self.slots.write().expect("growing does not panic");
            if self.is_crowded(&slots) {
                limits.make_room(2 * size_of_val(&**slots))?;
                let mut larger = table(2 * slots.len());
                for known in slots.iter().map(|slot| slot.load(Relaxed)).filter(|&one| one != EMPTY)
                {
                    let free = probe(&larger, known).find(|&at| larger[at].load(Relaxed) == EMPTY);
                    *larger[free.expect("the table has room")].get_mut() = known;
                }
                *slots = larger;
            }
        }
    }
}

impl Lease<'_> {
    /// Says whether the fingerprint is new.
    pub(crate) fn insert(&mut self, fingerprint: u64, limits: &Limits) -> Result<bool, Stop> {
        if self.added == CREDIT {
            self.release();
        }
        let slots = match &self.slots {
            Some(slots) => slots,
            None => self.slots.insert(self.seen.with_room(limits)?),
        };
        let fingerprint = fingerprint.max(EMPTY + 1);
        let is_new = probe(slots, fingerprint).find_map(|at| {
            let found = match slots[at].load(Relaxed) {
                EMPTY => slots[at].compare_exchange(EMPTY, fingerprint, Relaxed, Relaxed),
                found => Err(found),
            };
            found.map_or_else(|found| (found == fingerprint).then_some(false), |_| Some(true))
        });
        let is_new = is_new.expect("the table has room");
        self.added += usize::from(is_new);
        Ok(is_new)
    }

    /// Lets other threads grow the table.
    pub(crate) fn release(&mut self) {
        self.seen.reported.fetch_add(std::mem::take(&mut self.added), Relaxed);
        self.slots = None;
    }
}

fn table(length: usize) -> Box<[AtomicU64]> {
    (0..length).map(|_| AtomicU64::new(EMPTY)).collect()
}

/// It starts by the top bits, so that growing goes through both tables in order.
fn probe(slots: &[AtomicU64], fingerprint: u64) -> impl Iterator<Item = usize> + use<> {
    let (length, first) = (slots.len(), fingerprint >> (64 - slots.len().ilog2()));
    (0..length).map(move |offset| (first as usize + offset) & (length - 1))
}
