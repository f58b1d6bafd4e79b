use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

use miette::{Result, bail, miette};
use quorate_checker::{Limits, Verdict};
use quorate_conformance::{
    SCHEMA_FILE, VectorFile,
    runner::{CaseReport, Pattern, Report, Runner, Status, Trial},
    standard_vectors,
};
use quorate_harness::SetupError;
use serde_json::json;

use crate::{
    files::TextFile,
    junit::{self, Junit},
    output::{Exit, Printer, count, plain},
    saving::Saving,
    search_flags::{parse_time, progress_bar, stop_on_interrupt},
};

const VECTORS_LIMIT_MIB: u64 = 256;
const LIST_LIMIT_MIB: u64 = 1;
/// Later failures get a line each, as one bug tends to fail many cases.
const FAILURES_IN_FULL: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only this protocol's cases
    #[arg(long, value_name = "NAME")]
    protocol: Option<String>,
    /// Run only this rule set's cases
    #[arg(long, value_name = "NAME")]
    rules: Option<String>,
    /// Run only the cases whose id, or protocol/rules/id, matches
    #[arg(long, value_name = "GLOB")]
    filter: Option<Pattern>,
    /// Run the step cases and the kernel cases, and judge only what the node signs and finalises
    #[arg(long)]
    safety_only: bool,
    /// Read vectors from this folder [default: those built in]
    #[arg(long, value_name = "DIR")]
    vectors: Option<PathBuf>,
    /// A glob on each line, for the cases that are known to fail
    #[arg(long, value_name = "FILE")]
    expected_failures: Option<PathBuf>,
    #[command(flatten)]
    junit: Junit,
    #[command(flatten)]
    saving: Saving,
    /// How long the adapter may take over one answer
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_time)]
    timeout: Duration,
    /// The adapter, after `--`
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let files =
        arguments.vectors.as_deref().map_or_else(|| Ok(standard_vectors()), read_vectors)?;
    let all = Trial::all(&files);
    let expected_failures =
        arguments.expected_failures.as_deref().map(|path| read_list(path, &all));
    let expected_failures = expected_failures.transpose()?.unwrap_or_default();
    let trials = select(arguments, all)?;
    arguments.junit.prepare(arguments.saving, "conform")?;

    let limits = Limits::default();
    stop_on_interrupt(&limits)?;
    let runner = Runner {
        command: &arguments.command,
        timeout: arguments.timeout,
        expected_failures: &expected_failures,
        is_safety_only: arguments.safety_only,
        interrupted: &limits.interrupted,
        rerun: &|trial| rerun(arguments, trial),
    };
    let bar = progress_bar(trials.len(), &limits);
    let mut failures =
        FailurePrinter { printer, alone: trials.len() == 1, printed: 0, quoted: BTreeSet::new() };
    let report = runner.run(&trials, |case| {
        if matches!(case.status, Status::Failed | Status::UnexpectedPass) {
            bar.suspend(|| failures.print(case));
        }
        bar.inc(1);
    });
    drop(bar);
    let report = report.map_err(|cause| {
        miette!("`{}` cannot be started: {cause}", arguments.command[0].display())
    })?;

    arguments.junit.save(arguments.saving, "conform", || {
        let problem = report.problem.as_deref().or(report.interrupted.then_some("interrupted"));
        report.cases.iter().map(junit_case).chain(problem.map(Junit::whole_run)).collect()
    })?;
    let (exit, verdict) = match (report.failed(), report.interrupted) {
        (true, _) => (Exit::Violated, "failed"),
        (false, true) => (Exit::Incomplete, "incomplete"),
        (false, false) => (Exit::Holds, "passed"),
    };
    print_summary(printer, &report, verdict);
    let mut document = json!(report);
    (document["verdict"], document["counts"]) = (verdict.into(), json!(report.counts()));
    printer.document(document);
    Ok(exit)
}

/// Each basis is a suite, and each protocol with a rule set is a class.
fn junit_case(case: &CaseReport) -> junit::Case {
    let (verdict, message) = match case.status {
        Status::Passed => (Verdict::Holds, None),
        Status::Failed => (Verdict::Violated, case.failure.as_ref().map(|one| one.message.clone())),
        Status::UnexpectedPass => {
            (Verdict::Violated, Some("passed, but is listed as an expected failure".into()))
        }
        Status::Skipped => {
            (Verdict::NotApplicable, case.lacks.as_ref().map(|one| format!("needs {one}")))
        }
        Status::ExpectedFailure => (Verdict::NotApplicable, Some("failed as expected".into())),
    };
    junit::Case {
        suite: case.basis.to_string(),
        class: case.name.split('/').take(2).collect::<Vec<_>>().join("."),
        name: case.name.clone(),
        verdict,
        message,
        details: case.failure.as_ref().map(ToString::to_string),
    }
}

