//! One node on the shared host, in the terms of the vectors.

use std::sync::Arc;

use quorate_adapter::spine::{Input, NodeConfig, Output};
use quorate_core::{
    bytes::Bytes,
    ed25519::PublicKey,
    spine::{
        Block, Candidate, Certified, KeyAction, Link, Message, Phase, Pin, Refusal, Rules, Seconds,
    },
};
use quorate_spec::{Node, NodeSet, spine::Settings};
use serde_json::json;

use crate::{
    RealKeys,
    network::Solo,
    spine::{
        Fixture, Forge,
        application::{Deeds, Environment, Seat},
    },
};

/// Who takes part. With 8 seats the full bar is 6, and the fallback bar 5.
#[derive(Clone, Copy)]
pub struct Cast {
    pub(super) seats: u8,
    /// The round that draws the node. Without one, it is a seat that no script draws.
    pub(super) leads: Option<u32>,
    pub(super) registry: &'static [(Node, KeyAction)],
    /// The release pins the second block of [`Stage::chain`].
    pub(super) pinned: bool,
    /// The node starts with the main blocks and the snapshot that the first block needs.
    pub(super) caught_up: bool,
}

pub(super) const SEAT: Cast =
    Cast { seats: 8, leads: None, registry: &[], pinned: false, caught_up: true };

/// One node, and all that has happened to it.
pub struct Stage {
    pub config: NodeConfig,
    pub steps: Vec<(Input, Vec<Output>)>,
    pub forge: Forge<RealKeys>,
    pub genesis: Link,
    pub me: Node,
    fixture: Arc<Fixture<RealKeys>>,
    solo: Solo<Seat<RealKeys>>,
}

fn true_chain(forge: &Forge<RealKeys>, counts: &[usize], variant: u8) -> Vec<Block> {
    let mut parent = forge.genesis();
    let next = |&count: &usize| {
        let block = forge.block(&parent, forge.of_round(&parent, 1, variant), count);
        parent = parent.after(forge.rules, &block);
        block
    };
    counts.iter().map(next).collect()
}

impl Stage {
    pub(super) fn new(cast: Cast, rules: Rules, seed: u64) -> Self {
        let mut forge = Forge::new(RealKeys(seed), rules, cast.seats, 5);
        forge.registry = cast.registry.into();
        let pinned = cast.pinned.then(|| true_chain(&forge, &[6, 6], 0)[1].hash(rules));
        forge.network.pin = pinned.map(|hash| Pin { height: 2, hash });
        let genesis = forge.genesis();
        let drawn: NodeSet = [1, 2, 3, forge.late_round()]
            .map(|round| forge.producer(&genesis, round))
            .into_iter()
            .collect();
        let bystander = (forge.seats(0) - drawn).iter().next();
        let me = cast.leads.map(|round| forge.producer(&genesis, round)).or(bystander);
        Self::of(forge, me.expect("there are more seats than rounds"), cast.caught_up)
    }

    pub(in crate::spine) fn of(forge: Forge<RealKeys>, me: Node, caught_up: bool) -> Self {
        let secret = forge.keys.seed(forge.key_number(me));
        let config = NodeConfig { key: forge.key(me), secret, network: forge.network.clone() };
        let fixture = Arc::new(Fixture {
            settings: Settings::default(),
            forge: forge.clone(),
            node_rules: forge.rules,
            honest: vec![me],
            byzantine: NodeSet::EMPTY,
        });
        let (genesis, now) = (forge.genesis(), forge.network.genesis_time.cast_unsigned() * 1_000);
        let solo = Solo::new(Seat::new(&fixture, me), now, &mut Environment::untimed(&fixture));
        let mut stage = Self { config, steps: Vec::new(), forge, genesis, me, fixture, solo };
        if caught_up {
            stage.main_blocks(0..=4);
            stage.give(Input::Snapshot { manifest: stage.forge.snapshot() });
        }
        stage
    }

    /// The same node as it began, with what the first block needs.
    pub fn afresh(&self) -> Self {
        Self::of(self.forge.clone(), self.me, true)
    }

    pub(in crate::spine) fn seat(&self) -> &Seat<RealKeys> {
        &self.solo.member.application
    }

    pub(in crate::spine) fn now(&self) -> Seconds {
        (self.solo.now / 1_000).cast_signed()
    }

    pub fn give(&mut self, input: Input) {
        let play = |cue| {
            let mut deeds = Deeds::default();
            deeds.extend(self.solo.play(cue, &mut Environment::untimed(&self.fixture)));
            deeds
                .outputs
                .into_iter()
                .filter_map(|one| Output::seen(one, self.forge.rules))
                .collect()
        };
        let mut outputs = input.clone().cue().map_or_else(|refusal| vec![refusal], play);
        // How much a host feeds a node that has halted is its own affair.
        let is_restart = matches!(input, Input::Restart { .. });
        outputs.retain(|one| !is_restart || *one != Output::Refused { reason: Refusal::Halted });
        self.steps.push((input, outputs));
    }

