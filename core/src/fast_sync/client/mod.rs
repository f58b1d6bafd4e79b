//! A [`Joiner`] on a network. A [`Client`] chooses its target height, puts its requests into
//! [`messages`](super::messages), and runs its timeouts. The host is left with the state.

mod api;
mod driven;
mod tips;

use alloc::{collections::BTreeMap, vec, vec::Vec};

pub use api::{Input, Output, Setup};
use tips::Tips;

use super::{
    Input as ToJoiner, Joiner, Output as FromJoiner, Peers,
    messages::{Answer, Question},
};
use crate::{
    Machine, Millis,
    bytes::Hash,
    ed25519::{Dalek, PublicKey, Verifier},
    rota::Rota,
};

/// Joins from a snapshot, and then follows only the spine. Its time is Unix time. It has no
/// durable record: after a crash, delete the scratch file and the staged state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Client<V = Dalek> {
    joiner: Joiner<V>,
    entropy: Hash,
    patience: Millis,
    min_lag: u32,
    rota: Rota,
    tips: Tips,
    /// The main height at which the node counts as caught up.
    target: u32,
    deadlines: BTreeMap<Awaited, Millis>,
    phase: Phase,
}

/// A request of the joiner's that awaits its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Awaited {
    Chunk { from: PublicKey, index: u32 },
    Poll { height: u32 },
    Body { from: PublicKey, height: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Idle,
    Syncing,
    /// The host has a main block to judge.
    Applying,
    Synced {
        reported: u32,
    },
    Halted,
}

const ASK_FOR_TIPS: Output = Output::Ask { to: None, question: Question::Tip };

impl<V: Verifier> Client<V> {
    /// One that has no spine block yet.
    pub fn new(setup: Setup, verifier: V) -> Self {
        let Setup { config, rules, seats, offset, entropy, pause, patience } = setup;
        Self {
            min_lag: config.params.min_lag,
            joiner: Joiner::new(config, rules, verifier),
            entropy,
            patience: patience.max(1),
            tips: Tips::new(&seats),
            rota: Rota::new(seats, offset, pause),
            target: 0,
            deadlines: BTreeMap::new(),
            phase: Phase::Idle,
        }
    }

    /// Its joiner, which has the spine.
    pub fn joiner(&self) -> &Joiner<V> {
        &self.joiner
    }

    fn next_tick(&self) -> Millis {
        self.deadlines.values().copied().fold(self.rota.due(), Millis::min)
    }

    fn tick(&mut self, now: Millis, outputs: &mut Vec<Output>) -> Vec<ToJoiner> {
        let spine_height = self.joiner.chain().tip().height;
        if let Some(to) = self.rota.next(now) {
            outputs.push(Output::FetchSpine { to, height: spine_height.saturating_add(1) });
            if self.phase == Phase::Idle {
                outputs.push(ASK_FOR_TIPS);
                outputs.extend(self.tips.median().map(|_| Output::ReadHeight));
            }
        }
        if matches!(self.phase, Phase::Synced { reported } if spine_height > reported) {
            self.phase = Phase::Synced { reported: spine_height };
            outputs.push(Output::Reached(spine_height));
        }
        // A deadline is further off only if the clock has been set back.
        let latest = now.saturating_add(self.patience);
        self.deadlines.values_mut().for_each(|at| *at = latest.min(*at));
        let overdue: Vec<_> = self.deadlines.extract_if(.., |_, at| *at <= now).collect();
        let time_out = |(awaited, _)| match awaited {
            Awaited::Chunk { from, index } => vec![ToJoiner::ChunkMissing { from, index }],
            Awaited::Poll { .. } => vec![ToJoiner::PollTimeout],
            Awaited::Body { .. } => {
                // The block may not exist, if most seats have claimed nothing near the target.
                if self.target.saturating_sub(self.tips.floor().unwrap_or(0)) > self.min_lag {
                    outputs.push(ASK_FOR_TIPS);
                }
                self.after_block(false)
            }
        };
        overdue.into_iter().flat_map(time_out).collect()
    }

    fn start(&mut self, height: u32) -> Option<ToJoiner> {
        self.target = self.tips.median().filter(|_| self.phase == Phase::Idle)?;
        let peers = Peers { connected: self.tips.heard(), entropy: self.entropy };
        Some(ToJoiner::Start { height, best_height: self.target, peers })
    }

