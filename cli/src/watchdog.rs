//! Keeps the limits even in work that does not look at them, such as one huge step of a model.

use std::{
    panic::resume_unwind,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use quorate_checker::{Limits, Stop};

/// Work that heeds a timeout or Ctrl-C has this long to return what it has found.
const GRACE: Duration = Duration::from_millis(400);
/// A thread fills about a megabyte in this time.
const PULSE: Duration = Duration::from_millis(1);
/// The program takes about this much before it does any work.
const LEAST_MEMORY: u64 = 32 << 20;
const STACK: usize = 8 << 20;

pub struct Watchdog {
    pub limits: Limits,
    /// Past this, work is not waited for. Work that heeds the limit stops a tenth sooner.
    ceiling: Limits,
    cut_short_at: Option<Instant>,
    /// Why some work was given up. That work still runs, so the process must end soon.
    gave_up: Option<Stop>,
}

impl Watchdog {
    pub fn new(limits: Limits) -> Self {
        let max_memory = limits.max_memory.saturating_add(limits.max_memory / 10).max(LEAST_MEMORY);
        let ceiling =
            Limits { max_memory, deadline: None, interrupted: Arc::default(), ..limits.clone() };
        Self { limits, ceiling, cut_short_at: None, gave_up: None }
    }

    /// Why no new work should begin.
    pub fn stop(&self) -> Option<Stop> {
        self.gave_up.or_else(|| self.limits.cut_short())
    }

    /// If so, abandoned work may still be filling memory.
    pub fn has_given_up(&self) -> bool {
        self.gave_up.is_some()
    }

    /// Runs the work on a thread of its own, and waits for as long as the limits allow.
    pub fn run<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Limits) -> T + Send + 'static,
    ) -> Result<T, Stop> {
        self.gave_up.map_or(Ok(()), Err)?;
        let (limits, (sender, result)) = (self.limits.clone(), mpsc::channel());
        let worker = thread::Builder::new().stack_size(STACK);
        let worker = worker.spawn(move || drop(sender.send(work(&limits))));
        let worker = worker.expect("the system has room for a thread");
        loop {
            match result.recv_timeout(PULSE) {
                Ok(done) => return Ok(done),
                Err(RecvTimeoutError::Timeout) => self.look()?,
                Err(RecvTimeoutError::Disconnected) => {
                    resume_unwind(worker.join().expect_err("only a panic sends no result"))
                }
            }
        }
    }

    fn look(&mut self) -> Result<(), Stop> {
        let is_overdue =
            |_: &Stop| self.cut_short_at.get_or_insert_with(Instant::now).elapsed() > GRACE;
        let overdue = self.limits.cut_short().filter(is_overdue);
        let overfull = self.ceiling.reached().map(|_| Stop::Memory(self.limits.max_memory));
        self.gave_up = overdue.or(overfull);
        self.gave_up.map_or(Ok(()), Err)
    }
}
