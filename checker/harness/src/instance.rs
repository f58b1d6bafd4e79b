//! From what a user asks for to the exact models that are run.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use quorate_spec::{Census, Domain, NodeSet, Setting, SettingError};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{About, Protocol, Scenario, Stage, network::Conduct};

/// Settings by name.
pub type Values = serde_json::Map<String, Value>;

/// What a user asks for, unchecked.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// The rule set, or the default.
    pub rules: Option<String>,
    pub switches: BTreeMap<String, bool>,
    pub settings: Values,
    /// One default scenario by name, or all.
    pub only: Option<String>,
}

/// One model, with every switch and setting spelled out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instance {
    pub protocol: String,
    #[serde(rename = "level")]
    pub stage: Stage,
    /// The default scenario that the settings began as.
    pub scenario: String,
    /// The rule set that the switches began as.
    pub rules: String,
    pub switches: BTreeMap<String, bool>,
    pub settings: Values,
}

/// A name or value that makes no model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SetupError {
    /// The key to point at in the user's file.
    pub key: String,
    pub message: String,
}

impl SetupError {
    pub fn new(key: &str, message: String) -> Self {
        Self { key: key.into(), message }
    }

    /// `kind` is a word such as "setting".
    pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let hint = match nearest(name, &known) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("the choices are {}", known.join(", ")),
        };
        Self::new(name, format!("there is no {kind} `{}`; {hint}", name.escape_debug()))
    }
}

impl From<SettingError> for SetupError {
    fn from(error: SettingError) -> Self {
        Self::new(error.setting, error.message)
    }
}

/// The known name that `name` is probably a slip for.
pub fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name: String = name.to_lowercase().chars().take(64).collect();
    let distance = |known: &&str| strsim::damerau_levenshtein(&name, known);
    known.iter().copied().min_by_key(distance).filter(|known| distance(known) <= 2)
}

impl Choice {
    /// Whether the protocol has every name that this choice uses.
    pub fn is_known_to(&self, about: &About) -> bool {
        self.rules.iter().all(|name| about.rule_sets.iter().any(|(known, _)| known == name))
            && self
                .switches
                .keys()
                .all(|name| about.switches.iter().any(|(known, _)| known == name))
            && self
                .settings
                .keys()
                .all(|name| about.settings.iter().any(|known| known.name == name))
            && self.only.iter().all(|name| about.scenarios.iter().any(|known| known.name == name))
    }

    /// The stage's default scenarios under this choice. Those that end up equal count once.
    pub fn instances(
        &self,
        protocol: &dyn Protocol,
        stage: Stage,
    ) -> Result<Vec<Instance>, SetupError> {
        let mut instances: Vec<Instance> = Vec::new();
        let scenarios = &protocol.about().scenarios;
        if let Some(only) = &self.only
            && scenarios.iter().all(|scenario| scenario.name != only)
        {
            let names: BTreeSet<_> = scenarios.iter().map(|scenario| scenario.name).collect();
            return Err(SetupError::unknown("default scenario", only, names));
        }
        // A scenario that is there for its size has no point once the user has chosen one.
        let wanted = |one: &Scenario| match &self.only {
            Some(only) => only == one.name,
            None => one.sized_by.iter().all(|key| !self.settings.contains_key(*key)),
        };
        for scenario in scenarios.iter().filter(|one| one.stage == stage && wanted(one)) {
            let instance = match self.instance(protocol, stage, scenario.name, &scenario.settings) {
                // Settings that fit an earlier scenario need not fit this one's size.
                Err(_) if scenario.is_for_size() && !instances.is_empty() => continue,
                instance => instance?,
            };
            // A search has one number of Byzantine nodes, and light coalitions have more members.
            let counts = self
                .byzantine_counts(&instance.plain_settings())
                .filter(|_| stage != Stage::Simulation);
            let with_count = |count: u8| {
                let mut sized = instance.clone();
                sized.settings.insert("byzantine".into(), count.into());
                sized
            };
            for instance in
                counts.map_or(vec![instance.clone()], |counts| counts.map(with_count).collect())
            {
                if instances.iter().all(|earlier| earlier.settings != instance.settings) {
                    instances.push(instance);
                }
            }
        }
        Ok(instances)
    }

