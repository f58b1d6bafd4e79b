//! The spine on the shared network.

use std::{collections::BTreeMap, sync::Arc};

use quorate_checker::Frame;
use quorate_core::{
    Millis, Peer,
    spine::{Candidate, Header, Input, Link, MAX_MESSAGE, Message, Output, Params, Phase, Rules},
};
use quorate_spec::{
    Node, NodeSet, names,
    spine::{Settings, property::*},
};
use rand_chacha::ChaCha8Rng;

use super::{
    Fixture, Forge,
    about::TRUE_MANIFESTS,
    adversary::{Adversary, Move},
    application::{Environment, Seat},
    fixture::bar,
    story::{self, by_hash},
};
use crate::{
    Keys, SymbolicKeys,
    network::{Census, Network, Outbox, Roles, Shape, World, footprint},
};

/// A period is this short so that faults meet the rounds that matter, and can outlast three periods.
const PERIOD_ROUNDS: u32 = 6;
/// A period has 24 main blocks, so a producer has more references to choose from than there are seats.
pub(super) const MAIN_BLOCK_MS: Millis = 25_000;
/// With a third of the seats silent, this many rounds all have a silent producer once in 10^19 times.
const PATIENCE_ROUNDS: u32 = 40;
/// With the delays of healthy links, this fits within `lock_wait`.
const SKEW_MS: Millis = 4_000;

/// What only a run on virtual time has.
pub(super) struct Simulation {
    adversary: Adversary,
    /// When an honest node first stored a block at each height, from 1.
    first_stored: Vec<Millis>,
    /// The seats that have not written the snapshot.
    lacking: NodeSet,
    /// By node: the height of the next main block that it needs.
    main_heights: Vec<u32>,
    /// For each header of the next heights: `main_heights` when an honest node first had it.
    proposed_at: BTreeMap<Header, Vec<u32>>,
    /// The first breach of each property that is judged on stored blocks.
    breaches: BTreeMap<&'static str, String>,
}

impl Simulation {
    pub(super) fn observe<K: Keys>(
        &mut self,
        fixture: &Fixture<K>,
        seat: &Seat<K>,
        step: (&Input, &[Output]),
        now: Millis,
    ) {
        self.adversary.observe(seat.id, seat.monitor.tip(), step);
        if !fixture.byzantine.contains(seat.id) {
            let heights = self.first_stored.len().max(seat.monitor.tip().height as usize);
            self.first_stored.resize(heights, now);
            self.main_heights[usize::from(seat.id)] = seat.main.next();
            let sent = step.1.iter().filter_map(|output| match output {
                Output::Send { message, .. } => Some(message),
                _ => None,
            });
            let received =
                if let Input::Message { message, .. } = step.0 { Some(message) } else { None };
            for message in sent.chain(received) {
                if let Message::Offer { candidate, .. } | Message::Propose { candidate, .. } =
                    message
                {
                    self.proposed_at
                        .entry(candidate.header)
                        .or_insert_with(|| self.main_heights.clone());
                }
            }
            if let Some(Output::Store { block, .. }) =
                step.1.iter().rfind(|one| matches!(one, Output::Store { .. }))
            {
                self.judge(fixture, &block.candidate, seat.monitor.links());
            }
        }
    }

