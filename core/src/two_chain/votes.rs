use alloc::{collections::BTreeMap, vec::Vec};

use super::{BlockId, Claim, Equivocation, Judge, Name, Qc, Refusal, SignedVote, Statement, Vote};
use crate::bytes::Bytes;

/// How far votes and timeouts are pooled.
pub(super) const ROUNDS_BACK: u32 = 3_600;
pub(super) const AHEAD: u32 = 64;

/// Where a node stands, which decides what it pools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The round of its clock.
    pub clock_round: u32,
    /// The round of its head.
    pub head_round: u32,
    /// The height of its head.
    pub head_height: u32,
    /// The height of its last final block.
    pub final_height: u32,
}

/// The tally: at most one vote for each validator and round, within a window.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Votes {
    /// By round, in order of name.
    rounds: BTreeMap<u32, Vec<Vote>>,
}

/// What a vote came to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tallied {
    /// It was counted, or had been, and its block is short of a quorum.
    Counted,
    /// Its block has a quorum.
    Certified(Qc),
    /// Its sender has voted for another block in that round.
    Equivocated(Equivocation),
}

impl Votes {
    /// TC-19 and TC-20.
    pub fn add(&mut self, judge: &Judge, at: Position, vote: Vote) -> Result<Tallied, Refusal> {
        self.add_beside(judge, at, vote, None)
    }

    /// A QC that is `held` has been given the earlier votes of a quorum, so a vote past the quorum
    /// comes back alone, to be merged with it.
    pub(super) fn add_beside(
        &mut self,
        judge: &Judge,
        at: Position,
        vote: Vote,
        held: Option<Claim>,
    ) -> Result<Tallied, Refusal> {
        let Vote { height, block, round, voter, .. } = vote;
        let claim = Claim { round, block };
        if height != block.height() {
            return Err(Refusal::Malformed);
        }
        let rounds =
            at.head_round.saturating_sub(ROUNDS_BACK)..=at.head_round.saturating_add(AHEAD);
        let heights = at.final_height.saturating_add(1).min(at.head_height)
            ..=at.head_height.saturating_add(AHEAD);
        if !rounds.contains(&round) || !heights.contains(&height) {
            return Err(Refusal::OutOfWindow);
        }
        if self.has(claim, voter, &vote.signature) {
            return Ok(Tallied::Counted);
        }
        judge.verify(voter, Statement::Vote { round, block }, &vote.signature)?;
        let votes = self.rounds.entry(round).or_default();
        match votes.binary_search_by_key(&voter, |vote| vote.voter) {
            Ok(first) if votes[first].block != block => {
                let half =
                    |Vote { height, block, signature, .. }| SignedVote { height, block, signature };
                let votes = [votes[first].clone(), vote].map(half);
                return Ok(Tallied::Equivocated(Equivocation { voter, round, votes }));
            }
            Ok(_) => return Ok(Tallied::Counted),
            Err(place) => votes.insert(place, vote),
        }
        let set = judge.chain.set();
        if !set.is_quorum(self.voters(round, block)) {
            return Ok(Tallied::Counted);
        }
        let alone = held == Some(claim) && !set.completes(self.voters(round, block), voter);
        let votes = self.of(round, block).filter(|vote| !alone || vote.voter == voter);
        let signatures = votes.map(|vote| (vote.voter, vote.signature.clone())).collect();
        Ok(Tallied::Certified(Qc { height, block, round, signatures }))
    }

    /// Whether this very signature has been verified as a vote for the block.
    pub(super) fn has(&self, claim: Claim, voter: Name, signature: &Bytes) -> bool {
        self.rounds.get(&claim.round).is_some_and(|votes| {
            let place = votes.binary_search_by_key(&voter, |vote| vote.voter);
            place
                .is_ok_and(|at| votes[at].block == claim.block && votes[at].signature == *signature)
        })
    }

    fn of(&self, round: u32, block: BlockId) -> impl Iterator<Item = &Vote> {
        self.rounds.get(&round).into_iter().flatten().filter(move |vote| vote.block == block)
    }

    /// Who has voted for one block.
    pub fn voters(&self, round: u32, block: BlockId) -> impl Iterator<Item = Name> {
        self.of(round, block).map(|vote| vote.voter)
    }

    /// Forgets the rounds before this one.
    pub fn forget_before(&mut self, round: u32) {
        self.rounds = self.rounds.split_off(&round);
    }

    pub(super) fn len(&self) -> usize {
        self.rounds.values().map(Vec::len).sum()
    }
}
