//! Whether a proof covers the user's chain, and goes through.

use std::collections::HashMap;

use quorate_harness::{Choice, Instance};
use quorate_prover::{Goal, Solver, smtlib};
use serde_json::Value;

use crate::commands::prove::proof_of;

/// The proofs are for any value of these settings, if under a third of the weight is Byzantine.
/// Another setting, such as `quorum`, may break their assumptions.
#[rustfmt::skip]
const COVERED: &[&str] = &[
    "nodes", "weights", "byzantine", "byzantine_weight", "byzantine_courier", "crashed", "restarts",
    "rounds", "heights", "candidates", "sessions", "cancels", "keep", "unstick_gap", "backoff_cap",
    "floor", "fallback", "band", "ticks", "freshness", "delay_ms", "epochs",
];

/// Why the proofs do not speak of these models, if they do not.
pub fn beyond_the_proofs(choice: &Choice, instances: &[Instance]) -> Option<String> {
    if let Some(name) = choice.settings.keys().find(|name| !COVERED.contains(&name.as_str())) {
        return Some(format!("`{name}` is set"));
    }
    if instances.iter().any(|one| one.settings.get("replaced").is_some_and(|count| *count != 0)) {
        return Some("the sessions have different sets".into());
    }
    let reaches_a_third = |instance: &Instance| {
        let settings = instance.plain_settings();
        let number = |value: &Value| quorate_core::decimal::deserialize::<u64, _>(value).ok();
        let count = |name| settings.get(name).and_then(number).unwrap_or(0);
        let mut weights = match settings.get("weights").and_then(Value::as_array) {
            Some(listed) => listed.iter().filter_map(number).map(u128::from).collect(),
            None => vec![1; count("nodes") as usize],
        };
        weights.sort_unstable();
        let heaviest: u128 = weights.iter().rev().take(count("byzantine") as usize).sum();
        let allowed =
            settings.get("byzantine_weight").and_then(number).map_or(heaviest, u128::from);
        3 * heaviest.min(allowed) >= weights.iter().sum()
    };
    instances.iter().any(reaches_a_third).then(|| "a third of the weight may be Byzantine".into())
}

/// Most switches leave most obligations as they are, so each is decided once.
#[derive(Default)]
pub struct Prover(HashMap<String, Option<bool>>);

impl Prover {
    /// `None` if no proof is of that property.
    pub fn proves(&mut self, instance: &Instance, property: &str) -> Option<bool> {
        let proof = proof_of(instance)?;
        proof.properties.iter().find(|one| one.name == property)?;
        let mut own = proof.obligations().into_iter().filter(|one| one.serves.contains(&property));
        Some(own.all(|one| {
            let known = self.0.entry(smtlib(&one.formulas));
            *known.or_insert_with(|| Solver::Quorate.is_satisfiable(&one.formulas).ok())
                == Some(one.goal == Goal::Witness)
        }))
    }
}
