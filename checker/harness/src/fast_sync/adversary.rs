//! What peers answer in a simulation, and what the Byzantine ones and a failing disk do unasked.

use std::collections::{BTreeMap, BTreeSet};

use quorate_core::{
    Millis,
    bytes::Bytes,
    fast_sync::{
        State,
        messages::{self, Question},
    },
    spine::Message,
};
use quorate_spec::{
    Node, NodeSet,
    fast_sync::{Answer, Reply},
    names,
};
use rand::{RngExt, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::fixture::{BEST_HEIGHT, Fixture, SNAPSHOT_HEIGHT};
use crate::{
    Keys,
    network::{Outbox, Shape},
};

/// Main blocks are opaque, and any other body is invalid.
pub(super) const VALID_BODY: [u8; 1] = [1];

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Move {
    /// From now on these peers answer so. Until their first such move they are silent.
    Behave { peers: NodeSet, policy: Policy },
    /// The peers send every joiner their spine and their answer to the poll. In a flood, they also
    /// send every chunk and block, and as many that do not exist.
    Push { floods: bool },
    /// The joiner's next job of this kind fails.
    Fail { joiner: Node, job: Job },
}

/// Chunks and rows are of the snapshot that the joiner is after.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    /// A false one is the forger's.
    spine: Reply,
    chunks: Reply,
    poll: Option<Answer>,
    blocks: Reply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Hash,
    Load,
    Adopt,
}

#[derive(Default)]
pub(super) struct Adversary {
    pub(super) peers: NodeSet,
    /// Whether each joiner is on the forger's spine.
    pub(super) lured: BTreeMap<Node, bool>,
    pub(super) failing: BTreeSet<(Node, Job)>,
    failures: u8,
    policies: BTreeMap<Node, Policy>,
}

impl Adversary {
    pub(super) fn draw<K>(
        &self,
        fixture: &Fixture<K>,
        shape: Shape,
        random: &mut ChaCha8Rng,
    ) -> Vec<(Millis, Move)> {
        fn pick<T: Copy>(choices: &[T], random: &mut ChaCha8Rng) -> T {
            *choices.choose(random).expect("there are choices")
        }
        let (settings, mut moves) = (fixture.system.settings, Vec::new());
        let is_first = self.policies.is_empty();
        if !self.peers.is_empty() && (is_first || random.random()) {
            use {Answer::*, Reply::*};
            let policy = Policy {
                spine: pick(&[True, False, False, Missing], random),
                chunks: pick(&[True, True, False, Missing], random),
                poll: pick(
                    &[Some(Same), Some(Same), Some(OtherRows), Some(OtherFile), Some(NoFile), None],
                    random,
                ),
                blocks: pick(&[True, False, Missing], random),
            };
            let share = if is_first { 1.0 } else { pick(&[0.5, 1.0], random) };
            let peers = self.peers.iter().filter(|_| random.random_bool(share)).collect();
            moves.push((0, Move::Behave { peers, policy }));
        }
        if !self.peers.is_empty() && random.random() {
            let at = pick(&[0, random.random_range(0..shape.round)], random);
            moves.push((at, Move::Push { floods: random.random_bool(0.05) }));
        }
        if self.failures < settings.faults && random.random_bool(0.25) {
            let job = pick(&[Job::Hash, Job::Load, Job::Load, Job::Adopt], random);
            moves.push((
                0,
                Move::Fail { joiner: random.random_range(settings.nodes..shape.nodes), job },
            ));
        }
        moves
    }

