use std::path::PathBuf;

use miette::Result;
use quorate_conformance::{Recipe, SUITES};
use serde_json::json;

use crate::{
    files,
    model_flags::ModelFlags,
    output::{Exit, Printer},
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
        #[command(flatten)]
        model: ModelFlags,
    },
}

pub fn run(command: &Command, printer: Printer) -> Result<Exit> {
    let Command::Generate { protocol, out, seed, random, model } = command;
    let chosen = model.resolve(protocol.as_deref())?;
    let recipe = Recipe { choice: chosen.choice.clone(), seed: *seed, random: *random };
    let mut written = Vec::new();
    for suite in SUITES.iter().filter(|suite| chosen.includes(suite.protocol)) {
        for (name, text) in (suite.generate)(&recipe).map_err(|error| chosen.blame(error))? {
            let path = out.join(suite.protocol).join(name);
            files::write(&path, text)?;
            printer.line(path.display());
            written.push(path.display().to_string());
        }
    }
    printer.document(json!({"files": written}));
    Ok(Exit::Holds)
}
