//! Who votes, with what weight, and what makes a quorum.

use alloc::{
    collections::{BTreeMap, BTreeSet},
    vec::Vec,
};

use serde::{Deserialize, Serialize};

use super::{ChainError, Name};
use crate::bytes::Bytes;

/// A member of the set.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Validator {
    /// What blocks and certificates call it.
    pub name: Name,
    /// Its public key, in the scheme's encoding.
    pub key: Bytes,
}

/// A validator's stake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Weight(
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub u64,
);

/// The validators of one epoch, as [`Chain::set`](super::Chain::set) gives them (TC-2).
#[derive(Clone, Copy, Debug)]
pub struct ValidatorSet<'a> {
    validators: &'a [Validator],
    weights: &'a BTreeMap<Name, Weight>,
    threshold: u128,
}

fn common_divisor(one: u64, other: u64) -> u64 {
    if other == 0 { one } else { common_divisor(other, one % other) }
}

impl<'a> ValidatorSet<'a> {
    pub(super) fn new(
        validators: &'a [Validator],
        weights: &'a BTreeMap<Name, Weight>,
        quorum: Option<u32>,
    ) -> Self {
        let set = Self { validators, weights, threshold: 0 };
        // In this unit, equal weights round as weights of 1 do.
        let unit = weights.values().fold(0, |unit, weight| common_divisor(weight.0, unit)).max(1);
        let units = set.total() / u128::from(unit);
        let usual = (2 * units / 3 + 1).max(3 * units / 4) * u128::from(unit);
        Self { threshold: quorum.map_or(usual, u128::from), ..set }
    }

    pub(super) fn check(&self) -> Result<(), ChainError> {
        let names: BTreeSet<_> = self.names().collect();
        let keys: BTreeSet<_> = self.validators.iter().map(|validator| &validator.key).collect();
        if names.is_empty() || names.len().min(keys.len()) < self.validators.len() {
            Err(ChainError::BadValidators)
        } else if !self.weights.is_empty() && !self.weights.keys().eq(&names) || self.total() == 0 {
            Err(ChainError::BadWeights)
        } else if !(1..=self.total()).contains(&self.threshold) {
            Err(ChainError::BadQuorum)
        } else {
            Ok(())
        }
    }

    /// In the chain's order.
    pub fn names(&self) -> impl Iterator<Item = Name> + use<'a> {
        self.validators.iter().map(|validator| validator.name)
    }

    /// The weight of them all.
    pub fn total(&self) -> u128 {
        match self.weights.len() {
            0 => self.validators.len() as u128,
            _ => self.weights.values().map(|weight| u128::from(weight.0)).sum(),
        }
    }

    /// The least weight of a certificate.
    pub fn threshold(&self) -> u128 {
        self.threshold
    }

    /// The weight of these signers. The caller sees to it that they are members, and distinct.
    pub fn weight(&self, signers: impl Iterator<Item = Name>) -> u128 {
        match self.weights.len() {
            0 => signers.count() as u128,
            _ => {
                signers.filter_map(|one| self.weights.get(&one)).map(|one| u128::from(one.0)).sum()
            }
        }
    }

    /// Whether their [`weight`](Self::weight) reaches the threshold.
    pub fn is_quorum(&self, signers: impl Iterator<Item = Name>) -> bool {
        self.weight(signers) >= self.threshold
    }

    /// Whether these signers are a quorum, and are none without the `last` of them.
    pub(super) fn completes(&self, signers: impl Iterator<Item = Name>, last: Name) -> bool {
        let surplus = self.weight(signers).checked_sub(self.threshold);
        surplus.is_some_and(|surplus| surplus < self.weight([last].into_iter()))
    }

    /// Whether a certificate may have these signers: a quorum, and no more than there are members.
    pub(super) fn may_certify(&self, signers: impl ExactSizeIterator<Item = Name>) -> bool {
        signers.len() <= self.validators.len() && self.is_quorum(signers)
    }

    /// The fewest members that are a quorum.
    pub fn fewest(&self) -> usize {
        let mut weights: Vec<_> = self.names().map(|one| self.weight([one].into_iter())).collect();
        weights.sort_unstable();
        let short = weights.iter().rev().scan(0, |sum, weight| {
            (core::mem::replace(sum, *sum + weight) < self.threshold).then_some(())
        });
        short.count()
    }
}
