//! [`quorate_core::json`] with what else the conformance vectors need: nodes that hold their
//! secret key, made-up hosts, and the inputs that inject faults. `quorate adapter` and the
//! libraries for C, Go, Python and JavaScript all serve this.

mod bench;
pub mod commit_reveal;
pub mod height_sync;
pub mod signature_session;
pub mod spine;
pub mod two_chain;

use quorate_core::json;
use serde_json::Value;

pub use bench::{Engines, Fallible, VirtualEngines};
pub use json::{Error, Facade, Step, fast_sync};

/// Every protocol, on virtual engines.
pub const FACADES: &[Facade] = &facades::<VirtualEngines>();

/// Every protocol, on this kind of engine.
pub const fn facades<K: Engines>() -> [Facade; 7] {
    [
        Facade { start: signature_session::start::<K>, ..json::signature_session::FACADE },
        Facade { start: two_chain::start::<K>, ..json::two_chain::FACADE },
        Facade { protocol: "timeouts", start: two_chain::start::<K>, ..json::two_chain::FACADE },
        Facade { start: height_sync::start::<K>, ..height_sync::FUNCTIONS },
        Facade { start: commit_reveal::start::<K>, ..json::commit_reveal::FACADE },
        Facade { start: spine::start::<K>, ..json::spine::FACADE },
        Facade { start: fast_sync::start::<K::For<_>>, ..fast_sync::FACADE },
    ]
}

/// A [`json::Machine`] that also takes secrets and test inputs.
pub struct Machine(json::Machine);

impl Machine {
    /// See [`json::Machine::new`].
    pub fn new(config: &str, record: Option<&str>) -> Result<Self, Error> {
        json::Machine::on(FACADES, json::parse("the configuration", config)?, record).map(Self)
    }

    /// See [`json::Machine::step`].
    pub fn step(&mut self, input: &str) -> Result<Step, Error> {
        self.0.step(input)
    }

    /// See [`json::Machine::take`].
    pub fn take(&mut self, input: Value) -> Result<Step, Error> {
        self.0.take(input)
    }
}

/// [`json::call`], with the functions that take a secret key.
pub fn call(request: &str) -> Result<Value, Error> {
    json::call_on(FACADES, json::parse("the request", request)?)
}
