//! Signature sessions. The rules are in `rules.md`, beside this file.

pub mod guards;
mod model;
mod properties;
mod roles;
mod sets;
mod settings;
mod story;
mod turns;

pub use model::{Action, Place, Progress, Record, State, Status, System};
pub use properties::{PROPERTIES, property};
pub use quorate_core::signature_session::Rules;
pub use roles::{Committee, Focus, Roles};
pub use settings::{SETTINGS, Settings};
pub use turns::{InTurns, Turn};

use crate::Rule;

/// A session's number, from 1, in the order of opening.
pub type Session = u8;
/// A block's seqno, from 1.
pub type Height = u8;
/// A candidate's number at its height, from 1.
pub type Candidate = u8;

/// The numbered rules.
pub fn rules() -> Vec<Rule> {
    Rule::read_all(include_str!("rules.md"))
}
