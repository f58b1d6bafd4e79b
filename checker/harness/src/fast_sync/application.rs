//! What stands around one joiner: its disk, its monitor and, on the network, its connections.

use std::{collections::BTreeMap, sync::Arc};

use quorate_core::{
    bytes::Bytes,
    fast_sync::{Config, Input, Joiner, Output, Rules},
};
use quorate_spec::Node;

use super::{
    adversary::Adversary,
    fixture::{Fixture, Snapshot},
    monitor::Monitor,
    uplink::Uplink,
};
use crate::{
    Keys,
    network::{Application, Context, Entry, Event, Step},
};

/// What the joiners share.
pub struct Environment<K> {
    config: Config,
    rules: Rules,
    /// Without it there is no monitor: scripts have pins and manifests that the spec does not know.
    fixture: Option<Arc<Fixture<K>>>,
    pub(super) adversary: Adversary,
}

impl<K: Keys> Environment<K> {
    pub(super) fn of_script(config: Config, rules: Rules) -> Self {
        Self { config, rules, fixture: None, adversary: Adversary::default() }
    }

    pub(super) fn of_model(fixture: &Arc<Fixture<K>>, rules: Rules) -> Self {
        Self { fixture: Some(Arc::clone(fixture)), ..Self::of_script(fixture.rig.config(), rules) }
    }

    pub(super) fn fixture(&self) -> &Arc<Fixture<K>> {
        self.fixture.as_ref().expect("no script is put on the network")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Newcomer<K> {
    keys: K,
    pub(super) disk: Disk,
    pub(super) monitor: Monitor,
    /// Only on virtual time. Other schedulers answer for the peers and end the disk's work themselves.
    pub(super) uplink: Option<Box<Uplink>>,
}

impl<K: Keys> Newcomer<K> {
    pub(super) fn new(keys: K) -> Self {
        Self { keys, disk: Disk::default(), monitor: Monitor::default(), uplink: None }
    }
}

impl<K: Keys> Application for Newcomer<K> {
    type Machine = Joiner<K>;
    type World = Environment<K>;

    fn boot(&mut self, (): (), cx: &mut Context<Self>) -> Joiner<K> {
        self.disk.crash();
        if let Some(fixture) = &cx.world.fixture {
            cx.marks |= self.monitor.restart(fixture, self.disk.live.as_ref());
        }
        if let Some(uplink) = &mut self.uplink {
            uplink.judge(&self.monitor, cx);
            uplink.begin(&mut self.disk, &mut self.monitor, cx);
        }
        Joiner::new(cx.world.config.clone(), cx.world.rules, self.keys)
    }

    fn sign(&self, _: &[u8], _: &Environment<K>) -> Vec<u8> {
        unreachable!("a joiner has no key")
    }

    fn watch(&mut self, Step { input, outputs, .. }: Step<Self>, cx: &mut Context<Self>) {
        if *input == (Input::Adopted { done: false }) {
            // The transaction is rolled back.
            self.disk.live = None;
        }
        if let Some(fixture) = &cx.world.fixture {
            let latest =
                (cx.now / 1_000).cast_signed() + i64::from(cx.world.config.spine.params.tolerance);
            cx.marks |=
                self.monitor.watch(fixture, (input, outputs), self.disk.live.as_ref(), latest);
        }
        if let Some(uplink) = &mut self.uplink {
            uplink.judge(&self.monitor, cx);
            uplink.follow(input, outputs, &self.monitor, cx);
        }
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Self>) {
        self.disk.obey(&output);
        if let Some(uplink) = &mut self.uplink {
            uplink.carry_out(output, cx);
        }
    }

    fn failure(answer: Input) -> Option<Input> {
        Some(match answer {
            Input::FileHashed { .. } => Input::FileHashed { hash: None },
            Input::Staged { .. } => Input::Staged { sample: None },
            _ => Input::Adopted { done: false },
        })
    }

    fn receive(&mut self, from: Node, bytes: &[u8], cx: &mut Context<Self>) -> bool {
        self.uplink.as_mut().map(|uplink| uplink.receive(from, bytes, &self.monitor, cx)).is_some()
    }

    fn pulse(&mut self, cx: &mut Context<Self>) {
        if let Some(uplink) = &mut self.uplink {
            uplink.pulse(&mut self.disk, &mut self.monitor, cx);
        }
    }
}

/// Each input of a joiner between two crashes, with its outputs.
pub type Life = Vec<(Input, Vec<Output>)>;

pub(super) fn lives<'a, K: Keys>(
    entries: impl Iterator<Item = &'a Entry<Newcomer<K>>>,
) -> Vec<Life> {
    let mut lives = vec![Life::new()];
    for entry in entries {
        match (entry.event.clone(), lives.last_mut()) {
            (Event::Step { input, outputs }, Some(life)) => life.push((input, outputs)),
            _ => lives.push(Life::new()),
        }
    }
    lives
}

/// It does what the real joiner tells it, whatever the spec expects.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Disk {
    scratch: BTreeMap<u32, Bytes>,
    pub(super) staged: Option<Snapshot>,
    /// `None` is the old state.
    pub(super) live: Option<Snapshot>,
    job: Option<Output>,
}

impl Disk {
    pub(super) fn obey(&mut self, output: &Output) {
        match output {
            Output::SaveChunk { index, bytes } => drop(self.scratch.insert(*index, bytes.clone())),
            Output::HashFile | Output::Stage { .. } | Output::Adopt { .. } => {
                self.job = Some(output.clone())
            }
            Output::Abandoned { .. } => self.crash(),
            _ => {}
        }
    }

    pub(super) fn crash(&mut self) {
        *self = Self { live: self.live.take(), ..Self::default() };
    }

    /// Ends the job in hand, and says how.
    pub(super) fn work(&mut self, succeeds: bool) -> Option<Input> {
        let mut file = Snapshot(self.scratch.values().flat_map(|chunk| chunk.0.clone()).collect());
        Some(match self.job.take()? {
            Output::HashFile => {
                file.0.extend((!succeeds).then_some(0));
                Input::FileHashed { hash: Some(file.hash()) }
            }
            Output::Stage { .. } => {
                self.staged = succeeds.then_some(file);
                Input::Staged { sample: self.staged.as_ref().map(Snapshot::sample) }
            }
            _ => {
                if succeeds {
                    self.live = Some(self.staged.take().unwrap_or_default());
                }
                Input::Adopted { done: succeeds }
            }
        })
    }
}
