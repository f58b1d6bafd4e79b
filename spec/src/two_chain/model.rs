//! The safety rules, abstractly. `tla/` has the same variables and actions under the same names.
//!
//! Any block may be proposed in any round, so nothing here depends on leaders or on fork choice.
//! A node signs in order of round, and what it signs depends only on earlier rounds, so every run
//! can be sorted by round. Only certified blocks are kept: an uncertified one matters just as a
//! link between two of them. Byzantine nodes sign everything, and so are not in the state.

use quorate_checker::{Model, invariants, stateright::Property};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Round, Rules, Settings, guards};
use crate::{Node, NodeSet, SettingError};

/// The most blocks that are certified in one round. Two are enough to show a conflict.
pub(super) const TWINS: u8 = 2;

/// The abstract model.
#[derive(Clone, Debug)]
pub struct System {
    /// The bounds.
    pub settings: Settings,
    /// The rule set.
    pub rules: Rules,
    /// Weaken this to see that each half of the 2-chain rule is needed.
    pub commit_rule: CommitRule,
    reduced: bool,
}

/// What a certified child must be to make its parent final.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommitRule {
    /// It is in the very next round.
    pub consecutive_rounds: bool,
    /// It carries the parent's QC.
    pub carried_qc: bool,
    /// If it is a quiet child, its voters have not timed out since the parent's round.
    pub quiet_timeouts: bool,
}

/// The variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    /// The round in which votes are being cast.
    pub round: Round,
    /// In order of name. The first is the common block, which is its own parent.
    pub certified: SmallVec<[Block; 10]>,
    /// By honest node: the round of the highest QC in a block that it has voted for.
    pub lock: SmallVec<[Round; 16]>,
    /// By honest node, with `quiet_child`: the last round in which it has voted or timed out.
    pub signed: SmallVec<[Round; 16]>,
    /// The honest nodes that have voted in this round.
    pub voted: NodeSet,
}

/// Names a certified block: its round, and its place among that round's, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Name {
    pub round: Round,
    pub twin: u8,
}

/// A block that has a QC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    /// Its name.
    pub name: Name,
    /// Its newest certified ancestor.
    pub parent: Name,
    /// Which QC it carries.
    pub link: Link,
    /// The newest round with a TC that a child of this block can use, or 0.
    pub timed_out: Round,
}

/// Which QC a block carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// That of `parent`, with the newest TC that it can use. This includes a late QC over an
    /// uncertified block.
    Direct,
    /// The one that `parent` carries.
    Late,
    /// None: the block unsticks the chain.
    Bare,
    /// That of `parent`, with the mark of a quiet child.
    Quiet,
}

/// A valid block for the current round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Proposal {
    pub parent: Name,
    pub link: Link,
}

/// The steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Action {
    /// Honest nodes vote for a block, and with the Byzantine votes it has a QC.
    Certify { block: Proposal, voters: NodeSet },
    /// An honest node votes for a block that never gets a QC.
    Vote { block: Proposal, voter: Node },
    /// Everyone times the round out, each with the lowest claim that it may make.
    TimeOut,
    /// With `quiet_child`: the round ends, and only these nodes time it out.
    Wait { timed_out: NodeSet },
}

impl Name {
    /// The block that every node starts from.
    pub const COMMON: Self = Self { round: 0, twin: 1 };
}

impl State {
    /// The certified block of that name.
    pub fn block(&self, name: Name) -> &Block {
        self.certified
            .iter()
            .find(|block| block.name == name)
            .expect("only certified blocks are named")
    }

    /// `Extends`: whether `ancestor` is the block or one of its ancestors.
    pub fn extends(&self, mut name: Name, ancestor: Name) -> bool {
        while name.round > ancestor.round {
            name = self.block(name).parent;
        }
        name == ancestor
    }

    /// `QcRound`: the round of the QC that the block carries.
    pub fn qc_round(&self, block: Proposal) -> Option<Round> {
        match block.link {
            Link::Direct | Link::Quiet => Some(block.parent.round),
            Link::Late => Some(self.block(block.parent).parent.round),
            Link::Bare => None,
        }
    }

