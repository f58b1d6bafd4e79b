//! 2-chain finality. The rules are in `rules.md`, beside this file.

pub mod epochs;
pub mod guards;
mod model;
mod properties;
mod settings;
mod stakes;
mod story;
mod weaker;

pub use model::{Action, Block, CommitRule, Link, Name, Proposal, State, System};
pub use properties::{PROPERTIES, property};
pub use quorate_core::two_chain::Rules;
pub use settings::{SETTINGS, Settings};
pub use stakes::Stakes;
pub use weaker::Weaker;

use crate::Rule;

/// A round, counted from that of the common block, which is 0.
pub type Round = u8;

/// The numbered rules.
pub fn rules() -> Vec<Rule> {
    Rule::read_all(include_str!("rules.md"))
}
