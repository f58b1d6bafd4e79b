//! TO-16 and TO-17: asking for blocks, page by page, and answering.

use alloc::{sync::Arc, vec::Vec};

use super::{Output, Peer, State, Step};
use crate::two_chain::{Block, BlockId, Message, Refusal};

/// Blocks asked of one peer in one round, and requests that are answered whatever they say.
const REQUESTS: usize = 4;
/// Requests answered for one peer in one round, if the further ones each name a new height.
const PAGES: usize = 32;
/// An answer is awaited for this many rounds.
const PATIENCE: u32 = 8;

/// A block that the node has asked for, and still lacks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Fetch {
    wanted: BlockId,
    /// The round of the last request.
    asked: u32,
    /// The round of the last page that came, or else of the last first request.
    heard: u32,
    /// The height that the last request for a further page named.
    paged_above: Option<u32>,
    /// The height that the next one is to name.
    next_above: Option<u32>,
    /// The last valid block that came.
    tip: BlockId,
    /// The end of the last page, if it found no room. It is offered again with the next page.
    spare: Vec<Arc<Block>>,
}

/// What came of one message's blocks.
pub(super) enum Landing {
    /// All were known.
    Known,
    /// The first new one has an unknown parent.
    Unlinked,
    /// They are valid up to this one. The last of them may have found no room.
    Linked { tip: BlockId, spare: Vec<Arc<Block>> },
    /// They are early, or not valid.
    Unusable,
}

impl State {
    pub(super) fn fetch_highest_qc(&mut self, step: &mut Step) {
        let known = self.tree.highest_qc().into_iter().chain(&self.tree.awaited);
        let wanted = known.max_by_key(|qc| qc.round).filter(|qc| qc.round > self.tree.root().round);
        if let Some(block) = wanted.map(|qc| qc.block).filter(|id| self.tree.get(*id).is_none()) {
            self.request(None, block, step);
        }
    }

    /// Of one peer, or of everyone.
    pub(super) fn request(&mut self, of: Option<Peer>, block: BlockId, step: &mut Step) {
        let (round, asked) =
            (self.this_round.number, self.this_round.requested.entry(of).or_default());
        if step.setup.rules.fetch_blocks && asked.len() < REQUESTS && !asked.contains(&block) {
            asked.push(block);
            let message = Message::Request { block, final_height: self.tree.root.height() };
            step.outputs.push(match of {
                Some(to) => Output::Send { to, message },
                None => Output::Broadcast(message),
            });
            let fresh = Fetch {
                wanted: block,
                asked: round,
                heard: round,
                paged_above: None,
                next_above: None,
                tip: BlockId::ZERO,
                spare: Vec::new(),
            };
            let fetch = self.fetches.entry(of).or_insert(fresh);
            // An orphan page is lower than the block that it leads to.
            fetch.wanted = if of.is_some() { fetch.wanted.max(block) } else { block };
            if fetch.paged_above.is_none() {
                fetch.heard = round;
            }
        }
    }

    /// The peer's blocks, after those of its last page that found no room, if they follow on.
    pub(super) fn after_spare(
        &self,
        from: Option<Peer>,
        blocks: Vec<Arc<Block>>,
    ) -> Vec<Arc<Block>> {
        let spare = from.and_then(|_| self.fetches.get(&from)).map_or(&[][..], |one| &one.spare);
        match spare.last().zip(blocks.first()) {
            Some((last, next)) if next.header().previous == last.id() => [spare, &blocks].concat(),
            _ => blocks,
        }
    }

