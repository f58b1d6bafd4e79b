//! One search or one simulation, as `check` and `simulate` would run it.

use quorate_checker::{Limits, Stop, Verdict};
use quorate_harness::{
    Campaign, CheckOptions, Instance, Property, PropertyReport, Protocol, Stage,
};

use super::evidence::{Judgement, Method};

/// `spec small`.
pub fn label(instance: &Instance) -> String {
    format!("{} {}", instance.stage, instance.scenario)
}

/// Whether a model of that stage can have the property. A simulation says for itself.
pub fn may_judge(stage: Stage, property: &Property) -> bool {
    stage == Stage::Simulation || property.levels.iter().any(|&level| stage == level.into())
}

/// Judges one property, or all that the model has. A property that was cut short by another's
/// violation is left out.
pub fn run(
    protocol: &dyn Protocol,
    instance: &Instance,
    property: Option<&'static str>,
    (runs, limits): (u64, &Limits),
) -> Vec<(&'static str, Judgement)> {
    let (method, detail, reports) = if instance.stage == Stage::Simulation {
        // The settings have been accepted, so it fails only for a property that it does not judge.
        let Ok(mut campaign) = Campaign::new(instance, property) else { return Vec::new() };
        campaign.run_unshrunk(0..runs, limits, |_| ());
        let extent = match campaign.violation {
            Some((seed, _)) => format!("with seed {seed}"),
            None => format!("in {}", crate::output::count(campaign.runs, "run")),
        };
        (Method::Simulated, format!("{} {extent}", instance.scenario), campaign.properties())
    } else {
        let (selected, limits) = (property.map(String::from), limits.clone());
        let options = CheckOptions { property: selected, limits, ..CheckOptions::default() };
        match protocol.check(instance, &options) {
            Ok(checked) => (Method::Searched, label(instance), checked.properties),
            Err(refusal) => {
                let detail = format!("{} ({refusal})", label(instance));
                let undecided = Judgement::new(Verdict::Incomplete, Method::Searched, detail);
                return Vec::from_iter(property.map(|name| (name, undecided)));
            }
        }
    };
    let is_cut_short = |one: &PropertyReport| {
        one.verdict == Verdict::Incomplete && one.reason == Some(Stop::Violation.to_string())
    };
    let judged = |PropertyReport { name, verdict, reason, .. }| {
        let detail = reason.map_or(detail.clone(), |reason| format!("{detail} ({reason})"));
        (name, Judgement::new(verdict, method, detail))
    };
    reports.into_iter().filter(|one| !is_cut_short(one)).map(judged).collect()
}
