//! Findings: what fails under which rules, and which switch mends it.

use std::collections::BTreeMap;

use quorate_checker::{Limits, Verdict};
use quorate_spec::Level;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Campaign, CheckOptions, Choice, Instance, Protocol, SetupError, Stage, Trace, Values,
    instance::values,
};

/// A statement about the rules as modelled.
pub struct Finding {
    pub id: &'static str,
    /// The fault, in a sentence or two.
    pub fault: &'static str,
    pub method: Method,
    /// The rule sets under which the fault shows. None means that it is refuted.
    pub shows_under: &'static [&'static str],
    /// The switch and position that cure it, if any does.
    pub mend: Option<(&'static str, bool)>,
    pub mend_is: MendIs,
}

/// What is claimed of a mend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MendIs {
    /// It alone cures the first rule set that has the fault.
    Enough,
    /// Without it, the default rule set has the fault. The other rule sets are not tried, since
    /// their other faults would be taken for this one.
    Needed,
    Both,
}

pub enum Method {
    /// The checker looks for a violation of the property within these bounds. A key that names a
    /// switch sets it in every trial.
    Searched { level: Level, property: &'static str, settings: Values },
    /// Seeded runs look for a violation of the property. Finding none proves nothing.
    Simulated { property: &'static str, settings: Values, runs: u64 },
    /// A fixed sequence is played to real machines. The function says whether the fault shows.
    Scripted(Box<Shows>),
}

type Shows = dyn Fn(&Instance) -> Result<bool, SetupError> + Send;

impl Method {
    pub(crate) fn searched(level: Level, property: &'static str, settings: Value) -> Self {
        Self::Searched { level, property, settings: values(settings) }
    }

    /// `shows` is given the rules of each trial.
    pub(crate) fn scripted<R: DeserializeOwned>(
        shows: impl Fn(R) -> bool + Send + 'static,
    ) -> Self {
        Self::Scripted(Box::new(move |instance| Ok(shows(instance.typed_rules()?))))
    }
}

/// A finding under one choice of rules.
pub struct Trial {
    pub instance: Instance,
    /// Whether the fault is listed as showing.
    pub listed: bool,
    /// `Violated` if it shows, `Holds` if it does not.
    pub verdict: Verdict,
    pub trace: Option<Trace>,
}

/// A finding, derived afresh.
pub struct Derived {
    /// One for each rule set that is tried.
    pub trials: Vec<Trial>,
    /// One for each thing that is claimed of the mend.
    pub mend_trials: Vec<Trial>,
}

impl Trial {
    pub fn as_listed(&self) -> bool {
        self.verdict == if self.listed { Verdict::Violated } else { Verdict::Holds }
    }
}

impl Derived {
    /// `Holds` if every trial came out as listed.
    pub fn verdict(&self) -> Verdict {
        Verdict::of_all(self.trials.iter().chain(&self.mend_trials).map(
            |trial| match trial.verdict {
                _ if trial.as_listed() => Verdict::Holds,
                Verdict::Holds | Verdict::Violated => Verdict::Violated,
                Verdict::Incomplete | Verdict::NotApplicable => Verdict::Incomplete,
            },
        ))
    }
}

impl Finding {
    /// A fault of the documented rules that this switch, and no other, mends.
    pub(crate) fn mended(
        id: &'static str,
        fault: &'static str,
        method: Method,
        by: &'static str,
    ) -> Self {
        let (shows_under, mend) = (&["documented"], Some((by, true)));
        Self { id, fault, method, shows_under, mend, mend_is: MendIs::Both }
    }

    pub fn derive(&self, protocol: &dyn Protocol, limits: &Limits) -> Result<Derived, SetupError> {
        let rule_sets = &protocol.about().rule_sets;
        let tried = if self.mend_is == MendIs::Needed { 1 } else { rule_sets.len() };
        let trials =
            rule_sets[..tried].iter().map(|(rules, _)| self.trial(protocol, rules, None, limits));
        let trials = trials.collect::<Result<_, _>>()?;
        let mut mend_trials = Vec::new();
        if let Some((switch, on)) = self.mend {
            if let Some(faulty) = self.shows_under.first() {
                mend_trials.push(self.trial(protocol, faulty, Some((switch, on)), limits)?);
            }
            if self.mend_is != MendIs::Enough {
                mend_trials.push(self.trial(
                    protocol,
                    rule_sets[0].0,
                    Some((switch, !on)),
                    limits,
                )?);
            }
        }
        Ok(Derived { trials, mend_trials })
    }

    /// The finding under one rule set, with one switch changed or none.
    pub fn trial(
        &self,
        protocol: &dyn Protocol,
        rules: &str,
        change: Option<(&str, bool)>,
        limits: &Limits,
    ) -> Result<Trial, SetupError> {
        let listed = change.map_or(self.shows_under.contains(&rules), |_| change != self.mend);
        let switches: BTreeMap<_, _> =
            change.map(|(name, on)| (name.into(), on)).into_iter().collect();
        let mut choice = Choice { rules: Some(rules.into()), switches, ..Choice::default() };
        match &self.method {
            Method::Scripted(shows) => {
                let instance = choice.instance(protocol, Stage::Core, self.id, &Values::new())?;
                let verdict = if shows(&instance)? { Verdict::Violated } else { Verdict::Holds };
                Ok(Trial { instance, listed, verdict, trace: None })
            }
            Method::Simulated { property, settings, runs } => {
                choice.settings = settings.clone();
                let instance =
                    choice.instance(protocol, Stage::Simulation, self.id, &Values::new())?;
                let mut campaign = Campaign::new(&instance, Some(property))?;
                campaign.run(0..*runs, limits, |_| ());
                let (verdict, trace) = (campaign.verdict(), campaign.violation.map(|one| one.1));
                Ok(Trial { instance, listed, verdict, trace })
            }
            Method::Searched { level, property, settings } => {
                choice.settings = settings.clone();
                for (name, _) in &protocol.about().switches {
                    let on = choice.settings.remove(*name).and_then(|on| on.as_bool());
                    choice.switches.extend(on.map(|on| (name.to_string(), on)));
                }
                let instance =
                    choice.instance(protocol, (*level).into(), self.id, &Values::new())?;
                let property = Some(property.to_string());
                let options =
                    CheckOptions { property, limits: limits.clone(), ..CheckOptions::default() };
                let checked = protocol.check(&instance, &options)?;
                let verdict = checked.verdict();
                let trace = checked.properties.into_iter().find_map(|property| property.trace);
                Ok(Trial { instance, listed, verdict, trace })
            }
        }
    }
}
