//! The result of one protocol's proof.

use std::{collections::BTreeMap, fmt, path::Path, time::Instant};

use miette::Result;
use quorate_harness::Story;
use quorate_prover::{Goal, Obligation, Solver, SolverError};
use serde::Serialize;

use super::{Job, refute::violation};
use crate::{
    output::{Printer, count, plain},
    saving::Saving,
    traces,
    verdicts::Judged,
    watchdog::Watchdog,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Proved,
    NotProved,
    Violated,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["proved", "not-proved", "violated"][*self as usize])
    }
}

#[derive(Serialize)]
pub struct Outcome {
    protocol: String,
    rules: String,
    #[serde(skip)]
    rules_label: String,
    switches: BTreeMap<String, bool>,
    verdict: Verdict,
    assumptions: Vec<&'static str>,
    obligations: usize,
    witnesses: usize,
    seconds: f64,
    pub properties: Vec<Claim>,
}

#[derive(Serialize)]
pub struct Claim {
    name: &'static str,
    meaning: &'static str,
    pub verdict: Verdict,
    /// The obligations that it rests on, and that were not met.
    open: Vec<Open>,
    /// If no run is found: a small state in which the first of those fails, before its step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    state: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    story: Option<Story>,
}

#[derive(Clone, Serialize)]
struct Open {
    obligation: String,
    reason: String,
    sentence: &'static str,
    /// Otherwise it is undecided.
    is_false: bool,
    #[serde(skip)]
    source: Obligation,
}

/// `None` if the obligation is met.
fn attempt(
    obligation: &Obligation,
    solver: Solver,
    watchdog: &mut Watchdog,
) -> Result<Option<Open>> {
    let (Obligation { goal, subject, sentence, .. }, own) = (obligation, obligation.clone());
    let decide = move |_: &_| solver.is_satisfiable(&own.formulas);
    let (reason, is_false) = match watchdog.stop().map_or_else(|| watchdog.run(decide), Err) {
        Ok(Ok(is_satisfiable)) if is_satisfiable == (*goal == Goal::Witness) => return Ok(None),
        Ok(Ok(_)) => {
            let reason = match goal {
                Goal::Lemma => format!("the lemma `{subject}` is false"),
                Goal::Start => format!("the conjunct `{subject}` is false at the start"),
                Goal::Step(step) => {
                    format!("the step `{step}` does not keep the conjunct `{subject}`")
                }
                Goal::Property => format!("the invariant does not imply `{subject}`"),
                Goal::Witness => format!("the witness `{subject}` cannot be reached"),
            };
            (reason, true)
        }
        Ok(Err(error @ SolverError::NotRun(..))) => return Err(plain(error)),
        Ok(Err(error)) => (format!("`{}` is undecided: {error}", obligation.name()), false),
        Err(stop) => (format!("`{}` is undecided: {stop}", obligation.name()), false),
    };
    Ok(Some(Open {
        obligation: obligation.name(),
        reason,
        sentence,
        is_false,
        source: obligation.clone(),
    }))
}

impl Outcome {
    pub(super) fn new(
        job: Job,
        solver: Solver,
        traces: (&Path, Saving),
        watchdog: &mut Watchdog,
    ) -> Result<Self> {
        let (started, obligations, mut all_open) = (Instant::now(), job.obligations(), Vec::new());
        for obligation in &obligations {
            all_open.extend(attempt(obligation, solver, watchdog)?);
        }
        let Job { protocol, instance, proof } = job;
        let mut properties = Vec::new();
        for property in &proof.properties {
            let (name, model) = (property.name, instance.clone());
            let open: Vec<_> =
                all_open.iter().filter(|one| one.source.serves.contains(&name)).cloned().collect();
            let found = (!open.is_empty() && watchdog.stop().is_none()).then(|| {
                watchdog.run(move |limits| violation(protocol, &model, name, limits)).ok()?
            });
            let (trace, story) =
                match found.flatten().map(|report| Judged::new(report, protocol, traces, watchdog))
                {
                    Some(Judged { trace, story, .. }) => (trace, story),
                    None => (None, None),
                };
            let verdict = match story {
                Some(_) => Verdict::Violated,
                None if open.is_empty() => Verdict::Proved,
                None => Verdict::NotProved,
            };
            let failed = open.first().filter(|first| first.is_false && story.is_none());
            let state = failed
                .map(|first| first.source.clone())
                .and_then(|own| watchdog.run(move |_| own.counterexample()).ok()?);
            let state = state.map(|state| state.0).unwrap_or_default();
            properties.push(Claim {
                name,
                meaning: property.sentence,
                verdict,
                open,
                state,
                trace,
                story,
            });
        }
        let witnesses = obligations.iter().filter(|one| one.goal == Goal::Witness).count();
        Ok(Self {
            rules_label: instance.rules_label(protocol.about()),
            protocol: instance.protocol,
            rules: instance.rules,
            switches: instance.switches,
            verdict: properties.iter().map(|one| one.verdict).max().expect("a job has a property"),
            assumptions: proof.assumptions,
            obligations: obligations.len() - witnesses,
            witnesses,
            seconds: started.elapsed().as_secs_f64(),
            properties,
        })
    }

    pub fn print(&self, printer: Printer) {
        let Self { protocol, rules_label, verdict, witnesses, seconds, .. } = self;
        let obligations = count(self.obligations, "obligation");
        printer.line(format!("{protocol} ({rules_label}): {verdict}, {obligations}, {witnesses} witnesses, {seconds:.1} s"));
        self.properties.iter().for_each(|claim| claim.print(printer));
        printer.line(format!("  It assumes:\n  - {}\n", self.assumptions.join("\n  - ")));
    }
}

impl Claim {
    fn print(&self, printer: Printer) {
        printer.line(format!("  {}: {}. {}", self.verdict, self.name, self.meaning));
        let Some((Open { reason, sentence, .. }, others)) = self.open.split_first() else {
            return;
        };
        printer.line(format!("    The proof fails, as {reason}: {sentence}"));
        if let Some(story) = &self.story {
            printer.line(format!("    {}", traces::story_lines(story, 60).join("\n    ")));
            return self
                .trace
                .iter()
                .for_each(|path| printer.line(format!("    {}", traces::replay_hint(path))));
        }
        if !self.state.is_empty() {
            printer.line(format!(
                "    It fails in this state, which no run need reach:\n      {}",
                self.state.join("\n      ")
            ));
        }
        if !others.is_empty() {
            printer.line(format!(
                "    --json lists {} that failed.",
                count(others.len(), "more obligation")
            ));
        }
    }
}
