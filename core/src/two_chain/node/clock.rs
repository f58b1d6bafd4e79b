//! TO-1 and TO-22: reading the clock, and doubting it after a jump.

use super::{Output, Round, Signing, State, Step};
use crate::{
    Millis,
    two_chain::{BlockId, Claim, Name, Refusal, Statement, Timeout, votes::ROUNDS_BACK},
};

/// How far into a round the late point is.
const LATE_POINT_MS: Millis = 400;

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
            self.repeat_seal(step);
        }
        self.this_round.is_late = is_late;
        true
    }

    pub(super) fn set_timer(&self, step: &mut Step) {
        let Round { number, is_late, .. } = self.this_round;
        let start = |round| Millis::from(step.judge.chain.start_of(round)) * 1_000;
        let at =
            if is_late { start(number.saturating_add(1)) } else { start(number) + LATE_POINT_MS };
        // At the end of 32-bit time there is no next round.
        step.outputs.extend((at > step.now).then_some(Output::SetTimer { at }));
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
        if self.is_member && self.lead.is_doubted() && self.lead.may_vouch() {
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
        if !self.lead.is_doubted() {
            return;
        }
        let (lag, set) = (self.this_round.number.abs_diff(round), step.judge.chain.set());
        self.lead.witness(signer, lag, |signers| set.is_quorum(signers.copied()));
        // If the node is a quorum alone, its own word counts only once it is a beacon.
        let needs_others = |own: &Name| self.is_member && !set.is_quorum([*own].into_iter());
        if let Some(own) = step.setup.name.filter(needs_others) {
            self.lead.witness(own, 0, |signers| set.is_quorum(signers.copied()));
        }
    }
}