    /// Later claims lower a target that liars set by answering first. None raises it, so the
    /// node does not chase a growing chain.
    fn after_block(&mut self, valid: bool) -> Vec<ToJoiner> {
        self.target = self.target.min(self.tips.ceiling().unwrap_or(u32::MAX));
        vec![ToJoiner::BestHeight { height: self.target }, ToJoiner::Applied { valid }]
    }

    fn hear(
        &mut self,
        from: PublicKey,
        answer: Answer,
        outputs: &mut Vec<Output>,
    ) -> Option<ToJoiner> {
        match answer {
            Answer::Tip(tip) => {
                self.tips.note(from, tip);
                None
            }
            Answer::Chunk { index, bytes } => {
                self.deadlines.remove(&Awaited::Chunk { from, index })?;
                Some(ToJoiner::Chunk { from, index, bytes })
            }
            Answer::Rows { height, rows, file_hash } => {
                self.deadlines.get(&Awaited::Poll { height })?;
                Some(ToJoiner::Answer { from, rows, file_hash })
            }
            Answer::Body { height, bytes } => {
                self.deadlines.remove(&Awaited::Body { from, height })?;
                self.phase = Phase::Applying;
                outputs.push(Output::Apply(bytes));
                None
            }
        }
    }

    fn ask(&mut self, now: Millis, to: PublicKey, question: Question, awaited: Awaited) -> Output {
        self.phase = Phase::Syncing;
        self.deadlines.insert(awaited, now.saturating_add(self.patience));
        Output::Ask { to: Some(to), question }
    }

    /// The height of a snapshot that has this chunk.
    fn height_of(&self, index: u32, hash: Hash) -> u32 {
        let blocks = self.joiner.chain().stored().iter().rev();
        let mut manifests = blocks.flat_map(|stored| &stored.block.candidate.payload.manifests);
        let manifest =
            manifests.find(|manifest| manifest.chunk_hashes.get(index as usize) == Some(&hash));
        manifest.map_or(0, |manifest| manifest.height)
    }

    fn relay(&mut self, now: Millis, output: FromJoiner) -> Vec<Output> {
        match output {
            FromJoiner::RequestChunk { peer, index, hash } => {
                let question = Question::Chunk { height: self.height_of(index, hash), index };
                return vec![self.ask(now, peer, question, Awaited::Chunk { from: peer, index })];
            }
            FromJoiner::Ask { peers, height, rows } => {
                let question = Question::Rows { height, keys: rows };
                let ask = |peer| self.ask(now, peer, question.clone(), Awaited::Poll { height });
                return peers.into_iter().map(ask).collect();
            }
            FromJoiner::FetchBlock { peer, height } => {
                let awaited = Awaited::Body { from: peer, height };
                return vec![self.ask(now, peer, Question::Body { height }, awaited)];
            }
            FromJoiner::Adopt { .. } | FromJoiner::Abandoned { .. } => self.deadlines.clear(),
            FromJoiner::Synced { .. } => self.phase = Phase::Synced { reported: 0 },
            FromJoiner::Stuck { .. } => self.phase = Phase::Idle,
            FromJoiner::Conflict { .. } => self.phase = Phase::Halted,
            _ => {}
        }
        vec![Output::Joiner(output)]
    }
}

impl<V: Verifier> Machine for Client<V> {
    type Input = Input;
    type Output = Output;

    fn step(&mut self, now: Millis, input: Input) -> Vec<Output> {
        let (was_due, mut outputs) = ((input != Input::Tick).then(|| self.next_tick()), Vec::new());
        let for_joiner = match input {
            _ if self.phase == Phase::Halted => Vec::new(),
            Input::Tick => self.tick(now, &mut outputs),
            Input::Blocks(blocks) => vec![ToJoiner::Blocks { blocks }],
            Input::Answer { from, answer } => Vec::from_iter(self.hear(from, answer, &mut outputs)),
            Input::Height(height) => Vec::from_iter(self.start(height)),
            Input::FileHashed(hash) => vec![ToJoiner::FileHashed { hash }],
            Input::Staged(sample) => vec![ToJoiner::Staged { sample }],
            Input::Adopted { done } => vec![ToJoiner::Adopted { done }],
            Input::Applied { valid } if self.phase == Phase::Applying => self.after_block(valid),
            Input::Applied { .. } => Vec::new(),
        };
        for input in for_joiner {
            for output in self.joiner.step(now, input) {
                outputs.extend(self.relay(now, output));
            }
        }
        let due = self.next_tick();
        outputs.extend((Some(due) != was_due).then_some(Output::SetTimer(due)));
        outputs
    }
}
