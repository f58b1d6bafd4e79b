//! What each protocol gives the facade, and the list of them.

use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::mem;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::*;
use crate::{Millis, RuleSet};

/// A node, with its [`Wiring::owner`].
pub type Started = Result<(String, Box<dyn Running>), Error>;

/// One protocol's functions and nodes.
pub struct Facade {
    pub protocol: &'static str,
    pub call: fn(rules: Value, call: Value) -> Result<Value, Error>,
    pub start: fn(rules: Value, node: Value, record: Option<&str>) -> Started,
}

pub(super) const FACADES: &[Facade] = &[
    signature_session::FACADE,
    two_chain::FACADE,
    Facade { protocol: "timeouts", ..two_chain::FACADE },
    height_sync::FACADE,
    commit_reveal::FACADE,
    spine::FACADE,
    fast_sync::FACADE,
];

/// A node of any protocol.
pub trait Running: Send {
    /// See [`Wired::apply`]. An error leaves the node as it was.
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error>;
    /// The record, and the time until the first timer.
    fn status(&self) -> Result<(Value, Option<Millis>), Error>;
}

impl<W: Wiring + Send + 'static, E: Engine<W::Machine> + Send + 'static> Wired<W, E> {
    pub fn serve(self, around: impl Surroundings<W, E> + Send + 'static) -> Started {
        Ok((self.wiring.owner(), Box::new((self, around))))
    }
}

impl<W, E, S> Running for (Wired<W, E>, S)
where
    W: Wiring + Send,
    E: Engine<W::Machine> + Send,
    S: Surroundings<W, E> + Send,
{
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        let (node, around) = self;
        let seen = if W::SIGNED.is_some() && input["type"] == "signed" {
            node.cx.inputs.extend(node.cx.unsigned.answer(input, &node.wiring)?);
            node.run(around);
            mem::take(&mut node.cx.seen)
        } else {
            node.apply(read(input)?, around)?
        };
        let asked = node.cx.unsigned.announcements.drain(..).map(Ok);
        seen.into_iter().map(|output| node.wiring.to_json(output)).chain(asked).collect()
    }

    fn status(&self) -> Result<(Value, Option<Millis>), Error> {
        let engine = &self.0.cx.engine;
        let wake_in = engine.timers().values().min().map(|at| at.saturating_sub(engine.now()));
        Ok((write(engine.record())?, wake_in))
    }
}

pub fn read<T: DeserializeOwned>(value: Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(value).map_err(Error::unquoted)
}

/// A rule set's name, an object with every switch, or `null` for the default.
pub fn read_rules<R: RuleSet + Default + DeserializeOwned>(rules: Value) -> Result<R, Error> {
    match rules {
        Value::Null => Ok(R::default()),
        Value::String(name) => R::require_preset(&name)
            .map_err(|known| Error(format!("there is no rule set `{name}`: {known}"))),
        switches => read(switches),
    }
}

pub fn read_record<R: Default + DeserializeOwned>(text: Option<&str>) -> Result<R, Error> {
    text.map_or_else(|| Ok(R::default()), |text| parse("the record", text))
}

pub fn refuse_record(text: Option<&str>) -> Result<(), Error> {
    text.map_or(Ok(()), |_| Err(Error::new("this protocol keeps no record")))
}

pub fn write(value: impl Serialize) -> Result<Value, Error> {
    serde_json::to_value(value).map_err(Error::new)
}
