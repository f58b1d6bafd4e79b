//! A main chain of four blocks a second, with a fixed registry. Each block pays account i the sum i + 1.

use std::{collections::BTreeMap, num::NonZeroUsize};

use quorate_core::{
    Millis,
    bytes::{Bytes, Hash},
    fast_sync::{Chunker, Row, State, Table, sample},
    spine::{Checkpoint, MainBlock, Manifest, Seed, sha3},
};

use super::MadeUp;
use crate::protocols::{
    fast_sync::{Archive, PARAMS, Replica},
    spine::MainChain,
};

const ACCOUNTS: u16 = 4_000;
const BLOCK_TIME: Millis = 250;
/// It waits for the spine, so that a network that began long ago does not fill the memory.
const MOST_ABOVE_THE_SPINE: u32 = 64;

/// Its snapshot is each balance in turn, as a little-endian u64.
struct Balances(Vec<u64>);

impl Balances {
    fn at(height: u32) -> Self {
        Self((1..=ACCOUNTS).map(|pay| u64::from(pay) * u64::from(height)).collect())
    }

    fn file(&self) -> Vec<u8> {
        self.0.iter().flat_map(|balance| balance.to_le_bytes()).collect()
    }
}

impl State for Balances {
    fn keys(&self, table: Table) -> impl Iterator<Item = Bytes> {
        let count = if table == Table::Accounts { ACCOUNTS } else { 0 };
        (0..count).map(|account| Bytes(account.to_be_bytes().into()))
    }

    fn value(&self, table: Table, key: &Bytes) -> Bytes {
        let account = key.0[..].try_into().ok().filter(|_| table == Table::Accounts);
        let balance =
            account.and_then(|account| self.0.get(usize::from(u16::from_be_bytes(account))));
        Bytes(balance.into_iter().flat_map(|balance| balance.to_le_bytes()).collect())
    }
}

pub(super) struct Chain {
    pub(super) made_up: MadeUp,
    pub(super) has_snapshots: bool,
}

impl MainChain for Chain {
    fn tip(&mut self, now: Millis, reference: u32) -> u32 {
        let most = reference.saturating_add(MOST_ABOVE_THE_SPINE);
        self.made_up.height(now, BLOCK_TIME).min(most.into()) as u32
    }

    fn block(&mut self, height: u32) -> MainBlock {
        let [hash, merkle_root, seed] =
            ["block", "root", "seed"].map(|of| self.made_up.hash(of, height.into()));
        MainBlock {
            checkpoint: Checkpoint { height, hash, difficulty: height.into(), merkle_root },
            seed: Seed(std::array::from_fn(|index| seed.0[index % 32])),
            registry: Vec::new(),
        }
    }

    fn snapshot(&mut self, height: u32) -> Option<Manifest> {
        if !self.has_snapshots || height == 0 || !height.is_multiple_of(PARAMS.interval) {
            return None;
        }
        let mut chunker = Chunker::new(NonZeroUsize::new(PARAMS.chunk_size as usize)?);
        chunker.update(&Balances::at(height).file());
        let timestamp = (self.made_up.start_ms + Millis::from(height) * BLOCK_TIME) / 1_000;
        Some(chunker.finish().into_manifest(
            height,
            PARAMS.expiry(timestamp.cast_signed()),
            self.made_up.id,
        ))
    }
}

impl Archive for Chain {
    fn chunk(&mut self, height: u32, index: u32) -> Option<Bytes> {
        let file = Balances::at(height).file();
        file.chunks(PARAMS.chunk_size as usize).nth(index as usize).map(|chunk| Bytes(chunk.into()))
    }

    fn rows(&mut self, height: u32, keys: Vec<(Table, Bytes)>) -> Vec<Row> {
        let balances = Balances::at(height);
        keys.into_iter().map(|(table, key)| balances.row(table, key)).collect()
    }

    fn body(&mut self, height: u32) -> Bytes {
        Bytes(self.made_up.hash("block", height.into()).0.into())
    }
}

/// It lives in memory, so a joiner that restarts joins afresh.
pub(super) struct Follower {
    made_up: MadeUp,
    height: u32,
    live: Balances,
    scratch: BTreeMap<u32, Bytes>,
    staged: Option<Balances>,
}

impl Follower {
    pub(super) fn new(made_up: MadeUp) -> Self {
        Self { made_up, height: 0, live: Balances::at(0), scratch: BTreeMap::new(), staged: None }
    }
}

impl Replica for Follower {
    fn height(&self) -> u32 {
        self.height
    }

    fn save_chunk(&mut self, index: u32, bytes: Bytes) {
        self.scratch.insert(index, bytes);
    }

    fn hash_file(&mut self) -> Option<Hash> {
        Some(sha3(self.scratch.values().map(|chunk| &chunk.0[..])))
    }

    fn stage(&mut self, file_hash: Hash) -> Option<Vec<Row>> {
        let file: Vec<u8> = self.scratch.values().flat_map(|chunk| chunk.0.clone()).collect();
        let balances =
            Balances(file.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect());
        self.staged = (file.len() == 8 * usize::from(ACCOUNTS)).then_some(balances);
        self.staged.as_ref().map(|staged| sample(staged, file_hash, PARAMS.sample))
    }

    fn adopt(&mut self, height: u32) -> bool {
        let Some(staged) = self.staged.take() else { return false };
        (self.live, self.height) = (staged, height);
        self.discard();
        true
    }

    fn discard(&mut self) {
        (self.scratch, self.staged) = Default::default();
    }

    fn apply(&mut self, body: &Bytes) -> bool {
        let is_next = body.0 == self.made_up.hash("block", u64::from(self.height) + 1).0;
        if is_next {
            self.height += 1;
            self.live
                .0
                .iter_mut()
                .zip(1..)
                .for_each(|(balance, pay)| *balance = balance.saturating_add(pay));
        }
        is_next
    }
}
