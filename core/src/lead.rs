//! Whether a node may trust its own clock.
//!
//! A promise for a round far ahead silences a node until that round comes. One node cannot tell a
//! clock that has jumped a day from a day in which it was down, so it needs its peers' word.

use alloc::collections::{BTreeMap, btree_map::Keys};

/// A node signs nothing while its clock may be ahead by more rounds than this.
const MOST_LEAD: u32 = 16;
/// After this many rounds, a doubted clock counts for the node's peers. So a network that was all
/// down resumes, while a shorter jump of all its clocks is never believed.
const HOLD: u32 = 10;

/// How many rounds the clock may be ahead of the network's. `K` names a peer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lead<K> {
    Trusted(u32),
    Doubted {
        rounds: u32,
        /// The rounds for which the clock has since run steadily.
        held: u32,
        /// How far each peer's clock was from the node's, counted up to now.
        witnesses: BTreeMap<K, u32>,
    },
}

impl<K> Default for Lead<K> {
    fn default() -> Self {
        Self::Trusted(0)
    }
}

impl<K: Ord> Lead<K> {
    fn of(rounds: u32) -> Self {
        match rounds {
            ..=MOST_LEAD => Self::Trusted(rounds),
            _ => Self::Doubted { rounds, held: 0, witnesses: BTreeMap::new() },
        }
    }

    fn rounds(&self) -> u32 {
        let (Self::Trusted(rounds) | Self::Doubted { rounds, .. }) = self;
        *rounds
    }

    pub(crate) fn is_doubted(&self) -> bool {
        matches!(self, Self::Doubted { .. })
    }

    /// Whether the node may tell its peers the time.
    pub(crate) fn may_vouch(&self) -> bool {
        !matches!(self, Self::Doubted { held: ..HOLD, .. })
    }

    /// The clock has moved to another round, this far past the one at which the timer was due.
    pub(crate) fn read(&mut self, leap: i64) {
        let lead = (i64::from(self.rounds()) + leap).clamp(0, u32::MAX.into()) as u32;
        match self {
            Self::Doubted { rounds, held, witnesses }
                if lead > MOST_LEAD && leap.unsigned_abs() <= MOST_LEAD.into() =>
            {
                (*rounds, *held) = (lead, if leap < 0 { 0 } else { held.saturating_add(1) });
                let passed = leap.unsigned_abs() as u32 + 1;
                witnesses.values_mut().for_each(|lag| *lag += passed);
                witnesses.retain(|_, lag| *lag <= MOST_LEAD);
            }
            _ => *self = Self::of(lead),
        }
    }

    /// A quorum has been seen this many rounds behind the clock.
    pub(crate) fn confirm(&mut self, lag: u32) {
        if lag <= MOST_LEAD {
            *self = Self::Trusted(lag.min(self.rounds()));
        }
    }

    /// The newest quorum that the node knows of has only now been seen, this far behind the clock.
    /// That shows a clock that gains too slowly for [`read`](Self::read) to notice.
    #[cfg(feature = "two-chain")]
    pub(crate) fn suspect(&mut self, lag: u32) {
        if lag > MOST_LEAD && !self.is_doubted() {
            *self = Self::Doubted { rounds: lag, held: HOLD, witnesses: BTreeMap::new() };
        }
    }

    /// One signer's clock is this many rounds from the node's. A quorum of such signers ends the doubt.
    pub(crate) fn witness(
        &mut self,
        signer: K,
        lag: u32,
        is_quorum: impl Fn(Keys<K, u32>) -> bool,
    ) {
        if let Self::Doubted { witnesses, .. } = self
            && lag <= MOST_LEAD
        {
            witnesses.entry(signer).and_modify(|held| *held = lag.min(*held)).or_insert(lag);
            let furthest =
                witnesses.values().copied().max().filter(|_| is_quorum(witnesses.keys()));
            furthest.into_iter().for_each(|lag| self.confirm(lag));
        }
    }
}
