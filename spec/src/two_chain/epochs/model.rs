//! What may happen.

use quorate_checker::{Model, invariants, stateright::Property};
use serde::{Deserialize, Serialize};
use smallvec::smallvec;

use super::{Block, Epoch, Proposal, Record, State};
use crate::{
    Census, Node, NodeSet, SettingError,
    two_chain::{Link, Name, Round, Rules, Settings, guards, model::TWINS},
};

/// The abstract model with changes of the set. Every set has the settings' size and faults.
#[derive(Clone, Debug)]
pub struct Epochs {
    /// The bounds, and any weaker rules.
    pub settings: Settings,
    /// The rule set.
    pub rules: Rules,
    /// `SetSize`: the honest, running validators of each set.
    pub honest: u8,
    /// `Needed`: how many of them a certificate needs, beside the Byzantine ones.
    pub needed: u8,
    reduced: bool,
}

/// The steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Action {
    /// Honest nodes vote for a block, and with the Byzantine votes it has a QC.
    Certify { block: Proposal, voters: NodeSet },
    /// A block that bears on a change of the set is built, and never gets a QC.
    Build { block: Proposal },
    /// The set that a block names starts. It has these earlier validators, and new ones.
    Open { anchor: Name, kept: NodeSet },
    /// A validator of an earlier set enters a later epoch.
    Enter { node: Node, epoch: u8 },
    /// Everyone times the round out in its own epoch, with the lowest claim that it may make.
    TimeOut,
}

impl Epochs {
    /// With `reduced`, a QC has no spare voter, only one choice is tried among nodes that are
    /// alike, and no block goes without a QC too late for a 2-chain above it.
    pub fn new(settings: Settings, rules: Rules, reduced: bool) -> Result<Self, SettingError> {
        let stakes = settings.stakes();
        stakes.check().and(settings.weaker.check())?;
        let Settings { nodes, byzantine, crashed, epochs, .. } = settings;
        if stakes.census != Census::new(nodes, byzantine, crashed) {
            let message = "the model with `epochs` has no weights and no outdated nodes".into();
            return Err(SettingError { setting: "epochs", message });
        }
        let honest = nodes - byzantine - crashed;
        if u32::from(honest) * (u32::from(epochs) + 1) > NodeSet::CAPACITY.into() {
            let most = NodeSet::CAPACITY;
            let message = format!("with these `epochs`, the sets have over {most} honest nodes");
            return Err(SettingError { setting: "epochs", message });
        }
        let needed = (stakes.threshold as u8).saturating_sub(byzantine);
        Ok(Self { settings, rules, honest, needed, reduced })
    }

    /// `Heir`: the epoch of a child that goes on in its parent's instance, if that has opened.
    fn heir(&self, state: &State, parent: &Block) -> Option<u8> {
        let weaker = self.settings.weaker;
        if weaker.set_from_parent && parent.header.names_set {
            state.anchored_at(parent.name)
        } else if weaker.set_two_later && parent.header.marked {
            state.anchored_at(parent.header.parent)
        } else {
            Some(parent.header.epoch)
        }
    }

    /// `MayLink`: TC-9 and TC-10.
    fn may_link(&self, state: &State, parent: &Block, link: Link) -> bool {
        let [round, parent_round, before] =
            [state.round, parent.name.round, parent.header.parent.round].map(u32::from);
        let gap = self.settings.unstick_gap.into();
        match link {
            Link::Direct => parent.certified,
            Link::Late => {
                parent.header.link == Link::Direct
                    && guards::may_be_late(round, parent_round, before)
            }
            Link::Bare => guards::may_unstick(self.rules, round, parent_round, gap),
            Link::Quiet => false,
        }
    }

    /// `Proposals`: the valid blocks of this round, by TC-28 and TC-30.
    fn proposals(&self, state: &State) -> Vec<Proposal> {
        let mut all = Vec::new();
        for block in state.blocks.iter().filter(|block| block.name.round < state.round) {
            let (parent, Proposal { names_set, marked, .. }) = (block.name, block.header);
            let mut offer = |link, epoch| {
                let marked = epoch == block.header.epoch && guards::is_marked(names_set, marked);
                let plain = Proposal { parent, link, epoch, marked, names_set: false };
                let may_name = guards::may_name_set(marked) && epoch < self.settings.epochs;
                all.push(plain);
                all.extend(may_name.then_some(Proposal { names_set: true, ..plain }));
            };
            if let Some(epoch) = self.heir(state, block) {
                let links = [Link::Direct, Link::Late, Link::Bare].into_iter();
                links
                    .filter(|link| self.may_link(state, block, *link))
                    .for_each(|link| offer(link, epoch));
            }
            if let Some(epoch @ 1..) = state.anchored_at(parent)
                && !self.settings.weaker.is_one_instance()
            {
                offer(Link::Bare, epoch);
            }
        }
        all
    }

    /// `MayVote`: TC-14, TC-15, TC-17 and TC-31.
    fn may_vote(&self, state: &State, node: Node, block: Proposal) -> bool {
        let (record, qc, tc) = (state.record(node), state.qc_round(block), state.tc_round(block));
        let base = qc.unwrap_or_else(|| state.base(block.parent).into());
        !record.voted
            && (record.epoch == block.epoch || self.settings.weaker.is_one_instance())
            && qc.is_none_or(|qc| guards::is_justified(self.rules, state.round.into(), qc, tc))
            && guards::respects_lock(self.rules, record.lock.into(), base, tc)
    }

