//! The one driver, for any machine.

use std::{collections::BTreeMap, future::pending};

use quorate_core::{Driven, Effect, Millis};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::{Clock, Error, Store};

/// Steps a machine, keeps its timers, and writes its record.
pub struct Driver<M: Driven> {
    /// The machine.
    pub machine: M,
    /// Its time.
    pub clock: Clock,
    pub(crate) timers: BTreeMap<M::Timer, Millis>,
    pub(crate) writer: Writer,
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
    /// A write begins only when it is awaited, so that a host can first store what it depends on.
    pub(crate) waiting: Option<serde_json::Value>,
    running: Option<JoinHandle<Result<(), Error>>>,
}

impl Writer {
    pub(crate) async fn finish(&mut self) -> Result<(), Error> {
        if let Some(record) = self.waiting.take_if(|_| self.running.is_none()) {
            let store = self.store.clone();
            self.running = Some(spawn_blocking(move || store.write_record(&record)));
        }
        let Some(running) = &mut self.running else { return pending().await };
        let outcome = running.await;
        self.running = None;
        outcome.map_err(Error::new)?
    }
}

impl<M: Driven> Driver<M> {
    /// `machine` must have been built from the store's record.
    pub fn new(machine: M, clock: Clock, store: Store) -> Self {
        let writer = Writer { store, waiting: None, running: None };
        Self { machine, clock, timers: BTreeMap::new(), writer }
    }

    /// Steps the machine, takes on its writes and timers, and returns its other outputs.
    pub fn give(&mut self, input: M::Input) -> Vec<M::Output> {
        let mut for_host = Vec::new();
        for output in self.machine.step(self.clock.now(), input) {
            match M::sort(output) {
                Effect::Persist(record) => self.writer.waiting = Some(serde_json::json!(record)),
                Effect::SetTimer(timer, at) => _ = self.timers.insert(timer, at),
                Effect::StopTimer(timer) => _ = self.timers.remove(&timer),
                Effect::Host(output) => for_host.push(output),
            }
        }
        for_host
    }

    /// Waits for the write or the first timer. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Done<M::Timer> {
        tokio::select! {
            biased;
            outcome = self.writer.finish() => Done::Write(outcome),
            timer = first_due(&mut self.timers, &self.clock) => Done::Timer(timer),
        }
    }
}

pub(crate) async fn first_due<T: Copy + Ord>(timers: &mut BTreeMap<T, Millis>, clock: &Clock) -> T {
    let Some((at, timer)) = timers.iter().map(|(timer, at)| (*at, *timer)).min() else {
        return pending().await;
    };
    clock.sleep_until(at).await;
    timers.remove(&timer);
    timer
}
