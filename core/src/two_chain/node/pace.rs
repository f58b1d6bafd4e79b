//! TO-19 to TO-21: the slow pace, for when certificates form and yet nothing becomes final.

use crate::two_chain::{Chain, Setup};

/// The least length of a short beat, and how far into it a block is given up. They fit a delay of
/// two rounds: the block and its votes, a round for skew, and then the timeouts.
const SHORT: (u32, u32) = (7, 5);
/// The same for a long beat, in which a voter also has time to fetch the block's parent.
const LONG: (u32, u32) = (14, 10);

/// A stretch of rounds in which only the first has a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Beat {
    /// Its first round.
    pub round: u32,
    /// The round at whose start a node may time out.
    pub gives_up: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Pace {
    /// The rounds that have passed without finality, less those in which no quorum was heard.
    stalled: u32,
    /// The round in which the node last gained a QC or a quorum of timeouts, or 0.
    heard: u32,
}

/// The figures of one chain, in rounds.
struct Lengths {
    validators: u32,
    short_beat: u32,
    long_beat: u32,
    /// In beats. Every three leaders of successive beats come up in a spell.
    spell: u32,
}

impl Lengths {
    fn of(chain: &Chain) -> Self {
        let validators = chain.validators.len() as u32;
        let lap = if chain.schedule.is_empty() { validators } else { chain.schedule.len() as u32 };
        // With no factor in common, the beats fall on every place of the schedule in turn.
        let is_coprime = |beat: &u32| {
            (2..=*beat).all(|one| !beat.is_multiple_of(one) || !lap.is_multiple_of(one))
        };
        let [short_beat, long_beat] =
            [SHORT, LONG].map(|(least, _)| (least..).find(is_coprime).unwrap_or(least));
        Self { validators, short_beat, long_beat, spell: lap + 3 }
    }

    fn patience(&self) -> u32 {
        2 * self.validators + 4
    }

    /// No spell is silent for so long, so the node has been cut off.
    fn is_cut_off(&self, silence: u32) -> bool {
        silence > self.spell * self.long_beat
    }
}

impl Pace {
    /// `None` at full pace.
    pub(super) fn beat(&self, setup: &Setup, now: u32) -> Option<Beat> {
        let (lengths, silence) = (Lengths::of(&setup.chain), now.saturating_sub(self.heard));
        let slow_for = self.stalled.checked_sub(lengths.patience())?.saturating_add(silence);
        let Lengths { validators, short_beat, long_beat, spell } = lengths;
        let beat = |length: u32, (_, wait): (u32, u32)| {
            let round = now - now % length;
            Beat { round, gives_up: round.saturating_add(wait) }
        };
        if slow_for < spell * short_beat {
            return Some(beat(short_beat, SHORT));
        }
        // Full pace gets its turns too, for peers that lack these rules. Each has every backoff.
        let trial = ((setup.backoff_cap.ilog2() + 3) * validators + 2).div_ceil(long_beat);
        let is_slow = now / long_beat % (spell + trial) < spell && !lengths.is_cut_off(silence);
        is_slow.then(|| beat(long_beat, LONG))
    }

    pub(super) fn hear_quorum(&mut self, chain: &Chain, now: u32) {
        let (lengths, silence) = (Lengths::of(chain), now.saturating_sub(self.heard));
        self.stalled = match self.stalled {
            _ if lengths.is_cut_off(silence) => 0,
            slow if slow >= lengths.patience() => slow.saturating_add(silence),
            stalled => stalled + silence.min(lengths.validators),
        };
        self.heard = now;
    }

    /// `stays_slow` if it took a quiet child whose QC came too late for full pace.
    pub(super) fn finalise(&mut self, chain: &Chain, now: u32, stays_slow: bool) {
        let stalled = if stays_slow { Lengths::of(chain).patience() } else { 0 };
        *self = Self { stalled, heard: now };
    }
}