    /// `links` end with the block's own.
    fn judge<K: Keys>(&mut self, fixture: &Fixture<K>, candidate: &Candidate, links: &[Link]) {
        let (Fixture { forge, byzantine, honest, .. }, [.., parent, link]) = (fixture, links)
        else {
            return;
        };
        let (header, name) = (candidate.header, by_hash(link.height, candidate.header.digest()));
        let next = forge.producer(link, 1);
        if forge.key(next) == header.producer && byzantine.contains(next) {
            let how = format!("{} produced {name}, and has the next round too.", names::node(next));
            self.breaches.entry(NO_CAPTURE).or_insert(how);
        }
        if !candidate.payload.manifests.iter().all(|one| one.spine_height == candidate.height) {
            let how = format!("{name} has a manifest that names another spine block.");
            self.breaches.entry(TRUE_MANIFESTS).or_insert(how);
        }
        // Some honest signer was at least as far along as this, however slow the others were.
        let Some(heights) = self.proposed_at.get(&header) else { return };
        let mut tips: Vec<_> = honest.iter().map(|&node| heights[usize::from(node)]).collect();
        tips.sort_unstable();
        let signers = bar(forge.judge(parent), Phase::Cosign, header.timestamp)
            .saturating_sub(byzantine.len());
        let tip = signers
            .checked_sub(1)
            .and_then(|place| tips.get(place))
            .map_or(0, |next| next.saturating_sub(1));
        if tip > link.reference + 2 * forge.network.params.depth {
            let how = format!(
                "{name} refers to main block {}, though the tip was {tip}.",
                link.reference
            );
            self.breaches.entry(CHECKPOINT_KEEPS_UP).or_insert(how);
        }
    }
}

/// The successor of a replaced key is a node of its own, and is Byzantine if any seat is.
pub(super) fn census(settings: Settings) -> Census {
    let (spare, byzantine) = (u8::from(settings.replaced_key), settings.byzantine());
    Census::new(settings.nodes + spare, byzantine + spare.min(byzantine), 0)
}

impl Environment {
    /// `abstaining` seats lack the snapshot. The first round's producer is not among them.
    pub(super) fn simulated(
        settings: Settings,
        rules: Rules,
        roles: Roles,
        delay: Millis,
        abstaining: usize,
    ) -> Self {
        let (nodes, byzantine) = (census(settings).nodes, roles.byzantine);
        let mut forge = Forge::new(SymbolicKeys, rules, nodes, settings.floor);
        let (everyone, params) = (forge.seats(0), &mut forge.network.params);
        params.period = PERIOD_ROUNDS * params.round_gap;
        if !settings.fallback {
            params.fallback_periods = u32::MAX;
        }
        let side = Vec::from(if byzantine.is_empty() { everyone } else { byzantine });
        if let (true, &[.., old, new]) = (settings.replaced_key, &side[..]) {
            forge.replace_key(old, new);
        }
        let (honest, first) = (everyone - byzantine, forge.producer(&forge.genesis(), 1));
        let simulation = Simulation {
            adversary: Adversary::new(forge.genesis(), nodes, delay),
            first_stored: Vec::new(),
            lacking: honest.without(first).iter().take(abstaining).collect(),
            main_heights: vec![0; nodes.into()],
            proposed_at: BTreeMap::new(),
            breaches: BTreeMap::new(),
        };
        let fixture =
            Fixture { settings, forge, node_rules: rules, honest: honest.into(), byzantine };
        Self { fixture: Arc::new(fixture), simulation: Some(simulation) }
    }

    fn simulation(&self) -> &Simulation {
        self.simulation.as_ref().expect("only a simulation is put on the network")
    }
}

fn honest(network: &Network<Seat>) -> impl Iterator<Item = &Seat> {
    network.honest_members().map(|(_, member)| &member.application)
}

impl World for Environment {
    type Application = Seat;
    type Move = Move;

    const PROGRESS: &[&str] = &[PROGRESS];
    const KINDS: &[&str] =
        &["proposals", "votes", "prepare certificates", "commit certificates", "blocks"];

    fn shape(&self) -> Shape {
        let Fixture { settings, forge, byzantine, .. } = &*self.fixture;
        let Params { period, round_gap, .. } = forge.network.params;
        Shape {
            nodes: census(*settings).nodes,
            roles: Roles { byzantine: *byzantine, ..Roles::default() },
            start: (forge.network.genesis_time.cast_unsigned() + u64::from(period - round_gap))
                * 1_000,
            round: Millis::from(round_gap) * 1_000,
            // About half of all rounds are calm.
            rounds: u32::from(settings.heights) * (PERIOD_ROUNDS + 2 * u32::from(settings.rounds)),
            lap: 1,
            patience: PERIOD_ROUNDS + PATIENCE_ROUNDS,
            restarts: settings.restarts.into(),
            skew: SKEW_MS,
            pulse: Some(MAIN_BLOCK_MS),
            frame: MAX_MESSAGE,
            // The node decides how many blocks it serves, and the main chain what they hold.
            slowest_fetch: None,
        }
    }

