//! What the protocols' generators share.

use std::collections::BTreeSet;

use quorate_core::RuleSet;
use quorate_harness::{Choice, Instance, Protocol, SetupError, Stage};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    Basis, Case, File, Recipe, SCHEMA_FILE, SUITES, VectorFile, format::add_variants,
    messages::CUSTOM_RULES,
};

/// The rule sets that vectors are made for, by name.
pub(crate) type RuleSets<R> = Vec<(String, R)>;

/// The core level's default scenarios, with the user's settings. There is at least one.
pub(crate) fn instances(
    recipe: &Recipe,
    protocol: &dyn Protocol,
) -> Result<Vec<Instance>, SetupError> {
    // A setting may be there for another protocol's vectors.
    let (about, mut choice) = (protocol.about(), recipe.choice.clone());
    let unread = SUITES.iter().filter(|suite| suite.protocol == about.name);
    unread
        .flat_map(|suite| suite.unread(about, recipe))
        .for_each(|name| _ = choice.settings.remove(name));
    let instances = choice.instances(protocol, Stage::Core)?;
    if instances.is_empty() {
        let message = "the core level has no default scenario of that name";
        return Err(SetupError::new("only", message.into()));
    }
    Ok(instances)
}

/// Every preset, unless the recipe chooses rules: `chosen` is what its choice comes to.
pub(crate) fn rule_sets<R: RuleSet + PartialEq>(recipe: &Recipe, chosen: R) -> RuleSets<R> {
    let rule_sets = match &recipe.choice {
        Choice { rules: None, switches, .. } if switches.is_empty() => R::PRESETS.to_vec(),
        _ => {
            let preset = R::PRESETS.iter().find(|(_, rules)| *rules == chosen);
            vec![(preset.map_or(CUSTOM_RULES, |(name, _)| name), chosen)]
        }
    };
    rule_sets.into_iter().map(|(name, rules)| (name.into(), rules)).collect()
}

/// A case whose expectations change with these rules rests on the project's own mends, which are
/// the switches that the default rule set turns on.
pub(crate) fn without_mends<R: RuleSet>(rules: R) -> R {
    let mends = R::PRESETS[0].1.switches().filter(|(_, on)| *on);
    mends.fold(rules, |rules, (name, _)| rules.with_switch(name, false).unwrap_or(rules))
}

pub(crate) fn rule_ids(prefix: &str, numbers: impl IntoIterator<Item = u8>) -> Vec<String> {
    let numbers: BTreeSet<_> = numbers.into_iter().collect();
    numbers.into_iter().map(|number| format!("{prefix}-{number}")).collect()
}

/// A case that is one call of a pure function.
pub(crate) struct Call<F> {
    pub(crate) name: String,
    pub(crate) purpose: &'static str,
    pub(crate) rules: &'static [u8],
    pub(crate) basis: Basis,
    pub(crate) function: F,
    /// The switch without which there is no such call.
    pub(crate) switch: Option<&'static str>,
}

impl<F> Call<F> {
    pub(crate) fn new(
        name: &str,
        purpose: &'static str,
        rules: &'static [u8],
        function: F,
    ) -> Self {
        Self { name: name.into(), purpose, rules, basis: Basis::Source, function, switch: None }
    }
}

/// Calls that share a purpose, each with its name.
pub(crate) fn group<N: ToString, F>(
    basis: Basis,
    rules: &'static [u8],
    purpose: &'static str,
    calls: impl IntoIterator<Item = (N, F)>,
) -> Vec<Call<F>> {
    let call = |(name, function): (N, F)| Call {
        basis,
        ..Call::new(&name.to_string(), purpose, rules, function)
    };
    calls.into_iter().map(call).collect()
}

/// The cases of a safety kernel, numbered from 1: each is a record and a request.
pub(crate) fn decisions<R, Q, F>(
    (name, purpose, rules, switch): (&str, &'static str, &'static [u8], Option<&'static str>),
    pairs: impl IntoIterator<Item = (R, Q)>,
    function: fn(R, Q) -> F,
) -> Vec<Call<F>> {
    let calls = pairs
        .into_iter()
        .zip(1..)
        .map(|((record, request), number)| (format!("{name}-{number}"), function(record, request)));
    let basis = if switch.is_some() { Basis::OwnChoice } else { Basis::Source };
    group(basis, rules, purpose, calls).into_iter().map(|call| Call { switch, ..call }).collect()
}

/// Answers each call under each rule set. `prefix` is that of the protocol's rule numbers.
pub(crate) fn call_cases<F: Clone + Serialize, A: PartialEq, R: RuleSet, T: PartialEq>(
    calls: Vec<Call<F>>,
    rule_sets: &RuleSets<R>,
    prefix: &str,
    answer: fn(&F, R) -> A,
    test: fn(F, A) -> T,
) -> Vec<Case<T>> {
    let mut cases = Vec::new();
    for Call { name, purpose, rules: covers, basis, function, switch } in calls {
        let need = serde_json::json!(function)["function"].as_str().unwrap_or_default().to_owned();
        let under = |(rule_set, rules): &(String, R)| {
            let expect = answer(&function, *rules);
            let mended = expect != answer(&function, without_mends(*rules));
            Case {
                id: format!("{need}/{name}"),
                purpose: purpose.into(),
                covers: rule_ids(prefix, covers.iter().copied()),
                rule_sets: vec![rule_set.clone()],
                needs: vec![need.clone()],
                basis: if mended { Basis::OwnChoice } else { basis },
                test: test(function.clone(), expect),
            }
        };
        let has_it = |(_, rules): &&(String, R)| {
            switch.is_none_or(|name| rules.switches().any(|one| one == (name, true)))
        };
        add_variants(&mut cases, rule_sets.iter().filter(has_it).map(under));
    }
    cases
}

/// A protocol's folder: each list of cases under its file's name, and the schema of them all.
pub(crate) fn files<R: RuleSet, T: Serialize + JsonSchema>(
    protocol: &str,
    rule_sets: &RuleSets<R>,
    cases: impl IntoIterator<Item = (&'static str, Vec<Case<T>>)>,
) -> Vec<File> {
    let switches = |rules: R| rules.switches().map(|(name, on)| (name.into(), on)).collect();
    let file = |(name, cases)| {
        let rule_sets = rule_sets.iter().map(|(name, rules)| (name.clone(), switches(*rules)));
        let (version, protocol) = (VectorFile::VERSION, protocol.into());
        (name, VectorFile { version, protocol, rule_sets: rule_sets.collect(), cases }.to_text())
    };
    let schema = schemars::schema_for!(VectorFile<T>);
    cases
        .into_iter()
        .map(file)
        .chain([(SCHEMA_FILE, format!("{:#}\n", schema.as_value()))])
        .collect()
}