    /// The sizes of the coalitions to cover, if the user has given their weight and not their size.
    fn byzantine_counts(&self, settings: &Values) -> Option<RangeInclusive<u8>> {
        let number = |name| settings.get(name).and_then(whole_number);
        let count = |name| number(name).unwrap_or(0) as u8;
        let weights = settings.get("weights").and_then(Value::as_array).into_iter().flatten();
        let census = Census {
            weights: weights.filter_map(whole_number).collect(),
            byzantine_weight: Some(number("byzantine_weight")?),
            outdated: count("outdated"),
            ..Census::new(count("nodes"), 0, count("crashed"))
        };
        (!self.settings.contains_key("byzantine")).then(|| census.byzantine_counts())
    }

    /// The model with this choice laid over the `base` settings.
    pub fn instance(
        &self,
        protocol: &dyn Protocol,
        stage: Stage,
        scenario: &str,
        base: &Values,
    ) -> Result<Instance, SetupError> {
        let about = protocol.about();
        let (rules, switches) = self.switches(about)?;
        let mut settings = base.clone();
        for (name, value) in &self.settings {
            let setting = about.settings.iter().find(|setting| setting.name == name);
            let names = about.settings.iter().map(|setting| setting.name);
            let setting = setting.ok_or_else(|| SetupError::unknown("setting", name, names))?;
            settings.insert(name.clone(), read_value(about, setting, value)?);
        }
        if let Some(Value::Array(weights)) = settings.get("weights")
            && !self.settings.contains_key("nodes")
        {
            settings.insert("nodes".into(), weights.len().into());
        }
        // A scenario's Byzantine nodes were counted for its own size.
        if let (Some(nodes), Some(byzantine)) = (
            settings.get("nodes").and_then(Value::as_u64),
            base.get("byzantine").and_then(Value::as_u64),
        ) && base.get("nodes").is_some_and(|own| *own != nodes)
            && !self.settings.contains_key("byzantine")
        {
            settings.insert("byzantine".into(), byzantine.min(nodes.saturating_sub(1) / 3).into());
        }
        let absent = about.absent(stage);
        if settings.contains_key("byzantine_weight")
            && !self.settings.contains_key("byzantine")
            && !absent.contains(&"byzantine_weight")
        {
            settings.insert("byzantine".into(), 0.into());
            let counts = self.byzantine_counts(&protocol.complete(&settings)?);
            settings.extend(counts.map(|counts| ("byzantine".into(), (*counts.end()).into())));
        }
        let mut settings = protocol.complete(&settings)?;
        for name in absent {
            settings.remove(name);
        }
        for weight in weights_in(&mut settings) {
            // Many JSON readers would round these.
            if weight.as_u64().is_some_and(|weight| weight > 1 << 53) {
                *weight = weight.to_string().into();
            }
        }
        let (protocol, scenario) = (about.name.into(), scenario.into());
        Ok(Instance { protocol, stage, scenario, rules, switches, settings })
    }

    fn switches(&self, about: &About) -> Result<(String, BTreeMap<String, bool>), SetupError> {
        let rules = self.rules.as_deref().unwrap_or(about.rule_sets[0].0);
        let preset = about.rule_sets.iter().find(|(name, _)| *name == rules);
        let names = about.rule_sets.iter().map(|(name, _)| *name);
        let mut switches =
            preset.ok_or_else(|| SetupError::unknown("rule set", rules, names))?.1.clone();
        for (name, &on) in &self.switches {
            let names = about.switches.iter().map(|(name, _)| *name);
            *switches.get_mut(name).ok_or_else(|| SetupError::unknown("switch", name, names))? = on;
        }
        Ok((rules.into(), switches))
    }
}

fn weights_in(settings: &mut Values) -> impl Iterator<Item = &mut Value> {
    settings.iter_mut().flat_map(|(name, value)| match (name.as_str(), value) {
        ("weights", Value::Array(weights)) => weights.as_mut_slice(),
        ("byzantine_weight", weight) => std::slice::from_mut(weight),
        _ => &mut [],
    })
}

fn whole_number(value: &Value) -> Option<u64> {
    quorate_core::decimal::deserialize(value).ok()
}

