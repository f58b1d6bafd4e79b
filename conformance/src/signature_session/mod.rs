//! The vectors of signature sessions.

mod boundaries;
mod from_models;
mod functions;
mod random;
mod sequence;
mod verification;

use std::collections::BTreeMap;

use quorate_core::{
    RuleSet,
    json::signature_session::{Answer, Function, Input, NodeConfig, Output},
    signature_session::Rules,
};
use quorate_harness::{
    Choice, RealKeys, SetupError, Stage,
    signature_session::{SignatureSession, committee},
};
use quorate_spec::signature_session::Committee;

use crate::{
    Basis, File, Recipe, SCHEMA_FILE, Suite, VectorFile, format::add_variants,
    messages::CUSTOM_RULES,
};

type Test = crate::Test<Function, Answer, NodeConfig, Input, Output>;
type Case = crate::Case<Test>;

pub(crate) const SUITE: Suite = Suite {
    protocol: "signature-session",
    generate,
    standard: &[
        include_str!("../../vectors/signature-session/functions.json"),
        include_str!("../../vectors/signature-session/verification.json"),
        include_str!("../../vectors/signature-session/steps.json"),
    ],
};

/// What the cases are made for.
struct Plan {
    rule_sets: Vec<(String, Rules)>,
    /// The core level's default scenarios, with the user's settings.
    scenarios: Vec<Committee>,
    keys: RealKeys,
}

impl Plan {
    fn new(recipe: &Recipe) -> Result<Self, SetupError> {
        let instances = recipe.choice.instances(&SignatureSession, Stage::Core)?;
        let scenarios = instances.iter().map(committee).collect::<Result<Vec<_>, _>>()?;
        let Some(first) = scenarios.first() else {
            return Err(SetupError::new(
                "only",
                "the core level has no default scenario of that name".into(),
            ));
        };
        if first.settings.honest() == 0 {
            return Err(SetupError::new("byzantine", "vectors need an honest node".into()));
        }
        let rule_sets = match &recipe.choice {
            Choice { rules: None, switches, .. } if switches.is_empty() => Rules::PRESETS.to_vec(),
            _ => {
                let preset = Rules::PRESETS.iter().find(|(_, rules)| *rules == first.rules);
                vec![(preset.map_or(CUSTOM_RULES, |(name, _)| name), first.rules)]
            }
        };
        let rule_sets = rule_sets.into_iter().map(|(name, rules)| (name.into(), rules)).collect();
        Ok(Self { rule_sets, scenarios, keys: RealKeys(recipe.seed) })
    }

    fn weights(&self) -> &[u64] {
        &self.scenarios[0].settings.weights
    }

    fn file(&self, cases: Vec<Case>) -> String {
        let switches =
            |rules: Rules| rules.switches().map(|(name, on)| (name.into(), on)).collect();
        let rule_sets: BTreeMap<_, _> =
            self.rule_sets.iter().map(|(name, rules)| (name.clone(), switches(*rules))).collect();
        VectorFile {
            version: VectorFile::VERSION,
            protocol: SUITE.protocol.into(),
            rule_sets,
            cases,
        }
        .to_text()
    }

    fn calls(&self, calls: Vec<Call>, test: fn(Function, Answer) -> Test) -> String {
        let mut cases = Vec::new();
        for Call { name, purpose, rules: covers, basis, function } in calls {
            let need =
                serde_json::json!(function)["function"].as_str().unwrap_or_default().to_owned();
            let under = |(rule_set, rules): &(String, Rules)| {
                let answer = function.call(*rules);
                let mended = answer != function.call(without_mends(*rules));
                Case {
                    id: format!("{need}/{name}"),
                    purpose: purpose.into(),
                    covers: rule_ids(covers.iter().copied()),
                    rule_sets: vec![rule_set.clone()],
                    needs: vec![need.clone()],
                    basis: if mended { Basis::OwnChoice } else { basis },
                    test: test(function.clone(), answer),
                }
            };
            add_variants(&mut cases, self.rule_sets.iter().map(under));
        }
        self.file(cases)
    }
}

/// A case that is one call of a pure function.
struct Call {
    name: String,
    purpose: &'static str,
    rules: &'static [u8],
    basis: Basis,
    function: Function,
}

impl Call {
    fn new(name: &str, purpose: &'static str, rules: &'static [u8], function: Function) -> Self {
        Self { name: name.into(), purpose, rules, basis: Basis::Source, function }
    }
}

/// A case whose expectations change with these rules rests on the project's own mends.
fn without_mends(rules: Rules) -> Rules {
    let mends = Rules::HARDENED.switches().filter(|(_, on)| *on);
    mends.fold(rules, |rules, (name, _)| rules.with_switch(name, false).unwrap_or(rules))
}

fn rule_ids(numbers: impl IntoIterator<Item = u8>) -> Vec<String> {
    let numbers: std::collections::BTreeSet<_> = numbers.into_iter().collect();
    numbers.into_iter().map(|number| format!("SS-{number}")).collect()
}

fn generate(recipe: &Recipe) -> Result<Vec<File>, SetupError> {
    let plan = Plan::new(recipe)?;
    let sequences = [
        from_models::transitions(&plan),
        from_models::findings(&plan)?,
        boundaries::sequences(&plan),
        (0..recipe.random).map(|index| random::sequence(&plan, index)).collect(),
    ];
    let mut steps = Vec::new();
    for sequence in sequences.iter().flatten() {
        add_variants(
            &mut steps,
            plan.rule_sets.iter().filter_map(|(name, rules)| sequence.case(name, *rules)),
        );
    }
    let schema = schemars::schema_for!(VectorFile<Test>);
    Ok(vec![
        (
            "functions.json",
            plan.calls(functions::calls(&plan), |call, expect| Test::Function { call, expect }),
        ),
        (
            "verification.json",
            plan.calls(verification::calls(&plan), |call, expect| Test::Verification {
                call,
                expect,
            }),
        ),
        ("steps.json", plan.file(steps)),
        (SCHEMA_FILE, format!("{:#}\n", schema.as_value())),
    ])
}
