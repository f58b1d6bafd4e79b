//! What whole nodes share, and how their runs are judged.

use std::{collections::BTreeMap, sync::Arc};

use quorate_checker::{Facts, Frame};
use quorate_core::{
    Machine, Millis, Peer,
    two_chain::{Block, BlockId, Footprint, Input, Message},
};
use quorate_spec::{Node, NodeSet, names, two_chain::property::*};
use rand_chacha::ChaCha8Rng;

use super::{Keys, Label, Move, Pool, Testnet, Validator, adversary, story};
use crate::network::{self, Conduct, Network, Outbox, Shape};

/// What the progress property of whole nodes is called.
pub const FINALITY_IN_TIME: &str = "finality_in_time";
/// The shell's limit on the length of a message.
pub(super) const FRAME: usize = Message::MAX_PAGE;
/// At full pace, a block and its votes must both arrive within one round of a second.
const DELAY_AND_SKEW: Millis = 400;
const MOST_SKEW: Millis = 300;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World<K> {
    /// The first epoch.
    pub testnet: Arc<Testnet<K>>,
    /// By the block that names their set, whether or not that is final.
    later_epochs: BTreeMap<BlockId, Arc<Testnet<K>>>,
    pub pool: Pool,
    /// Those of honest nodes, by voter, round and epoch.
    pub(super) votes: Facts<(Node, u32, u32), Label, ()>,
    pub(super) conduct: Conduct,
}

impl<K: Keys> World<K> {
    pub fn new(testnet: Testnet<K>, conduct: Conduct) -> Self {
        let (pool, votes) = (Pool::new(&testnet), Facts::default());
        Self { testnet: Arc::new(testnet), later_epochs: BTreeMap::new(), pool, votes, conduct }
    }

    /// The epoch that this block opens, or the first.
    pub(super) fn epoch(&self, opened_by: Option<BlockId>) -> &Arc<Testnet<K>> {
        opened_by.and_then(|block| self.later_epochs.get(&block)).unwrap_or(&self.testnet)
    }

    /// The epoch that follows the highest final block.
    pub(super) fn latest_epoch(&self) -> &Arc<Testnet<K>> {
        let last = self.pool.labelled(self.pool.last_final).map(|known| &known.block);
        self.epoch(
            last.and_then(|last| {
                last.header().next_set().map(|_| last.id()).or(last.header().epoch())
            }),
        )
    }

    /// See [`Pool::add`].
    pub(super) fn add(&mut self, block: &Arc<Block>) -> bool {
        let testnet = Arc::clone(self.epoch(block.header().epoch()));
        self.later_epochs.extend(testnet.after(block).map(|next| (block.id(), Arc::new(next))));
        self.pool.add(&testnet, block)
    }

    /// A joiner gets a block in each round trip, while the chain grows by one in each round.
    fn slowest_fetch(&self) -> u32 {
        let (bounds, trips) = (&self.testnet.bounds, 1_000 / (2 * self.conduct.delay_ms + 20));
        (bounds.rounds + self.testnet.deadline()) / (trips.clamp(2, 16) - 1)
    }
}

/// The honest nodes that have finalised no block of this round or a later one.
pub(super) fn lacking(network: &Network<Validator<impl Keys>>, round: u32) -> NodeSet {
    let last_final = |node| Some(network.member(node)?.host.machine.last_final());
    let lacks = |&node: &Node| {
        last_final(node).is_none_or(|block| network.world.testnet.round_of(block) < round)
    };
    network.honest.iter().filter(lacks).collect()
}

impl<K: Keys> network::World for World<K> {
    type Application = Validator<K>;
    type Move = Move;

    const PROGRESS: &[&str] = &[FINALITY_IN_TIME];
    const KINDS: &[&str] = &["votes", "timeouts", "QCs", "blocks"];

    fn shape(&self) -> Shape {
        let Testnet { ref bounds, roles, rules, .. } = *self.testnet;
        let old_rules = bounds.old_rules().ok().flatten().unwrap_or(rules);
        Shape {
            nodes: bounds.population(),
            roles,
            start: self.testnet.start_of(0),
            round: 1_000,
            rounds: bounds.rounds,
            lap: self.testnet.lap(),
            // A joiner may have the whole chain to fetch, in full batches.
            patience: self.testnet.deadline() + bounds.rounds / 64,
            restarts: bounds.restarts,
            skew: match rules.quiet_child && old_rules.quiet_child {
                true => MOST_SKEW,
                false => MOST_SKEW.min(DELAY_AND_SKEW.saturating_sub(self.conduct.delay_ms.into())),
            },
            pulse: None,
            frame: FRAME,
            slowest_fetch: self.conduct.short_batches.then(|| self.slowest_fetch()),
        }
    }

