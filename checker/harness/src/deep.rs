//! The largest bounds that the protocols' pages claim.

use serde_json::json;

use crate::{
    Choice, Instance, Protocol, SetupError,
    Stage::{self, Core, Spec},
    instance::values,
};

/// The searches of `check --deep` at this level, beyond the default scenarios.
pub fn deep_instances(
    protocol: &dyn Protocol,
    stage: Stage,
    choice: &Choice,
) -> Result<Vec<Instance>, SetupError> {
    let mainnet = json!({"nodes": 21, "byzantine": 6, "reshuffle": true});
    // Each is a default scenario with some settings raised.
    let deep = [
        ("two-chain", Spec, "small", json!({"rounds": 8})),
        ("two-chain", Spec, "mainnet", json!({"nodes": 7, "byzantine": 2})),
        ("timeouts", Spec, "seven", json!({"backoff_cap": 8, "unstick_gap": 5})),
        ("timeouts", Spec, "seven", mainnet),
        ("commit-reveal", Spec, "nonces", json!({"restarts": 8})),
        ("commit-reveal", Core, "nonces", json!({"restarts": 3})),
        ("commit-reveal", Core, "draw", json!({"draws": 2})),
        ("commit-reveal", Core, "draw", json!({"draws": 4, "restarts": 0})),
        ("spine", Spec, "safety", json!({"byzantine": 4})),
        ("spine", Core, "rounds", json!({"restarts": 1})),
    ];
    let mut instances = Vec::new();
    for (name, level, scenario, settings) in deep {
        if (name, level) == (protocol.about().name, stage) {
            let (settings, only) = (values(settings), Some(scenario.into()));
            let raised = Choice { settings, only, ..choice.clone() }.instances(protocol, stage)?;
            let renamed = |one| Instance { scenario: format!("{scenario} (deep)"), ..one };
            instances.extend(raised.into_iter().map(renamed));
        }
    }
    Ok(instances)
}
