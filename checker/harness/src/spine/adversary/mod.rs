//! What the Byzantine seats of a simulation do, beside running as twins. They see every signature
//! that any node makes.

mod dice;

use std::collections::BTreeMap;

use quorate_core::{
    Millis,
    spine::{
        Ballot, Block, Candidate, Certificate, Input, Link, MAX_BRANCH, Message, Output, Phase,
        Seconds,
    },
};
use quorate_spec::{Node, NodeSet, names, spine::guards};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use self::dice::Dice;
use super::{
    Fixture, Flaw,
    fixture::bar,
    monitor::abstract_phase,
    search::{Padding, Workshop, bundle},
    story::by_hash,
    world::MAIN_BLOCK_MS,
};
use crate::network::Outbox;

/// More than a node queues, refuses or takes in one message.
const FLOOD: u8 = MAX_BRANCH as u8 + 8;

/// Headers count `back` from the newest that anyone has proposed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Move {
    /// New headers on the tip of the first receiver. The `count` of them differ in their versions.
    Propose { to: NodeSet, content: Content, count: u8 },
    /// A header once more, in the present round, with its nth newest prepare certificate if it has one.
    Repeat { to: NodeSet, back: u8, nth: u8 },
    /// Every Byzantine seat votes.
    Vote { to: NodeSet, back: u8, phase: Phase },
    /// The certificate or block that the signatures make.
    Bundle { to: NodeSet, back: u8, phase: Phase, signers: Signers },
    /// Requests for blocks, and lists of blocks up to more than a message may hold.
    Flood { to: NodeSet },
    /// No more moves are drawn.
    Leave,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signers {
    All,
    /// Just a bar of them.
    Fewest,
    /// All, if they are one short of the bar.
    Padded(Padding),
}

/// All that a producer may choose, and what it may get wrong.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Content {
    /// How far the reference is below the highest legal one. It is never below the parent's.
    lag: u16,
    /// It takes the nearest reference whose seed gives a Byzantine seat the next first round.
    redraws: bool,
    /// The header's age in seconds.
    age: i16,
    lists_snapshot: bool,
    /// It lists the snapshot as that of another spine block.
    #[serde(default)]
    misplaces: bool,
    flaw: Option<Flaw>,
}

pub(super) struct Adversary {
    /// By node.
    tips: Vec<Link>,
    /// Each with its parent, the newest last.
    candidates: Vec<(Link, Candidate)>,
    votes: BTreeMap<Ballot, NodeSet>,
    /// Of a healthy link.
    delay: Millis,
    has_left: bool,
}

impl Adversary {
    pub(super) fn new(genesis: Link, nodes: u8, delay: Millis) -> Self {
        Self {
            tips: vec![genesis; nodes.into()],
            candidates: Vec::new(),
            votes: BTreeMap::new(),
            delay,
            has_left: false,
        }
    }

    pub(super) fn observe(
        &mut self,
        node: Node,
        tip: &Link,
        (input, outputs): (&Input, &[Output]),
    ) {
        if let Input::Signed { request, .. } = input {
            let voters = self.votes.entry(request.ballot).or_default();
            *voters = voters.with(node);
        }
        for output in outputs {
            match output {
                Output::Store { .. } => self.tips[usize::from(node)].clone_from(tip),
                Output::Send {
                    message: Message::Propose { candidate, .. } | Message::Offer { candidate, .. },
                    ..
                } => {
                    self.learn(tip, candidate);
                }
                _ => {}
            }
        }
    }

    fn learn(&mut self, parent: &Link, candidate: &Candidate) {
        self.candidates.retain(|(_, known)| known.header != candidate.header);
        self.candidates.push((parent.clone(), candidate.clone()));
    }

