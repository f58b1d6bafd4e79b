//! What a host has told its node of the main chain, and what a candidate must be to fit that.

use std::{collections::BTreeMap, sync::Arc};

use quorate_core::spine::{Candidate, Input, Judge, KeyChange, MainBlock, Manifest, Output};
use quorate_spec::spine::guards;

/// A search clones this far more often than it changes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MainChain {
    /// Of consecutive heights.
    pub(super) blocks: Arc<BTreeMap<u32, MainBlock>>,
    pub(super) snapshots: Arc<BTreeMap<u32, Manifest>>,
}

impl MainChain {
    /// Takes on what a step told the node, unless the node refused it.
    pub fn follow(&mut self, input: &Input, outputs: &[Output]) {
        match input {
            _ if matches!(outputs, [.., Output::Refused(_)]) => {}
            Input::MainBlock(block) if self.blocks.get(&block.checkpoint.height) != Some(block) => {
                Arc::make_mut(&mut self.blocks).split_off(&block.checkpoint.height);
                Arc::make_mut(&mut self.snapshots).split_off(&block.checkpoint.height);
                Arc::make_mut(&mut self.blocks).insert(block.checkpoint.height, block.clone());
            }
            Input::Jumped(block) => {
                self.blocks = Arc::new([(block.checkpoint.height, block.clone())].into())
            }
            Input::Snapshot(manifest) => {
                _ = Arc::make_mut(&mut self.snapshots).insert(manifest.height, manifest.clone())
            }
            Input::SnapshotDropped(height) => _ = Arc::make_mut(&mut self.snapshots).remove(height),
            _ => {}
        }
    }

    /// The height of the block that comes next.
    pub fn next(&self) -> u32 {
        self.blocks.last_key_value().map_or(0, |(height, _)| height.saturating_add(1))
    }

    /// SP-22: whether the candidate is true, as far as the node has the means to tell.
    pub fn bears_out(&self, judge: Judge, candidate: &Candidate) -> bool {
        let (Candidate { height, header, payload, .. }, from) = (candidate, judge.parent.reference);
        let reference = payload.checkpoint.height;
        if payload.summary() != (header.payload_hash, header.payload_length) || reference < from {
            return false;
        }
        let Some(own) = self.blocks.get(&reference) else { return true };
        let mut changes = Vec::new();
        for (&main_height, block) in self.blocks.range(from..=reference).skip(1) {
            let change =
                |&(key, action)| KeyChange { main_height, key, action, spine_height: *height };
            changes.extend(block.registry.iter().map(change));
        }
        changes.sort_by_key(|change| (change.main_height, change.key));
        let follows = |last: &MainBlock| header.seed == last.seed && payload.key_changes == changes;
        let is_true = |listed: &Manifest| {
            let own = self.snapshots.get(&listed.height);
            listed.is_of(judge.network.main_genesis)
                && own.is_none_or(|own| own.derived_id() == listed.derived_id())
        };
        payload.checkpoint == own.checkpoint
            && self.blocks.get(&from).is_none_or(follows)
            && payload.manifests.iter().all(is_true)
    }

    /// SP-15: whether the candidate is true and deep enough, and the node can tell in full.
    pub fn vouches_for(&self, judge: Judge, candidate: &Candidate) -> bool {
        let (payload, depth) = (&candidate.payload, judge.network.params.depth);
        [judge.parent.reference, payload.checkpoint.height.saturating_add(depth)]
            .iter()
            .all(|height| self.blocks.contains_key(height))
            && guards::is_recent(judge.rules, self.next() - 1 - payload.checkpoint.height, depth)
            && payload.manifests.iter().all(|one| self.snapshots.contains_key(&one.height))
            && self.bears_out(judge, candidate)
    }
}
