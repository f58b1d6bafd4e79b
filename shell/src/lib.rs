//! A thin tokio driver for Quorate's machines. It makes no protocol decision.
//!
//! - [`Driver`] runs any machine with tokio's timers and a [`Store`].
//! - [`run`] makes a node of that: it adds the [`Transport`], the keys and the [`log`].
//! - [`protocols`] wires each machine to the network and to a host of yours, and [`stand_ins`]
//!   has the hosts with which `quorate node` runs.
//!
//! ```no_run
//! use quorate_core::{Millis, signature_session::BlockId};
//! use quorate_shell::{Config, Error, protocols::signature_session::{BlockSource, boot}};
//!
//! struct Collator;
//!
//! impl BlockSource for Collator {
//!     fn candidate(&mut self, _now: Millis, _next: u32) -> Option<BlockId> { None }
//!     fn apply(&mut self, _block: &BlockId) -> bool { true }
//! }
//!
//! async fn validate(config: &Config) -> Result<(), Error> {
//!     let for_ever = std::future::pending();
//!     quorate_shell::run(config, |start| boot(start, Collator), for_ever, |_| {}).await
//! }
//! ```
#![warn(missing_docs)]

mod clock;
mod config;
mod driver;
mod error;
mod hosted;
mod keys;
pub mod log;
mod node;
mod observer;
pub mod protocols;
pub mod stand_ins;
mod store;
mod transport;
mod vectors;

pub use clock::Clock;
pub use config::{Config, Faults, Member, Network, Protocol};
pub use driver::{Done, Driver};
pub use error::Error;
pub use hosted::{Action, Context, Event, Hosted, Role, Start};
pub use keys::Secrets;
pub use node::{Progress, run, run_over};
pub use observer::Observer;
pub use store::{History, Owner, Store};
pub use transport::{Link, Links, Transport};
pub use vectors::FACADES;
