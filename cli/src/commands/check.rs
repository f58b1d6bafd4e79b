use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Instant,
};

use miette::{Result, bail};
use quorate_checker::{Kind, Row, Section, Verdict};
use quorate_harness::{
    CheckOptions, Instance, Protocol, SetupError, Stage, Story, Trace, deep_instances,
};
use quorate_spec::Level;
use serde::Serialize;
use serde_json::json;

use crate::{
    files,
    model_flags::{Chosen, ModelFlags},
    output::{Exit, Printer, count, plain},
    report,
    search_flags::{SearchLimits, progress_bar},
    traces,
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
    /// Also search the largest bounds that the docs claim, which takes minutes
    #[arg(long, conflicts_with_all = ["scenario", "set", "only"])]
    deep: bool,
    /// Write an HTML report here, and each trace, also in ITF [default: traces alone, in quorate-out]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    limits: SearchLimits,
}

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    instance: Instance,
    verdict: Verdict,
    states: u64,
    transitions: u64,
    collision_odds: f64,
    seconds: f64,
    properties: Vec<PropertyOutcome>,
}

#[derive(Serialize)]
struct PropertyOutcome {
    name: &'static str,
    kind: Kind,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    story: Option<Story>,
    #[serde(skip)]
    found: Option<Trace>,
}

type Job = (&'static dyn Protocol, Instance);

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let chosen = arguments.model.resolve(arguments.protocol.as_deref())?;
    let options = CheckOptions {
        property: arguments.property.clone(),
        symmetry: !arguments.no_symmetry,
        limits: arguments.limits.start()?,
    };
    let too_large = |(protocol, instance): &Job| {
        if instance.stage == Stage::Spec {
            return chosen.choice.only.is_none() && protocol.too_large_for_spec(instance, &options);
        }
        arguments.level.is_none()
            && !arguments.deep
            && protocol.too_large_for_core(instance, &options)
    };
    let (skipped, jobs): (Vec<_>, Vec<_>) =
        plan(arguments, &chosen)?.into_iter().partition(too_large);

    arguments.out.as_deref().map(files::make_folder).transpose()?;
    let bar = progress_bar(jobs.len(), &options.limits);
    let mut outcomes = Vec::new();
    for (protocol, instance) in jobs {
        bar.set_message(format!("{} {} {}", instance.protocol, instance.stage, instance.scenario));
        let outcome = check_one(arguments, &chosen, protocol, instance, &options)?;
        bar.suspend(|| print_outcome(printer, protocol, &outcome));
        outcomes.push(outcome);
        bar.inc(1);
    }
    drop(bar);

    let skipped: Vec<_> = skipped.into_iter().map(|(_, instance)| instance).collect();
    let verdict = Verdict::of_all(outcomes.iter().map(|outcome| outcome.verdict));
    let verdict = if verdict == Verdict::NotApplicable { Verdict::Incomplete } else { verdict };
    note_skipped(printer, &skipped);
    print_stories(printer, &outcomes);
    let unjudged = unjudged(&chosen, &options, &skipped, &outcomes);
    let mut summary = vec![conclusion(verdict, &outcomes)];
    if !skipped.is_empty() {
        let properties = if unjudged.is_empty() {
            String::new()
        } else {
            format!("; no verdict on {}", unjudged.join(", "))
        };
        summary.push(format!("not searched: {}{properties}", count(skipped.len(), "scenario")));
    }
    printer.line(format!("\n{}", summary.join("\n")));
    let report = arguments.out.as_deref().and_then(|folder| {
        let sections = outcomes.iter().map(|outcome| section(outcome, folder)).collect();
        report::save(printer, folder, "check", summary, sections)
    });
    printer.document(json!({
        "verdict": verdict,
        "results": outcomes,
        "too_large": skipped,
        "no_verdict": unjudged,
        "report": report,
    }));
    Ok(verdict.into())
}

