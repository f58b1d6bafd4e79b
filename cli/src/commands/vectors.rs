use std::path::PathBuf;

use miette::{Result, bail, miette};
use quorate_conformance::{Recipe, Retelling, SUITES};
use serde_json::json;

use crate::{
    files,
    model_flags::ModelFlags,
    output::{Exit, Printer},
    traces,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write vectors and their schema. The same flags always give the same bytes
    Generate {
        /// The protocol [default: all]
        protocol: Option<String>,
        /// Each protocol gets a folder in here
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Decides the keys and the random cases
        #[arg(long, default_value_t = Recipe::default().seed)]
        seed: u64,
        /// How many random step sequences to add
        #[arg(long, value_name = "N", default_value_t = Recipe::default().random, value_parser = clap::value_parser!(u32).range(..=2_000))]
        random: u32,
        /// Make just the vectors of this counterexample: a case for each honest node
        #[arg(long, value_name = "FILE", conflicts_with_all = ["protocol", "random", "scenario", "rules", "switch", "set", "only"])]
        from_trace: Option<PathBuf>,
        #[command(flatten)]
        model: ModelFlags,
    },
}

pub fn run(command: &Command, printer: Printer) -> Result<Exit> {
    let Command::Generate { protocol, out, seed, random, from_trace, model } = command;
    let mut written = Vec::new();
    let mut write = |protocol: &str, name: &str, text: String| {
        let path = out.join(protocol).join(name);
        written.push(path.display().to_string());
        files::write(&path, text).inspect(|()| printer.line(path.display()))
    };
    if let Some(path) = from_trace {
        let (trace, _, story) = traces::read(path)?;
        if story.violation.is_none() {
            bail!("{}: the trace does not violate {}", path.display(), trace.property);
        }
        let name = traces::name(&trace);
        let text = Retelling { trace: &trace, name: &name, seed: *seed }.vectors();
        let text = text.map_err(|error| miette!("{}: {error}", path.display()))?;
        write(&trace.model.protocol, &format!("{name}.vectors.json"), text)?;
    } else {
        let chosen = model.resolve(protocol.as_deref())?;
        let recipe = Recipe { choice: chosen.choice.clone(), seed: *seed, random: *random };
        for suite in SUITES.iter().filter(|suite| chosen.includes(suite.protocol)) {
            for (name, text) in (suite.generate)(&recipe).map_err(|error| chosen.blame(error))? {
                write(suite.protocol, name, text)?;
            }
        }
    }
    printer.document(json!({"files": written}));
    Ok(Exit::Holds)
}
