//! Which models read which settings and switches. A name that nothing reads changes no verdict,
//! so a pass would say nothing about it.

#[cfg(test)]
pub(crate) mod tests;

use std::collections::BTreeMap;

use crate::{About, Choice, Instance, Protocol, SetupError, Stage, network::Conduct};

/// Something that a command runs or makes.
pub struct Reader {
    pub protocol: &'static dyn Protocol,
    /// Such as `spine core rounds`.
    pub label: String,
    /// The settings and switches that make no difference to it.
    pub unread: Vec<&'static str>,
}

impl About {
    /// The settings that the stage's instances do not have at all.
    pub(crate) fn absent(&self, stage: Stage) -> Vec<&'static str> {
        let core_only = self.settings.iter().filter(|one| one.core_only).map(|one| one.name);
        match stage {
            Stage::Spec => core_only.collect(),
            Stage::Core => Conduct::names().chain(self.spec_only.iter().copied()).collect(),
            Stage::Simulation => [self.search_only, self.spec_only].concat(),
        }
    }
}

impl Reader {
    pub fn of(protocol: &'static dyn Protocol, instance: &Instance) -> Self {
        let (about, Instance { protocol: name, stage, scenario, .. }) =
            (protocol.about(), instance);
        let unread = [about.absent(*stage), (about.unread)(instance)].concat();
        Self { protocol, label: format!("{name} {stage} {scenario}"), unread }
    }

    pub fn reads(&self, name: &str) -> bool {
        !self.unread.contains(&name)
    }
}

impl Choice {
    /// The settings and switches that it names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.settings.keys().chain(self.switches.keys()).map(String::as_str)
    }

    /// Refuses a name that none of the readers reads. Returns those that only some read, each
    /// with the labels of those that do.
    pub fn read_by(&self, readers: &[Reader]) -> Result<BTreeMap<String, Vec<String>>, SetupError> {
        let mut partly = BTreeMap::new();
        for name in self.names() {
            let labels = labels_reading(name, readers);
            if labels.is_empty() {
                return Err(unread(name, readers));
            } else if labels.len() < readers.len() {
                partly.insert(name.into(), labels);
            }
        }
        Ok(partly)
    }
}

fn labels_reading(name: &str, readers: &[Reader]) -> Vec<String> {
    readers.iter().filter(|one| one.reads(name)).map(|one| one.label.clone()).collect()
}

/// The refusal, with the default scenarios that do read the name.
fn unread(name: &str, selected: &[Reader]) -> SetupError {
    let has_name = |protocol: &&&dyn Protocol| {
        let about = protocol.about();
        about.settings.iter().any(|one| one.name == name)
            || about.switches.iter().any(|one| one.0 == name)
    };
    // `two-chain` and `timeouts` share their switches.
    let is_related = |protocol: &&&dyn Protocol| {
        selected.iter().map(|one| one.protocol.about()).any(|about| {
            about.name == protocol.about().name
                || about.switches == protocol.about().switches
                    && about.settings.iter().all(|one| one.name != name)
        })
    };
    let mut defaults = Vec::new();
    for &protocol in crate::PROTOCOLS.iter().filter(has_name).filter(is_related) {
        for stage in [Stage::Spec, Stage::Core, Stage::Simulation] {
            let instances = Choice::default().instances(protocol, stage).unwrap_or_default();
            defaults.extend(instances.iter().map(|instance| Reader::of(protocol, instance)));
        }
    }
    let elsewhere = match labels_reading(name, &defaults) {
        labels if labels.is_empty() => {
            "No default scenario reads it; `quorate findings` and the vectors exercise it".into()
        }
        labels => format!("With their default settings, these read it: {}", labels.join(", ")),
    };
    let selected: Vec<_> = selected.iter().map(|one| one.label.as_str()).collect();
    let is_usually_read =
        labels_reading(name, &defaults).iter().any(|one| selected.contains(&&**one));
    let cause = if is_usually_read { " under the other settings that you chose" } else { "" };
    let message = format!("`{name}` is not read by {}{cause}. {elsewhere}.", selected.join(", "));
    SetupError::new(name, message)
}

/// For [`About::unread`]: the names of each group whose condition is true.
pub(crate) fn among(groups: &[(bool, &[&'static str])]) -> Vec<&'static str> {
    groups.iter().filter(|group| group.0).flat_map(|group| group.1).copied().collect()
}
