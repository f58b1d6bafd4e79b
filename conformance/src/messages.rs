//! The adapter protocol: one JSON line from the runner, one back.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) const VERSION: u32 = 1;

/// The rule set of vectors that were generated with switches changed.
pub(crate) const CUSTOM_RULES: &str = "custom";

#[derive(Serialize, Deserialize)]
pub(crate) struct Numbered<T> {
    /// The answer repeats it.
    pub(crate) id: u64,
    #[serde(flatten)]
    pub(crate) body: T,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Request {
    Hello {
        version: u32,
    },
    Call {
        #[serde(flatten)]
        under: Under,
        call: Value,
    },
    Start {
        #[serde(flatten)]
        under: Under,
        node: Value,
    },
    Input {
        input: Value,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Under {
    pub(crate) protocol: String,
    pub(crate) rules: String,
    pub(crate) switches: BTreeMap<String, bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Hello {
    pub(crate) version: u32,
    pub(crate) name: String,
    pub(crate) protocols: BTreeMap<String, Support>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Support {
    pub(crate) rule_sets: BTreeSet<String>,
    pub(crate) supports: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Called {
    pub(crate) result: Value,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Stepped {
    pub(crate) outputs: Vec<Value>,
}
