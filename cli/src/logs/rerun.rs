//! A log's steps, run again on core under the refinement monitor.

use std::any::Any;

use quorate_audit::Ledger;
use quorate_core::Millis;
use quorate_harness::{Breach, FollowsAny, Protocol};
use quorate_shell::{
    Observer,
    log::{Replay, Step},
};

const SAME_AS_CORE: &str = "same_as_core";
const REFINEMENT: &str = "refinement";

pub(super) struct Rerun {
    replay: Replay,
    watch: Watch,
}

struct Watch {
    protocol: &'static dyn Protocol,
    monitor: Option<Box<dyn FollowsAny>>,
    /// For each step of the machine's that has not been counted: its breach, if it was judged.
    verdicts: Vec<Option<Option<Breach>>>,
}

impl Observer for Watch {
    fn start(&mut self, setup: &dyn Any, record: &dyn Any) {
        self.monitor = self.protocol.monitor(setup, record);
    }

    fn step(&mut self, now: Millis, input: &dyn Any, outputs: &dyn Any) {
        let breaches = self.monitor.as_mut().and_then(|one| one.follow_any(now, input, outputs));
        let verdict = breaches.map(|breaches| breaches.of(REFINEMENT).copied());
        self.monitor.take_if(|_| verdict != Some(None));
        self.verdicts.push(verdict);
    }
}

impl Rerun {
    pub(super) fn new(replay: Replay, protocol: &'static dyn Protocol) -> Self {
        Self { replay, watch: Watch { protocol, monitor: None, verdicts: Vec::new() } }
    }

    /// Says whether core did what the log has, so that the next step can be run.
    pub(super) fn step(&mut self, step: &Step, ledger: &mut Ledger) -> bool {
        let (difference, place) =
            (self.replay.observed_step(step, Some(&mut self.watch)).err(), ledger.place.clone());
        for verdict in self.watch.verdicts.drain(..) {
            match verdict {
                Some(breach) => {
                    ledger.judge(REFINEMENT, breach.map(|how| format!("at {place}, core {how}")))
                }
                None => ledger.skip("steps that the refinement monitor could not follow"),
            }
        }
        let is_same = difference.is_none();
        ledger.judge(SAME_AS_CORE, difference.map(|how| format!("at {place}, {how}")));
        is_same
    }
}
