use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

use miette::{Result, bail, miette};
use quorate_conformance::{
    SUITES,
    fuzz::{Failure, Findings, Fuzzer, MOST_NODES, Sides},
};
use quorate_harness::{Protocol, Reader, Stage};
use serde_json::json;

use crate::{
    files,
    model_flags::{Chosen, ModelFlags},
    output::{Exit, Printer, command_line, count},
    saving::{Saving, checksum},
    search_flags::{ThreadedLimits, parse_shard, parse_time, progress_bar},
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
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
    /// Take only every Nth run. I counts from 0 or from 1: shard N is shard 0
    #[arg(long, value_name = "I/N", default_value = "0/1", value_parser = parse_shard)]
    shard: (u64, u64),
    /// Among honest peers, the adapter plays up to this many validators, each in its own process
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=i64::from(MOST_NODES)))]
    seats: u8,
    /// Among honest peers, also require progress once the faults have stopped
    #[arg(long)]
    progress: bool,
    /// How long the adapter may take over one answer
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_time)]
    answer_timeout: Duration,
    /// Where a failure's vector is written [default: quorate-out]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    saving: Saving,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    limits: ThreadedLimits,
    /// The adapter, after `--`
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let Arguments { seed: first_seed, shard: (shard, shards), .. } = *arguments;
    let chosen = Chosen::require_named(&arguments.model, arguments.protocol.as_deref())?;
    let (protocol, limits) = (chosen.protocols[0], arguments.limits.start()?.limits);
    let (name, fuzzed) = (protocol.about().name, SUITES.iter().filter(|one| one.can_be_fuzzed()));
    let Some(suite) = fuzzed.clone().find(|suite| suite.protocol == name) else {
        let names: Vec<_> = fuzzed.map(|suite| suite.protocol).collect();
        bail!("`{name}` cannot be fuzzed: expected one of {}", names.join(", "));
    };
    let nodes = nodes(&chosen, protocol)?;
    arguments.out.as_deref().map(files::make_folder).transpose()?;
    let fuzzer = Fuzzer {
        suite,
        rule_sets: suite.rule_sets(&chosen.choice).map_err(|error| chosen.blame(error))?,
        nodes,
        seats: arguments.seats.into(),
        owes_progress: arguments.progress,
        command: &arguments.command,
        timeout: arguments.answer_timeout,
        limits: &limits,
    };
    let seeds = (shard..arguments.runs).step_by(shards as usize);
    let bar = progress_bar(seeds.size_hint().0, &limits);
    let findings = fuzzer.run(seeds.map(move |run| first_seed.wrapping_add(run)), || bar.inc(1));
    bar.finish_and_clear();
    let Findings {
        adapter,
        rules,
        runs,
        runs_among_peers,
        inputs,
        unjudged,
        tally,
        failure,
        doubt,
    } = findings.map_err(|cause| {
        miette!("`{}` cannot be started: {cause}", arguments.command[0].display())
    })?;

    if let Some((adapter, rules)) = adapter.as_ref().zip(rules.as_ref()) {
        printer.line(format!("{name} ({rules}), adapter: {}", adapter.escape_debug()));
    }
    unjudged.into_iter().for_each(|what| printer.line(format!("not judged: {what}")));
    let figures = format!(
        "{} ({}, {})",
        count(runs, "run"),
        count(inputs, "input"),
        count(tally.completions, "completion")
    );
    let mut document = json!({
        "protocol": name,
        "rules": rules,
        "adapter": adapter,
        "seed": first_seed.to_string(),
        "runs": runs,
        "runs_among_peers": runs_among_peers,
        "inputs": inputs,
        "unjudged": unjudged,
        "completions": tally.completions,
        "guards": tally.guards,
    });
    let (exit, verdict) = if let Some(failure) = failure {
        document["failure"] = tell(arguments, name, failure, printer);
        (Exit::Violated, "violated")
    } else if let Some(doubt) = doubt {
        print_guards(&tally.guards, printer);
        printer.line(format!("incomplete after {figures}: {doubt}"));
        document["reason"] = doubt.into();
        (Exit::Incomplete, "incomplete")
    } else {
        print_guards(&tally.guards, printer);
        printer.line(format!("no violation in {figures}"));
        (Exit::Holds, "no-violation")
    };
    document["verdict"] = verdict.into();
    printer.document(document);
    Ok(exit)
}

/// Each run draws all else for itself.
fn nodes(chosen: &Chosen, protocol: &'static dyn Protocol) -> Result<Option<u8>> {
    let about = protocol.about();
    chosen.instances(protocol, Stage::Simulation)?;
    if chosen.choice.only.is_some() {
        bail!("`fuzz` has no scenarios, so it does not read --only");
    }
    let is_unread = |name: &&str| *name != "nodes" || about.name == "commit-reveal";
    let unread = about.settings.iter().map(|setting| setting.name).filter(is_unread).collect();
    chosen.read_by(&[Reader { protocol, label: "`fuzz`".into(), unread }])?;
    let nodes = chosen.choice.settings.get("nodes").map(|nodes| nodes.as_u64().unwrap_or(0));
    if nodes.is_some_and(|nodes| !(4..=MOST_NODES.into()).contains(&nodes)) {
        bail!("`fuzz` takes from 4 to {MOST_NODES} nodes");
    }
    Ok(nodes.map(|nodes| nodes as u8))
}

fn print_guards(guards: &[Sides], printer: Printer) {
    let width = guards.iter().map(|sides| sides.guard.name.len()).max();
    width.inspect(|width| printer.line(format!("  rule   {:width$}  allowed  refused", "guard")));
    for Sides { guard, allowed, refused } in guards {
        let width = width.unwrap_or(0);
        printer
            .line(format!("  {:5}  {:width$}  {allowed:7}  {refused:7}", guard.rule, guard.name));
    }
}

/// Prints the failure, saves its vector, and returns its JSON.
fn tell(
    arguments: &Arguments,
    protocol: &str,
    failure: Failure,
    printer: Printer,
) -> serde_json::Value {
    let Failure { seed, message, guard, story, rules, vector } = failure;
    let heading = seed.map(|seed| format!(" with --seed {seed}")).unwrap_or_default();
    printer.line(format!("violated{heading}: {message}"));
    story.iter().for_each(|line| printer.line(line));
    rules.iter().for_each(|rule| printer.line(format!("\n{rule}")));
    let folder = arguments.out.as_deref().unwrap_or(Path::new(traces::DEFAULT_FOLDER));
    let save = |text: String| {
        let name = format!("{protocol}-fuzz-{:.8}", checksum(text.as_bytes()));
        // Traces go in the same folder, and `conform` reads every JSON file under the one that it is given.
        let path = folder.join(name).join("vectors.json");
        let saved = arguments.saving.write_unchanging(&path, &text);
        saved.inspect_err(|error| eprintln!("The vector is not saved. {error}")).ok().map(|()| path)
    };
    let path = vector.and_then(save);
    let rerun = path.as_deref().and_then(Path::parent).map(|folder| {
        let words = [
            "quorate".as_ref(),
            "conform".as_ref(),
            "--vectors".as_ref(),
            folder.as_os_str(),
            "--".as_ref(),
        ];
        command_line(words.into_iter().chain(arguments.command.iter().map(OsString::as_os_str)))
    });
    rerun.iter().for_each(|rerun| printer.line(format!("\nReplay it: {rerun}")));
    json!({
        "seed": seed.map(|seed| seed.to_string()),
        "message": message,
        "guard": guard,
        "story": story,
        "rules": rules,
        "vector": path.map(|path| path.display().to_string()),
        "rerun": rerun,
    })
}