    pub(in crate::spine) fn main_blocks(&mut self, heights: std::ops::RangeInclusive<u32>) {
        heights.for_each(|height| {
            self.give(Input::MainBlock { block: self.forge.main_block(height) })
        });
    }

    pub(in crate::spine) fn wait_until(&mut self, time: Seconds) {
        let seconds = (time - self.now()).try_into().expect("time does not go back");
        self.give(Input::Advance { seconds });
    }

    /// Waits for a round of the first height, and returns its producer's true candidate.
    pub(super) fn round(&mut self, round: u32) -> Candidate {
        self.wait_until(self.forge.moment(&self.genesis, round));
        if round == self.forge.late_round() {
            self.tell_the_time(5);
        }
        self.forge.of_round(&self.genesis, round, 0)
    }

    /// So many other seats bear out the node's clock.
    pub(super) fn tell_the_time(&mut self, seats: usize) {
        for seat in self.others(if self.forge.rules.doubt_clock { seats } else { 0 }).iter() {
            self.send(seat, Message::Time { now: self.now() });
        }
    }

    pub(in crate::spine) fn restart(&mut self, write_lands: bool) {
        self.give(Input::Restart { write_lands });
    }

    pub(in crate::spine) fn hear(&mut self, from: PublicKey, message: Message) {
        self.give(Input::Message { from, bytes: Bytes(message.encode()) });
    }

    pub(super) fn send(&mut self, from: Node, message: Message) {
        self.hear(self.forge.key(from), message);
    }

    pub(super) fn relay(&mut self, message: Message) {
        self.send(self.forge.outsider(), message);
    }

    /// From its producer, in the form that the rules use.
    pub(super) fn propose(&mut self, candidate: &Candidate) {
        let round = self.forge.judge(&self.genesis).round_at(self.now());
        self.hear(candidate.header.producer, self.forge.proposal(round, candidate, None));
    }

    /// The first seats but the node's own.
    pub(super) fn others(&self, count: usize) -> NodeSet {
        self.forge.seats(0).without(self.me).iter().take(count).collect()
    }

    pub(super) fn certified(&self, phase: Phase, round: u32, candidate: &Candidate) -> Certified {
        self.forge.certified(phase, round, candidate, self.others(6))
    }

    /// True blocks with these numbers of signatures, each from its first round.
    pub(super) fn chain(&self, counts: &[usize], variant: u8) -> Vec<Block> {
        true_chain(&self.forge, counts, variant)
    }

    /// Waits, if it must, until none of them is from the future.
    pub(super) fn blocks(&mut self, blocks: &[Block]) {
        let newest = blocks.iter().map(|block| block.candidate.header.timestamp).max();
        if let Some(newest) = newest.filter(|&newest| newest > self.now()) {
            self.wait_until(newest);
        }
        self.relay(Message::Blocks(blocks.into()));
    }

    /// A word or two for each output, with `; ` between steps. A message or a timer that leads
    /// to nothing is a dash.
    pub fn transcript(&self) -> String {
        let step = |(input, outputs): &(Input, Vec<Output>)| match outputs.is_empty() {
            true if matches!(input, Input::Message { bytes, .. } if matches!(Message::decode(&bytes.0), Some(Message::Time { .. }))) => {
                None
            }
            true => matches!(input, Input::Message { .. } | Input::Wake).then(|| "-".to_owned()),
            false => Some(outputs.iter().map(describe).collect::<Vec<_>>().join(", ")),
        };
        self.steps.iter().filter_map(step).collect::<Vec<_>>().join("; ")
    }
}

fn describe(output: &Output) -> String {
    let word = |value: serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    match output {
        Output::Send { bytes, .. } => {
            match Message::decode(&bytes.0).expect("a node sends messages") {
                Message::Propose { .. } => "propose".into(),
                Message::Offer { certificate: None, .. } => "offer".into(),
                Message::Offer { .. } => "offer again".into(),
                Message::Vote(vote) => format!("vote {}", word(json!(vote.phase))),
                Message::Prepared(_) => "prepared".into(),
                Message::Committed(_) => "committed".into(),
                Message::Blocks(blocks) => format!("blocks {}", blocks.len()),
                Message::Provisional(_) => "provisional block".into(),
                Message::Fetch { height } => format!("fetch {height}"),
                Message::WhatTime => "what time".into(),
                Message::Time { .. } => "time".into(),
            }
        }
        Output::Stored { height, standing, .. } => {
            format!("stored {height} {}", word(json!(standing)))
        }
        Output::Floor { height } => format!("floor {height}"),
        Output::Mismatch { reason, .. } => format!("alarm {}", word(json!(reason))),
        Output::Refused { reason } => word(json!(reason)),
        other => word(json!(other)["type"].take()),
    }
}
