//! The safety kernel: what a validator may sign.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Ballot, BlockId, Claim, Name, Qc, Rules, Signing, Statement};
use crate::{
    Machine, Millis,
    reasons::reasons,
    write_ahead::{Release, Version, WriteAhead},
};

/// A validator's durable record (TC-14, TC-17, TO-8). Store it with any self-describing serde format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    version: Version,
    round: u32,
    /// What was voted for in that round, unless it was timed out.
    block: Option<BlockId>,
    /// The whole QC, so that the claim can still be backed after a restart.
    lock: Option<Qc>,
    /// With `one_proposal`: the last round for which it made a block.
    #[serde(skip_serializing_if = "Option::is_none")]
    proposed: Option<u32>,
}

impl Record {
    /// The round of the last vote or timeout.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// With `one_proposal`: the last round for which a block was signed.
    pub fn proposed(&self) -> Option<u32> {
        self.proposed
    }

    /// The highest QC in a block that was voted for.
    pub fn lock(&self) -> Option<&Qc> {
        self.lock.as_ref()
    }
}

/// Decides what one validator signs, and nothing else. It knows no clock and no fork choice.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    name: Name,
    rules: Rules,
    signer: WriteAhead<Record, Signing>,
    timed_out: u32,
}

/// What a [`Kernel`] is asked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum KernelInput {
    /// `certified` names the blocks for which the node holds a QC.
    Vote {
        /// The block, with its round and ancestry.
        ballot: Ballot,
        /// In any order.
        certified: Vec<BlockId>,
    },
    /// The validator gives up on a round.
    Timeout {
        /// That round.
        round: u32,
        /// Its highest QC.
        claim: Claim,
        /// Whether the claim's block is signed too.
        bound: bool,
    },
    /// The validator leads this round, and has a block for it.
    Propose {
        /// That round.
        round: u32,
    },
    /// The end of the write that `Persist` asked for.
    Persisted {
        /// `false` if the write failed.
        durable: bool,
    },
}

/// What a [`Kernel`] answers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum KernelOutput {
    /// Replace the durable record atomically, then answer with `Persisted`.
    Persist(Record),
    /// Sign this statement's digest, and send it.
    Sign(Statement),
    /// Sign one block of this round.
    Propose(u32),
    /// Nothing is signed.
    Refused(Unsafe),
}

reasons! {
    /// Why the kernel does not sign, in the order in which the causes are checked.
    pub enum Unsafe {
        /// a producer does not vote for its own block
        OwnBlock,
        /// nothing accounts for the rounds or the QCs that the block passes over
        Unjustified,
        /// the block goes around the lock without a later TC
        Locked,
        /// the timeout would claim a QC of its own round or a later one
        ClaimTooHigh,
        /// the validator has already signed in this round or a later one
        RoundPassed,
        /// the block is a quiet child, and the validator has signed since its parent's round
        NotQuiet,
        /// the record could not be written
        StorageFailed,
    }
}

impl Kernel {
    /// `record` is the last one persisted, or the default at first start.
    pub fn new(name: Name, rules: Rules, record: Record) -> Self {
        Self { name, rules, signer: WriteAhead::new(record), timed_out: 0 }
    }

    /// The record, with whatever is still being written.
    pub fn record(&self) -> &Record {
        self.signer.record()
    }

    /// `MayVote`: whether [`KernelInput::Vote`] would be granted.
    pub fn may_vote(&self, ballot: &Ballot, certified: &[BlockId]) -> Result<(), Unsafe> {
        let record = self.record();
        let repeat = (record.round, record.block) == (ballot.round, Some(ballot.block.id()));
        if ballot.block.header().producer == self.name && !self.rules.producer_votes {
            Err(Unsafe::OwnBlock)
        } else if !self.is_justified(ballot, certified) {
            Err(Unsafe::Unjustified)
        } else if !self.respects_lock(ballot) {
            Err(Unsafe::Locked)
        } else if ballot.round <= record.round && !repeat {
            Err(Unsafe::RoundPassed)
        } else if !self.is_quiet_for(ballot) && !repeat {
            Err(Unsafe::NotQuiet)
        } else {
            Ok(())
        }
    }