    /// `MayBuild`. Any other block without a QC is only a link, and need not be kept.
    fn may_build(&self, state: &State, block: Proposal) -> bool {
        (block.names_set || self.settings.weaker.set_two_later && block.marked)
            && state.this_round().all(|other| other.certified)
            && (!self.reduced || state.round + 2 <= self.settings.rounds)
    }

    /// `MayTakeOver`: TC-30.
    fn may_take_over(&self, state: &State, block: &Block) -> bool {
        block.header.names_set
            && state.epochs.len() <= self.settings.epochs.into()
            && state.anchored_at(block.name).is_none()
            && guards::may_open(self.settings.weaker, block.certified, self.is_final(state, block))
    }

    /// `MayEnter`: TC-31.
    fn may_enter(&self, state: &State, node: Node, epoch: u8) -> bool {
        let recorded = state.record(node).epoch;
        !self.settings.weaker.is_one_instance()
            && recorded != epoch
            && guards::may_sign_in(u32::from(recorded), epoch.into())
    }

    /// `MaySkip`: TC-12, TC-18 and TC-31. Enough timeouts count, and claim no more than the block.
    fn may_skip(&self, state: &State, block: &Block) -> bool {
        let has_tc = |epoch: u8| {
            let records = state.members(epoch).iter().map(|node| state.record(node));
            let usable = records.filter(|record| {
                guards::counts_in(self.settings.weaker, u32::from(record.epoch), epoch.into())
                    && guards::may_claim(u32::from(record.lock), block.name.round.into())
            });
            usable.count() >= self.needed.into()
        };
        block.certified
            && block.name.round < state.round
            && self.heir(state, block).is_some_and(has_tc)
    }

    fn subsets(
        &self,
        state: &State,
        of: NodeSet,
        sizes: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = NodeSet> {
        sizes.flat_map(move |size| {
            of.choose(size, move |one, other| self.reduced && state.are_alike(one, other))
        })
    }

    fn add(state: &mut State, header: Proposal, certified: bool) {
        let name = Name { round: state.round, twin: state.this_round().count() as u8 + 1 };
        state.blocks.push(Block { name, header, certified, timed_out: 0 });
    }
}

impl Model for Epochs {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let (name, honest) = (Name::COMMON, self.honest);
        let header =
            Proposal { parent: name, link: Link::Bare, epoch: 0, marked: false, names_set: false };
        vec![State {
            round: 1,
            blocks: smallvec![Block { name, header, certified: true, timed_out: 0 }],
            epochs: smallvec![Epoch { anchor: name, members: NodeSet::first(honest) }],
            records: smallvec![Record::default(); honest.into()],
        }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let [needed, honest] = [self.needed, self.honest].map(usize::from);
        for block in self.proposals(state) {
            let twins = state.this_round().filter(|one| one.has_qc_of(block.epoch));
            if twins.count() < TWINS.into() {
                let members = state.members(block.epoch).iter();
                let willing = members.filter(|&node| self.may_vote(state, node, block)).collect();
                let sizes = needed..=if self.reduced { needed } else { honest };
                let quorums = self.subsets(state, willing, sizes);
                actions.extend(quorums.map(|voters| Action::Certify { block, voters }));
            }
            actions.extend(self.may_build(state, block).then_some(Action::Build { block }));
        }
        for block in state.blocks.iter().filter(|block| self.may_take_over(state, block)) {
            let sets = self.subsets(state, NodeSet::first(state.records.len() as u8), 0..=honest);
            actions.extend(sets.map(|kept| Action::Open { anchor: block.name, kept }));
        }
        for epoch in 0..state.epochs.len() as u8 {
            let members = state.members(epoch).iter();
            let behind = members.filter(|&node| self.may_enter(state, node, epoch)).collect();
            let entrants = self.subsets(state, behind, 1..=1).flat_map(NodeSet::iter);
            actions.extend(entrants.map(|node| Action::Enter { node, epoch }));
        }
        actions.extend((state.round < self.settings.rounds).then_some(Action::TimeOut));
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        match action {
            Action::Certify { block, voters } => {
                for node in voters.iter() {
                    let Record { lock, voted, .. } = &mut next.records[usize::from(node)];
                    let raised =
                        guards::lock_after(self.rules, (*lock).into(), state.qc_round(block));
                    (*lock, *voted) = (raised as Round, true);
                }
                Self::add(&mut next, block, true);
            }
            Action::Build { block } => Self::add(&mut next, block, false),
            Action::Open { anchor, kept } => {
                let known = state.records.len() as u8;
                let total = known + self.honest - kept.len() as u8;
                let newcomer = Record { epoch: state.epochs.len() as u8, ..Record::default() };
                next.records.resize(total.into(), newcomer);
                next.epochs.push(Epoch { anchor, members: kept | (known..total).collect() });
            }
            Action::Enter { node, epoch } => {
                let record = &mut next.records[usize::from(node)];
                let [recorded, entered, lock] = [record.epoch, epoch, record.lock].map(u32::from);
                record.lock = guards::lock_in(recorded, entered, lock).unwrap_or(0) as Round;
                record.epoch = epoch;
            }
            Action::TimeOut => {
                for block in next.blocks.iter_mut().filter(|block| self.may_skip(state, block)) {
                    block.timed_out = state.round;
                }
                next.records.iter_mut().for_each(|record| record.voted = false);
                next.round += 1;
            }
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
