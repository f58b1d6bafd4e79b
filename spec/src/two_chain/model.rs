//! The safety rules, abstractly. `tla/` has the same variables and actions under the same names.
//!
//! Any block may be proposed in any round, so nothing here depends on leaders or on fork choice.
//! A node signs in order of round, and what it signs depends only on earlier rounds, so every run
//! can be sorted by round. Only certified blocks are kept: an uncertified one matters just as a
//! link between two of them. Byzantine nodes sign everything, and so are not in the state.

use std::cmp::Reverse;

use quorate_checker::{Model, invariants, stateright::Property};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Round, Rules, Settings, Stakes, guards};
use crate::{Node, NodeSet, Roles, SettingError};

/// The most blocks that are certified in one round. Two are enough to show a conflict.
pub(super) const TWINS: u8 = 2;

/// The most placements of the roles, and the most sets of voters that one step may have to list.
const MOST_CHOICES: usize = 4_096;

/// The abstract model.
#[derive(Clone, Debug)]
pub struct System {
    /// The bounds.
    pub settings: Settings,
    /// The rule set.
    pub rules: Rules,
    /// That of the outdated nodes.
    pub old_rules: Rules,
    /// Weaken this to see that each half of the 2-chain rule is needed.
    pub commit_rule: CommitRule,
    /// What makes a certificate.
    pub stakes: Stakes,
    /// Each has an initial state. Of nodes with equal weights, the honest ones come first.
    pub placements: Vec<Roles>,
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
    /// An index into [`System::placements`]. It never changes.
    pub placement: u16,
    /// The round in which votes are being cast.
    pub round: Round,
    /// In order of name. The first is the common block, which is its own parent.
    pub certified: SmallVec<[Block; 10]>,
    /// By node: the round of the highest QC in a block that it has voted for.
    pub lock: SmallVec<[Round; 16]>,
    /// By node, with `quiet_child`: the last round in which it has voted or timed out.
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

    fn record(&self, node: Node) -> (Round, Round) {
        (self.lock[usize::from(node)], self.signed[usize::from(node)])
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
        let stakes = settings.stakes();
        stakes.check()?;
        let census = &stakes.census;
        let placements: Vec<_> = census.placements(true).take(MOST_CHOICES + 1).collect();
        let by_weight = census.by_weight();
        let equals =
            by_weight.chunk_by(|&one, &other| census.weight_of(one) == census.weight_of(other));
        let sets = equals.fold(1_usize, |sets, equal| sets.saturating_mul(equal.len() + 1));
        if placements.len().max(sets) > MOST_CHOICES {
            let message = "these `weights` make too many different sets of validators for a search; \
                           `quorate prove` and `quorate margins` answer for any weights";
            return Err(SettingError { setting: "weights", message: message.into() });
        }
        let commit_rule =
            CommitRule { consecutive_rounds: true, carried_qc: true, quiet_timeouts: true };
        let old_rules = SettingError::old_rules(settings.outdated, settings.old_rules.as_deref())?
            .unwrap_or(rules);
        Ok(Self { settings, rules, old_rules, commit_rule, stakes, placements, reduced })
    }

    /// Who is faulty in this run.
    pub fn roles(&self, state: &State) -> &Roles {
        &self.placements[usize::from(state.placement)]
    }

    /// `Honest`.
    pub fn honest(&self, state: &State) -> NodeSet {
        self.stakes.census.honest(self.roles(state))
    }

    fn rules_of(&self, state: &State, node: Node) -> Rules {
        if self.roles(state).outdated.contains(node) { self.old_rules } else { self.rules }
    }

    /// Whether anyone may vote for a quiet child, so that it matters who has signed when.
    pub fn has_quiet_children(&self) -> bool {
        self.rules.quiet_child || self.old_rules.quiet_child
    }

    /// Nodes of one kind have the same weight and rules.
    fn kind(&self, state: &State, node: Node) -> (u128, bool) {
        (self.stakes.census.weight_of(node), self.roles(state).outdated.contains(node))
    }

    /// `IsValid`: TC-9 and TC-10.
    fn is_valid(&self, rules: Rules, state: &State, block: Proposal) -> bool {
        let (round, parent) = (u32::from(state.round), state.block(block.parent));
        let parent_round = u32::from(parent.name.round);
        parent_round < round
            && match block.link {
                Link::Direct => true,
                // A direct child of the very next round does as much, and asks less.
                Link::Quiet => rules.quiet_child && (!self.reduced || parent_round + 1 < round),
                Link::Late => {
                    matches!(parent.link, Link::Direct | Link::Quiet)
                        && guards::may_be_late(round, parent_round, parent.parent.round.into())
                }
                Link::Bare => guards::may_unstick(
                    rules,
                    round,
                    parent_round,
                    self.settings.unstick_gap.into(),
                ),
            }
    }

