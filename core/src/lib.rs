//! One node's state machines and wire formats, with no clock, randomness, IO or secret key.
//!
//! Every protocol is a [`Machine`], whose documentation states what the driver around it must do.
//! Each has a module that begins with a runnable example, and a cargo feature of its own. All
//! are on by default.
//!
//! | Feature | Module | Machine |
//! |---|---|---|
//! | `signature-session` | `signature_session` | `Node`, `catch_up::CatchUp` |
//! | `two-chain`, `timeouts` | `two_chain` | `Node` |
//! | `height-sync`, and `light-client` for its Strong proofs | `height_sync` | `Host`, `Courier` |
//! | `commit-reveal` | `commit_reveal` | `Party` |
//! | `spine` | `spine` | `Node` |
//! | `fast-sync` | `fast_sync` | `Joiner`, `client::Client` |
//!
//! `light-client` and `json` are off by default. The latter adds the module `json`, which is all
//! of these for callers in other languages.
//!
//! A machine's one type parameter, if it has one, is how it verifies signatures. The default is
//! real cryptography, and the model checker puts in symbolic signatures.
#![no_std]
#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

extern crate alloc;

pub mod bytes;
#[cfg(feature = "commit-reveal")]
pub mod commit_reveal;
pub mod decimal;
mod driven;
#[cfg(any(feature = "signature-session", feature = "two-chain", feature = "spine"))]
pub mod ed25519;
#[cfg(feature = "fast-sync")]
pub mod fast_sync;
#[cfg(feature = "height-sync")]
pub mod height_sync;
mod host;
#[cfg(feature = "json")]
pub mod json;
#[cfg(any(feature = "two-chain", feature = "spine"))]
mod lead;
mod machine;
mod number;
mod reasons;
#[cfg(any(feature = "signature-session", feature = "fast-sync"))]
mod rota;
mod rule_set;
#[cfg(feature = "signature-session")]
pub mod signature_session;
#[cfg(feature = "spine")]
pub mod spine;
#[cfg(feature = "two-chain")]
pub mod two_chain;
#[cfg(any(
    feature = "signature-session",
    feature = "two-chain",
    feature = "commit-reveal",
    feature = "spine"
))]
mod write_ahead;

pub use driven::{Driven, Duty, Effect, Peer, To};
pub use host::Host;
pub use machine::{Machine, Millis};
pub use number::Number;
pub use rule_set::{REVISION, Reach, RuleSet, Switch};
