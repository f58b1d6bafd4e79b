//! Every protocol for callers that have only JSON: a [`Machine`] to step, and pure functions to
//! [`call`]. The JSON is that of the conformance vectors. The caller keeps the key and the disk.
//! The crate `quorate-adapter` adds what else a vector needs: secret keys and faults.
//!
//! ```
//! use quorate_core::json::{self, Machine};
//!
//! let quorum = r#"{"protocol": "two-chain", "function": "quorum", "input": {"validators": 21}}"#;
//! assert_eq!(json::call(quorum)?["quorum"], 15);
//!
//! let (session, secret) = ("07".repeat(32), "5e".repeat(32));
//! let node = format!(r#"{{"session": "{session}", "role": "user", "timeout_ms": 5000}}"#);
//! let config = format!(r#"{{"protocol": "commit-reveal", "node": {node}}}"#);
//! let mut machine = Machine::new(&config, None)?;
//! let step = machine.step(&format!(r#"{{"type": "begin", "draw": "1", "secret": "{secret}"}}"#))?;
//! // Store the record first, and only then send the commitment.
//! assert!(step.record.is_some());
//! assert_eq!((step.outputs[0]["type"].as_str(), step.wake_in_ms), (Some("send"), Some(5_000)));
//! # Ok::<(), json::Error>(())
//! ```

// The hidden items serve `quorate-adapter`. Their fields are the vectors' keys, which
// `docs/vectors.md` and its sister pages describe.
#![allow(missing_docs)]

#[doc(hidden)]
pub mod commit_reveal;
mod engine;
mod facade;
#[doc(hidden)]
pub mod fast_sync;
#[doc(hidden)]
pub mod height_sync;
mod machine;
mod sealed;
#[doc(hidden)]
pub mod signature_session;
#[doc(hidden)]
pub mod spine;
#[doc(hidden)]
pub mod two_chain;
mod unsigned;
mod wired;

pub use machine::{Error, Machine, Step, call};
#[doc(hidden)]
pub use {engine::*, facade::*, machine::call_on, machine::parse, wired::*};
