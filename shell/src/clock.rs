use std::time::{Duration, SystemTime};

use quorate_core::Millis;
use tokio::time::Instant;

/// The system's clock may be set during a sleep, so a long one is taken in parts.
const LONGEST_SLEEP: Millis = 10_000;

/// A node's time.
#[derive(Debug)]
pub struct Clock(Source);

#[derive(Debug)]
enum Source {
    Unix,
    Tokio { origin: Millis, since: Instant },
}

impl Clock {
    /// Unix time, as the system has it. A [`Driver`](crate::Driver) copes with its being set back.
    pub fn unix() -> Self {
        Self(Source::Unix)
    }

    /// Tokio's time, which can be paused, counted from `origin`.
    pub fn starting_at(origin: Millis) -> Self {
        Self(Source::Tokio { origin, since: Instant::now() })
    }

    /// Reads it.
    pub fn now(&self) -> Millis {
        match &self.0 {
            Source::Unix => {
                SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as Millis
            }
            Source::Tokio { origin, since } => {
                origin.saturating_add(since.elapsed().as_millis() as Millis)
            }
        }
    }

    /// Returns once it reads this time or later.
    pub async fn sleep_until(&self, at: Millis) {
        while self.now() < at {
            self.doze(at).await;
        }
    }

    /// Sleeps for some of the way to that time.
    pub(crate) async fn doze(&self, at: Millis) {
        let wait = at.saturating_sub(self.now()).min(LONGEST_SLEEP);
        tokio::time::sleep(Duration::from_millis(wait)).await;
    }
}
