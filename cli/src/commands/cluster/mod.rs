mod chaos;
mod layout;
mod processes;
mod shape;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use miette::{Result, bail};
use quorate_checker::Limits;
use quorate_harness::SetupError;
use quorate_shell::{Faults, Progress, Protocol, stand_ins::EPOCH_BLOCKS};
use serde_json::{Value, json};

use self::{chaos::Chaos, layout::Layout, processes::Processes, shape::Shape};
use crate::{
    logs,
    model_flags::parse_setting,
    output::{Exit, Printer, count, plain},
    search_flags::{parse_time, stop_on_interrupt},
};

const PROTOCOLS: [&str; 5] =
    ["signature-session", "two-chain", "height-sync", "spine", "fast-sync"];
/// By this spine height the seats have published a snapshot, and the joiner is behind.
const JOINER_STARTS_AT: u64 = 2;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = PROTOCOLS)]
    protocol: String,
    /// Processes, with height sync's courier or fast sync's joiner
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(2..=32))]
    nodes: u8,
    /// The final height that every node must reach
    #[arg(long, value_name = "H", default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..))]
    heights: u64,
    /// The rule set
    #[arg(long, value_name = "NAME", default_value = "hardened")]
    rules: String,
    /// For two-chain: the rule set that `--set outdated=K` nodes still run
    #[arg(long, value_name = "NAME")]
    old_rules: Option<String>,
    /// For two-chain: `weights`, `outdated`, or `epochs` for so many changes of the set and a joiner
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_setting)]
    set: Vec<(String, Value)>,
    /// Kill and restart nodes, and drop and delay messages. A block must be final after the last kill
    #[arg(long)]
    chaos: bool,
    /// Decides the faults, but not the timing of the processes
    #[arg(long, value_name = "S", default_value_t = 0, requires = "chaos")]
    seed: u32,
    /// How many times a node is killed
    #[arg(long, value_name = "N", default_value_t = 10, requires = "chaos")]
    kills: u32,
    /// Erase each killed node's durable record, to see the check fail
    #[arg(long, requires = "chaos")]
    erase_records: bool,
    /// Give up, as incomplete, after this long without a kill or a new height
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse_time)]
    patience: Duration,
    /// A new or empty folder for keys, stores and logs [default: a temporary one, kept on failure]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

struct Run<'a> {
    processes: Processes<'a>,
    chaos: Chaos,
    /// What each node has reported since it last started.
    heights: Vec<u64>,
    goal: u64,
}

impl Run<'_> {
    /// Returns why the goal was not reached.
    fn watch(&mut self, patience: Duration, limits: &Limits) -> Result<Option<String>> {
        let (network, nodes) = (&self.processes.layout.network, self.heights.len());
        let mut joiner =
            (network.protocol == Protocol::FastSync || network.changes_set).then_some(nodes - 1);
        // The first block has height 1, and is not counted.
        let joins_at =
            if network.changes_set { u64::from(EPOCH_BLOCKS) - 1 } else { JOINER_STARTS_AT };
        (0..joiner.unwrap_or(nodes)).try_for_each(|node| self.processes.start(node))?;
        let (mut lowest, mut highest, mut last_news) = (0, 0, Instant::now());
        loop {
            let mut signer = None;
            match self.processes.reports.recv_timeout(Duration::from_millis(5)) {
                Ok((node, Progress::Reached(height))) => {
                    (self.heights[node], highest) = (height, highest.max(height))
                }
                Ok((node, Progress::Signed)) => signer = Some(node),
                Err(_) => {}
            }
            if let Some(node) = joiner.take_if(|_| highest >= joins_at) {
                eprintln!("node {node} joins");
                self.processes.start(node)?;
            }
            if !self.chaos.is_over() {
                self.goal = self.goal.max(highest + 1);
            }
            if highest > 0
                && let Some(node) = self.chaos.advance(&mut self.processes, signer)?
            {
                eprintln!("node {node} is killed ({})", self.chaos.kills);
                (self.heights[node], last_news) = (0, Instant::now());
            }
            let everywhere = self.heights.iter().copied().min().unwrap_or_default();
            if everywhere > lowest {
                eprintln!("height {everywhere} is final on all {nodes} nodes");
                (lowest, last_news) = (everywhere, Instant::now());
            }
            if limits.interrupted.load(Relaxed) {
                return Ok(Some("it was interrupted".into()));
            } else if let Some(casualty) = self.processes.casualty() {
                return Ok(Some(casualty));
            } else if self.chaos.is_over() && everywhere >= self.goal {
                return Ok(None);
            } else if last_news.elapsed() > patience {
                return Ok(Some(format!(
                    "the nodes stall at heights {:?}, short of {}",
                    self.heights, self.goal
                )));
            }
        }
    }
}

