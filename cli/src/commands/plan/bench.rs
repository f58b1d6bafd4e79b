//! Judges properties of the user's chain under any set of mends, and does no work twice.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use indicatif::ProgressBar;
use miette::{Result, bail};
use quorate_checker::{Limits, Verdict};
use quorate_core::Reach;
use quorate_harness::{Campaign, CheckOptions, Instance, Property, Protocol, Reader, Stage};

use super::{
    evidence::{Judgement, Method},
    minimal::Mends,
    proofs::{Prover, beyond_the_proofs},
    trial,
};
use crate::model_flags::Chosen;

/// A spec model that is too large to search whole may still show a fault early.
const LARGE_SEARCH: Duration = Duration::from_secs(20);

pub struct Bench {
    pub protocol: &'static dyn Protocol,
    /// The default scenarios under the user's flags, with no mend.
    pub models: Vec<Instance>,
    /// Those of real machines that are too large to search.
    pub left_out: Vec<Instance>,
    /// Why no proof is used, if none is.
    pub beyond_the_proofs: Option<String>,
    /// The named settings and switches that only some models read.
    pub read_by: BTreeMap<String, Vec<String>>,
    pub limits: Limits,
    runs: u64,
    pub bar: ProgressBar,
    prover: Prover,
    proved: HashMap<(Mends, &'static str), Option<bool>>,
    /// By the model and the property. `None` if the model does not have that property.
    known: HashMap<(String, &'static str), Option<Judgement>>,
}

impl Bench {
    pub fn new(chosen: &Chosen, runs: u64, limits: Limits, bar: ProgressBar) -> Result<Self> {
        let (protocol, options) = (chosen.protocols[0], &CheckOptions::default());
        if let Some(name) =
            chosen.choice.names().find(|name| ["outdated", "old_rules"].contains(name))
        {
            bail!("a plan starts from --rules, and chooses `{name}` itself");
        }
        let (mut models, mut left_out) = (Vec::new(), Vec::new());
        // These are of another chain than the user's, and run only by their names.
        let is_unasked = |model: &Instance| {
            let mut scenarios = protocol.about().scenarios.iter();
            chosen.choice.only.is_none()
                && scenarios.any(|one| {
                    (one.stage, one.name) == (model.stage, &model.scenario)
                        && one.is_for_size()
                        && (one.stage == Stage::Simulation || one.settings.contains_key("replaced"))
                })
        };
        for stage in [Stage::Spec, Stage::Core, Stage::Simulation] {
            for instance in chosen.instances(protocol, stage)? {
                let accepted = match stage {
                    _ if is_unasked(&instance) => continue,
                    Stage::Simulation => Campaign::new(&instance, None).map(drop),
                    Stage::Core if protocol.too_large(&instance, options) => {
                        left_out.push(instance);
                        continue;
                    }
                    _ => protocol.search(&instance, options).map(drop),
                };
                accepted.map_err(|error| chosen.blame(error))?;
                models.push(instance);
            }
        }
        if models.is_empty() {
            bail!("these settings are too large for that scenario");
        }
        let readers = Vec::from_iter(models.iter().map(|model| Reader::of(protocol, model)));
        Ok(Self {
            protocol,
            beyond_the_proofs: beyond_the_proofs(&chosen.choice, &models),
            read_by: chosen.read_by(&readers)?,
            models,
            left_out,
            limits,
            runs,
            bar,
            prover: Prover::default(),
            proved: HashMap::new(),
            known: HashMap::new(),
        })
    }

    /// Each switch in which the user's rules differ from the default rule set.
    pub fn all_mends(&self) -> Mends {
        let about = self.protocol.about();
        let unusual = Vec::from_iter(self.models[0].unusual_switches(about));
        about.switches.iter().map(|one| one.0).filter(|name| unusual.contains(name)).collect()
    }

    /// `None` if that has not been tested.
    pub fn mends_that_reach(&self, reach: Option<Reach>) -> Mends {
        self.all_mends().into_iter().filter(|mend| self.protocol.reach(mend) == reach).collect()
    }

    pub fn mended(&self, model: usize, mends: &Mends) -> Instance {
        let mut instance = self.models[model].clone();
        instance.switches.iter_mut().for_each(|(name, on)| *on ^= mends.contains(name.as_str()));
        instance
    }

    /// `None` if no proof is of this property and this chain.
    pub fn proves(&mut self, mends: &Mends, property: &Property) -> Option<bool> {
        if self.beyond_the_proofs.is_some() || self.limits.cut_short().is_some() {
            return None;
        }
        let instance = self.mended(0, mends);
        let known = self.proved.entry((mends.clone(), property.name));
        *known.or_insert_with(|| self.prover.proves(&instance, property.name))
    }

    /// Switches that the model does not read make no other model of it.
    fn key(&self, instance: &Instance) -> String {
        let (reader, mut read) = (Reader::of(self.protocol, instance), instance.clone());
        read.switches.retain(|name, _| reader.reads(name));
        serde_json::to_string(&read).expect("an instance is plain data")
    }

    fn run(&mut self, instance: &Instance, property: Option<&'static str>) {
        let rules = instance.rules_label(self.protocol.about());
        self.bar.inc_length(1);
        self.bar.set_message(format!("{} ({rules})", trial::label(instance)));
        let mut limits = self.limits.clone();
        if instance.stage == Stage::Spec
            && self.protocol.too_large(instance, &CheckOptions::default())
        {
            let soon = Instant::now() + LARGE_SEARCH;
            limits.deadline = Some(limits.deadline.map_or(soon, |own| own.min(soon)));
        }
        for (name, judged) in trial::run(self.protocol, instance, property, (self.runs, &limits)) {
            self.known.insert((self.key(instance), name), Some(judged));
        }
        self.bar.inc(1);
    }

    /// `None` if the model does not have the property.
    pub fn judge_in(&mut self, instance: &Instance, property: &Property) -> Option<Judgement> {
        let key = (self.key(instance), property.name);
        if trial::may_judge(instance.stage, property) && !self.known.contains_key(&key) {
            self.run(instance, Some(property.name));
        }
        self.known.entry(key).or_default().clone()
    }

    /// By a proof, or else by every model up to the first that violates the property.
    pub fn judge(&mut self, mends: &Mends, properties: &[&Property]) -> Vec<Judgement> {
        let mut found =
            Vec::from_iter(properties.iter().map(|one| Vec::from_iter(self.proof(mends, one))));
        let mut open = Vec::from_iter((0..found.len()).filter(|&place| found[place].is_empty()));
        for model in 0..self.models.len() {
            let instance = &self.mended(model, mends);
            let is_due = |property: &&Property| {
                trial::may_judge(instance.stage, property)
                    && !self.known.contains_key(&(self.key(instance), property.name))
            };
            // One run serves them all, unless a violation cuts it short.
            if open.iter().map(|&place| properties[place]).filter(is_due).count() > 1 {
                self.run(instance, None);
            }
            open.retain(|&place| {
                found[place].extend(self.judge_in(instance, properties[place]));
                found[place].iter().all(|one| one.verdict != Verdict::Violated)
            });
        }
        let whole = |(found, property): (Vec<_>, &&Property)| {
            let judged = Judgement::of_all(found);
            let unsearched = self.left_out.iter().find(|one| trial::may_judge(one.stage, property));
            unsearched.filter(|_| judged.verdict == Verdict::NotApplicable).map_or(judged, |one| {
                let detail = format!("{} (too large to search)", trial::label(one));
                Judgement::new(Verdict::Incomplete, Method::Searched, detail)
            })
        };
        found.into_iter().zip(properties).map(whole).collect()
    }

    pub fn proof(&mut self, mends: &Mends, property: &Property) -> Option<Judgement> {
        let proved = || Judgement::new(Verdict::Holds, Method::Proved, "at every size".into());
        self.proves(mends, property)?.then(proved)
    }
}
