use std::path::{Path, PathBuf};

use miette::Result;
use quorate_checker::{Row, Section, Verdict};
use quorate_harness::Trace;
use serde_json::json;

use crate::{
    logs,
    output::{Exit, Printer},
    report, traces,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A trace that `check`, `findings` or `simulate` wrote; or one network's logs, as .jsonl
    /// files or as folders that hold them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Write an HTML report here, and the trace, also in ITF
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let out = arguments.out.as_deref();
    match &arguments.paths[..] {
        [path] if !path.is_dir() && !logs::is_log(path) => replay_trace(path, out, printer),
        paths => {
            let checked = logs::check(paths)?;
            let page = out.and_then(|folder| {
                report::save(printer, folder, "replay", Vec::new(), Ok(vec![checked.section()]))
            });
            Ok(checked.print(printer, checked.doubt(), json!({"report": page})))
        }
    }
}

fn replay_trace(path: &Path, out: Option<&Path>, printer: Printer) -> Result<Exit> {
    let (trace, protocol, story) = traces::read(path)?;
    let Trace { model, property, .. } = &trace;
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
    let conclusion = match verdict {
        Verdict::Violated => format!("violated: the trace reproduces a violation of {property}"),
        _ => format!("incomplete: the trace runs to its end, and does not violate {property}"),
    };
    printer.line(format!("\n{conclusion}"));
    let section = |folder| {
        traces::save(&trace, folder)?;
        let row = Row {
            name: property.clone(),
            verdict: verdict.to_string(),
            note: report::meaning(protocol, property),
            counterexample: Some(report::counterexample(protocol, &trace, &story, folder)?),
        };
        let (title, notes) =
            (traces::heading(protocol, model), vec![traces::settings_line(protocol, model)]);
        Ok(vec![Section { title, verdict: verdict.to_string(), notes, rows: vec![row] }])
    };
    let page = out.and_then(|folder| {
        report::save(printer, folder, "replay", vec![conclusion], section(folder))
    });
    printer.document(
        json!({"verdict": verdict, "property": property, "model": model, "story": story, "report": page}),
    );
    Ok(verdict.into())
}
