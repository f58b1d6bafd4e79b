//! Messages, the node's own included.

use alloc::sync::Arc;

use super::{Output, Peer, Roots, Round, State, Step, fetching::Landing};
use crate::two_chain::{
    Block, BlockId, Chain, Claim, Message, Qc, Refusal, Tallied, Timeout, Timeouts,
    acceptance::accept_given,
};

/// How far a block's timestamp may be ahead of the clock (TO-12).
const EARLY_SECONDS: u32 = 5;
/// Blocks kept for one round (TO-16).
const PER_ROUND: usize = 4;

impl State {
    /// Says whether the node gained a block, a QC or a timeout.
    pub(super) fn receive(
        &mut self,
        from: Option<Peer>,
        message: Message,
        step: &mut Step,
    ) -> bool {
        let position = self.position();
        let gained = match message {
            Message::Vote(vote) => {
                let held = self.tree.qc_of(vote.block).map(Qc::claim);
                self.votes.add_beside(&step.judge, position, vote, held).map(
                    |tallied| match tallied {
                        Tallied::Counted => false,
                        Tallied::Certified(qc) => self.hold(qc, step),
                        Tallied::Equivocated(proof) => {
                            step.outputs.push(Output::Equivocated(proof));
                            false
                        }
                    },
                )
            }
            Message::Timeout(timeout) if timeout.round == 0 && step.setup.rules.doubt_clock => {
                self.on_beacon(&timeout, step)
            }
            Message::Timeout(timeout) => self.on_timeout(from, timeout, step),
            Message::Qc(qc) => self.on_qc(qc, step),
            Message::Blocks(blocks) => {
                let (first, mut landing) = (blocks.first().map(|one| one.id()), Landing::Unusable);
                let gained =
                    self.on_blocks(from, &self.after_spare(from, blocks), &mut landing, step);
                if let Some((from, first)) = from.zip(first) {
                    self.turn_page(from, [first.height(), position.final_height], landing, step);
                }
                self.drop_surplus_blocks(step);
                gained
            }
            Message::Request { block, final_height } => from
                .map_or(Ok(()), |from| self.on_request(from, block, final_height, step))
                .map(|()| false),
        };
        gained.unwrap_or_else(|refusal| {
            step.outputs.push(Output::Refused(refusal));
            false
        })
    }

    fn on_timeout(
        &mut self,
        from: Option<Peer>,
        timeout: Timeout,
        step: &mut Step,
    ) -> Result<bool, Refusal> {
        let Timeout { round, claim: Claim { round: claimed, .. }, voter, .. } = timeout;
        let is_new = self.timeouts.add(&step.judge, self.position(), timeout)?;
        if is_new {
            self.witness(voter, round.saturating_add(1), step);
            if step.judge.chain.set().completes(self.timeouts.signers(round), voter) {
                self.hear_quorum(round, step);
            }
        }
        // TO-5
        let higher = self
            .tree
            .highest_qc()
            .filter(|qc| is_new && step.setup.rules.backed_claims && qc.round > claimed);
        step.outputs.extend(
            from.zip(higher).map(|(to, qc)| Output::Send { to, message: Message::Qc(qc.clone()) }),
        );
        Ok(is_new)
    }

    /// TO-5, TO-7 and TC-21.
    fn on_qc(&mut self, qc: Qc, step: &mut Step) -> Result<bool, Refusal> {
        if !step.setup.rules.backed_claims && !self.tree.extends(self.tree.head, qc.block) {
            return Err(Refusal::OtherBranch);
        }
        let misdated = self.tree.get(qc.block).is_some_and(|entry| entry.round != qc.round);
        if misdated || qc.round < step.judge.chain.anchor_round {
            return Err(Refusal::BadQc);
        }
        // Every timeout brings one, and most are known.
        Ok(!self.tree.has_qc_for(qc.block) && self.hold(qc.cleaned(&step.judge)?, step))
    }

