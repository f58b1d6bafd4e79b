//! Fixed sequences for a session of four real hosts, with the document's parameters. They are
//! findings, tests and vectors at once.

mod actor;
mod attacks;
mod confirming;
mod faults;
mod producing;
mod script;
mod strong;

use quorate_adapter::height_sync::{Input, Reply};
use quorate_core::height_sync::{Audit, Row, Rules};
use quorate_spec::{
    Node,
    height_sync::{Height, Section},
};

pub use actor::{Actor, Transcript};
pub use faults::{FAULTS, Fault};
pub use script::{Exchange, Script};

use super::{Fixture, Keys, Reaction};

const A: Node = 0;
const B: Node = 1;
const C: Node = 2;
const D: Node = 3;
const STRANGER: Node = 4;
const HOST: Option<Node> = Some(A);
const COURIER: Option<Node> = None;
/// Nonces of A's, in a turn and outside one.
const TURN: u64 = 8;
const LAZY: u64 = 12;

const EVERY: &[&str] = &["hardened", "documented", "deployed"];
const SPECIFIED: &[&str] = &["hardened", "documented"];
pub(super) const UNMENDED: &[&str] = &["documented", "deployed"];
const HARDENED: &[&str] = &["hardened"];
const DOCUMENTED: &[&str] = &["documented"];
const DEPLOYED: &[&str] = &["deployed"];

pub struct Scene {
    pub id: &'static str,
    /// What the script tests for, as a sentence.
    pub purpose: &'static str,
    /// The numbers of the rules that it exercises.
    pub covers: &'static [u8],
    /// The party whose part makes a vector: a host, or with `None` the courier.
    pub subject: Option<Node>,
    /// The rule sets under which the purpose comes true. Under the others it does not.
    pub true_under: &'static [&'static str],
    script: fn(&mut Script) -> bool,
}

impl Scene {
    /// Whether the purpose comes true, and the session afterwards.
    pub fn play(&self, keys: Keys, rules: Rules) -> (bool, Script) {
        let config = Fixture::config(&keys, 4);
        let mut script = Script::new(Fixture::new(keys, config, rules, 1), |_| 0);
        ((self.script)(&mut script), script)
    }
}

/// The document's attack model and test catalogue, and the edges of the rules.
pub fn catalogue() -> impl Iterator<Item = &'static Scene> {
    [attacks::SCENES, producing::SCENES, confirming::SCENES, strong::SCENES].into_iter().flatten()
}

impl Script {
    /// A's oracle reaches this tip.
    fn tip(&mut self, tip: Height) -> Reaction {
        self.host(A).oracle(tip, false)
    }

    /// A is brought these hosts' Anchors for that height.
    fn votes(&mut self, hosts: &[Node], height: Height) {
        for &host in hosts {
            self.class(LAZY, self.anchor(host, height));
        }
    }

    /// The same signed that long ago.
    fn aged(&self, host: Node, height: Height, age_ms: i64) -> Section {
        let fresh = self.anchor(host, height);
        Section { time: fresh.time - age_ms, ..fresh }
    }

    /// A's rows for the user.
    fn rows(&mut self) -> Vec<Row> {
        self.rows_of(HOST, Audit::USER.into())
    }

    fn rows_of(&mut self, party: Option<Node>, peer: String) -> Vec<Row> {
        match self.actor(party).query(Input::Audit { peer }) {
            Reply::Audit { rows } => rows,
            _ => Vec::new(),
        }
    }

    fn observed(&mut self) -> Option<Height> {
        self.courier.query(Input::ObservedHeight);
        self.courier.observed()
    }
}

impl Reaction {
    /// Whether a false hash is reported in any way.
    fn reports(&self) -> bool {
        self.mismatch.is_some() || !self.disputes.is_empty()
    }
}
