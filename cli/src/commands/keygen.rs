use std::path::PathBuf;

use miette::Result;
use quorate_shell::Secrets;
use serde_json::json;

use crate::output::{Exit, Printer, plain};

#[derive(clap::Args)]
pub struct Arguments {
    /// The key file to make. One that exists is never replaced
    #[arg(default_value = "node.key")]
    file: PathBuf,
    /// Make no key, and print the public part of the file's
    #[arg(long)]
    show: bool,
}

pub fn run(Arguments { file, show }: &Arguments, printer: Printer) -> Result<Exit> {
    let secrets =
        if *show { Secrets::load(file) } else { Secrets::generate(file) }.map_err(plain)?;
    let (key, origin) = (secrets.key(), secrets.origin());
    printer.line(format!("key = \"{key}\"\norigin = \"{origin}\""));
    printer.document(json!({"key": key, "origin": origin}));
    Ok(Exit::Holds)
}
