//! A proof can fail though its property is true. Only a run shows that the property is false.

use quorate_checker::{Kind, Limits, Verdict};
use quorate_harness::{CheckOptions, Choice, Instance, Method, PropertyReport, Protocol, Stage};

/// The most states of one search, at the spec level and on real machines.
const SPEC_STATES: u64 = 300_000;
const CORE_STATES: u64 = 60_000;
const SIMULATED_RUNS: u64 = 5;

/// A short run under the switches of `rules` that violates the property. It tries the bounds of the
/// known findings, then the default searches, and then a few simulated runs.
pub(super) fn violation(
    protocol: &dyn Protocol,
    rules: &Instance,
    name: &'static str,
    limits: &Limits,
) -> Option<PropertyReport> {
    let choice = Choice {
        rules: Some(rules.rules.clone()),
        switches: rules.switches.clone(),
        ..Choice::default()
    };
    // The default rules are proved, so a finding that shows under them is outside the proof.
    let (proved, mut findings) = (protocol.about().rule_sets[0].0, protocol.findings());
    findings.retain(|finding| !finding.shows_under.contains(&proved));
    let known = findings.into_iter().filter_map(|finding| match finding.method {
        Method::Searched { level, property, mut settings } if property == name => {
            settings.retain(|key, _| !rules.switches.contains_key(key));
            choice.instance(protocol, level.into(), finding.id, &settings).ok()
        }
        _ => None,
    });
    let defaults = |stage| choice.instances(protocol, stage).unwrap_or_default();
    let mut searches: Vec<_> =
        known.chain(defaults(Stage::Spec)).chain(defaults(Stage::Core)).collect();
    searches.sort_by_key(|instance| instance.stage == Stage::Core);
    let search = |instance: &Instance| {
        let max_states = if instance.stage == Stage::Spec { SPEC_STATES } else { CORE_STATES };
        let (property, limits) = (Some(name.into()), Limits { max_states, ..limits.clone() });
        let checked =
            protocol.check(instance, &CheckOptions { property, limits, ..CheckOptions::default() });
        checked.ok()?.properties.into_iter().find(|report| report.verdict == Verdict::Violated)
    };
    let simulate = |seed| {
        let instance = defaults(Stage::Simulation).into_iter().next()?;
        let found = protocol.simulate(&instance, seed, Some(name), limits).ok()?.violation?;
        let trace = Some(protocol.shrink(&found, limits).unwrap_or(found));
        Some(PropertyReport {
            name,
            kind: Kind::Safety,
            verdict: Verdict::Violated,
            reason: None,
            trace,
        })
    };
    searches.iter().find_map(search).or_else(|| (0..SIMULATED_RUNS).find_map(simulate))
}