    /// `TcRound`: the round of the TC that the block carries.
    pub fn tc_round(&self, block: Proposal) -> Option<Round> {
        Some(self.block(block.parent).timed_out)
            .filter(|&round| round > 0 && block.link == Link::Direct)
    }

    fn are_alike(&self, one: Node, other: Node) -> bool {
        let record = |node: Node| (self.lock[usize::from(node)], self.signed[usize::from(node)]);
        record(one) == record(other)
    }

    fn certified_this_round(&self) -> u8 {
        self.certified.iter().filter(|block| block.name.round == self.round).count() as u8
    }
}

impl System {
    /// With `reduced`, nobody votes in vain, and of voters that could stand in for each other
    /// only one choice is tried. A lower lock allows all that a higher one does, so neither loses
    /// a certificate. Every run of the reduced model is a run of the full one.
    pub fn new(settings: Settings, rules: Rules, reduced: bool) -> Result<Self, SettingError> {
        settings.check()?;
        Ok(Self {
            settings,
            rules,
            commit_rule: CommitRule {
                consecutive_rounds: true,
                carried_qc: true,
                quiet_timeouts: true,
            },
            reduced,
        })
    }

    /// `IsValid`: TC-9 and TC-10.
    fn is_valid(&self, state: &State, block: Proposal) -> bool {
        let (round, parent) = (u32::from(state.round), state.block(block.parent));
        let parent_round = u32::from(parent.name.round);
        parent_round < round
            && match block.link {
                Link::Direct => true,
                // A direct child of the very next round does as much, and asks less.
                Link::Quiet => {
                    self.rules.quiet_child && (!self.reduced || parent_round + 1 < round)
                }
                Link::Late => {
                    matches!(parent.link, Link::Direct | Link::Quiet)
                        && guards::may_be_late(round, parent_round, parent.parent.round.into())
                }
                Link::Bare => guards::may_unstick(
                    self.rules,
                    round,
                    parent_round,
                    self.settings.unstick_gap.into(),
                ),
            }
    }

    /// `MayVote`: TC-15 to TC-17, and TC-27.
    pub fn may_vote(&self, state: &State, node: Node, block: Proposal) -> bool {
        let (qc, tc) = (state.qc_round(block).map(u32::from), state.tc_round(block).map(u32::from));
        let lock = state.lock[usize::from(node)].into();
        let is_justified = |qc| match block.link {
            Link::Quiet => guards::is_quiet(state.signed[usize::from(node)].into(), qc),
            _ => guards::is_justified(self.rules, state.round.into(), qc, tc),
        };
        !state.voted.contains(node)
            && qc.is_none_or(is_justified)
            && guards::respects_lock(self.rules, lock, qc.unwrap_or(block.parent.round.into()), tc)
    }

    /// The valid blocks of this round.
    pub(super) fn proposals(&self, state: &State) -> impl Iterator<Item = Proposal> {
        let on = |parent: &Block| {
            [Link::Direct, Link::Late, Link::Bare, Link::Quiet]
                .map(|link| Proposal { parent: parent.name, link })
        };
        state.certified.iter().flat_map(on).filter(move |block| self.is_valid(state, *block))
    }

    fn voter_sets(&self, state: &State, willing: NodeSet) -> Vec<NodeSet> {
        let needed = usize::from(self.settings.needed());
        let lock = |node: Node| state.lock[usize::from(node)];
        if !self.reduced {
            return (needed..=willing.len())
                .flat_map(|size| willing.choose(size, |_, _| false))
                .collect();
        }
        if !self.has_one_quorum() {
            return willing.choose(needed, |one, other| state.are_alike(one, other)).collect();
        }
        // Nobody is needed for a second QC, and the highest locks have the least to lose.
        let mut voters: SmallVec<[Node; 32]> = willing.iter().collect();
        voters.sort_by_key(|&node| std::cmp::Reverse(lock(node)));
        voters.get(..needed).map(|voters| voters.iter().copied().collect()).into_iter().collect()
    }