    pub(super) fn play<K: Keys>(
        &mut self,
        fixture: &Fixture<K>,
        joiners: NodeSet,
        played: Move,
        outbox: &mut Outbox,
    ) -> Option<String> {
        match played {
            Move::Behave { peers, policy: policy @ Policy { spine, chunks, poll, blocks } } => {
                (!peers.is_empty() && peers.is_subset(self.peers)).then_some(())?;
                self.policies.extend(peers.iter().map(|peer| (peer, policy)));
                let [spine, chunks, blocks] = [spine, chunks, blocks].map(|reply| match reply {
                    Reply::True => "true",
                    Reply::False => "false",
                    Reply::Missing => "no",
                });
                let poll = match poll {
                    Some(Answer::Same) => "agreement",
                    Some(Answer::OtherRows) => "other rows",
                    Some(Answer::OtherFile) => "another file's hash",
                    Some(Answer::NoFile) => "rows alone",
                    None => "silence",
                };
                let served =
                    format!("{spine} spine blocks, {chunks} chunks and {blocks} main blocks");
                Some(format!(
                    "{} began to serve {served}, and to meet polls with {poll}",
                    names::nodes(peers)
                ))
            }
            Move::Push { floods } => {
                let (height, count) = (SNAPSHOT_HEIGHT, if floods { 2 } else { 0 });
                let chunks = (0..count * u32::from(fixture.system.settings.chunks))
                    .map(|index| Question::Chunk { height, index });
                let bodies = (0..count * BEST_HEIGHT).map(|height| Question::Body { height });
                let questions =
                    chunks.chain(bodies).chain([Question::Rows { height, keys: Vec::new() }]);
                for question in questions.map(Some).chain([None]) {
                    for (peer, joiner) in self
                        .peers
                        .iter()
                        .flat_map(|peer| joiners.iter().map(move |joiner| (peer, joiner)))
                    {
                        let answer = self.answer(fixture, (peer, joiner), question.clone());
                        outbox
                            .sent
                            .extend(answer.map(|bytes| (peer, NodeSet::EMPTY.with(joiner), bytes)));
                    }
                }
                let what = if floods {
                    "flooded the joiners"
                } else {
                    "sent spine blocks and poll answers unasked"
                };
                (!outbox.sent.is_empty()).then(|| format!("{} {what}", names::nodes(self.peers)))
            }
            Move::Fail { joiner, job } => {
                self.failures = self.failures.saturating_add(1);
                self.failing.insert((joiner, job));
                Some(format!(
                    "the next {} of {} was set to fail",
                    names::word(job),
                    names::node(joiner)
                ))
            }
        }
    }

    /// Any peer's answer. With no question, it is asked for the spine.
    pub(super) fn answer<K: Keys>(
        &self,
        fixture: &Fixture<K>,
        (peer, joiner): (Node, Node),
        question: Option<Question>,
    ) -> Option<Vec<u8>> {
        let lies = self.peers.contains(peer);
        let honest =
            Policy { spine: Reply::True, chunks: Reply::True, poll: None, blocks: Reply::True };
        let policy = if lies { *self.policies.get(&peer)? } else { honest };
        let is_true = |reply| (reply != Reply::Missing).then_some(reply == Reply::True);
        let offer = fixture.offer(lies && self.lured.get(&joiner) == Some(&true));
        let answer = match question {
            None => {
                let block = fixture.offer(!is_true(policy.spine)?).block.clone();
                return Some(Message::Blocks(vec![block]).encode());
            }
            Some(Question::Tip) => messages::Answer::Tip(BEST_HEIGHT),
            Some(Question::Chunk { index, .. }) => messages::Answer::Chunk {
                index,
                bytes: offer.snapshot.served(index, policy.chunks)?,
            },
            Some(Question::Rows { height, keys }) => {
                let own = keys.into_iter().map(|(table, key)| offer.snapshot.row(table, key));
                let (rows, file_hash) = if lies {
                    offer.lie(policy.poll?)
                } else {
                    (own.collect(), Some(offer.file_hash))
                };
                messages::Answer::Rows { height, rows, file_hash }
            }
            Some(Question::Body { height }) => {
                let bytes =
                    Bytes(if is_true(policy.blocks)? { VALID_BODY.into() } else { Vec::new() });
                messages::Answer::Body { height, bytes }
            }
        };
        serde_json::to_vec(&answer).ok()
    }
}
