//! The network in which a seat of the spine is fuzzed.

use std::collections::{BTreeMap, HashMap};

use quorate_adapter::spine::{Input, NodeConfig};
use quorate_core::{
    Millis,
    bytes::{Bytes, Hash},
    ed25519::Signature,
    spine::{
        Block, Candidate, Certificate, Certified, Link, Message, Phase, Seconds, Signatures, Vote,
    },
};
use quorate_harness::{
    RealKeys, Spelling,
    spine::{Flaw, Forge, bar},
};
use quorate_spec::{Node, NodeSet};
use serde_json::{Value, json};

use super::referee::Output;
use crate::{
    fuzz::arena::{Arena, Dice, Layout, Seat, Target, Terms},
    referee::read,
};

pub(super) const TARGET: Target =
    Target { arena, owed: &[("promise", "co-signed"), ("bar", "stored a block")] };

/// Short, so that most rounds are some height's, and a height can last until the fallback.
const PERIOD_ROUNDS: u32 = 2;

struct Adversary {
    forge: Forge<RealKeys>,
    byzantine: NodeSet,
    /// The percentage of its moves that finish a height.
    haste: u32,
    /// By address: each node's spine, and the next main block that it needs.
    nodes: BTreeMap<Node, (Vec<Link>, u32)>,
    /// By hash.
    blocks: HashMap<Hash, Block>,
    /// Each with the round in which it appeared.
    candidates: Vec<(Candidate, u32)>,
    /// The honest seats' votes, by signer, phase, round and header.
    votes: HashMap<(Node, Phase, u32, Hash), Signature>,
}

fn arena(terms: &Terms, dice: &mut Dice) -> (Box<dyn Arena>, Layout) {
    let nodes =
        terms.nodes.unwrap_or_else(|| if terms.is_alone { dice.pick(&[4, 4, 5, 7]) } else { 4 });
    let mut forge = Forge::new(RealKeys(terms.seed), terms.rules(), nodes, (nodes - 1).min(3));
    let (subject, round) = (dice.below(nodes.into()) as Node, forge.network.params.round_gap);
    forge.network.params.period = PERIOD_ROUNDS * round;
    let mut byzantine = terms.byzantine(nodes, subject);
    let layout = Layout {
        nodes,
        subject,
        playable: NodeSet::first(nodes),
        byzantine,
        round: Millis::from(round) * 1_000,
        rounds: if terms.is_alone { 24 } else { 12 },
        pulse: Millis::from(round) * if terms.is_alone { 500 } else { 250 },
        patience: 50,
        has_faults: true,
        needs: vec!["steps"],
    };
    if terms.is_alone && dice.percent(30) {
        forge.replace_key((subject + 1) % nodes, nodes);
        byzantine = byzantine.with(nodes);
    }
    let (nodes, blocks, candidates, votes) = Default::default();
    (
        Box::new(Adversary {
            forge,
            byzantine,
            haste: dice.pick(&[2, 5, 12]),
            nodes,
            blocks,
            candidates,
            votes,
        }),
        layout,
    )
}

impl Adversary {
    fn spine(&mut self, address: Node) -> &mut (Vec<Link>, u32) {
        self.nodes.entry(address).or_insert_with(|| (vec![self.forge.genesis()], 0))
    }

    /// An honest seat's is broken, unless it has been seen.
    fn sign(&self, node: Node, phase: Phase, round: u32, candidate: &Candidate) -> Signature {
        let spelling = if self.byzantine.contains(node) || node == self.forge.outsider() {
            Spelling::Plain
        } else {
            Spelling::Broken
        };
        let seen = self.votes.get(&(node, phase, round, candidate.header.digest())).copied();
        seen.unwrap_or_else(|| {
            self.forge.sign(node, &self.forge.message(phase, round, candidate), spelling)
        })
    }

