//! The adapter's node, with the refinement monitor on its every step.

use std::collections::BTreeMap;

use quorate_adapter::Fallible;
use quorate_core::{
    Machine as _, Millis,
    json::{Engine, Virtual, two_chain::Machine},
    two_chain::{Input, Output, Record},
};
use quorate_harness::{Breach, Follows, two_chain::Follower};

use super::TestKeys;

#[derive(Clone)]
pub(crate) struct Watched {
    inner: Virtual<Machine>,
    pub(super) follower: Option<Follower<TestKeys>>,
    has_crashed: bool,
}

impl Watched {
    pub(super) fn breaches(&self) -> &[Breach] {
        &self.follower.as_ref().expect("a tape gives it one").breaches().0
    }
}

impl Engine<Machine> for Watched {
    fn start(machine: Machine, record: Record, now: Millis) -> Self {
        Self { inner: Virtual::start(machine, record, now), follower: None, has_crashed: false }
    }

    fn give(&mut self, input: Input) -> Vec<Output> {
        let (now, Self { inner, follower, has_crashed }) = (self.now(), self);
        let outputs = inner.host.machine.step(now, input.clone());
        if let Some(follower) = follower {
            std::mem::take(has_crashed).then(|| follower.restart(&inner.record()));
            follower.follow(now, &input, &outputs);
        }
        outputs.into_iter().filter_map(|output| inner.host.take(output)).collect()
    }

    fn record(&self) -> Record {
        self.inner.record()
    }

    fn machine(&mut self) -> &mut Machine {
        self.inner.machine()
    }

    fn now(&self) -> Millis {
        self.inner.now()
    }

    fn timers(&self) -> &BTreeMap<(), Millis> {
        self.inner.timers()
    }

    fn finish_write(&mut self) -> Option<Input> {
        self.inner.finish_write()
    }

    fn next_timer(&mut self, until: Millis) -> Option<Input> {
        self.inner.next_timer(until)
    }

    fn jump(&mut self, ms: Millis) {
        self.inner.jump(ms);
    }
}

impl Fallible<Machine> for Watched {
    fn fail_write(&mut self) -> Option<Input> {
        self.inner.fail_write()
    }

    fn forget(&mut self) {
        self.inner.forget();
        self.has_crashed = true;
    }
}
