use alloc::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    vec::Vec,
};

use crate::two_chain::{Block, BlockId, Chain, FinalityProof, Qc, is_two_chain};

/// The last final block, the accepted blocks above it, and the QCs held.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tree {
    /// In order of height, since an id begins with it.
    blocks: BTreeMap<BlockId, Entry>,
    /// By height (TC-22).
    qcs: BTreeMap<u32, Qc>,
    /// TO-23: the highest QC that is not held until its block comes.
    pub(super) awaited: Option<Qc>,
    pub(super) root: BlockId,
    pub(super) head: BlockId,
    /// The fork choice's candidate for the head (TO-13).
    pub(super) tip: BlockId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub(super) block: Arc<Block>,
    pub(super) round: u32,
    pub(super) approval: Approval,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Approval {
    NotAsked,
    Asked,
    Given,
    Denied,
}

impl Entry {
    pub(super) fn id(&self) -> BlockId {
        self.block.id()
    }

    pub(super) fn parent(&self) -> BlockId {
        self.block.header().previous
    }

    pub(super) fn time(&self) -> u32 {
        self.block.header().timestamp
    }

    pub(super) fn carried_qc(&self) -> Option<&Qc> {
        self.block.header().qc()
    }
}

impl Tree {
    pub(super) fn new(root: Arc<Block>, round: u32) -> Self {
        let id = root.id();
        let blocks = [(id, Entry { block: root, round, approval: Approval::Given })].into();
        Self { blocks, qcs: BTreeMap::new(), awaited: None, root: id, head: id, tip: id }
    }

    pub(super) fn get(&self, id: BlockId) -> Option<&Entry> {
        self.blocks.get(&id)
    }

    pub(super) fn head(&self) -> &Entry {
        &self.blocks[&self.head]
    }

    pub(super) fn root(&self) -> &Entry {
        &self.blocks[&self.root]
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.blocks.values()
    }

    pub(super) fn len(&self) -> usize {
        self.blocks.len()
    }

    /// Returns the round of the QC that the block carries, if that is new.
    pub(super) fn insert(&mut self, block: Arc<Block>, round: u32) -> Option<u32> {
        let gained = block.header().qc().filter(|&qc| self.hold(qc.clone())).map(|qc| qc.round);
        if let Some(own) = self.awaited.take_if(|qc| qc.block == block.id()) {
            self.hold(own);
        }
        self.blocks.insert(block.id(), Entry { block, round, approval: Approval::NotAsked });
        gained
    }

    /// The round and id of each block that leads to no certified one, and to none of the `spared`.
    pub(super) fn loose(&self, spared: impl Iterator<Item = BlockId>) -> Vec<(u32, BlockId)> {
        let mut needed: BTreeSet<_> = self.qcs().map(|qc| qc.block).chain(spared).collect();
        needed.insert(self.root);
        let is_loose = |entry: &&Entry| {
            let is_needed = needed.remove(&entry.id());
            needed.extend(is_needed.then(|| entry.parent()));
            !is_needed
        };
        self.blocks.values().rev().filter(is_loose).map(|entry| (entry.round, entry.id())).collect()
    }

    /// Their descendants go with them.
    pub(super) fn remove(&mut self, ids: impl Iterator<Item = BlockId>) {
        let mut gone: BTreeSet<_> = ids.collect();
        self.blocks.retain(|id, entry| {
            gone.extend(gone.contains(&entry.parent()).then_some(*id));
            !gone.contains(id)
        });
        if gone.contains(&self.head) || gone.contains(&self.tip) {
            self.move_head(self.base().id());
        }
    }

    /// Says whether the QC is now the awaited one.
    pub(super) fn await_block(&mut self, qc: Qc) -> bool {
        let is_higher = self.awaited.as_ref().is_none_or(|awaited| awaited.round < qc.round);
        is_higher.then(|| self.awaited = Some(qc)).is_some()
    }

