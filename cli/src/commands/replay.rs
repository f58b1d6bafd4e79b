use std::path::PathBuf;

use miette::Result;
use quorate_checker::{Row, Section, Verdict};
use quorate_harness::{Protocol, Story, Trace};
use serde_json::json;

use crate::{
    logs,
    output::{Exit, Printer},
    report::{self, Page},
    saving::Saving,
    search_flags::RunLimits,
    traces,
    watchdog::Watchdog,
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
    #[command(flatten)]
    saving: Saving,
    #[command(flatten)]
    limits: RunLimits,
}

pub fn run(arguments: &'static Arguments, printer: Printer) -> Result<Exit> {
    let mut watchdog = arguments.limits.start()?;
    let prepare = |folder: &PathBuf| Page::prepare(folder, "replay", arguments.saving);
    let page = || arguments.out.as_ref().map(prepare).transpose();
    match &arguments.paths[..] {
        [path] if !path.is_dir() && !logs::is_log(path) => {
            match watchdog.run(|_| traces::read(path)) {
                Ok(read) => Ok(show_trace(arguments, read?, page()?, &mut watchdog, printer)),
                Err(stop) => Ok(printer.stopped(stop)),
            }
        }
        paths => {
            let page = page()?;
            let shown = watchdog.run(move |_| {
                let checked = logs::check(paths)?;
                let sections = || Ok(vec![checked.section()]);
                let page = page.and_then(|page| page.save(printer, Vec::new(), sections()));
                Ok(checked.print(printer, checked.doubt(), json!({"report": page})))
            });
            shown.unwrap_or_else(|stop| Ok(printer.stopped(stop)))
        }
    }
}

fn show_trace(
    Arguments { out, saving, .. }: &'static Arguments,
    (trace, protocol, story): (Trace, &'static dyn Protocol, Story),
    page: Option<Page>,
    watchdog: &mut Watchdog,
    printer: Printer,
) -> Exit {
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
    let mut document = json!({"verdict": verdict, "property": property, "model": model});
    if printer.json {
        document["story"] = json!(story);
    }
    let section = move |folder| {
        let Trace { model, property, .. } = &trace;
        traces::save(&trace, folder, *saving)?;
        let row = Row {
            name: property.clone(),
            verdict: verdict.to_string(),
            note: report::meaning(protocol, property),
            counterexample: Some(report::counterexample(protocol, &trace, story, folder, *saving)?),
        };
        let (title, notes) =
            (traces::heading(protocol, model), vec![traces::settings_line(protocol, model)]);
        Ok(vec![Section { title, verdict: verdict.to_string(), notes, rows: vec![row] }])
    };
    let saved = page.zip(out.as_deref()).and_then(|(page, folder)| {
        let saved = watchdog.run(move |_| page.save(printer, vec![conclusion], section(folder)));
        saved.inspect_err(|stop| eprintln!("The report is not saved: {stop}.")).ok()?
    });
    document["report"] = json!(saved);
    printer.document(document);
    verdict.into()
}
