use alloc::{collections::BTreeMap, vec::Vec};

use super::{
    Claim, Judge, Name, Position, Refusal, Statement, Tc, Timeout,
    votes::{AHEAD, ROUNDS_BACK},
};

/// The pool of timeouts: at most one for each validator and round, within a window.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Timeouts {
    bound: bool,
    /// By round, in order of name.
    rounds: BTreeMap<u32, Vec<Timeout>>,
}

impl Timeouts {
    /// An empty pool for timeouts of this form.
    pub fn new(bound: bool) -> Self {
        Self { bound, rounds: BTreeMap::new() }
    }

    /// Whether it takes bound timeouts.
    pub fn is_bound(&self) -> bool {
        self.bound
    }

    /// TC-23. Says whether the timeout is new.
    pub fn add(&mut self, judge: &Judge, at: Position, timeout: Timeout) -> Result<bool, Refusal> {
        let Timeout { round, bound, claim, voter, .. } = timeout;
        let latest = at.head_round.max(at.clock_round);
        if bound != self.bound {
            return Err(Refusal::WrongForm);
        }
        if !claim.is_well_formed(round, bound) {
            return Err(Refusal::Malformed);
        }
        if !(latest.saturating_sub(ROUNDS_BACK)..=latest.saturating_add(AHEAD)).contains(&round) {
            return Err(Refusal::OutOfWindow);
        }
        judge.verify(voter, Statement::Timeout { round, claim, bound }, &timeout.signature)?;
        let frozen =
            judge.rules.frozen_timeouts && judge.chain.set().is_quorum(self.signers(round));
        let timeouts = self.rounds.entry(round).or_default();
        let place = timeouts
            .binary_search_by_key(&voter, |timeout| timeout.voter)
            .err()
            .filter(|_| !frozen);
        Ok(place.map(|place| timeouts.insert(place, timeout)).is_some())
    }

    /// TC-24: the TC for a block of this round that carries this QC.
    pub fn usable(&self, judge: &Judge, qc: Claim, round: u32) -> Option<Tc> {
        let oldest = if judge.rules.exact_timeout_round { round.saturating_sub(1) } else { 0 };
        let mut window = self
            .rounds
            .range(..round)
            .rev()
            .take_while(|(at, _)| **at > qc.round && **at >= oldest);
        let allows = |timeout: &&Timeout| {
            timeout.claim.round <= qc.round && !timeout.claim.contradicts(qc, self.bound)
        };
        let set = judge.chain.set();
        let (&round, timeouts) = window
            .find(|(_, all)| set.is_quorum(all.iter().filter(allows).map(|one| one.voter)))?;
        let votes =
            timeouts.iter().filter(allows).map(|one| (one.voter, one.claim, one.signature.clone()));
        Some(Tc { round, bound: self.bound, votes: votes.collect() })
    }

    pub(super) fn signers(&self, round: u32) -> impl Iterator<Item = Name> {
        self.rounds.get(&round).into_iter().flatten().map(|timeout| timeout.voter)
    }

    pub(super) fn has_any_after(&self, round: u32) -> bool {
        self.rounds.last_key_value().is_some_and(|(last, _)| *last > round)
    }

    /// Forgets the rounds before this one.
    pub fn forget_before(&mut self, round: u32) {
        self.rounds = self.rounds.split_off(&round);
    }

    pub(super) fn len(&self) -> usize {
        self.rounds.values().map(Vec::len).sum()
    }
}