    /// TC-15 and TC-16, `IsJustified`.
    fn is_justified(&self, ballot: &Ballot, certified: &[BlockId]) -> bool {
        let (id, header) = (ballot.block.id(), ballot.block.header());
        let has_rival = |block: BlockId| {
            certified.iter().any(|held| held.height() == block.height() && *held != block)
        };
        let Some(qc) = header.qc() else {
            return !has_rival(id)
                && !has_rival(header.previous)
                && certified.iter().all(|held| held.height() <= id.height());
        };
        let timed_out =
            header.tcs().any(|tc| !self.rules.exact_timeout_round || tc.round + 1 == ballot.round);
        let gap = ballot.round - qc.round;
        gap == 1 || timed_out || header.is_quiet() || gap == 2 && !has_rival(header.previous)
    }

    /// TC-27, `IsQuiet`.
    fn is_quiet_for(&self, ballot: &Ballot) -> bool {
        let header = ballot.block.header();
        !header.is_quiet() || header.qc().is_some_and(|qc| self.record().round <= qc.round)
    }

    /// TC-17, `RespectsLock`.
    fn respects_lock(&self, ballot: &Ballot) -> bool {
        let header = ballot.block.header();
        self.record().lock().is_none_or(|lock| match header.qc() {
            Some(qc) => qc.round >= lock.round || header.tcs().any(|tc| tc.round > lock.round),
            None => ballot.ancestors.contains(&lock.block),
        })
    }

    fn vote(
        &mut self,
        ballot: &Ballot,
        certified: &[BlockId],
    ) -> Result<Option<Release<Record, Signing>>, Unsafe> {
        self.may_vote(ballot, certified)?;
        let (round, block) = (ballot.round, ballot.block.id());
        let carried = ballot.block.header().qc().filter(|_| self.rules.durable_lock);
        self.signer.request(Signing::Statement(Statement::Vote { round, block }), |record| {
            let fresh = record.round < round;
            (record.round, record.block) = (round, Some(block));
            if let Some(higher) =
                carried.filter(|qc| record.lock().is_none_or(|lock| qc.round > lock.round))
            {
                record.lock = Some(higher.clone());
            }
            Ok(fresh)
        })
    }

    /// TC-18.
    fn time_out(
        &mut self,
        round: u32,
        claim: Claim,
        bound: bool,
    ) -> Result<Option<Release<Record, Signing>>, Unsafe> {
        let lock = self.record().lock().map(Qc::claim);
        let mut claim = lock.filter(|lock| lock.round > claim.round).unwrap_or(claim);
        if !bound {
            claim.block = BlockId::ZERO;
        }
        if claim.round >= round {
            return Err(Unsafe::ClaimTooHigh);
        }
        if round < self.record().round || round <= self.timed_out {
            return Err(Unsafe::RoundPassed);
        }
        self.timed_out = round;
        self.signer.request(
            Signing::Statement(Statement::Timeout { round, claim, bound }),
            |record| {
                (record.round, record.block) = (round, None);
                Ok(true)
            },
        )
    }

    /// TO-8.
    fn propose(&mut self, round: u32) -> Result<Option<Release<Record, Signing>>, Unsafe> {
        if !self.rules.one_proposal {
            return Ok(Some(Release::Sign(Signing::Header { round })));
        }
        self.signer.request(Signing::Header { round }, |record| {
            if record.proposed >= Some(round) {
                return Err(Unsafe::RoundPassed);
            }
            record.proposed = Some(round);
            Ok(true)
        })
    }
}

impl Machine for Kernel {
    type Input = KernelInput;
    type Output = KernelOutput;

    fn step(&mut self, _now: Millis, input: KernelInput) -> Vec<KernelOutput> {
        let releases = match input {
            KernelInput::Vote { ballot, certified } => {
                self.vote(&ballot, &certified).map(Vec::from_iter)
            }
            KernelInput::Timeout { round, claim, bound } => {
                self.time_out(round, claim, bound).map(Vec::from_iter)
            }
            KernelInput::Propose { round } => self.propose(round).map(Vec::from_iter),
            KernelInput::Persisted { durable } => Ok(self.signer.written(durable)),
        };
        let output = |release| match release {
            Release::Write(record) => KernelOutput::Persist(record),
            Release::Sign(Signing::Statement(statement)) => KernelOutput::Sign(statement),
            Release::Sign(Signing::Header { round }) => KernelOutput::Propose(round),
            Release::Abandon(_) => KernelOutput::Refused(Unsafe::StorageFailed),
        };
        releases.map_or_else(
            |why| [KernelOutput::Refused(why)].into(),
            |all| all.into_iter().map(output).collect(),
        )
    }
}
