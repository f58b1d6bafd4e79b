//! What `--out` adds to the traces: one page for people, and each trace in ITF.

use std::path::{Path, PathBuf};

use miette::Result;
use quorate_checker::{Counterexample, Report, RuleText, Section};
use quorate_harness::{Protocol, Story, Trace};
use quorate_spec::Rule;

use crate::{
    files,
    output::{Printer, command_line, count},
    saving::{Saving, Seal},
    traces,
};

pub fn meaning(protocol: &dyn Protocol, property: &str) -> String {
    protocol.about().property(property).map(|one| one.meaning.into()).unwrap_or_default()
}

/// Also writes the trace's ITF file.
pub fn counterexample(
    protocol: &dyn Protocol,
    trace: &Trace,
    story: Story,
    folder: &Path,
    saving: Saving,
) -> Result<Counterexample> {
    let name = traces::name(trace);
    // The page may be passed on, so it names no folder of the user's.
    let mut note =
        format!("To replay it: {}.", command_line(["quorate", "replay", &format!("{name}.json")]));
    match story.to_itf() {
        Some(itf) => {
            let path = folder.join("itf").join(name + ".itf.json");
            saving.write_unchanging(&path, &format!("{itf}\n"))?
        }
        None => {
            let shown = count(story.frames.len() - 1, "step");
            eprintln!("{name} is too long for an ITF file, and the report has its last {shown}.");
            note += &format!(" Only its last {shown} are shown.");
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
        [property].into_iter().chain(rules_at_stake(protocol, trace, &story).into_iter().map(text));
    Ok(Counterexample { story, rules: rules.collect(), note })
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

/// The HTML page of one command.
pub struct Page {
    path: PathBuf,
    command: &'static str,
    saving: Saving,
}

impl Page {
    /// Before the work, which may take hours.
    pub fn prepare(folder: &Path, command: &'static str, saving: Saving) -> Result<Self> {
        // Replaying a trace beside its search's report must not replace that report.
        let name = if command == "check" { "report" } else { command };
        let path = folder.join(name).with_extension("html");
        saving.require_sealed(&path, Seal::Html(command), None)?;
        files::make_folder(folder).map(|()| Self { path, command, saving })
    }

    /// Returns the page's path. The verdicts stand even if it cannot be saved.
    pub fn save(
        &self,
        printer: Printer,
        summary: Vec<String>,
        sections: Result<Vec<Section>>,
    ) -> Option<String> {
        let Self { path, command, saving } = self;
        let title = format!("quorate {command}");
        let html = sections.map(|sections| Report { title, summary, sections }.to_html());
        let saved = html.and_then(|html| saving.write_sealed(path, Seal::Html(command), html));
        saved.inspect_err(|error| eprintln!("The report is not saved. {error}")).ok()?;
        printer.line(format!("Report: {}", path.display()));
        Some(path.display().to_string())
    }
}
