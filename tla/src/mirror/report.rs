//! What a mirror compared, and whether that is enough to call the sides equal.

use std::{collections::BTreeMap, fmt};

use quorate_checker::{Kind, Verdict};
use serde::Serialize;

use super::Difference;

/// The result for one protocol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mirror {
    /// The protocol's name.
    pub protocol: &'static str,
    /// The TLA+ engine's name.
    pub engine: &'static str,
    /// One for each rule set and bound.
    pub comparisons: Vec<Comparison>,
    /// What a rule set's bounds should have exercised, and did not.
    pub gaps: Vec<String>,
}

/// The result for one rule set at one bound.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Comparison {
    /// The rule set's name.
    pub rules: &'static str,
    /// The bound's name.
    pub bound: &'static str,
    /// Whether only the steps out of a sample of the states were compared, and no verdicts.
    pub sampled: bool,
    /// The module's constants, in TLA+.
    pub constants: BTreeMap<&'static str, String>,
    /// Rust's reachable states.
    pub states: usize,
    /// Rust's distinct triples of state, action name and next state.
    pub edges: usize,
    /// The edges of each action that is taken.
    pub actions: BTreeMap<&'static str, usize>,
    /// The unreachable states on which the properties were compared too.
    pub perturbed_states: usize,
    /// Empty if a difference came to light before the verdicts were compared.
    pub properties: Vec<Verdicts>,
    /// The first difference, if there is any.
    pub difference: Option<Difference>,
}

/// One property on both sides. They agree if it is violated on both or on neither, since TLA+
/// has no witnesses, and says `holds` where Rust says `incomplete` or `not-applicable`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdicts {
    /// The property's name.
    pub name: &'static str,
    /// Safety or liveness.
    pub kind: Kind,
    /// What `quorate_checker::check` says.
    pub rust: Verdict,
    /// `holds` or `violated`.
    pub tla: Verdict,
    /// Whether each of its predicates was compared both where it is true and where it is false.
    pub seen_both_ways: bool,
}

impl Mirror {
    /// `Violated` if the sides differ, `Incomplete` if too little was compared, else `Holds`.
    pub fn verdict(&self) -> Verdict {
        if self.comparisons.iter().any(|comparison| comparison.difference.is_some()) {
            Verdict::Violated
        } else if self.comparisons.is_empty() || !self.gaps.is_empty() {
            Verdict::Incomplete
        } else {
            Verdict::Holds
        }
    }
}

/// What one rule set's comparisons leave unchecked.
pub(super) fn gaps(
    rules: &str,
    actions: &[&str],
    is_excluded: impl Fn(&str) -> bool,
    comparisons: &[Comparison],
) -> Vec<String> {
    let mut gaps = Vec::new();
    if comparisons.iter().filter(|comparison| !comparison.sampled).count() < 2 {
        gaps.push("there are fewer than two bounds".into());
    }
    for empty in comparisons.iter().filter(|comparison| comparison.edges == 0) {
        gaps.push(format!("the bound `{}` has no step", empty.bound));
    }
    for action in actions {
        if !comparisons.iter().any(|comparison| comparison.actions.contains_key(action)) {
            gaps.push(format!("`{action}` is never taken"));
        }
    }
    // A difference cuts a comparison short, which is no fault of the bounds.
    if comparisons.iter().all(|comparison| comparison.difference.is_none()) {
        let mut properties = BTreeMap::<_, Vec<_>>::new();
        for verdicts in comparisons.iter().flat_map(|comparison| &comparison.properties) {
            properties.entry(verdicts.name).or_default().push(verdicts);
        }
        if properties.is_empty() {
            gaps.push("no property is compared".into());
        }
        for (name, all) in properties {
            let judged =
                all.iter().any(|one| matches!(one.rust, Verdict::Holds | Verdict::Violated));
            if !judged && !is_excluded(name) {
                gaps.push(format!("`{name}` neither holds nor is violated at any bound"));
            }
            if !all.iter().any(|one| one.seen_both_ways) {
                gaps.push(format!("`{name}` is never seen both true and false"));
            }
        }
    }
    gaps.into_iter().map(|gap| format!("under `{rules}`, {gap}")).collect()
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rules, bound, states, edges, perturbed_states, .. } = self;
        write!(f, "{rules}, {bound}: ")?;
        if let Some(difference) = &self.difference {
            return write!(f, "DIFFERENT: {difference}");
        }
        if self.sampled {
            return write!(f, "equal on a sample of {states} states, {edges} edges");
        }
        write!(f, "equal on {states} states, {edges} edges, {perturbed_states} perturbed states")?;
        let violated = self.properties.iter().filter(|one| one.rust == Verdict::Violated);
        let violated: Vec<_> = violated.map(|one| one.name).collect();
        if !violated.is_empty() {
            write!(f, "; violated in both: {}", violated.join(", "))?;
        }
        Ok(())
    }
}
