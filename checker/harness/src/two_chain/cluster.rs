//! Whole nodes on one network, played a round at a time.

use std::{collections::VecDeque, sync::Arc};

use quorate_checker::Marks;
use quorate_core::{
    Millis,
    bytes::Bytes,
    two_chain::{Block, Claim, Extension, Input, Message, Output, PayloadRoot, Refusal},
};
use quorate_spec::{Node, NodeSet, names, two_chain::property};

use super::{
    BAD_PAYLOAD, Faults, Forged, Host, Keys, Label, Plan, Pool, Testnet, host::Surroundings,
    testnet::RESPELLING,
};

/// What the progress property of whole nodes is called.
pub const FINALITY_IN_TIME: &str = "finality_in_time";
/// The moments of a round at which some clock reaches a round's start or its late point.
const MOMENTS: [Millis; 4] = [0, 300, 400, 700];
const SKEW: Millis = 300;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cluster<K> {
    pub testnet: Arc<Testnet<K>>,
    /// By address. The first N are the validators; a second instance of each Byzantine one may follow.
    pub hosts: Vec<Option<Host<K>>>,
    pub pool: Pool,
    /// The last round played.
    pub round: u32,
    slow: Vec<Envelope>,
    /// The round since which all have been calm, and some honest node has finalised no newer block.
    pub owed_since: u32,
    /// Everything that each host was told, if [`Cluster::recording`] made this.
    pub heard: Option<Vec<Heard>>,
}

/// One thing that reached a host from outside.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Heard {
    pub address: Node,
    /// By its own clock.
    pub at: Millis,
    /// A `Tick` or a `Message`, or `None` for a restart.
    pub input: Option<Input>,
    /// The payload root that its host would have built with, if any.
    pub payload: Option<PayloadRoot>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Envelope {
    from: Node,
    to: NodeSet,
    message: Message,
}

/// One round in progress.
struct Round<'a, K> {
    cluster: &'a mut Cluster<K>,
    testnet: &'a Testnet<K>,
    plan: &'a Plan,
    queue: VecDeque<Envelope>,
    marks: Marks,
}

impl<K: Keys> Cluster<K> {
    /// With `twins`, each Byzantine validator is two honest nodes that share its key.
    pub fn new(testnet: Testnet<K>, twins: bool) -> Self {
        Self::start(testnet, twins, None)
    }

    pub fn recording(testnet: Testnet<K>, twins: bool) -> Self {
        Self::start(testnet, twins, Some(Vec::new()))
    }

    fn start(testnet: Testnet<K>, twins: bool, heard: Option<Vec<Heard>>) -> Self {
        let doubled = if twins { testnet.roles.byzantine } else { NodeSet::EMPTY };
        let validators = testnet.bounds.everyone().iter().chain(doubled.iter());
        let hosts = validators
            .map(|node| {
                (testnet.honest() | doubled).contains(node).then(|| Host::new(&testnet, node))
            })
            .collect();
        let (pool, testnet) = (Pool::new(&testnet), Arc::new(testnet));
        let mut cluster = Self {
            testnet: Arc::clone(&testnet),
            hosts,
            pool,
            round: 0,
            slow: Vec::new(),
            owed_since: 0,
            heard,
        };
        let plan = Plan::default();
        let mut round = Round::new(&mut cluster, &testnet, &plan);
        round.show_qc(Label::first(0), round.cluster.addresses());
        round.settle();
        cluster
    }

    pub fn addresses(&self) -> NodeSet {
        self.hosts
            .iter()
            .zip(0..)
            .filter(|(host, _)| host.is_some())
            .map(|(_, address)| address)
            .collect()
    }

    pub fn honest_hosts(&self) -> impl Iterator<Item = &Host<K>> {
        self.testnet.honest().iter().filter_map(|node| self.hosts[usize::from(node)].as_ref())
    }

    /// The round of the last block that every honest node has finalised.
    pub fn final_everywhere(&self) -> u32 {
        self.honest_hosts()
            .map(|host| self.testnet.round_of(host.node.last_final()))
            .min()
            .unwrap_or(0)
    }

    /// Plays the next round. Returns the witnesses that it reached.
    pub fn play(&mut self, plan: &Plan) -> Marks {
        let testnet = Arc::clone(&self.testnet);
        self.round += 1;
        let mut round = Round::new(self, &testnet, plan);
        for moment in MOMENTS {
            round.advance_clocks(moment);
            if moment == 0 {
                round.begin();
                round.settle();
                plan.byzantine
                    .forged
                    .iter()
                    .zip(1..=u8::MAX)
                    .for_each(|(forged, variant)| _ = round.forge(forged, variant));
            }
            round.settle();
        }
        let marks = round.marks;
        if plan.faults != Faults::default() || self.final_everywhere() > self.owed_since {
            self.owed_since = self.round;
        }
        marks
    }

