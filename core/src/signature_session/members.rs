use alloc::{collections::BTreeMap, vec::Vec};

use super::{OpenError, Rules, Setup, Validator};
use crate::ed25519::{KeyQuality, PublicKey, Strictness, Verifier};

/// The weight that completes a block in a session of this total weight (SS-5, `Threshold`).
pub fn threshold(rules: Rules, total: u128) -> u128 {
    let doubled = total.saturating_mul(2);
    let doubled = if rules.exact_threshold { doubled } else { doubled.min(u64::MAX.into()) };
    doubled / 3 + 1
}

/// A session's validators. Weights are summed in 128 bits, where no list can overflow them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Members {
    /// The other validators in key order. Elsewhere, a peer is its index here.
    peers: Vec<(PublicKey, u64)>,
    pub(super) own_weight: u128,
    pub(super) threshold: u128,
}

impl Members {
    pub(super) fn new(
        setup: &Setup,
        validators: &[Validator],
        verifier: &impl Verifier,
    ) -> Result<Self, OpenError> {
        // SS-2
        let qualities: Vec<_> =
            validators.iter().map(|entry| verifier.key_quality(&entry.public_key)).collect();
        if qualities.contains(&KeyQuality::Invalid) {
            return Err(OpenError::InvalidKey);
        }
        if setup.rules.strictness() == Strictness::Strict && qualities.contains(&KeyQuality::Weak) {
            return Err(OpenError::WeakKey);
        }
        // SS-4: a later entry replaces an earlier one.
        let mut weights = BTreeMap::new();
        weights.extend(validators.iter().map(|entry| (entry.public_key, entry.weight)));
        let total = weights.values().copied().map(u128::from).sum();
        // SS-3
        let own_weight = weights.remove(&setup.public_key).ok_or(OpenError::NotAMember)?.into();
        let peers = weights.into_iter().collect();
        Ok(Self { peers, own_weight, threshold: threshold(setup.rules, total) })
    }

    pub(super) fn peer_count(&self) -> usize {
        self.peers.len()
    }

    pub(super) fn find(&self, key: &PublicKey) -> Option<usize> {
        self.peers.binary_search_by_key(key, |(key, _)| *key).ok()
    }

    pub(super) fn key(&self, peer: usize) -> PublicKey {
        self.peers[peer].0
    }

    pub(super) fn weight(&self, peer: usize) -> u128 {
        self.peers[peer].1.into()
    }
}
