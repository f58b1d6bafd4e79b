//! The courier's cache: each originator's latest signed tip.

use alloc::{collections::BTreeMap, string::String, sync::Arc, vec::Vec};
use core::cmp::Reverse;

use super::{Section, Setup};
use crate::Millis;

/// How many originators from outside the roster are cached, where the rules take them at all.
const MAX_STRANGERS: usize = 64;

/// Hosts by first slot, and then strangers by address. This is also the order of ties.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Originator {
    Host(usize),
    Stranger(String),
}

impl Originator {
    pub(super) fn named<C>(setup: &Setup<C>, address: &str) -> Self {
        setup.host(address).map_or_else(|| Self::Stranger(address.into()), Self::Host)
    }
}

pub(super) type Tip<'a> = (&'a Originator, &'a Section);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct PeerTips(BTreeMap<Originator, Arc<Section>>);

impl PeerTips {
    pub(super) fn get(&self, originator: &Originator) -> Option<&Section> {
        self.0.get(originator).map(Arc::as_ref)
    }

    pub(super) fn has_room_for(&self, originator: &Originator) -> bool {
        let strangers = self.0.range(Originator::Stranger(String::new())..);
        matches!(originator, Originator::Host(_))
            || self.0.contains_key(originator)
            || strangers.count() < MAX_STRANGERS
    }

    /// HS-21: a lower height is ignored, even if the held one has expired, unless that is dated in
    /// the future since the clock was set back.
    pub(super) fn insert<C>(
        &mut self,
        setup: &Setup<C>,
        now: Millis,
        originator: Originator,
        section: Section,
    ) {
        let rules = setup.rules;
        let rank = |tip: &Section| (tip.height, rules.newest_tip.then_some(tip.origin_ms));
        let held =
            self.get(&originator).filter(|held| !setup.is_implausible(now, held.origin_ms, 1));
        if held.is_none_or(|held| rank(held) <= rank(&section)) {
            // A proof is not signed, so anyone could hand the section back without it.
            let is_kept = |held: &&Section| {
                rules.newest_tip && held.is_strong() && held.block() == section.block()
            };
            let section = match held.filter(is_kept) {
                Some(held) => Section {
                    proof_type: held.proof_type.clone(),
                    light_block: held.light_block.clone(),
                    ..section
                },
                None => section,
            };
            self.0.insert(originator, Arc::new(section));
        }
    }

    /// HS-22: the tips that may be carried or observed, from the highest. They stay fresh for
    /// `margin` longer.
    pub(super) fn usable<C>(&self, setup: &Setup<C>, now: Millis, margin: u64) -> Vec<Tip<'_>> {
        let is_fresh = |(_, tip): &Tip| {
            let time = [tip.origin_ms, tip.sent_ms].into_iter().find(|time| *time > 0);
            !setup.is_implausible(now, tip.origin_ms, 1)
                && time.is_none_or(|time| !setup.has_expired(now, time, margin))
        };
        let all = self.0.iter().map(|(originator, tip)| (originator, tip.as_ref()));
        let mut fresh: Vec<_> = all.filter(is_fresh).collect();
        fresh.sort_by_key(|(_, tip)| Reverse(tip.height));
        if setup.rules.vouched_tip {
            let vouched = fresh.get(setup.tolerated());
            let proven = fresh.iter().find(|(_, tip)| tip.is_strong());
            let ceiling = vouched.into_iter().chain(proven).map(|(_, tip)| tip.height).max();
            fresh.retain(|(_, tip)| Some(tip.height) <= ceiling);
        }
        fresh
    }
}
