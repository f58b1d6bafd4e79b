//! Spine co-signing. The rules are in `rules.md`, beside this file.
//!
//! The model is of the seats' votes, under a signer list that a block may change. Headers are names, and any that
//! honest seats would find true and fresh may be proposed. Its `progress` is from a round
//! with an honest producer, and [`Turns`] is the model that shows that such a round comes.

pub mod guards;
mod lists;
mod model;
mod properties;
mod settings;
mod state;
mod store;
mod story;
mod turns;

pub use model::{Action, System};
pub use properties::{PROPERTIES, property};
pub use quorate_core::spine::Rules;
pub use settings::{SETTINGS, Settings};
pub use state::{Certificate, Header, Phase, Round, Seat, State};
pub use store::{Child, Receipt, Store, Terms};
pub use turns::{Deed, Turn, Turns};

use crate::Rule;

/// The numbered rules.
pub fn rules() -> Vec<Rule> {
    Rule::read_all(include_str!("rules.md"))
}
