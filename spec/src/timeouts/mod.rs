//! Timeouts and progress. The rules are in `rules.md`, beside this file.

pub mod guards;

pub use quorate_core::two_chain::Rules;

use crate::Rule;

/// The numbered rules.
pub fn rules() -> Vec<Rule> {
    Rule::read_all(include_str!("rules.md"))
}
