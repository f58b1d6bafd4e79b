//! The protocols that have a TLA+ module, by name.

use quorate_spec::{
    commit_reveal, fast_sync, height_sync, signature_session, spine, timeouts, two_chain,
};
use serde_json::Value as Json;

use crate::{Comparison, Engine, Error, Files, Mirror, Mirrored, export_model, mirror_model};

/// A protocol's further models follow its first.
const PROTOCOLS: &[Protocol] = &[
    Protocol::of::<signature_session::System>(),
    Protocol::of::<two_chain::System>(),
    Protocol::of::<two_chain::epochs::Epochs>(),
    Protocol::of::<timeouts::System>(),
    Protocol::of::<timeouts::Beats>(),
    Protocol::of::<height_sync::System>(),
    Protocol::of::<commit_reveal::System>(),
    Protocol::of::<spine::System>(),
    Protocol::of::<spine::Turns>(),
    Protocol::of::<fast_sync::System>(),
];

type OnProgress<'a> = &'a mut dyn FnMut(&Comparison);

struct Protocol {
    name: &'static str,
    setting: Option<&'static str>,
    export: fn(&Json, &Json, Option<&str>) -> Result<Files, Error>,
    mirror: fn(&dyn Engine, OnProgress<'_>) -> Result<Mirror, Error>,
}

impl Protocol {
    const fn of<M: Mirrored>() -> Self {
        Self {
            name: M::PROTOCOL,
            setting: M::SETTING,
            export: |switches, settings, property| {
                export_model(&M::configure(rules::<M>(switches)?, settings)?, property)
            },
            mirror: |engine, on_progress| mirror_model::<M>(engine, on_progress),
        }
    }

    /// The protocol's first model, and its further ones.
    fn named(name: &str) -> Result<(&'static Self, impl Iterator<Item = &'static Self>), Error> {
        let unknown = || Error::UnknownProtocol { name: name.into(), known: protocols() };
        let mut models = PROTOCOLS.iter().filter(move |protocol| protocol.name == name);
        Ok((models.next().ok_or_else(unknown)?, models))
    }
}

fn rules<M: Mirrored>(switches: &Json) -> Result<M::Rules, Error> {
    let refuse = |cause: String| Error::Settings(format!("bad switches: {cause}"));
    let given = switches.as_object().ok_or_else(|| refuse("expected an object".into()))?;
    let mut all = serde_json::json!(M::Rules::default());
    for (name, value) in given {
        all[name] = value.clone();
    }
    serde_json::from_value(all).map_err(|error| refuse(error.to_string()))
}

/// The protocols that can be exported and mirrored.
pub fn protocols() -> Vec<&'static str> {
    PROTOCOLS.iter().filter(|one| one.setting.is_none()).map(|one| one.name).collect()
}

/// [`export_model`] by name. `switches` and `settings` are objects whose missing keys default.
pub fn export(
    protocol: &str,
    switches: &Json,
    settings: &Json,
    property: Option<&str>,
) -> Result<Files, Error> {
    let (first, mut further) = Protocol::named(protocol)?;
    let is_set = |name| settings[name] == true || settings[name].as_u64() > Some(0);
    let selected = further.find(|one| one.setting.is_some_and(is_set));
    (selected.unwrap_or(first).export)(switches, settings, property)
}

/// [`mirror_model`] by name.
pub fn mirror(
    protocol: &str,
    engine: &dyn Engine,
    mut on_progress: impl FnMut(&Comparison),
) -> Result<Mirror, Error> {
    let (first, further) = Protocol::named(protocol)?;
    let mut whole = (first.mirror)(engine, &mut on_progress)?;
    for model in further {
        let Mirror { comparisons, gaps, .. } = (model.mirror)(engine, &mut on_progress)?;
        whole.comparisons.extend(comparisons);
        whole.gaps.extend(gaps);
    }
    Ok(whole)
}
