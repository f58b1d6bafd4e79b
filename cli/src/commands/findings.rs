use std::path::{Path, PathBuf};

use miette::Result;
use quorate_checker::Verdict;
use quorate_harness::{Derived, Finding, Method, Protocol, Trial};
use serde_json::{Value, json};

use crate::{
    model_flags::named_or_all,
    output::{Exit, Printer, count, plain},
    search_flags::{SearchLimits, progress_bar},
    traces,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The protocol [default: all]
    protocol: Option<String>,
    /// Write the traces of searched findings here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    limits: SearchLimits,
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let protocols = named_or_all(arguments.protocol.as_deref())?;
    let limits = arguments.limits.start()?;
    let with_findings = |&protocol: &&'static dyn Protocol| {
        protocol.findings().into_iter().map(move |one| (protocol, one))
    };
    let findings: Vec<_> = protocols.iter().flat_map(with_findings).collect();
    let bar = progress_bar(findings.len(), &limits);
    let (mut verdicts, mut rows) = (Vec::new(), Vec::new());
    for (protocol, finding) in &findings {
        bar.set_message(finding.id);
        let derived = finding.derive(*protocol, &limits).map_err(plain)?;
        bar.suspend(|| print_row(printer, *protocol, finding, &derived));
        rows.push(row_json(*protocol, finding, &derived, arguments.out.as_deref())?);
        verdicts.push(derived.verdict());
        bar.inc(1);
    }
    drop(bar);
    let as_listed = verdicts.iter().filter(|verdict| **verdict == Verdict::Holds).count();
    printer.line(format!("{as_listed} of {} came out as listed.", count(rows.len(), "finding")));
    printer.line("They speak of the rules as modelled, not of any running network.");
    let verdict = Verdict::of_all(verdicts);
    printer.document(json!({"as_listed": verdict == Verdict::Holds, "findings": rows}));
    Ok(verdict.into())
}

fn result(trial: &Trial) -> &'static str {
    match trial.verdict {
        Verdict::Violated => "shows",
        Verdict::Holds => "absent",
        Verdict::Incomplete | Verdict::NotApplicable => "incomplete",
    }
}

fn print_row(printer: Printer, protocol: &dyn Protocol, finding: &Finding, derived: &Derived) {
    printer.line(format!("{} {}: {}", protocol.about().name, finding.id, finding.fault));
    printer.line(match &finding.method {
        Method::Scripted(_) => "  scripted".into(),
        Method::Simulated { property, runs, .. } => {
            let bounds = traces::settings_line(protocol, &derived.trials[0].instance);
            format!("  simulated for {property}, in at most {runs} runs, with {bounds}")
        }
        Method::Searched { level, property, .. } => {
            let bounds = traces::settings_line(protocol, &derived.trials[0].instance);
            format!("  searched for {property} at the {level} level, with {bounds}")
        }
    });
    let cell = |trial: &Trial| {
        let surprise = if trial.as_listed() { "" } else { " (NOT AS LISTED)" };
        format!("{}: {}{surprise}", trial.instance.rules_label(protocol.about()), result(trial))
    };
    let cells: Vec<_> = derived.trials.iter().chain(&derived.mend_trials).map(cell).collect();
    printer.line(format!("  {}\n", cells.join(" | ")));
}

fn row_json(
    protocol: &dyn Protocol,
    finding: &Finding,
    derived: &Derived,
    out: Option<&Path>,
) -> Result<Value> {
    let trial = |trial: &Trial| {
        let saved =
            trial.trace.as_ref().zip(out).map(|(trace, folder)| traces::save(trace, folder));
        Ok(json!({
            "rules": trial.instance.rules_label(protocol.about()),
            "result": result(trial),
            "as_listed": trial.as_listed(),
            "trace": saved.transpose()?.map(|path| path.display().to_string()),
        }))
    };
    let method = match &finding.method {
        Method::Scripted(_) => json!({"kind": "scripted"}),
        Method::Simulated { property, runs, .. } => {
            json!({"kind": "simulated", "runs": runs, "property": property, "settings": derived.trials[0].instance.settings})
        }
        Method::Searched { level, property, .. } => {
            let settings = &derived.trials[0].instance.settings;
            json!({"kind": "searched", "level": level, "property": property, "settings": settings})
        }
    };
    Ok(json!({
        "protocol": protocol.about().name,
        "id": finding.id,
        "fault": finding.fault,
        "method": method,
        "mend": finding.mend.map(|(switch, on)| json!({"switch": switch, "on": on})),
        "trials": derived.trials.iter().chain(&derived.mend_trials).map(trial).collect::<Result<Value>>()?,
    }))
}
