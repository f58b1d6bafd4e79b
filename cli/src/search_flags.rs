//! Limits on long work, Ctrl-C, and the progress bar.

use std::{
    num::{NonZeroU64, NonZeroUsize},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use indicatif::{HumanCount, ProgressBar, ProgressState, ProgressStyle};
use miette::Result;
use quorate_checker::Limits;

use crate::{
    output::{Exit, plain},
    watchdog::Watchdog,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct RunLimits {
    /// Stop, as incomplete, after this long in all: seconds, or such as 90s, 5m, 2h
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    timeout: Option<Duration>,
    /// Stop, as incomplete, when the process holds this many MiB
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().max_memory >> 20)]
    max_memory: u64,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct SearchLimits {
    /// Stop each search, as incomplete, after this many states
    #[arg(long, value_name = "N")]
    max_states: Option<NonZeroU64>,
    #[command(flatten)]
    run: ThreadedLimits,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct ThreadedLimits {
    /// Threads of a safety search or a simulation [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    run: RunLimits,
}

pub fn parse_time(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|error| error.to_string()),
    }
}

pub fn parse_shard(text: &str) -> Result<(u64, u64), &'static str> {
    let numbers =
        text.split_once('/').and_then(|(index, of)| index.parse().ok().zip(of.parse().ok()));
    let valid = numbers.filter(|&(index, of): &(u64, u64)| of > 0 && index <= of);
    valid
        .map(|(index, of)| (index % of, of))
        .ok_or("expected I/N, with N at least 1 and I at most N")
}

/// Makes Ctrl-C stop the work. A second one ends the process.
pub fn stop_on_interrupt(limits: &Limits) -> Result<()> {
    let interrupted = Arc::clone(&limits.interrupted);
    let mut first: Option<Instant> = None;
    let handler = move || {
        interrupted.store(true, Relaxed);
        // A wrapper such as `timeout` delivers one interrupt twice in quick succession.
        if first.get_or_insert_with(Instant::now).elapsed() > Duration::from_millis(500) {
            std::process::exit(Exit::Incomplete as i32);
        }
    };
    ctrlc::set_handler(handler).map_err(plain)
}

impl RunLimits {
    /// Starts the clock.
    pub fn start(&self) -> Result<Watchdog> {
        self.start_with(Limits::default())
    }

    fn start_with(&self, others: Limits) -> Result<Watchdog> {
        let limits = Limits {
            deadline: self.timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            max_memory: self.max_memory.saturating_mul(1 << 20),
            ..others
        };
        stop_on_interrupt(&limits)?;
        Ok(Watchdog::new(limits))
    }
}

impl ThreadedLimits {
    pub fn start(&self) -> Result<Watchdog> {
        self.start_with(Limits::default())
    }

    fn start_with(&self, others: Limits) -> Result<Watchdog> {
        let cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let threads = self.threads.and_then(|threads| NonZeroUsize::new(threads.into()));
        self.run.start_with(Limits { threads: threads.unwrap_or_else(cores), ..others })
    }
}

impl SearchLimits {
    pub fn start(&self) -> Result<Watchdog> {
        let max_states = self.max_states.map_or(u64::MAX, NonZeroU64::get);
        self.run.start_with(Limits { max_states, ..Limits::default() })
    }
}

/// A bar over `jobs` on standard error, with the running search's states. It shows only on a terminal.
pub fn progress_bar(jobs: usize, limits: &Limits) -> ProgressBar {
    let progress = Arc::clone(&limits.progress);
    let states = move |_: &ProgressState, to: &mut dyn std::fmt::Write| match progress.load(Relaxed)
    {
        0 => {}
        states => _ = write!(to, "{} states", HumanCount(states)),
    };
    let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {elapsed} {msg} {states}");
    let style = style.expect("the template is valid").with_key("states", states);
    let bar = ProgressBar::new(jobs as u64)
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
