//! Holds a node's votes, timeouts and blocks against what it has signed before.

use std::{
    collections::{BTreeMap, HashSet},
    ops::RangeBounds,
};

use quorate_core::two_chain::{Block, BlockId, Claim, Statement};
use quorate_spec::two_chain::guards as spec;

use super::{Judge, Known, guards::*, name_of};
use crate::referee::{Check, Guard, Moment, Tally};

/// TO-23: from this age of its last final block on, a node may drop a QC that it has held.
const LONG_STALL: u32 = 128;

/// No restart erases any of this.
#[derive(Default)]
pub(super) struct Signed {
    /// A node may send any of these again, at any time.
    pub(super) statements: HashSet<Statement>,
    /// For each round in which it has voted: its lock after that vote alone.
    votes: BTreeMap<u32, u32>,
    timed_out: u32,
    proposed: u32,
}

impl Signed {
    fn voted(&self) -> u32 {
        self.votes.last_key_value().map_or(0, |(round, _)| *round)
    }

    fn round(&self) -> u32 {
        self.voted().max(self.timed_out)
    }

    fn lock(&self, rounds: impl RangeBounds<u32>) -> u32 {
        self.votes.range(rounds).map(|(_, lock)| *lock).max().unwrap_or(0)
    }
}

/// A signature that first appears in a certificate may be older than what the node has sent since.
fn binding(mut checks: Vec<Check>, is_prompt: bool) -> Vec<Check> {
    let is_of_order =
        |guard: &Guard| [LATER_ROUND, OPEN_ROUND, QUIET, TIMEOUT_ORDER].contains(guard);
    checks.retain(|(guard, _)| is_prompt || !is_of_order(guard));
    checks
}

impl Judge {
    /// Each statement comes with whether it is a message of its own.
    pub(super) fn judge_signing(
        &mut self,
        at: Moment,
        mut statements: Vec<(Statement, bool)>,
        mut built: Vec<BlockId>,
        tally: &mut Tally,
    ) {
        built.sort_by_key(|id| self.shown.blocks[id].round);
        built.into_iter().for_each(|block| self.judge_block(block, tally));
        // No other order is lawful, so a node that kept the rules has signed in this one.
        statements.sort_by_key(|&(statement, is_prompt)| match statement {
            Statement::Vote { round, .. } => (round, false, !is_prompt),
            Statement::Timeout { round, .. } => (round, true, !is_prompt),
        });
        for (statement, is_prompt) in statements {
            match statement {
                // TO-22: a timeout of round 0 is a beacon, and promises nothing.
                Statement::Timeout { round: 0, .. } => {}
                _ if !self.signed.statements.insert(statement) => {}
                Statement::Vote { round, block } => {
                    self.judge_vote(at, Claim { round, block }, is_prompt, tally)
                }
                Statement::Timeout { round, claim, .. } => {
                    self.judge_timeout(round, claim, is_prompt, tally)
                }
            }
        }
    }

    fn judge_block(&mut self, block: BlockId, tally: &mut Tally) {
        let Known { block: built, round, verdict, .. } = &self.shown.blocks[&block];
        let mut checks = validity(built.header(), *verdict);
        if self.shown.rules.one_proposal {
            checks.push((ONE_PROPOSAL, self.signed.proposed < *round));
            checks.push((PROPOSAL_WRITTEN, *round <= self.written_in));
        }
        tally.did(&checks, format!("builds {} in round {round}", name_of(block)));
        self.signed.proposed = *round;
    }

    fn judge_vote(
        &mut self,
        at: Moment,
        Claim { round, block }: Claim,
        is_prompt: bool,
        tally: &mut Tally,
    ) {
        let known = self.shown.blocks.get(&block).filter(|known| known.round == round);
        let checks = known.map_or(vec![(VALID_BRANCH, false)], |known| self.vote_checks(at, known));
        tally.did(
            &binding(checks, is_prompt),
            format!("votes for {} in round {round}", name_of(block)),
        );
        let qc = known.and_then(|known| known.block.header().qc()).map(|qc| qc.claim());
        qc.filter(|_| is_prompt)
            .into_iter()
            .for_each(|claim| _ = self.held.entry(claim).or_insert(at.step));
        self.signed
            .votes
            .insert(round, spec::lock_after(self.shown.rules, 0, qc.map(|qc| qc.round)));
    }

    pub(super) fn note_unvoted(&self, at: Moment, block: &Block, tally: &mut Tally) {
        let known = &self.shown.blocks[&block.id()];
        let vote = Statement::Vote { round: known.round, block: block.id() };
        if known.since == at.step && !self.signed.statements.contains(&vote) {
            tally.declined(&self.vote_checks(at, known));
        }
    }

