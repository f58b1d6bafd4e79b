//! What each protocol gives the facade, and the list of them.

use alloc::{boxed::Box, format, string::String, vec::Vec};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Engine, Engines, Error, VirtualEngines, commit_reveal, fast_sync, height_sync, machine::parse,
    signature_session, spine, two_chain,
};
use crate::{Driven, Millis, RuleSet};

type Start = fn(rules: Value, node: Value, record: Option<&str>) -> Result<Box<dyn Running>, Error>;

/// One protocol's functions and nodes.
pub struct Facade {
    pub(super) protocol: &'static str,
    pub(super) call: fn(rules: Value, call: Value) -> Result<Value, Error>,
    pub(super) start: Start,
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

/// A node on an engine.
pub(super) trait Running: Send {
    /// Takes one input, runs until the node is idle, and returns what was seen meanwhile.
    /// An error leaves the node as it was.
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error>;

    fn status(&self) -> Result<Status, Error>;

    /// Whose promises its record holds, if it has one.
    fn owner(&self) -> String {
        String::new()
    }
}

/// What an engine holds for its node.
pub(super) struct Status {
    pub(super) record: Value,
    pub(super) wake_in: Option<Millis>,
}

impl Status {
    pub(super) fn of<M: Driven>(engine: &impl Engine<M>) -> Result<Self, Error> {
        let wake_in = engine.timers().values().min().map(|at| at.saturating_sub(engine.now()));
        Ok(Self { record: write(engine.disk())?, wake_in })
    }
}

pub(super) fn read<T: DeserializeOwned>(value: Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(value).map_err(Error::unquoted)
}

/// A rule set's name, an object with every switch, or `null` for the default.
pub(super) fn read_rules<R: RuleSet + Default + DeserializeOwned>(
    rules: Value,
) -> Result<R, Error> {
    match rules {
        Value::Null => Ok(R::default()),
        Value::String(name) => R::require_preset(&name)
            .map_err(|known| Error(format!("there is no rule set `{name}`: {known}"))),
        switches => read(switches),
    }
}

pub(super) fn read_record<R: Default + DeserializeOwned>(text: Option<&str>) -> Result<R, Error> {
    text.map_or_else(|| Ok(R::default()), |text| parse("the record", text))
}

pub(super) fn refuse_record(text: Option<&str>) -> Result<(), Error> {
    text.map_or(Ok(()), |_| Err(Error::new("this protocol keeps no record")))
}

pub(super) fn write(value: impl Serialize) -> Result<Value, Error> {
    serde_json::to_value(value).map_err(Error::new)
}
