//! What every host of a machine keeps track of.

use alloc::{collections::BTreeMap, vec::Vec};

use crate::{Driven, Effect, Millis};

/// A machine with its timers and its running write. It is plain data: whoever runs it has the
/// clock, the disk, the key and the network. After a crash, make a new one.
///
/// A driver that holds the machine itself keeps the rest in a `Host<M, ()>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host<M: Driven, Held = M> {
    /// The machine.
    pub machine: Held,
    timers: BTreeMap<M::Timer, Millis>,
    write: Option<M::Record>,
}

impl<M: Driven> Default for Host<M, ()> {
    fn default() -> Self {
        Self { machine: (), timers: BTreeMap::new(), write: None }
    }
}

impl<M: Driven> Host<M> {
    /// `machine` must have been built from the last record written.
    pub fn new(machine: M) -> Self {
        Self { machine, timers: BTreeMap::new(), write: None }
    }

    /// Steps the machine, takes on its writes and timers, and returns its other outputs.
    pub fn give(&mut self, now: Millis, input: M::Input) -> Vec<M::Output> {
        let outputs = self.machine.step(now, input);
        outputs.into_iter().filter_map(|output| self.take(output)).collect()
    }
}

impl<M: Driven, Held> Host<M, Held> {
    /// Takes on one output if it is a write or a timer, and otherwise returns it.
    pub fn take(&mut self, output: M::Output) -> Option<M::Output> {
        match M::sort(output) {
            Effect::Persist(record) => self.write = Some(record),
            Effect::SetTimer(timer, at) => _ = self.timers.insert(timer, at),
            Effect::StopTimer(timer) => _ = self.timers.remove(&timer),
            Effect::Host(output) => return Some(output),
        }
        None
    }

    /// The timers that are set, each with its time.
    pub fn timers(&self) -> &BTreeMap<M::Timer, Millis> {
        &self.timers
    }

    /// The timer that is due first, after its time.
    pub fn next_timer(&self) -> Option<(Millis, M::Timer)> {
        self.timers.iter().map(|(timer, at)| (*at, *timer)).min()
    }

    /// Drops a timer that is set, and returns the input that says that it is due.
    pub fn fire(&mut self, timer: M::Timer) -> Option<M::Input> {
        self.timers.remove(&timer).and_then(|_| M::due(timer))
    }

    /// The clock has been set back by this much. Each timer keeps the time that it had left.
    pub fn set_back(&mut self, by: Millis) {
        self.timers.values_mut().for_each(|at| *at = at.saturating_sub(by));
    }

    /// Drops the timers and the write, as a crash does.
    pub fn forget(&mut self) {
        (self.timers, self.write) = (BTreeMap::new(), None);
    }

    /// The record that is to be written.
    pub fn write(&self) -> Option<&M::Record> {
        self.write.as_ref()
    }

    /// Hands that record over. Once it is written, tell the machine with [`Driven::persisted`].
    pub fn take_write(&mut self) -> Option<M::Record> {
        self.write.take()
    }
}
