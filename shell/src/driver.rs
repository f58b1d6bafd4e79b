//! The one driver, for any machine.

use std::future::pending;

use quorate_core::{Driven, Host, Millis};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::{Clock, Error, Store};

/// Steps a machine, keeps its timers, and writes its record.
pub struct Driver<M: Driven> {
    /// The machine.
    pub machine: M,
    /// Its time.
    pub clock: Clock,
    pub(crate) host: Host<M, ()>,
    pub(crate) writer: Writer,
    /// The clock's last reading.
    pub(crate) latest: Millis,
}

/// Work of the driver's that has ended.
pub enum Done<Timer> {
    /// The record is synced, or could not be written. Tell the machine with [`Driven::persisted`].
    Write(Result<(), Error>),
    /// Tell the machine with [`Driven::due`].
    Timer(Timer),
}

pub(crate) struct Writer {
    pub(crate) store: Store,
    running: Option<JoinHandle<Result<(), Error>>>,
}

impl Writer {
    /// A write begins only when it is awaited, so that a host can first store what it depends on.
    pub(crate) fn begin<M: Driven>(&mut self, host: &mut Host<M, ()>) {
        if self.running.is_none()
            && let Some(record) = host.take_write()
        {
            let (store, record) = (self.store.clone(), serde_json::json!(record));
            self.running = Some(spawn_blocking(move || store.write_record(&record)));
        }
    }

    pub(crate) async fn finish(&mut self) -> Result<(), Error> {
        let Some(running) = &mut self.running else { return pending().await };
        let outcome = running.await;
        self.running = None;
        outcome.map_err(Error::new)?
    }
}

impl<M: Driven> Driver<M> {
    /// `machine` must have been built from the store's record.
    pub fn new(machine: M, clock: Clock, store: Store) -> Self {
        let writer = Writer { store, running: None };
        Self { machine, clock, host: Host::default(), writer, latest: 0 }
    }

    /// Steps the machine, takes on its writes and timers, and returns its other outputs.
    pub fn give(&mut self, input: M::Input) -> Vec<M::Output> {
        let now = read(&mut self.host, &self.clock, &mut self.latest);
        let outputs = self.machine.step(now, input);
        outputs.into_iter().filter_map(|output| self.host.take(output)).collect()
    }

    /// Waits for the write or the first timer. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Done<M::Timer> {
        self.writer.begin(&mut self.host);
        tokio::select! {
            biased;
            outcome = self.writer.finish() => Done::Write(outcome),
            timer = first_due(&mut self.host, &self.clock, &mut self.latest) => Done::Timer(timer),
        }
    }
}

/// Reads the clock, and moves the timers with it if it has been set back.
fn read<M: Driven>(host: &mut Host<M, ()>, clock: &Clock, latest: &mut Millis) -> Millis {
    let before = std::mem::replace(latest, clock.now());
    host.set_back(before.saturating_sub(*latest));
    *latest
}

pub(crate) async fn first_due<M: Driven>(
    host: &mut Host<M, ()>,
    clock: &Clock,
    latest: &mut Millis,
) -> M::Timer {
    loop {
        let now = read(host, clock, latest);
        let Some((at, timer)) = host.next_timer() else { return pending().await };
        if at <= now {
            host.fire(timer);
            return timer;
        }
        clock.doze(at).await;
    }
}
