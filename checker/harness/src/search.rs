//! A model that is built and ready to be searched, explored or replayed, with its type hidden.

use quorate_checker::{
    Claim, Engine, Explorer, Limits, Narrated, Stop, Verdict, check_on, explore,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{CheckOptions, Checked, Instance, PropertyReport, ReplayError, Story, Trace};

/// Its settings have been accepted, so running it cannot fail.
pub struct Search(Vec<Box<dyn Part>>);

trait Part: Send {
    /// Each selected property, with `reason` unless the settings exclude it.
    fn unsearched(&self, reason: &str) -> Vec<PropertyReport>;
    fn run(&self, limits: &Limits, checked: &mut Checked);
    fn explore(&self) -> Explorer;
    fn tell(&self, trace: &Trace) -> Result<Story, ReplayError>;
    #[cfg(test)]
    fn sample(&self, seed: u64) -> u64;
}

struct Typed<M, F> {
    model: M,
    instance: Instance,
    selected: Vec<&'static str>,
    engine: Engine,
    start: F,
}

impl Search {
    /// `start` says how a trace names an initial state.
    pub(crate) fn new<M: Narrated<Action: Serialize + DeserializeOwned>, S: Serialize>(
        model: M,
        instance: &Instance,
        options: &CheckOptions,
        start: impl Fn(&M, &M::State) -> S + Send + 'static,
    ) -> Self {
        let names = model.claims().into_iter().map(|claim| claim.name);
        let selected = names.filter(|name| options.selects(name)).collect();
        Self(vec![Box::new(Typed {
            model,
            instance: instance.clone(),
            selected,
            engine: options.engine,
            start,
        })])
    }

    /// For an instance whose properties need different reductions.
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn run(&self, limits: &Limits) -> Checked {
        let mut checked = Checked::default();
        self.0.iter().for_each(|part| part.run(limits, &mut checked));
        checked
    }

    /// The result, if the search is stopped before it has any.
    pub fn stopped(&self, stop: Stop) -> Checked {
        let properties = self.0.iter().flat_map(|part| part.unsearched(&stop.to_string()));
        Checked { properties: properties.collect(), ..Checked::default() }
    }

    pub(crate) fn explore(&self) -> Explorer {
        self.0[0].explore()
    }

    /// For a model with one initial state.
    pub(crate) fn tell(&self, trace: &Trace) -> Result<Story, ReplayError> {
        self.0[0].tell(trace)
    }

    /// A digest of all that a seeded walk sees.
    #[cfg(test)]
    pub(crate) fn sample(&self, seed: u64) -> Vec<u64> {
        self.0.iter().map(|part| part.sample(seed)).collect()
    }
}

impl<M, S, F> Part for Typed<M, F>
where
    M: Narrated<Action: Serialize + DeserializeOwned>,
    S: Serialize,
    F: Fn(&M, &M::State) -> S + Send,
{
    fn unsearched(&self, reason: &str) -> Vec<PropertyReport> {
        let report = |claim: Claim<M>| PropertyReport {
            name: claim.name,
            kind: claim.kind(),
            verdict: claim.excluded.map_or(Verdict::Incomplete, |_| Verdict::NotApplicable),
            reason: Some(claim.excluded.unwrap_or(reason).into()),
            trace: None,
        };
        let claims = self.model.claims().into_iter();
        claims.filter(|claim| self.selected.contains(&claim.name)).map(report).collect()
    }

    fn run(&self, limits: &Limits, checked: &mut Checked) {
        let Self { model, instance, selected, engine, start } = self;
        let outcome = check_on(*engine, model, |claim| selected.contains(&claim.name), limits);
        checked.states = checked.states.max(outcome.states);
        checked.transitions += outcome.transitions;
        checked.properties.extend(outcome.judgements.into_iter().map(|judgement| PropertyReport {
            name: judgement.name,
            kind: judgement.kind,
            verdict: judgement.verdict,
            reason: judgement.reason,
            trace: judgement.counterexample.map(|run| {
                let start = start(model, &run.start);
                Trace::new(instance, judgement.name, start, &run.actions, run.loop_from)
            }),
        }));
    }

    fn explore(&self) -> Explorer {
        explore(self.model.clone())
    }

    fn tell(&self, trace: &Trace) -> Result<Story, ReplayError> {
        trace.tell_on(&self.model)
    }

    #[cfg(test)]
    fn sample(&self, seed: u64) -> u64 {
        crate::readers::tests::sample(&self.model, seed)
    }
}
