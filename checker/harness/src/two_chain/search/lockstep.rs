//! The scheduler of searches and scripts: it plays a round at a time, by a plan. All that the plan
//! lets through arrives at once, and disks, signers and applications answer at once.

use std::collections::VecDeque;

use quorate_checker::Marks;
use quorate_core::{
    Millis,
    two_chain::{Claim, Input, Message, Output, PayloadRoot},
};
use quorate_spec::{Node, NodeSet};

use super::{Faults, Plan};
use crate::{
    network::{Conduct, Context, Member, Network, World as _},
    two_chain::{
        Ago, BAD_PAYLOAD, FINALITY_IN_TIME, Keys, Move, Testnet, Trick, Validator, World,
        application::Orders, world::lacking,
    },
};

/// The moments of a round at which some clock reaches a round's start or its late point.
const MOMENTS: [Millis; 4] = [0, 300, 400, 700];
const SKEW: Millis = 300;
/// An address that answers no request.
const NOWHERE: Node = Node::MAX;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cluster<K: Keys> {
    pub network: Network<Validator<K>>,
    /// The last round played.
    pub round: u32,
    /// By address.
    clocks: Vec<Millis>,
    slow: Vec<Envelope>,
    /// The round since which all have been calm, and some honest node has finalised no newer block.
    owed_since: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Envelope {
    from: Node,
    to: NodeSet,
    message: Message,
}

/// One round in progress.
struct Round<'a, K: Keys> {
    cluster: &'a mut Cluster<K>,
    plan: &'a Plan,
    queue: VecDeque<Envelope>,
    marks: Marks,
}

impl<K: Keys> Cluster<K> {
    /// With `twins`, each Byzantine validator is two honest nodes that share its key.
    pub fn new(testnet: Testnet<K>, twins: bool) -> Self {
        Self::start(testnet, twins, false)
    }

    /// It keeps the network's transcript.
    pub fn recording(testnet: Testnet<K>, twins: bool) -> Self {
        Self::start(testnet, twins, true)
    }

    fn start(testnet: Testnet<K>, twins: bool, records: bool) -> Self {
        let (honest, now) = (testnet.honest(), testnet.start_of(0));
        let doubled = if twins { testnet.roles.byzantine } else { NodeSet::EMPTY };
        let nodes: Vec<_> = testnet.bounds.everyone().iter().chain(doubled.iter()).collect();
        let mut network =
            Network::new(World::new(testnet, Conduct::with_delay(0)), nodes.len(), honest);
        network.transcript = records.then(Vec::new);
        for (&node, address) in
            nodes.iter().zip(0..).filter(|(node, _)| (honest | doubled).contains(**node))
        {
            network.at(address, now, |member, cx| {
                let mut validator = Validator::new(cx.world, address, node);
                validator.orders = Some(Orders::default());
                *member = Some(Member::new(validator, cx));
            });
        }
        let mut cluster = Self {
            network,
            round: 0,
            clocks: vec![now; nodes.len()],
            slow: Vec::new(),
            owed_since: 0,
        };
        let plan = Plan::default();
        let mut round = Round::new(&mut cluster, &plan);
        round.send(Trick::Qc(Ago(0, 0)), round.cluster.addresses());
        round.settle();
        cluster
    }

    pub fn testnet(&self) -> &Testnet<K> {
        &self.network.world.testnet
    }

    pub fn addresses(&self) -> NodeSet {
        let members = self.network.members.iter().zip(0..);
        members.filter(|(member, _)| member.is_some()).map(|(_, address)| address).collect()
    }

    /// Whether every honest node has finalised a block of a later round than this.
    pub fn is_final_after(&self, round: u32) -> bool {
        !self.network.honest.is_empty() && lacking(&self.network, round + 1).is_empty()
    }

