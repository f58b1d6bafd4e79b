//! Changes of the set, abstractly. `Epochs.tla` has the same variables and actions.
//!
//! As with a fixed set, any block may be proposed, runs are sorted by round, and Byzantine nodes
//! sign everything. `docs/epochs.md` lists what else is left out, and why.

mod model;
mod properties;
mod state;
mod story;

pub use model::{Action, Epochs};
pub use state::{Block, Epoch, Proposal, Record, State};
