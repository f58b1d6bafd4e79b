//! What the model with epochs claims, and what a search must see before it may say so.

use quorate_checker::{Checkable, Claim, Marks, Test, Witness};

use super::{Action, Block, Epochs, State};
use crate::two_chain::{Link, Name, guards, property::*};

const LAST_FINALISES: Witness = Witness::new(0, "the last set within reach makes a block final");
const BOTH_CERTIFY: Witness = Witness::new(1, "two sets each certify a block in one round");
const UNCERTIFIED_ANCHOR: Witness = Witness::new(2, "an epoch opens on a block that has no QC");
const LOCK_DROPPED: Witness = Witness::new(3, "a node enters an epoch, and drops a lock");
const CERTIFIED: Witness = Witness::new(4, "a block is certified");

impl Epochs {
    /// `Final`: the newest block that each 2-chain makes final, by TC-25 and TC-29.
    pub(super) fn finalised(&self, state: &State) -> impl Iterator<Item = Name> + Clone {
        let weaker = self.settings.weaker;
        state.blocks.iter().filter_map(move |child| {
            let (parent, carries) = (child.header.parent, child.header.link == Link::Direct);
            let round = u32::from(child.name.round);
            if !child.certified || !guards::finalises(parent.round.into(), round, carries, false) {
                return None;
            }
            let may_be_final = |block: &&Block| guards::may_be_final(weaker, block.header.marked);
            Some(state.branch(parent).find(may_be_final)?.name)
        })
    }

    pub(super) fn is_final(&self, state: &State, block: &Block) -> bool {
        self.finalised(state).any(|newest| state.extends(newest, block.name))
    }

    /// Two final blocks of which neither extends the other.
    pub(super) fn conflict(&self, state: &State) -> Option<(Name, Name)> {
        let newest = self.finalised(state).max()?;
        self.finalised(state).find(|other| !state.extends(newest, *other)).zip(Some(newest))
    }
}

impl State {
    /// A certified block whose round has another in its epoch.
    pub(super) fn twin(&self) -> Option<&Block> {
        self.blocks.iter().filter(|block| block.certified).find(|block| {
            self.blocks.iter().any(|other| {
                other.name.round == block.name.round
                    && other.name != block.name
                    && other.has_qc_of(block.header.epoch)
            })
        })
    }
}

impl Checkable for Epochs {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let Self { settings, rules, .. } = self;
        let stakes = settings.stakes();
        let roles = [stakes.census.deal(0..settings.nodes)];
        let has_locks = rules.durable_lock && self.needed > 0 && !settings.weaker.is_one_instance();
        let claim = |name, holds, witnesses| Claim {
            name,
            test: Test::Always(holds),
            witnesses,
            excluded: stakes.excludes(name, &roles, settings.rounds.into()),
        };
        let of_finality = Witness::owed([
            (LAST_FINALISES, true),
            (UNCERTIFIED_ANCHOR, settings.rounds >= 3),
            (LOCK_DROPPED, has_locks),
        ]);
        let of_qcs = Witness::owed([(CERTIFIED, true), (BOTH_CERTIFY, settings.rounds >= 2)]);
        vec![
            claim(AGREEMENT, |model: &Self, state| model.conflict(state).is_none(), of_finality),
            claim(ONE_QC_PER_ROUND, |_, state| state.twin().is_none(), of_qcs),
        ]
    }

    fn witnessed(&self, from: &State, action: &Action, to: &State) -> Marks {
        match *action {
            Action::Certify { block, .. } => {
                // The first final block takes two rounds, and each change of the set one more.
                let last = self.settings.epochs.min(self.settings.rounds.saturating_sub(2));
                let is_last = |name| name != Name::COMMON && to.block(name).header.epoch == last;
                let is_foreign = |one: &Block| one.certified && one.header.epoch != block.epoch;
                Witness::seen([
                    (CERTIFIED, true),
                    (LAST_FINALISES, self.finalised(to).any(is_last)),
                    (BOTH_CERTIFY, from.this_round().any(is_foreign)),
                ])
            }
            Action::Open { anchor, .. } => {
                Witness::seen([(UNCERTIFIED_ANCHOR, !from.block(anchor).certified)])
            }
            Action::Enter { node, .. } => {
                Witness::seen([(LOCK_DROPPED, to.record(node).lock < from.record(node).lock)])
            }
            Action::Build { .. } | Action::TimeOut => 0,
        }
    }
}