fn read_value(about: &About, setting: &Setting, value: &Value) -> Result<Value, SetupError> {
    let (read, expected) = match setting.domain {
        Domain::Count(min, max) => (
            whole_number(value)
                .filter(|count| (min.into()..=max.into()).contains(count))
                .map(Value::from),
            format!("a whole number from {min} to {max}"),
        ),
        Domain::Flag => (value.as_bool().map(Value::from), "true or false".into()),
        Domain::Weight => {
            (whole_number(value).map(Value::from), "a whole number from 0 to 2^64 - 1".into())
        }
        Domain::RuleSet => {
            let names: Vec<_> = about.rule_sets.iter().map(|(name, _)| *name).collect();
            let known = value.as_str().filter(|name| names.contains(name));
            (known.map(Value::from), format!("one of {}", names.join(", ")))
        }
        Domain::Weights => {
            let sizes = 1..=usize::from(NodeSet::CAPACITY);
            let list = value.as_array().filter(|list| sizes.contains(&list.len()));
            let weights =
                list.and_then(|list| list.iter().map(whole_number).collect::<Option<Vec<_>>>());
            let expected =
                format!("a list of 1 to {} whole numbers, each from 0 to 2^64 - 1", sizes.end());
            (weights.map(Value::from), expected)
        }
    };
    read.ok_or_else(|| {
        let name = setting.name;
        SetupError::new(name, format!("`{name}` must be {expected}, not {:.80}", value.to_string()))
    })
}

impl Instance {
    /// Checks an instance that comes from a file, as strictly as a user's choice.
    pub fn validated(&self, protocol: &dyn Protocol) -> Result<Self, SetupError> {
        let Self { rules, mut switches, settings, .. } = self.clone();
        for added in protocol.added_switches() {
            switches.entry(added.into()).or_insert(false);
        }
        let choice = Choice { rules: Some(rules), switches, settings, only: None };
        choice.instance(protocol, self.stage, &self.scenario, &Values::new())
    }

    /// A setting that is a count. A flag counts as 1 or 0, and an absent setting as 0.
    pub(crate) fn count(&self, setting: &str) -> u64 {
        let value = self.settings.get(setting).unwrap_or(&Value::Null);
        value.as_u64().unwrap_or((*value == true).into())
    }

    /// The switches, as the protocol's own type.
    pub fn typed_rules<R: DeserializeOwned>(&self) -> Result<R, SetupError> {
        typed(
            "switches",
            self.switches.iter().map(|(name, on)| (name.clone(), Value::from(*on))).collect(),
        )
    }

    /// The settings, as the protocol's own type.
    pub fn typed_settings<S: DeserializeOwned>(&self) -> Result<S, SetupError> {
        let mut own = self.plain_settings();
        own.retain(|name, _| Conduct::names().all(|shared| shared != name));
        typed("settings", own)
    }

    /// The network's settings, which only a simulation has.
    pub fn conduct(&self) -> Result<Conduct, SetupError> {
        typed("settings", self.settings.clone())
    }

    /// The settings, with every weight as a number.
    pub fn plain_settings(&self) -> Values {
        let mut settings = self.settings.clone();
        for weight in weights_in(&mut settings) {
            *weight = whole_number(weight).into();
        }
        settings
    }

    /// The switches that differ from those of the default rule set.
    pub fn unusual_switches(&self, about: &About) -> impl Iterator<Item = &str> {
        let usual = &about.rule_sets[0].1;
        self.switches
            .iter()
            .filter(|(name, on)| usual[*name] != **on)
            .map(|(name, _)| name.as_str())
    }

    /// The rule set, with the switches that differ from it: `hardened -durable_record`.
    pub fn rules_label(&self, about: &About) -> String {
        let preset = about.rule_sets.iter().find(|(name, _)| *name == self.rules);
        let changed = self
            .switches
            .iter()
            .filter(|(name, on)| preset.is_none_or(|(_, preset)| preset.get(*name) != Some(on)));
        let changes = changed.map(|(name, on)| format!(" {}{name}", if *on { '+' } else { '-' }));
        changes.fold(self.rules.clone(), |label, change| label + &change)
    }
}

pub(crate) fn typed<T: DeserializeOwned>(key: &str, values: Values) -> Result<T, SetupError> {
    serde_json::from_value(values.into()).map_err(|cause| SetupError::new(key, cause.to_string()))
}

/// The object that a value serializes to.
pub(crate) fn values(object: impl Serialize) -> Values {
    match serde_json::to_value(object) {
        Ok(Value::Object(values)) => values,
        other => panic!("settings are an object, not {other:?}"),
    }
}
