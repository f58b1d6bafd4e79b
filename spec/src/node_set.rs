use std::{
    fmt,
    ops::{BitAnd, BitOr, Sub},
};

use serde::{Deserialize, Serialize};

/// A node's index, from 0.
pub type Node = u8;

/// A set of nodes, as bits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "Vec<Node>", try_from = "Vec<Node>")]
pub struct NodeSet(u128);

impl NodeSet {
    /// The most nodes that a model can have.
    pub const CAPACITY: u8 = 128;
    /// No node.
    pub const EMPTY: Self = Self(0);

    /// The first `count` nodes.
    pub fn first(count: u8) -> Self {
        Self(1_u128.checked_shl(count.into()).map_or(u128::MAX, |next| next - 1))
    }

    /// Whether the node is a member.
    pub fn contains(self, node: Node) -> bool {
        self.0.checked_shr(node.into()).is_some_and(|bits| bits & 1 == 1)
    }

    /// This set and the node.
    pub fn with(self, node: Node) -> Self {
        Self(self.0 | 1 << node)
    }

    /// This set without the node.
    pub fn without(self, node: Node) -> Self {
        Self(self.0 & !(1 << node))
    }

    /// The number of members.
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether there is no member.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether every member is in `other`.
    pub fn is_subset(self, other: Self) -> bool {
        (self - other).is_empty()
    }

    /// The members, in order.
    pub fn iter(mut self) -> impl Iterator<Item = Node> + Clone {
        std::iter::from_fn(move || {
            let node = (!self.is_empty()).then(|| self.0.trailing_zeros() as Node)?;
            self = self.without(node);
            Some(node)
        })
    }

    /// The subsets of `size` members. Of those that differ only by an exchange of `alike` nodes,
    /// just one is given.
    pub fn choose(
        self,
        size: usize,
        alike: impl Fn(Node, Node) -> bool,
    ) -> impl Iterator<Item = Self> {
        let mut pending = vec![(Self::EMPTY, self)];
        std::iter::from_fn(move || {
            while let Some((chosen, rest)) = pending.pop() {
                if chosen.len() == size {
                    return Some(chosen);
                }
                if let Some(next) = rest.iter().next().filter(|_| chosen.len() + rest.len() >= size)
                {
                    // To pass over a node is to pass over all that are like it.
                    let unlike = rest.without(next).iter().filter(|&other| !alike(next, other));
                    pending.push((chosen, unlike.collect()));
                    pending.push((chosen.with(next), rest.without(next)));
                }
            }
            None
        })
    }
}

impl BitOr for NodeSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for NodeSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for NodeSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl FromIterator<Node> for NodeSet {
    fn from_iter<I: IntoIterator<Item = Node>>(nodes: I) -> Self {
        nodes.into_iter().fold(Self::EMPTY, Self::with)
    }
}

impl From<NodeSet> for Vec<Node> {
    fn from(set: NodeSet) -> Self {
        set.iter().collect()
    }
}

impl TryFrom<Vec<Node>> for NodeSet {
    type Error = String;

    fn try_from(nodes: Vec<Node>) -> Result<Self, String> {
        match nodes.iter().find(|&&node| node >= Self::CAPACITY) {
            Some(node) => Err(format!("there is no node {node}")),
            None => Ok(nodes.into_iter().collect()),
        }
    }
}

impl fmt::Debug for NodeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