    /// A plan for the spine's round that begins within this one of the network, and some stray moves.
    pub(super) fn draw(
        &self,
        fixture: &Fixture,
        now: Millis,
        random: &mut ChaCha8Rng,
    ) -> Vec<(Millis, Move)> {
        let (Fixture { forge, byzantine, .. }, mut moves) = (fixture, Vec::new());
        let front = self.tips.iter().max_by_key(|tip| tip.height).expect("there are nodes");
        let (params, mut dice) = (
            forge.network.params,
            Dice { random, everyone: NodeSet::first(self.tips.len() as u8) },
        );
        if byzantine.is_empty() || self.has_left {
            return moves;
        }
        let gap = Millis::from(params.round_gap) * 1_000;
        let round = forge.judge(front).round_at(((now + gap - 1) / 1_000).cast_signed());
        let begins = (front.timestamp + params.round_start(round)).cast_unsigned() * 1_000;
        if let Some(wait) = begins.checked_sub(now).filter(|wait| *wait < gap) {
            let listens = Millis::from(forge.rules.locking && round > 1)
                * Millis::from(params.lock_wait)
                * 1_000;
            let (start, plan) = match byzantine.contains(forge.producer(front, round)) {
                true if dice.random.random_bool(0.4) => (0, dice.push_through(&fixture.honest)),
                true => (dice.random.random_range(0..gap / 2), dice.lead(&fixture.honest)),
                false => (listens, dice.follow()),
            };
            let turn = 2 * self.delay + 3_000;
            moves.extend(
                plan.into_iter().map(|(turns, played)| (wait + start + turns * turn, played)),
            );
        }
        while dice.random.random_bool(0.25) {
            moves.push((dice.random.random_range(0..gap), dice.stray()));
        }
        moves.extend(dice.random.random_bool(0.008).then_some((0, Move::Leave)));
        moves
    }

    pub(super) fn play(
        &mut self,
        fixture: &Fixture,
        played: &Move,
        outbox: &mut Outbox,
    ) -> Option<String> {
        let (Fixture { forge, byzantine, .. }, now) = (fixture, (outbox.now / 1_000).cast_signed());
        let (Move::Propose { to, .. }
        | Move::Repeat { to, .. }
        | Move::Vote { to, .. }
        | Move::Bundle { to, .. }
        | Move::Flood { to }) = *played
        else {
            self.has_left = true;
            return Some("the Byzantine seats made no more moves".into());
        };
        let tip = self.tips.get(usize::from(to.iter().next()?))?.clone();
        let (parent, known) = match *played {
            Move::Propose { .. } | Move::Flood { .. } | Move::Leave => (tip, None),
            Move::Repeat { back, .. } | Move::Vote { back, .. } | Move::Bundle { back, .. } => self
                .candidates
                .iter()
                .nth_back(back.into())
                .map(|(parent, one)| (parent.clone(), Some(one.clone())))?,
        };
        let (workshop, round) = (
            Workshop { forge, byzantine: *byzantine, parent: &parent },
            forge.judge(&parent).round_at(now),
        );
        let seats = *byzantine - (*byzantine - forge.seats(parent.reference));
        // Any Byzantine key speaks out of turn if the round's producer is honest.
        let from = [forge.producer(&parent, round)]
            .into_iter()
            .chain(seats.iter())
            .chain(byzantine.iter())
            .find(|&one| byzantine.contains(one))?;
        let mut send = |from, message: Message| outbox.send(from, to, message.encode());
        let name = |candidate: &Candidate| by_hash(candidate.height, candidate.header.digest());
        let deed = match (*played, known) {
            (Move::Propose { content, count, .. }, _) => {
                let mut candidate = compose(fixture, &parent, (from, now), content);
                for version in (1..=count.into()).rev() {
                    candidate.header.version = version;
                    send(from, forge.proposal(round, &candidate, None));
                }
                self.learn(&parent, &candidate);
                let reference = candidate.payload.checkpoint.height;
                let flaw =
                    content.flaw.map(|flaw| format!(", flawed ({flaw:?})")).unwrap_or_default();
                let more =
                    if count > 1 { format!(" among {count} headers") } else { String::new() };
                format!("a proposal of {} (reference {reference}{flaw}){more}", name(&candidate))
            }
            (Move::Repeat { nth, .. }, Some(candidate)) => {
                let prepared =
                    self.tallies(Phase::Prepare, &candidate, seats).filter(|(at, signers)| {
                        *at < round
                            && signers.len()
                                >= bar(
                                    forge.judge(&parent),
                                    Phase::Prepare,
                                    candidate.header.timestamp,
                                )
                    });
                let certificate =
                    prepared.take(usize::from(nth) + 1).last().map(|(round, signers)| {
                        Certificate {
                            round,
                            signatures: forge.signatures(
                                Phase::Prepare,
                                round,
                                &candidate,
                                signers,
                            ),
                        }
                    });
                // Without locking, a proposal bears its producer's signature.
                let signers = self.tallies(Phase::Cosign, &candidate, *byzantine).next()?.1;
                (forge.rules.locking || signers.contains(forge.node(&candidate.header.producer)?))
                    .then_some(())?;
                send(from, forge.proposal(round, &candidate, certificate));
                format!("{} again", name(&candidate))
            }
            (Move::Vote { phase, .. }, Some(candidate)) => {
                let round = if matches!(phase, Phase::Prepare | Phase::Commit) { round } else { 0 };
                byzantine.iter().for_each(|node| {
                    send(node, Message::Vote(forge.vote(node, phase, round, &candidate)))
                });
                format!(
                    "the Byzantine votes to {} {}",
                    abstract_phase(phase).verb(),
                    name(&candidate)
                )
            }
            (Move::Bundle { phase, signers: choice, .. }, Some(candidate)) => {
                let needed = bar(forge.judge(&parent), phase, candidate.header.timestamp);
                let padding =
                    if let Signers::Padded(padding) = choice { Some(padding) } else { None };
                let fits =
                    |count| if padding.is_some() { count + 1 == needed } else { count >= needed };
                let (round, mut signers) =
                    self.tallies(phase, &candidate, seats).find(|one| fits(one.1.len()))?;
                if choice == Signers::Fewest {
                    let producer = forge.node(&candidate.header.producer)?;
                    let spare = signers.without(producer).iter().take(signers.len() - needed);
                    signers = signers - spare.collect();
                }
                let signatures = workshop.padded((phase, round), &candidate, signers, padding);
                let (verb, padded) = (
                    abstract_phase(phase).verb(),
                    if padding.is_some() { " and padding" } else { "" },
                );
                let deed =
                    format!("{} votes to {verb} {}{padded}", signers.len(), name(&candidate));
                send(from, bundle(phase, candidate, Certificate { round, signatures }));
                deed
            }
            _ => {
                let candidate = forge.of_round(&parent, 1, 0);
                let block = Block {
                    signatures: forge.signatures(Phase::Cosign, 0, &candidate, seats),
                    candidate,
                };
                (0..FLOOD).for_each(|below| {
                    send(
                        from,
                        Message::Fetch { height: (parent.height + 2).wrapping_sub(below.into()) },
                    )
                });
                [MAX_BRANCH, FLOOD.into()]
                    .into_iter()
                    .for_each(|count| send(from, Message::Blocks(vec![block.clone(); count])));
                "a flood of requests and blocks".into()
            }
        };
        Some(format!("{} sent {deed} to {}", names::node(from), names::nodes(to)))
    }

