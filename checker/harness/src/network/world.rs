//! What a protocol supplies for its nodes to run on virtual time.

use quorate_checker::{Frame, Marks};
use quorate_core::{Millis, Peer};
use quorate_spec::{Node, NodeSet, Roles};
use rand_chacha::ChaCha8Rng;
use serde::{Serialize, de::DeserializeOwned};

use super::{Application, Network};

/// All that a protocol's nodes share: its fixture, its adversary and its judge.
///
/// Times here are real ones, on the scale of [`Shape::start`].
pub trait World: Sized {
    type Application: Application<World = Self>;
    /// Something that the Byzantine nodes do. It names no key or hash, so any keys can realise it,
    /// and it counts back from the present, so it means the same in a shortened run.
    type Move: Clone + Serialize + DeserializeOwned;

    /// The properties that [`stall`](World::stall) judges.
    const PROGRESS: &[&str];
    /// The names that [`kind`](World::kind) gives, in the plural.
    const KINDS: &[&str] = &[];

    fn shape(&self) -> Shape;

    /// The validators' weight in a quorum.
    fn weight(&self, nodes: NodeSet) -> u128 {
        nodes.len() as u128
    }

    /// The weight of a quorum, if forks are a matter of weight.
    fn threshold(&self) -> Option<u128> {
        None
    }

    /// How the machines know a node. Its `number` is the node's.
    fn peer(&self, node: Node) -> Peer;

    /// What runs at an address with this node's key. `None` leaves it to [`overhear`](World::overhear).
    fn application(&self, address: Node, node: Node) -> Option<Self::Application>;

    /// The kind of a message, for faults that befall only some kinds.
    fn kind(_bytes: &[u8]) -> &'static str {
        ""
    }

    /// The moves of the round that begins now, each after its time within the round.
    fn draw(
        network: &Network<Self::Application>,
        now: Millis,
        random: &mut ChaCha8Rng,
    ) -> Vec<(Millis, Self::Move)>;

    /// Makes a move, and tells it as a clause in the past tense. `None` if it cannot be made.
    fn play(&mut self, played: &Self::Move, outbox: &mut Outbox) -> Option<String>;

    /// A message reaches a node that runs no machine. Returns its reply, if it was asked for one.
    fn overhear(
        &mut self,
        _from: Node,
        _to: Node,
        _bytes: &[u8],
        _: &mut Outbox,
    ) -> Option<Vec<u8>> {
        None
    }

    /// What is wrong, if a safety property is broken.
    fn explain(network: &Network<Self::Application>, property: &str) -> Option<String>;

    /// What some honest node has not done since that time, as a clause: "B has finalised no new block".
    fn stall(network: &Network<Self::Application>, property: &str, since: Millis)
    -> Option<String>;

    /// Which honest node holds more than it may while all make progress.
    fn overgrowth(network: &Network<Self::Application>) -> Option<String>;

    /// How often nodes have reached the protocol's goal.
    fn completions(network: &Network<Self::Application>) -> u64;

    /// Who takes part.
    fn introduce(&self) -> String;

    /// The state, for a report. The network adds the moves.
    fn frame(network: &Network<Self::Application>) -> Frame;
}

/// The sizes and times of one protocol's network.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub nodes: u8,
    pub roles: Roles,
    /// What a true clock reads as the run begins.
    pub start: Millis,
    /// The length of a round, which is the unit of faults, of judging and of stories.
    pub round: Millis,
    /// Faults stop after this many.
    pub rounds: u32,
    /// The rounds after which the protocol's schedule repeats. Shrinking cuts out whole laps.
    pub lap: u32,
    /// The calm rounds within which progress is owed.
    pub patience: u32,
    /// How many crashes there may be, counted by node.
    pub restarts: u32,
    /// How far from the true time the protocol lets a clock be, for ever.
    pub skew: Millis,
    /// The time between calls of [`Application::pulse`].
    pub pulse: Option<Millis>,
    /// Longer messages are dropped.
    pub frame: usize,
    /// If the applications heed [`Capacity`](super::Capacity): the rounds that a node needs to
    /// fetch the whole chain a block at a time. Its share for the batch in force adds to `patience`.
    pub slowest_fetch: Option<u32>,
}

impl Shape {
    /// The address of each Byzantine node's twin, while addresses last, and that node.
    pub fn twins(&self) -> impl Iterator<Item = (Node, Node)> + use<> {
        (self.nodes..NodeSet::CAPACITY).zip(self.roles.byzantine.iter())
    }

    pub(super) fn addresses(&self) -> NodeSet {
        NodeSet::first(self.nodes + self.twins().count() as u8)
    }

    pub(super) fn honest(&self) -> NodeSet {
        NodeSet::first(self.nodes) - self.roles.byzantine - self.roles.crashed
    }
}

/// The messages of nodes that run no machine. No fault of a link stops or delays a Byzantine node's.
pub struct Outbox {
    pub now: Millis,
    /// The witnesses that were reached.
    pub marks: Marks,
    /// The move is a fault that lasts this long, so no progress is owed before then.
    pub disturbs_for: Option<Millis>,
    pub sent: Vec<(Node, NodeSet, Vec<u8>)>,
}

impl Outbox {
    pub fn new(now: Millis) -> Self {
        Self { now, marks: 0, disturbs_for: None, sent: Vec::new() }
    }

    pub fn send(&mut self, from: Node, to: NodeSet, bytes: Vec<u8>) {
        self.sent.push((from, to, bytes));
    }
}
