//! The refinement monitor: the spec's guards, held against what one honest node signs.

use quorate_checker::{Marks, Witness};
use quorate_core::two_chain::{
    Block, BlockId, Chain, FinalityProof, Judge, Name, Record, Rules, Statement,
};
use quorate_spec::two_chain::{guards, property::*};

use super::fixture::{threshold_of, weight_in};
use crate::Breaches;

pub(super) const VOTED: Witness = Witness::new(0, "a node votes");
pub(super) const TIMED_OUT: Witness = Witness::new(1, "a node times out");
pub(super) const FINALISED: Witness = Witness::new(2, "a block after the common one is final");
pub(super) const SKIPPED: Witness = Witness::new(3, "a node votes for a block with a TC");
pub(super) const LATE: Witness = Witness::new(4, "a node votes for a block with a late QC");
pub(super) const UNSTUCK: Witness = Witness::new(5, "a node votes for a block without a QC");
pub(super) const RESTARTED: Witness = Witness::new(6, "a node restarts after it has signed");
pub(super) const REFUSED: Witness = Witness::new(7, "the kernel refuses a block");
pub(super) const LOCKED: Witness = Witness::new(8, "the lock refuses a block");
pub(super) const REJECTED: Witness = Witness::new(9, "an invalid block is rejected");
pub(super) const NOT_FINAL: Witness =
    Witness::new(10, "a certified child does not make its parent final");
pub(super) const CERTIFIED: Witness = Witness::new(11, "a block after the common one is certified");
pub(super) const PROVEN: Witness =
    Witness::new(12, "two QCs in a round yield an equivocation proof");
pub(super) const QUIET: Witness = Witness::new(13, "a node votes for a quiet child");
pub(super) const OWED: Witness = Witness::new(14, "a run's faulty nodes leave progress owed");
pub(super) const LAST_EPOCH: Witness = Witness::new(15, "a node enters the last epoch");

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Monitor {
    /// The round of the last vote or timeout, and its block if it was a vote. Like the lock, this
    /// is history, and no restart erases it.
    signed: (u32, Option<BlockId>),
    pub(super) lock: u32,
    /// The last one in which it has signed.
    epoch: Option<BlockId>,
    /// With `one_proposal`: the round of the last block that it signed.
    proposed: u32,
    /// It has signed nothing since it started from a record, whose round is after `signed`.
    may_repeat: bool,
    pub(super) breaches: Breaches,
}

/// By the spec's rule.
pub(super) fn is_quorum(chain: &Chain, signers: impl Iterator<Item = Name>) -> bool {
    signers.map(|name| weight_in(chain, name)).sum::<u128>() >= threshold_of(chain)
}

/// TC-28 and TC-30: whether the block's marks are those that follow from its parent's.
fn is_in_epoch(chain: &Chain, block: &Block, parent: &Block) -> bool {
    let (header, before) = (block.header(), parent.header());
    let closing = before.closing().or(before.next_set().map(|_| parent.id()));
    let is_first = chain.epoch == Some(parent.id());
    header.epoch() == chain.epoch
        && (is_first || before.epoch() == chain.epoch)
        && header.closing() == closing.filter(|_| !is_first)
        && (header.next_set().is_none() || chain.changes_set && header.closing().is_none())
}

