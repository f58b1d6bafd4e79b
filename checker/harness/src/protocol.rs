use std::{any::Any, collections::BTreeMap, fmt};

use quorate_checker::{Engine, Explorer, Kind, Limits};
use quorate_core::{Reach, RuleSet};
use quorate_spec::{Level, Rule, Setting};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Checked, Claimed, Finding, FollowsAny, Instance, ReplayError, Search, SetupError, Simulated,
    Story, Trace, Values, instance::values,
};

/// What a protocol provides to the commands.
pub trait Protocol: Sync {
    /// Its names and tables.
    fn about(&self) -> &'static About;

    /// The switches that the first release did not have. A file that does not name one ran without it.
    fn added_switches(&self) -> Vec<&'static str>;

    /// Whether one node can change the switch alone. `None` if the protocol has no mixed networks.
    fn reach(&self, switch: &str) -> Option<Reach>;

    /// Checks settings against each other, and fills in those that are missing.
    fn complete(&self, settings: &Values) -> Result<Values, SetupError>;

    /// Whether the search would probably outgrow a small computer.
    fn too_large(&self, instance: &Instance, options: &CheckOptions) -> bool;

    /// The properties that speak only of what is signed. Real machines sign only what the spec
    /// allows, so no switch that the spec does not read can change these.
    fn signing_properties(&self) -> &'static [&'static str];

    /// Builds the exhaustive search of one instance, or refuses its settings.
    fn search(&self, instance: &Instance, options: &CheckOptions) -> Result<Search, SetupError>;

    /// Builds that search, and runs it.
    fn check(&self, instance: &Instance, options: &CheckOptions) -> Result<Checked, SetupError> {
        Ok(self.search(instance, options)?.run(&options.limits))
    }

    /// The model that `check` searches, without its reductions, for walking through by hand.
    fn explore(&self, instance: &Instance) -> Result<Explorer, SetupError>;

    /// The properties of a simulation, and what its runs must reach.
    fn simulated_claims(&self, instance: &Instance) -> Result<Vec<Claimed>, SetupError>;

    /// Walks real machines from one seed, and watches one property or all.
    fn simulate(
        &self,
        instance: &Instance,
        seed: u64,
        property: Option<&str>,
        limits: &Limits,
    ) -> Result<Simulated, SetupError>;

    /// A shorter run that violates the same property, for a trace that `simulate` gave.
    fn shrink(&self, trace: &Trace, limits: &Limits) -> Option<Trace>;

    /// Re-executes a trace, and tells what happens in it.
    fn replay(&self, trace: &Trace) -> Result<Story, ReplayError>;

    /// The monitor of a shell's node that starts so, if it has one. See `quorate_shell::Observer`.
    fn monitor(&self, setup: &dyn Any, record: &dyn Any) -> Option<Box<dyn FollowsAny>>;

    /// What is known to fail, and under which rules.
    fn findings(&self) -> Vec<Finding>;
}

/// A protocol's names and tables.
pub struct About {
    pub name: &'static str,
    pub summary: &'static str,
    /// Its own, and then the network's.
    pub settings: Vec<Setting>,
    /// Settings that only bound a search, and so mean nothing to a simulation.
    pub search_only: &'static [&'static str],
    /// Settings of the abstract model, which real machines do not have.
    pub spec_only: &'static [&'static str],
    /// The other settings, and the switches, that make no difference to an instance.
    pub unread: fn(&Instance) -> Vec<&'static str>,
    /// Each with its meaning.
    pub switches: Vec<(&'static str, &'static str)>,
    /// Each with its switches. The first is the default.
    pub rule_sets: Vec<(&'static str, BTreeMap<String, bool>)>,
    pub properties: Vec<Property>,
    pub scenarios: Vec<Scenario>,
    pub rules: Vec<Rule>,
}

impl About {
    pub fn property(&self, name: &str) -> Result<&Property, SetupError> {
        let known = self.properties.iter().map(|one| one.name);
        let found = self.properties.iter().find(|one| one.name == name);
        found.ok_or_else(|| SetupError::unknown("property", name, known))
    }

    /// The refusal of a property that is not among those that a simulation has `judged`.
    pub(crate) fn not_simulated(&self, name: &str, judged: &[&str]) -> SetupError {
        self.property(name).err().unwrap_or_else(|| {
            let (protocol, judged) = (self.name, judged.join(", "));
            let message = format!(
                "with these settings, a simulation judges only {judged}; `quorate check {protocol}` \
                 judges `{name}`"
            );
            SetupError::new("property", message)
        })
    }

    pub(crate) fn switches_of<R: RuleSet>() -> Vec<(&'static str, &'static str)> {
        R::SWITCHES.iter().map(|switch| (switch.name, switch.meaning)).collect()
    }

    pub(crate) fn rule_sets_of<R: RuleSet>() -> Vec<(&'static str, BTreeMap<String, bool>)> {
        let switches = |rules: R| rules.switches().map(|(name, on)| (name.into(), on)).collect();
        R::PRESETS.iter().map(|&(name, rules)| (name, switches(rules))).collect()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Property {
    pub name: &'static str,
    pub kind: Kind,
    pub levels: &'static [Level],
    pub meaning: &'static str,
}

/// Named default settings.
#[derive(Clone, Debug, Serialize)]
pub struct Scenario {
    pub name: &'static str,
    #[serde(rename = "level")]
    pub stage: Stage,
    pub meaning: &'static str,
    /// Those that differ from the protocol's defaults.
    pub settings: Values,
    /// It is there for its own values of these settings, so it is left out if the user chooses one.
    #[serde(skip)]
    pub sized_by: &'static [&'static str],
}

impl Scenario {
    pub(crate) fn new(
        stage: Stage,
        name: &'static str,
        meaning: &'static str,
        settings: Value,
    ) -> Self {
        Self { name, stage, meaning, settings: values(settings), sized_by: &[] }
    }

    pub(crate) fn for_size(self) -> Self {
        Self { sized_by: &["nodes", "weights"], ..self }
    }

    pub fn is_for_size(&self) -> bool {
        !self.sized_by.is_empty()
    }
}

/// A level of search, or simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Spec,
    Core,
    Simulation,
}

impl From<Level> for Stage {
    fn from(level: Level) -> Self {
        if level == Level::Spec { Self::Spec } else { Self::Core }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Spec => "spec",
            Self::Core => "core",
            Self::Simulation => "simulation",
        })
    }
}

#[derive(Clone, Debug)]
pub struct CheckOptions {
    /// That property alone, or all.
    pub property: Option<String>,
    /// Whether the reductions are on.
    pub symmetry: bool,
    pub engine: Engine,
    pub limits: Limits,
}

impl Default for CheckOptions {
    fn default() -> Self {
        Self {
            property: None,
            symmetry: true,
            engine: Engine::default(),
            limits: Limits::default(),
        }
    }
}

impl CheckOptions {
    pub(crate) fn reduced(symmetry: bool) -> Self {
        Self { symmetry, ..Self::default() }
    }

    pub fn selects(&self, property: &str) -> bool {
        self.property.as_ref().is_none_or(|selected| selected == property)
    }
}
