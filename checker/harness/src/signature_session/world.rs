//! What the validators of a simulation share, and what they owe.

use quorate_checker::Frame;
use quorate_core::{
    Millis, Peer,
    signature_session::{
        Config,
        proof::Subset,
        wire::{Request, Response},
    },
};
use quorate_spec::{
    Node, NodeSet, names,
    signature_session::{self as spec, Candidate, Committee, Height, Session, property::*},
};
use rand_chacha::ChaCha8Rng;

use super::{
    Block,
    adversary::{self, Adversary, Move},
    collator::{CATCH_UP_PAUSE, Collator},
    fixture,
    overview::{Overview, Summary},
};
use crate::{
    Keys, SymbolicKeys,
    network::{Member, Network, Outbox, Roles, Shape, World},
};

/// The time between two blocks.
pub(super) const ROUND: Millis = 1_500;
/// Late enough that no clock is set back past zero.
const START: Millis = 1 << 32;
const PULSE: Millis = 100;
/// The shell's limit.
const FRAME: usize = 4 << 20;

pub struct Chain {
    pub(super) committee: Committee,
    pub(super) roles: spec::Roles,
    pub(super) subset: Subset,
    pub(super) adversary: Adversary,
}

impl Chain {
    pub(super) fn new(committee: Committee, Roles { byzantine, crashed, .. }: Roles) -> Self {
        let observers = committee.everyone() - byzantine - crashed;
        let validators = fixture::validators(&SymbolicKeys, &committee.settings.weights);
        Self {
            committee,
            roles: spec::Roles { byzantine, crashed, observers, focus: None },
            subset: Subset { validators, nonce: 0 },
            adversary: Adversary::default(),
        }
    }

    /// The number of rounds that have begun by then.
    pub(super) fn rounds(now: Millis) -> u64 {
        (now + ROUND).saturating_sub(START) / ROUND
    }

    /// The highest height that is built by then.
    pub(super) fn height(&self, now: Millis) -> Height {
        Self::rounds(now).min(self.committee.settings.heights.into()) as Height
    }

    /// The newest session that has begun at this height.
    pub(super) fn session(&self, height: Height) -> Session {
        let settings = &self.committee.settings;
        settings.session_range().rfind(|&one| settings.first_height(one) <= height).unwrap_or(1)
    }

    pub(super) fn is_certified(&self, height: Height, candidate: Candidate) -> bool {
        self.committee.is_quorum(self.adversary.signers(height, candidate) | self.roles.byzantine)
    }
}

fn overview<T>(network: &Network<Collator>, judge: impl FnOnce(&Overview) -> T) -> T {
    let Chain { committee, roles, .. } = &network.world;
    let summary = |node| network.member(node).map(|member| member.application.passive.summary());
    let summaries: Vec<Summary> =
        committee.everyone().iter().map(|node| summary(node).unwrap_or_default()).collect();
    judge(&Overview::of(committee, roles, &summaries))
}

impl World for Chain {
    type Application = Collator;
    type Move = Move;

    const PROGRESS: &[&str] = &[COMPLETION];
    const KINDS: &[&str] = &["requests", "answers", "proofs"];

    fn shape(&self) -> Shape {
        let (settings, config) = (&self.committee.settings, Config::default());
        let turns = u32::from(settings.nodes.div_ceil(settings.permits));
        let each_peer_asked = config.backoff_max_ms + turns * config.timeout_ms;
        let completed = config.long_pause_ms + 3 * each_peer_asked;
        let caught_up = Millis::from(settings.nodes) * (CATCH_UP_PAUSE + PULSE);
        Shape {
            nodes: settings.nodes,
            roles: Roles {
                byzantine: self.roles.byzantine,
                crashed: self.roles.crashed,
                ..Roles::default()
            },
            start: START,
            round: ROUND,
            rounds: u32::from(settings.heights) + 2,
            lap: 1,
            patience: (Millis::from(completed) + caught_up).div_ceil(ROUND) as u32,
            restarts: settings.restarts.into(),
            skew: ROUND / 3,
            pulse: Some(PULSE),
            frame: FRAME,
            slowest_fetch: None,
        }
    }