    fn weight(&self, nodes: NodeSet) -> u128 {
        self.testnet.weight(nodes)
    }

    fn threshold(&self) -> Option<u128> {
        Some(self.testnet.threshold)
    }

    fn peer(&self, node: Node) -> Peer {
        Peer { number: node.into(), key: [node; 32] }
    }

    fn application(&self, address: Node, node: Node) -> Option<Validator<K>> {
        Some(Validator::new(self, address, node))
    }

    /// By the type number that a message begins with. Requests go the way of blocks.
    fn kind(bytes: &[u8]) -> &'static str {
        match bytes.first_chunk().copied().map(u32::from_be_bytes) {
            Some(5117) => "votes",
            Some(5118 | 5120) => "timeouts",
            Some(5119) => "QCs",
            _ => "blocks",
        }
    }

    fn draw(
        network: &Network<Validator<K>>,
        now: Millis,
        random: &mut ChaCha8Rng,
    ) -> Vec<(Millis, Move)> {
        adversary::draw(&network.world, now, random)
    }

    fn play(&mut self, played: &Move, outbox: &mut Outbox) -> Option<String> {
        let round = self.testnet.relative(self.testnet.round_at(outbox.now));
        let from = self.testnet.roles.byzantine.iter().next()?;
        let (messages, clause) = played.realise(self, round)?;
        messages.into_iter().for_each(|(to, message)| outbox.send(from, to, message.to_bytes()));
        Some(clause)
    }

    fn explain(network: &Network<Validator<K>>, property: &str) -> Option<String> {
        let Self { pool, votes, .. } = &network.world;
        match (property, votes.conflict()) {
            (AGREEMENT, _) => pool.explain_conflict(),
            (ONE_QC_PER_ROUND, _) => pool.explain_two_qcs(),
            (NO_EQUIVOCATION, Some((&(node, ..), [(one, ()), (other, ())]))) => {
                Some(format!("{} signs for both {one} and {other} (TC-14).", names::node(node)))
            }
            _ => network.honest_members().find_map(|(node, member)| {
                member.application.watcher.monitor.breaches.explain(node, property)
            }),
        }
    }

    fn stall(network: &Network<Validator<K>>, _: &str, since: Millis) -> Option<String> {
        let testnet = &network.world.testnet;
        let lacking = lacking(network, testnet.relative(testnet.round_at(since)) + 1);
        (!lacking.is_empty() && testnet.owes_progress())
            .then(|| format!("{} had finalised none of their blocks", names::nodes(lacking)))
    }

    fn overgrowth(network: &Network<Validator<K>>) -> Option<String> {
        let testnet = Some(&network.world.testnet).filter(|testnet| testnet.owes_progress())?;
        // Each validator may have two votes and a timeout in each of the 64 rounds ahead, and a few behind.
        let most = 3 * 80 * usize::from(testnet.bounds.nodes);
        network.honest_members().find_map(|(node, member)| {
            let count = |held: Footprint| held.blocks + held.qcs + held.votes + held.timeouts;
            let machine = &member.host.machine;
            (count(machine.footprint()) > most).then_some(())?;
            // What a stall has left in the pools is dropped only as the next round begins.
            let (mut machine, (timer, ())) = (machine.clone(), member.host.next_timer()?);
            machine.step(timer + 1_000, Input::Tick);
            let held = machine.footprint();
            let count = count(held);
            (count > most).then(|| {
                format!(
                    "{} holds {count} items while finality advances: {held:?}.",
                    names::node(node)
                )
            })
        })
    }

    fn completions(network: &Network<Validator<K>>) -> u64 {
        let heights =
            network.honest_members().map(|(_, one)| one.host.machine.last_final().id().height());
        heights.map(|height| u64::from(height - 1)).sum()
    }

    fn introduce(&self) -> String {
        story::introduce(&self.testnet)
    }

    fn frame(network: &Network<Validator<K>>) -> Frame {
        Frame {
            moves: Vec::new(),
            variables: story::show(network),
            blocks: network.world.pool.tree(),
        }
    }
}
