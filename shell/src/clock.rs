use std::{
    cell::Cell,
    time::{Duration, SystemTime},
};

use quorate_core::Millis;
use tokio::time::Instant;

/// The system's clock may be set during a sleep, so a long one is taken in parts.
const LONGEST_SLEEP: Millis = 10_000;

/// A time that never goes back.
#[derive(Debug)]
pub struct Clock(Source);

#[derive(Debug)]
enum Source {
    Unix { latest: Cell<Millis> },
    Tokio { origin: Millis, since: Instant },
}

impl Clock {
    /// Unix time. If the system's clock is set back, this stands still until it has caught up.
    pub fn unix() -> Self {
        Self(Source::Unix { latest: Cell::new(0) })
    }

    /// Tokio's time, which can be paused, counted from `origin`.
    pub fn starting_at(origin: Millis) -> Self {
        Self(Source::Tokio { origin, since: Instant::now() })
    }

    /// Reads it.
    pub fn now(&self) -> Millis {
        match &self.0 {
            Source::Unix { latest } => {
                let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                latest.set(latest.get().max(elapsed.as_millis() as Millis));
                latest.get()
            }
            Source::Tokio { origin, since } => {
                origin.saturating_add(since.elapsed().as_millis() as Millis)
            }
        }
    }

    /// Returns once it reads this time or later.
    pub async fn sleep_until(&self, at: Millis) {
        while let wait @ 1.. = at.saturating_sub(self.now()) {
            tokio::time::sleep(Duration::from_millis(wait.min(LONGEST_SLEEP))).await;
        }
    }
}
