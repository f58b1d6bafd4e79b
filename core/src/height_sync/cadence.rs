//! Which nonces must carry a section.

use alloc::string::String;

use serde::{Deserialize, Serialize};

use super::{ConfigError, Rules};
use crate::reasons::reasons;

/// What a nonce owes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// Nothing.
    Outside,
    /// An Anchor, by the cadence.
    Periodic,
    /// An Anchor, by a directive.
    Forced,
    /// A proof.
    StrongOnly,
}

/// The user's demand for a turn. It is upstream's protobuf, and field 6 is ours.
#[derive(Clone, PartialEq, Eq, Hash, prost::Message, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Directive {
    /// The turn's first nonce.
    #[prost(uint64, tag = "1")]
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub trigger_nonce: u64,
    /// Its last.
    #[prost(uint64, tag = "2")]
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub end_nonce: u64,
    /// The period from which the swallow is worked out.
    #[prost(uint64, tag = "3")]
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub anchor_k: u64,
    /// The number of slots.
    #[prost(uint64, tag = "4")]
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub slots_num: u64,
    /// For people.
    #[prost(string, tag = "5")]
    pub reason: String,
    /// Whether the turn needs proofs.
    #[prost(bool, tag = "6")]
    pub strong_required: bool,
}

reasons! {
    /// Why a directive is refused, in the order of the checks.
    pub enum DirectiveError {
        /// the session is ready to settle
        SessionEnded,
        /// the trigger is not the nonce that brought it
        WrongTrigger,
        /// the number of slots is not the session's
        WrongSlots,
        /// the period is shorter than the number of slots
        ShortPeriod,
        /// the turn does not have one nonce for each slot
        WrongEnd,
    }
}

/// The latest forced turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Forced {
    /// Its first nonce.
    pub start: u64,
    /// Its last.
    pub end: u64,
    /// The nonces after `end`, up to this one, leave the cadence.
    pub swallows_until: u64,
    /// The first nonce that needs a proof.
    pub strong_from: Option<u64>,
}

/// A session's turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cadence {
    period: u64,
    slots: u64,
    forced: Option<Forced>,
}

impl Cadence {
    /// As upstream, a period of 0 means 10, and 0 slots mean 1.
    pub fn new(period: u64, slots: u64) -> Result<Self, ConfigError> {
        let (period, slots) = (if period == 0 { 10 } else { period }, slots.max(1));
        (period >= slots)
            .then_some(Self { period, slots, forced: None })
            .ok_or(ConfigError::ShortPeriod)
    }

    /// The latest forced turn.
    pub fn forced(&self) -> Option<Forced> {
        self.forced
    }

    /// HS-7 and HS-9.
    pub fn turn(&self, nonce: u64) -> Turn {
        let periodic = nonce >= self.period && nonce % self.period < self.slots;
        match self.forced {
            Some(forced) if (forced.start..=forced.end).contains(&nonce) => {
                let strong = forced.strong_from.is_some_and(|from| nonce >= from);
                if strong { Turn::StrongOnly } else { Turn::Forced }
            }
            _ if (1..=self.slots).contains(&nonce) => Turn::Periodic,
            Some(forced) if forced.end < nonce && nonce <= forced.swallows_until => Turn::Outside,
            _ if periodic => Turn::Periodic,
            _ => Turn::Outside,
        }
    }

    /// Whether the latest directive bears on this nonce or a later one.
    pub(super) fn is_overridden(&self, nonce: u64) -> bool {
        self.forced.is_some_and(|forced| nonce <= forced.swallows_until)
    }

    /// HS-8 and HS-9: takes the directive that came with `nonce`.
    pub fn force(
        &mut self,
        rules: Rules,
        nonce: u64,
        directive: &Directive,
    ) -> Result<(), DirectiveError> {
        let Directive { trigger_nonce: start, end_nonce: end, anchor_k, slots_num, .. } =
            *directive;
        let faults = [
            (start != nonce, DirectiveError::WrongTrigger),
            (slots_num != self.slots, DirectiveError::WrongSlots),
            (anchor_k < self.slots, DirectiveError::ShortPeriod),
            (start.checked_add(self.slots - 1) != Some(end), DirectiveError::WrongEnd),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(found, _)| *found) {
            return Err(fault);
        }
        let strong_from = directive.strong_required.then_some(start);
        match &mut self.forced {
            Some(open) if start <= open.end => {
                if rules.upgrade_turn && start >= open.start {
                    open.strong_from = open.strong_from.or(strong_from);
                }
            }
            _ => {
                let place = end % anchor_k;
                let inside = end >= anchor_k && place > 0;
                let left = if inside { (self.slots - 1).saturating_sub(place) } else { 0 };
                let swallows_until = end.saturating_add(left);
                self.forced = Some(Forced { start, end, swallows_until, strong_from });
            }
        }
        Ok(())
    }
}