/// Whether the spec's guards allow the block's shape. Signatures are for the caller to judge.
pub(super) fn is_valid(terms: &Judge, block: &Block, parent: &Block) -> bool {
    let absolute = |block: &Block| terms.chain.round_of(block.header().timestamp);
    let (round, parent_round, header) = (absolute(block), absolute(parent), block.header());
    let tc = header.tcs().next();
    let is_direct = tc.is_none() && header.qc().is_some_and(|qc| qc.block == parent.id());
    if !is_in_epoch(terms.chain, block, parent) {
        return false;
    } else if header.is_quiet() {
        return terms.rules.quiet_child && is_direct && round > parent_round;
    }
    let Some(qc) = header.qc() else {
        let (chain, since) = (terms.chain, parent.header().timestamp);
        let is_stuck =
            guards::may_unstick(terms.rules, header.timestamp, since, chain.unstick_seconds);
        return tc.is_none() && round > parent_round && (since <= chain.anchor_time || is_stuck);
    };
    let carried = parent
        .header()
        .qc()
        .is_some_and(|carried| carried.block == qc.block && qc.block == parent.header().previous);
    let late = tc.is_none() && carried && guards::may_be_late(round, parent_round, qc.round);
    let skips = tc.is_none_or(|tc| {
        let mut claims = tc.votes.iter().map(|(_, claim, _)| claim);
        guards::may_skip(
            round,
            qc.round,
            tc.round,
            claims.clone().map(|claim| claim.round).max().unwrap_or(0),
        ) && (!tc.bound || claims.all(|claim| claim.round != qc.round || claim.block == qc.block))
    });
    round > parent_round && (qc.block == parent.id() || late) && skips
}

impl Monitor {
    /// For a node whose past is known only from its record. It may sign that round's vote again.
    pub(super) fn after(record: &Record) -> Self {
        Self {
            signed: (record.round().saturating_sub(1), None),
            lock: record.lock().map_or(0, |lock| lock.round),
            epoch: record.epoch(),
            proposed: record.proposed().unwrap_or(0),
            may_repeat: true,
            breaches: Breaches::default(),
        }
    }

    pub(super) fn require(
        &mut self,
        holds: bool,
        property: &'static str,
        rule: &'static str,
        what: &'static str,
    ) {
        self.breaches.require(holds, property, rule, what);
    }

    /// TC-31: the node signs a vote or a timeout in this chain's epoch.
    fn sign_in(&mut self, chain: &Chain, disk: &Record) {
        if self.epoch < chain.epoch {
            (self.epoch, self.lock) = (chain.epoch, 0);
        }
        let is_current = [self.epoch, disk.epoch()] == [chain.epoch; 2];
        self.require(is_current, REFINEMENT, "TC-31", "signs in another epoch than its record's");
    }

    /// TC-14.
    pub(super) fn may_sign(&self, round: u32, block: BlockId) -> bool {
        guards::may_vote_in(self.signed.0, round, self.signed.1 == Some(block))
    }

    pub(super) fn has_signed_from(&self, round: u32) -> bool {
        self.signed.0 >= round
    }

    /// `certified` is the round of the block's newest certified ancestor.
    pub(super) fn judge_vote(
        &mut self,
        terms: &Judge,
        disk: &Record,
        block: &Block,
        parent: &Block,
        certified: Option<u32>,
    ) -> Marks {
        self.sign_in(terms.chain, disk);
        let (rules, header) = (terms.rules, block.header());
        let round = terms.chain.round_of(header.timestamp);
        let (qc, tc) = (header.qc().map(|qc| qc.round), header.tcs().next().map(|tc| tc.round));
        let in_order = self.may_sign(round, block.id());
        let (last_round, last_block) =
            std::mem::replace(&mut self.signed, (round, Some(block.id())));
        let second = last_round == round && last_block.is_some_and(|last| last != block.id());

        let justified =
            header.is_quiet() || qc.is_none_or(|qc| guards::is_justified(rules, round, qc, tc));
        // The vote may be a repeat, also of one that only the record knows of.
        let is_repeat =
            last_round == round || std::mem::take(&mut self.may_repeat) && last_round + 1 == round;
        let is_quiet =
            !header.is_quiet() || is_repeat || guards::is_quiet(last_round, qc.unwrap_or(0));
        let unlocked = guards::respects_lock(rules, self.lock, qc.or(certified).unwrap_or(0), tc);
        self.lock = guards::lock_after(rules, self.lock, qc);
        let durable =
            disk.round() >= round && disk.lock().map_or(0, |lock| lock.round) >= self.lock;

        self.require(!second, NO_EQUIVOCATION, "TC-14", "votes for two blocks in one round");
        self.require(in_order, REFINEMENT, "TC-14", "votes in a round that it has passed");
        self.require(durable, REFINEMENT, "TC-14", "votes before its record and lock are durable");
        self.require(
            is_valid(terms, block, parent),
            REFINEMENT,
            "TC-10",
            "votes for an invalid block",
        );
        self.require(
            justified,
            REFINEMENT,
            "TC-15",
            "votes for a block that skips rounds without a TC",
        );
        self.require(unlocked, REFINEMENT, "TC-17", "votes around its lock");
        self.require(
            is_quiet,
            REFINEMENT,
            "TC-27",
            "votes for a quiet child, though it has signed since",
        );
        let kind = match header.qc() {
            _ if header.is_quiet() => QUIET.mark,
            None => UNSTUCK.mark,
            Some(qc) if qc.block != header.previous => LATE.mark,
            Some(_) => tc.map_or(0, |_| SKIPPED.mark),
        };
        VOTED.mark | kind
    }

