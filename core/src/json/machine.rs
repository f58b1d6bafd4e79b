use alloc::{
    boxed::Box,
    format,
    string::{String, ToString},
    vec::Vec,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Facade, Running, facade::FACADES, read, sealed::Sealed};

/// The keys of a vector's `node` that hold a secret, or stand in for one.
const SECRETS: [&str; 3] = ["seed", "secret", "signatures"];
/// The inputs that inject a fault, or speak to a vector's made-up host.
const TEST_INPUTS: [&str; 5] = ["restart", "storage", "verification", "payload", "approval"];

/// One node of any protocol, with its timers and its clock, which moves only when it is told to.
pub struct Machine {
    node: Box<dyn Running>,
    owner: String,
    /// The record as the host last saw it.
    stored: Value,
    refuses_tests: bool,
}

/// All that follows from one input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    /// The durable record, if it has changed. Store it in place of the last one, so that it would
    /// survive a crash, **before** you act on any output. If that fails, drop the machine.
    pub record: Option<String>,
    /// What the node does, in order.
    pub outputs: Vec<Value>,
    /// How long it is until the next timer, if one is set.
    pub wake_in_ms: Option<u32>,
}

/// A request that is not well formed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl Error {
    #[doc(hidden)]
    pub fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }

    pub(super) fn needs_adapter(what: impl core::fmt::Display) -> Self {
        let reason = "quorate-core holds no secret key and injects no fault";
        Self(format!("{what} needs the crate `quorate-adapter`: {reason}"))
    }

    /// serde quotes a string that stands where it should not. JSON that was encoded twice is such
    /// a string, and may hold a secret.
    pub(super) fn unquoted(cause: impl ToString) -> Self {
        let message = cause.to_string();
        let parts = message.split_once("string \"").and_then(|(before, rest)| {
            Some((before, rest.rsplit_once("\", expected").filter(|(text, _)| text.len() > 24)?.1))
        });
        Self(parts.map_or(message.clone(), |(before, after)| {
            format!("{before}a string, expected{after}")
        }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `protocol` and `node`")]
struct Config {
    protocol: String,
    #[serde(default)]
    rules: Value,
    node: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `protocol`, `function` and `input`")]
struct Call {
    protocol: String,
    #[serde(default)]
    rules: Value,
    function: String,
    input: Value,
}

impl Machine {
    /// `config` has `protocol` and `node`, and perhaps `rules`: a rule set's name, or an object
    /// with every switch. The default is `hardened`. `record` is the last [`Step::record`] that
    /// was stored, or `None` at the first start. One that is damaged or another node's is refused.
    pub fn new(config: &str, record: Option<&str>) -> Result<Self, Error> {
        let config: Value = parse("the configuration", config)?;
        if let Some(key) = SECRETS.into_iter().find(|key| !config["node"][key].is_null()) {
            return Err(Error::needs_adapter(format_args!("`{key}`")));
        }
        Ok(Self { refuses_tests: true, ..Self::on(FACADES, config, record)? })
    }

    #[doc(hidden)]
    pub fn on(facades: &[Facade], config: Value, record: Option<&str>) -> Result<Self, Error> {
        let Config { protocol, rules, node } = read(config)?;
        let sealed = record.map(Sealed::read).transpose()?;
        let record = sealed.as_ref().map(|sealed| sealed.record.as_str());
        let (owner, node) = (find(facades, &protocol)?.start)(rules, node, record)?;
        sealed.map_or(Ok(()), |sealed| sealed.require_owner(&owner))?;
        Ok(Self { stored: node.status()?.0, node, owner, refuses_tests: false })
    }

    /// Takes one input, and runs until the node is idle. An error leaves the machine as it was.
    pub fn step(&mut self, input: &str) -> Result<Step, Error> {
        self.take(parse("the input", input)?)
    }

    /// The same, for JSON that has been parsed.
    pub fn take(&mut self, input: Value) -> Result<Step, Error> {
        if self.refuses_tests && TEST_INPUTS.iter().any(|kind| input["type"] == *kind) {
            return Err(Error::needs_adapter(format_args!("the input {}", input["type"])));
        }
        let (outputs, (stored, wake_in)) = (self.node.apply(input)?, self.node.status()?);
        let record = (stored != self.stored).then(|| Sealed::new(&self.owner, &stored).text());
        self.stored = stored;
        let wake_in_ms = wake_in.map(|ms| ms.try_into().unwrap_or(u32::MAX));
        Ok(Step { record, outputs, wake_in_ms })
    }
}

/// Calls a pure function. `request` has `protocol`, `function` and `input`, and perhaps `rules`,
/// as for [`Machine::new`].
pub fn call(request: &str) -> Result<Value, Error> {
    call_on(FACADES, parse("the request", request)?)
}

/// [`call`], for JSON that has been parsed.
pub fn call_on(facades: &[Facade], request: Value) -> Result<Value, Error> {
    let Call { protocol, rules, function, input } = read(request)?;
    (find(facades, &protocol)?.call)(rules, json!({"function": function, "input": input}))
}

fn find<'a>(facades: &'a [Facade], protocol: &str) -> Result<&'a Facade, Error> {
    facades.iter().find(|facade| facade.protocol == protocol).ok_or_else(|| {
        let known: Vec<_> = facades.iter().map(|facade| facade.protocol).collect();
        Error(format!("there is no protocol `{protocol}`: expected one of {}", known.join(", ")))
    })
}

pub fn parse<T: DeserializeOwned>(what: &str, text: &str) -> Result<T, Error> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| Error::unquoted(format_args!("{what} cannot be read: {cause}")))
}
