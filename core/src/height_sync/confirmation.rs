//! `IsStrictlyConfirmed`, and what it is worked out from.

use alloc::{
    collections::{BTreeMap, BTreeSet},
    vec::Vec,
};
use core::cmp::Reverse;

use super::{BlockRef, ConfirmBy, Header, Setup, config::stamp};
use crate::{Millis, reasons::reasons};

reasons! {
    /// Whether a height can be relied on.
    pub enum Confirmation {
        /// not yet
        Pending,
        /// yes, for good
        Confirmed,
        /// the verifier has lost sight of the chain
        Stale,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Vote {
    block: BlockRef,
    time: i64,
}

impl Vote {
    /// HS-24: a vote is aged by its signed time, or else from its receipt.
    pub(super) fn new<C>(setup: &Setup<C>, now: Millis, block: BlockRef, origin_ms: i64) -> Self {
        Self { block, time: if setup.rules.strict_time { origin_ms } else { stamp(now) } }
    }

    pub(super) fn is_no_later_than(&self, other: &Self) -> bool {
        self.time <= other.time
    }
}

/// How a verifier sees the chain at one moment.
pub(super) struct View<'a, C> {
    pub(super) setup: &'a Setup<C>,
    pub(super) now: Millis,
    pub(super) tip: u64,
    /// Whether it can answer at all.
    pub(super) live: bool,
    /// Whether its oracle has matched every vote, so that they all lie on one chain.
    pub(super) matched: bool,
}

impl<C> View<'_, C> {
    fn counts(&self, vote: &Vote) -> bool {
        let lowest = self.tip.saturating_sub(self.setup.config.window.into());
        vote.block.height >= lowest
            && !self.setup.has_expired(self.now, vote.time, 0)
            // It was plausible when it came, so the clock has been set back since.
            && !self.setup.is_implausible(self.now, vote.time, 2)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Index {
    /// By the voter's first slot.
    votes: BTreeMap<usize, Vote>,
    /// The highest block that a quorum has confirmed for good.
    mark: Option<BlockRef>,
    /// Without a high-water mark, the heights that were confirmed when they were asked about.
    answered: BTreeSet<u64>,
    proven: Option<Header>,
}

impl Index {
    pub(super) fn proven(&self) -> Option<&Header> {
        self.proven.as_ref()
    }

    pub(super) fn prove(&mut self, header: Header) {
        if self.proven.as_ref().is_none_or(|held| held.block.height < header.block.height) {
            self.proven = Some(header);
        }
    }

    /// HS-24.
    pub(super) fn record<C>(&mut self, view: &View<C>, voter: usize, vote: Vote) {
        let rules = view.setup.rules;
        // Upstream's hosts keep a spent vote until their tip moves.
        let is_kept = |held: &&Vote| rules.as_built_confirmation || view.counts(held);
        let rank = |vote: &Vote| (vote.block.height, vote.time);
        let held = self.votes.get(&voter).filter(is_kept);
        if view.counts(&vote) && held.is_none_or(|held| rank(held) <= rank(&vote)) {
            self.votes.insert(voter, vote);
            if rules.high_water {
                self.raise(self.quorum(view));
            }
        }
    }

    /// HS-27.
    pub(super) fn prune<C>(&mut self, view: &View<C>) {
        self.votes.retain(|_, vote| view.counts(vote));
    }

    fn raise(&mut self, block: Option<BlockRef>) {
        self.mark = higher(self.mark.take(), block);
    }

    /// HS-25: the highest block that the votes confirm now.
    fn quorum<C>(&self, view: &View<C>) -> Option<BlockRef> {
        let (setup, quorum) = (view.setup, view.setup.quorum());
        if setup.config.confirm_by == ConfirmBy::Strong {
            return None;
        }
        let votes = self.votes.values().filter(|vote| view.counts(vote));
        let mut blocks: Vec<_> = votes.map(|vote| &vote.block).collect();
        blocks.sort_by_key(|block| (Reverse(block.height), &block.hash));
        let by_pair = setup.rules.one_hash && !view.matched;
        let mut quorums = blocks.windows(quorum);
        let found = quorums.find(|votes| !by_pair || votes.first() == votes.last());
        found.and_then(<[_]>::last).map(|&block| block.clone())
    }

    /// HS-26.
    fn strong<C>(&self, view: &View<C>) -> Option<&BlockRef> {
        let counts = view.setup.config.confirm_by != ConfirmBy::Quorum;
        self.proven.as_ref().map(|header| &header.block).filter(|_| counts)
    }

    pub(super) fn highest<C>(&self, view: &View<C>) -> Option<BlockRef> {
        let present = view.live.then(|| self.quorum(view)).flatten();
        higher(higher(self.strong(view).cloned(), self.mark.clone()), present)
    }

    /// HS-23 and HS-27.
    pub(super) fn ask<C>(&mut self, view: &View<C>, height: u64) -> Confirmation {
        let reaches = |block: Option<&BlockRef>| block.is_some_and(|block| block.height >= height);
        let remembered = match view.setup.rules.high_water {
            true => reaches(self.mark.as_ref()),
            false => self.answered.contains(&height),
        };
        if height == 0 {
            return Confirmation::Pending;
        } else if remembered || reaches(self.strong(view)) {
            return Confirmation::Confirmed;
        } else if !view.live {
            return Confirmation::Stale;
        }
        let present = self.quorum(view);
        if !reaches(present.as_ref()) {
            return Confirmation::Pending;
        }
        self.raise(present);
        self.answered.insert(height);
        Confirmation::Confirmed
    }
}

/// Of two at one height, the first.
fn higher(first: Option<BlockRef>, second: Option<BlockRef>) -> Option<BlockRef> {
    [second, first].into_iter().flatten().max_by_key(|block| block.height)
}