    /// How many calm rounds may pass without finality: every backoff once, and two laps more.
    pub fn deadline(&self) -> u32 {
        let bounds = &self.testnet.bounds;
        (bounds.backoff_cap.ilog2() + 3) * u32::from(bounds.nodes) + 2
    }

    /// What is wrong now, if the property is broken.
    pub fn explain(&self, name: &str) -> Option<String> {
        match name {
            property::AGREEMENT => self.pool.explain_conflict(),
            property::ONE_QC_PER_ROUND => self.pool.explain_two_qcs(),
            FINALITY_IN_TIME => {
                let (calm, owed) =
                    (self.round - self.owed_since, self.testnet.bounds.owe_progress());
                (owed && calm >= self.deadline()).then(|| format!("After {calm} calm rounds, some honest node has finalised none of their blocks."))
            }
            _ => self
                .honest_hosts()
                .find_map(|host| host.monitor.explain(&names::node(host.validator), name)),
        }
    }
}

impl<'a, K: Keys> Round<'a, K> {
    fn new(cluster: &'a mut Cluster<K>, testnet: &'a Testnet<K>, plan: &'a Plan) -> Self {
        Self { cluster, testnet, plan, queue: VecDeque::new(), marks: 0 }
    }

    fn advance_clocks(&mut self, moment: Millis) {
        let now = self.testnet.start_of(self.cluster.round) + moment;
        for address in self.cluster.addresses().iter() {
            let Some(host) = &mut self.cluster.hosts[usize::from(address)] else { continue };
            let skew = |set: NodeSet| if set.contains(address) { SKEW } else { 0 };
            host.clock = host.clock.max(now + skew(self.plan.ahead) - skew(self.plan.behind));
            if moment == 0 && self.plan.faults.restart.contains(address) {
                let (stored, at) = (host.restart(self.testnet, &mut self.marks), host.clock);
                self.cluster.heard.iter_mut().for_each(|heard| {
                    heard.push(Heard { address, at, input: None, payload: None })
                });
                self.give(address, Input::Tick);
                stored.into_iter().for_each(|block| {
                    self.give(
                        address,
                        Input::Message {
                            from: address.into(),
                            message: Message::Blocks(vec![block]),
                        },
                    )
                });
            } else if host.timer <= host.clock {
                self.give(address, Input::Tick);
            }
        }
    }

    fn begin(&mut self) {
        let (ploy, before) = (&self.plan.byzantine, self.cluster.round - 1);
        std::mem::take(&mut self.cluster.slow)
            .into_iter()
            .rev()
            .for_each(|slow| self.queue.push_front(slow));
        for from in self.testnet.roles.byzantine.iter().filter(|_| !ploy.timeouts_to.is_empty()) {
            let message = Message::Timeout(self.testnet.timeout(from, before, Claim::NONE));
            self.queue.push_back(Envelope { from, to: ploy.timeouts_to, message });
        }
        for &(label, to) in &ploy.show_blocks {
            let block = self.cluster.pool.labelled(label).map(|known| Arc::clone(&known.block));
            block
                .into_iter()
                .for_each(|block| self.send_as_byzantine(to, Message::Blocks(vec![block])));
        }
        ploy.show_qcs.iter().for_each(|&(label, to)| self.show_qc(label, to));
    }

    fn show_qc(&mut self, label: Label, to: NodeSet) {
        if let Some(qc) = self.cluster.pool.qc(self.testnet, label) {
            self.send_as_byzantine(to, Message::Qc(qc));
        }
    }

    /// From an address that answers no request.
    fn send_as_byzantine(&mut self, to: NodeSet, message: Message) {
        self.queue.push_back(Envelope { from: Node::MAX, to, message });
    }

    fn vote_as_byzantine(&mut self, block: &Block, to: NodeSet) {
        for voter in self.testnet.roles.byzantine.iter().filter(|_| !to.is_empty()) {
            self.send_as_byzantine(to, Message::Vote(self.testnet.vote(voter, block)));
        }
    }