fn run_in(folder: &Path, arguments: &Arguments, shape: &Shape, printer: Printer) -> Result<Exit> {
    let Arguments { nodes, heights, seed, erase_records, .. } = *arguments;
    let protocol = serde_json::from_value(json!(arguments.protocol)).map_err(plain)?;
    let (faults, kills) = if arguments.chaos {
        (chaos::faults(seed), arguments.kills)
    } else {
        (Faults::default(), 0)
    };
    let (limits, began) = (Limits::default(), Instant::now());
    stop_on_interrupt(&limits)?;
    let layout = Layout::new(folder, protocol, &arguments.rules, nodes.into(), shape, faults)?;
    let mut run = Run {
        processes: Processes::new(&layout),
        chaos: Chaos::new(seed, kills, erase_records),
        heights: vec![0; nodes.into()],
        goal: heights.max(u64::from(shape.epochs) * u64::from(EPOCH_BLOCKS)),
    };
    let shortfall = run.watch(arguments.patience, &limits)?;
    let Run { processes, chaos: Chaos { kills, .. }, heights, .. } = run;
    drop(processes);

    let report = match (logs::check(&[folder.into()]), &shortfall) {
        (Err(unreadable), Some(shortfall)) => bail!("{shortfall}\n{unreadable}"),
        (report, _) => report?,
    };
    let changes = (shape.epochs > 0).then_some(report.ledger.set_changes);
    let too_few = changes.filter(|changes| *changes < shape.epochs as usize);
    let too_few = too_few
        .map(|changes| format!("the logs prove only {} of the set", count(changes, "change")));
    let doubt = shortfall.or(too_few).or_else(|| report.doubt());
    let (height, seconds) =
        (heights.into_iter().min().unwrap_or_default(), began.elapsed().as_secs());
    printer.line(format!(
        "{} reached height {height} in {seconds} s, with {}{}",
        count(nodes, "node"),
        count(kills, "kill"),
        changes
            .map(|changes| format!(" and {} of the set", count(changes, "change")))
            .unwrap_or_default()
    ));
    Ok(report.print(
        printer,
        doubt,
        json!({"nodes": nodes, "height": height, "kills": kills, "epochs": changes.unwrap_or(0), "seconds": seconds}),
    ))
}

pub fn run(arguments: &Arguments, printer: Printer) -> Result<Exit> {
    let protocol = quorate_harness::protocol(&arguments.protocol).map_err(plain)?;
    let old_rules = arguments.old_rules.iter().map(|name| ("old_rules".into(), json!(name)));
    let settings = arguments.set.iter().cloned().chain(old_rules).collect();
    let (shape, rule_sets) =
        (&Shape::new(protocol, settings, arguments.nodes)?, &protocol.about().rule_sets);
    if rule_sets.iter().all(|(name, _)| *name != arguments.rules) {
        return Err(plain(SetupError::unknown(
            "rule set",
            &arguments.rules,
            rule_sets.iter().map(|(name, _)| *name),
        )));
    }
    if arguments.protocol == "fast-sync" && arguments.nodes < 3 {
        bail!("fast-sync needs 3 nodes: a joiner, and two seats to bear its snapshot out");
    } else if arguments.protocol == "height-sync" && arguments.erase_records {
        bail!("--erase-records: height sync keeps no durable record");
    }
    if let Some(folder) = &arguments.dir {
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            bail!("{}: the folder is not empty", folder.display());
        }
        return run_in(folder, arguments, shape, printer);
    }
    let folder = tempfile::Builder::new().prefix("quorate-cluster-").tempdir().map_err(plain)?;
    let exit = run_in(folder.path(), arguments, shape, printer);
    if !matches!(exit, Ok(Exit::Holds)) {
        eprintln!("The nodes' files are in {}", folder.keep().display());
    }
    exit
}