    /// Goes on from the blocks that a peer has sent. `first` is the height of the first, and `root`
    /// the last final height before they came.
    pub(super) fn turn_page(
        &mut self,
        from: Peer,
        [first, root]: [u32; 2],
        landing: Landing,
        step: &mut Step,
    ) {
        self.forget_fetches();
        let (round, of_all) = (self.this_round.number, self.fetches.get(&None).cloned());
        let Some(mut fetch) = self.fetches.remove(&Some(from)).or(of_all.clone()) else { return };
        fetch.wanted = of_all.map_or(fetch.wanted, |one| one.wanted.max(fetch.wanted));
        let is_paging = fetch.paged_above.is_some();
        let is_page = is_paging && fetch.paged_above == first.checked_sub(1);
        let is_answer = is_paging || fetch.next_above.is_some() || first <= root.saturating_add(1);
        fetch.heard = if is_page { round } else { fetch.heard };
        let is_due = match landing {
            _ if !is_answer => false,
            // The first answer may be two messages: the final blocks, and the branch above them. Only
            // if the second does not link, or the timer fires, is it plain that more is needed.
            Landing::Linked { tip, spare } => {
                (fetch.next_above, fetch.tip, fetch.spare) = (Some(tip.height()), tip, spare);
                is_paging
            }
            // Of several peers that send the same page, only the first is asked for the next at once.
            Landing::Known if is_page || !is_paging => {
                let highest = self.tree.entries().last().map_or(0, |entry| entry.id().height());
                fetch.next_above = Some(highest.min(fetch.wanted.height() - 1));
                false
            }
            // The peer's chain parts from the node's lower down.
            Landing::Unlinked if is_page => {
                fetch.next_above = first.checked_sub(2).filter(|at| *at >= self.tree.root.height());
                true
            }
            Landing::Unlinked => !is_paging,
            Landing::Known | Landing::Unusable => false,
        };
        if is_due {
            fetch.ask(from, round, step);
        }
        self.fetches.insert(Some(from), fetch);
    }

    /// For when the timer fires. A request of an earlier round may be lost, or past the peer's limit.
    pub(super) fn turn_waiting_pages(&mut self, step: &mut Step) {
        self.forget_fetches();
        let round = self.this_round.number;
        for (peer, fetch) in &mut self.fetches {
            fetch.next_above =
                fetch.next_above.or(fetch.paged_above.filter(|_| fetch.asked != round));
            peer.iter().for_each(|peer| fetch.ask(*peer, round, step));
        }
    }

    fn forget_fetches(&mut self) {
        let (tree, now) = (&self.tree, self.this_round.number);
        self.fetches.retain(|_, Fetch { wanted, heard, .. }| {
            wanted.height() > tree.root.height()
                && tree.get(*wanted).is_none()
                && now.abs_diff(*heard) <= PATIENCE
        });
    }

    /// The blocks that the next pages are to extend.
    pub(super) fn fetched_tips(&self) -> impl Iterator<Item = BlockId> {
        let tip =
            |fetch: &Fetch| fetch.spare.first().map_or(fetch.tip, |one| one.header().previous);
        self.fetches.values().map(tip)
    }

    pub(super) fn spare_blocks(&self) -> usize {
        self.fetches.values().map(|fetch| fetch.spare.len()).sum()
    }

    pub(super) fn on_request(
        &mut self,
        to: Peer,
        block: BlockId,
        final_height: u32,
        step: &mut Step,
    ) -> Result<(), Refusal> {
        let answered = self.this_round.answered.entry(to).or_default();
        if answered.len() >= if answered.contains(&final_height) { REQUESTS } else { PAGES } {
            return Err(Refusal::TooMany);
        }
        answered.insert(answered.partition_point(|one| *one < final_height), final_height);
        let root_height = self.tree.root.height();
        step.outputs.extend(
            (final_height < root_height).then_some(Output::Serve { to, above: final_height }),
        );
        let above = self
            .tree
            .ancestry(block)
            .take_while(|entry| entry.id().height() > final_height.max(root_height));
        let mut branch: Vec<_> = above.map(|entry| Arc::clone(&entry.block)).collect();
        branch.reverse();
        step.outputs.extend(
            (!branch.is_empty()).then(|| Output::Send { to, message: Message::page(&branch) }),
        );
        Ok(())
    }
}

impl Fetch {
    fn ask(&mut self, to: Peer, round: u32, step: &mut Step) {
        let block = self.wanted;
        if let Some(final_height) = self.next_above.take().filter(|at| *at < block.height()) {
            (self.paged_above, self.asked) = (Some(final_height), round);
            step.outputs
                .push(Output::Send { to, message: Message::Request { block, final_height } });
        }
    }
}
