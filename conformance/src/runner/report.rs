use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::compare::type_label;
use crate::Basis;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    /// The adapter does not support it.
    Skipped,
    ExpectedFailure,
    /// It is listed as failing, and passed.
    UnexpectedPass,
}

#[derive(Clone, Debug, Serialize)]
pub struct CaseReport {
    /// `protocol/rules/id`.
    pub name: String,
    pub purpose: String,
    pub basis: Basis,
    pub status: Status,
    /// What the adapter lacks, if the case is skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lacks: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Failure {
    /// From 1, in a step sequence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    pub message: String,
    /// The node, and the inputs of the steps before.
    pub history: Vec<Value>,
    /// The call, or the step's inputs.
    pub given: Vec<Value>,
    /// Where safety alone is judged: the node's last inputs and outputs, decoded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub story: Vec<String>,
    /// `-` marks what was expected, and `+` what the adapter gave.
    pub diff: String,
    /// The number, title and text of each rule concerned.
    pub rules: Vec<String>,
    /// The command that runs this case alone.
    pub rerun: String,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let step = self.step.map(|step| format!("step {step}: ")).unwrap_or_default();
        writeln!(f, "{step}{}", self.message)?;
        self.history
            .iter()
            .try_for_each(|earlier| writeln!(f, "after {}{earlier}", type_label(earlier)))?;
        self.given
            .iter()
            .try_for_each(|given| writeln!(f, "given {}{given}", type_label(given)))?;
        self.story.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        if !self.diff.is_empty() {
            write!(f, "- expected, + actual\n{}", self.diff)?;
        }
        self.rules.iter().try_for_each(|rule| writeln!(f, "\n{rule}"))?;
        write!(f, "\nRerun it: {}", self.rerun)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// The name that the adapter gave.
    pub adapter: Option<String>,
    /// Why the run as a whole failed, if it did.
    pub problem: Option<String>,
    pub interrupted: bool,
    /// Where safety alone is judged: how often the node wanted to sign something that could not be told.
    pub unknown_digests: u64,
    pub cases: Vec<CaseReport>,
}

impl Report {
    pub fn failed(&self) -> bool {
        let fails =
            |case: &CaseReport| matches!(case.status, Status::Failed | Status::UnexpectedPass);
        self.problem.is_some() || self.cases.iter().any(fails)
    }

    pub fn counts(&self) -> BTreeMap<Basis, BTreeMap<Status, usize>> {
        let mut counts = BTreeMap::<_, BTreeMap<_, _>>::new();
        for case in &self.cases {
            *counts.entry(case.basis).or_default().entry(case.status).or_default() += 1;
        }
        counts
    }
}