    /// Plays the next round. Returns the witnesses that it reached.
    pub fn play(&mut self, plan: &Plan) -> Marks {
        self.round += 1;
        let mut round = Round::new(self, plan);
        for moment in MOMENTS {
            round.advance_clocks(moment);
            if moment == 0 {
                round.begin();
                round.settle();
                for (forged, variant) in plan.byzantine.forged.iter().zip(1..=u8::MAX) {
                    round.send(
                        Trick::NewBlock(forged.draft(round.cluster.round, variant)),
                        forged.to,
                    );
                }
            }
            round.settle();
        }
        let marks = round.marks;
        if plan.faults != Faults::default() || self.is_final_after(self.owed_since) {
            self.owed_since = self.round;
        }
        marks
    }

    /// Those since the last fault, or the last new final block.
    pub(in crate::two_chain) fn calm_rounds(&self) -> u32 {
        self.round - self.owed_since
    }

    /// What is wrong now, if the property is broken.
    pub fn explain(&self, property: &str) -> Option<String> {
        let bounds = &self.testnet().bounds;
        let calm = if bounds.late_votes {
            self.round.saturating_sub(bounds.rounds)
        } else {
            self.calm_rounds()
        };
        // With no faulty node, late votes must not call for the slow pace (TO-19).
        let owes_full_pace = bounds.late_votes && bounds.byzantine + bounds.crashed == 0;
        let deadline = if owes_full_pace {
            2 * u32::from(bounds.nodes) + 4
        } else {
            self.testnet().deadline()
        };
        if property == FINALITY_IN_TIME && calm >= deadline && self.testnet().owes_progress() {
            return Some(format!(
                "After {calm} calm rounds, some honest node has finalised none of their blocks."
            ));
        }
        World::explain(&self.network, property)
    }
}

impl<'a, K: Keys> Round<'a, K> {
    fn new(cluster: &'a mut Cluster<K>, plan: &'a Plan) -> Self {
        Self { cluster, plan, queue: VecDeque::new(), marks: 0 }
    }

    fn advance_clocks(&mut self, moment: Millis) {
        let now = self.cluster.testnet().start_of(self.cluster.round) + moment;
        for address in self.cluster.addresses().iter() {
            let skew = |set: NodeSet| if set.contains(address) { SKEW } else { 0 };
            let clock = &mut self.cluster.clocks[usize::from(address)];
            *clock = (now + skew(self.plan.ahead) - skew(self.plan.behind)).max(*clock);
            if moment > 0 || !self.plan.faults.restart.contains(address) {
                self.act(address, |member, cx| _ = member.wake(cx));
                continue;
            }
            let mut stored = Vec::new();
            self.act(address, |member, cx| {
                member.restart(false, cx);
                stored.clone_from(&member.application.stored);
                member.give(Input::Tick, cx);
            });
            stored
                .into_iter()
                .for_each(|block| self.deliver(address, address, Message::Blocks(vec![block])));
        }
    }

    fn begin(&mut self) {
        let (ploy, now) = (&self.plan.byzantine, self.cluster.round);
        std::mem::take(&mut self.cluster.slow)
            .into_iter()
            .rev()
            .for_each(|slow| self.queue.push_front(slow));
        let byzantine = self.cluster.testnet().roles.byzantine;
        for from in byzantine.iter().filter(|_| !ploy.timeouts_to.is_empty()) {
            let timeout = self.cluster.testnet().timeout(from, now - 1, Claim::NONE);
            self.queue.push_back(Envelope {
                from,
                to: ploy.timeouts_to,
                message: Message::Timeout(timeout),
            });
        }
        ploy.show_blocks
            .iter()
            .for_each(|&(label, to)| self.send(Trick::Branch(Ago::of(label, now), 0), to));
        ploy.show_qcs.iter().for_each(|&(label, to)| self.send(Trick::Qc(Ago::of(label, now)), to));
    }

    fn send(&mut self, send: Trick, to: NodeSet) {
        if !to.is_empty() || matches!(send, Trick::NewBlock(_)) {
            let made =
                Move { send, to }.realise(&mut self.cluster.network.world, self.cluster.round);
            let messages = made.into_iter().flat_map(|(messages, _)| messages);
            self.queue.extend(messages.map(|(to, message)| Envelope {
                from: NOWHERE,
                to,
                message,
            }));
        }
    }

