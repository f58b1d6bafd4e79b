//! JUnit XML, for the test pages of CI systems.

use std::path::PathBuf;

use miette::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use quorate_checker::Verdict;

use crate::{
    files,
    output::Exit,
    saving::{Saving, Seal},
};

#[derive(clap::Args)]
pub struct Junit {
    /// Also write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

/// A violation is a failure, an incomplete case an error, and an inapplicable one is skipped.
pub struct Case {
    pub suite: String,
    pub class: String,
    pub name: String,
    pub verdict: Verdict,
    pub message: Option<String>,
    pub details: Option<String>,
}

impl Junit {
    /// Before the work, which may take hours.
    pub fn prepare(&self, saving: Saving, command: &'static str) -> Result<()> {
        let Some(path) = &self.junit else { return Ok(()) };
        saving.require_sealed(path, Seal::Junit(command), None)?;
        files::require_writable(path)
    }

    /// A report that CI was to read and is missing is no pass. Any other verdict stands.
    pub fn exit(saved: Result<()>, verdict: Verdict) -> Exit {
        let saved = saved.inspect_err(|error| eprintln!("The JUnit report is not saved. {error}"));
        if saved.is_err() && verdict == Verdict::Holds { Exit::BadInput } else { verdict.into() }
    }

    pub fn save(
        &self,
        saving: Saving,
        command: &'static str,
        cases: impl FnOnce() -> Vec<Case>,
    ) -> Result<()> {
        let Some(path) = &self.junit else { return Ok(()) };
        let (mut report, mut cases) = (Report::new(format!("quorate {command}")), cases());
        while let Some(name) = cases.first().map(|case| case.suite.clone()) {
            let mut suite = TestSuite::new(&name);
            suite.add_test_cases(cases.extract_if(.., |case| case.suite == name).map(test_case));
            report.add_test_suite(suite);
        }
        // XML has no way to write these, and the library lets them through.
        let text = report.to_string().expect("a string takes any text");
        let text = text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        saving.write_sealed(path, Seal::Junit(command), text)
    }

    /// Cases that are all skipped would look like a pass, so they get one that is not.
    pub fn with_verdict(verdict: Verdict, mut cases: Vec<Case>) -> Vec<Case> {
        if verdict == Verdict::Incomplete && cases.iter().all(|case| case.verdict != verdict) {
            cases.push(Self::whole_run("nothing was checked"));
        }
        cases
    }

    /// An error that belongs to no one case.
    pub fn whole_run(reason: impl ToString) -> Case {
        Case {
            suite: "run".into(),
            class: "run".into(),
            name: "run".into(),
            verdict: Verdict::Incomplete,
            message: Some(reason.to_string()),
            details: None,
        }
    }
}

fn test_case(case: Case) -> TestCase {
    let mut status = match case.verdict {
        Verdict::Holds => TestCaseStatus::success(),
        Verdict::Violated => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Incomplete => TestCaseStatus::non_success(NonSuccessKind::Error),
        Verdict::NotApplicable => TestCaseStatus::skipped(),
    };
    case.message.into_iter().for_each(|message| _ = status.set_message(message));
    case.details.into_iter().for_each(|details| _ = status.set_description(details));
    let mut test = TestCase::new(case.name, status);
    test.set_classname(case.class);
    test
}
