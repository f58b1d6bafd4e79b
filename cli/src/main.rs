//! The command line: arguments, users' files and printing.

mod commands;
mod files;
mod junit;
mod logs;
mod model_flags;
mod output;
mod report;
mod saving;
mod search_flags;
mod traces;
mod verdicts;
mod watchdog;

use std::{
    io::{stdin, stdout},
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};

use commands::{
    check, cluster, completions, conform, explore, findings, fuzz, keygen, list, margins, node,
    plan, prove, replay, simulate, tla, vectors, verify,
};
use output::{Exit, Printer};

/// Executable finality protocols: check them, simulate them, and test nodes against them.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Exit codes: 0 holds or valid, 1 violated or invalid, 2 bad usage or unreadable input, 3 incomplete."
)]
struct Arguments {
    /// Print one JSON document on standard output
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Search a protocol's models exhaustively for violations
    Check(check::Arguments),
    /// Prove the safety properties for any number of validators and all rounds
    Prove(prove::Arguments),
    /// Work out the fewest validators and the least stake that can fork a chain, or halt it
    Margins(margins::Arguments),
    /// Derive the minimal mends for each property that some rules violate, and an order to ship them in
    Plan(plan::Arguments),
    /// List the protocols, or one protocol's settings, switches, properties and rules
    List(list::Arguments),
    /// Derive afresh what fails under which rules, and which mend cures it
    Findings(findings::Arguments),
    /// Walk real machines at production size from a seed
    Simulate(simulate::Arguments),
    /// Re-execute a trace or nodes' logs, and check them
    Replay(replay::Arguments),
    /// Walk through a model in a browser, with stateright's Explorer
    Explore(explore::Arguments),
    /// Export a model to TLA+, or compare the two
    #[command(subcommand)]
    Tla(tla::Command),
    /// Make conformance vectors
    #[command(subcommand)]
    Vectors(vectors::Command),
    /// Test an implementation against the vectors, through its adapter
    Conform(conform::Arguments),
    /// Put an implementation under an adversary, through its adapter, and judge what it signs
    Fuzz(fuzz::Arguments),
    /// Be the reference adapter, on standard input and output
    Adapter {
        /// Answer through the shell's driver, store and timers, on a paused clock
        #[arg(long)]
        shell: bool,
    },
    /// Check one real artefact
    #[command(subcommand)]
    Verify(verify::Artefact),
    /// Make a node's keys, and print their public part
    Keygen(keygen::Arguments),
    /// Run one node, with a stand-in host, until Ctrl-C
    Node(node::Arguments),
    /// Run node processes on loopback, and check their logs
    Cluster(cluster::Arguments),
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    // Work that outruns its limits is left running until the process ends, and may borrow these.
    let Arguments { json, command } = &*Box::leak(Box::new(Arguments::parse()));
    let printer = Printer { json: *json };
    let exit = match command {
        Command::Check(arguments) => check::run(arguments, printer),
        Command::Prove(arguments) => prove::run(arguments, printer),
        Command::Margins(arguments) => margins::run(arguments, printer),
        Command::Plan(arguments) => plan::run(arguments, printer),
        Command::List(arguments) => list::run(arguments, printer),
        Command::Findings(arguments) => findings::run(arguments, printer),
        Command::Simulate(arguments) => simulate::run(arguments, printer),
        Command::Replay(arguments) => replay::run(arguments, printer),
        Command::Explore(arguments) => explore::run(arguments, printer),
        Command::Completions { shell } => {
            Ok(completions::run(Arguments::command(), *shell, printer))
        }
        Command::Tla(command) => tla::run(command, printer),
        Command::Vectors(command) => vectors::run(command, printer),
        Command::Conform(arguments) => conform::run(arguments, printer),
        Command::Fuzz(arguments) => fuzz::run(arguments, printer),
        Command::Adapter { shell } => {
            let facades = if *shell { quorate_shell::FACADES } else { quorate_adapter::FACADES };
            let served =
                quorate_conformance::adapter::serve(facades, stdin().lock(), stdout().lock());
            served.map(|()| Exit::Holds).map_err(output::plain)
        }
        Command::Verify(artefact) => verify::run(artefact, printer),
        Command::Keygen(arguments) => keygen::run(arguments, printer),
        Command::Node(arguments) => node::run(arguments, printer),
        Command::Cluster(arguments) => cluster::run(arguments, printer),
    };
    let exit = exit.unwrap_or_else(|error| {
        printer.error(&error);
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}
