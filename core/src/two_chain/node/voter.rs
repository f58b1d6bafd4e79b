//! Which blocks are put to the kernel, and the repeating of votes.

use alloc::{sync::Arc, vec::Vec};

use super::{Output, State, Step, tree::Approval};
use crate::two_chain::{Ballot, BlockId, KernelInput, Message, Vote};

const REPEATS: u32 = 8;
const LONGEST_PAUSE: u32 = 8;

/// The node's latest vote.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct OwnVote {
    vote: Vote,
    repeats: u32,
    next_round: u32,
}

impl OwnVote {
    pub(super) fn new(vote: Vote, round: u32) -> Self {
        Self { vote, repeats: 0, next_round: round.saturating_add(1) }
    }
}

impl State {
    /// TO-15.
    pub(super) fn vote(&mut self, step: &mut Step) {
        let Some(kernel) = self.kernel.as_ref().filter(|_| self.may_sign()) else { return };
        let (tree, signed_up_to, beat) = (&self.tree, kernel.record().round(), self.beat(step));
        let any_branch =
            |round| step.setup.rules.follow_highest_qc && round == self.this_round.number;
        let open = tree.entries().filter(|entry| {
            entry.round > signed_up_to && entry.id() != tree.root && !tree.is_certified(entry.id())
        });
        let followed = open.filter(|entry| match beat {
            // TO-20
            Some(beat) => entry.round == beat.round,
            None if entry.block.header().is_quiet() => false,
            None => any_branch(entry.round) || tree.extends(tree.head, entry.id()),
        });
        let mut candidates: Vec<_> =
            followed.map(|entry| (entry.round, Arc::clone(&entry.block))).collect();
        candidates.sort_by_key(|(round, _)| *round);

        for (round, block) in candidates {
            let id = block.id();
            let ballot = Ballot::new(block, round)
                .with_ancestors(self.tree.ancestry(id).map(|entry| &*entry.block));
            let certified: Vec<_> = self.tree.qcs().map(|qc| qc.block).collect();
            let permitted = self
                .kernel
                .as_ref()
                .is_some_and(|kernel| kernel.may_vote(&ballot, &certified).is_ok());
            if permitted && self.is_approved(id, step) {
                self.ask_kernel(KernelInput::Vote { ballot, certified }, step);
            }
        }
    }

    /// A QC for a block also makes its uncertified ancestors part of the chain, so the host must
    /// have approved those too. It is shown the certified ones as well, to store them.
    fn is_approved(&mut self, id: BlockId, step: &mut Step) -> bool {
        let unseen = self.tree.ancestry(id).filter(|entry| entry.approval == Approval::NotAsked);
        for block in
            unseen.map(|entry| Arc::clone(&entry.block)).collect::<Vec<_>>().into_iter().rev()
        {
            self.tree.set_approval(block.id(), Approval::Asked);
            step.outputs.push(Output::Approve(block));
        }
        let mut uncertified =
            self.tree.ancestry(id).take_while(|entry| !self.tree.is_certified(entry.id()));
        uncertified.all(|entry| entry.approval == Approval::Given)
            && self.tree.ancestry(id).all(|entry| entry.approval != Approval::Asked)
    }

    /// TO-6.
    pub(super) fn repeat_vote(&mut self, step: &mut Step) {
        let tree = &self.tree;
        self.own_vote.take_if(|own| {
            own.repeats == REPEATS
                || tree.is_certified(own.vote.block)
                || own.vote.height <= tree.root.height()
        });
        if let Some(own) =
            self.own_vote.as_mut().filter(|own| own.next_round <= self.this_round.number)
        {
            own.repeats += 1;
            own.next_round =
                self.this_round.number.saturating_add(LONGEST_PAUSE.min(1 << own.repeats));
            step.outputs.push(Output::Broadcast(Message::Vote(own.vote.clone())));
        }
    }
}
