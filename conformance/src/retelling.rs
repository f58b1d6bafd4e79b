//! What the protocols share in turning a counterexample into vectors.

use quorate_core::RuleSet;
use quorate_harness::{ReplayError, SetupError, Trace, protocol};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Case, SUITES,
    authoring::{self, RuleSets},
    messages::CUSTOM_RULES,
};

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

    /// The trace's own rules, and then the default ones if those differ.
    pub(crate) fn rule_sets<R>(&self) -> Result<RuleSets<R>, SetupError>
    where
        R: RuleSet + PartialEq + DeserializeOwned,
    {
        let own: R = self.trace.model.typed_rules()?;
        let name =
            R::PRESETS.iter().find(|(_, rules)| *rules == own).map_or(CUSTOM_RULES, |one| one.0);
        let all =
            [(name, own)].into_iter().chain(R::PRESETS.first().copied().filter(|one| one.1 != own));
        Ok(all.map(|(name, rules)| (name.into(), rules)).collect())
    }

    pub(crate) fn id(&self, party: &str) -> String {
        format!("trace/{}-{}", self.name, party.to_lowercase())
    }

    pub(crate) fn purpose(&self, party: &str) -> String {
        let Trace { model, property, .. } = self.trace;
        let rules = protocol(&model.protocol).map(|protocol| model.rules_label(protocol.about()));
        let rules = rules.expect("a trace that replays has a protocol");
        format!("The part of {party} in a run that violates {property} under {rules}.")
    }

    /// Cases in which nothing is expected are left out.
    pub(crate) fn file<R: RuleSet, T: Serialize + JsonSchema>(
        &self,
        rule_sets: &RuleSets<R>,
        mut cases: Vec<Case<T>>,
    ) -> Result<String, ReplayError> {
        cases.retain(|case| {
            let steps = serde_json::json!(case.test)["steps"].take();
            steps
                .as_array()
                .is_none_or(|steps| steps.iter().any(|step| step["expect"][0].is_object()))
        });
        if !cases.iter().any(|case| case.rule_sets.contains(&rule_sets[0].0)) {
            return Err(refusal("no honest node does anything in it that the rules fix"));
        }
        Ok(authoring::files(&self.trace.model.protocol, rule_sets, [("", cases)]).remove(0).1)
    }
}