    /// `is_own` says whether the round is the current one, and led by this node.
    pub(super) fn judge_header(&mut self, rules: Rules, disk: &Record, round: u32, is_own: bool) {
        self.require(is_own, REFINEMENT, "TO-8", "signs a block out of turn");
        if rules.one_proposal {
            let is_first = std::mem::replace(&mut self.proposed, round) < round;
            self.require(is_first, REFINEMENT, "TO-8", "signs a second block in one round");
            let durable = disk.proposed() >= Some(round);
            self.require(durable, REFINEMENT, "TO-8", "signs a block before its record is durable");
        }
    }

    pub(super) fn judge_timeout(
        &mut self,
        chain: &Chain,
        disk: &Record,
        statement: Statement,
    ) -> Marks {
        // TO-22: one of round 0 is a beacon, and promises nothing.
        let Statement::Timeout { round: round @ 1.., claim, .. } = statement else { return 0 };
        self.sign_in(chain, disk);
        self.may_repeat = false;
        let (last_round, _) = std::mem::replace(&mut self.signed, (round, None));
        self.require(
            guards::may_time_out(last_round, round, claim.round),
            REFINEMENT,
            "TC-18",
            "times out a round that it has passed",
        );
        self.require(
            disk.round() >= round,
            REFINEMENT,
            "TC-18",
            "times out before its record is durable",
        );
        self.require(
            guards::may_claim(self.lock, claim.round),
            REFINEMENT,
            "TC-17",
            "claims less than its lock",
        );
        TIMED_OUT.mark
    }

    /// The two properties are those of a false proof, and of a block that is not `is_next`.
    pub(super) fn judge_final(
        &mut self,
        terms: &Judge,
        block: &Block,
        proof: &FinalityProof,
        [proven, in_order]: [&'static str; 2],
        is_next: bool,
    ) {
        let round = |block: &Block| terms.chain.round_of(block.header().timestamp);
        let is_proven = match &proof.blocks[..] {
            // One proof may cover many blocks, and is verified with the last.
            [.., parent, child]
                if parent.header().closing().unwrap_or(parent.id()) == block.id() =>
            {
                let carried = child.header().qc().filter(|qc| qc.block == parent.id());
                guards::finalises(
                    round(parent),
                    round(child),
                    carried.is_some(),
                    child.header().is_quiet(),
                ) && carried
                    .into_iter()
                    .chain([&proof.qc])
                    .all(|qc| is_quorum(terms.chain, qc.signers()))
                    && proof.verify(terms).is_ok()
            }
            [earlier @ .., _, _] => earlier.iter().any(|one| one.id() == block.id()),
            _ => false,
        };
        self.require(is_proven, proven, "TC-25", "finalises a block without a 2-chain");
        let is_open =
            block.header().closing().is_none() && block.header().epoch() == terms.chain.epoch;
        self.require(is_open, proven, "TC-29", "finalises a block beyond its epoch");
        let what = "finalises a block that does not follow its last final one";
        self.require(is_next, in_order, "TC-26", what);
    }
}
