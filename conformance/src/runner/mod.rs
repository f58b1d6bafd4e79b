//! Runs vectors against an adapter. The adapter is never sent an expected answer.

mod compare;
mod process;
mod report;
mod selection;

use std::{
    ffi::OsString,
    io,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use serde_json::Value;

pub(crate) use process::read_line;
pub use report::{CaseReport, Failure, Report, Status};
pub use selection::{Pattern, Trial};

use crate::{
    Test,
    messages::{Called, Hello, Request, Stepped, Under, VERSION},
};
use process::Process;

pub struct Runner<'a> {
    /// The adapter's program and its arguments.
    pub command: &'a [OsString],
    /// How long one answer may take.
    pub timeout: Duration,
    pub expected_failures: &'a [Pattern],
    pub interrupted: &'a AtomicBool,
    /// Gives the command that runs one case alone.
    pub rerun: &'a dyn Fn(&Trial) -> String,
}

/// Where a case went wrong.
struct Fault<'a> {
    step: Option<usize>,
    given: &'a [Value],
    covers: &'a [String],
    cause: Cause,
}

enum Cause {
    /// The adapter answered, wrongly.
    Diff(String),
    /// It did not answer properly, so its process cannot be trusted with another case.
    Adapter(String),
}

impl Runner<'_> {
    /// `done` hears of each case as it ends. It is an error only if the command cannot be started.
    pub fn run(&self, trials: &[Trial], mut done: impl FnMut(&CaseReport)) -> io::Result<Report> {
        let mut report = Report::default();
        let (mut process, hello) = match self.greet()? {
            Ok((process, hello)) => (Ok(process), hello),
            Err(problem) => return Ok(self.conclude(report, Some(problem))),
        };
        report.adapter = Some(hello.name.clone());
        for trial in trials {
            let lacks = lacks(&hello, trial);
            let fault = match &mut process {
                _ if lacks.is_some() => None,
                Ok(process) => try_case(process, trial).err(),
                Err(_) => break,
            };
            if self.interrupted.load(Relaxed) {
                break;
            }
            if let Some(Fault { cause: Cause::Adapter(_), .. }) = fault {
                drop(process);
                let fresh =
                    self.greet().unwrap_or_else(|cause| Err(format!("cannot be started: {cause}")));
                process = fresh.map(|(process, _)| process);
            }
            report.cases.push(self.judge(trial, lacks, fault));
            report.cases.last().into_iter().for_each(&mut done);
        }
        let problem = process.map(Process::finish).err();
        Ok(self.conclude(report, problem))
    }

    fn greet(&self) -> io::Result<Result<(Process<'_>, Hello), String>> {
        let mut process = Process::spawn(self.command, self.timeout, self.interrupted)?;
        Ok(process.ask(Request::Hello { version: VERSION }).and_then(|hello: Hello| {
            match hello.version {
                VERSION => Ok((process, hello)),
                other => {
                    Err(format!("speaks version {other}, and this runner speaks version {VERSION}"))
                }
            }
        }))
    }

    fn conclude(&self, mut report: Report, greeting_problem: Option<String>) -> Report {
        report.interrupted = self.interrupted.load(Relaxed);
        let any = |status| report.cases.iter().any(|case| case.status == status);
        let ran = report.cases.iter().any(|case| case.status != Status::Skipped);
        report.problem = match greeting_problem {
            _ if report.interrupted => None,
            Some(problem) => Some(format!("asked for `hello`, the adapter {problem}")),
            None if report.cases.is_empty() => Some("no case was selected".into()),
            None if !ran => {
                Some("no case ran, as the adapter supports none of those selected".into())
            }
            None if !any(Status::Passed) && !report.failed() => Some("no case passed".into()),
            None => None,
        };
        report
    }

    fn judge(&self, trial: &Trial, lacks: Option<String>, fault: Option<Fault>) -> CaseReport {
        let listed = self.expected_failures.iter().any(|pattern| pattern.matches(trial));
        let status = match (fault.is_some(), listed) {
            _ if lacks.is_some() => Status::Skipped,
            (false, false) => Status::Passed,
            (false, true) => Status::UnexpectedPass,
            (true, false) => Status::Failed,
            (true, true) => Status::ExpectedFailure,
        };
        let failure = fault.map(|Fault { step, given, covers, cause }| {
            let (message, diff, covers) = match cause {
                Cause::Diff(diff) => ("the answer differs".into(), diff, covers),
                Cause::Adapter(did) => (format!("the adapter {did}"), String::new(), &[][..]),
            };
            let rules = rule_texts(&trial.file.protocol, covers);
            let history = step.map(|step| history(&trial.case.test, step)).unwrap_or_default();
            Failure {
                step,
                message,
                history,
                given: given.to_vec(),
                diff,
                rules,
                rerun: (self.rerun)(trial),
            }
        });
        let (purpose, basis) = (trial.case.purpose.clone(), trial.case.basis);
        CaseReport { name: trial.name(), purpose, basis, status, lacks, failure }
    }
}

