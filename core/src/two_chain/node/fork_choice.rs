//! Which branch a node follows.

use alloc::collections::BTreeSet;
use core::cmp::{Ordering, Reverse};

use super::tree::{Entry, Tree};
use crate::two_chain::{BlockId, ValidatorSet, Votes};

fn rank(entry: &Entry) -> u32 {
    let header = entry.block.header();
    header
        .qc()
        .map(|qc| qc.round)
        .into_iter()
        .chain(header.tcs().map(|tc| tc.round))
        .max()
        .unwrap_or(0)
}

impl Tree {
    /// TO-14.
    pub(super) fn follow_highest_qc(&mut self) {
        let base = self.base();
        let mut branch = BTreeSet::from([base.id()]);
        let above = self
            .entries()
            .filter(|entry| branch.contains(&entry.parent()) && branch.insert(entry.id()));
        let newest = above.max_by_key(|entry| (entry.round, Reverse(entry.id())));
        self.move_head(newest.unwrap_or(base).id());
    }

    /// TO-13, for a block that has just been accepted.
    pub(super) fn follow_rank(&mut self, id: BlockId, set: ValidatorSet) {
        let (Some(new), Some(tip), head) = (self.get(id), self.get(self.tip), self.head()) else {
            return;
        };
        let same_certificates = [new, head]
            .iter()
            .all(|one| one.carried_qc().is_some_and(|qc| qc.block == head.parent()))
            && new.parent() == head.parent()
            && head.block.header().tcs().next().is_some_and(|tc| new.block.header().tcs().eq([tc]));
        if new.parent() == self.head
            || same_certificates && !self.is_certified(self.head) && id < self.head
        {
            return self.move_head(id);
        }
        let takes_tip = id.height() > tip.id().height()
            || rank(new) > rank(tip) && !self.is_certified(tip.id());
        let tip = if takes_tip { new } else { tip };
        let wins = match rank(tip).cmp(&rank(head)) {
            Ordering::Equal => self.outweighs(tip.id(), head.id(), set),
            order => order == Ordering::Greater,
        };
        (self.head, self.tip) = (if wins { tip.id() } else { self.head }, tip.id());
    }

    fn outweighs(&self, tip: BlockId, head: BlockId, set: ValidatorSet) -> bool {
        let weight = |own: BlockId, other: BlockId| {
            let since_fork =
                self.ancestry(own).take_while(|entry| !self.extends(other, entry.id()));
            let producers: BTreeSet<_> =
                since_fork.map(|entry| entry.block.header().producer).collect();
            let bonus = if own.height() > other.height() { 11 } else { 10 };
            (set.weight(producers.into_iter()) * bonus, own.height())
        };
        tip.height() >= head.height() && weight(tip, head) > weight(head, tip)
    }

    /// TO-8.
    pub(super) fn correct_head(&mut self, votes: &Votes, set: ValidatorSet) {
        let head = self.head();
        let siblings = || self.entries().filter(|entry| entry.parent() == head.parent());
        let support = |entry: &Entry| set.weight(votes.voters(entry.round, entry.id()));
        let better = siblings().filter(|entry| support(entry) > support(head));
        let most_voted = better.max_by_key(|entry| (support(entry), Reverse(entry.id())));
        let sibling =
            siblings().find(|entry| self.is_certified(entry.id())).or(most_voted).map(Entry::id);
        if let Some(sibling) = sibling.filter(|sibling| *sibling != self.head) {
            self.move_head(sibling);
        }
    }
}