    fn hold(&mut self, qc: Qc, step: &mut Step) -> bool {
        let (round, is_blind) = (qc.round, self.tree.get(qc.block).is_none());
        let is_new = if is_blind && self.is_long_stall(step) {
            self.tree.await_block(qc)
        } else {
            self.tree.hold(qc)
        };
        if is_new {
            self.hear_quorum(round, step);
        }
        if is_new && step.setup.rules.follow_highest_qc {
            self.choose_head(None, step);
        }
        is_new
    }

    /// The node has gained a quorum's votes or timeouts for this round.
    fn hear_quorum(&mut self, round: u32, step: &Step) {
        let now = self.this_round.number;
        let lag = now.saturating_sub(round.saturating_add(1));
        self.lead.confirm(lag);
        if step.setup.rules.doubt_clock && self.kernel.is_some() && round == self.highest_round() {
            self.lead.suspect(lag);
        }
        if step.setup.rules.quiet_child {
            self.pace.hear_quorum(step.judge.chain, now);
        }
    }

    pub(super) fn choose_head(&mut self, new: Option<BlockId>, step: &mut Step) {
        let before = self.tree.head;
        match new.filter(|_| !step.setup.rules.follow_highest_qc) {
            Some(new) => self.tree.follow_rank(new, step.judge.chain.set()),
            None => self.tree.follow_highest_qc(),
        }
        if self.tree.head != before || step.setup.rules.follow_highest_qc {
            self.on_new_head(step);
        }
    }

    /// TC-23, TC-25 and TC-26.
    pub(super) fn on_new_head(&mut self, step: &mut Step) {
        let bound = step.judge.chain.binds(step.setup.rules, self.tree.head().time());
        if bound != self.timeouts.is_bound() {
            self.timeouts = Timeouts::new(bound);
        }
        if let Some(proof) = self.tree.finalise(step.judge.chain) {
            if step.setup.rules.quiet_child {
                let Round { number: now, is_late, .. } = self.this_round;
                // At full pace, a leader waits for its parent's QC until the late point.
                let is_slow = (now, is_late) > (proof.qc.round.saturating_add(1), false);
                let is_quiet = proof.blocks.last().is_some_and(|child| child.header().is_quiet());
                self.pace.finalise(step.judge.chain, now, is_quiet && is_slow);
            }
            step.report_final(proof);
        }
    }

