//! TO-1 and TO-22: reading the clock, and doubting it after a jump.

use super::{LATE_POINT_MS, Output, Round, Signing, State, Step};
use crate::{
    Millis,
    two_chain::{BlockId, Claim, Name, Refusal, Statement, Timeout, votes::ROUNDS_BACK},
};

/// A timeout of round 0 tells the signer's round in its claim. No TC can hold it, so it needs no record.
fn beacon(round: u32) -> Statement {
    Statement::Timeout { round: 0, claim: Claim { round, block: BlockId::ZERO }, bound: false }
}

impl State {
    /// Says whether a round or its late point has begun.
    pub(super) fn read_clock(&mut self, step: &mut Step) -> bool {
        let (chain, before) = (step.judge.chain, self.this_round.number);
        let number = chain.round_of(step.seconds());
        let is_late = step.now >= Millis::from(chain.start_of(number)) * 1_000 + LATE_POINT_MS;
        if (number, is_late) == (before, self.this_round.is_late) {
            return false;
        }
        if number != before {
            self.this_round = Round { number, ..Round::default() };
            self.weigh_leap(before, step);
            if number < before {
                self.forget_future_blocks(step);
            }
            let oldest = self.tree.root().round.max(number.saturating_sub(ROUNDS_BACK));
            self.timeouts.forget_before(oldest);
            self.votes.forget_before(
                self.tree.root().round.max(self.tree.head().round.saturating_sub(ROUNDS_BACK)),
            );
            self.shelve_blind_qcs(step);
            self.release_early_blocks(step);
            self.repeat_vote(step);
        }
        self.this_round.is_late = is_late;
        true
    }

    /// `before` is 0 at the first reading.
    fn weigh_leap(&mut self, before: u32, step: &mut Step) {
        let Some(record) = self.kernel.as_ref().map(|kernel| kernel.record()) else { return };
        if !step.setup.rules.doubt_clock {
            return;
        }
        let (now, root) = (self.this_round.number, self.tree.root().round);
        let known = if before == 0 { record.round().max(root) } else { before };
        self.lead.read(i64::from(now) - i64::from(known) - i64::from(now > known));
        if self.lead.is_doubted() && self.lead.may_vouch() {
            let digest = beacon(now).digest(step.judge.chain);
            step.outputs.push(Output::Sign { signing: Signing::Statement(beacon(now)), digest });
        }
    }

    /// Says whether it has ended the doubt.
    pub(super) fn on_beacon(&mut self, timeout: &Timeout, step: &Step) -> Result<bool, Refusal> {
        if !self.lead.is_doubted() {
            return Ok(false);
        }
        step.judge.verify(timeout.voter, beacon(timeout.claim.round), &timeout.signature)?;
        self.witness(timeout.voter, timeout.claim.round, step);
        Ok(!self.lead.is_doubted())
    }

    /// The validator has signed something that says that this round has begun.
    pub(super) fn witness(&mut self, signer: Name, round: u32, step: &Step) {
        let (lag, quorum) = (self.this_round.number.abs_diff(round), step.judge.chain.quorum());
        self.lead.witness(signer, lag, quorum);
        // With a quorum of one, the node's own word counts only once it is a beacon.
        if let Some(own) = step.setup.name.filter(|_| quorum > 1) {
            self.lead.witness(own, 0, quorum);
        }
    }
}