    fn peer(&self, node: Node) -> Peer {
        Peer { number: node.into(), key: self.fixture.forge.key(node).0 }
    }

    fn application(&self, _: Node, node: Node) -> Option<Seat> {
        let mut seat = Seat::caught_up(&self.fixture, node);
        if self.simulation().lacking.contains(node) {
            seat.main.snapshots = Arc::default();
        }
        Some(seat)
    }

    fn kind(bytes: &[u8]) -> &'static str {
        match bytes.first() {
            Some(1 | 2) => "proposals",
            Some(3) => "votes",
            Some(4) => "prepare certificates",
            Some(5) => "commit certificates",
            _ => "blocks",
        }
    }

    fn draw(network: &Network<Seat>, now: Millis, random: &mut ChaCha8Rng) -> Vec<(Millis, Move)> {
        network.world.simulation().adversary.draw(&network.world.fixture, now, random)
    }

    fn play(&mut self, played: &Move, outbox: &mut Outbox) -> Option<String> {
        self.simulation.as_mut()?.adversary.play(&self.fixture, played, outbox)
    }

    fn explain(network: &Network<Seat>, property: &str) -> Option<String> {
        let of_blocks = network.world.simulation().breaches.get(property).cloned();
        of_blocks.or_else(|| story::violation(honest(network), property))
    }

    fn stall(network: &Network<Seat>, _: &str, since: Millis) -> Option<String> {
        let old = network.world.simulation().first_stored.partition_point(|&at| at < since);
        let is_behind = |&node: &Node| {
            network.member(node).is_none_or(|one| one.application.blocks.len() <= old)
        };
        let behind: NodeSet = network.honest.iter().filter(is_behind).collect();
        (!behind.is_empty())
            .then(|| format!("no block above height {old} is stored by {}", names::nodes(behind)))
    }

    fn overgrowth(network: &Network<Seat>) -> Option<String> {
        let settings = network.world.fixture.settings;
        // Two records, a shown lock, 16 requests, and a proposal with four kinds of vote.
        let votes = 12_000 + 7 * 100 * usize::from(settings.nodes);
        network.honest_members().find_map(|(node, member)| {
            let (Seat { main, floor, .. }, machine) = (&member.application, &member.host.machine);
            let main: usize = main.blocks.range(floor..).map(|entry| footprint(&entry)).sum();
            let held = footprint(machine).saturating_sub(footprint(machine.chain()) + main);
            (held > votes).then(|| {
                format!(
                    "{} holds {held} bytes beside its two chains, and may hold {votes}.",
                    names::node(node)
                )
            })
        })
    }

    fn completions(network: &Network<Seat>) -> u64 {
        honest(network).map(|seat| seat.monitor.accepted.len() as u64).sum()
    }

    fn introduce(&self) -> String {
        let byzantine = names::nodes(self.fixture.byzantine);
        format!("Byzantine: {byzantine}. Headers are named by their heights and hashes.")
    }

    fn frame(network: &Network<Seat>) -> Frame {
        story::frame(honest(network), by_hash)
    }
}

#[cfg(test)]
mod tests {
    use quorate_checker::Limits;

    use super::*;
    use crate::network::{BOUNDED_MEMORY, Conduct, Run};

    #[test]
    fn a_node_that_never_forgets_a_main_block_outgrows_its_bound() {
        let settings =
            Settings { nodes: 3, byzantine: Some(0), floor: 2, heights: 6, ..Settings::default() };
        let mut world = Environment::simulated(settings, Rules::HARDENED, Roles::default(), 1, 0);
        Arc::make_mut(&mut world.fixture).node_rules.final_checkpoints = false;
        let mut run = Run::seeded(world, Conduct::with_delay(1), 0)
            .judging(&[PROGRESS, BOUNDED_MEMORY], None);
        run.finish(&Limits::default());
        assert_eq!(run.violation.map(|(name, _)| name), Some(BOUNDED_MEMORY));
    }
}
