//! The vector files. A protocol's own types fill the type parameters to give its schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::runner::Trial;

/// Conformance vectors of one protocol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VectorFile<T = Test> {
    /// The version of this format.
    #[schemars(range(min = 1, max = 1))]
    pub version: u32,
    pub protocol: String,
    /// Each rule set that the cases name, with all its switches.
    pub rule_sets: BTreeMap<String, BTreeMap<String, bool>>,
    pub cases: Vec<Case<T>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case<T = Test> {
    /// Unique within the protocol.
    pub id: String,
    /// What the case is for, in a line.
    pub purpose: String,
    /// The numbers of the rules that it exercises.
    pub covers: Vec<String>,
    /// The rule sets under which its expectations hold.
    pub rule_sets: Vec<String>,
    /// What an adapter must support to run it.
    pub needs: Vec<String>,
    pub basis: Basis,
    pub test: T,
}

/// What a case's expectations rest on.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// The protocol's own description and code.
    Source,
    /// A mend, or a choice that Quorate made where the source is silent.
    OwnChoice,
    /// A byte format that no known answer confirms.
    UnconfirmedBytes,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Test<Call = Value, Answer = Value, Node = Value, Input = Value, Output = Value> {
    /// A pure function: a threshold, a digest, an encoding or a decoding.
    Function { call: Call, expect: Answer },
    /// The check of a signature, certificate or proof. It is called like a function.
    Verification { call: Call, expect: Answer },
    /// One node, from a fresh start.
    Steps { node: Node, steps: Vec<Step<Input, Output>> },
    /// One node, from a fresh start. It may do anything that the safety rules allow.
    Safety { node: Node, inputs: Vec<Input> },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step<Input = Value, Output = Value> {
    /// Given one by one, each once the node is idle.
    pub inputs: Vec<Input>,
    /// Everything that the node does meanwhile, in any order.
    pub expect: Vec<Output>,
    /// The numbers of the rules that this step exercises.
    pub covers: Vec<String>,
}

impl<Call, Answer, Node, Input, Output> Test<Call, Answer, Node, Input, Output> {
    /// `None` for a call.
    pub(crate) fn node_and_inputs(&self) -> Option<(&Node, Vec<&Input>)> {
        match self {
            Self::Function { .. } | Self::Verification { .. } => None,
            Self::Steps { node, steps } => {
                Some((node, steps.iter().flat_map(|step| &step.inputs).collect()))
            }
            Self::Safety { node, inputs } => Some((node, inputs.iter().collect())),
        }
    }
}

impl VectorFile {
    /// The format that this release writes and reads.
    pub const VERSION: u32 = 1;

    /// Refuses cases that could not fail, or could not run.
    pub fn validate(&self) -> Result<(), String> {
        let says_something =
            |value: &Value| value.as_object().is_some_and(|fields| !fields.is_empty());
        for case in &self.cases {
            let fault = |what: &str| Err(format!("case `{}` {what}", case.id));
            let expected: Vec<_> = match &case.test {
                Test::Function { expect, .. } | Test::Verification { expect, .. } => vec![expect],
                Test::Steps { steps, .. } => steps.iter().flat_map(|step| &step.expect).collect(),
                Test::Safety { inputs, .. } => inputs.iter().collect(),
            };
            if expected.is_empty() || !expected.into_iter().all(says_something) {
                return fault("expects nothing");
            }
            if case.rule_sets.is_empty()
                || case.rule_sets.iter().any(|one| !self.rule_sets.contains_key(one))
            {
                return fault("must name rule sets that the file's `rule_sets` lists");
            }
        }
        Trial::all(std::slice::from_ref(self)).iter().try_for_each(|trial| {
            trial
                .check_safety_case()
                .map_err(|cause| format!("case `{}` cannot be judged: {cause}", trial.case.id))
        })
    }
}

impl<T: Serialize> VectorFile<T> {
    /// JSON with a line for each case and each step, so that a change makes a small diff.
    pub(crate) fn to_text(&self) -> String {
        let text = serde_json::to_string(self).expect("vectors are plain data");
        // A quote inside a string is escaped, so these can only be structure.
        let text = text.replace(r#"[{"id":"#, "[\n{\"id\":").replace(r#",{"id":"#, ",\n{\"id\":");
        text.replace(r#"{"inputs":"#, "\n  {\"inputs\":") + "\n"
    }
}

/// Adds the cases that one test comes to under each rule set. Rule sets that agree share a case,
/// and where they differ, each case's id ends in the name of its first rule set.
pub(crate) fn add_variants<T: PartialEq>(
    cases: &mut Vec<Case<T>>,
    by_rule_set: impl IntoIterator<Item = Case<T>>,
) {
    let mut variants: Vec<Case<T>> = Vec::new();
    for case in by_rule_set {
        match variants
            .iter_mut()
            .find(|known| (&known.test, known.basis) == (&case.test, case.basis))
        {
            Some(known) => known.rule_sets.extend(case.rule_sets),
            None => variants.push(case),
        }
    }
    if variants.len() > 1 {
        variants.iter_mut().for_each(|case| case.id = format!("{}.{}", case.id, case.rule_sets[0]));
    }
    cases.extend(variants);
}

impl std::fmt::Display for Basis {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Source => "source",
            Self::OwnChoice => "own-choice",
            Self::UnconfirmedBytes => "unconfirmed-bytes",
        })
    }
}
