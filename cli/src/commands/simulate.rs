use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use miette::Result;
use quorate_checker::Verdict;
use quorate_harness::{Campaign, Stage};
use serde_json::json;

use crate::{
    files,
    junit::Junit,
    model_flags::{Chosen, ModelFlags},
    output::{Exit, Printer, count},
    saving::Saving,
    search_flags::{ThreadedLimits, parse_shard, progress_bar},
    traces,
    verdicts::{self, Judged},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The protocol, unless the scenario file names it
    protocol: Option<String>,
    /// The first run's seed. Each further run takes the next
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many runs, over all shards
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
    /// Take only every Nth run. I counts from 0 or from 1: shard N is shard 0
    #[arg(long, value_name = "I/N", default_value = "0/1", value_parser = parse_shard)]
    shard: (u64, u64),
    /// Watch this property alone
    #[arg(long, value_name = "NAME")]
    property: Option<String>,
    /// Where a trace is written [default: quorate-out]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    junit: Junit,
    #[command(flatten)]
    saving: Saving,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    limits: ThreadedLimits,
}

/// A simulation never shows that a property holds.
fn word(verdict: Verdict) -> String {
    if verdict == Verdict::Holds { "no-violation".into() } else { verdict.to_string() }
}

pub fn run(arguments: &'static Arguments, printer: Printer) -> Result<Exit> {
    let Arguments { seed: first_seed, shard: (shard, shards), saving, .. } = *arguments;
    let mut watchdog = arguments.limits.start()?;
    let chosen = match watchdog
        .run(|_| Chosen::require_named(&arguments.model, arguments.protocol.as_deref()))
    {
        Ok(chosen) => chosen?,
        Err(stop) => return Ok(printer.stopped(stop)),
    };
    let protocol = chosen.protocols[0];
    let instance = chosen.first_instance(protocol, Stage::Simulation)?;
    let campaign = Campaign::new(&instance, arguments.property.as_deref());
    let mut campaign = campaign.map_err(|error| chosen.blame(error))?;
    arguments.junit.prepare(saving, "simulate")?;
    arguments.out.as_deref().map(files::make_folder).transpose()?;
    let folder = arguments.out.as_deref().unwrap_or(Path::new(traces::DEFAULT_FOLDER));
    let rules = instance.rules_label(protocol.about());
    printer.line(format!("{} simulation ({rules})", instance.protocol));
    printer.line(format!("  {}", traces::settings_line(protocol, &instance)));

    let seeds = (shard..arguments.runs).step_by(shards as usize);
    let seeds = seeds.map(move |run| first_seed.wrapping_add(run));
    let bar = progress_bar(seeds.size_hint().0, &watchdog.limits);
    // The runs that have ended count, even if the last one is given up.
    let shared = Arc::new(Mutex::new(campaign.clone()));
    let (tally, progress) = (Arc::clone(&shared), bar.clone());
    let ended = watchdog.run(move |limits| {
        campaign.run(seeds, limits, |so_far| {
            tally.lock().expect("copying does not panic").clone_from(so_far);
            progress.set_position(so_far.runs);
        });
    });
    bar.finish_and_clear();
    let mut campaign = shared.lock().expect("copying does not panic").clone();
    campaign.stop = campaign.stop.or(ended.err());

    let judge = |report| Judged::new(report, protocol, (folder, saving), &mut watchdog);
    let mut properties: Vec<_> = campaign.properties().into_iter().map(judge).collect();
    verdicts::print_groups(printer, &properties, word);
    let Campaign { runs, steps, completions, .. } = campaign;
    let (verdict, digest) = (campaign.verdict(), const_hex::encode(&campaign.digest()[..8]));
    let tally = format!(
        "{} ({}, {}, digest {digest})",
        count(runs, "run"),
        count(steps, "step"),
        count(completions, "completion")
    );
    let doubt = properties.iter().find(|one| one.verdict == Verdict::Incomplete);
    let reason = (verdict == Verdict::Incomplete).then(|| {
        doubt.and_then(|one| one.reason.clone()).unwrap_or_else(|| "nothing was checked".into())
    });
    match (&campaign.violation, &reason) {
        (Some((seed, trace)), _) => {
            printer.line(format!("\n{} is violated with --seed {seed}:", trace.property));
            properties[0].print_violation(printer, 40);
        }
        (_, Some(reason)) => printer.line(format!("incomplete after {tally}: {reason}")),
        _ => printer.line(format!("no violation in {tally}")),
    }
    let cases = || properties.iter().map(|one| one.junit(protocol, &instance)).collect();
    let saved = arguments.junit.save(saving, "simulate", || Junit::with_verdict(verdict, cases()));
    let exit = Junit::exit(saved, verdict);

    // A simulated story may have millions of steps.
    properties.iter_mut().for_each(|one| one.story = None);
    let mut result = json!(instance);
    let figures = json!({
        "seed": first_seed.to_string(),
        "runs": runs,
        "steps": steps,
        "completions": completions,
        "digest": digest,
        "verdict": word(verdict),
        "properties": properties,
    });
    figures.as_object().into_iter().flatten().for_each(|(key, value)| result[key] = value.clone());
    for (index, one) in properties.iter().enumerate() {
        result["properties"][index]["verdict"] = word(one.verdict).into();
    }
    campaign
        .violation
        .inspect(|(seed, _)| result["properties"][0]["seed"] = seed.to_string().into());
    reason.inspect(|reason| result["reason"] = json!(reason));
    printer.document(json!({"verdict": word(verdict), "results": [result]}));
    Ok(exit)
}
