//! HS-7 to HS-9, window by window as the rules put it. Core has closed forms.

use std::ops::RangeInclusive;

use super::{Rules, Turn};

/// A session's turns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cadence {
    period: u64,
    slots: u64,
    forced: Option<Forced>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Forced {
    window: RangeInclusive<u64>,
    strong_from: Option<u64>,
    swallowed: Option<RangeInclusive<u64>>,
}

impl Cadence {
    /// K and S.
    pub fn new(period: u64, slots: u64) -> Self {
        Self { period, slots, forced: None }
    }

    /// The periodic windows that start at or before this nonce, from the last.
    fn windows(&self, period: u64, nonce: u64) -> impl Iterator<Item = RangeInclusive<u64>> {
        let last = self.slots - 1;
        (1..=nonce / period).rev().map(move |i| i * period..=i * period + last)
    }

    /// What the nonce owes.
    pub fn turn(&self, nonce: u64) -> Turn {
        let forced = self.forced.as_ref();
        if let Some(open) = forced.filter(|forced| forced.window.contains(&nonce)) {
            let strong = open.strong_from.is_some_and(|from| nonce >= from);
            return if strong { Turn::StrongOnly } else { Turn::Forced };
        }
        let swallowed = forced.and_then(|forced| forced.swallowed.as_ref());
        let periodic = self.windows(self.period, nonce).take(1).any(|one| one.contains(&nonce))
            && swallowed.is_none_or(|swallowed| !swallowed.contains(&nonce));
        if periodic || (1..=self.slots).contains(&nonce) { Turn::Periodic } else { Turn::Outside }
    }

    /// Whether a forced window or its swallow reaches this nonce or a later one.
    pub fn is_overridden(&self, nonce: u64) -> bool {
        let reach = |one: &Forced| *one.swallowed.as_ref().unwrap_or(&one.window).end();
        self.forced.as_ref().is_some_and(|forced| nonce <= reach(forced))
    }

    /// Takes a well-formed directive, whose own K is `period`.
    pub fn force(&mut self, rules: Rules, trigger: u64, period: u64, strong: bool) {
        let strong_from = strong.then_some(trigger);
        if let Some(open) = self.forced.as_mut().filter(|open| trigger <= *open.window.end()) {
            if rules.upgrade_turn && open.window.contains(&trigger) {
                open.strong_from = open.strong_from.or(strong_from);
            }
            return;
        }
        let end = trigger + self.slots - 1;
        let around = self.windows(period, end).find(|one| *one.start() < end && end < *one.end());
        let swallowed = around.map(|around| end + 1..=*around.end());
        self.forced = Some(Forced { window: trigger..=end, strong_from, swallowed });
    }
}
