//! What the monitor remembers of a node. It is built from inputs and outputs alone.

use std::sync::Arc;

use quorate_core::{
    bytes::Hash,
    ed25519::{PublicKey, Signature},
    signature_session::{BlockId, Call, SessionId, Shard, SignedBlocks},
};
use quorate_spec::signature_session::guards;
use serde::Deserialize;

/// A signature or none for each peer.
pub(super) type Places = Vec<Option<Signature>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct SessionView {
    pub(super) fixed: Arc<Fixed>,
    pub(super) boundary: u32,
    /// The highest seqno that the host cancelled in this session or a later one.
    pub(super) cancelled: u32,
    pub(super) floor: u32,
    /// In order of seqno.
    pub(super) slots: Vec<(u32, Places)>,
    /// In order of seqno.
    pub(super) blocks: Vec<BlockView>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Fixed {
    pub(super) shard: Shard,
    pub(super) id: SessionId,
    pub(super) first_seqno: u32,
    pub(super) overlay: Hash,
    pub(super) own_weight: u64,
    /// In key order.
    pub(super) peers: Vec<(PublicKey, u64)>,
    pub(super) threshold: u128,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct BlockView {
    pub(super) call: Call,
    pub(super) own_signature: Option<Signature>,
    /// `None` while the block is starting.
    pub(super) places: Option<Places>,
    /// By peer, from registration until the call has its outcome.
    pub(super) tasks: Option<Vec<Task>>,
}

/// The numbers count the pauses so far, until they stop growing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Task {
    Queued(u16),
    Asking(u16),
    Pausing(u16),
    LongPause,
    Done,
}

impl Fixed {
    pub(super) fn peer(&self, key: &PublicKey) -> Option<usize> {
        self.peers.binary_search_by_key(key, |(key, _)| *key).ok()
    }

    /// The weight of the node and of the peers that `counts` picks.
    pub(super) fn weight(&self, counts: impl Fn(usize) -> bool) -> u128 {
        let counted = self.peers.iter().enumerate().filter(|(peer, _)| counts(*peer));
        counted.map(|(_, (_, weight))| u128::from(*weight)).sum::<u128>()
            + u128::from(self.own_weight)
    }

    pub(super) fn has_quorum(&self, places: &Places) -> bool {
        guards::is_quorum(self.weight(|peer| places[peer].is_some()), self.threshold)
    }
}

impl SessionView {
    pub(super) fn holds(&self, call: &Call) -> bool {
        (self.fixed.shard, self.fixed.id) == (call.block.shard, call.session)
    }

    pub(super) fn block(&self, seqno: u32) -> Option<usize> {
        self.blocks.iter().position(|block| block.call.block.seqno == seqno)
    }

    pub(super) fn slot(&self, seqno: u32) -> Result<usize, usize> {
        self.slots.binary_search_by_key(&seqno, |(seqno, _)| *seqno)
    }

    pub(super) fn open_slot(&mut self, seqno: u64) {
        if let Ok(seqno) = u32::try_from(seqno)
            && let Err(index) = self.slot(seqno)
        {
            self.slots.insert(index, (seqno, vec![None; self.fixed.peers.len()]));
        }
    }

    /// SS-14.
    pub(super) fn move_window(&mut self, seqno: u32, cache_slots: u32) {
        self.floor = self.floor.max(seqno);
        guards::window(seqno, self.floor, cache_slots).for_each(|ahead| self.open_slot(ahead));
    }
}

/// The durable record as the rules describe it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Ledger {
    /// Sorted.
    pub(super) entries: Vec<BlockId>,
    /// Sorted, and without zeros.
    pub(super) floors: Vec<(Shard, u32)>,
}

impl Ledger {
    /// Only the record's stored form lists the shards that have a floor and no entry.
    pub(super) fn of(record: &SignedBlocks) -> Self {
        let stored = serde_json::json!(record);
        let shard = |entry: &serde_json::Value| Shard::deserialize(&entry["shard"]).ok();
        let shards = stored["shards"].as_array().into_iter().flatten().filter_map(shard);
        let floors =
            shards.map(|shard| (shard, record.floor(shard))).filter(|(_, floor)| *floor > 0);
        let mut ledger = Self { entries: record.blocks().collect(), floors: floors.collect() };
        ledger.entries.sort_unstable();
        ledger.floors.sort_unstable();
        ledger
    }

    /// Whether this record rules out all that an earlier one did.
    pub(super) fn covers(&self, earlier: &Self) -> bool {
        earlier.entries.iter().all(|block| self.protects(block))
            && earlier.floors.iter().all(|&(shard, floor)| floor <= self.floor(shard))
    }

    pub(super) fn floor(&self, shard: Shard) -> u32 {
        self.floors.iter().find(|(known, _)| *known == shard).map_or(0, |(_, floor)| *floor)
    }

    /// Whether this record, once durable, rules out every other candidate for the block's seqno.
    pub(super) fn protects(&self, block: &BlockId) -> bool {
        self.entries.contains(block) || block.seqno <= self.floor(block.shard)
    }

    /// SS-19. Says whether anything was dropped.
    pub(super) fn prune(&mut self, shard: Shard, seqno: u32) -> bool {
        let dropped =
            self.entries.extract_if(.., |entry| entry.shard == shard && entry.seqno <= seqno);
        let Some(highest) = dropped.map(|entry| entry.seqno).max() else { return false };
        let floor =
            quorate_spec::signature_session::guards::floor_after(self.floor(shard), highest);
        self.floors.retain(|(known, _)| *known != shard);
        insert_sorted(&mut self.floors, (shard, floor));
        true
    }
}

pub(super) fn insert_sorted<T: Ord>(set: &mut Vec<T>, item: T) {
    if let Err(index) = set.binary_search(&item) {
        set.insert(index, item);
    }
}

/// Whether the two blocks are different candidates for one seqno.
pub(super) fn are_rivals(one: &BlockId, other: &BlockId) -> bool {
    (one.shard, one.seqno) == (other.shard, other.seqno) && one != other
}
