//! The [kernel](super::Kernel)'s decisions, as functions of rounds `R` and block ids `B`.
//! `quorate prove` runs them on symbolic values.

use super::{Rules, Unsafe};
use crate::Number;

/// What a validator's [record](super::Record) binds it to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Promises<R, B> {
    /// The round of its last vote or timeout.
    pub round: R,
    /// What it voted for in that round, unless it timed out.
    pub block: Option<B>,
    /// The round of its lock.
    pub lock: Option<R>,
}

/// What the kernel reads of a valid block.
#[derive(Clone, Copy, Debug)]
pub struct Offer<R, B> {
    /// Its round.
    pub round: R,
    /// Its id.
    pub block: B,
    /// The round of the QC that it carries.
    pub qc: Option<R>,
    /// The round of the TC that it carries.
    pub tc: Option<R>,
    /// It is marked as a quiet child.
    pub is_quiet: bool,
    /// It is known to descend from the block of the lock.
    pub extends_lock: bool,
    /// TC-16: the validator holds a QC that the block passes over.
    pub is_opposed: bool,
}

impl<R: Number, B: Copy + Eq> Promises<R, B> {
    /// `MayVote`. Returns the promises after the vote.
    pub fn vote(self, rules: Rules, offer: Offer<R, B>) -> Result<Self, Unsafe> {
        let is_repeat = self.round == offer.round && self.block == Some(offer.block);
        if !offer.is_justified(rules) {
            Err(Unsafe::Unjustified)
        } else if !self.lock.is_none_or(|lock| offer.respects(lock)) {
            Err(Unsafe::Locked)
        } else if offer.round <= self.round && !is_repeat {
            Err(Unsafe::RoundPassed)
        } else if offer.is_quiet && offer.qc.is_none_or(|qc| self.round > qc) && !is_repeat {
            Err(Unsafe::NotQuiet)
        } else {
            let lock = self.lock.max(offer.qc.filter(|_| rules.durable_lock));
            Ok(Self { round: offer.round, block: Some(offer.block), lock })
        }
    }

    /// TC-18. Returns the promises after the timeout, and the round of the QC that it claims.
    pub fn time_out(self, round: R, highest_qc: R) -> Result<(Self, R), Unsafe> {
        let claim = self.lock.filter(|lock| *lock > highest_qc).unwrap_or(highest_qc);
        if claim >= round {
            Err(Unsafe::ClaimTooHigh)
        } else if round < self.round {
            Err(Unsafe::RoundPassed)
        } else {
            Ok((Self { round, block: None, lock: self.lock }, claim))
        }
    }
}

/// TO-8: whether a leader whose last block was of round `proposed` may sign one of this round.
pub fn may_propose<R: Ord>(proposed: Option<R>, round: R) -> Result<(), Unsafe> {
    if proposed >= Some(round) { Err(Unsafe::RoundPassed) } else { Ok(()) }
}

impl<R: Number, B> Offer<R, B> {
    /// TC-15 and TC-16, `IsJustified`.
    fn is_justified(&self, rules: Rules) -> bool {
        let Some(qc) = self.qc else { return !self.is_opposed };
        let timed_out =
            self.tc.is_some_and(|tc| !rules.exact_timeout_round || tc + 1 == self.round);
        // A valid block's QC is of an earlier round, so neither sum overflows.
        self.round == qc + 1
            || timed_out
            || self.is_quiet
            || self.round == qc + 2 && !self.is_opposed
    }

    /// TC-17, `RespectsLock`.
    fn respects(&self, lock: R) -> bool {
        match self.qc {
            Some(qc) => qc >= lock || self.tc.is_some_and(|tc| tc > lock),
            None => self.extends_lock,
        }
    }
}
