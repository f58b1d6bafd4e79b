use std::path::PathBuf;

use miette::Result;
use quorate_harness::Stage;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{
    model_flags::{Chosen, ModelFlags},
    output::{Exit, Printer, count, plain},
    search_flags::{RunLimits, progress_bar},
    traces,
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
    /// Where a trace is written
    #[arg(long, value_name = "DIR", default_value = traces::DEFAULT_FOLDER)]
    out: PathBuf,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    limits: RunLimits,
}

fn parse_shard(text: &str) -> Result<(u64, u64), &'static str> {
    let numbers =
        text.split_once('/').and_then(|(index, of)| index.parse().ok().zip(of.parse().ok()));
    let valid = numbers.filter(|&(index, of): &(u64, u64)| of > 0 && index <= of);
    valid
        .map(|(index, of)| (index % of, of))
        .ok_or("expected I/N, with N at least 1 and I at most N")
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let chosen = Chosen::require_named(&arguments.model, arguments.protocol.as_deref())?;
    let protocol = chosen.protocols[0];
    let instance = chosen.first_instance(protocol, Stage::Simulation)?;
    let property = arguments.property.as_deref();
    property.map(|name| protocol.about().simulated_property(name)).transpose().map_err(plain)?;
    let limits = arguments.limits.start()?;
    let (shard, shards) = arguments.shard;
    let seeds = (shard..arguments.runs)
        .step_by(shards as usize)
        .map(|run| arguments.seed.wrapping_add(run));
    printer.line(format!(
        "{} simulation ({})",
        instance.protocol,
        instance.rules_label(protocol.about())
    ));
    printer.line(format!("  {}", traces::settings_line(protocol, &instance)));

    let bar = progress_bar(seeds.size_hint().0, &limits);
    let (mut runs, mut steps, mut completions, mut digest) = (0_u64, 0, 0, Sha256::new());
    let (mut violation, mut stop) = (None, None);
    for seed in seeds {
        let run = protocol
            .simulate(&instance, seed, property, &limits)
            .map_err(|error| chosen.blame(error))?;
        (violation, stop) = (run.violation.map(|trace| (seed, trace)), run.stop);
        if stop.is_none() {
            (runs, steps, completions) =
                (runs + 1, steps + run.steps, completions + run.completions);
            digest.update(run.digest);
        }
        if stop.is_some() || violation.is_some() {
            break;
        }
        bar.inc(1);
    }
    drop(bar);

    let digest = const_hex::encode(&digest.finalize()[..8]);
    let mut result = json!(instance);
    let figures = json!({"seed": arguments.seed.to_string(), "runs": runs, "steps": steps, "completions": completions, "digest": digest});
    let tally =
        format!("{}, {}, digest {digest}", count(steps, "step"), count(completions, "completion"));
    let doubt = stop.map(|stop| stop.to_string()).or_else(|| match (runs, completions) {
        (0, _) => Some("this shard has no run".into()),
        (_, 0) => Some("no node ever completed a block".into()),
        _ => None,
    });
    let (exit, outcome) = if let Some((seed, trace)) = violation {
        let story = protocol.replay(&trace).map_err(plain)?;
        let path = traces::save_or_warn(&trace, &arguments.out);
        printer.line(format!("\n{} is violated with --seed {seed}:", trace.property));
        traces::print_story(printer, &story, 40);
        traces::print_replay_hint(printer, path.as_deref());
        let property = json!({"name": trace.property, "verdict": "violated", "seed": seed.to_string(), "trace": path});
        (Exit::Violated, json!({"verdict": "violated", "properties": [property]}))
    } else if let Some(reason) = doubt {
        printer.line(format!("incomplete after {}: {reason} ({tally})", count(runs, "run")));
        (Exit::Incomplete, json!({"verdict": "incomplete", "reason": reason}))
    } else {
        printer.line(format!("no violation in {} ({tally})", count(runs, "run")));
        (Exit::Holds, json!({"verdict": "no-violation"}))
    };
    for (key, value) in
        [&figures, &outcome].into_iter().filter_map(|part| part.as_object()).flatten()
    {
        result[key] = value.clone();
    }
    printer.document(json!({"verdict": result["verdict"], "results": [result]}));
    Ok(exit)
}