    fn weight(&self, nodes: NodeSet) -> u128 {
        self.committee.weight(nodes)
    }

    fn threshold(&self) -> Option<u128> {
        Some(self.committee.threshold())
    }

    fn peer(&self, node: Node) -> Peer {
        Peer { number: node.into(), key: SymbolicKeys.public_key(node).0 }
    }

    fn application(&self, address: Node, node: Node) -> Option<Collator> {
        Some(Collator::new(self, address, node))
    }

    fn kind(bytes: &[u8]) -> &'static str {
        match bytes {
            [b'{', ..] => "proofs",
            _ if bytes.is_empty() || Response::decode(bytes).is_some() => "answers",
            _ => "requests",
        }
    }

    fn draw(
        network: &Network<Collator>,
        now: Millis,
        random: &mut ChaCha8Rng,
    ) -> Vec<(Millis, Move)> {
        adversary::draw(&network.world, now, random)
    }

    fn play(&mut self, played: &Move, outbox: &mut Outbox) -> Option<String> {
        self.make(*played, outbox)
    }

    fn overhear(&mut self, from: Node, to: Node, bytes: &[u8], _: &mut Outbox) -> Option<Vec<u8>> {
        self.answer(from, to, Request::decode(bytes)?.seqno)
    }

    fn explain(network: &Network<Collator>, property: &str) -> Option<String> {
        if property == AGREEMENT {
            return overview(network, |all| all.explain_conflict());
        }
        network.honest_members().find_map(|(node, Member { application, .. })| {
            let own = application.breaches.explain(node, property);
            application.passive.monitor.breaches.explain(node, property).or(own)
        })
    }

    /// Up to the height of that time, each call has its record, each call that enough nodes hold
    /// has ended, and each node has every block that any honest node has applied.
    fn stall(network: &Network<Collator>, _: &str, since: Millis) -> Option<String> {
        let (chain, owed) = (&network.world, network.world.height(since));
        let applied = |node| network.member(node).map_or(0, |one| one.application.finals.len());
        let best = network.honest.iter().map(applied).max()?.min(owed.into());
        let behind = network.honest.iter().find(|&node| applied(node) < best).map(|node| {
            let (name, next) = (names::node(node), applied(node) + 1);
            format!("{name} still lacks height {next}, which another honest node has applied")
        });
        let unstarted = |(node, member): (Node, &Member<Collator>)| {
            let passive = &member.application.passive;
            let mut calls = passive.waiting.iter().filter(|call| call.block.seqno <= owed.into());
            let call = calls.find(|call| passive.monitor.held().all(|held| held != **call))?;
            let Block { session, height } = Block::of(call);
            let block = chain.committee.block(session, height);
            Some(format!("{} has not begun to collect for {block}", names::node(node)))
        };
        let due =
            |all: &Overview| all.due().find(|due| due.at.height <= owed).map(|due| all.wait(due));
        overview(network, due).or_else(|| network.honest_members().find_map(unstarted)).or(behind)
    }

    /// The monitor bounds what the machine holds, at every step. This bounds what its host holds for it.
    fn overgrowth(network: &Network<Collator>) -> Option<String> {
        let peers = usize::from(network.world.committee.settings.nodes) - 1;
        network.honest_members().find_map(|(node, Member { host, application, .. })| {
            let (timers, calls) = (host.timers().len(), application.passive.waiting.len());
            let name = names::node(node);
            (timers > calls * peers)
                .then(|| format!("{name} has {timers} timers for {calls} calls."))
        })
    }

    fn completions(network: &Network<Collator>) -> u64 {
        network.honest_members().map(|(_, member)| member.application.completions).sum()
    }

    fn introduce(&self) -> String {
        self.committee.introduce(&self.roles)
    }

    fn frame(network: &Network<Collator>) -> Frame {
        let mut frame = overview(network, |all| all.frame());
        let applied = |(node, member): (_, &Member<Collator>)| {
            (names::node(node), member.application.finals.len())
        };
        frame.variables["applied"] = network.honest_members().map(applied).collect();
        frame
    }
}