fn plan(arguments: &Arguments, chosen: &Chosen) -> Result<Vec<Job>> {
    let properties = || chosen.protocols.iter().flat_map(|protocol| &protocol.about().properties);
    if let Some(name) = &arguments.property
        && properties().all(|property| property.name != name)
    {
        return Err(plain(SetupError::unknown("property", name, properties().map(|one| one.name))));
    }
    let mut jobs = Vec::new();
    for &protocol in &chosen.protocols {
        for level in [Level::Spec, Level::Core] {
            let has = |name: &String| {
                protocol
                    .about()
                    .properties
                    .iter()
                    .any(|one| one.name == name && one.levels.contains(&level))
            };
            if arguments.level.as_ref().is_none_or(|asked| *asked == level.to_string())
                && arguments.property.as_ref().is_none_or(has)
            {
                let mut instances = chosen.instances(protocol, level.into())?;
                if arguments.deep {
                    instances.extend(
                        deep_instances(protocol, level.into(), &chosen.choice).map_err(plain)?,
                    );
                }
                jobs.extend(instances.into_iter().map(|one| (protocol, one)));
            }
        }
    }
    if jobs.is_empty() {
        bail!(
            "no search at these levels has that property and default scenario; some belong to one \
 level, or to `simulate`: see `quorate list PROTOCOL`"
        );
    }
    Ok(jobs)
}

fn check_one(
    arguments: &Arguments,
    chosen: &Chosen,
    protocol: &dyn Protocol,
    instance: Instance,
    options: &CheckOptions,
) -> Result<Outcome> {
    let started = Instant::now();
    let checked = protocol.check(&instance, options).map_err(|error| chosen.blame(error))?;
    let seconds = started.elapsed().as_secs_f64();
    let (verdict, collision_odds) = (checked.verdict(), checked.collision_odds());
    let (states, transitions) = (checked.states, checked.transitions);
    let mut properties = Vec::new();
    for report in checked.properties {
        let (mut trace, mut story) = (None, None);
        if let Some(found) = &report.trace {
            story = Some(protocol.replay(found).map_err(plain)?);
            trace = traces::save_or_warn(
                found,
                arguments.out.as_deref().unwrap_or(Path::new(traces::DEFAULT_FOLDER)),
            );
        }
        let (name, kind, verdict, reason) =
            (report.name, report.kind, report.verdict, report.reason);
        properties.push(PropertyOutcome {
            name,
            kind,
            verdict,
            reason,
            trace,
            story,
            found: report.trace,
        });
    }
    Ok(Outcome { instance, verdict, states, transitions, collision_odds, seconds, properties })
}

fn print_outcome(printer: Printer, protocol: &dyn Protocol, outcome: &Outcome) {
    let Outcome { instance, verdict, states, seconds, properties, .. } = outcome;
    let (heading, states) = (traces::heading(protocol, instance), count(*states, "state"));
    printer.line(format!("{heading}: {verdict}, {states}, {seconds:.1} s"));
    printer.line(format!("  {}", traces::settings_line(protocol, instance)));
    if properties.len() == 1 && properties[0].reason.is_none() {
        return;
    }
    let groups: BTreeSet<_> = properties.iter().map(|one| (one.verdict, &one.reason)).collect();
    for (verdict, reason) in groups.into_iter().rev() {
        let group = properties.iter().filter(|one| (one.verdict, &one.reason) == (verdict, reason));
        let names: Vec<_> = group.map(|one| one.name).collect();
        let reason = reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        printer.line(format!("  {verdict}{reason}: {}", names.join(", ")));
    }
}

