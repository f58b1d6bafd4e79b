//! One joiner on the shared host, with peers that a script speaks for.

use std::collections::VecDeque;

use quorate_core::{
    fast_sync::{Input, Output, Rules},
    json::Cue,
    spine::Block,
};
use serde_json::json;

use crate::{
    RealKeys,
    fast_sync::{
        Rig, Snapshot,
        application::{Disk, Environment, Life, Newcomer},
    },
    network::Solo,
};

/// One joiner with real keys, and all that has happened to it.
pub struct Stage {
    /// A script may change it until the first input.
    pub rig: Rig<RealKeys>,
    pub steps: Life,
    /// What peers send chunks of.
    pub(super) served: Snapshot,
    /// What they answer the poll from.
    pub(super) attested: Snapshot,
    /// The outputs that have not been answered.
    pub(super) pending: VecDeque<Output>,
    rules: Rules,
    solo: Option<Solo<Newcomer<RealKeys>>>,
}

impl Stage {
    pub(super) fn new(rules: Rules, seed: u64) -> Self {
        let (served, attested) = (Snapshot::new(2, 1), Snapshot::new(2, 1));
        let rig = Rig::new(RealKeys(seed), rules);
        Self {
            rig,
            steps: Vec::new(),
            served,
            attested,
            pending: VecDeque::new(),
            rules,
            solo: None,
        }
    }

    pub(super) fn give(&mut self, input: Input) {
        let mut environment = Environment::of_script(self.rig.config(), self.rules);
        let (newcomer, now) =
            (Newcomer::new(self.rig.forge.keys), u64::from(self.rig.now()) * 1_000);
        let solo = self.solo.get_or_insert_with(|| Solo::new(newcomer, now, &mut environment));
        for (input, outputs) in solo.play(Cue::Give(input), &mut environment).steps {
            self.pending.extend(outputs.clone());
            self.steps.push((input, outputs));
        }
    }

    pub(in crate::fast_sync) fn disk(&mut self) -> &mut Disk {
        &mut self.solo.as_mut().expect("it has had an input").member.application.disk
    }

    /// The first block, with the served snapshot at height 100.
    pub(super) fn first_block(&self, signatures: u8) -> Block {
        self.rig.publish(&self.rig.forge.genesis(), &self.served, 100, signatures)
    }

    pub(super) fn start(
        &mut self,
        height: u32,
        best_height: u32,
        peers: impl IntoIterator<Item = u8>,
    ) {
        self.pending.clear();
        self.give(Input::Start { height, best_height, peers: self.rig.peers(peers) });
    }

    /// Publishes the served snapshot under a full bar, and starts from height 0.
    pub(super) fn join(&mut self, peers: u8) {
        self.give(Input::Blocks { blocks: vec![self.first_block(8)] });
        self.start(0, 102, 0..peers);
    }

    /// Answers in the ordinary way, up to an output that `stops`, which it returns unanswered.
    pub(super) fn run_until(&mut self, stops: fn(&Output) -> bool) -> Option<Output> {
        while let Some(output) = self.pending.pop_front() {
            let inputs = match output {
                _ if stops(&output) => return Some(output),
                Output::RequestChunk { peer, index, .. } => {
                    vec![Input::Chunk { from: peer, index, bytes: self.served.chunk(index) }]
                }
                Output::HashFile | Output::Stage { .. } | Output::Adopt { .. } => {
                    Vec::from_iter(self.disk().work(true))
                }
                Output::Ask { peers, rows, .. } => {
                    peers.into_iter().map(|peer| self.attested.answer(peer, &rows)).collect()
                }
                _ => Vec::new(),
            };
            inputs.into_iter().for_each(|input| self.give(input));
        }
        None
    }

    /// Until it fetches a block, or asks for nothing more.
    pub(super) fn run(&mut self) {
        self.run_until(|_| false);
    }

    /// A word or two for each output, with `; ` between the steps that have any.
    pub fn transcript(&self) -> String {
        let describe = |output: &Output| {
            let fields = json!(output);
            let details =
                ["index", "reason", "height", "attested"].map(|name| fields.get(name).cloned());
            let asked = fields["peers"].as_array().map(|peers| peers.len().into());
            let words = [Some(fields["type"].clone())].into_iter().chain(if asked.is_some() {
                vec![asked]
            } else {
                details.into()
            });
            words
                .flatten()
                .map(|word| word.to_string().replace('"', ""))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let steps = self
            .steps
            .iter()
            .map(|(_, outputs)| outputs.iter().map(describe).collect::<Vec<_>>().join(", "));
        steps.filter(|step| !step.is_empty()).collect::<Vec<_>>().join("; ")
    }
}
