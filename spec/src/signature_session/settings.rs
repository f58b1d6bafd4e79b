use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{Candidate, Height, Session};
use crate::{
    Census,
    Domain::{Count, Flag},
    NodeSet, Setting,
};

/// The bounds and parameters of both levels. [`SETTINGS`] says what each means.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Settings {
    pub nodes: u8,
    /// Empty for a weight of 1 each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub weights: Vec<u64>,
    pub byzantine: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub byzantine_weight: Option<u64>,
    pub crashed: u8,
    pub candidates: u8,
    pub heights: u8,
    pub sessions: u8,
    #[serde(skip_serializing_if = "crate::setting::is_zero")]
    pub replaced: u8,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exclusive: bool,
    pub restarts: u8,
    pub cancels: u8,
    pub keep: u8,
    pub observers: u8,
    pub retries: bool,
    pub cache_slots: u8,
    pub permits: u8,
    pub cached: u8,
    pub polling: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            nodes: 4,
            weights: Vec::new(),
            byzantine: 1,
            byzantine_weight: None,
            crashed: 0,
            candidates: 2,
            heights: 1,
            sessions: 1,
            replaced: 0,
            exclusive: false,
            restarts: 0,
            cancels: 0,
            keep: 1,
            observers: 1,
            retries: true,
            cache_slots: 2,
            permits: 3,
            cached: 3,
            polling: true,
        }
    }
}

const NODES: u32 = NodeSet::CAPACITY as u32;

/// Every setting.
pub const SETTINGS: &[Setting] = &[
    Setting::shared("nodes", Count(1, NODES), "Validators, of weight 1 unless `weights` is given."),
    Setting::WEIGHTS,
    Setting::shared(
        "byzantine",
        Count(0, NODES),
        "Validators that send anything they can sign or copy.",
    ),
    Setting::BYZANTINE_WEIGHT,
    Setting::shared("crashed", Count(0, NODES), "Validators that are down throughout."),
    Setting::shared("candidates", Count(1, 4), "Competing blocks at each height."),
    Setting::shared("heights", Count(1, 100), "Seqnos that are validated, from 1."),
    Setting::shared("sessions", Count(1, 4), "Open sessions. Session s starts at min(s, heights)."),
    Setting::shared(
        "replaced",
        Count(0, NODES / 2),
        "So many of the first validators leave after session 1, and as many of the last join.",
    ),
    Setting::shared(
        "exclusive",
        Flag,
        "Hosts validate a seqno only in the last session that starts at or below it.",
    ),
    Setting::shared("restarts", Count(0, 200), "Restarts of honest nodes, in all."),
    Setting::shared("cancels", Count(0, 200), "Cancellations at honest nodes, in all."),
    Setting::shared(
        "keep",
        Count(0, 100),
        "Blocks for which cancelled records and sessions are kept.",
    ),
    Setting::shared(
        "observers",
        Count(1, NODES),
        "Honest nodes that collect; the rest sign and answer.",
    ),
    Setting::shared("retries", Flag, "Whether a fruitless request is ever repeated."),
    Setting::core("cache_slots", Count(0, 100), "Future seqnos that get a cache slot."),
    Setting::core("permits", Count(1, NODES), "Requests that may be open for one block."),
    Setting::core(
        "cached",
        Count(0, NODES),
        "The most signatures that a search leaves in a node's cache.",
    ),
    Setting::core(
        "polling",
        Flag,
        "Whether a search explores responses and timers, or only requests.",
    ),
];

impl Settings {
    /// The validators, and how many are faulty.
    pub fn census(&self) -> Census {
        let (weights, byzantine_weight) = (self.weights.clone(), self.byzantine_weight);
        Census {
            weights,
            byzantine_weight,
            ..Census::new(self.nodes, self.byzantine, self.crashed)
        }
    }

    /// The sessions' numbers.
    pub fn session_range(&self) -> RangeInclusive<Session> {
        1..=self.sessions
    }

    /// The heights that are validated.
    pub fn height_range(&self) -> RangeInclusive<Height> {
        1..=self.heights
    }

    /// The candidates' numbers.
    pub fn candidate_range(&self) -> RangeInclusive<Candidate> {
        1..=self.candidates
    }

    /// The heights that a cancellation can name: far enough to expire every record.
    pub fn cancel_range(&self) -> RangeInclusive<Height> {
        1..=self.heights + self.keep + 1
    }

    /// The session's first seqno.
    pub fn first_height(&self, session: Session) -> Height {
        session.min(self.heights)
    }

    /// The nodes that are neither Byzantine nor crashed.
    pub fn honest(&self) -> u8 {
        self.nodes - self.byzantine - self.crashed
    }
}
