//! What a seat must not forget, and the safety rules over it.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Alarm, Certified, Header, Refusal, decisions, refusal::require};
use crate::{bytes::Hash, write_ahead::Version};

/// The most headers that a seat refuses at one height.
const MAX_REFUSED: usize = 16;

/// A seat's votes at the greatest height at which it has voted. A new seat's is the default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    version: Version,
    pub(crate) height: u32,
    /// The last round in which it prepared or committed.
    pub(crate) round: u32,
    /// What it prepared in that round.
    pub(crate) prepared: Option<Hash>,
    /// With its payload and certificate, so that it can be proposed again after a restart.
    pub(crate) lock: Option<Certified>,
    pub(crate) promise: Option<Header>,
    refused: Vec<Hash>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) alarm: Option<Alarm>,
}

impl Record {
    /// Why the node has halted, if it has. A node that starts from such a record takes no input.
    pub fn alarm(&self) -> Option<&Alarm> {
        self.alarm.as_ref()
    }

    /// The same votes, for an operator who has dealt with the alarm.
    pub fn without_alarm(self) -> Self {
        Self { alarm: None, ..self }
    }

    /// The last round in which it prepared or committed at this height, or 0.
    pub(super) fn round_at(&self, height: u32) -> u32 {
        if self.height == height { self.round } else { 0 }
    }

    pub(super) fn lock_at(&self, height: u32) -> Option<&Certified> {
        self.lock.as_ref().filter(|_| self.height == height)
    }

    pub(super) fn promise_at(&self, height: u32) -> Option<&Header> {
        self.promise.as_ref().filter(|_| self.height == height)
    }

    /// Casts a vote at a height, and says whether that changed the record.
    pub(crate) fn vote(
        &mut self,
        height: u32,
        vote: impl FnOnce(&mut Self) -> Result<(), Refusal>,
    ) -> Result<bool, Refusal> {
        let keeps_votes = decisions::keeps_votes(self.height, height)?;
        let mut next = if keeps_votes { self.clone() } else { Self { height, ..Self::default() } };
        vote(&mut next)?;
        Ok(core::mem::replace(self, next) != *self)
    }

    /// SP-16, `MayCosign`.
    pub(crate) fn cosign(&mut self, header: &Header, released: bool) -> Result<(), Refusal> {
        require(!self.refused.contains(&header.digest()), Refusal::AlreadyRefused)?;
        self.promise = decisions::cosign(self.promise, *header, released)?;
        Ok(())
    }

    /// SP-17, `MayRefuse`.
    pub(super) fn refuse(&mut self, header: &Header) -> Result<(), Refusal> {
        require(self.promise.is_none(), Refusal::Promised)?;
        if !self.refused.contains(&header.digest()) {
            require(self.refused.len() < MAX_REFUSED, Refusal::Busy)?;
            self.refused.push(header.digest());
        }
        Ok(())
    }

    /// SP-18, `MayPrepare`. `certified` is the round of a prepare certificate for the header.
    pub(crate) fn prepare(
        &mut self,
        round: u32,
        header: &Header,
        certified: Option<u32>,
    ) -> Result<(), Refusal> {
        let digest = Some(header.digest());
        let is_repeat = (round, digest) == (self.round, self.prepared);
        require(round > self.round || is_repeat, Refusal::AlreadyVoted)?;
        let yields = |lock: &Certified| {
            lock.candidate.header == *header || certified > Some(lock.certificate.round)
        };
        require(self.lock.as_ref().is_none_or(yields), Refusal::Locked)?;
        (self.round, self.prepared) = (round, digest);
        Ok(())
    }

    /// SP-18, `MayCommit`.
    pub(crate) fn commit(&mut self, prepared: Certified) -> Result<(), Refusal> {
        let round = prepared.certificate.round;
        require(round >= self.round, Refusal::AlreadyVoted)?;
        if let Some(lock) = self.lock.as_ref().filter(|lock| lock.certificate.round == round) {
            return require(
                lock.candidate.header == prepared.candidate.header,
                Refusal::AlreadyVoted,
            );
        }
        self.prepared.take_if(|_| round > self.round);
        (self.round, self.lock) = (round, Some(prepared));
        Ok(())
    }
}
