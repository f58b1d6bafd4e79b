//! What a protocol supplies for `fuzz`.

use std::collections::{BTreeMap, BTreeSet};

use quorate_core::Millis;
use quorate_spec::{Node, NodeSet};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::referee::read;

/// How one protocol is fuzzed.
pub(crate) struct Target {
    /// Draws the network of one run.
    pub(crate) arena: fn(&Terms, &mut Dice) -> Drawn,
    /// The guards that a pass must have seen to allow something, each with what that is.
    pub(crate) owed: &'static [(&'static str, &'static str)],
}

pub(crate) type Drawn = (Box<dyn Arena>, Layout);

/// What a run is drawn within.
pub(crate) struct Terms<'a> {
    pub(crate) switches: &'a BTreeMap<String, bool>,
    /// What the adapter declares.
    pub(crate) supports: &'a BTreeSet<String>,
    /// The number of validators, if the user has set it.
    pub(crate) nodes: Option<u8>,
    /// The node under test is the only honest one, so the adversary can sign for all the others.
    pub(crate) is_alone: bool,
    /// Decides the keys.
    pub(crate) seed: u64,
}

impl Terms<'_> {
    pub(crate) fn rules<R: DeserializeOwned>(&self) -> R {
        read(&json!(self.switches)).expect("the protocol has checked its switches")
    }

    /// The Byzantine nodes of a network in which `subject` is tested: all others, or less than a third.
    pub(crate) fn byzantine(&self, nodes: u8, subject: Node) -> NodeSet {
        let others = NodeSet::first(nodes).without(subject);
        if self.is_alone {
            others
        } else {
            others.iter().take(usize::from(nodes - 1) / 3).collect()
        }
    }
}

/// The sizes and times of one run.
pub(crate) struct Layout {
    pub(crate) nodes: u8,
    /// The first of the nodes that the adapter plays.
    pub(crate) subject: Node,
    /// The nodes that the adapter is able to play.
    pub(crate) playable: NodeSet,
    pub(crate) byzantine: NodeSet,
    pub(crate) round: Millis,
    pub(crate) rounds: u32,
    /// The time between two calls of [`Arena::host`].
    pub(crate) pulse: Millis,
    /// The calm rounds within which progress is owed.
    pub(crate) patience: u32,
    /// Whether its nodes are restarted, and their disks made to fail.
    pub(crate) has_faults: bool,
    /// The capabilities that an adapter must have declared.
    pub(crate) needs: Vec<&'static str>,
}

/// A place on the network. Twins have two addresses and one node's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Seat {
    pub(crate) address: Node,
    pub(crate) node: Node,
}

/// One run's hosts, transport and adversary, in the adapter protocol's terms. Times count from the
/// start of the run.
pub(crate) trait Arena {
    /// The `node` of `start`.
    fn node(&self, node: Node) -> Value;

    /// The inputs that move a node's clock.
    fn advance(&self, from: Millis, to: Millis) -> Vec<Value> {
        vec![json!({"type": "advance", "ms": to - from})]
    }

    /// The input that restarts a node, and those with which its host then feeds it.
    fn restart(&mut self, _: Seat, write_lands: bool, _: &mut Dice) -> Vec<Value> {
        vec![json!({"type": "restart", "write_lands": write_lands})]
    }

    /// What a node's host has to tell it by now.
    fn host(&mut self, seat: Seat, now: Millis) -> Vec<Value>;

    /// Learns from an output. Returns the input that it becomes, if it is a message, and the node
    /// that it is for, or `None` for all.
    fn see(&mut self, from: Seat, input: &Value, output: &Value) -> Option<(Option<Node>, Value)>;

    /// One move of the adversary against an honest node.
    fn attack(&mut self, victim: Seat, now: Millis, dice: &mut Dice) -> Vec<Value>;
}

/// The adversary's choices.
pub(crate) struct Dice(ChaCha8Rng);

impl Dice {
    /// The network takes the first streams of the same seed.
    pub(crate) fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(7);
        Self(random)
    }

    pub(crate) fn percent(&mut self, chance: u32) -> bool {
        self.0.random_ratio(chance, 100)
    }

    /// From 0 to `bound` - 1.
    pub(crate) fn below(&mut self, bound: u32) -> u32 {
        self.0.random_range(0..bound)
    }

    /// # Panics
    ///
    /// If there is no choice.
    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.0).expect("there is a choice").clone()
    }

    /// One of the last few, and most often the very last.
    pub(crate) fn recent<T: Clone>(&mut self, all: &[T]) -> Option<T> {
        all.iter().rev().take(self.pick(&[1, 1, 1, 2, 2, 3, 4, 6])).next_back().cloned()
    }

    pub(crate) fn shuffled(&mut self, nodes: NodeSet) -> Vec<Node> {
        Vec::from(nodes).sample(&mut self.0, nodes.len()).copied().collect()
    }
}
