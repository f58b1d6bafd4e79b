//! HS-23 to HS-27: what a host or the courier holds as confirmed.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{Block, Height, Session, Time, guards};
use crate::Node;

/// A host's word for a block, and the time from which it ages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Vote {
    pub block: Block,
    pub time: Time,
}

/// `IsStrictlyConfirmed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Answer {
    Pending,
    Confirmed,
    Stale,
}

/// One verifier's votes, and what they have confirmed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tally {
    /// By voter.
    pub votes: BTreeMap<Node, Vote>,
    /// The highest block that a quorum has confirmed for good.
    pub mark: Option<Block>,
    /// The height of the highest verified light block, or 0.
    pub proven: Height,
    answered: BTreeSet<Height>,
}

/// How a verifier sees the chain at one moment.
#[derive(Clone, Copy)]
pub(super) struct Sight<'a> {
    pub(super) session: &'a Session,
    pub(super) now: Time,
    pub(super) tip: Height,
    /// It can answer at all.
    pub(super) live: bool,
    /// Its oracle has matched every vote.
    pub(super) matched: bool,
}

impl Sight<'_> {
    /// HS-25, `Counts`.
    fn counts(&self, vote: &Vote) -> bool {
        vote.block.height + self.session.window >= self.tip
            && !self.session.expired(self.now, vote.time)
            && !self.session.implausible(self.now + 2 * self.session.skew, vote.time)
    }
}

/// `Higher`: of two at one height, the first.
fn higher(first: Option<Block>, second: Option<Block>) -> Option<Block> {
    if first.map(|one| one.height) >= second.map(|one| one.height) { first } else { second }
}

impl Tally {
    /// HS-24, `Recorded`.
    pub(super) fn record(&mut self, sight: Sight, voter: Node, vote: Vote) {
        let rules = sight.session.rules;
        let outranks = |held: &Vote| {
            (rules.as_built_confirmation || sight.counts(held))
                && (held.block.height, held.time) > (vote.block.height, vote.time)
        };
        if sight.counts(&vote) && !self.votes.get(&voter).is_some_and(outranks) {
            self.votes.insert(voter, vote);
            if rules.high_water {
                self.mark = higher(self.mark, self.quorum(sight));
            }
        }
    }

    /// HS-27, `Pruned`.
    pub(super) fn prune(&mut self, sight: Sight) {
        self.votes.retain(|_, vote| sight.counts(vote));
    }

    /// HS-25, `QuorumBlock`: the highest block that the votes confirm now.
    fn quorum(&self, sight: Sight) -> Option<Block> {
        let session = sight.session;
        let counted = || self.votes.values().filter(|vote| sight.counts(vote)).map(|one| one.block);
        let rank = |block: Block| (Reverse(block.height), block.fake);
        let supports = |vote: Block, block: Block| {
            guards::supports(
                session.rules,
                sight.matched,
                (vote.height, vote.fake),
                (block.height, block.fake),
            )
        };
        let has_quorum = |&block: &Block| {
            counted().filter(|&vote| supports(vote, block)).count() >= session.quorum
        };
        counted().filter(has_quorum).min_by_key(|&block| rank(block)).filter(|_| session.by_quorum)
    }

    /// HS-26.
    fn strong(&self, session: &Session) -> Option<Block> {
        (session.by_proof && self.proven > 0).then_some(Block::real(self.proven))
    }

    /// `Confirmed`: the highest block that a query would find confirmed.
    pub(super) fn confirmed(&self, sight: Sight) -> Option<Block> {
        let present = self.quorum(sight).filter(|_| sight.live);
        higher(higher(self.strong(sight.session), self.mark), present)
    }

    /// HS-23 and HS-27.
    pub(super) fn ask(&mut self, sight: Sight, height: Height) -> Answer {
        let reaches = |block: Option<Block>| block.is_some_and(|block| block.height >= height);
        let high_water = sight.session.rules.high_water;
        let remembered =
            if high_water { reaches(self.mark) } else { self.answered.contains(&height) };
        let present = self.quorum(sight);
        match () {
            () if height == 0 => Answer::Pending,
            () if remembered || reaches(self.strong(sight.session)) => Answer::Confirmed,
            () if !sight.live => Answer::Stale,
            () if !reaches(present) => Answer::Pending,
            () => {
                self.mark = higher(self.mark, present);
                self.answered.insert(height);
                Answer::Confirmed
            }
        }
    }
}