    /// Just a bar of signatures, as far as there are any. One time in four, the last is wrong.
    fn field(
        &self,
        parent: &Link,
        (phase, round): (Phase, u32),
        candidate: &Candidate,
        dice: &mut Dice,
    ) -> Signatures {
        let (forge, digest) = (&self.forge, candidate.header.digest());
        let mut signers =
            dice.shuffled(parent.seats.iter().filter_map(|key| forge.node(key)).collect());
        let can_sign = |node| {
            self.byzantine.contains(node) || self.votes.contains_key(&(node, phase, round, digest))
        };
        signers
            .sort_by_key(|&node| (!can_sign(node), forge.key(node) != candidate.header.producer));
        signers.truncate(bar(forge.judge(parent), phase, candidate.header.timestamp));
        let entry =
            |node, phase, round| (forge.key(node), self.sign(node, phase, round, candidate));
        let mut entries: Vec<_> = signers.iter().map(|&node| entry(node, phase, round)).collect();
        let Some((last, true_entry)) = signers.last().copied().zip(entries.pop()) else {
            return Signatures(entries);
        };
        let spelled = |spelling| {
            (forge.key(last), forge.sign(last, &forge.message(phase, round, candidate), spelling))
        };
        let unseated = self.byzantine.iter().find(|node| !parent.seats(&forge.key(*node)));
        entries.extend(match dice.below(32) {
            0 | 1 => Vec::new(),
            2 => vec![spelled(if self.byzantine.contains(last) {
                dice.pick(&[Spelling::Broken, Spelling::Weak])
            } else {
                Spelling::Broken
            })],
            3 => vec![entries.first().copied().unwrap_or(true_entry)],
            4 => vec![entry(unseated.unwrap_or(forge.outsider()), phase, round)],
            5 => vec![entry(
                last,
                dice.pick(&[Phase::Prepare, Phase::Commit, Phase::Provisional]),
                round,
            )],
            6 => vec![entry(
                last,
                if phase == Phase::Cosign { Phase::Commit } else { phase },
                round + 1,
            )],
            7 => vec![true_entry, entry(forge.outsider(), phase, round)],
            _ => vec![true_entry],
        });
        Signatures(entries)
    }

    /// A new candidate of this round, which is true three times in four.
    fn compose(&mut self, parent: &Link, now: Seconds, dice: &mut Dice) -> (Candidate, u32) {
        let (forge, round) = (&self.forge, self.forge.judge(parent).round_at(now));
        let producer = forge.producer(parent, round + dice.pick(&[0, 0, 0, 0, 0, 0, 0, 0, 0, 1]));
        let mut candidate = forge.candidate(parent, now, producer, dice.pick(&[0, 1]));
        if dice.percent(20) {
            candidate = forge.spoil(parent, candidate, dice.pick(&Flaw::ALL));
        }
        self.candidates.push_mut((candidate, round)).clone()
    }

    /// A message, with the seat that would send it.
    fn draw(&mut self, victim: Node, now: Seconds, dice: &mut Dice) -> Vec<(Node, Message)> {
        let depth = dice.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 1, 2]);
        let links = &self.spine(victim).0;
        let parent = links[links.len().saturating_sub(depth)].clone();
        let (round, kind) = (self.forge.judge(&parent).round_at(now), dice.below(100));
        let children: Vec<_> = self
            .candidates
            .iter()
            .filter(|(one, _)| one.header.previous == parent.hash)
            .cloned()
            .collect();
        let old = dice.recent(&children).filter(|_| dice.percent(if kind < 35 { 30 } else { 90 }));
        let (candidate, born) = old.unwrap_or_else(|| self.compose(&parent, now, dice));
        let (leader, earlier) = (
            self.forge.producer(&parent, round),
            dice.pick(&[born, born, round.max(2) - 1, round]),
        );
        let certified = |phase, round, dice: &mut Dice| Certificate {
            round,
            signatures: self.field(&parent, (phase, round), &candidate, dice),
        };
        let message = match kind {
            _ if kind >= 100 - self.haste => {
                let block =
                    Block { signatures: certified(Phase::Cosign, 0, dice).signatures, candidate };
                self.blocks.insert(block.hash(self.forge.rules), block.clone());
                Message::Blocks(vec![block])
            }
            // The victim collects its own round's votes.
            _ if leader == victim
                || self.forge.node(&candidate.header.producer) == Some(victim)
                    && !self.forge.rules.locking =>
            {
                let phase = if self.forge.rules.locking {
                    dice.pick(&[Phase::Prepare, Phase::Commit, Phase::Cosign])
                } else {
                    Phase::Cosign
                };
                let (round, digest) =
                    (if phase == Phase::Cosign { 0 } else { round }, candidate.header.digest());
                let vote = |(key, signature)| {
                    Some((
                        self.forge.node(&key)?,
                        Message::Vote(Vote { phase, round, digest, signature }),
                    ))
                };
                return certified(phase, round, dice)
                    .signatures
                    .0
                    .into_iter()
                    .filter_map(vote)
                    .collect();
            }
            _ if !self.forge.rules.locking => {
                let producer = self.forge.node(&candidate.header.producer).unwrap_or(leader);
                let signature = self.sign(producer, Phase::Cosign, 0, &candidate);
                return vec![(producer, Message::Propose { candidate, signature })];
            }
            0..45 => {
                let certificate = (born < round && dice.percent(70))
                    .then(|| certified(Phase::Prepare, earlier, dice));
                Message::Offer { round, candidate, certificate }
            }
            45..78 => Message::Prepared(Certified {
                certificate: certified(
                    Phase::Prepare,
                    dice.pick(&[round, round, round, earlier]),
                    dice,
                ),
                candidate,
            }),
            _ => Message::Committed(Certified {
                certificate: certified(Phase::Commit, earlier, dice),
                candidate,
            }),
        };
        vec![(leader, message)]
    }
}

