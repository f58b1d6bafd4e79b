use std::{
    num::NonZeroUsize,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

/// How far a search may go, and the handles through which it is watched and interrupted.
#[derive(Clone, Debug)]
pub struct Limits {
    /// Threads of a safety search.
    pub threads: NonZeroUsize,
    /// The most states that one search visits.
    pub max_states: u64,
    /// When to stop.
    pub deadline: Option<Instant>,
    /// The most bytes that the process may hold.
    pub max_memory: u64,
    /// Set this to stop.
    pub interrupted: Arc<AtomicBool>,
    /// The states that the running search has visited.
    pub progress: Arc<AtomicU64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            threads: NonZeroUsize::MIN,
            max_states: u64::MAX,
            deadline: None,
            max_memory: 4 << 30,
            interrupted: Arc::default(),
            progress: Arc::default(),
        }
    }
}

/// Why a search ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// [`Limits::max_states`].
    #[error("stopped at the limit of {0} states")]
    States(u64),
    /// [`Limits::deadline`].
    #[error("stopped at the time limit")]
    Time,
    /// [`Limits::max_memory`].
    #[error("stopped at the memory limit of {} MiB", .0 >> 20)]
    Memory(u64),
    /// [`Limits::interrupted`].
    #[error("interrupted")]
    Interrupted,
    /// A broken model may have no end of states, so a search does not outlast a violation long.
    #[error("stopped because another property is violated")]
    Violation,
}

impl Limits {
    /// Whether the user, the clock or the memory says to stop.
    pub fn reached(&self) -> Option<Stop> {
        let resident = || memory_stats::memory_stats().map_or(0, |used| used.physical_mem as u64);
        self.cut_short()
            .or_else(|| (resident() > self.max_memory).then_some(Stop::Memory(self.max_memory)))
    }

    /// Whether the user or the clock says to stop. This is cheap enough for a tight loop.
    pub fn cut_short(&self) -> Option<Stop> {
        if self.interrupted.load(Relaxed) {
            Some(Stop::Interrupted)
        } else {
            self.deadline.filter(|deadline| Instant::now() >= *deadline).map(|_| Stop::Time)
        }
    }
}

/// Counts one search's states against its limits.
pub(crate) struct Meter {
    limits: Limits,
    visited: AtomicU64,
    stop: OnceLock<Stop>,
}

impl Meter {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self { limits: limits.clone(), visited: AtomicU64::new(0), stop: OnceLock::new() }
    }

    /// Asks to expand one more state. Once refused, it always is.
    pub(crate) fn admit(&self) -> bool {
        if self.stop.get().is_some() {
            return false;
        }
        let before = self.visited.fetch_add(1, Relaxed);
        let stop = if before >= self.limits.max_states {
            Some(Stop::States(self.limits.max_states))
        } else if before.is_multiple_of(16_384) {
            self.limits.reached()
        } else if before.is_multiple_of(64) {
            self.limits.progress.store(before, Relaxed);
            self.limits.cut_short()
        } else {
            None
        };
        stop.map(|stop| self.halt(stop)).is_none()
    }

    pub(crate) fn halt(&self, stop: Stop) {
        self.stop.get_or_init(|| stop);
    }

    pub(crate) fn visited(&self) -> u64 {
        self.visited.load(Relaxed).min(self.limits.max_states)
    }

    pub(crate) fn stop(&self) -> Option<Stop> {
        self.stop.get().copied()
    }
}
