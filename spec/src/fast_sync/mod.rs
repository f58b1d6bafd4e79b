//! Snapshot fast sync. The rules are in `rules.md`, beside this file.
//!
//! The model is of one joiner, its peers and its disk. There are two snapshots, the true one and
//! a forger's, and hashes are ideal.

pub mod guards;
mod model;
mod properties;
mod settings;
mod story;

pub use model::{Action, Answer, Live, Phase, Reply, Slice, State, System};
pub use properties::{PROPERTIES, property};
pub use quorate_core::fast_sync::Rules;
pub use settings::{SEATS, SETTINGS, Settings};

use crate::Rule;

/// The numbered rules.
pub fn rules() -> Vec<Rule> {
    Rule::read_all(include_str!("rules.md"))
}