/// The last first, as later rules tend to be the more particular.
fn rule_texts(protocol: &str, ids: &[String]) -> Vec<String> {
    let rules =
        quorate_harness::protocol(protocol).map(|one| &one.about().rules[..]).unwrap_or_default();
    let covered = rules.iter().rev().filter(|rule| ids.iter().any(|id| id == rule.id));
    covered.map(|rule| format!("{} {}\n{}", rule.id, rule.title, rule.text)).collect()
}

fn history(test: &Test, step: usize) -> Vec<Value> {
    let Test::Steps { node, steps } = test else { return Vec::new() };
    [node]
        .into_iter()
        .chain(steps[..step - 1].iter().flat_map(|step| &step.inputs))
        .cloned()
        .collect()
}

fn lacks(hello: &Hello, trial: &Trial) -> Option<String> {
    let Some(support) = hello.protocols.get(&trial.file.protocol) else {
        return Some(format!("protocol {}", trial.file.protocol));
    };
    if !support.rule_sets.contains(trial.rules) {
        return Some(format!("rule set {}", trial.rules));
    }
    trial.case.needs.iter().find(|need| !support.supports.contains(*need)).cloned()
}

fn try_case<'a>(process: &mut Process, trial: &Trial<'a>) -> Result<(), Fault<'a>> {
    let Trial { file, case, rules } = *trial;
    let under = Under {
        protocol: file.protocol.clone(),
        rules: rules.into(),
        switches: file.rule_sets[rules].clone(),
    };
    let compare = |expected: &[Value], actual: Result<Vec<Value>, String>| {
        compare::difference(expected, &actual.map_err(Cause::Adapter)?)
            .map_or(Ok(()), |diff| Err(Cause::Diff(diff)))
    };
    match &case.test {
        Test::Function { call, expect } | Test::Verification { call, expect } => {
            let answer = process.ask(Request::Call { under, call: call.clone() });
            compare(std::slice::from_ref(expect), answer.map(|called: Called| vec![called.result]))
                .map_err(|cause| Fault {
                    step: None,
                    given: std::slice::from_ref(call),
                    covers: &case.covers,
                    cause,
                })
        }
        Test::Steps { node, steps } => {
            let mut outputs =
                |request| process.ask(request).map(|stepped: Stepped| stepped.outputs);
            compare(&[], outputs(Request::Start { under, node: node.clone() })).map_err(
                |cause| Fault { step: None, given: std::slice::from_ref(node), covers: &[], cause },
            )?;
            steps.iter().zip(1..).try_for_each(|(step, number)| {
                let answers = step
                    .inputs
                    .iter()
                    .map(|input| outputs(Request::Input { input: input.clone() }));
                // A step in which nothing should happen exercises no rule of its own.
                let covers = if step.covers.is_empty() { &case.covers } else { &step.covers };
                compare(
                    &step.expect,
                    answers.collect::<Result<Vec<_>, _>>().map(|all| all.concat()),
                )
                .map_err(|cause| Fault {
                    step: Some(number),
                    given: &step.inputs,
                    covers,
                    cause,
                })
            })
        }
    }
}
