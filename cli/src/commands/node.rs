use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use miette::Result;
use quorate_shell::{Config, Progress, Start, stand_ins};
use serde_json::json;
use tokio::{runtime::Builder, sync::Notify};
use toml::de::{DeTable, Deserializer};
use tracing::Level;

use crate::{
    files::TextFile,
    output::{Exit, Printer, plain},
};

pub const CONFIG_VERSION: u32 = 1;
const CONFIG_LIMIT_MIB: u64 = 1;
/// The line by which a supervised node reports a signature. Any other is a height.
pub const SIGNED: &str = "signed";

#[derive(clap::Args)]
pub struct Arguments {
    /// TOML, with `key`, `store` and a `[network]` table. Paths in it start at its folder
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Also log refused connections and messages
    #[arg(long)]
    verbose: bool,
    /// For `cluster`: report progress on standard output, and stop when standard input ends
    #[arg(long, hide = true)]
    supervised: bool,
}

fn read_config(path: &Path) -> Result<Config> {
    let file = TextFile::read(path, CONFIG_LIMIT_MIB)?;
    let mut table = DeTable::parse(&file.text).map_err(|error| file.toml_error(&error))?;
    if let Some(version) = table.get_mut().remove("version")
        && file.text[version.span()] != CONFIG_VERSION.to_string()
    {
        return Err(file.error_at(
            version.span(),
            format!("this release reads version {CONFIG_VERSION}, written as a bare number"),
        ));
    }
    let config = serde::Deserialize::deserialize(Deserializer::from(table));
    let mut config: Config =
        config.map_err(|error| file.error_at(error.span().unwrap_or_default(), error.message()))?;
    config.check().map_err(|cause| file.error(cause))?;
    let folder = path.parent().unwrap_or(path);
    for relative in [&mut config.key, &mut config.store].into_iter().chain(&mut config.log) {
        *relative = folder.join(&relative);
    }
    Ok(config)
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let config = read_config(&arguments.config)?;
    let level = if arguments.verbose { Level::DEBUG } else { Level::INFO };
    let logger = tracing_subscriber::fmt().with_max_level(level).with_target(false);
    logger.log_internal_errors(false).with_writer(io::stderr).init();

    let stop = Arc::new(Notify::new());
    let (interrupted, orphaned) = (Arc::clone(&stop), Arc::clone(&stop));
    ctrlc::set_handler(move || interrupted.notify_one()).map_err(plain)?;
    if arguments.supervised {
        thread::spawn(move || {
            _ = io::copy(&mut io::stdin(), &mut io::sink());
            orphaned.notify_one();
        });
    }
    let mut height = None;
    let report = |progress| {
        let line = match progress {
            Progress::Signed => SIGNED.into(),
            Progress::Reached(reached) => height.insert(reached).to_string(),
        };
        if arguments.supervised {
            _ = writeln!(io::stdout(), "{line}");
        }
    };
    let runtime = Builder::new_current_thread().enable_all().build().map_err(plain)?;
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let terminations = runtime.block_on(async { signal(SignalKind::terminate()) });
        let (mut terminations, terminated) = (terminations.map_err(plain)?, Arc::clone(&stop));
        runtime
            .spawn(async move { terminations.recv().await.inspect(|()| terminated.notify_one()) });
    }
    let settings = stand_ins::Settings { tempt: config.faults.tempt };
    let boot = |start: &Start| stand_ins::boot_with(start, settings);
    let lossy = |link| stand_ins::Lossy::new(link, config.network.members.len(), config.faults);
    let node = quorate_shell::run_over(lossy, &config, boot, stop.notified(), report);
    runtime.block_on(node).map_err(plain)?;
    tracing::info!("the node has stopped");
    printer.document(json!({"height": height}));
    Ok(Exit::Holds)
}
