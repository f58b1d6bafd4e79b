mod outcome;
mod plan;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use miette::Result;
use quorate_checker::{Engine, Verdict};
use quorate_harness::{CheckOptions, Choice, Instance, Reader, Stage};
use serde_json::json;

use self::{
    outcome::Outcome,
    plan::{LeftOut, Plan},
};
use crate::{
    junit::Junit,
    model_flags::{ModelFlags, partly_read},
    output::{Exit, Printer, count},
    report::Page,
    saving::Saving,
    search_flags::{SearchLimits, progress_bar},
    traces,
    verdicts::Judged,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The protocol [default: all]
    protocol: Option<String>,
    /// Check one level: the abstract system, or real machines [default: both]
    #[arg(long, value_parser = ["spec", "core"])]
    level: Option<String>,
    /// Check this property alone
    #[arg(long, value_name = "NAME")]
    property: Option<String>,
    /// Turn off every reduction
    #[arg(long)]
    no_symmetry: bool,
    /// Whose safety search to run. stateright's is slower, and gives a second opinion
    #[arg(long, value_name = "NAME", default_value = "quorate", value_parser = ["quorate", "stateright"])]
    engine: String,
    /// Also search the largest bounds that the docs claim, which takes minutes
    #[arg(long, conflicts_with_all = ["scenario", "set", "only"])]
    deep: bool,
    /// Write an HTML report here, and each trace, also in ITF [default: traces alone, in quorate-out]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    junit: Junit,
    #[command(flatten)]
    saving: Saving,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    limits: SearchLimits,
}

pub fn run(arguments: &'static Arguments, printer: Printer) -> Result<Exit> {
    let Arguments { out, junit, saving, .. } = arguments;
    let mut watchdog = arguments.limits.start()?;
    junit.prepare(*saving, "check")?;
    let engine =
        if arguments.engine == "stateright" { Engine::Stateright } else { Engine::Quorate };
    let planned = watchdog.run(move |limits| {
        let (property, symmetry) = (arguments.property.clone(), !arguments.no_symmetry);
        Plan::new(arguments, &CheckOptions { property, symmetry, engine, limits: limits.clone() })
    });
    let Plan { choice, jobs, left_out, read_by } = match planned {
        Ok(plan) => plan?,
        Err(stop) => {
            junit.save(*saving, "check", || vec![Junit::whole_run(stop)])?;
            return Ok(printer.stopped(stop));
        }
    };
    let page = out.as_deref().map(|folder| Page::prepare(folder, "check", *saving)).transpose()?;
    let folder = out.as_deref().unwrap_or(Path::new(traces::DEFAULT_FOLDER));

    let (bar, mut outcomes) = (progress_bar(jobs.len(), &watchdog.limits), Vec::new());
    for (selected, search) in jobs {
        let Instance { protocol, stage, scenario, .. } = &selected.instance;
        bar.set_message(format!("{protocol} {stage} {scenario}"));
        let outcome = Outcome::new(selected, search, (folder, *saving), &mut watchdog);
        bar.suspend(|| outcome.print(printer));
        outcomes.push(outcome);
        bar.inc(1);
    }
    drop(bar);

    note_left_out(printer, &choice, &left_out);
    if !watchdog.has_given_up() {
        note_proofs(printer, &outcomes, &left_out);
    }
    print_stories(printer, &outcomes);
    let unjudged: BTreeSet<_> = left_out.iter().flat_map(|one| one.unjudged(&outcomes)).collect();
    let verdict = match Verdict::of_all(outcomes.iter().map(|outcome| outcome.verdict)) {
        Verdict::Holds if !unjudged.is_empty() => Verdict::Incomplete,
        Verdict::NotApplicable => Verdict::Incomplete,
        verdict => verdict,
    };
    let mut summary: Vec<_> = partly_read(&read_by).chain(never_applicable(&outcomes)).collect();
    summary.extend(never_read(&outcomes));
    if !left_out.is_empty() {
        summary.push(format!("not searched: {}", count(left_out.len(), "scenario")));
    }
    summary.extend(conclusion(verdict, &outcomes, &unjudged));
    printer.line(format!("\n{}", summary.join("\n")));
    let saved = junit.save(*saving, "check", || cases(verdict, &outcomes, &left_out));
    let exit = Junit::exit(saved, verdict);
    let mut document = json!({
        "verdict": verdict,
        "engine": engine,
        "results": outcomes,
        "too_large": left_out.iter().map(|one| &one.selected.instance).collect::<Vec<_>>(),
        "no_verdict": unjudged,
        "read_by": read_by,
    });
    let sections = outcomes.into_iter().map(|outcome| outcome.into_section(folder, *saving));
    document["report"] =
        json!(page.and_then(|page| page.save(printer, summary, sections.collect())));
    printer.document(document);
    Ok(exit)
}

/// Says for each level what is left out, and what would run it.
fn note_left_out(printer: Printer, choice: &Choice, left_out: &[LeftOut]) {
    let level = |one: &LeftOut| (one.selected.protocol.about().name, one.selected.instance.stage);
    for group in left_out.chunk_by(|one, other| level(one) == level(other)) {
        let ((name, stage), protocol) = (level(&group[0]), group[0].selected.protocol);
        let scenarios: Vec<_> = group.iter().map(|one| &*one.selected.instance.scenario).collect();
        let mut note = format!(
            "\nNot searched, as these settings are too large for the {stage} level of {name}: {}.",
            scenarios.join(", ")
        );
        let forcing: BTreeSet<_> = group.iter().filter_map(|one| one.forced_by.as_ref()).collect();
        note.extend(forcing.iter().map(|flags| format!("\n`{flags}` searches anyway.")));
        let choice = Choice { only: None, ..choice.clone() };
        let simulations = choice.instances(protocol, Stage::Simulation).unwrap_or_default();
        let reads_all = |instance| choice.read_by(&[Reader::of(protocol, instance)]).is_ok();
        if simulations.first().is_some_and(reads_all) {
            note += &format!("\n`quorate simulate {name}` runs real machines at this size.");
        }
        printer.note(note);
    }
}

