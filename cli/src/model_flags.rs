//! The flags and the scenario file that choose a model.

use std::{collections::BTreeMap, ops::Range, path::PathBuf};

use miette::{Report, Result, bail};
use quorate_harness::{Choice, Instance, PROTOCOLS, Protocol, Reader, SetupError, Stage, Values};
use serde::Deserialize;
use serde_json::Value;
use toml::de::{DeTable, ValueDeserializer};

use crate::{files::TextFile, output::plain};

const SCENARIO_VERSION: u64 = 1;
const SCENARIO_LIMIT_MIB: u64 = 1;

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// A TOML file with `protocol`, `rules`, settings and a `[switches]` table. Flags override it
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,
    /// The rule set [default: hardened]
    #[arg(long, value_name = "NAME")]
    rules: Option<String>,
    /// The rule set that `--set outdated=K` honest nodes still run
    #[arg(long, value_name = "NAME")]
    old_rules: Option<String>,
    /// Change one switch of the rule set
    #[arg(long, value_name = "NAME=on|off", value_parser = parse_switch)]
    switch: Vec<(String, bool)>,
    /// Change a setting of every default scenario. The value is TOML
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_setting)]
    set: Vec<(String, Value)>,
    /// Start from just this default scenario (see `quorate list PROTOCOL`)
    #[arg(long, value_name = "NAME")]
    only: Option<String>,
}

fn position(value: &Value) -> Option<bool> {
    match value.as_str() {
        Some("on" | "true") => Some(true),
        Some("off" | "false") => Some(false),
        _ => value.as_bool(),
    }
}

fn parse_switch(text: &str) -> Result<(String, bool), String> {
    let (name, on) = text.split_once('=').ok_or("expected NAME=on or NAME=off")?;
    Ok((name.trim().into(), position(&on.trim().into()).ok_or("a switch is `on` or `off`")?))
}

pub fn parse_setting(text: &str) -> Result<(String, Value), String> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    let value = ValueDeserializer::parse(value.trim()).and_then(Value::deserialize);
    let value = value.map_err(|error| {
        format!("the value is not TOML such as 4, true or [5, 3, 2]: {}", error.message())
    })?;
    Ok((key.trim().into(), value))
}

/// For a command that takes a protocol and no model.
pub fn named_or_all(name: Option<&str>) -> Result<Vec<&'static dyn Protocol>> {
    name.map_or(Ok(PROTOCOLS.into()), |name| {
        Ok(vec![quorate_harness::protocol(name).map_err(plain)?])
    })
}

/// A line for each named setting or switch that only some of the work reads.
pub fn partly_read(read_by: &BTreeMap<String, Vec<String>>) -> impl Iterator<Item = String> {
    read_by.iter().map(|(name, by)| format!("`{name}` is read only by {}", by.join(", ")))
}

/// What the flags and the file choose.
pub struct Chosen {
    /// The one that was named, or all.
    pub protocols: Vec<&'static dyn Protocol>,
    pub choice: Choice,
    file: Option<TextFile>,
    /// The names that flags gave, which are never the file's fault.
    pub from_flags: Vec<String>,
}

impl ModelFlags {
    pub fn resolve(&self, protocol: Option<&str>) -> Result<Chosen> {
        let file = self
            .scenario
            .as_deref()
            .map(|path| TextFile::read(path, SCENARIO_LIMIT_MIB))
            .transpose()?;
        let old_rules =
            self.old_rules.iter().map(|name| ("old_rules".into(), name.as_str().into()));
        let set: Values = self.set.iter().cloned().chain(old_rules).collect();
        let keys = self.switch.iter().map(|(name, _)| name).chain(set.keys());
        let from_flags =
            keys.chain(&self.rules).cloned().chain(protocol.map(String::from)).collect();
        let mut chosen =
            Chosen { protocols: PROTOCOLS.into(), choice: Choice::default(), file, from_flags };
        let in_file = chosen.read_file(protocol)?;
        if let Some(name) = protocol.or(in_file.as_deref()) {
            chosen.protocols =
                vec![quorate_harness::protocol(name).map_err(|error| chosen.blame(error))?];
        }
        let choice = &mut chosen.choice;
        choice.rules = self.rules.clone().or(choice.rules.take());
        choice.switches.extend(self.switch.iter().cloned());
        // Each of these sets another, so as a flag it overrides the file's too.
        for (key, other) in [("weights", "nodes"), ("byzantine_weight", "byzantine")] {
            if set.contains_key(key) {
                choice.settings.remove(other);
            }
        }
        choice.settings.extend(set);
        choice.only.clone_from(&self.only);
        // With no protocol named, those that have everything named are meant.
        let fitting = chosen
            .protocols
            .iter()
            .copied()
            .filter(|protocol| chosen.choice.is_known_to(protocol.about()));
        let fitting: Vec<_> = fitting.collect();
        if !fitting.is_empty() {
            chosen.protocols = fitting;
        }
        Ok(chosen)
    }
}

