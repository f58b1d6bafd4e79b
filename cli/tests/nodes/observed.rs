//! An observer of a replay sees the machine inside each stored log.

use std::{any::Any, fs, sync::Arc};

use quorate_core::{
    Driven, Effect, Millis, ed25519::PublicKey, fast_sync::client, height_sync, signature_session,
    spine, two_chain,
};
use quorate_harness::FollowsAny;
use quorate_shell::{Action, Observer, Start, log, stand_ins};
use serde_json::{Value, json};

use crate::pinned;

/// What one run's observer was told. Any type but the documented one makes it panic.
struct Told<Setup, M: Driven> {
    start: Option<(Setup, M::Record)>,
    times: Vec<Millis>,
    writes: Vec<Value>,
}

impl<Setup: Clone + 'static, M: Driven<Output: Clone> + 'static> Observer for Told<Setup, M> {
    fn start(&mut self, setup: &dyn Any, record: &dyn Any) {
        let start = setup.downcast_ref().cloned().zip(record.downcast_ref().cloned());
        assert!(self.start.replace(start.unwrap()).is_none());
    }

    fn step(&mut self, now: Millis, input: &dyn Any, outputs: &dyn Any) {
        assert!(self.start.is_some() && input.is::<M::Input>());
        self.times.push(now);
        for output in outputs.downcast_ref::<Vec<M::Output>>().unwrap() {
            if let Effect::Persist(record) = M::sort(output.clone()) {
                self.writes.push(json!(record));
            }
        }
    }
}

fn observe<Setup: Clone + 'static, M: Driven<Output: Clone> + 'static>(protocol: &str, node: u8) {
    let desk = pinned::desk(&format!("nodes/{protocol}"));
    let mut steps = 0;
    for file in fs::read_dir(desk.path(&format!("node-{node}/log"))).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let mut lines = text.lines().map_while(|line| serde_json::from_str::<Value>(line).ok());
        let start: Start = serde_json::from_value(lines.next().unwrap()["node"].take()).unwrap();
        let mut replay = log::Replay::new(&start, stand_ins::boot).unwrap();
        let mut told = Told::<Setup, M> { start: None, times: Vec::new(), writes: Vec::new() };
        for line in lines {
            let step: log::Step = serde_json::from_value(line).unwrap();
            replay.observed_step(&step, Some(&mut told)).unwrap();
            let logged = step.outputs.into_iter().filter(|one| matches!(one, Action::Persist(_)));
            assert!(told.writes.drain(..).map(Action::Persist).eq(logged), "{protocol}");
            steps += told.times.drain(..).inspect(|now| assert_eq!(*now, step.at)).count();
        }
        let record: Option<M::Record> = serde_json::from_value(start.record).unwrap();
        assert_eq!(told.start.unwrap().1, record.unwrap_or_default());
    }
    assert!(steps > 10, "{protocol}: {steps}");
}

#[test]
fn an_observer_is_told_the_setup_the_record_and_every_step() {
    use height_sync::{Party, Real};
    use two_chain::{Block, Ed25519Keys};
    type Spine = (spine::Network, spine::Rules, PublicKey);
    observe::<signature_session::Setup, signature_session::Node>("signature-session", 0);
    observe::<(two_chain::Setup, Arc<Block>), two_chain::Node<Ed25519Keys>>("two-chain", 0);
    observe::<(height_sync::Setup<Real>, Option<String>), Party<Real>>("height-sync", 0);
    observe::<Spine, spine::Node>("spine", 0);
    observe::<Spine, spine::Node>("fast-sync", 0);
    observe::<client::Setup, client::Client>("fast-sync", 2);
}

/// Shows a protocol's monitor a log in which the machine keeps back one step's outputs.
struct Misled<M: Driven> {
    protocol: &'static str,
    monitor: Option<Box<dyn FollowsAny>>,
    hides: Option<fn(&M::Output) -> bool>,
    is_caught: bool,
}

impl<M: Driven + 'static> Observer for Misled<M> {
    fn start(&mut self, setup: &dyn Any, record: &dyn Any) {
        self.monitor = quorate_harness::protocol(self.protocol).unwrap().monitor(setup, record);
    }

    fn step(&mut self, now: Millis, input: &dyn Any, outputs: &dyn Any) {
        let (own, none) = (outputs.downcast_ref::<Vec<M::Output>>().unwrap(), Vec::new());
        let is_hidden = self.hides.take_if(|hides| own.iter().any(*hides)).is_some();
        let shown = if is_hidden { &none } else { own };
        let breaches = self.monitor.as_mut().unwrap().follow_any(now, input, shown).unwrap();
        self.is_caught = breaches.of("refinement").is_some();
    }
}

fn mislead<M: Driven + 'static>(protocol: &'static str, hides: fn(&M::Output) -> bool) {
    let log = pinned::read(&format!("logs/{protocol}.jsonl"));
    for hides in [None, Some(hides)] {
        let mut lines = serde_json::Deserializer::from_slice(&log).into_iter::<Value>().flatten();
        let start: Start = serde_json::from_value(lines.next().unwrap()["node"].take()).unwrap();
        let mut replay = log::Replay::new(&start, stand_ins::boot).unwrap();
        let mut misled = Misled::<M> { protocol, monitor: None, hides, is_caught: false };
        for line in lines {
            replay
                .observed_step(&serde_json::from_value(line).unwrap(), Some(&mut misled))
                .unwrap();
        }
        assert_eq!(misled.is_caught, hides.is_some(), "{protocol}");
    }
}

#[test]
fn each_monitor_passes_a_log_and_misses_no_write_or_answer_in_it() {
    mislead::<signature_session::Node>("signature-session", |output| {
        matches!(output, signature_session::Output::Persist(_))
    });
    mislead::<two_chain::Node>("two-chain", |one| matches!(one, two_chain::Output::Persist(_)));
    mislead::<spine::Node>("spine", |one| matches!(one, spine::Output::Persist(_)));
    mislead::<height_sync::Party<height_sync::Real>>("height-sync", |output| {
        matches!(output, height_sync::Output::Respond { .. } | height_sync::Output::Request { .. })
    });
}