    fn forge(&mut self, forged: &Forged, variant: u8) -> Option<()> {
        let (testnet, pool) = (self.testnet, &mut self.cluster.pool);
        let own_round = testnet.roles.byzantine.contains(testnet.leader(forged.round))
            && forged.round <= self.cluster.round + 8;
        let parent = pool.labelled(forged.parent).filter(|_| own_round)?.block.id();
        let qc = forged.qc.map_or(Some(None), |label| pool.qc(testnet, label).map(Some))?;
        let tc = forged.tc.filter(|round| *round < forged.round).map_or(Some(None), |round| {
            pool.usable_tc(testnet, round, qc.as_ref()?.claim()).map(Some)
        })?;
        let extensions = qc.map(Extension::Qc).into_iter().chain(tc.map(Extension::Tc)).collect();
        let block = testnet.block(forged.round, parent, extensions, variant);
        pool.add(testnet, &block);
        self.send_as_byzantine(forged.to, Message::Blocks(vec![Arc::clone(&block)]));
        self.vote_as_byzantine(&block, forged.votes_to);
        Some(())
    }

    fn settle(&mut self) {
        let next = |queue: &mut VecDeque<_>| {
            if self.plan.faults.reorder { queue.pop_back() } else { queue.pop_front() }
        };
        while let Some(Envelope { from, to, message }) = next(&mut self.queue) {
            for address in to.iter().filter(|address| *address != from) {
                self.give(address, Input::Message { from: from.into(), message: message.clone() });
            }
        }
    }

    fn give(&mut self, address: Node, input: Input) {
        let Cluster { hosts, pool, heard, .. } = &mut *self.cluster;
        let Some(Some(host)) = hosts.get_mut(usize::from(address)) else { return };
        let faults = &self.plan.faults;
        // Twins must not build the same block.
        let payload = if faults.bad_payload { BAD_PAYLOAD } else { PayloadRoot([address; 20]) };
        let payload = Some(payload).filter(|_| !faults.idle.contains(address));
        heard.iter_mut().for_each(|heard| {
            heard.push(Heard { address, at: host.clock, input: Some(input.clone()), payload })
        });
        let lone_block = match &input {
            Input::Message { message: Message::Blocks(blocks), .. }
                if self.plan.sync && blocks.len() == 1 =>
            {
                Some(blocks[0].id())
            }
            _ => None,
        };
        let outputs = host.give(
            input,
            &mut Surroundings { testnet: self.testnet, pool, marks: &mut self.marks, payload },
        );
        let last_final = host.node.last_final().id();
        let branch = |pool: &Pool, tip, above| {
            let newer = pool.ancestry(tip).take_while(|known| known.block.id().height() > above);
            let mut blocks: Vec<_> = newer.map(|known| Arc::clone(&known.block)).collect();
            blocks.reverse();
            blocks
        };
        for output in outputs {
            let one = |peer: u32| NodeSet::try_from(vec![peer as Node]).unwrap_or_default();
            match (output, lone_block) {
                (Output::Broadcast(message), _) => {
                    self.transmit(address, self.cluster.addresses(), message)
                }
                (Output::Send { to, message }, _) => self.transmit(address, one(to), message),
                (Output::Serve { to, above }, _) => self.transmit(
                    address,
                    one(to),
                    Message::Blocks(branch(&self.cluster.pool, last_final, above)),
                ),
                (Output::Refused(Refusal::UnknownParent), Some(tip)) => {
                    let blocks = branch(&self.cluster.pool, tip, last_final.height());
                    if blocks.len() > 1 {
                        self.send_as_byzantine(one(address.into()), Message::Blocks(blocks));
                    }
                }
                _ => {}
            }
        }
    }

    fn transmit(&mut self, from: Node, to: NodeSet, message: Message) {
        let (faults, ploy) = (&self.plan.faults, &self.plan.byzantine);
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
        let own_block = match &message {
            Message::Blocks(blocks) => blocks
                .last()
                .filter(|block| {
                    self.testnet.round_of(block) >= self.cluster.round
                        && self.testnet.node(block.header().producer) == from
                })
                .cloned(),
            _ => None,
        };
        if let Some(block) = own_block.as_ref().filter(|_| !ploy.respell_to.is_empty()) {
            let mut signature = block.signature().0.clone();
            signature[0] -= RESPELLING;
            let twin = Arc::new(Block::new(
                block.header().clone(),
                Bytes(signature),
                block.payload().clone(),
            ));
            self.cluster.pool.add(self.testnet, &twin);
            self.send_as_byzantine(ploy.respell_to.without(from), Message::Blocks(vec![twin]));
        }
        let envelope = Envelope { from, to, message };
        match envelope.message {
            Message::Vote(_) if faults.slow_votes => self.cluster.slow.push(envelope),
            _ => self.queue.push_back(envelope),
        }
        own_block.into_iter().for_each(|block| self.vote_as_byzantine(&block, ploy.votes_to));
    }
}