impl Chosen {
    /// For a command that takes one protocol.
    pub fn require_named(flags: &ModelFlags, protocol: Option<&str>) -> Result<Self> {
        if protocol.is_none() && flags.scenario.is_none() {
            bail!("name a protocol (see `quorate list`), or give --scenario FILE");
        }
        flags.resolve(protocol)
    }

    pub fn includes(&self, protocol: &str) -> bool {
        self.protocols.iter().any(|chosen| chosen.about().name == protocol)
    }

    pub fn instances(&self, protocol: &dyn Protocol, stage: Stage) -> Result<Vec<Instance>> {
        self.choice.instances(protocol, stage).map_err(|error| self.blame(error))
    }

    /// The first of the stage's scenarios. It must read every named setting and switch.
    pub fn first_instance(
        &self,
        protocol: &'static dyn Protocol,
        stage: Stage,
    ) -> Result<Instance> {
        let Some(first) = self.instances(protocol, stage)?.into_iter().next() else {
            bail!("the {stage} level has no default scenario of that name");
        };
        self.read_by(&[Reader::of(protocol, &first)]).map(|_| first)
    }

    /// See [`Choice::read_by`].
    pub fn read_by(&self, readers: &[Reader]) -> Result<BTreeMap<String, Vec<String>>> {
        self.choice.read_by(readers).map_err(|error| self.blame(error))
    }

    /// The error, with its place if the file is at fault.
    pub fn blame(&self, error: SetupError) -> Report {
        let file = self.file.as_ref().filter(|_| !self.from_flags.contains(&error.key));
        match file.and_then(|file| Some((file, locate(&file.text, &error.key)?))) {
            Some((file, span)) => file.error_at(span, error),
            None => plain(error),
        }
    }

    /// Takes the file's choices, and returns the protocol that it names.
    fn read_file(&mut self, named: Option<&str>) -> Result<Option<String>> {
        let Some(file) = &self.file else { return Ok(None) };
        let mut values: Values =
            toml::from_str(&file.text).map_err(|error| file.toml_error(&error))?;
        let fault = |key: &str, cause: String| {
            file.error_at(locate(&file.text, key).unwrap_or_default(), cause)
        };
        if values.is_empty() {
            return Err(file.error("the file is empty but for comments"));
        }
        if let Some(version) =
            values.remove("version").filter(|version| *version != SCENARIO_VERSION)
        {
            let cause = format!(
                "a scenario of version {version}; this release reads version {SCENARIO_VERSION}"
            );
            return Err(fault("version", cause));
        }
        let mut text = |key| match values.remove(key) {
            Some(Value::String(text)) => Ok(Some(text)),
            Some(other) => {
                Err(fault(key, format!("`{key}` must be a name in quotes, not {other}")))
            }
            None => Ok(None),
        };
        let (protocol, rules) = (text("protocol")?, text("rules")?);
        for key in values.keys() {
            if let Some(meant) =
                quorate_harness::nearest(key, &["protocol", "rules", "switches", "version"])
                && meant != key
            {
                return Err(fault(
                    key,
                    format!("there is no key `{key}`; did you mean `{meant}`?"),
                ));
            }
        }
        match (&protocol, named) {
            (None, None) => return Err(file.error("the file names no `protocol`")),
            (Some(own), Some(named)) if own != named => {
                return Err(fault("protocol", format!("the file is for `{own}`, not `{named}`")));
            }
            _ => {}
        }
        let switches = values.remove("switches").unwrap_or_else(|| Values::new().into());
        let switches = switches
            .as_object()
            .ok_or_else(|| fault("switches", "`switches` must be a table".into()))?;
        for (name, value) in switches {
            let cause = || {
                format!("`{name}` is under [switches], so it must be true or false, not {value}")
            };
            self.choice
                .switches
                .insert(name.clone(), position(value).ok_or_else(|| fault(name, cause()))?);
        }
        (self.choice.rules, self.choice.settings) = (rules, values);
        Ok(protocol)
    }
}

/// Where a TOML text has this key, or this string as a value.
fn locate(text: &str, name: &str) -> Option<Range<usize>> {
    let table = DeTable::parse(text).ok()?.into_inner();
    let nested = table.values().filter_map(|value| value.get_ref().as_table()).flatten();
    nested.chain(&table).find_map(|(key, value)| {
        let as_value = (value.get_ref().as_str() == Some(name)).then(|| value.span());
        (key.get_ref() == name).then(|| key.span()).or(as_value)
    })
}
