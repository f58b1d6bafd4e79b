use std::collections::BTreeSet;

use clap::{Arg, Command, builder::PossibleValuesParser};
use clap_complete::Shell;
use quorate_harness::PROTOCOLS;
use serde_json::json;

use crate::output::{Exit, Printer};

pub fn run(command: Command, shell: Shell, printer: Printer) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut with_names(command), "quorate", &mut script);
    let script = String::from_utf8_lossy(&script);
    printer.line(script.trim_end());
    printer.document(json!({"script": script}));
    Exit::Holds
}

/// The parser takes any text for these, so that its errors can suggest the nearest name.
fn with_names(command: Command) -> Command {
    let abouts = || PROTOCOLS.iter().map(|protocol| protocol.about());
    let named = |argument: Arg| {
        let names: BTreeSet<_> = match argument.get_id().as_str() {
            "protocol" => abouts().map(|about| about.name).collect(),
            "rules" => abouts().flat_map(|about| &about.rule_sets).map(|one| one.0).collect(),
            "property" => {
                abouts().flat_map(|about| &about.properties).map(|one| one.name).collect()
            }
            "only" => abouts().flat_map(|about| &about.scenarios).map(|one| one.name).collect(),
            _ => return argument,
        };
        argument.value_parser(PossibleValuesParser::new(names))
    };
    command.mut_args(named).mut_subcommands(with_names)
}
