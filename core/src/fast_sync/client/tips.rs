//! The heights that the seats claim, and the target that follows from them.

use alloc::{collections::BTreeMap, vec::Vec};

use crate::ed25519::PublicKey;

/// Each seat's latest claim.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tips(BTreeMap<PublicKey, Option<u32>>);

impl Tips {
    pub(super) fn new(seats: &[PublicKey]) -> Self {
        Self(seats.iter().map(|seat| (*seat, None)).collect())
    }

    pub(super) fn note(&mut self, from: PublicKey, tip: u32) {
        self.0.entry(from).and_modify(|claim| *claim = Some(tip));
    }

    pub(super) fn heard(&self) -> Vec<PublicKey> {
        self.0.iter().filter_map(|(seat, claim)| claim.map(|_| *seat)).collect()
    }

    fn ascending(&self) -> Vec<u32> {
        let mut claims: Vec<_> = self.0.values().flatten().copied().collect();
        claims.sort_unstable();
        claims
    }

    /// The median, once most seats have answered. Liars set it if they are half of those.
    pub(super) fn median(&self) -> Option<u32> {
        let claims = self.ascending();
        (2 * claims.len() > self.0.len()).then(|| claims[claims.len() / 2])
    }

    /// The least height that most of all seats do not exceed. If most are honest, it is never
    /// below every honest claim, and once they have answered it is not above them all either.
    pub(super) fn ceiling(&self) -> Option<u32> {
        self.ascending().get(self.0.len() / 2).copied()
    }

    /// The greatest height that most of all seats have reached.
    pub(super) fn floor(&self) -> Option<u32> {
        self.ascending().into_iter().nth_back(self.0.len() / 2)
    }
}
