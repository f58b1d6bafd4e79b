//! What a refinement monitor has found.

use std::fmt;

use quorate_spec::{Node, names};

/// A departure from the rules, or from a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Breach {
    pub property: &'static str,
    /// Such as `TC-14`.
    pub rule: &'static str,
    /// What the node did, as a predicate: "signs before its record is durable".
    pub what: &'static str,
}

/// One node's first breach of each property.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Breaches(pub Vec<Breach>);

impl Breaches {
    pub fn require(
        &mut self,
        holds: bool,
        property: &'static str,
        rule: &'static str,
        what: &'static str,
    ) {
        if !holds && self.0.iter().all(|earlier| earlier.property != property) {
            self.0.push(Breach { property, rule, what });
        }
    }

    pub fn of(&self, property: &str) -> Option<&Breach> {
        self.0.iter().find(|breach| breach.property == property)
    }

    /// A sentence, if the node has broken the property.
    pub fn explain(&self, node: Node, property: &str) -> Option<String> {
        self.of(property).map(|breach| format!("{} {breach}.", names::node(node)))
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.what, self.rule)
    }
}
