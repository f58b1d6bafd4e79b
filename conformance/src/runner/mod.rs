//! Runs vectors against an adapter. The adapter is never sent an expected answer.

mod cases;
mod compare;
mod process;
mod report;
mod selection;
mod watched;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

pub(crate) use process::{Process, read_line};
pub use report::{CaseReport, Failure, Report, Status};
pub use selection::{Pattern, Trial};
pub(crate) use watched::{Misdeed, Watched};

use crate::{Test, messages::Hello, referee::Tally};
use cases::Fault;

pub struct Runner<'a> {
    /// The adapter's program and its arguments.
    pub command: &'a [OsString],
    /// How long one answer may take.
    pub timeout: Duration,
    pub expected_failures: &'a [Pattern],
    /// Step cases are judged by what the node signs, and not held against their expected outputs.
    pub is_safety_only: bool,
    pub interrupted: &'a Arc<AtomicBool>,
    /// Gives the command that runs one case alone.
    pub rerun: &'a dyn Fn(&Trial) -> String,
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
        let mut judged = BTreeMap::<_, Tally>::new();
        for trial in trials {
            let lacks = trial.lacks(&hello, self.is_safety_only);
            let fault = match &mut process {
                _ if lacks.is_some() => None,
                Ok(process)
                    if self.is_safety_only && matches!(trial.case.test, Test::Steps { .. }) =>
                {
                    let judged = judged.entry(&trial.file.protocol).or_default();
                    trial.judge_safety(process, judged).err()
                }
                Ok(process) => trial.run(process).err(),
                Err(_) => break,
            };
            if self.interrupted.load(Relaxed) {
                break;
            }
            if fault.as_ref().is_some_and(|fault| fault.is_adapters) {
                drop(process);
                let fresh =
                    self.greet().unwrap_or_else(|cause| Err(format!("cannot be started: {cause}")));
                process = fresh.map(|(process, _)| process);
            }
            report.cases.push(self.judge(trial, lacks, fault));
            report.cases.last().into_iter().for_each(&mut done);
        }
        let problem = process.map(|mut process| process.finish()).err();
        let mut report = self.conclude(report, problem);
        report.unknown_digests = judged.values().map(|tally| tally.unknown_digests).sum();
        if let Some((protocol, _)) = judged.iter().find(|(_, tally)| tally.judged == 0)
            && !report.failed()
            && !report.interrupted
        {
            report.problem = Some(format!(
                "the node signed nothing and completed nothing in any case of {protocol}"
            ));
        }
        Ok(report)
    }

    fn greet(&self) -> io::Result<Result<(Process, Hello), String>> {
        Process::greet(self.command, self.timeout, self.interrupted)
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
        let failure = fault.map(|fault| Failure { rerun: (self.rerun)(trial), ..*fault.failure });
        let (purpose, basis) = (trial.case.purpose.clone(), trial.case.basis);
        CaseReport { name: trial.name(), purpose, basis, status, lacks, failure }
    }
}

/// The last first, as later rules tend to be the more particular.
pub(crate) fn rule_texts(ids: &[String]) -> Vec<String> {
    // Each protocol's numbers have a prefix of their own, and a 2-chain node keeps two protocols' rules.
    let rules = quorate_harness::PROTOCOLS.iter().flat_map(|protocol| &protocol.about().rules);
    let covered = rules.rev().filter(|rule| ids.iter().any(|id| id == rule.id));
    covered.map(|rule| format!("{} {}\n{}", rule.id, rule.title, rule.text)).collect()
}
