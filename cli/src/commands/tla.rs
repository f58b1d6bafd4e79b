use std::path::{Path, PathBuf};

use miette::Result;
use quorate_checker::{Limits, Verdict};
use quorate_harness::Stage;
use quorate_tla::{TLC_COMMAND, Tlc};
use serde_json::json;

use crate::{
    model_flags::{Chosen, ModelFlags},
    output::{Exit, Printer, count, plain},
    saving::{Saving, Seal},
    search_flags::progress_bar,
    traces::settings_line,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a self-contained MC.tla and MC.cfg for TLC, from the first default scenario
    Export {
        /// The protocol, unless the scenario file names it
        protocol: Option<String>,
        /// The folder to write them in
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Check this property alone [default: every safety property]
        #[arg(long, value_name = "NAME")]
        property: Option<String>,
        #[command(flatten)]
        saving: Saving,
        #[command(flatten)]
        model: ModelFlags,
    },
    /// Compare the TLA+ modules' state graphs with the Rust spec's, on the TLC in TLA2TOOLS_JAR
    Mirror {
        /// The protocol [default: all]
        protocol: Option<String>,
    },
}

pub fn run(command: &Command, printer: Printer) -> Result<Exit> {
    match command {
        Command::Export { protocol, out, property, saving, model } => export(
            &Chosen::require_named(model, protocol.as_deref())?,
            property.as_deref(),
            (out, *saving),
            printer,
        ),
        Command::Mirror { protocol } => mirror(protocol.as_deref(), printer),
    }
}

fn export(
    chosen: &Chosen,
    property: Option<&str>,
    (out, saving): (&Path, Saving),
    printer: Printer,
) -> Result<Exit> {
    let protocol = chosen.protocols[0];
    let instance = chosen.first_instance(protocol, Stage::Spec)?;
    let (switches, settings) = (json!(instance.switches), instance.plain_settings().into());
    let exported =
        quorate_tla::export(&instance.protocol, &switches, &settings, property).map_err(plain)?;
    let seal = Seal::Tla("tla export");
    for (name, text) in &exported {
        saving.require_sealed(&out.join(name), seal, Some(text))?;
    }
    printer.line(format!("{} ({})", instance.protocol, instance.rules_label(protocol.about())));
    printer.line(format!("  {}", settings_line(protocol, &instance)));
    let mut written = Vec::new();
    for (name, text) in exported {
        saving.write_sealed(&out.join(&name), seal, text)?;
        written.push(name);
    }
    printer.line(format!(
        "Wrote {} in {}. To check it, run there:\n  {TLC_COMMAND}",
        written.join(", "),
        out.display()
    ));
    printer.document(json!({"model": instance, "files": written, "command": TLC_COMMAND}));
    Ok(Exit::Holds)
}

fn mirror(named: Option<&str>, printer: Printer) -> Result<Exit> {
    let protocols = crate::model_flags::named_or_all(named)?;
    let tlc = Tlc::from_env().map_err(plain)?;
    let bar = progress_bar(protocols.len(), &Limits::default());
    let mut mirrors = Vec::new();
    for protocol in protocols {
        let name = protocol.about().name;
        bar.set_message(name);
        let mirror = quorate_tla::mirror(name, &tlc, |one| {
            bar.suspend(|| printer.line(format!("{name} {one}")))
        });
        mirrors.push(mirror.map_err(plain)?);
        bar.inc(1);
    }
    drop(bar);
    mirrors
        .iter()
        .flat_map(|mirror| &mirror.gaps)
        .for_each(|gap| printer.line(format!("not compared: {gap}")));
    let verdict = Verdict::of_all(mirrors.iter().map(|mirror| mirror.verdict()));
    let compared =
        count(mirrors.iter().map(|mirror| mirror.comparisons.len()).sum::<usize>(), "comparison");
    printer.line(match verdict {
        Verdict::Holds => format!("holds: Rust and TLA+ are equal in {compared}"),
        Verdict::Violated => "violated: Rust and TLA+ differ".into(),
        _ => "incomplete: too little was compared".into(),
    });
    printer.document(json!({"verdict": verdict, "results": mirrors}));
    Ok(verdict.into())
}
