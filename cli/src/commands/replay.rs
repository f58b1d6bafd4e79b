use std::path::{Path, PathBuf};

use miette::Result;
use quorate_checker::Verdict;
use quorate_harness::{SetupError, Trace};
use serde_json::json;

use crate::{
    files::TextFile,
    logs,
    output::{Exit, Printer},
    traces,
};

const TRACE_LIMIT_MIB: u64 = 256;

#[derive(clap::Args)]
pub struct Arguments {
    /// A trace that `check`, `findings` or `simulate` wrote; or one network's logs, as .jsonl
    /// files or as folders that hold them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    match &arguments.paths[..] {
        [path] if !path.is_dir() && !logs::is_log(path) => replay_trace(path, printer),
        paths => {
            let report = logs::check(paths)?;
            Ok(report.print(printer, report.doubt(), json!({})))
        }
    }
}

fn replay_trace(path: &Path, printer: Printer) -> Result<Exit> {
    let file = TextFile::read(path, TRACE_LIMIT_MIB)?;
    let mut trace: Trace = file.versioned_json("a trace", Trace::VERSION)?;
    let protocol =
        quorate_harness::protocol(&trace.model.protocol).map_err(|error| file.error(error))?;
    trace.model = trace.model.validated(protocol).map_err(|error| file.error(error))?;
    let Trace { model, property, .. } = &trace;
    let properties = || protocol.about().properties.iter().map(|property| property.name);
    if !properties().any(|name| name == property) {
        return Err(file.error(SetupError::unknown("property", property, properties())));
    }
    let story = protocol.replay(&trace).map_err(|error| file.error(error))?;

    printer.line(format!(
        "{} {} ({})",
        model.protocol,
        model.stage,
        model.rules_label(protocol.about())
    ));
    printer.line(format!("  {}\n", traces::settings_line(protocol, model)));
    traces::print_story(printer, &story, usize::MAX);
    // One run that breaks nothing does not show that anything holds.
    let verdict = if story.violation.is_some() { Verdict::Violated } else { Verdict::Incomplete };
    printer.line(match verdict {
        Verdict::Violated => format!("\nviolated: the trace reproduces a violation of {property}"),
        _ => format!("\nincomplete: the trace runs to its end, and does not violate {property}"),
    });
    printer.document(
        json!({"verdict": verdict, "property": property, "model": model, "story": story}),
    );
    Ok(verdict.into())
}
