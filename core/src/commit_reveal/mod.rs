//! A random value that two parties draw together, and the rotation that spends such values on
//! choosing which inference is checked, and by whom.
//!
//! Each [`Party`] commits to a secret, and reveals it once it holds the other's commitment. No
//! wire format has been published, so the bytes are this project's own.
//!
//! Comments cite rules as `CR-n`; `quorate list commit-reveal --rule CR-n` prints one.
//!
//! ```
//! use quorate_core::{Machine, bytes::Hash, commit_reveal::*};
//!
//! let mut parties = [Role::User, Role::Host].map(|role| {
//!     let setup = Setup { session: Hash([7; 32]), role, timeout_ms: 5_000 };
//!     Party::new(setup, Rules::HARDENED, Record::default())
//! });
//! // A real driver takes each secret from the system's random source.
//! let begin = |byte| Input::Begin(Begin { draw: 1, secret: Hash([byte; 32]), nonce: None });
//! let (mut inputs, mut verdicts) = (vec![(0, begin(0b011)), (1, begin(0b110))], Vec::new());
//! while !inputs.is_empty() {
//!     let (at, input) = inputs.remove(0);
//!     for output in parties[at].step(0, input) {
//!         match output {
//!             // A real driver syncs the record to disk here.
//!             Output::Persist(_record) => inputs.push((at, Input::Persisted { durable: true })),
//!             Output::Send(message) => inputs.push((1 - at, Input::Message(message.encode()))),
//!             Output::Finished { verdict, .. } => verdicts.push(verdict),
//!             _ => {}
//!         }
//!     }
//! }
//! assert_eq!(verdicts, [Verdict::Drawn(Hash([0b101; 32])); 2]);
//! ```

mod api;
mod commitment;
mod driven;
mod party;
mod record;
mod rotation;
mod rules;
mod wire;

pub use api::{Begin, BeginError, Input, Output, Refusal, Setup, Verdict};
pub use commitment::{Opening, Role, outcome};
pub use party::Party;
pub use record::Record;
pub use rotation::{Pick, Rotation, RotationError};
pub use rules::Rules;
pub use wire::{Kind, Message};
