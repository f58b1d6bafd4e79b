use std::path::{Path, PathBuf};

use miette::Result;
use quorate_checker::{Row, Section, Verdict};
use quorate_harness::{Derived, Finding, Method, Protocol, Trial};
use serde_json::{Value, json};

use crate::{
    model_flags::named_or_all,
    output::{Exit, Printer, count, plain},
    report::{self, Page},
    saving::Saving,
    search_flags::{SearchLimits, progress_bar},
    traces,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The protocol [default: all]
    protocol: Option<String>,
    /// Write an HTML report here, and the traces of searched findings, also in ITF
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    saving: Saving,
    #[command(flatten)]
    limits: SearchLimits,
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let protocols = named_or_all(arguments.protocol.as_deref())?;
    let (mut watchdog, saving) = (arguments.limits.start()?, arguments.saving);
    let out = arguments.out.as_deref().map(|folder| (folder, saving));
    let with_findings = |&protocol: &&'static dyn Protocol| {
        protocol.findings().into_iter().map(move |one| (protocol, one))
    };
    let findings: Vec<_> = protocols.iter().flat_map(with_findings).collect();
    let page = out.map(|(folder, _)| Page::prepare(folder, "findings", saving)).transpose()?;
    let (total, bar) = (findings.len(), progress_bar(findings.len(), &watchdog.limits));
    let (mut verdicts, mut rows, mut sections) = (Vec::new(), Vec::new(), Vec::new());
    for (protocol, finding) in findings {
        bar.set_message(finding.id);
        let derive = move |limits: &_| (finding.derive(protocol, limits), finding);
        let (derived, finding) = match watchdog.stop().map_or_else(|| watchdog.run(derive), Err) {
            Ok((derived, finding)) => (derived.map_err(plain)?, finding),
            Err(stop) => {
                bar.suspend(|| printer.note(format!("The rest are not derived: {stop}.")));
                verdicts.push(Verdict::Incomplete);
                break;
            }
        };
        bar.suspend(|| print_row(printer, protocol, &finding, &derived));
        rows.push(row_json(protocol, &finding, &derived, out)?);
        sections.extend(out.map(|out| section(protocol, &finding, &derived, out)));
        verdicts.push(derived.verdict());
        bar.inc(1);
    }
    drop(bar);
    let as_listed = verdicts.iter().filter(|verdict| **verdict == Verdict::Holds).count();
    let summary = vec![
        format!("{as_listed} of {} came out as listed.", count(total, "finding")),
        "They speak of the rules as modelled, not of any running network.".into(),
    ];
    printer.line(summary.join("\n"));
    let (verdict, sections) = (Verdict::of_all(verdicts), sections.into_iter().collect());
    let report = page.and_then(|page| page.save(printer, summary, sections));
    printer.document(
        json!({"as_listed": verdict == Verdict::Holds, "findings": rows, "report": report}),
    );
    Ok(verdict.into())
}

fn result(trial: &Trial) -> &'static str {
    match trial.verdict {
        Verdict::Violated => "shows",
        Verdict::Holds => "absent",
        Verdict::Incomplete | Verdict::NotApplicable => "incomplete",
    }
}

fn method(protocol: &dyn Protocol, finding: &Finding, derived: &Derived) -> String {
    let bounds = traces::settings_line(protocol, &derived.trials[0].instance);
    match &finding.method {
        Method::Scripted(_) => "scripted".into(),
        Method::Simulated { property, runs, .. } => {
            format!("simulated for {property}, in at most {runs} runs, with {bounds}")
        }
        Method::Searched { level, property, .. } => {
            format!("searched for {property} at the {level} level, with {bounds}")
        }
    }
}

fn section(
    protocol: &dyn Protocol,
    finding: &Finding,
    derived: &Derived,
    (folder, saving): (&Path, Saving),
) -> Result<Section> {
    let row = |trial: &Trial| {
        let told = |trace| {
            let story = protocol.replay(trace).map_err(plain)?;
            report::counterexample(protocol, trace, story, folder, saving)
        };
        Ok(Row {
            name: trial.instance.rules_label(protocol.about()),
            verdict: result(trial).into(),
            note: if trial.as_listed() { "" } else { "not as listed" }.into(),
            counterexample: trial.trace.as_ref().map(told).transpose()?,
        })
    };
    let verdict = match derived.verdict() {
        Verdict::Holds => "as listed",
        Verdict::Violated => "not as listed",
        Verdict::Incomplete | Verdict::NotApplicable => "incomplete",
    };
    Ok(Section {
        title: format!("{} {}", protocol.about().name, finding.id),
        verdict: verdict.into(),
        notes: vec![finding.fault.into(), method(protocol, finding, derived)],
        rows: derived.trials.iter().chain(&derived.mend_trials).map(row).collect::<Result<_>>()?,
    })
}

fn print_row(printer: Printer, protocol: &dyn Protocol, finding: &Finding, derived: &Derived) {
    printer.line(format!("{} {}: {}", protocol.about().name, finding.id, finding.fault));
    printer.line(format!("  {}", method(protocol, finding, derived)));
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
    out: Option<(&Path, Saving)>,
) -> Result<Value> {
    let trial = |trial: &Trial| {
        let saved = trial
            .trace
            .as_ref()
            .zip(out)
            .map(|(trace, (folder, saving))| traces::save(trace, folder, saving));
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
