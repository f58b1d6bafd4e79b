//! What the protocols share in turning a counterexample into vectors.

use quorate_core::RuleSet;
use quorate_harness::{ReplayError, SetupError, Trace, protocol};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Case, SUITES, authoring, messages::CUSTOM_RULES, parts::variants};

/// A counterexample that is to become a case for each honest party.
pub struct Retelling<'a> {
    /// It must replay, and violate its property.
    pub trace: &'a Trace,
    /// Makes the cases' ids unique.
    pub name: &'a str,
    /// Decides the keys.
    pub seed: u64,
}

pub(crate) fn refusal(why: &str) -> ReplayError {
    SetupError::new("trace", format!("this trace cannot become a vector: {why}")).into()
}

pub(crate) fn other_outcome() -> ReplayError {
    refusal("it needs an order of inner events that an adapter's inputs cannot bring about")
}

impl Retelling<'_> {
    /// The text of the vector file.
    pub fn vectors(&self) -> Result<String, ReplayError> {
        if self.trace.property == "refinement" {
            return Err(refusal(
                "a node that departs from the rules must not be anyone's standard",
            ));
        }
        let suite = SUITES.iter().find(|suite| suite.protocol == self.trace.model.protocol);
        (suite.ok_or_else(|| refusal("its protocol has no vectors"))?.from_trace)(self)
    }

    /// A case for each party's part, under the trace's own rules and under the default ones.
    /// `parts` plays the trace with real keys, and is told whether the rules are its own.
    pub(crate) fn file<R, T>(
        &self,
        mut parts: impl FnMut(R, bool) -> Result<Vec<(String, Case<T>)>, ReplayError>,
    ) -> Result<String, ReplayError>
    where
        R: RuleSet + PartialEq + DeserializeOwned,
        T: PartialEq + Serialize + JsonSchema,
    {
        let Trace { model, property, .. } = self.trace;
        let (own, label) =
            (model.typed_rules()?, model.rules_label(protocol(&model.protocol)?.about()));
        let name = R::PRESETS.iter().find(|one| one.1 == own).map_or(CUSTOM_RULES, |one| one.0);
        let default = R::PRESETS.first().copied().filter(|one| one.1 != own);
        let (mut rule_sets, mut all) = (Vec::new(), Vec::new());
        for (name, rules) in [(name, own)].into_iter().chain(default) {
            let played = parts(rules, rules == own)?.into_iter();
            let telling: Vec<_> = played.filter(|(_, case)| expects_something(case)).collect();
            if !telling.is_empty() {
                rule_sets.push((name.to_owned(), rules));
            } else if rules == own {
                return Err(refusal("no honest node does anything in it that the rules fix"));
            }
            all.extend(telling.into_iter().map(|(party, case)| (party, rules, case)));
        }
        let mut cases = Vec::new();
        while let Some(party) = all.first().map(|(party, ..)| party.clone()) {
            let id = format!("trace/{}-{}", self.name, party.to_lowercase().replace(' ', "-"));
            let purpose =
                format!("The part of {party} in a run that violates {property} under {label}.");
            cases.extend(variants((&id, &purpose), &rule_sets, |rules| {
                let mut own = all.extract_if(.., |one| (&one.0, one.1) == (&party, rules));
                own.next().map(|(.., case)| case)
            }));
        }
        Ok(authoring::files(&model.protocol, &rule_sets, [("", cases)]).remove(0).1)
    }
}

fn expects_something<T: Serialize>(case: &Case<T>) -> bool {
    let steps = serde_json::json!(case.test)["steps"].take();
    steps.as_array().is_none_or(|steps| steps.iter().any(|step| step["expect"][0].is_object()))
}
