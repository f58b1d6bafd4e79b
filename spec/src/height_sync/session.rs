//! A session's parameters, and the guards that need nothing else.

use super::{Height, NO_TIME, Rules, Section, Time};
use crate::Node;

/// HS-1. Each host has one slot.
#[derive(Clone, Copy, Debug)]
pub struct Session {
    /// The switches.
    pub rules: Rules,
    /// N.
    pub hosts: u8,
    /// Q.
    pub quorum: usize,
    /// D.
    pub band: Height,
    /// How far below the tip a vote counts.
    pub window: Height,
    /// How far below the tip a proof may be, or 0 for any distance.
    pub max_lag: Height,
    /// F.
    pub freshness: Time,
    /// The longest that a request is in flight.
    pub delay: Time,
    /// The most that two honest clocks differ.
    pub skew: Time,
    /// The deferred checks that each voter may have.
    pub room: usize,
    /// HS-30: the light blocks that a host keeps.
    pub proofs: usize,
    /// Whether votes confirm a height.
    pub by_quorum: bool,
    /// Whether a light block does.
    pub by_proof: bool,
}

impl Session {
    /// `Quorum`, where the session does not set its own.
    pub fn two_thirds(hosts: u8) -> usize {
        super::guards::quorum(usize::from(hosts))
    }

    /// `Tolerated`: the most hosts that are fewer than a third.
    pub fn tolerated(&self) -> usize {
        usize::from(self.hosts - 1) / 3
    }

    /// HS-13, `Expired`: an age of exactly F passes.
    pub fn expired(&self, now: Time, time: Time) -> bool {
        now - time > self.freshness
    }

    /// HS-13, `Implausible`.
    pub fn implausible(&self, latest: Time, time: Time) -> bool {
        self.rules.strict_time && (time == NO_TIME || time > latest)
    }

    /// HS-14: whether the session can hold the originator to this section.
    pub fn attested(&self, section: Section) -> bool {
        let accountable = |named| named < self.hosts || !self.rules.roster_only;
        section.signed && section.originator.is_some_and(accountable)
    }

    /// HS-14, `Answerable`: who answers for a carried claim, if not its carrier.
    pub fn answerable(&self, section: Section) -> Option<Node> {
        section.originator.filter(|_| !self.rules.signed_votes || self.attested(section))
    }

    /// HS-14: whose vote a carried claim is.
    pub fn voter(&self, section: Section) -> Option<Node> {
        self.answerable(section).filter(|&named| named < self.hosts)
    }

    /// HS-24, `VoteTime`.
    pub fn vote_time(&self, now: Time, section: Section) -> Time {
        if self.rules.strict_time { section.time } else { now }
    }
}
