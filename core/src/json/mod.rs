//! Every protocol for callers that have only JSON: a [`Machine`] to step, and pure functions to
//! [`call`]. The JSON is that of the conformance vectors. `quorate adapter` and the libraries for
//! C, Python and JavaScript all serve this.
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

// The hidden items serve the generator of vectors and the shell. Their fields are the vectors'
// keys, which `docs/vectors.md` and its sister pages describe.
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
mod signer;
#[doc(hidden)]
pub mod spine;
#[doc(hidden)]
pub mod two_chain;

#[doc(hidden)]
pub use engine::{Engine, Engines, Restart, Virtual, VirtualEngines};
#[doc(hidden)]
pub use facade::{FACADES, Facade, facades};
use facade::{Running, Status, read, read_record, read_rules, refuse_record, write};
#[doc(hidden)]
pub use machine::call_on;
pub use machine::{Error, Machine, Step, call};
