//! The clock, timers and record under a node.

use alloc::{collections::BTreeMap, vec::Vec};

use crate::{Driven, Host, Millis};

/// Runs a machine on a clock that moves only when it is told to. [`Virtual`] is plain data, and
/// the shell puts its real driver behind this trait.
pub trait Engine<M: Driven> {
    /// `machine` must have been built from the record.
    fn start(machine: M, record: M::Record, now: Millis) -> Self
    where
        Self: Sized;
    /// The last record that was written.
    fn record(&self) -> M::Record;
    fn machine(&mut self) -> &mut M;
    fn now(&self) -> Millis;
    fn timers(&self) -> &BTreeMap<M::Timer, Millis>;
    /// See [`Host::give`].
    fn give(&mut self, input: M::Input) -> Vec<M::Output>;
    /// Ends the running write, if there is one.
    fn finish_write(&mut self) -> Option<M::Input>;
    /// Waits for the first timer that is due by then. If there is none, it waits until then.
    fn next_timer(&mut self, until: Millis) -> Option<M::Input>;
    /// Moves the clock, and fires no timer.
    fn jump(&mut self, ms: Millis);
}

/// A write ends at once, because the caller stores the record before it acts on any output.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Virtual<M: Driven> {
    pub host: Host<M>,
    now: Millis,
    record: M::Record,
}

impl<M: Driven> Engine<M> for Virtual<M> {
    fn start(machine: M, record: M::Record, now: Millis) -> Self {
        Self { host: Host::new(machine), now, record }
    }

    fn record(&self) -> M::Record {
        self.record.clone()
    }

    fn machine(&mut self) -> &mut M {
        &mut self.host.machine
    }

    fn now(&self) -> Millis {
        self.now
    }

    fn timers(&self) -> &BTreeMap<M::Timer, Millis> {
        self.host.timers()
    }

    fn give(&mut self, input: M::Input) -> Vec<M::Output> {
        self.host.give(self.now, input)
    }

    fn finish_write(&mut self) -> Option<M::Input> {
        self.record = self.host.take_write()?;
        M::persisted(true)
    }

    fn next_timer(&mut self, until: Millis) -> Option<M::Input> {
        let due = self.host.next_timer().filter(|(at, _)| *at <= until);
        self.now = due.map_or(until, |(at, _)| self.now.max(at));
        self.host.fire(due?.1)
    }

    fn jump(&mut self, ms: Millis) {
        self.now = self.now.saturating_add(ms);
    }
}