    /// Stops holding those of these QCs whose blocks it lacks.
    pub(super) fn shelve(&mut self, may_go: impl Fn(&Qc) -> bool) {
        let is_blind = |_: &u32, qc: &mut Qc| !self.blocks.contains_key(&qc.block) && may_go(qc);
        let blind = self.qcs.extract_if(.., is_blind).map(|(_, qc)| qc);
        if let Some(highest) = blind.max_by_key(|qc| qc.round) {
            self.await_block(highest);
        }
    }

    pub(super) fn set_approval(&mut self, id: BlockId, approval: Approval) {
        self.blocks.entry(id).and_modify(|entry| entry.approval = approval);
    }

    pub(super) fn move_head(&mut self, id: BlockId) {
        (self.head, self.tip) = (id, id);
    }

    /// The block, its parent, and so on to the root.
    pub(super) fn ancestry(&self, id: BlockId) -> impl Iterator<Item = &Entry> {
        core::iter::successors(self.get(id), |entry| self.get(entry.parent()))
    }

    pub(super) fn extends(&self, id: BlockId, ancestor: BlockId) -> bool {
        self.ancestry(id)
            .take_while(|entry| entry.id().height() >= ancestor.height())
            .any(|entry| entry.id() == ancestor)
    }

    /// TC-22. Says whether a block has become certified.
    pub(super) fn hold(&mut self, mut qc: Qc) -> bool {
        match self.qcs.get_mut(&qc.height) {
            Some(held) if held.claim() == qc.claim() => {
                held.signatures.append(&mut qc.signatures);
                held.sort();
                false
            }
            Some(held) if held.round >= qc.round => false,
            _ if qc.height < self.root.height() => false,
            _ => {
                qc.sort();
                self.qcs.insert(qc.height, qc);
                true
            }
        }
    }

    pub(super) fn qc_of(&self, id: BlockId) -> Option<&Qc> {
        self.qcs.get(&id.height()).filter(|qc| qc.block == id)
    }

    pub(super) fn is_certified(&self, id: BlockId) -> bool {
        self.qc_of(id).is_some()
    }

    /// Held or awaited.
    pub(super) fn has_qc_for(&self, id: BlockId) -> bool {
        self.is_certified(id) || self.awaited.as_ref().is_some_and(|qc| qc.block == id)
    }

    pub(super) fn qcs(&self) -> impl Iterator<Item = &Qc> {
        self.qcs.values()
    }

    pub(super) fn highest_qc(&self) -> Option<&Qc> {
        self.qcs().max_by_key(|qc| qc.round)
    }

    /// The known block with the highest QC, or else the root.
    pub(super) fn base(&self) -> &Entry {
        self.qcs()
            .filter_map(|qc| self.get(qc.block))
            .max_by_key(|entry| entry.round)
            .unwrap_or(self.root())
    }

    /// TC-25: moves the root up the head's branch, and proves the blocks that it passes.
    pub(super) fn finalise(&mut self, chain: &Chain) -> Option<FinalityProof> {
        let (child, qc) = self.ancestry(self.head).find_map(|child| {
            let parent = self.get(child.parent()).filter(|parent| parent.id() != self.root)?;
            let finalises =
                self.is_certified(parent.id()) && is_two_chain(chain, &parent.block, &child.block);
            Some((child, self.qc_of(child.id()).filter(|_| finalises)?))
        })?;
        let above_root = self.ancestry(child.id()).take_while(|entry| entry.id() != self.root);
        let mut blocks: Vec<_> = above_root.map(|entry| Arc::clone(&entry.block)).collect();
        blocks.reverse();
        let proof = FinalityProof { blocks, qc: qc.clone() }.with_seal();
        let last = proof.finals().last()?;
        let root = last.id();

        self.blocks.entry(root).and_modify(|entry| entry.block = Arc::clone(last));
        self.root = root;
        self.qcs = self.qcs.split_off(&root.height());
        for (id, entry) in core::mem::take(&mut self.blocks) {
            if id == root || self.blocks.contains_key(&entry.parent()) {
                self.blocks.insert(id, entry);
            }
        }
        if self.get(self.tip).is_none() {
            self.tip = self.head;
        }
        Some(proof)
    }
}
