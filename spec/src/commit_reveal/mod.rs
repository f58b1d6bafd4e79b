//! Commit-reveal draws and the validation rotation. The rules are in `rules.md`, beside this file.
//!
//! The hash is ideal: a commitment is the terms that went into it, and only someone who knows
//! them all can make it. A model is of one draw, or with `rotation` of one host's partners.

pub mod guards;
mod model;
mod properties;
mod settings;
mod story;
mod terms;

pub use model::{Action, Party, State, System};
pub use properties::{PROPERTIES, property};
pub use quorate_core::commit_reveal::Rules;
pub use settings::{SETTINGS, Settings};
pub use terms::{Commitment, Message, Record, Role, Token, Verdict, Xor};

use crate::Rule;

/// The numbered rules.
pub fn rules() -> Vec<Rule> {
    Rule::read_all(include_str!("rules.md"))
}
