//! One node's state machines and wire formats, with no clock, randomness, IO or secret key.
//!
//! Every protocol is a [`Machine`]. Its documentation states what the driver around it must do.
#![no_std]
#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

extern crate alloc;

pub mod bytes;
pub mod commit_reveal;
pub mod decimal;
mod driven;
pub mod ed25519;
pub mod fast_sync;
pub mod height_sync;
#[cfg(feature = "json")]
pub mod json;
mod machine;
mod reasons;
mod rule_set;
pub mod signature_session;
pub mod spine;
pub mod two_chain;
mod write_ahead;

pub use driven::{Driven, Effect};
pub use machine::{Machine, Millis};
pub use rule_set::{RuleSet, Switch};