fn section(outcome: &Outcome, folder: &Path) -> Result<Section> {
    let Outcome { instance, verdict, states, properties, .. } = outcome;
    let protocol = quorate_harness::protocol(&instance.protocol).map_err(plain)?;
    let row = |one: &PropertyOutcome| {
        let found = one.found.as_ref().zip(one.story.as_ref());
        let found =
            found.map(|(trace, story)| report::counterexample(protocol, trace, story, folder));
        Ok(Row {
            name: one.name.into(),
            verdict: one.verdict.to_string(),
            note: one.reason.clone().unwrap_or_else(|| report::meaning(protocol, one.name)),
            counterexample: found.transpose()?,
        })
    };
    Ok(Section {
        title: traces::heading(protocol, instance),
        verdict: verdict.to_string(),
        notes: vec![format!(
            "{}; {}",
            traces::settings_line(protocol, instance),
            count(*states, "state")
        )],
        rows: properties.iter().map(row).collect::<Result<_>>()?,
    })
}

fn note_skipped(printer: Printer, skipped: &[Instance]) {
    let levels: BTreeSet<_> =
        skipped.iter().map(|one| (&one.protocol, one.stage == Stage::Core)).collect();
    for (protocol, is_core) in levels {
        let stage = if is_core { Stage::Core } else { Stage::Spec };
        let own = skipped.iter().filter(|one| (&one.protocol, one.stage) == (protocol, stage));
        let scenarios: Vec<_> = own.map(|instance| instance.scenario.as_str()).collect();
        let note = format!(
            "Not searched, as these settings are too large for the {stage} level: {}.\n\
             `quorate simulate {protocol}` runs real machines at this size; `{}` searches anyway.",
            scenarios.join(", "),
            if is_core { "--level core" } else { "--only NAME" }
        );
        if printer.json { eprintln!("{note}") } else { printer.line(format!("\n{note}")) }
    }
}

/// The properties that only the skipped searches have.
fn unjudged(
    chosen: &Chosen,
    options: &CheckOptions,
    skipped: &[Instance],
    outcomes: &[Outcome],
) -> Vec<&'static str> {
    let abouts = chosen.protocols.iter().map(|protocol| protocol.about());
    let cut = abouts.filter(|about| skipped.iter().any(|instance| instance.protocol == about.name));
    let judged = |protocol, name| {
        let own = outcomes.iter().filter(|outcome| outcome.instance.protocol == protocol);
        own.flat_map(|outcome| &outcome.properties).any(|one| one.name == name)
    };
    let properties = cut.flat_map(|about| about.properties.iter().map(|one| (about.name, one)));
    let lost = properties.filter(|(protocol, one)| {
        !one.levels.is_empty() && options.selects(one.name) && !judged(*protocol, one.name)
    });
    lost.map(|(_, one)| one.name).collect()
}

/// One story for each violated property: the shortest.
fn print_stories(printer: Printer, outcomes: &[Outcome]) {
    let mut stories: Vec<_> = (outcomes.iter())
        .flat_map(|outcome| outcome.properties.iter().map(move |one| (&outcome.instance, one)))
        .filter_map(|(instance, one)| {
            Some((instance, one.name, one.trace.as_deref(), one.story.as_ref()?))
        })
        .collect();
    stories
        .sort_by_key(|(instance, name, _, story)| (&instance.protocol, *name, story.steps.len()));
    stories.dedup_by_key(|(instance, name, ..)| (&instance.protocol, *name));
    for (Instance { protocol, stage, scenario, .. }, name, trace, story) in stories {
        printer.line(format!("\n{name} is violated in {protocol} {stage} {scenario}:"));
        traces::print_story(printer, story, 60);
        traces::print_replay_hint(printer, trace);
    }
}

fn conclusion(verdict: Verdict, outcomes: &[Outcome]) -> String {
    let with = |verdict| outcomes.iter().filter(|outcome| outcome.verdict == verdict).count();
    let searches = count(outcomes.len(), "scenario");
    match verdict {
        Verdict::Holds => {
            let odds: f64 = outcomes.iter().map(|outcome| outcome.collision_odds).sum();
            let held = count(with(verdict), "scenario");
            format!(
                "holds in {held}, each searched in full (odds of a fingerprint collision: {odds:.0e})"
            )
        }
        _ if with(verdict) == 0 => "incomplete: nothing was checked".into(),
        _ => format!("{verdict} in {} of {searches}", with(verdict)),
    }
}
