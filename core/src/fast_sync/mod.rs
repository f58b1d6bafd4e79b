//! ZooBC's snapshots, and the fast sync that starts a node from one. `FS-n` is a rule in
//! `spec/src/fast_sync/rules.md`.
//!
//! A serving node needs [`Params`], [`Chunker`] and [`holders`]. A joining node is a [`Joiner`].
//! `core/examples/fast_sync.rs` has both, with a small state in CBOR.

mod api;
mod chunks;
mod download;
mod joiner;
mod params;
mod poll;
mod rules;
mod sample;

pub use api::{Config, Input, Output, Peers, Reason};
pub use chunks::{Chunker, Digests, holders};
pub use joiner::Joiner;
pub use params::Params;
pub use poll::{Tally, tally};
pub use rules::Rules;
pub use sample::{Row, State, Table, sample};
