//! The variables and the steps.

use serde::{Deserialize, Serialize};

use super::{Role, Start};
use crate::NodeSet;

/// A number of rounds before the current one.
pub type Age = u16;

/// The variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct State {
    /// Who is faulty, and who leads this round.
    pub schedule: Start,
    /// Whether messages have stopped being lost.
    pub healed: bool,
    /// Whether this round's leader has had its turn.
    pub led: bool,
    /// The age of the *base*: the newest block whose QC every honest node holds.
    pub base: Age,
    /// The TCs that a child of the base can use.
    pub tcs: Tcs,
    /// The head, unless that is the base.
    pub head: Option<Head>,
    /// A QC above the base, which some honest nodes lack.
    pub private: Option<Private>,
    /// With the backoff by the clock: which step of it this lap of the schedule is in.
    pub lap: u8,
    /// Whether every honest node has finalised a new block in this round.
    pub finalised: bool,
}

/// The TCs that are usable with some QC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tcs {
    /// Whether there is one for the round before this one. It arrives during this round.
    pub fresh: bool,
    /// The age of the newest of the rest. Only its order against the head's is kept.
    pub older: Option<Age>,
}

/// An uncertified block above the base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Head {
    /// Its age, or 0 until its round is over.
    pub age: Age,
    /// The rounds until its own begins, if it came early.
    pub ahead: Age,
    /// The rounds from the QC that it carries to itself, down to a power of two. 0 with no QC.
    pub lag: Age,
    /// How many TCs are above its rank, up to 2. Not kept with `follow_highest_qc`.
    pub outranked: u8,
    /// Whether only some honest nodes have it.
    pub partial: bool,
}

/// A QC that is not common knowledge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Private {
    /// The age of its block.
    pub age: Age,
    /// Whether it makes the base final.
    pub finalises: bool,
    /// Where its block is, as the other nodes see it.
    pub place: Place,
    /// The honest nodes that hold it. With none, it is a Byzantine secret.
    pub holders: NodeSet,
    /// The TCs that a child of its block can use.
    pub tcs: Tcs,
    /// Whether it is on its way to everyone.
    pub sent: bool,
}

/// Where a block is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Place {
    /// It is the head.
    #[default]
    Head,
    /// The head descends from it.
    Below,
    /// It has been dropped.
    Aside,
}

/// What a leader builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    /// A child of the base with its QC, and no TC.
    Plain,
    /// The same with the TC of the round before.
    FreshTc,
    /// The same with an older TC.
    OlderTc,
    /// A child of the head, with the QC that the head carries.
    Late,
    /// A child of the head, with no QC.
    Bare,
}

/// What comes of the votes for a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Votes {
    /// Nobody has a QC.
    Short,
    /// Of the honest nodes, only these have it.
    Private(NodeSet),
    /// Everyone has it.
    Public,
}

/// What an honest leader knows that others may not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// The base and the head.
    Common,
    /// The private QC as well.
    Holder,
    /// The base, but not a head that reached only some.
    Unaware,
}

/// What comes of a round's timeouts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timeouts {
    /// No TC.
    Short,
    /// A TC that only a child of the privately certified block can use.
    High,
    /// A TC that a child of the base can use.
    Usable,
}

/// The steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Action {
    /// A round begins, under a leader of this role, and the timers that are due fire.
    Tick { leader: Role, timeouts: Timeouts },
    /// An honest leader builds what the rules say, and the nodes vote.
    Produce { view: View, votes: Votes },
    /// A Byzantine leader sends a valid block, to all or to some.
    Propose { block: Block, partial: bool, votes: Votes },
    /// The leader builds nothing that the others follow.
    Pass,
    /// The private QC reaches every honest node.
    Spread,
    /// The private QC is lost on its way.
    Lose,
    /// A Byzantine node shows its secret QC to some honest nodes.
    Reveal { holders: NodeSet },
    /// A Byzantine node sends its block for a round that is this far ahead. It gets no QC.
    SendEarly { ahead: Age },
    /// From now on, nothing is lost.
    Heal,
}

impl Tcs {
    /// The age of the newest.
    pub fn newest(self) -> Option<Age> {
        if self.fresh { Some(1) } else { self.older }
    }
}

impl State {
    /// The private QC, if an honest node holds it.
    pub fn held(&self) -> Option<Private> {
        self.private.filter(|private| !private.holders.is_empty())
    }

    /// `Shared`: the state once everyone holds the private QC.
    pub(super) fn shared(&self) -> Self {
        self.private.map_or(*self, |private| Self {
            base: private.age,
            tcs: private.tcs,
            head: self.head.filter(|_| private.place == Place::Below),
            private: None,
            finalised: self.finalised || private.finalises,
            ..*self
        })
    }
}
