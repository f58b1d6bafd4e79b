//! The settings that every protocol's simulation has.

use quorate_spec::{Domain, Setting};
use serde::{Deserialize, Serialize};

/// How the network behaves, whatever the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conduct {
    pub delay_ms: u32,
    pub jump_rounds: u32,
    #[serde(default)]
    pub short_batches: bool,
}

pub const SETTINGS: &[Setting] = &[
    Setting {
        name: "delay_ms",
        meaning: "In a simulation: the one-way delay of the healed network, in milliseconds.",
        domain: Domain::Count(0, 3_600_000),
        core_only: true,
    },
    Setting {
        name: "jump_rounds",
        meaning: "In a simulation: the furthest that a clock jumps, in rounds.",
        domain: Domain::Count(0, 1_000_000),
        core_only: true,
    },
];

/// Only for a protocol whose applications heed [`Capacity`](super::Capacity).
pub const SHORT_BATCHES: Setting = Setting {
    name: "short_batches",
    meaning: "In a simulation: hosts may serve few blocks at a time, and a block may fill a frame.",
    domain: Domain::Flag,
    core_only: true,
};

impl Conduct {
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        SETTINGS.iter().chain([&SHORT_BATCHES]).map(|setting| setting.name)
    }

    /// A clock that was this many rounds ahead is given as long to recover, and a further one no longer.
    pub const RECOVERY_ROUNDS: u32 = 30;

    pub const fn with_delay(delay_ms: u32) -> Self {
        Self { delay_ms, jump_rounds: 86_400, short_batches: true }
    }
}
