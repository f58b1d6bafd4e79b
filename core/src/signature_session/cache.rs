use alloc::{collections::BTreeMap, vec::Vec};

use super::{Call, wire::signing_buffer};
use crate::ed25519::{PublicKey, Signature, Strictness, Verifier};

/// The latest unverified signature of each peer for one seqno.
pub(super) type Slot = BTreeMap<usize, Signature>;

/// Room for signatures that arrive before their block has a record (SS-14).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Cache {
    /// The session's first seqno, or the highest started or cancelled since.
    floor: u32,
    pub(super) slots: BTreeMap<u32, Slot>,
}

impl Cache {
    pub(super) fn new(first_seqno: u32, width: u32) -> Self {
        let window = (first_seqno..=u32::MAX).zip(0..width);
        Self { floor: first_seqno, slots: window.map(|(seqno, _)| (seqno, Slot::new())).collect() }
    }

    /// Raises the floor, and opens the slots above it that lie within `width` of `seqno`.
    pub(super) fn advance(&mut self, seqno: u32, width: u32) {
        self.floor = self.floor.max(seqno);
        for ahead in (self.floor..=seqno.saturating_add(width)).skip(1) {
            self.slots.entry(ahead).or_default();
        }
    }

    pub(super) fn drop_up_to(&mut self, seqno: u32) {
        self.slots.retain(|&slot, _| slot > seqno);
    }
}

/// Background work: the verification of what was cached for a block that is starting (SS-20).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CacheCheck {
    pub(super) call: Call,
    pub(super) rule: Strictness,
    pub(super) signatures: Vec<(PublicKey, Signature)>,
}

/// The signatures that passed a [`CacheCheck`]. Only running one makes this.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CheckedCache {
    pub(super) call: Call,
    pub(super) valid: Vec<(PublicKey, Signature)>,
}

impl CacheCheck {
    /// Does the work.
    pub fn run(self, verifier: &impl Verifier) -> CheckedCache {
        let Self { call, rule, mut signatures } = self;
        let message = signing_buffer(&call.block);
        signatures.retain(|(key, signature)| verifier.verify(rule, key, &message, signature));
        CheckedCache { call, valid: signatures }
    }

    /// The call that waits for it.
    pub fn call(&self) -> Call {
        self.call
    }
}

impl CheckedCache {
    /// The call that waits for it.
    pub fn call(&self) -> Call {
        self.call
    }
}
