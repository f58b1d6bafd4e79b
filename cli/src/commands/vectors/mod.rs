mod folder;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use miette::{Result, bail, miette};
use quorate_conformance::{Recipe, Retelling, SUITES};
use serde_json::json;

use self::folder::{Folder, NewFile};
use crate::{
    model_flags::{ModelFlags, partly_read},
    output::{Exit, Printer},
    saving::Saving,
    search_flags::RunLimits,
    traces,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write vectors and their schema. The same flags always give the same bytes
    Generate(Arguments),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The protocol [default: all]
    protocol: Option<String>,
    /// Each protocol gets a folder in here
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Decides the keys and the random cases
    #[arg(long, default_value_t = Recipe::default().seed)]
    seed: u64,
    /// How many random step sequences to add [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=2_000))]
    random: Option<u32>,
    /// Make just the vectors of this counterexample: a case for each honest node
    #[arg(long, value_name = "FILE", conflicts_with_all = ["protocol", "random", "scenario", "rules", "switch", "set", "only"])]
    from_trace: Option<PathBuf>,
    #[command(flatten)]
    saving: Saving,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    limits: RunLimits,
}

#[derive(Default)]
struct Generated {
    files: Vec<NewFile>,
    read_by: BTreeMap<String, Vec<String>>,
}

pub fn run(Command::Generate(arguments): &'static Command, printer: Printer) -> Result<Exit> {
    let generated = arguments.limits.start()?.run(|_| {
        let folder = Folder::open(&arguments.out, arguments.saving)?;
        let generated = match &arguments.from_trace {
            Some(path) => from_trace(path, arguments.seed),
            None => from_recipe(arguments),
        }?;
        // Nothing is written unless every file can be.
        generated
            .files
            .iter()
            .try_for_each(|file| folder.require_safe(file))
            .map(|()| (folder, generated))
    });
    let (mut folder, Generated { files, read_by }) = match generated {
        Ok(generated) => generated?,
        Err(stop) => return Ok(printer.stopped(stop)),
    };
    let written = files.into_iter().map(|file| folder.write(file)).collect::<Result<Vec<_>>>()?;
    written.iter().cloned().chain(partly_read(&read_by)).for_each(|line| printer.line(line));
    printer.document(json!({"files": written, "read_by": read_by}));
    Ok(Exit::Holds)
}

fn from_trace(path: &Path, seed: u64) -> Result<Generated> {
    let (trace, _, story) = traces::read(path)?;
    if story.violation.is_none() {
        bail!("{}: the trace does not violate {}", path.display(), trace.property);
    }
    let name = traces::name(&trace);
    let text = Retelling { trace: &trace, name: &name, seed }.vectors();
    let text = text.map_err(|error| miette!("{}: {error}", path.display()))?;
    let name = format!("{}/{name}.vectors.json", trace.model.protocol);
    let files = vec![NewFile { name, text, settings: String::new() }];
    Ok(Generated { files, ..Generated::default() })
}

fn from_recipe(Arguments { protocol, seed, random, model, .. }: &Arguments) -> Result<Generated> {
    let chosen = model.resolve(protocol.as_deref())?;
    let (choice, random_by_default) = (chosen.choice.clone(), Recipe::default().random);
    let recipe = Recipe { choice, seed: *seed, random: random.unwrap_or(random_by_default) };
    let suites: Vec<_> = SUITES.iter().filter(|suite| chosen.includes(suite.protocol)).collect();
    let readers = suites.iter().map(|suite| suite.reader(&recipe).map_err(|one| chosen.blame(one)));
    let mut read_by = chosen.read_by(&readers.collect::<Result<Vec<_>>>()?)?;
    if random.is_some_and(|random| random > 0) {
        let walkers = suites.iter().filter(|suite| suite.has_random_cases());
        match walkers.map(|suite| suite.label()).collect::<Vec<_>>() {
            none if none.is_empty() => {
                bail!("--random: {} have no random cases", suites[0].label())
            }
            some if some.len() < suites.len() => drop(read_by.insert("--random".into(), some)),
            _ => {}
        }
    }
    let named = recipe.choice.settings.iter().map(|(key, value)| format!("--set {key}={value}"));
    let only = recipe.choice.only.iter().map(|name| format!("--only {name}"));
    let (mut files, settings) = (Vec::new(), named.chain(only).collect::<Vec<_>>().join(" "));
    for suite in suites {
        let generated = (suite.generate)(&recipe).map_err(|error| chosen.blame(error))?;
        let placed = |(name, text)| NewFile {
            name: format!("{}/{name}", suite.protocol),
            text,
            settings: settings.clone(),
        };
        files.extend(generated.into_iter().map(placed));
    }
    Ok(Generated { files, read_by })
}
