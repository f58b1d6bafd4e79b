use std::{
    num::NonZeroUsize,
    sync::{
        Arc, LazyLock, OnceLock,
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
    /// The most bytes that the process may hold. The default is 4 GiB, or three quarters of what
    /// the machine or its container has free, if that is less.
    pub max_memory: u64,
    /// Set this to stop.
    pub interrupted: Arc<AtomicBool>,
    /// The states that the running search has visited.
    pub progress: Arc<AtomicU64>,
}

static DEFAULT_MEMORY: LazyLock<u64> = LazyLock::new(|| {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let container = system.cgroup_limits().map(|own| own.total_memory.saturating_sub(own.rss));
    let known = [Some(system.available_memory()), container].into_iter().flatten();
    known.filter(|&free| free > 0).map(|free| free / 4 * 3).fold(4 << 30, u64::min)
});

impl Default for Limits {
    fn default() -> Self {
        Self {
            threads: NonZeroUsize::MIN,
            max_states: u64::MAX,
            deadline: None,
            max_memory: *DEFAULT_MEMORY,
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
        self.cut_short().or_else(|| self.make_room(0).err())
    }

    /// Asks before a large allocation.
    pub(crate) fn make_room(&self, bytes: usize) -> Result<(), Stop> {
        let resident = memory_stats::memory_stats().map_or(0, |used| used.physical_mem);
        let fits = (resident + bytes) as u64 <= self.max_memory;
        fits.then_some(()).ok_or(Stop::Memory(self.max_memory))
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
    started: Instant,
    /// Since the start. Reading the memory costs as much as a hundred small states.
    next_reading_ms: AtomicU64,
}

/// How many states go by between looks at the limits.
const BATCH: u64 = 64;
/// The same for the steps out of one state.
const STEPS: u32 = 128;

impl Meter {
    pub(crate) fn new(limits: &Limits) -> Self {
        let (visited, stop, next_reading_ms) = Default::default();
        Self { limits: limits.clone(), visited, stop, started: Instant::now(), next_reading_ms }
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    /// How many states a thread may visit before it counts them.
    pub(crate) fn batch(&self) -> u64 {
        (self.limits.max_states - self.visited()).clamp(1, BATCH)
    }

    pub(crate) fn count(&self, states: u64) {
        let before = self.visited.fetch_add(states, Relaxed);
        if before + states > self.limits.max_states {
            self.halt(Stop::States(self.limits.max_states));
        }
    }

    /// Holds the clock, the memory and Ctrl-C against the limits.
    pub(crate) fn look(&self) {
        self.limits.progress.store(self.visited(), Relaxed);
        let now_ms = self.started.elapsed().as_millis() as u64;
        let is_due = now_ms >= self.next_reading_ms.load(Relaxed);
        if is_due {
            self.next_reading_ms.store(now_ms + 10, Relaxed);
        }
        let stop = if is_due { self.limits.reached() } else { self.limits.cut_short() };
        stop.inspect(|stop| self.halt(*stop));
    }

    /// Asks to expand one more state. Once refused, it always is.
    pub(crate) fn admit(&self) -> bool {
        if self.visited().is_multiple_of(BATCH) {
            self.look();
        }
        if self.stop().is_none() {
            self.count(1);
        }
        self.stop().is_none()
    }

    /// Asks to take the action with this index, since one state may have very many.
    #[inline]
    pub(crate) fn allows(&self, index: u32) -> bool {
        !(index + 1).is_multiple_of(STEPS) || {
            self.look();
            self.stop().is_none()
        }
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
