//! A step case is one party's part in a script or a run.

use serde::Serialize;
use serde_json::json;

use crate::{Basis, Case, Step, Test, format::add_variants};

/// The kinds of input that need a capability of their own.
const CONTROLS: [&str; 2] = ["storage", "verification"];

impl<Call, Answer, Node, Input: Serialize, Output> Case<Test<Call, Answer, Node, Input, Output>> {
    /// It rests on a choice of the project's, and [`variants`] gives it a name and its rule sets.
    pub(crate) fn of_steps(node: Node, steps: Vec<Step<Input, Output>>) -> Self {
        let mut covers: Vec<_> = steps.iter().flat_map(|step| step.covers.clone()).collect();
        covers.sort_by_key(|id| (id.len(), id.clone()));
        covers.dedup();
        Self::unnamed(Test::Steps { node, steps }, covers)
    }

    /// The same for a node that is judged by what it signs.
    pub(crate) fn of_safety(node: Node, inputs: Vec<Input>, covers: Vec<String>) -> Self {
        Self::unnamed(Test::Safety { node, inputs }, covers)
    }

    fn unnamed(test: Test<Call, Answer, Node, Input, Output>, covers: Vec<String>) -> Self {
        let inputs = test.node_and_inputs().into_iter().flat_map(|(_, inputs)| inputs);
        let kinds: Vec<_> = inputs.map(|input| json!(input)["type"].take()).collect();
        let controls = CONTROLS.into_iter().filter(|kind| kinds.contains(&json!(kind)));
        Self {
            id: String::new(),
            purpose: String::new(),
            covers,
            rule_sets: Vec::new(),
            needs: ["steps".into()]
                .into_iter()
                .chain(controls.map(|kind| format!("control_{kind}")))
                .collect(),
            basis: Basis::OwnChoice,
            test,
        }
    }

    /// The same, with a step for each input.
    pub(crate) fn of_inputs(
        node: Node,
        played: Vec<(Input, Vec<Output>)>,
        covers: Vec<String>,
    ) -> Self {
        let step = |(input, expect)| Step { inputs: vec![input], expect, covers: covers.clone() };
        Self::of_steps(node, played.into_iter().map(step).collect())
    }
}

/// The cases that one part comes to under these rule sets. A part that has a purpose keeps it.
pub(crate) fn variants<R: Copy, T: PartialEq>(
    (id, purpose): (&str, &str),
    rule_sets: &[(String, R)],
    mut part: impl FnMut(R) -> Option<Case<T>>,
) -> Vec<Case<T>> {
    let under = |(name, rules): &(String, R)| {
        let case = part(*rules)?;
        let purpose = if case.purpose.is_empty() { purpose.into() } else { case.purpose.clone() };
        Some(Case { id: id.into(), purpose, rule_sets: vec![name.clone()], ..case })
    };
    let mut cases = Vec::new();
    add_variants(&mut cases, rule_sets.iter().filter_map(under));
    cases
}
