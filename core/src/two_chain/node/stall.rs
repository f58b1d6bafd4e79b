//! TO-23: what a node lets go of, so that a stall of any length takes bounded room.

use alloc::vec::Vec;

use super::{State, Step};
use crate::two_chain::{BlockId, Qc};

/// The most blocks that are kept though no QC needs them.
const MOST_LOOSE: usize = 512;
/// At four blocks a round, none is dropped before the last final block is this old.
const LONG_STALL: u32 = 128;

impl State {
    /// If so, every peer may have dropped the block that a QC names.
    pub(super) fn is_long_stall(&self, step: &Step) -> bool {
        step.setup.rules.fetch_blocks
            && self.this_round.number.saturating_sub(self.tree.root().round) > LONG_STALL
    }

    fn locked_block(&self) -> Option<BlockId> {
        self.kernel.as_ref()?.record().lock().map(|lock| lock.block)
    }

    /// A claim of a QC whose block nobody has would make every TC unusable.
    pub(super) fn shelve_blind_qcs(&mut self, step: &Step) {
        if self.is_long_stall(step) {
            let locked = self.locked_block();
            self.tree.shelve(|qc: &Qc| Some(qc.block) != locked);
        }
    }

    pub(super) fn drop_surplus_blocks(&mut self, step: &mut Step) {
        if self.tree.len() > MOST_LOOSE && self.restoring.is_none() && self.is_long_stall(step) {
            let mut loose = self.loose_blocks();
            loose.sort_unstable();
            loose.truncate(loose.len().saturating_sub(MOST_LOOSE));
            self.drop_blocks(loose, step);
        }
    }

    /// A block that came while the clock was ahead would stay the head until its round.
    pub(super) fn forget_future_blocks(&mut self, step: &mut Step) {
        let signed = self.kernel.as_ref().map_or(0, |kernel| kernel.record().round());
        let mut loose = self.loose_blocks();
        loose.retain(|(round, _)| *round > self.this_round.number.max(signed));
        self.drop_blocks(loose, step);
    }

    fn loose_blocks(&self) -> Vec<(u32, BlockId)> {
        self.tree.loose(self.locked_block().into_iter().chain(self.fetched_tips()))
    }

    fn drop_blocks(&mut self, blocks: Vec<(u32, BlockId)>, step: &mut Step) {
        if !blocks.is_empty() {
            self.tree.remove(blocks.into_iter().map(|(_, id)| id));
            if step.setup.rules.follow_highest_qc {
                self.choose_head(None, step);
            }
        }
    }
}