fn read_vectors(folder: &Path) -> Result<Vec<VectorFile>> {
    let mut files = Vec::new();
    let mut ids = BTreeSet::new();
    let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    }) {
        let path = entry.map_err(plain)?.into_path();
        if path.extension().is_some_and(|one| one.eq_ignore_ascii_case("json"))
            && !path.ends_with(SCHEMA_FILE)
        {
            let text = TextFile::read(&path, VECTORS_LIMIT_MIB)?;
            let file: VectorFile = text.versioned_json("a vector file", VectorFile::VERSION)?;
            file.validate().map_err(|cause| text.error(cause))?;
            if let Some(twice) =
                Trial::all(std::slice::from_ref(&file)).iter().find(|one| !ids.insert(one.name()))
            {
                return Err(text.error(format!("case `{}` appears twice", twice.name())));
            }
            files.push(file);
        }
    }
    if files.is_empty() {
        bail!("{}: no vector file (*.json) is in there", folder.display());
    }
    Ok(files)
}

fn read_list(path: &Path, trials: &[Trial]) -> Result<Vec<Pattern>> {
    let file = TextFile::read_maybe_empty(path, LIST_LIMIT_MIB)?;
    Pattern::read_list(&file.text, trials)
        .map_err(|(offset, cause)| file.error_at(offset..usize::MAX, cause))
}

fn select<'a>(arguments: &Arguments, mut trials: Vec<Trial<'a>>) -> Result<Vec<Trial<'a>>> {
    let mut narrow = |kind, wanted: &Option<String>, name: fn(&Trial<'a>) -> &'a str| {
        let Some(wanted) = wanted else { return Ok(()) };
        let known: BTreeSet<_> = trials.iter().map(name).collect();
        trials.retain(|trial| name(trial) == wanted);
        if trials.is_empty() {
            Err(plain(SetupError::unknown(kind, wanted, known)))
        } else {
            Ok(())
        }
    };
    narrow("protocol", &arguments.protocol, |trial| &trial.file.protocol)?;
    narrow("rule set", &arguments.rules, |trial| trial.rules)?;
    trials.retain(|trial| arguments.filter.as_ref().is_none_or(|filter| filter.matches(trial)));
    trials.retain(|trial| !arguments.safety_only || trial.bears_on_safety());
    Ok(trials)
}

fn rerun(arguments: &Arguments, trial: &Trial) -> String {
    let pattern = trial.pattern();
    let selection = [
        "quorate",
        "conform",
        "--protocol",
        &trial.file.protocol,
        "--rules",
        trial.rules,
        "--filter",
        &pattern,
    ];
    let mut words: Vec<OsString> = selection.map(OsString::from).into();
    words.extend(arguments.vectors.iter().flat_map(|folder| ["--vectors".into(), folder.into()]));
    words.extend(arguments.safety_only.then(|| "--safety-only".into()));
    words.push("--".into());
    words.extend_from_slice(&arguments.command);
    crate::output::command_line(words)
}

/// Keeps a long list of failures readable.
struct FailurePrinter {
    printer: Printer,
    /// A case that runs alone is being debugged, so it shows its earlier steps too.
    alone: bool,
    printed: usize,
    quoted: BTreeSet<String>,
}

impl FailurePrinter {
    fn print(&mut self, case: &CaseReport) {
        let CaseReport { name, basis, purpose, .. } = case;
        let Some(mut failure) = case.failure.clone() else {
            return self
                .printer
                .line(format!("UNEXPECTED PASS {name}: remove it from the expected failures"));
        };
        self.printed += 1;
        if self.printed > FAILURES_IN_FULL {
            return self.printer.line(format!("FAILED {name} [{basis}]: {}", failure.message));
        }
        failure.history.retain(|_| self.alone);
        for rule in failure.rules.iter_mut().filter(|rule| !self.quoted.insert(rule.to_string())) {
            *rule = format!("{} (quoted above)", rule.lines().next().unwrap_or_default());
        }
        let details = failure.to_string().replace('\n', "\n  ");
        self.printer.line(format!("FAILED {name} [{basis}]\n  {purpose}\n  {details}\n"));
    }
}

fn print_summary(printer: Printer, report: &Report, verdict: &str) {
    report
        .adapter
        .iter()
        .for_each(|name| printer.line(format!("adapter: {}", name.escape_debug())));
    for (basis, counts) in report.counts() {
        let counted = counts.iter().map(|(status, count)| match status {
            Status::Passed => format!("{count} passed"),
            Status::Failed => format!("{count} failed"),
            Status::Skipped => format!("{count} skipped"),
            Status::ExpectedFailure => format!("{count} failed as expected"),
            Status::UnexpectedPass => format!("{count} passed unexpectedly"),
        });
        printer.line(format!("{basis} cases: {}", counted.collect::<Vec<_>>().join(", ")));
    }
    let mut lacking = BTreeMap::<_, usize>::new();
    report
        .cases
        .iter()
        .flat_map(|case| &case.lacks)
        .for_each(|lacks| *lacking.entry(lacks).or_default() += 1);
    lacking
        .iter()
        .for_each(|(lacks, count)| printer.line(format!("skipped for lack of {lacks}: {count}")));
    if report.unknown_digests > 0 {
        let digests = count(report.unknown_digests, "unknown digest");
        printer.line(format!("not judged: {digests}, such as of blocks that the cases do not sign; `fuzz` judges those"));
    }
    let why = report.problem.as_deref().or(report.interrupted.then_some("interrupted"));
    printer.line(why.map_or(verdict.into(), |why| format!("{verdict}: {why}")));
}