/// Points to `prove` for each property that a proof covers, and that a search has left open.
fn note_proofs(printer: Printer, outcomes: &[Outcome], left_out: &[LeftOut]) {
    let cut_short = outcomes.iter().map(|outcome| {
        let open = outcome.properties.iter().filter(|one| one.verdict == Verdict::Incomplete);
        (&outcome.instance, open.map(|one| one.name).collect::<Vec<_>>())
    });
    let unsearched = left_out.iter().map(|one| (&one.selected.instance, one.properties.clone()));
    let mut open = BTreeMap::<_, (_, BTreeSet<_>)>::new();
    for (instance, names) in cut_short.chain(unsearched).filter(|(_, names)| !names.is_empty()) {
        open.entry(&instance.protocol).or_insert((instance, BTreeSet::new())).1.extend(names);
    }
    for (instance, names) in open.into_values() {
        super::prove::hint(instance, &names).into_iter().for_each(|hint| printer.note(hint));
    }
}

/// One story for each violated property: the shortest.
fn print_stories(printer: Printer, outcomes: &[Outcome]) {
    let mut violations: Vec<_> = (outcomes.iter())
        .flat_map(|outcome| outcome.properties.iter().map(move |one| (&outcome.instance, one)))
        .filter_map(|(instance, one)| Some((instance, one, one.found.as_ref()?.actions.len())))
        .collect();
    violations.sort_by_key(|(instance, one, steps)| (&instance.protocol, one.name, *steps));
    violations.dedup_by_key(|(instance, one, _)| (&instance.protocol, one.name));
    for (Instance { protocol, stage, scenario, .. }, one, _) in violations {
        printer.line(format!("\n{} is violated in {protocol} {stage} {scenario}:", one.name));
        one.print_violation(printer, 60);
    }
}

/// Names the switches that a chosen rule set changes, and that no search reads.
fn never_read(outcomes: &[Outcome]) -> Option<String> {
    let changed =
        outcomes.iter().flat_map(|one| one.instance.unusual_switches(one.protocol.about()));
    let is_unread = |name: &&str| outcomes.iter().all(|outcome| !outcome.read.contains(*name));
    let never = Vec::from_iter(changed.filter(is_unread).collect::<BTreeSet<_>>());
    (!never.is_empty())
        .then(|| format!("switches of the rule set that no search read: {}", never.join(", ")))
}

/// Names the properties whose premise the settings of every search exclude.
fn never_applicable(outcomes: &[Outcome]) -> Option<String> {
    let with = |applies: bool| -> BTreeSet<_> {
        let all = outcomes.iter().flat_map(|outcome| {
            let own = outcome.properties.iter();
            own.filter(move |one| applies == (one.verdict != Verdict::NotApplicable))
                .map(|one| format!("{} {}", outcome.instance.protocol, one.name))
        });
        all.collect()
    };
    let never: Vec<_> = with(false).difference(&with(true)).cloned().collect();
    (!never.is_empty()).then(|| format!("not applicable in any search: {}", never.join(", ")))
}

fn conclusion(verdict: Verdict, outcomes: &[Outcome], unjudged: &BTreeSet<&str>) -> Vec<String> {
    let with = |verdict| outcomes.iter().filter(|outcome| outcome.verdict == verdict).count();
    let names = Vec::from_iter(unjudged.iter().copied()).join(", ");
    let gap = (!unjudged.is_empty()).then(|| format!("no verdict on {names}"));
    let last = match verdict {
        Verdict::Holds => {
            let odds: f64 = outcomes.iter().map(|outcome| outcome.collision_odds).sum();
            let held = count(with(verdict), "scenario");
            format!(
                "holds in {held}, each searched in full (odds of a fingerprint collision: {odds:.0e})"
            )
        }
        _ if with(verdict) > 0 => {
            format!("{verdict} in {} of {}", with(verdict), count(outcomes.len(), "scenario"))
        }
        _ if with(Verdict::Holds) > 0 => {
            "incomplete: not all that was asked for was searched".into()
        }
        _ => "incomplete: nothing was checked".into(),
    };
    gap.into_iter().chain([last]).collect()
}

fn cases(verdict: Verdict, outcomes: &[Outcome], left_out: &[LeftOut]) -> Vec<crate::junit::Case> {
    let mut cases = Vec::new();
    for Outcome { protocol, instance, properties, .. } in outcomes {
        cases.extend(properties.iter().map(|one| one.junit(*protocol, instance)));
    }
    for one in left_out {
        let (selected, unjudged) = (&one.selected, one.unjudged(outcomes));
        cases.extend(one.properties.iter().map(|name| {
            let is_open = unjudged.contains(name);
            let verdict = if is_open { Verdict::Incomplete } else { Verdict::NotApplicable };
            let reason = "not searched, as the settings are too large";
            Judged::case(selected.protocol, &selected.instance, name, verdict, Some(reason.into()))
        }));
    }
    Junit::with_verdict(verdict, cases)
}
