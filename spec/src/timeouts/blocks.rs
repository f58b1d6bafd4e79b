//! What leaders build, who follows it, and what comes of the votes.

use super::{Age, Block, Head, Place, Private, State, System, Tcs, View, Votes, guards};
use crate::two_chain::guards::{finalises, is_justified, may_be_late, may_unstick};

/// The safety guards take rounds. This one is later than any age.
const NOW: u32 = 1 << Age::BITS;

fn round(age: Age) -> u32 {
    NOW - u32::from(age)
}

impl Block {
    /// Whether it is a child of the base, and so replaces any head.
    pub fn is_on_base(self) -> bool {
        !matches!(self, Self::Late | Self::Bare)
    }

    /// The age of the TC that it carries.
    fn tc(self, tcs: Tcs) -> Option<Age> {
        match self {
            Self::FreshTc => Some(1),
            Self::OlderTc => tcs.older,
            _ => None,
        }
    }
}

impl System {
    /// `IsValid`: whether the block can be built now (TC-9, TC-10 and TC-24).
    pub(super) fn is_valid(&self, state: &State, block: Block) -> bool {
        let parent = state.head.map_or(state.base, |head| head.age);
        match block {
            Block::Plain => true,
            Block::FreshTc => state.tcs.fresh,
            Block::OlderTc => state.tcs.older.is_some() && !self.rules.exact_timeout_round,
            Block::Late => state
                .head
                .is_some_and(|head| may_be_late(NOW, round(head.age), round(head.age + head.lag))),
            Block::Bare => {
                may_unstick(self.rules, NOW, round(parent), self.settings.unstick_gap.into())
            }
        }
    }

    /// `CanSkip`: whether the block's TC is there, and lets a leader drop any head (TO-10).
    pub(super) fn can_skip(&self, state: &State, block: Block) -> bool {
        let may_drop = |head: Head, tc: Age| {
            (head.lag > 0 || self.rules.follow_highest_qc)
                && guards::may_drop(self.rules, head.age.into(), tc.into())
        };
        self.is_valid(state, block)
            && block.tc(state.tcs).is_some_and(|tc| state.head.is_none_or(|it| may_drop(it, tc)))
    }

    /// `Plan`: what an honest leader builds (TO-9 to TO-11). An impatient one builds as the round
    /// begins if it can, which is before the fresh TC arrives.
    fn plan(&self, state: &State) -> Option<Block> {
        use Block::*;
        let order = if self.rules.patient_producer {
            [FreshTc, OlderTc, Plain, Late, Bare]
        } else {
            [OlderTc, Plain, FreshTc, Late, Bare]
        };
        order.into_iter().find(|&block| match block {
            _ if state.head.is_some_and(|head| head.age == 0) => false,
            Plain => state.head.is_none(),
            FreshTc | OlderTc => self.can_skip(state, block),
            Late | Bare => self.is_valid(state, block),
        })
    }

    /// `Views`: what this round's honest leader may know.
    pub(super) fn views(&self, state: &State) -> impl Iterator<Item = View> + use<> {
        let holders = state.held().map(|private| private.holders);
        let is_holder = holders.is_some_and(|holders| holders.contains(state.schedule.leader));
        let (may_hold, may_lack) =
            if self.counts_holders() { (holders.is_some(), true) } else { (is_holder, !is_holder) };
        let is_partial = state.head.is_some_and(|head| head.partial);
        [
            (View::Common, may_lack),
            (View::Holder, may_hold),
            (View::Unaware, may_lack && is_partial),
        ]
        .into_iter()
        .filter_map(|(view, is_possible)| is_possible.then_some(view))
    }

    /// `Built`: the block of an honest leader with this view, if the others follow it, and the
    /// state that it meets. A block on the private QC brings that QC to everyone.
    pub(super) fn built(&self, state: &State, view: View) -> Option<(State, Block)> {
        let met = match (view, state.private.map(|private| private.place)) {
            (View::Holder, Some(Place::Head)) if !self.settings.holders_produce => return None,
            (View::Holder, Some(Place::Below)) if !self.rules.follow_highest_qc => *state,
            (View::Holder, _) => state.shared(),
            _ => *state,
        };
        let head = met.head.filter(|_| view != View::Unaware);
        let block = self.plan(&State { head, ..met })?;
        self.is_followed(&met, block).then_some((met, block))
    }