    fn cast(&self, state: &mut State, block: Proposal, voters: NodeSet) {
        let qc = state.qc_round(block).map(u32::from);
        for node in voters.iter() {
            let lock = &mut state.lock[usize::from(node)];
            *lock = guards::lock_after(self.rules, (*lock).into(), qc) as Round;
        }
        state.voted = state.voted | voters;
        self.note_signers(state, voters);
    }

    /// Whether any two sets of honest signers that make a certificate overlap.
    fn has_one_quorum(&self) -> bool {
        2 * u32::from(self.settings.needed()) > self.settings.honest().into()
    }

    /// Once the one quorum has signed, the others can certify no quiet child of an older block.
    /// So in the reduced model they count as having signed too.
    fn note_signers(&self, state: &mut State, signers: NodeSet) {
        let are_all = self.reduced && self.has_one_quorum() && !signers.is_empty();
        for (signed, node) in state.signed.iter_mut().zip(0..) {
            if self.rules.quiet_child && (are_all || signers.contains(node)) {
                *signed = state.round;
            }
        }
    }

    /// The sets short of everyone that may time a round out. Timeouts that make no TC are in vain.
    fn waits(&self, state: &State) -> Vec<NodeSet> {
        let (honest, needed) =
            (NodeSet::first(self.settings.honest()), self.settings.needed().into());
        let sizes = (0..honest.len()).filter(|&size| match self.reduced {
            true if self.has_one_quorum() => size == 0 && state.voted.is_empty(),
            true => size == 0 || size >= needed,
            false => true,
        });
        let alike = |one, other| self.reduced && state.are_alike(one, other);
        sizes
            .filter(|_| self.rules.quiet_child)
            .flat_map(|size| honest.choose(size, alike))
            .collect()
    }

    fn end_round(&self, state: &mut State, timed_out: NodeSet) {
        let (round, locks) = (state.round, &state.lock);
        for block in state.certified.iter_mut().filter(|block| block.name.round < round) {
            let low = timed_out.iter().filter(|&node| locks[usize::from(node)] <= block.name.round);
            if low.count() >= self.settings.needed().into() {
                block.timed_out = round;
            }
        }
        if self.commit_rule.quiet_timeouts {
            self.note_signers(state, timed_out);
        }
        (state.round, state.voted) = (round + 1, NodeSet::EMPTY);
    }
}

impl Model for System {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let common =
            Block { name: Name::COMMON, parent: Name::COMMON, link: Link::Bare, timed_out: 0 };
        let lock: SmallVec<_> = SmallVec::from_elem(0, self.settings.honest().into());
        vec![State {
            round: 1,
            certified: SmallVec::from_elem(common, 1),
            signed: lock.clone(),
            lock,
            voted: NodeSet::EMPTY,
        }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        for block in self.proposals(state) {
            let honest = NodeSet::first(self.settings.honest()).iter();
            let willing: NodeSet =
                honest.filter(|&node| self.may_vote(state, node, block)).collect();
            if state.certified_this_round() < TWINS {
                actions.extend(
                    self.voter_sets(state, willing)
                        .into_iter()
                        .map(|voters| Action::Certify { block, voters }),
                );
            }
            if !self.reduced {
                actions.extend(willing.iter().map(|voter| Action::Vote { block, voter }));
            }
        }
        if state.round < self.settings.rounds {
            actions.push(Action::TimeOut);
            actions
                .extend(self.waits(state).into_iter().map(|timed_out| Action::Wait { timed_out }));
        }
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        match action {
            Action::Certify { block, voters } => {
                self.cast(&mut next, block, voters);
                let name = Name { round: state.round, twin: state.certified_this_round() + 1 };
                next.certified.push(Block {
                    name,
                    parent: block.parent,
                    link: block.link,
                    timed_out: 0,
                });
            }
            Action::Vote { block, voter } => {
                self.cast(&mut next, block, NodeSet::EMPTY.with(voter))
            }
            Action::TimeOut => self.end_round(&mut next, NodeSet::first(self.settings.honest())),
            Action::Wait { timed_out } => self.end_round(&mut next, timed_out),
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
