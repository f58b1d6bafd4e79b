//! The machines as seen from outside, in the JSON of the conformance vectors: calls, messages,
//! time and restarts. This is what `quorate adapter` serves.

pub mod commit_reveal;
mod engine;
pub mod fast_sync;
pub mod height_sync;
pub mod signature_session;
pub mod spine;
pub mod two_chain;

use alloc::{
    boxed::Box,
    string::{String, ToString},
    vec::Vec,
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

pub use engine::{Engine, Engines, Virtual, VirtualEngines};

use crate::{Driven, RuleSet};

/// One protocol's functions and nodes, for callers that have only JSON.
pub struct Facade {
    /// The protocol's name.
    pub protocol: &'static str,
    /// Calls a pure function under a rule set, given by name or by its switches.
    pub call: fn(rules: Value, call: Value) -> Result<Value, Error>,
    /// Starts a node under a rule set, given by name or by its switches.
    pub start: fn(rules: Value, node: Value) -> Result<Box<dyn Running>, Error>,
}

/// Every protocol, on virtual engines.
pub const FACADES: &[Facade] = &facades::<VirtualEngines>();

/// Every protocol, on this kind of engine.
pub const fn facades<K: Engines>() -> [Facade; 7] {
    [
        signature_session::facade::<K>(),
        two_chain::facade::<K>("two-chain"),
        two_chain::facade::<K>("timeouts"),
        height_sync::facade::<K>(),
        commit_reveal::facade::<K>(),
        spine::facade::<K>(),
        fast_sync::facade::<K>(),
    ]
}

/// A node on a virtual clock.
pub trait Running {
    /// Takes one input, runs until the node is idle, and returns what was seen meanwhile.
    /// An error leaves the node as it was.
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error>;
}

/// A machine that a driver can crash and bring back.
pub trait Restart: Driven {
    /// Forgets everything, and starts from the record.
    fn restart(&mut self, record: Self::Record);
}

/// A request that is not well formed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

fn read<T: DeserializeOwned>(value: Value) -> Result<T, Error> {
    serde_json::from_value(value).map_err(|cause| Error(cause.to_string()))
}

/// A rule set's name, or an object with every switch.
fn read_rules<R: RuleSet + DeserializeOwned>(rules: Value) -> Result<R, Error> {
    match rules.as_str() {
        Some(name) => {
            R::preset(name).ok_or_else(|| Error(alloc::format!("there is no rule set `{name}`")))
        }
        None => read(rules),
    }
}

fn write(value: impl Serialize) -> Result<Value, Error> {
    serde_json::to_value(value).map_err(|cause| Error(cause.to_string()))
}
