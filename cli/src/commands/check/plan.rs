//! What `check` will search and what it leaves out. Every refusal comes before the first search.

use std::collections::{BTreeMap, BTreeSet};

use miette::{Result, bail};
use quorate_checker::{Stop, Verdict};
use quorate_harness::{
    CheckOptions, Choice, Instance, Protocol, Reader, Search, SetupError, Stage, deep_instances,
};
use quorate_spec::Level;

use super::{Arguments, outcome::Outcome};
use crate::{model_flags::Chosen, output::plain};

pub struct Plan {
    pub choice: Choice,
    pub jobs: Vec<(Selected, Search)>,
    pub left_out: Vec<LeftOut>,
    /// The named settings and switches that only some searches read, with those searches.
    pub read_by: BTreeMap<String, Vec<String>>,
}

/// A scenario that the command asks for.
pub struct Selected {
    pub protocol: &'static dyn Protocol,
    pub instance: Instance,
    /// The named settings and switches that it does not read.
    pub unread: Vec<String>,
    /// Those that it does read, with the switches that a chosen rule set changes.
    pub read: BTreeSet<String>,
}

/// A scenario that the settings make too large.
pub struct LeftOut {
    pub selected: Selected,
    /// Those that it would have judged.
    pub properties: Vec<&'static str>,
    /// The flags that would search it all the same, unless it cannot be searched at all.
    pub forced_by: Option<String>,
}

impl Plan {
    pub fn new(arguments: &Arguments, options: &CheckOptions) -> Result<Self> {
        let chosen = &arguments.model.resolve(arguments.protocol.as_deref())?;
        let (mut jobs, mut left_out, mut readers) = (Vec::new(), Vec::new(), Vec::new());
        for (protocol, instance) in instances(arguments, chosen)? {
            let search = protocol.search(&instance, options);
            let reports = search.as_ref().ok().map(|one| one.stopped(Stop::Time).properties);
            if reports.as_ref().is_some_and(Vec::is_empty) {
                continue;
            }
            let (is_forced, forcing) = match instance.stage {
                Stage::Spec => {
                    (chosen.choice.only.is_some(), format!("--only {}", instance.scenario))
                }
                _ => (arguments.level.is_some() || arguments.deep, "--level core".into()),
            };
            let is_left_out = !is_forced && protocol.too_large(&instance, options);
            let reader = Reader::of(protocol, &instance);
            let unread = chosen.choice.names().filter(|name| !reader.reads(name)).map(String::from);
            let chosen_names =
                chosen.choice.names().chain(instance.unusual_switches(protocol.about()));
            let read = chosen_names.filter(|name| reader.reads(name)).map(String::from).collect();
            let selected = Selected { protocol, instance, unread: unread.collect(), read };
            if is_left_out {
                let properties = match reports {
                    Some(reports) => (reports.into_iter())
                        .filter_map(|one| {
                            (one.verdict != Verdict::NotApplicable).then_some(one.name)
                        })
                        .collect(),
                    None => selected.listed(options),
                };
                left_out.push(LeftOut {
                    selected,
                    properties,
                    forced_by: search.ok().map(|_| forcing),
                });
            } else {
                let message = |error: SetupError| format!("{}: {error}", reader.label);
                let refusal =
                    |error: SetupError| SetupError::new(&error.key.clone(), message(error));
                jobs.push((selected, search.map_err(|error| chosen.blame(refusal(error)))?));
            }
            readers.push(reader);
        }
        if readers.is_empty() {
            bail!(
                "no search at these levels has that property and default scenario; some belong to \
                 one level, or to `simulate`: see `quorate list PROTOCOL`"
            );
        }
        Ok(Self {
            choice: chosen.choice.clone(),
            jobs,
            left_out,
            read_by: chosen.read_by(&readers)?,
        })
    }
}

impl Selected {
    /// The selected properties that its level has.
    fn listed(&self, options: &CheckOptions) -> Vec<&'static str> {
        let properties = self.protocol.about().properties.iter().filter(|one| {
            options.selects(one.name)
                && one.levels.iter().any(|&level| Stage::from(level) == self.instance.stage)
        });
        properties.map(|one| one.name).collect()
    }
}

impl LeftOut {
    /// Its properties that get no verdict. The spec level can stand in for real machines, which
    /// refine it, but only where it has read every chosen setting and switch that they would.
    pub fn unjudged(&self, outcomes: &[Outcome]) -> Vec<&'static str> {
        let Selected { protocol, instance, unread, read } = &self.selected;
        let stands_in = |other: &Outcome, name: &&str| {
            let has_read_enough = match protocol.signing_properties().contains(name) {
                true => other.unread.iter().all(|named| unread.contains(named)),
                false => other.read.is_superset(read),
            };
            let mut own = other.properties.iter().filter(|one| one.name == *name);
            (instance.stage, other.instance.stage) == (Stage::Core, Stage::Spec)
                && other.instance.protocol == instance.protocol
                && has_read_enough
                && own.any(|one| matches!(one.verdict, Verdict::Holds | Verdict::Violated))
        };
        let is_open = |name: &&str| !outcomes.iter().any(|other| stands_in(other, name));
        self.properties.iter().copied().filter(is_open).collect()
    }
}

fn instances(
    arguments: &Arguments,
    chosen: &Chosen,
) -> Result<Vec<(&'static dyn Protocol, Instance)>> {
    let properties = || chosen.protocols.iter().flat_map(|protocol| &protocol.about().properties);
    if let Some(name) = &arguments.property
        && properties().all(|property| property.name != name)
    {
        return Err(plain(SetupError::unknown("property", name, properties().map(|one| one.name))));
    }
    let mut all = Vec::new();
    for &protocol in &chosen.protocols {
        for level in [Level::Spec, Level::Core] {
            let has = |name: &String| {
                protocol.about().property(name).is_ok_and(|one| one.levels.contains(&level))
            };
            if arguments.level.as_ref().is_none_or(|asked| *asked == level.to_string())
                && arguments.property.as_ref().is_none_or(has)
            {
                let mut instances = chosen.instances(protocol, level.into())?;
                if arguments.deep {
                    let deep = deep_instances(protocol, level.into(), &chosen.choice);
                    instances.extend(deep.map_err(plain)?);
                }
                all.extend(instances.into_iter().map(|one| (protocol, one)));
            }
        }
    }
    Ok(all)
}
