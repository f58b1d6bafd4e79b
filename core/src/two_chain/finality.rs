use alloc::{sync::Arc, vec::Vec};

use super::{Block, BlockId, Chain, Claim, Judge, Qc};
use crate::reasons::reasons;

/// TC-25, `Finalises`: whether `child`, once it is certified, makes `parent` final.
pub fn is_two_chain(chain: &Chain, parent: &Block, child: &Block) -> bool {
    let round = chain.round_of(parent.header().timestamp);
    let gap = chain.round_of(child.header().timestamp).saturating_sub(round);
    child.header().previous == parent.id()
        && (gap == 1 || gap > 1 && child.header().is_quiet())
        && child.header().qc().is_some_and(|qc| qc.claim() == Claim { round, block: parent.id() })
}

/// Shows someone who knows only the [`Chain`] that blocks are final (TC-26).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FinalityProof {
    /// Each is the child of the one before, or names it as the closing block. Only their headers matter.
    pub blocks: Vec<Arc<Block>>,
    /// The last one's QC.
    pub qc: Qc,
}

reasons! {
    /// Why a finality proof proves nothing, in the order in which the causes are checked.
    pub enum FinalityError {
        /// it has fewer than two headers
        TooShort,
        /// a header is not the child of the one before
        BrokenChain,
        /// the last header is neither in the next round nor a quiet child, or does not carry its parent's QC
        NoTwoChain,
        /// the QC is not for the last header
        WrongQc,
        /// one of the two QCs lacks a quorum of valid signatures
        BadQc,
        /// its headers all come after the block that closed their epoch, and so are not final
        PastClosing,
    }
}

impl FinalityProof {
    /// The blocks that it is a proof of: all but the last, up to any that closes the epoch (TC-29).
    pub fn finals(&self) -> &[Arc<Block>] {
        let earlier = self.blocks.split_last().map_or(&[][..], |(_, earlier)| earlier);
        &earlier[..earlier.iter().take_while(|block| block.header().closing().is_none()).count()]
    }

    /// Whether this is the last of its [`finals`](Self::finals).
    pub fn ends_with(&self, block: BlockId) -> bool {
        let mut earlier = self.blocks.iter().rev().skip(1);
        earlier.find(|one| one.header().closing().is_none()).is_some_and(|last| last.id() == block)
    }

    /// The index of the first header that does not follow the one before it.
    pub fn first_break(&self) -> Option<usize> {
        let is_linked = |pair: &[Arc<Block>]| {
            let header = pair[1].header();
            header.previous == pair[0].id() || header.closing() == Some(pair[0].id())
        };
        self.blocks.windows(2).position(|pair| !is_linked(pair)).map(|index| index + 1)
    }

    /// Returns its [`finals`](Self::finals). Look for yours among them. It is their headers that
    /// are proved, so compare a payload with its root before you trust it. The judge's chain must
    /// be that of the proof's epoch: see [`Chain::after`].
    pub fn verify(&self, judge: &Judge) -> Result<&[Arc<Block>], FinalityError> {
        let [.., parent, child] = &self.blocks[..] else { return Err(FinalityError::TooShort) };
        let round = judge.chain.round_of(child.header().timestamp);
        if self.first_break().is_some() {
            Err(FinalityError::BrokenChain)
        } else if !is_two_chain(judge.chain, parent, child)
            || child.header().is_quiet() && !judge.rules.quiet_child
        {
            Err(FinalityError::NoTwoChain)
        } else if self.qc.claim() != (Claim { round, block: child.id() }) {
            Err(FinalityError::WrongQc)
        } else if !child.header().qc().into_iter().chain([&self.qc]).all(|qc| qc.is_valid(judge)) {
            Err(FinalityError::BadQc)
        } else {
            Some(self.finals())
                .filter(|finals| !finals.is_empty())
                .ok_or(FinalityError::PastClosing)
        }
    }
}
