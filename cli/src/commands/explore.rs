use std::{
    net::{Ipv4Addr, TcpListener, TcpStream},
    thread,
    time::Duration,
};

use miette::{Result, bail, miette};
use quorate_checker::{Explorer, Stop};
use quorate_harness::{Instance, Protocol, Stage};
use serde_json::json;

use crate::{
    model_flags::{Chosen, ModelFlags},
    output::{Exit, Printer},
    search_flags::RunLimits,
    traces,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The protocol, unless the scenario file names it
    protocol: Option<String>,
    /// The abstract system, or real machines
    #[arg(long, value_parser = ["spec", "core"], default_value = "spec")]
    level: String,
    /// The port on loopback [default: any that is free]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    limits: RunLimits,
}

fn build(arguments: &Arguments) -> Result<(&'static dyn Protocol, Instance, Explorer)> {
    let chosen = Chosen::require_named(&arguments.model, arguments.protocol.as_deref())?;
    let stage = if arguments.level == "spec" { Stage::Spec } else { Stage::Core };
    let protocol = chosen.protocols[0];
    let instance = chosen.first_instance(protocol, stage)?;
    let explorer = protocol.explore(&instance).map_err(|error| chosen.blame(error))?;
    Ok((protocol, instance, explorer))
}

pub fn run(arguments: &'static Arguments, printer: Printer) -> Result<Exit> {
    let mut watchdog = arguments.limits.start()?;
    let (protocol, instance, explorer) = match watchdog.run(|_| build(arguments)) {
        Ok(built) => built?,
        Err(stop) => return Ok(printer.stopped(stop)),
    };
    // Explorer binds the port itself, and can neither name a free one nor say that one is taken.
    let wanted = arguments.port.unwrap_or(0);
    let address =
        TcpListener::bind((Ipv4Addr::LOCALHOST, wanted)).and_then(|free| free.local_addr());
    let address = address.map_err(|cause| miette!("port {wanted} cannot be used: {cause}"))?;
    let server = thread::spawn(move || explorer.serve(address.port()));

    let mut is_announced = false;
    let stop = loop {
        if server.is_finished() {
            bail!("Explorer has stopped");
        }
        if !is_announced && TcpStream::connect(address).is_ok() {
            is_announced = true;
            printer.line(traces::heading(protocol, &instance));
            printer.line(format!("  {}", traces::settings_line(protocol, &instance)));
            printer.line(format!("Open http://{address}/ and choose steps. Ctrl-C stops it."));
            printer.document(json!({"model": instance, "url": format!("http://{address}/")}));
        }
        if let Some(stop) = watchdog.limits.reached() {
            break stop;
        }
        thread::sleep(Duration::from_millis(5));
    };
    if stop == Stop::Interrupted {
        return Ok(Exit::Holds);
    }
    eprintln!("{stop}");
    Ok(Exit::Incomplete)
}