    /// `MayVote`: TC-15 to TC-17, and TC-27.
    pub fn may_vote(&self, state: &State, node: Node, block: Proposal) -> bool {
        let (qc, tc) = (state.qc_round(block).map(u32::from), state.tc_round(block).map(u32::from));
        let (lock, rules) = (state.lock[usize::from(node)].into(), self.rules_of(state, node));
        let is_justified = |qc| match block.link {
            Link::Quiet => guards::is_quiet(state.signed[usize::from(node)].into(), qc),
            _ => guards::is_justified(rules, state.round.into(), qc, tc),
        };
        !state.voted.contains(node)
            && (self.rules == self.old_rules || self.is_valid(rules, state, block))
            && qc.is_none_or(is_justified)
            && guards::respects_lock(rules, lock, qc.unwrap_or(block.parent.round.into()), tc)
    }

    /// The blocks of this round that are valid under either rules.
    pub(super) fn proposals(&self, state: &State) -> impl Iterator<Item = Proposal> {
        let on = |parent: &Block| {
            [Link::Direct, Link::Late, Link::Bare, Link::Quiet]
                .map(|link| Proposal { parent: parent.name, link })
        };
        state.certified.iter().flat_map(on).filter(move |block| {
            [self.rules, self.old_rules].iter().any(|rules| self.is_valid(*rules, state, *block))
        })
    }

    fn is_enough(&self, state: &State, signers: NodeSet) -> bool {
        self.stakes.is_quorum(signers | self.roles(state).byzantine)
    }

    fn voter_sets(&self, state: &State, willing: NodeSet) -> Vec<NodeSet> {
        if !self.is_enough(state, willing) {
            return Vec::new();
        } else if !self.reduced {
            let sets = (0..=willing.len()).flat_map(|size| willing.choose(size, |_, _| false));
            return sets.filter(|voters| self.is_enough(state, *voters)).collect();
        }
        // If nobody is needed for a second QC, then within a kind the highest locks have the least to lose.
        let is_free = self.has_one_quorum(state);
        let standing = |node| (self.kind(state, node), state.record(node));
        let alike = |one, other| match is_free {
            true => self.kind(state, one) == self.kind(state, other),
            false => standing(one) == standing(other),
        };
        let mut voters: SmallVec<[Node; 32]> = willing.iter().collect();
        voters.sort_by_key(|&node| Reverse(standing(node)));
        self.stakes.least_sets(&voters, self.stakes.needed(self.roles(state)), alike)
    }

    fn cast(&self, state: &mut State, block: Proposal, voters: NodeSet) {
        let qc = state.qc_round(block).map(u32::from);
        for node in voters.iter() {
            let (rules, lock) = (self.rules_of(state, node), &mut state.lock[usize::from(node)]);
            *lock = guards::lock_after(rules, (*lock).into(), qc) as Round;
        }
        state.voted = state.voted | voters;
        self.note_signers(state, voters);
    }

    fn has_one_quorum(&self, state: &State) -> bool {
        self.stakes.has_one_quorum(self.roles(state))
    }

    /// Once the one quorum has signed, the others can certify no quiet child of an older block.
    /// So in the reduced model they count as having signed too.
    fn note_signers(&self, state: &mut State, signers: NodeSet) {
        let are_all = self.reduced && self.has_one_quorum(state) && !signers.is_empty();
        let signers = if are_all { self.honest(state) } else { signers };
        for node in signers.iter().filter(|_| self.has_quiet_children()) {
            state.signed[usize::from(node)] = state.round;
        }
    }

    /// The sets short of everyone that may time a round out. Timeouts that make no TC are in vain.
    fn waits(&self, state: &State) -> Vec<NodeSet> {
        if !self.has_quiet_children() {
            return Vec::new();
        } else if self.reduced && self.has_one_quorum(state) {
            return state.voted.is_empty().then_some(NodeSet::EMPTY).into_iter().collect();
        }
        let (honest, standing) =
            (self.honest(state), |node| (self.kind(state, node), state.record(node)));
        let alike = |one, other| self.reduced && standing(one) == standing(other);
        let sets = (0..honest.len()).flat_map(|size| honest.choose(size, alike));
        sets.filter(|set| !self.reduced || set.is_empty() || self.is_enough(state, *set)).collect()
    }

    fn end_round(&self, state: &mut State, timed_out: NodeSet) {
        let (round, locks, byzantine) = (state.round, &state.lock, self.roles(state).byzantine);
        for block in state.certified.iter_mut().filter(|block| block.name.round < round) {
            let low = timed_out.iter().filter(|&node| locks[usize::from(node)] <= block.name.round);
            if self.stakes.is_quorum(byzantine | low.collect()) {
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
        let lock: SmallVec<_> = SmallVec::from_elem(0, self.settings.nodes.into());
        let first = |placement| State {
            placement,
            round: 1,
            certified: SmallVec::from_elem(common, 1),
            signed: lock.clone(),
            lock: lock.clone(),
            voted: NodeSet::EMPTY,
        };
        (0..self.placements.len() as u16).map(first).collect()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        for block in self.proposals(state) {
            let honest = self.honest(state).iter();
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
            Action::TimeOut => self.end_round(&mut next, self.honest(state)),
            Action::Wait { timed_out } => self.end_round(&mut next, timed_out),
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
