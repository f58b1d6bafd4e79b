//! What the host has told a node of the main chain, and the checks of a block against it.

use alloc::{collections::BTreeMap, vec::Vec};

use super::{
    Candidate, Checkpoint, Judge, KeyAction, KeyChange, Manifest, Refusal, Seed, refusal::require,
};
use crate::ed25519::PublicKey;

plain_data! {
    /// A block that the host has validated.
    pub struct MainBlock {
        /// Its height, hash, cumulative difficulty and Merkle root.
        pub checkpoint: Checkpoint,
        /// Its seed.
        pub seed: Seed,
        /// The keys that enter and leave the registry in it, in order. A replaced key is one of
        /// each. A suspension is neither: the seat still counts.
        pub registry: Vec<(PublicKey, KeyAction)>,
    }
}

plain_data! {
    /// How far a node has checked a stored block.
    #[derive(Copy)]
    #[serde(rename_all = "snake_case")]
    pub enum Standing {
        /// Its content agrees with the node's own main chain.
        Checked,
        /// Its reference is above the node's main tip, so only its signatures vouch for it.
        Ahead,
        /// Its reference is below the snapshot from which the node started.
        Assumed,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct MainChain {
    /// Of consecutive heights.
    blocks: BTreeMap<u32, MainBlock>,
    /// The manifests of the node's own snapshots, by height.
    pub(super) snapshots: BTreeMap<u32, Manifest>,
}

impl MainChain {
    pub(super) fn tip(&self) -> Option<u32> {
        self.blocks.keys().next_back().copied()
    }

    pub(super) fn get(&self, height: u32) -> Option<&MainBlock> {
        self.blocks.get(&height)
    }

    /// SP-25. A block that differs from the one held replaces it and all above it.
    pub(super) fn apply(&mut self, block: MainBlock, floor: u32) -> Result<(), Refusal> {
        let height = block.checkpoint.height;
        if self.get(height) == Some(&block) {
            return Ok(());
        }
        if let Some((&first, tip)) = self.blocks.keys().next().zip(self.tip()) {
            require(height > floor.max(first), Refusal::BelowFloor)?;
            require(height - 1 <= tip, Refusal::MainGap)?;
        }
        self.blocks.split_off(&height);
        self.snapshots.split_off(&height);
        self.blocks.insert(height, block);
        Ok(())
    }

    pub(super) fn jump_to(&mut self, block: MainBlock) -> Result<(), Refusal> {
        require(Some(block.checkpoint.height) > self.tip(), Refusal::Unexpected)?;
        self.blocks = [(block.checkpoint.height, block)].into();
        Ok(())
    }

    pub(super) fn forget_below(&mut self, height: u32) {
        if self.get(height).is_some() {
            self.blocks = self.blocks.split_off(&height);
        }
    }

    /// SP-13: the key changes of a child with this reference.
    pub(super) fn key_changes(&self, judge: &Judge, reference: u32) -> Vec<KeyChange> {
        let spine_height = judge.parent.height.saturating_add(1);
        let since = self.blocks.range(judge.parent.reference..).skip(1);
        let mut changes = Vec::new();
        for (&main_height, block) in since.take_while(|(height, _)| **height <= reference) {
            let change = |&(key, action)| KeyChange { main_height, key, action, spine_height };
            changes.extend(block.registry.iter().map(change));
        }
        // Stable, so that a key that leaves and comes back in one block keeps its seat.
        changes.sort_by_key(|change| (change.main_height, change.key));
        changes
    }

    /// Overwrites the one field that a relay can change unnoticed.
    pub(super) fn mend_root(&self, candidate: &mut Candidate) {
        let checkpoint = &mut candidate.payload.checkpoint;
        if let Some(own) = self.get(checkpoint.height) {
            checkpoint.merkle_root = own.checkpoint.merkle_root;
        }
    }

    /// SP-22: compares whatever the node has the means to compare.
    pub(super) fn compare(
        &self,
        judge: &Judge,
        candidate: &Candidate,
    ) -> Result<Standing, Refusal> {
        let Candidate { header, payload, .. } = candidate;
        let claimed = payload.checkpoint;
        let Some(own) = self.get(claimed.height).map(|block| block.checkpoint) else {
            let is_ahead = Some(claimed.height) > self.tip();
            return Ok(if is_ahead { Standing::Ahead } else { Standing::Assumed });
        };
        let is_own = (claimed.hash, claimed.difficulty) == (own.hash, own.difficulty);
        require(is_own, Refusal::WrongCheckpoint)?;
        require(claimed.merkle_root == own.merkle_root, Refusal::WrongMerkleRoot)?;
        if let Some(previous) = self.get(judge.parent.reference) {
            require(header.seed == previous.seed, Refusal::WrongSeed)?;
            let changes = self.key_changes(judge, claimed.height);
            require(payload.key_changes == changes, Refusal::WrongKeyChanges)?;
        }
        for manifest in &payload.manifests {
            require(manifest.is_of(judge.network.main_genesis), Refusal::ForeignManifest)?;
            let is_own = |own: &Manifest| {
                *manifest == Manifest { spine_height: manifest.spine_height, ..own.clone() }
            };
            require(
                self.snapshots.get(&manifest.height).is_none_or(is_own),
                Refusal::WrongManifest,
            )?;
        }
        Ok(Standing::Checked)
    }

    /// SP-15: a seat signs only what it has compared in full.
    pub(super) fn vouch(&self, judge: &Judge, candidate: &Candidate) -> Result<(), Refusal> {
        let standing = self.compare(judge, candidate)?;
        let has_blocks =
            standing == Standing::Checked && self.get(judge.parent.reference).is_some();
        require(has_blocks, Refusal::LacksMainBlock)?;
        let deepest = self.tip().and_then(|tip| tip.checked_sub(judge.network.params.depth));
        require(Some(candidate.payload.checkpoint.height) <= deepest, Refusal::TooShallow)?;
        let oldest = deepest.and_then(|deepest| deepest.checked_sub(judge.network.params.depth));
        let is_recent = Some(candidate.payload.checkpoint.height) >= oldest;
        require(is_recent || !judge.rules.recent_reference, Refusal::OldReference)?;
        let mut manifests = candidate.payload.manifests.iter();
        require(
            manifests.all(|one| self.snapshots.contains_key(&one.height)),
            Refusal::LacksSnapshot,
        )
    }
}