    /// `IsFollowed`: whether the block becomes the head (TO-13 and TO-14).
    pub(super) fn is_followed(&self, state: &State, block: Block) -> bool {
        state.head.is_none_or(|head| match block {
            _ if self.rules.follow_highest_qc => head.age > 0,
            Block::Plain => false,
            Block::FreshTc => head.outranked > 0,
            Block::OlderTc => head.outranked > u8::from(state.tcs.fresh),
            Block::Late | Block::Bare => true,
        })
    }

    /// `Voters`: how many honest nodes would vote for the block. `leader` is the view of its
    /// producer, if that is honest.
    pub(super) fn voters(&self, state: &State, block: Block, leader: Option<View>) -> usize {
        let tc = block.tc(state.tcs).map(round);
        if block.is_on_base() && !is_justified(self.rules, NOW, round(state.base), tc) {
            return 0;
        }
        // TC-16 and TO-13: a node stays with its certified block against a rival.
        let stays = |private: &Private| match block.is_on_base() {
            true => !self.rules.follow_highest_qc,
            false => private.place == Place::Aside,
        };
        let absent = state.held().filter(stays).map_or(0, |private| private.holders.len());
        let is_absent = absent > 0 && leader == Some(View::Holder);
        let abstains = leader.is_some() && !self.rules.producer_votes && !is_absent;
        usize::from(self.settings.honest()) - absent - usize::from(abstains)
    }

    /// `Tallies`: what the votes can come to. With `is_sure`, every honest vote arrives.
    pub(super) fn tallies(&self, state: &State, voters: usize, is_sure: bool) -> Vec<Votes> {
        if is_sure && voters >= self.settings.quorum().into() {
            return vec![Votes::Public];
        }
        let mut tallies = vec![Votes::Short];
        if voters >= self.settings.needed().into() {
            tallies.push(Votes::Public);
            if state.held().is_none() {
                let secret = (self.settings.byzantine > 0).then(Default::default);
                tallies
                    .extend(secret.into_iter().chain(self.holder_sets(state)).map(Votes::Private));
            }
        }
        tallies
    }

    /// `Followed`: the state with the block, of a round this far ahead, as its head.
    pub(super) fn followed(&self, state: &State, block: Block, ahead: Age, partial: bool) -> State {
        let longest = if self.rules.steady_backoff { 2 } else { self.settings.backoff_cap.max(2) };
        let lag = match block {
            Block::Late => 2,
            Block::Bare => 0,
            _ => 1 << (state.base + ahead).clamp(1, longest.into()).ilog2(),
        };
        let outranked = match block {
            _ if self.rules.follow_highest_qc => 0,
            Block::FreshTc => 0,
            Block::OlderTc => state.tcs.fresh.into(),
            _ => u8::from(state.tcs.fresh) + u8::from(state.tcs.older.is_some()),
        };
        let private = state.private.map(|private| {
            let is_aside = block.is_on_base() || private.place == Place::Aside;
            let sent = private.sent && (self.rules.backed_claims || !is_aside);
            Private { place: if is_aside { Place::Aside } else { Place::Below }, sent, ..private }
        });
        State { head: Some(Head { age: 0, ahead, lag, outranked, partial }), private, ..*state }
    }

    /// `Voted`: the state after this round's block and its votes.
    pub(super) fn voted(&self, state: &State, block: Block, partial: bool, votes: Votes) -> State {
        let next = State { led: true, ..self.followed(state, block, 0, partial) };
        let finalises = finalises(round(state.base), NOW, block.is_on_base(), false);
        let with_qc = |holders| {
            let (place, tcs) = (Place::Head, Tcs::default());
            let private = Private { age: 0, finalises, place, holders, tcs, sent: false };
            State { private: Some(private), ..next }
        };
        match votes {
            Votes::Short => next,
            Votes::Private(holders) => with_qc(holders),
            Votes::Public => with_qc(Default::default()).shared(),
        }
    }
}
