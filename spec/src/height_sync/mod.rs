//! Height sync. The rules are in `rules.md`, beside this file.
//!
//! A block is its height and whether its hash is the chain's. [`Host`] and [`Courier`] are the
//! rules for one party at any size, in any unit of time. [`System`] joins one of each.

mod cadence;
mod courier;
pub mod guards;
mod history;
mod host;
mod model;
mod parties;
mod pipeline;
mod properties;
mod session;
mod settings;
mod story;
mod tally;
mod terms;

pub use cadence::Cadence;
pub use courier::{Courier, Dropped};
pub use history::History;
pub use host::{Host, Reception, Request};
pub use model::{Action, Fate, State, System};
pub use parties::{Ideal, Parties};
pub use pipeline::Standing;
pub use properties::{PROPERTIES, property};
pub use quorate_core::height_sync::Rules;
pub use session::Session;
pub use settings::{SETTINGS, Settings};
pub use story::COURIER;
pub use tally::{Answer, Tally, Vote};
pub use terms::{Block, Class, Form, Height, NO_TIME, Reason, Section, Time, Turn, Verdict};

use crate::Rule;

/// The numbered rules.
pub fn rules() -> Vec<Rule> {
    Rule::read_all(include_str!("rules.md"))
}