    fn settle(&mut self) {
        let next = |queue: &mut VecDeque<_>| {
            if self.plan.faults.reorder { queue.pop_back() } else { queue.pop_front() }
        };
        while let Some(Envelope { from, to, message }) = next(&mut self.queue) {
            to.iter()
                .filter(|address| *address != from)
                .for_each(|address| self.deliver(from, address, message.clone()));
        }
    }

    fn deliver(&mut self, from: Node, address: Node, message: Message) {
        self.act(address, |member, cx| {
            member.give(Input::Message { from: from.into(), message }, cx)
        });
    }

    /// Runs the node until it is idle.
    fn act(
        &mut self,
        address: Node,
        happen: impl FnOnce(&mut Member<Validator<K>>, &mut Context<Validator<K>>),
    ) {
        let (Plan { faults, sync, .. }, Cluster { network, clocks, .. }) =
            (self.plan, &mut *self.cluster);
        if network.member(address).is_none() {
            return;
        }
        // Twins must not build the same block.
        let root = if faults.bad_payload { BAD_PAYLOAD } else { PayloadRoot([address; 20]) };
        let orders =
            Orders { root: Some(root).filter(|_| !faults.idle.contains(address)), sync: *sync };
        let (posts, marks) = network.at(address, clocks[usize::from(address)], |member, cx| {
            let member = member.as_mut().expect("it was there");
            member.application.orders = Some(orders);
            happen(member, cx);
            member.settle(cx);
            member.application.orders = Some(Orders::default());
            (std::mem::take(&mut cx.posts), cx.marks)
        });
        self.marks |= marks;
        let one = |peer: u32| NodeSet::try_from(vec![peer as Node]).unwrap_or_default();
        for post in posts {
            match post.output {
                Some(Output::Broadcast(message)) => {
                    self.transmit(address, self.cluster.addresses(), message)
                }
                // What a node's transport has fetched for it.
                Some(Output::Send { to, message: message @ Message::Blocks(_) })
                    if to == u32::from(address) =>
                {
                    self.queue.push_back(Envelope { from: NOWHERE, to: one(to), message });
                }
                Some(Output::Send { to, message }) => self.transmit(address, one(to), message),
                _ => {}
            }
        }
    }

    fn transmit(&mut self, from: Node, to: NodeSet, message: Message) {
        let (faults, ploy, now) = (&self.plan.faults, &self.plan.byzantine, self.cluster.round);
        let same_side =
            if faults.apart.contains(from) { to - (to - faults.apart) } else { to - faults.apart };
        let to = same_side
            - match &message {
                Message::Vote(_) if faults.mute_votes.contains(from) => to,
                Message::Vote(_) => faults.miss_votes,
                Message::Timeout(_) => faults.miss_timeouts,
                Message::Qc(_) => faults.miss_qcs,
                Message::Blocks(_) | Message::Request { .. } => faults.miss_blocks,
            };
        let World { testnet, pool, .. } = &self.cluster.network.world;
        let newest = if let Message::Blocks(blocks) = &message { blocks.last() } else { None };
        let own = newest.filter(|block| testnet.node(block.header().producer) == from);
        let label = own.and_then(|block| Some(pool.get(block.id())?.label));
        let own = label.filter(|label| label.round >= now).map(|label| Ago::of(label, now));
        own.into_iter()
            .for_each(|block| self.send(Trick::Respelled(block), ploy.respell_to.without(from)));
        let envelope = Envelope { from, to, message };
        match envelope.message {
            Message::Vote(_) if faults.slow_votes => self.cluster.slow.push(envelope),
            _ => self.queue.push_back(envelope),
        }
        own.into_iter().for_each(|block| self.send(Trick::Votes(block), ploy.votes_to));
    }
}
