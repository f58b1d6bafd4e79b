//! The validators and the threshold that the model flags and `--validators` describe.

use std::path::PathBuf;

use miette::{Result, bail};
use quorate_harness::{Choice, Instance, SetupError, Stage};
use quorate_spec::Domain;
use serde_json::Value;

use super::{stakes::Stakes, threshold::Threshold};
use crate::{commands::verify::comet_set::MOST_VALIDATORS, model_flags::Chosen, output::plain};

pub struct Chain {
    /// It is there for its protocol and its switches.
    pub instance: Instance,
    pub stakes: Stakes,
    pub threshold: Threshold,
    /// What a scenario file names for the other commands.
    pub unread: Vec<String>,
}

fn whole_number(value: &Value) -> Option<u128> {
    quorate_core::decimal::deserialize::<u64, _>(value).ok().map(u128::from)
}

/// Takes a count out of the settings, since a set may be far larger here than in a model.
fn take_count(chosen: &mut Chosen, key: &str, most: u128) -> Result<Option<u128>> {
    let Some(value) = chosen.choice.settings.remove(key) else { return Ok(None) };
    let count = whole_number(&value).filter(|count| (1..=most).contains(count));
    let message = format!("`{key}` must be a whole number from 1 to {most}, not {value}");
    count.map(Some).ok_or_else(|| chosen.blame(SetupError::new(key, message)))
}

fn take_stakes(chosen: &mut Chosen, files: &[PathBuf]) -> Result<Stakes> {
    let nodes = take_count(chosen, "nodes", MOST_VALIDATORS as u128)?;
    let listed = chosen.choice.settings.remove("weights");
    if !files.is_empty() {
        if chosen.from_flags.iter().any(|name| name == "nodes" || name == "weights") {
            bail!("--validators gives the set, so `nodes` and `weights` would not be read");
        }
        return Stakes::read(files);
    }
    let fault = |key, message| chosen.blame(SetupError::new(key, message));
    let weights = match (listed, nodes) {
        (Some(listed), _) => {
            let weights =
                listed.as_array().and_then(|list| list.iter().map(whole_number).collect());
            let message = "`weights` must be a list of whole numbers, each from 0 to 2^64 - 1";
            weights.ok_or_else(|| fault("weights", message.into()))?
        }
        (None, Some(nodes)) => vec![1; nodes as usize],
        (None, None) => {
            let usual = Choice::default().instances(chosen.protocols[0], Stage::Spec);
            let usual = usual.map_err(plain)?.remove(0);
            vec![1; usual.settings.get("nodes").and_then(whole_number).unwrap_or(1) as usize]
        }
    };
    if let Some(nodes) = nodes.filter(|nodes| *nodes != weights.len() as u128) {
        let message = format!("`nodes` is {nodes}, but `weights` lists {}", weights.len());
        return Err(fault("nodes", message));
    }
    Stakes::unnamed(weights).map_err(|cause| fault("weights", format!("`weights`: {cause}")))
}

impl Chain {
    pub fn new(mut chosen: Chosen, files: &[PathBuf]) -> Result<Self> {
        let (protocol, about) = (chosen.protocols[0], chosen.protocols[0].about());
        if chosen.choice.only.is_some() {
            bail!("margins searches no scenario, so it takes no --only; set `nodes` or `weights`");
        }
        let stakes = take_stakes(&mut chosen, files)?;
        let weights = stakes.weights();
        let setting = |name| about.settings.iter().find(|one| one.name == name);
        let scale = 10_u128.pow(stakes.decimals);
        let quorum = match setting("quorum") {
            Some(_) => take_count(&mut chosen, "quorum", weights.iter().sum::<u128>() / scale)?,
            None => None,
        };
        // The other settings are checked against as many nodes as a model can have.
        let mut choice = chosen.choice.clone();
        if let Some(Domain::Count(_, most)) = setting("nodes").map(|nodes| nodes.domain) {
            choice.settings.insert("nodes".into(), weights.len().min(most as usize).into());
        }
        let instance =
            choice.instances(protocol, Stage::Spec).map_err(|error| chosen.blame(error))?.remove(0);
        let threshold = Threshold::new(&instance, &weights, quorum.map(|quorum| quorum * scale))?;
        let unread = chosen.choice.names().filter(|name| !threshold.reads.contains(name));
        let unread: Vec<_> = unread.map(String::from).collect();
        if let Some(name) = unread.iter().find(|name| chosen.from_flags.contains(name)) {
            let read = [&["nodes", "weights"], threshold.reads].concat().join(", ");
            bail!("`{name}` is not read by the margins of {}, which read {read}", about.name);
        }
        Ok(Self { instance, stakes, threshold, unread })
    }
}
