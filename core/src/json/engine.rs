//! The clock, timers and disk under a node of the vectors.

use alloc::{collections::BTreeMap, vec::Vec};

use super::signature_session::StorageMode;
use crate::{Driven, Effect, Millis};

/// Runs a machine under the control that a vector needs. [`Virtual`] is plain data, and the
/// shell puts its real driver behind this trait.
pub trait Engine<M: Driven> {
    /// With this record on its disk.
    fn start(machine: M, record: M::Record, now: Millis) -> Self;

    /// What is on the disk.
    fn disk(&self) -> M::Record;

    /// The machine.
    fn machine(&mut self) -> &mut M;

    /// The clock.
    fn now(&self) -> Millis;

    /// The timers that are set, each with its time.
    fn timers(&self) -> &BTreeMap<M::Timer, Millis>;

    /// Steps the machine, takes on its writes and timers, and returns its other outputs.
    fn give(&mut self, input: M::Input) -> Vec<M::Output>;

    /// Sets how writes end, one that is being held included.
    fn set_storage(&mut self, mode: StorageMode);

    /// Ends the running write, unless it is held.
    fn finish_write(&mut self) -> Option<M::Input>;

    /// Waits for the first timer that is due by then. If there is none, it waits until then.
    fn next_timer(&mut self, until: Millis) -> Option<M::Input>;

    /// Moves the clock, and fires no timer.
    fn jump(&mut self, ms: Millis);

    /// Drops the timers and the running write, mends the disk, and returns what is on it. The
    /// caller then replaces the machine.
    fn crash(&mut self, write_lands: bool) -> M::Record;
}

/// A machine that a driver can crash and bring back.
pub trait Restart: Driven {
    /// Forgets everything, and starts from the record.
    fn restart(&mut self, record: Self::Record);
}

/// A kind of engine.
pub trait Engines {
    /// That of one machine.
    type For<M: Driven<Record: Send, Timer: Send> + Send + 'static>: Engine<M> + Send + 'static;
}

/// The [`Virtual`] kind.
pub struct VirtualEngines;

impl Engines for VirtualEngines {
    type For<M: Driven<Record: Send, Timer: Send> + Send + 'static> = Virtual<M>;
}

/// An engine that can be cloned, compared and hashed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Virtual<M: Driven> {
    pub(super) machine: M,
    now: Millis,
    timers: BTreeMap<M::Timer, Millis>,
    disk: M::Record,
    storage: StorageMode,
    write: Option<M::Record>,
}

impl<M: Driven> Engine<M> for Virtual<M> {
    fn start(machine: M, disk: M::Record, now: Millis) -> Self {
        let timers = BTreeMap::new();
        Self { machine, now, timers, disk, storage: StorageMode::Work, write: None }
    }

    fn disk(&self) -> M::Record {
        self.disk.clone()
    }

    fn machine(&mut self) -> &mut M {
        &mut self.machine
    }

    fn now(&self) -> Millis {
        self.now
    }

    fn timers(&self) -> &BTreeMap<M::Timer, Millis> {
        &self.timers
    }

    fn give(&mut self, input: M::Input) -> Vec<M::Output> {
        let outputs = self.machine.step(self.now, input).into_iter();
        let for_host = |output| {
            match M::sort(output) {
                Effect::Persist(record) => self.write = Some(record),
                Effect::SetTimer(timer, at) => _ = self.timers.insert(timer, at),
                Effect::StopTimer(timer) => _ = self.timers.remove(&timer),
                Effect::Host(output) => return Some(output),
            }
            None
        };
        outputs.filter_map(for_host).collect()
    }

    fn set_storage(&mut self, mode: StorageMode) {
        self.storage = mode;
    }

    fn finish_write(&mut self) -> Option<M::Input> {
        let record = self.write.take_if(|_| self.storage != StorageMode::Hold)?;
        let durable = self.storage == StorageMode::Work;
        if durable {
            self.disk = record;
        }
        M::persisted(durable)
    }

    fn next_timer(&mut self, until: Millis) -> Option<M::Input> {
        let first = self.timers.iter().map(|(timer, at)| (*at, *timer)).min();
        let Some((at, timer)) = first.filter(|(at, _)| *at <= until) else {
            self.now = until;
            return None;
        };
        self.now = self.now.max(at);
        self.timers.remove(&timer);
        M::due(timer)
    }

    fn jump(&mut self, ms: Millis) {
        self.now = self.now.saturating_add(ms);
    }

    fn crash(&mut self, write_lands: bool) -> M::Record {
        if let Some(landed) = self.write.take().filter(|_| write_lands) {
            self.disk = landed;
        }
        self.timers.clear();
        self.storage = StorageMode::Work;
        self.disk()
    }
}
