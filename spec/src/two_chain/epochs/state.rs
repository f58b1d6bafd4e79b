//! The variables, and the tree of blocks that they hold.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{
    Node, NodeSet,
    two_chain::{Link, Name, Round},
};

/// The variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    /// The round in which votes are being cast.
    pub round: Round,
    /// In order of name. The first is the common block, which is its own parent.
    pub blocks: SmallVec<[Block; 10]>,
    /// In the order in which they opened. An epoch's number is its place here.
    pub epochs: SmallVec<[Epoch; 2]>,
    /// By honest node, of any set so far.
    pub records: SmallVec<[Record; 8]>,
}

/// A block that has a QC, or that has none and bears on a change of the set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    /// Its name.
    pub name: Name,
    /// What it says.
    pub header: Proposal,
    /// Whether it has a QC.
    pub certified: bool,
    /// The newest round with a TC that a child of this block can use, or 0.
    pub timed_out: Round,
}

/// A valid block for the current round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    /// Its newest ancestor that is kept.
    pub parent: Name,
    /// Which QC it carries.
    pub link: Link,
    /// The epoch whose set votes on it.
    pub epoch: u8,
    /// Whether it bears the closing mark.
    pub marked: bool,
    /// Whether it names the next set.
    pub names_set: bool,
}

/// An epoch that has opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Epoch {
    /// The block that named its set.
    pub anchor: Name,
    /// The honest, running members of that set.
    pub members: NodeSet,
}

/// What an honest node remembers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Record {
    /// The epoch that it has entered last.
    pub epoch: u8,
    /// The round of the highest QC in a block that it has voted for since then.
    pub lock: Round,
    /// Whether it has voted in this round, in any epoch.
    pub voted: bool,
}

impl Block {
    pub(super) fn has_qc_of(&self, epoch: u8) -> bool {
        self.certified && self.header.epoch == epoch
    }
}

impl State {
    /// The block of that name.
    pub fn block(&self, name: Name) -> &Block {
        self.blocks.iter().find(|block| block.name == name).expect("only kept blocks are named")
    }

    /// `Branch`: the block and its ancestors, newest first.
    pub(super) fn branch(&self, name: Name) -> impl Iterator<Item = &Block> {
        std::iter::successors(Some(self.block(name)), |block| {
            (block.name != Name::COMMON).then(|| self.block(block.header.parent))
        })
    }

    pub(super) fn extends(&self, name: Name, ancestor: Name) -> bool {
        self.branch(name).any(|block| block.name == ancestor)
    }

    /// `Base`: the round of the newest certified block on the branch.
    pub(super) fn base(&self, name: Name) -> Round {
        self.branch(name).find(|block| block.certified).map_or(0, |block| block.name.round)
    }

    /// `QcRound`: the round of the QC that the block carries.
    pub(super) fn qc_round(&self, block: Proposal) -> Option<u32> {
        let certified = match block.link {
            Link::Bare => return None,
            Link::Late => self.block(block.parent).header.parent,
            _ => block.parent,
        };
        Some(certified.round.into())
    }

    /// `TcRound`: the round of the TC that the block carries.
    pub(super) fn tc_round(&self, block: Proposal) -> Option<u32> {
        let round = self.block(block.parent).timed_out;
        (block.link == Link::Direct && round > 0).then_some(round.into())
    }

    pub(super) fn this_round(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| block.name.round == self.round)
    }

    pub(super) fn anchored_at(&self, name: Name) -> Option<u8> {
        self.epochs.iter().position(|epoch| epoch.anchor == name).map(|number| number as u8)
    }

    pub(super) fn members(&self, epoch: u8) -> NodeSet {
        self.epochs[usize::from(epoch)].members
    }

    pub(super) fn record(&self, node: Node) -> Record {
        self.records[usize::from(node)]
    }

    pub(super) fn are_alike(&self, one: Node, other: Node) -> bool {
        let has_both_or_neither =
            |epoch: &Epoch| epoch.members.contains(one) == epoch.members.contains(other);
        self.record(one) == self.record(other) && self.epochs.iter().all(has_both_or_neither)
    }
}
