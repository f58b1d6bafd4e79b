//! Timeouts and progress. The rules are in `rules.md`, beside this file.
//!
//! The abstract model looks for stalls. `tla/` has the same variables and actions under the same
//! names. Rounds are ages before now, so a stall is a cycle, and no bound on rounds is needed. The
//! only fairness is that the run goes on: Byzantine nodes act, or not, for ever.
//!
//! # What is abstracted
//!
//! - **Time.** A round is a tick, at which timers fire, and then its leader's turn. Clocks agree.
//!   A QC that comes later in the round is taken to come after its late point, and the timeouts
//!   that it would set off are left out.
//!   Until the network heals, votes reach only some nodes, and timeouts and gossiped QCs are lost.
//!   After that, whatever honest nodes send as a round begins arrives before its late point, and
//!   votes arrive within the round. So this model cannot show why a backoff is needed at all.
//! - **One chain.** Honest nodes share a base, at most one uncertified head, and their TCs. Honest
//!   blocks reach everyone, and missing ancestors are fetched under every rule set. A sibling that
//!   does not outrank the head is ignored. Votes are not repeated, and nobody restarts.
//! - **Partial blocks.** If a Byzantine block reaches only some nodes, each later timer and leader
//!   may act with it or without it, in any numbers. Twins are a block that gets no QC.
//! - **One private QC.** While an honest node holds one, no second one forms. A Byzantine secret is
//!   forgotten for a newer one.
//! - **No forks below the base.** A block carries the base's QC, or the private one, which it then
//!   brings to everyone, or none. So no lock ever refuses a vote.
//! - **Holders** are named nodes. With `backed_claims` or `reshuffle` they are a count, and any
//!   honest leader may be one.
//! - **Early blocks** get no QC, and are at most five rounds ahead.
//! - **Ages** stop at a horizon above the backoff cap and the unstick gap. That loses nothing. A
//!   QC's age wraps instead where the backoff reads it.
//! - **The steady backoff** is relied on only in laps whose wait is 1, and two rounds after a QC.
//!   At other times a node with an older QC may time out or not. That only adds runs.
//!
//! Of the switches, `durable_lock`, `one_spelling`, `fetch_blocks`, `doubt_clock` and `unbound_timeouts`
//! therefore change nothing here. Nor does `quiet_child`: this model shows that full pace recovers
//! by itself on a fast network. [`Beats`] is the model of the slow pace.

mod beats;
mod blocks;
pub mod guards;
mod model;
mod properties;
mod schedule;
mod settings;
mod state;
mod story;
mod timers;

pub use beats::{Beats, Moment, Step};
pub use model::System;
pub use properties::{PROPERTIES, property};
pub use quorate_core::two_chain::Rules;
pub use schedule::{MOST_PLACEMENTS, Role, Start};
pub use settings::{SCENARIOS, SETTINGS, Settings};
pub use state::{Action, Age, Block, Head, Place, Private, State, Tcs, Timeouts, View, Votes};

use crate::Rule;

/// The numbered rules.
pub fn rules() -> Vec<Rule> {
    Rule::read_all(include_str!("rules.md"))
}