    fn vote_checks(&self, at: Moment, known: &Known) -> Vec<Check> {
        let (Self { shown, signed, .. }, Known { block, round, since, verdict }) = (self, known);
        let (rules, header, round) = (shown.rules, block.header(), *round);
        let (qc, tc) = (header.qc().map(|qc| qc.round), header.tcs().next().map(|tc| tc.round));
        let is_uncertified = |one: &&Known| !shown.is_certified(one.claim());
        let mut open = shown.ancestry(block.id()).take_while(is_uncertified);
        let mut checks = validity(header, *verdict);
        checks.extend([
            (ONE_VOTE, !signed.votes.contains_key(&round)),
            (
                LATER_ROUND,
                spec::may_vote_in(signed.voted(), round, signed.votes.contains_key(&round)),
            ),
            (OPEN_ROUND, spec::may_vote_in(signed.timed_out, round, false)),
            (VOTE_WRITTEN, at.may_have_written(*since)),
            (APPROVED, open.all(|one| self.approved.contains(&one.block.id()))),
            (OWN_BLOCK, rules.producer_votes || Some(header.producer) != self.name),
        ]);
        let Some(qc) = qc else {
            let certified = shown.ancestry(header.previous).find(|one| !is_uncertified(one));
            let certified = certified.map_or(0, |one| one.round);
            let is_passed = self.holds_rival(known, block.id())
                || self.holds_rival(known, header.previous)
                || self.surely_held(known).any(|held| held.block.height() > block.id().height());
            checks.push((NO_QC_PASSED, !is_passed));
            checks.push((
                LOCK_WITHOUT_QC,
                spec::respects_lock(rules, signed.lock(..round), certified, None),
            ));
            return checks;
        };
        checks.push((LOCK, spec::respects_lock(rules, signed.lock(..round), qc, tc)));
        if header.is_quiet() {
            checks.push((QUIET, spec::is_quiet(signed.round(), qc)));
        } else {
            // A forged QC may be of any round, and the spec adds to it.
            checks.push((JUSTIFIED, spec::is_justified(rules, round, qc.min(round), tc)));
            let skips_one = tc.is_none() && round.checked_sub(qc) == Some(2);
            checks.extend(skips_one.then(|| (NO_RIVAL, !self.holds_rival(known, header.previous))));
        }
        checks
    }

    /// The QCs that the node has held ever since it was first offered this block, unless a QC of
    /// a higher round has replaced one (TC-22).
    fn surely_held(&self, offer: &Known) -> impl Iterator<Item = &Claim> {
        let root = self.shown.blocks.get(&self.last_final);
        let is_brief =
            root.is_some_and(|root| self.round().saturating_sub(root.round) < LONG_STALL);
        let (root, since) = (self.last_final.height(), offer.since);
        let is_sure = move |(claim, at): &(&Claim, &usize)| {
            is_brief && **at < since && claim.block.height() > root
        };
        self.held.iter().filter(is_sure).map(|(claim, _)| claim)
    }

    fn holds_rival(&self, offer: &Known, of: BlockId) -> bool {
        let own = self.shown.voters.keys().filter(|claim| claim.block == of);
        let own =
            own.filter(|claim| self.shown.is_certified(**claim)).map(|claim| claim.round).max();
        self.surely_held(offer).any(|held| {
            held.block.height() == of.height() && held.block != of && own < Some(held.round)
        })
    }

    fn judge_timeout(&mut self, round: u32, claim: Claim, is_prompt: bool, tally: &mut Tally) {
        let Self { shown, signed, .. } = self;
        // An unbound timeout does not name the block.
        let is_meant = |one: &&Claim| {
            one.round == claim.round && [one.block, BlockId::ZERO].contains(&claim.block)
        };
        let is_backed = shown.voters.keys().filter(is_meant).any(|one| shown.is_certified(*one));
        let checks = vec![
            (TIMEOUT_ORDER, spec::may_time_out(signed.round(), round, claim.round)),
            (CLAIMS_LOCK, spec::may_claim(signed.lock(..=round), claim.round)),
            (CLAIM_BACKED, claim.round == 0 || is_backed),
            (TIMEOUT_WRITTEN, round <= self.written_in.max(signed.round())),
        ];
        tally.did(
            &binding(checks, is_prompt),
            format!("times out round {round} with a claim of round {}", claim.round),
        );
        signed.timed_out = signed.timed_out.max(round);
    }
}
