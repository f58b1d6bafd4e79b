//! The verdict on one property, as `check` and `simulate` show it.

use std::{collections::BTreeSet, path::Path};

use quorate_checker::{Kind, Verdict};
use quorate_harness::{Instance, PropertyReport, Protocol, Story, Trace};
use serde::Serialize;

use crate::{junit, output::Printer, saving::Saving, traces, watchdog::Watchdog};

#[derive(Serialize)]
pub struct Judged {
    pub name: &'static str,
    pub kind: Kind,
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Where the trace is saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub story: Option<Story>,
    #[serde(skip)]
    pub found: Option<Trace>,
}

impl Judged {
    /// Saves the trace, if there is one, and tells its story if the limits leave room for that.
    pub fn new(
        report: PropertyReport,
        protocol: &'static dyn Protocol,
        (folder, saving): (&Path, Saving),
        watchdog: &mut Watchdog,
    ) -> Self {
        let PropertyReport { name, kind, verdict, reason, trace: found } = report;
        let trace = found.as_ref().and_then(|found| traces::save_or_warn(found, folder, saving));
        let story = found.clone().and_then(|found| {
            let told = watchdog.run(move |_| protocol.replay(&found));
            let told =
                told.inspect_err(|stop| eprintln!("The story of {name} is not told: {stop}."));
            Some(told.ok()?.expect("a trace replays on the model that gave it"))
        });
        Self { name, kind, verdict, reason, trace, story, found }
    }

    pub fn print_violation(&self, printer: Printer, most_steps: usize) {
        self.story.iter().for_each(|story| traces::print_story(printer, story, most_steps));
        self.trace.iter().for_each(|path| printer.line(format!("  {}", traces::replay_hint(path))));
    }

    pub fn junit(&self, protocol: &dyn Protocol, instance: &Instance) -> junit::Case {
        let violation = self.story.as_ref().and_then(|story| story.violation.clone());
        let mut details = vec![traces::settings_line(protocol, instance)];
        details.extend(self.story.iter().flat_map(|story| traces::story_lines(story, 60)));
        details.extend(self.trace.as_deref().map(traces::replay_hint));
        let message = self.reason.clone().or(violation);
        let case = Self::case(protocol, instance, self.name, self.verdict, message);
        junit::Case { details: Some(details.join("\n")), ..case }
    }

    pub fn case(
        protocol: &dyn Protocol,
        instance: &Instance,
        name: &str,
        verdict: Verdict,
        message: Option<String>,
    ) -> junit::Case {
        let class = format!("{}.{}.{}", instance.protocol, instance.stage, instance.scenario);
        let suite = traces::heading(protocol, instance);
        junit::Case { suite, class, name: name.into(), verdict, message, details: None }
    }
}

/// A line for each verdict and reason, the worst first. `word` names a verdict.
pub fn print_groups(printer: Printer, properties: &[Judged], word: impl Fn(Verdict) -> String) {
    let groups: BTreeSet<_> = properties.iter().map(|one| (one.verdict, &one.reason)).collect();
    for (verdict, reason) in groups.into_iter().rev() {
        let group = properties.iter().filter(|one| (one.verdict, &one.reason) == (verdict, reason));
        let names: Vec<_> = group.map(|one| one.name).collect();
        let reason = reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        printer.line(format!("  {}{reason}: {}", word(verdict), names.join(", ")));
    }
}
