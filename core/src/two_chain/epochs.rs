//! Changes of the validator set (TC-28 to TC-31). These are Quorate's own rules, and not VIZ's.

use alloc::{sync::Arc, vec::Vec};

use serde::{Deserialize, Serialize};

use super::{Block, BlockId, Chain, FinalityProof, Judge, Message, Name, Validator, Weight};
use crate::bytes::Bytes;

/// A validator of the set that a block names, with [`Extension::NextSet`](super::Extension::NextSet).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Member {
    /// What blocks and certificates call it.
    pub name: Name,
    /// Its public key, in the scheme's encoding.
    pub key: Bytes,
    /// Its stake.
    pub weight: Weight,
}

impl Member {
    /// The most members that a block may name.
    pub const MOST: usize = 1_024;
}

impl Chain {
    /// TC-30: the epoch that begins once this block is final, if it names a set. Any epoch of the
    /// chain gives the same answer. The members lead in their order, and have the usual quorum.
    pub fn after(&self, closing: &Block) -> Option<Self> {
        let (members, time) = (closing.header().next_set()?, closing.header().timestamp);
        let validator = |one: &Member| Validator { name: one.name, key: one.key.clone() };
        Some(Self {
            domains: self.domains.clone(),
            validators: members.iter().map(validator).collect(),
            weights: members.iter().map(|one| (one.name, one.weight)).collect(),
            epoch: Some(closing.id()),
            schedule: Vec::new(),
            anchor_time: time,
            anchor_round: self.round_of(time),
            earlier_slot_seconds: self.slot_seconds,
            quorum: None,
            ..*self
        })
    }

    /// The epoch in which a node goes on from these final blocks, given oldest first. Only the last
    /// one that names a set matters.
    pub fn resumed<'a>(&self, finals: impl DoubleEndedIterator<Item = &'a Arc<Block>>) -> Self {
        finals.rev().find_map(|block| self.after(block)).unwrap_or_else(|| self.clone())
    }

    /// TC-28: the block that has closed this epoch on the branch up to `tip`.
    pub fn closed_by(&self, tip: &Block) -> Option<BlockId> {
        let header = tip.header();
        let own = header.next_set().map(|_| tip.id());
        header.closing().or(own).filter(|_| header.epoch() == self.epoch)
    }
}

impl Block {
    /// TC-28: whether the set that it names, if any, can follow on.
    pub(super) fn names_a_fit_set(&self, judge: &Judge) -> bool {
        let (chain, header) = (judge.chain, self.header());
        let is_fit = |members: &[Member]| {
            // The next epoch counts its rounds from this timestamp.
            header.timestamp == chain.start_of(chain.round_of(header.timestamp))
                && header.closing().is_none()
                && members.len() <= Member::MOST
                // The block must still fit in a page when its seal is added.
                && self.sealed(None).to_bytes().len() <= Message::MAX_PAGE / 2
                && members.iter().all(|member| judge.scheme.is_key(&member.key.0))
                && chain.after(self).is_some_and(|next| next.check().is_ok())
        };
        header.next_set().is_none_or(|members| chain.changes_set && is_fit(members))
    }

    /// The proof that this block, which names a set, is final. Each such block has one when it
    /// comes in [`Output::Final`](super::Output::Final), and keeps it through [`to_bytes`](Self::to_bytes).
    pub fn closing_proof(self: &Arc<Self>) -> Option<FinalityProof> {
        let FinalityProof { blocks, qc } = self.seal()?.clone();
        Some(FinalityProof { blocks: [Arc::clone(self)].into_iter().chain(blocks).collect(), qc })
    }
}

impl FinalityProof {
    /// TC-29: leaves out what lies between a closing block and the 2-chain, and seals that block.
    pub(super) fn with_seal(mut self) -> Self {
        let count = self.finals().len();
        if self.finals().last().is_some_and(|last| last.header().next_set().is_some()) {
            self.blocks.drain(count..count.max(self.blocks.len() - 2));
            let bare = |one: &Arc<Block>| {
                Arc::new(Block::new(
                    one.header().clone(),
                    one.signature().clone(),
                    Bytes::default(),
                ))
            };
            let seal = Self {
                blocks: self.blocks[count..].iter().map(bare).collect(),
                qc: self.qc.clone(),
            };
            self.blocks[count - 1] = Arc::new(self.blocks[count - 1].sealed(Some(seal)));
        }
        self
    }
}
