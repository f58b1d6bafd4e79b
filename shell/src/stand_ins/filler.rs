//! The stand-in application of 2-chain finality.

use quorate_core::{
    bytes::{Bytes, Hash},
    spine::sha3,
    two_chain::{Block, BlockId, Extension, FinalityProof, Member, Payload, PayloadRoot},
};

use crate::{
    Network, Start,
    protocols::two_chain::{Application, member},
};

/// With `changes_set`, the stand-in names a set at each height that is a multiple of this.
pub const EPOCH_BLOCKS: u32 = 4;

/// Its payloads differ from run to run, as those from a real pool of transactions would.
pub(super) struct Filler {
    entropy: Hash,
    network: Network,
}

impl Filler {
    pub(super) fn new(start: &Start) -> Self {
        Self { entropy: start.entropy, network: start.network.clone() }
    }

    /// Each set has every member but one, and they take turns to be that one.
    fn set_at(&self, height: u32) -> Option<Vec<Member>> {
        let Network { members, changes_set, .. } = &self.network;
        (*changes_set && height.is_multiple_of(EPOCH_BLOCKS)).then(|| {
            let resting = (height / EPOCH_BLOCKS - 1) as usize % members.len();
            let weight = |index: usize| members[index].weight.map_or(1, |weight| weight.0);
            let serving = (0..members.len()).filter(|index| *index != resting);
            serving.map(|index| member(&self.network, index, weight(index))).collect()
        })
    }
}

impl Application for Filler {
    fn build(&mut self, round: u32, parent: BlockId) -> Payload {
        let bytes = sha3([&self.entropy.0[..], &round.to_le_bytes()]).0;
        let extensions =
            self.set_at(parent.height() + 1).map(Extension::NextSet).into_iter().collect();
        Payload { root: self.root(&bytes), bytes: Bytes(bytes.into()), extensions }
    }

    fn root(&self, payload: &[u8]) -> PayloadRoot {
        let hash = sha3([payload]);
        PayloadRoot(std::array::from_fn(|index| hash.0[index]))
    }

    fn approve(&mut self, block: &Block) -> bool {
        block.payload().0.len() == size_of::<Hash>()
    }

    fn approve_set(&mut self, block: &Block, set: &[Member]) -> bool {
        self.set_at(block.id().height()).as_deref() == Some(set)
    }

    fn apply(&mut self, _: &Block, _: &FinalityProof) {}
}
