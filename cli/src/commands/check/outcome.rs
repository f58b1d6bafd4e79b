//! The result of one scenario.

use std::{collections::BTreeSet, path::Path, sync::atomic::Ordering::Relaxed, time::Instant};

use miette::Result;
use quorate_checker::{Row, Section, Verdict};
use quorate_harness::{Checked, Instance, Protocol, Search};
use serde::Serialize;

use super::plan::Selected;
use crate::{
    output::{Printer, count},
    report,
    saving::Saving,
    traces,
    verdicts::{self, Judged},
    watchdog::Watchdog,
};

#[derive(Serialize)]
pub struct Outcome {
    #[serde(skip)]
    pub protocol: &'static dyn Protocol,
    #[serde(flatten)]
    pub instance: Instance,
    /// The named settings and switches that the search does not read.
    pub unread: Vec<String>,
    #[serde(skip)]
    pub read: BTreeSet<String>,
    pub verdict: Verdict,
    states: u64,
    transitions: u64,
    pub collision_odds: f64,
    seconds: f64,
    pub properties: Vec<Judged>,
}

fn search_within_limits(search: Search, watchdog: &mut Watchdog) -> (Checked, Option<Search>) {
    if let Some(stop) = watchdog.stop() {
        return (search.stopped(stop), None);
    }
    let mut unfinished = search.stopped(quorate_checker::Stop::Time);
    watchdog.limits.progress.store(0, Relaxed);
    watchdog.run(move |limits| (search.run(limits), Some(search))).unwrap_or_else(|stop| {
        let open =
            unfinished.properties.iter_mut().filter(|one| one.verdict == Verdict::Incomplete);
        open.for_each(|one| one.reason = Some(stop.to_string()));
        (Checked { states: watchdog.limits.progress.load(Relaxed), ..unfinished }, None)
    })
}

impl Outcome {
    pub fn new(
        Selected { protocol, instance, unread, read }: Selected,
        search: Search,
        traces: (&Path, Saving),
        watchdog: &mut Watchdog,
    ) -> Self {
        let started = Instant::now();
        let (checked, search) = search_within_limits(search, watchdog);
        let outcome = Self {
            protocol,
            instance,
            unread,
            read,
            verdict: checked.verdict(),
            states: checked.states,
            transitions: checked.transitions,
            collision_odds: checked.collision_odds(),
            seconds: started.elapsed().as_secs_f64(),
            properties: (checked.properties.into_iter())
                .map(|report| Judged::new(report, protocol, traces, watchdog))
                .collect(),
        };
        // Freeing a model's tables can take seconds, which a process that is about to end saves.
        match watchdog.stop() {
            Some(_) => std::mem::forget(search),
            None => _ = watchdog.run(move |_| drop(search)),
        }
        outcome
    }

    pub fn print(&self, printer: Printer) {
        let Self { protocol, instance, verdict, states, seconds, properties, .. } = self;
        let (heading, states) = (traces::heading(*protocol, instance), count(*states, "state"));
        printer.line(format!("{heading}: {verdict}, {states}, {seconds:.1} s"));
        printer.line(format!("  {}", traces::settings_line(*protocol, instance)));
        if !self.unread.is_empty() {
            printer.line(format!("  not read here: {}", self.unread.join(", ")));
        }
        if properties.len() > 1 || properties.iter().any(|one| one.reason.is_some()) {
            verdicts::print_groups(printer, properties, |verdict| verdict.to_string());
        }
    }

    pub fn into_section(self, folder: &Path, saving: Saving) -> Result<Section> {
        let Self { protocol, instance, verdict, states, properties, unread, .. } = self;
        let row = |one: Judged| {
            let found = one.found.zip(one.story).map(|(trace, story)| {
                report::counterexample(protocol, &trace, story, folder, saving)
            });
            Ok(Row {
                name: one.name.into(),
                verdict: one.verdict.to_string(),
                note: one.reason.unwrap_or_else(|| report::meaning(protocol, one.name)),
                counterexample: found.transpose()?,
            })
        };
        let bounds = traces::settings_line(protocol, &instance);
        let mut notes = vec![format!("{bounds}; {}", count(states, "state"))];
        notes.extend((!unread.is_empty()).then(|| format!("Not read here: {}", unread.join(", "))));
        Ok(Section {
            title: traces::heading(protocol, &instance),
            verdict: verdict.to_string(),
            notes,
            rows: properties.into_iter().map(row).collect::<Result<_>>()?,
        })
    }
}