    /// Each round's signers of this phase with the `own` seats added, the newest first. The last is
    /// the `own` seats alone.
    fn tallies(
        &self,
        phase: Phase,
        candidate: &Candidate,
        own: NodeSet,
    ) -> impl Iterator<Item = (u32, NodeSet)> {
        let Candidate { height, header, .. } = *candidate;
        let votes = self.votes.iter().rev().filter(move |(ballot, _)| {
            (ballot.phase, ballot.height, ballot.header) == (phase, height, header)
        });
        votes.map(move |(ballot, voters)| (ballot.round, *voters | own)).chain([(0, own)])
    }
}

fn compose(
    fixture: &Fixture,
    parent: &Link,
    (producer, now): (Node, Seconds),
    content: Content,
) -> Candidate {
    let Fixture { forge, byzantine, .. } = fixture;
    let main_tip =
        ((now - forge.network.genesis_time).cast_unsigned() * 1_000 / MAIN_BLOCK_MS) as u32;
    let highest = forge.network.params.reference(parent.reference, main_tip);
    let chosen = highest.saturating_sub(content.lag.into()).max(parent.reference);
    let depth = forge.network.params.depth;
    let redraws = |&reference: &u32| {
        let seats = forge.seats(reference).iter().map(|node| forge.key(node)).collect();
        let by_lot = Link { reference, seats, queue: Vec::new(), ..parent.clone() };
        guards::is_recent(forge.rules, main_tip.saturating_sub(reference), depth)
            && byzantine.contains(forge.producer(&by_lot, 1))
    };
    let favourable = (parent.reference..=highest).filter(|one| content.redraws && redraws(one));
    let reference = favourable.min_by_key(|one| one.abs_diff(chosen)).unwrap_or(chosen);
    let mut payload = forge.payload(parent.height + 1, parent.reference, reference);
    payload.manifests.retain(|_| content.lists_snapshot);
    if content.misplaces {
        payload.manifests = vec![forge.snapshot()];
    }
    let (timestamp, seed) = (now - Seconds::from(content.age), forge.seed(parent.reference));
    let candidate = forge.judge(parent).compose(timestamp, forge.key(producer), seed, payload);
    content.flaw.into_iter().fold(candidate, |candidate, flaw| forge.spoil(parent, candidate, flaw))
}