    fn on_blocks(
        &mut self,
        from: Option<Peer>,
        blocks: &[Arc<Block>],
        landing: &mut Landing,
        step: &mut Step,
    ) -> Result<bool, Refusal> {
        let chain = step.judge.chain;
        let round = |block: &Block| chain.round_of(block.header().timestamp);
        let is_new = |block: &Arc<Block>| {
            block.id().height() > self.tree.root.height() && self.tree.get(block.id()).is_none()
        };
        let Some(first) = blocks.iter().position(is_new) else {
            *landing = Landing::Known;
            return Ok(false);
        };
        let (branch, last) = (&blocks[first..], &blocks[blocks.len() - 1]);
        if step.setup.roots == Roots::Sha256 && !branch.iter().all(|block| block.is_intact()) {
            return Err(Refusal::WrongPayload);
        }
        if branch[0].header().epoch() < chain.epoch {
            return Err(Refusal::OutOfWindow);
        }
        // TC-30: the sender of a later epoch's block has the seal that this node lacks.
        let is_of_epoch =
            |block: &Block| !chain.changes_set || block.header().epoch() == chain.epoch;
        let is_restored = |block: &Block| self.is_restoring(round(block));
        // TO-12. Nothing has shown yet that the last block is the newest.
        let latest = step.seconds().saturating_add(EARLY_SECONDS);
        if branch.iter().any(|block| block.header().timestamp > latest && !is_restored(block)) {
            return Err(Refusal::OutOfWindow);
        }
        let begun = |block: &Arc<Block>| {
            !step.setup.rules.hold_early_blocks
                || round(block) <= self.this_round.number
                || is_restored(block)
        };
        let (branch, early) =
            branch.split_at(branch.iter().take_while(|block| begun(block)).count());
        if let Some((from, block)) = from.zip(early.first().filter(|one| is_of_epoch(one))) {
            self.hold_back(from, block, step)?;
        }
        let Some(oldest) = branch.first() else { return Ok(false) };
        let Some(parent) = self.tree.get(oldest.header().previous).filter(|_| is_of_epoch(oldest))
        else {
            if from.is_some() && blocks.len() == 1 {
                self.request(from, last.id(), step);
            }
            *landing = Landing::Unlinked;
            return Err(Refusal::UnknownParent);
        };

        let parents = core::iter::once(&parent.block).chain(branch);
        let mut verdicts = branch
            .iter()
            .zip(parents)
            .map(|(block, parent)| accept_given(&step.judge, block, parent, &self.votes).err());
        let rejected =
            verdicts.by_ref().enumerate().find_map(|(index, reason)| Some((index, reason?)));
        let valid = &branch[..rejected.map_or(branch.len(), |(index, _)| index)];
        step.outputs.extend(
            rejected.map(|(index, reason)| Output::Rejected { block: branch[index].id(), reason }),
        );
        let kept = self.with_room(chain, valid);
        if let Some(last) = valid.last() {
            *landing = Landing::Linked { tip: last.id(), spare: valid[kept.len()..].into() };
        }
        for block in kept {
            // A block of this branch can move the root past the branch itself.
            if self.tree.get(block.header().previous).is_some() {
                if let Some(certified) = self.tree.insert(Arc::clone(block), round(block)) {
                    self.hear_quorum(certified, step);
                }
                self.choose_head(Some(block.id()), step);
            }
        }
        if kept.is_empty() && !valid.is_empty() {
            Err(Refusal::TooMany)
        } else {
            Ok(!kept.is_empty())
        }
    }

    /// TO-18: whether a block of this round may be one that the host has stored.
    fn is_restoring(&self, round: u32) -> bool {
        self.restoring.is_some_and(|restoring| round <= restoring.up_to)
    }

    /// TO-16: the part of a branch that is kept. A leader can sign any number of blocks for its
    /// round, and any number of branches without a QC that lead to a round with room.
    fn with_room<'a>(&self, chain: &Chain, branch: &'a [Arc<Block>]) -> &'a [Arc<Block>] {
        let is_certified = |block: &Arc<Block>| self.tree.has_qc_for(block.id());
        let has_room = |block: &Arc<Block>| {
            let round = chain.round_of(block.header().timestamp);
            is_certified(block)
                || self.is_restoring(round)
                || self.tree.entries().filter(|one| one.round == round).count() < PER_ROUND
        };
        let last_qc =
            branch.iter().rposition(|block| block.header().qc().is_some() || is_certified(block));
        let mut crowded = (last_qc.unwrap_or(0)..branch.len()).filter(|&at| !has_room(&branch[at]));
        let branch = &branch[..crowded.nth(PER_ROUND).unwrap_or(branch.len())];
        branch.iter().rposition(has_room).map_or(&[], |last| &branch[..=last])
    }

    /// Only its leader can fill a round's places.
    fn hold_back(&mut self, from: Peer, block: &Arc<Block>, step: &Step) -> Result<(), Refusal> {
        let (header, chain) = (block.header(), step.judge.chain);
        let round = chain.round_of(header.timestamp);
        step.judge.verify_digest(chain.leader(round), &header.digest(), block.signature())?;
        let rivals =
            self.early.iter().filter(|(_, held)| chain.round_of(held.header().timestamp) == round);
        if rivals.count() >= PER_ROUND {
            return Err(Refusal::TooMany);
        }
        if self.early.iter().all(|(_, held)| held.id() != block.id()) {
            self.early.push((from, Arc::clone(block)));
        }
        Ok(())
    }

    pub(super) fn release_early_blocks(&mut self, step: &mut Step) {
        for (from, block) in core::mem::take(&mut self.early) {
            self.receive(Some(from), Message::Blocks([block].into()), step);
        }
    }
}
