//! Runs one case.

use serde_json::Value;

use super::{Failure, Misdeed, Process, Trial, Watched, compare, rule_texts};
use crate::{
    Step, Test,
    messages::{Called, Hello, Request, Stepped, Under},
    referee::{Referee, Tally},
    referee_of,
};

/// How a case went wrong.
pub(super) struct Fault {
    pub(super) failure: Box<Failure>,
    /// The adapter did not answer properly, so its process cannot be trusted with another case.
    pub(super) is_adapters: bool,
}

/// A request's place in a case.
#[derive(Default)]
struct Place<'a> {
    step: Option<usize>,
    history: Vec<&'a Value>,
    given: &'a [Value],
    covers: &'a [String],
}

impl Trial<'_> {
    /// Whether it is a step sequence or a decision of a safety kernel.
    pub fn bears_on_safety(&self) -> bool {
        self.case.test.node_and_inputs().is_some()
            || self.case.needs.iter().any(|need| need == "decide")
    }

    /// What it needs and does not have.
    pub(super) fn lacks(&self, hello: &Hello, is_safety_only: bool) -> Option<String> {
        let protocol = &self.file.protocol;
        let Some(support) = hello.protocols.get(protocol) else {
            return Some(format!("protocol {protocol}"));
        };
        if !support.rule_sets.contains(self.rules) {
            return Some(format!("rule set {}", self.rules));
        } else if is_safety_only && referee_of(protocol).is_none() {
            return Some(format!("anything that a node of {protocol} signs"));
        }
        // Which signatures a node puts in its QC is no matter of safety.
        let is_needed = |need: &&String| !is_safety_only || *need != "full_certificates";
        let mut needs = self.case.needs.iter().filter(is_needed);
        needs.find(|need| !support.supports.contains(*need)).cloned()
    }

    /// A file from before a switch was added does not name it, and means it to be off.
    fn referee(&self, node: &Value) -> Result<Referee, String> {
        let appoint = referee_of(&self.file.protocol).ok_or("its protocol has no referee")?;
        let protocol = quorate_harness::protocol(&self.file.protocol);
        let added = protocol.iter().flat_map(|protocol| protocol.added_switches());
        let switches = added.map(|name| (name.into(), false)).chain(self.under().switches);
        appoint(&switches.collect(), node)
    }

    fn under(&self) -> Under {
        let (protocol, switches) =
            (self.file.protocol.clone(), self.file.rule_sets[self.rules].clone());
        Under { protocol, rules: self.rules.into(), switches }
    }

    pub(super) fn run(&self, process: &mut Process) -> Result<(), Fault> {
        match &self.case.test {
            Test::Function { call, expect } | Test::Verification { call, expect } => {
                let answer = process.ask(Request::Call { under: self.under(), call: call.clone() });
                let results = answer.map(|called: Called| vec![called.result]);
                let (given, covers) = (std::slice::from_ref(call), &self.case.covers[..]);
                self.compare(std::slice::from_ref(expect), results, || Place {
                    given,
                    covers,
                    ..Place::default()
                })
            }
            Test::Steps { node, steps } => self.run_steps(process, node, steps),
            Test::Safety { .. } => self.judge_safety(process, &mut Tally::default()),
        }
    }

    fn run_steps(&self, process: &mut Process, node: &Value, steps: &[Step]) -> Result<(), Fault> {
        let mut outputs = |request| process.ask(request).map(|stepped: Stepped| stepped.outputs);
        let started = outputs(Request::Start { under: self.under(), node: node.clone() });
        self.compare(&[], started, || Place {
            given: std::slice::from_ref(node),
            ..Place::default()
        })?;
        steps.iter().enumerate().try_for_each(|(earlier, step)| {
            let answers =
                step.inputs.iter().map(|input| outputs(Request::Input { input: input.clone() }));
            let answers = answers.collect::<Result<Vec<_>, _>>().map(|all| all.concat());
            self.compare(&step.expect, answers, || Place {
                step: Some(earlier + 1),
                history: [node]
                    .into_iter()
                    .chain(steps[..earlier].iter().flat_map(|one| &one.inputs))
                    .collect(),
                given: &step.inputs,
                // A step in which nothing should happen exercises no rule of its own.
                covers: if step.covers.is_empty() { &self.case.covers } else { &step.covers },
            })
        })
    }

    fn compare<'a>(
        &self,
        expected: &[Value],
        actual: Result<Vec<Value>, String>,
        place: impl FnOnce() -> Place<'a>,
    ) -> Result<(), Fault> {
        let Some(wrong) = actual.map(|all| compare::difference(expected, &all)).transpose() else {
            return Ok(());
        };
        let referee =
            self.case.test.node_and_inputs().and_then(|(node, _)| self.referee(node).ok());
        let decoded =
            |item: &Value| referee.as_ref().map_or_else(|| item.clone(), |one| one.decoded(item));
        let (Place { step, history, given, covers }, is_adapters) = (place(), wrong.is_err());
        let (message, diff, covers) = match wrong {
            Ok(sides) => ("the answer differs".into(), compare::diff(sides, decoded), covers),
            Err(did) => (Misdeed::Adapter(did).to_string(), String::new(), &[][..]),
        };
        let failure = Failure {
            step,
            message,
            history: history.into_iter().map(decoded).collect(),
            given: given.iter().map(decoded).collect(),
            diff,
            rules: rule_texts(covers),
            ..Failure::default()
        };
        Err(Fault { failure: failure.into(), is_adapters })
    }

    /// Refuses a case of the kind `safety` that no referee can read.
    pub(crate) fn check_safety_case(&self) -> Result<(), String> {
        let Test::Safety { node, inputs } = &self.case.test else { return Ok(()) };
        let mut referee = self.referee(node)?;
        inputs.iter().try_for_each(|input| referee.follow(input, &[]))
    }

    /// Adds what the referee has counted to `tally`.
    pub(super) fn judge_safety(
        &self,
        process: &mut Process,
        tally: &mut Tally,
    ) -> Result<(), Fault> {
        let Some((node, inputs)) = self.case.test.node_and_inputs() else { return Ok(()) };
        let referee = self.referee(node).map_err(|cause| {
            let message = format!("the case cannot be judged: {cause}");
            Fault { failure: Failure { message, ..Failure::default() }.into(), is_adapters: false }
        })?;
        let mut watched = Watched::new(referee, &self.under(), node.clone());
        let outcome = watched.replay(process, inputs);
        tally.add(&watched.referee.tally);
        outcome.map_err(|misdeed| {
            let rule = watched.referee.tally.breach.as_ref().map(|one| one.guard.rule.to_owned());
            let failure = Failure {
                message: misdeed.to_string(),
                story: watched.story(),
                rules: rule_texts(rule.as_slice()),
                ..Failure::default()
            };
            Fault { failure: failure.into(), is_adapters: matches!(misdeed, Misdeed::Adapter(_)) }
        })
    }
}
