//! What `--out` adds to the traces: one page for people, and each trace in ITF.

use std::path::Path;

use miette::Result;
use quorate_checker::{Counterexample, Report, RuleText, Section};
use quorate_harness::{Protocol, Story, Trace};
use quorate_spec::Rule;

use crate::{
    files,
    output::{Printer, command_line},
    traces,
};

pub fn meaning(protocol: &dyn Protocol, property: &str) -> String {
    let found = protocol.about().properties.iter().find(|one| one.name == property);
    found.map(|one| one.meaning.into()).unwrap_or_default()
}

/// Also writes the trace's ITF file.
pub fn counterexample(
    protocol: &dyn Protocol,
    trace: &Trace,
    story: &Story,
    folder: &Path,
) -> Result<Counterexample> {
    let name = traces::name(trace);
    // The page may be passed on, so it names no folder of the user's.
    let mut note =
        format!("To replay it: {}.", command_line(["quorate", "replay", &format!("{name}.json")]));
    match story.to_itf() {
        Some(itf) => {
            files::write(&folder.join("itf").join(name + ".itf.json"), format!("{itf}\n"))?
        }
        None => {
            let limit = Story::MOST_PICTURED;
            eprintln!("{name} has more than {limit} steps, and so gets no ITF file.");
            note += &format!(" Only its last {limit} steps are shown.");
        }
    }
    let property = RuleText {
        title: format!("The property {}", trace.property),
        text: meaning(protocol, &trace.property),
    };
    let text = |rule: &Rule| RuleText {
        title: format!("{} {}", rule.id, rule.title),
        text: rule.text.into(),
    };
    let rules =
        [property].into_iter().chain(rules_at_stake(protocol, trace, story).into_iter().map(text));
    Ok(Counterexample { story: story.clone(), rules: rules.collect(), note })
}

/// Those that the violation cites, or else those of its finding, or else those of its property.
fn rules_at_stake(protocol: &dyn Protocol, trace: &Trace, story: &Story) -> Vec<&'static Rule> {
    let violation = story.violation.as_deref().unwrap_or_default();
    let words: Vec<_> = violation.split(|one: char| !one.is_alphanumeric() && one != '-').collect();
    let rests_on = |rule: &Rule, kind, name: &str| {
        rule.evidence.iter().any(|one| (one.kind, one.name) == (kind, name))
    };
    let tests: [&dyn Fn(&&Rule) -> bool; 3] = [
        &|rule| words.contains(&rule.id),
        &|rule| rests_on(rule, "finding", &trace.model.scenario),
        &|rule| rests_on(rule, "property", &trace.property),
    ];
    let chosen = tests.map(|test| protocol.about().rules.iter().filter(test).collect::<Vec<_>>());
    chosen.into_iter().find(|rules| !rules.is_empty()).unwrap_or_default()
}

/// Returns the page's path. The verdicts may have taken hours, so they stand even without it.
pub fn save(
    printer: Printer,
    folder: &Path,
    command: &str,
    summary: Vec<String>,
    sections: Result<Vec<Section>>,
) -> Option<String> {
    // Replaying a trace beside its search's report must not replace that report.
    let path =
        folder.join(if command == "check" { "report" } else { command }).with_extension("html");
    let report =
        sections.map(|sections| Report { title: format!("quorate {command}"), summary, sections });
    let saved = report.and_then(|report| files::write(&path, report.to_html()));
    saved.inspect_err(|error| eprintln!("The report is not saved. {error}")).ok()?;
    printer.line(format!("Report: {}", path.display()));
    Some(path.display().to_string())
}
