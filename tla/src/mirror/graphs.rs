//! Whether the two state graphs are equal, and if not, where they first part.

use std::collections::{BTreeSet, HashMap};

use super::{
    Difference,
    difference::fields,
    predicates::Predicates,
    walk::{Step, Walk},
};
use crate::{Graph, Mirrored, Value};

/// With equal initial states, and equal steps out of every state that the engine found, the
/// graphs are equal by induction. Taking the states in the engine's order makes the difference a
/// nearest one, and puts it before any state that the engine found but did not expand.
pub(super) fn difference<M: Mirrored>(
    walk: &Walk<'_, M>,
    graph: &Graph,
    predicates: &Predicates<'_, M>,
) -> Option<Difference> {
    let rust_count = walk.visits.len();
    let mut values: Vec<Value> = (0..rust_count).map(|index| walk.variables(index)).collect();
    let at = |index: usize, summary: &str, fields| Difference {
        summary: summary.into(),
        path: walk.path(index),
        state: Some(walk.variables(index).to_string()),
        fields,
    };

    // States that only TLA+ has are numbered after Rust's.
    let mut numbers = HashMap::new();
    if let Some(twin) =
        (0..rust_count).find(|&index| numbers.insert(&values[index], index).is_some())
    {
        return Some(at(twin, "two Rust states have the same TLA+ variables", Vec::new()));
    }
    let known: Vec<_> = graph.states.iter().map(|state| numbers.get(state).copied()).collect();
    let number = |(state, known): (&Value, Option<usize>)| {
        known.unwrap_or_else(|| {
            values.push(state.clone());
            values.len() - 1
        })
    };
    let numbers: Vec<usize> = graph.states.iter().zip(known).map(number).collect();

    let rust_initial = (0..walk.initial_count).map(|index| ("Init", index)).collect();
    let tla_initial = graph.initial.iter().map(|&index| ("Init", numbers[index])).collect();
    if let Some(difference) = in_steps(&values, None, &rust_initial, &tla_initial) {
        return Some(difference);
    }

    let mut tla_steps = vec![BTreeSet::new(); graph.states.len()];
    for edge in &graph.edges {
        tla_steps[edge.from].insert((edge.action.as_str(), numbers[edge.to]));
    }
    let mut compared = vec![false; walk.expanded];
    for (position, &index) in numbers.iter().enumerate() {
        if walk.expanded < rust_count && index >= walk.expanded {
            // The engine has gone past a sample.
            continue;
        }
        let Some(visit) = walk.visits.get(index) else {
            return Some(Difference::about("only TLA+ has this state", &values[index]));
        };
        if let Some(found) = in_steps(&values, Some(index), &visit.steps, &tla_steps[position]) {
            return Some(at(index, &found.summary, found.fields));
        }
        let differing = predicates.differing(&visit.state, graph.truths.get(position));
        if !differing.is_empty() {
            return Some(at(index, "a property has different values in a state", differing));
        }
        compared[index] = true;
    }
    let missed = compared.iter().position(|compared| !compared)?;
    Some(at(missed, "only Rust has this state", Vec::new()))
}

/// Compares the steps out of one state, or with no `from`, the initial states.
fn in_steps(
    values: &[Value],
    from: Option<usize>,
    rust: &BTreeSet<Step<'_>>,
    tla: &BTreeSet<Step<'_>>,
) -> Option<Difference> {
    // TLA+ first: if the engine was stopped here, its steps are not all there.
    let (&(action, to), in_tla) = (tla.difference(rust).next().map(|step| (step, true)))
        .or_else(|| rust.difference(tla).next().map(|step| (step, false)))?;
    let against = |other: usize| {
        let (rust, tla) = if in_tla { (other, to) } else { (to, other) };
        fields(&values[rust], &values[tla])
    };
    let unmatched = rust.difference(tla).filter(|(other, _)| in_tla && *other == action);
    let nearest = unmatched.map(|&(_, other)| against(other)).min_by_key(Vec::len);
    let side = if in_tla { "TLA+" } else { "Rust" };
    let (summary, fields) = match (nearest, from) {
        (Some(fields), _) => (format!("`{action}` leads to different states"), fields),
        (None, Some(from)) => (format!("only {side} takes this `{action}` step"), against(from)),
        (None, None) => (format!("only {side} has this initial state"), Vec::new()),
    };
    Some(Difference { fields, ..Difference::about(&summary, &values[to]) })
}