impl Arena for Adversary {
    fn node(&self, node: Node) -> Value {
        let Self { forge, .. } = self;
        json!(NodeConfig {
            key: forge.key(node),
            secret: forge.keys.seed(forge.key_number(node)),
            network: forge.network.clone()
        })
    }

    fn advance(&self, from: Millis, to: Millis) -> Vec<Value> {
        let seconds = Some((to / 1_000 - from / 1_000) as u32).filter(|seconds| *seconds > 0);
        seconds
            .into_iter()
            .flat_map(|seconds| [json!(Input::Advance { seconds }), json!(Input::Wake)])
            .collect()
    }

    /// The main chain grows until the node's next spine block can be made.
    fn host(&mut self, seat: Seat, _: Millis) -> Vec<Value> {
        let height = self.spine(seat.address).0.len() as u32;
        let tip = self.forge.main_tip(height);
        let next = std::mem::replace(&mut self.spine(seat.address).1, tip + 1);
        let blocks =
            (next..=tip).map(|height| Input::MainBlock { block: self.forge.main_block(height) });
        let snapshot = (next == 0).then(|| Input::Snapshot { manifest: self.forge.snapshot() });
        blocks.chain(snapshot).map(|input| json!(input)).collect()
    }

    fn see(&mut self, from: Seat, _: &Value, output: &Value) -> Option<(Option<Node>, Value)> {
        let rules = self.forge.rules;
        let (to, bytes) = match read(output).ok()? {
            Output::Send { to, bytes } => (to, bytes),
            Output::Stored { hash } => {
                let (block, links) =
                    (self.blocks.get(&hash)?.clone(), &mut self.spine(from.address).0);
                let parent =
                    links.iter().position(|link| link.hash == block.candidate.header.previous)?;
                links.truncate(parent + 1);
                links.push(links[parent].after(rules, &block));
                return None;
            }
            _ => return None,
        };
        match Message::decode(&bytes.0)? {
            Message::Vote(one) => {
                _ = self.votes.insert((from.node, one.phase, one.round, one.digest), one.signature)
            }
            Message::Offer { candidate, round, .. } => self.candidates.push((candidate, round)),
            Message::Propose { candidate, .. } => self.candidates.push((candidate, 1)),
            Message::Blocks(blocks) => {
                self.blocks.extend(blocks.into_iter().map(|one| (one.hash(rules), one)))
            }
            _ => {}
        }
        let to = to.map_or(Some(None), |key| self.forge.node(&key).map(Some))?;
        Some((to, json!(Input::Message { from: self.forge.key(from.node), bytes })))
    }

    fn attack(&mut self, victim: Seat, now: Millis, dice: &mut Dice) -> Vec<Value> {
        let now = self.forge.network.genesis_time + (now / 1_000).cast_signed();
        let (messages, anyone) = (self.draw(victim.node, now, dice), self.byzantine.iter().next());
        // The transport authenticates each sender.
        let arrival = |(sender, message): (Node, Message)| {
            let from = self
                .forge
                .key(Some(sender).filter(|one| self.byzantine.contains(*one)).or(anyone)?);
            Some(json!(Input::Message { from, bytes: Bytes(message.encode()) }))
        };
        messages.into_iter().filter_map(arrival).collect()
    }
}
