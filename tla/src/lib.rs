//! The abstract models in TLA+, and the mirror that compares them with the Rust spec.
//!
//! The modules in `specs/` are written apart from the Rust. [`export`] wraps one in a model for
//! TLC, and [`mirror`] has a TLA+ [`Engine`] explore such exports, to show that the two sides have
//! the same states, steps and properties. A protocol plugs in by implementing [`Mirrored`] and
//! adding a line to the list in `protocols.rs`.
#![warn(missing_docs)]

mod beats;
mod commit_reveal;
mod engine;
mod epochs;
mod error;
mod export;
mod fast_sync;
mod height_sync;
mod mirror;
mod mirrored;
mod protocols;
mod settings;
mod signature_session;
mod spine;
mod timeouts;
mod tlc;
mod turns;
mod two_chain;
mod value;

pub use engine::{Checked, Edge, Engine, Graph, Query};
pub use error::Error;
pub use export::{Files, TLC_COMMAND, export_model, write_files};
pub use mirror::{
    Comparison, Difference, Field, Mirror, Verdicts, compare, compare_sample, mirror_model,
};
pub use mirrored::{Bound, Mirrored, Module};
pub use protocols::{export, mirror, protocols};
pub use tlc::Tlc;
pub use value::Value;
