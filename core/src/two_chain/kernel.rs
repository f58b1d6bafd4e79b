//! The safety kernel: what a validator may sign.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{
    Ballot, BlockId, Claim, Name, Qc, Rules, Signing, Statement,
    decisions::{Offer, Promises, may_propose},
};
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
    /// The last epoch that it has entered, to which the lock belongs.
    #[serde(skip_serializing_if = "Option::is_none")]
    epoch: Option<BlockId>,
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

    /// The epoch of the lock, as in [`Chain::epoch`](super::Chain::epoch).
    pub fn epoch(&self) -> Option<BlockId> {
        self.epoch
    }

    fn promises(&self) -> Promises<u32, BlockId> {
        Promises { round: self.round, block: self.block, lock: self.lock().map(|lock| lock.round) }
    }
}

/// Decides what one validator signs, and nothing else. It knows no clock and no fork choice.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    name: Name,
    rules: Rules,
    signer: WriteAhead<Record, Signing>,
    timed_out: u32,
    epoch: Option<BlockId>,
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
        /// the block, or the validator's record, belongs to another epoch
        OtherEpoch,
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
        Self { name, rules, signer: WriteAhead::new(record), timed_out: 0, epoch: None }
    }

    /// TC-31: from now on it signs for this epoch, unless its record is of a later one. A kernel
    /// starts in the first. Requests that wait for a write are dropped, as they are of the old epoch.
    pub fn enter(&mut self, epoch: Option<BlockId>) {
        self.epoch = epoch;
        self.signer.forget_requests();
        // An id begins with its height, so later epochs are greater.
        self.signer.tidy(|record| {
            if record.epoch < epoch {
                (record.epoch, record.lock) = (epoch, None);
            }
        });
    }

    fn require_epoch(&self, epoch: Option<BlockId>) -> Result<(), Unsafe> {
        ([self.epoch, self.record().epoch] == [epoch; 2]).then_some(()).ok_or(Unsafe::OtherEpoch)
    }

    /// The record, with whatever is still being written.
    pub fn record(&self) -> &Record {
        self.signer.record()
    }

    /// `MayVote`: whether [`KernelInput::Vote`] would be granted.
    pub fn may_vote(&self, ballot: &Ballot, certified: &[BlockId]) -> Result<(), Unsafe> {
        self.after_vote(ballot, certified).map(drop)
    }

    fn after_vote(
        &self,
        ballot: &Ballot,
        certified: &[BlockId],
    ) -> Result<Promises<u32, BlockId>, Unsafe> {
        let (record, id, header) = (self.record(), ballot.block.id(), ballot.block.header());
        self.require_epoch(header.epoch())?;
        if header.producer == self.name && !self.rules.producer_votes {
            return Err(Unsafe::OwnBlock);
        }
        let has_rival = |block: BlockId| {
            certified.iter().any(|held| held.height() == block.height() && *held != block)
        };
        let is_passed =
            || has_rival(id) || certified.iter().any(|held| held.height() > id.height());
        let offer = Offer {
            round: ballot.round,
            block: id,
            qc: header.qc().map(|qc| qc.round),
            tc: header.tcs().next().map(|tc| tc.round),
            is_quiet: header.is_quiet(),
            extends_lock: record.lock().is_some_and(|lock| ballot.ancestors.contains(&lock.block)),
            is_opposed: has_rival(header.previous) || header.qc().is_none() && is_passed(),
        };
        record.promises().vote(self.rules, offer)
    }

    fn vote(
        &mut self,
        ballot: &Ballot,
        certified: &[BlockId],
    ) -> Result<Option<Release<Record, Signing>>, Unsafe> {
        let after = self.after_vote(ballot, certified)?;
        let statement = Statement::Vote { round: ballot.round, block: ballot.block.id() };
        self.signer.request(Signing::Statement(statement), |record| {
            let before = record.promises();
            (record.round, record.block) = (after.round, after.block);
            if after.lock != before.lock {
                record.lock = ballot.block.header().qc().cloned();
            }
            Ok(after != before)
        })
    }

    /// TC-18.
    fn time_out(
        &mut self,
        round: u32,
        claim: Claim,
        bound: bool,
    ) -> Result<Option<Release<Record, Signing>>, Unsafe> {
        self.require_epoch(self.epoch)?;
        let (after, claimed) = self.record().promises().time_out(round, claim.round)?;
        if round <= self.timed_out {
            return Err(Unsafe::RoundPassed);
        }
        self.timed_out = round;
        let lock = self.record().lock().map(Qc::claim);
        let mut claim = lock.filter(|_| claimed != claim.round).unwrap_or(claim);
        if !bound {
            claim.block = BlockId::ZERO;
        }
        self.signer.request(
            Signing::Statement(Statement::Timeout { round, claim, bound }),
            |record| {
                (record.round, record.block) = (after.round, after.block);
                Ok(true)
            },
        )
    }

    /// TO-8.
    fn propose(&mut self, round: u32) -> Result<Option<Release<Record, Signing>>, Unsafe> {
        self.require_epoch(self.epoch)?;
        if !self.rules.one_proposal {
            return Ok(Some(Release::Sign(Signing::Header { round })));
        }
        self.signer.request(Signing::Header { round }, |record| {
            may_propose(record.proposed, round)?;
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
