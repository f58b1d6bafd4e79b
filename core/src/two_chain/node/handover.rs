//! TC-30 and TC-31: how a node passes from one epoch to the next.

use alloc::{sync::Arc, vec::Vec};

use super::{Output, Pace, Production, Roots, Setup, State, Step, Tree};
use crate::two_chain::{Block, FinalityProof, Message, Timeouts, Votes};

/// The rounds that a handover takes on a fast network.
const HANDOVER_ROUNDS: u32 = 4;

impl State {
    /// Starts afresh from the last final block, in the epoch of the setup's chain.
    pub(super) fn enter(&mut self, setup: &Setup) {
        let (chain, root) = (&setup.chain, self.tree.root());
        self.timeouts = Timeouts::new(chain.binds(setup.rules, root.time()));
        self.tree = Tree::new(Arc::clone(&root.block), root.round);
        (self.votes, self.own_vote, self.pace) = (Votes::default(), None, Pace::default());
        // A payload or a signature that is on its way is for the old epoch's block.
        if self.this_round.production != Production::Undecided {
            self.this_round.production = Production::Done;
        }
        self.is_member = setup.name.is_some_and(|name| chain.key(name).is_some());
        if let Some(kernel) = &mut self.kernel {
            kernel.enter(chain.epoch);
            let record = kernel.record();
            if let Some(lock) = record.lock().filter(|_| record.epoch() == chain.epoch) {
                self.tree.hold(lock.clone());
            }
        }
    }

    /// Finalises this epoch's closing block, if it is among these with its seal and its ancestors.
    pub(super) fn follow_seal(&mut self, blocks: &[Arc<Block>], step: &mut Step) -> Option<()> {
        let (chain, root) = (step.judge.chain, self.tree.root);
        let is_closing = |block: &Arc<Block>| chain.closed_by(block) == Some(block.id());
        let sent = &blocks[..=blocks.iter().position(is_closing)?];
        let FinalityProof { blocks: sealed, qc } = sent.last()?.closing_proof()?;

        let mut finals = Vec::new();
        let mut wanted = sealed[0].id();
        let mut sent = sent.iter().rev().peekable();
        while wanted != root {
            let offered = sent.next_if(|block| block.id() == wanted);
            let is_whole = |one: &&Arc<Block>| step.setup.roots != Roots::Sha256 || one.is_intact();
            let held = self.tree.get(wanted).map(|entry| &entry.block);
            let block = held.or(offered.filter(is_whole))?;
            wanted = block.header().previous;
            finals.push(Arc::clone(block));
        }
        let blocks = finals.into_iter().rev().chain(sealed.into_iter().skip(1)).collect();
        let proof = FinalityProof { blocks, qc };
        proof.verify(&step.judge).ok()?;
        let proof = proof.with_seal();
        let closing = Arc::clone(proof.finals().last()?);
        self.tree = Tree::new(Arc::clone(&closing), chain.round_of(closing.header().timestamp));
        step.report_final(proof);
        Some(())
    }

    /// The old set has fallen silent, so a member of the new one that missed the last votes has
    /// no other way to hear of them.
    pub(super) fn repeat_seal(&self, step: &mut Step) {
        let (root, round) = (self.tree.root(), self.this_round.number);
        if step.judge.chain.epoch == Some(root.id())
            && round.saturating_sub(root.round) > HANDOVER_ROUNDS
            && round.is_multiple_of(HANDOVER_ROUNDS)
        {
            step.outputs.push(Output::Broadcast(Message::Blocks([Arc::clone(&root.block)].into())));
        }
    }
}
