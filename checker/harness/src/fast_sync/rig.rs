//! Small snapshots, the spine blocks that publish them, and a host with a disk.

use std::{collections::BTreeMap, num::NonZeroUsize};

use quorate_core::{
    bytes::{Bytes, Hash},
    ed25519::PublicKey,
    fast_sync::{
        Chunker, Config, Digests, Input, Output, Params, Peers, Row, Rules, State, Table, sample,
    },
    spine::{Block, Link, Manifest, Pin, sha3},
};
use quorate_spec::fast_sync::SEATS;

use crate::{
    Keys,
    spine::{Forge, label},
};

const CHUNK_SIZE: usize = 8;

/// Each four bytes are a row: its table, key and value, and a byte that means nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Snapshot(pub Vec<u8>);

impl Snapshot {
    /// Three rows in four are accounts.
    pub fn new(chunks: u8, value: u8) -> Self {
        Self((0..2 * chunks).flat_map(|key| [u8::from(key % 4 == 3), key, value, 0]).collect())
    }

    /// With one false balance, and its spare byte varied until a sample of one misses that.
    pub fn forged(&self) -> Self {
        let variant = |spare| Self([&[0, 0, 255, spare], &self.0[4..]].concat());
        let is_missed = |file: &Self| file.sample().iter().all(|row| row.value.0 != [255]);
        (0..=255).map(variant).find(is_missed).expect("one try in two succeeds")
    }

    pub fn digests(&self) -> Digests {
        let mut chunker = Chunker::new(NonZeroUsize::new(CHUNK_SIZE).expect("it is not 0"));
        chunker.update(&self.0);
        chunker.finish()
    }

    pub fn hash(&self) -> Hash {
        sha3([&self.0[..]])
    }

    pub fn chunk(&self, index: u32) -> Bytes {
        Bytes(self.0.chunks(CHUNK_SIZE).nth(index as usize).unwrap_or_default().into())
    }

    pub fn sample(&self) -> Vec<Row> {
        sample(self, self.hash(), 1)
    }

    /// What a peer that has this snapshot says.
    pub fn answer(&self, from: PublicKey, asked: &[(Table, Bytes)]) -> Input {
        let rows = asked.iter().map(|(table, key)| self.row(*table, key.clone())).collect();
        Input::Answer { from, rows, file_hash: Some(self.hash()) }
    }
}

impl State for Snapshot {
    fn keys(&self, table: Table) -> impl Iterator<Item = Bytes> {
        self.0
            .chunks_exact(4)
            .filter(move |row| row[0] == table as u8)
            .map(|row| Bytes(vec![row[1]]))
    }

    fn value(&self, table: Table, key: &Bytes) -> Bytes {
        let row = self.0.chunks_exact(4).find(|row| row[0] == table as u8 && key.0 == [row[1]]);
        Bytes(row.map(|row| row[2]).into_iter().collect())
    }
}

/// Eleven seats, whose release pins the genesis.
#[derive(Clone, Debug)]
pub struct Rig<K> {
    pub forge: Forge<K>,
    pub params: Params,
}

impl<K: Keys> Rig<K> {
    pub fn new(keys: K, rules: Rules) -> Self {
        let mut forge = Forge::new(keys, rules.spine(), SEATS, 5);
        forge.network.pin = Some(Pin { height: 0, hash: forge.network.genesis });
        Self {
            forge,
            params: Params { chunk_size: CHUNK_SIZE as u32, sample: 1, ..Params::DEVNET },
        }
    }

    pub fn config(&self) -> Config {
        Config { params: self.params, spine: self.forge.network.clone() }
    }

    /// A day after the genesis, by when every test manifest has expired.
    pub fn now(&self) -> u32 {
        self.forge.network.genesis_time as u32 + 86_400
    }

    /// A late block that publishes the snapshot of a main height.
    pub fn publish(
        &self,
        parent: &Link,
        snapshot: &Snapshot,
        height: u32,
        signatures: u8,
    ) -> Block {
        let forge = &self.forge;
        let manifest =
            snapshot.digests().into_manifest(height, parent.timestamp, forge.network.main_genesis);
        let manifests = vec![Manifest { spine_height: parent.height + 1, ..manifest }];
        let candidate = forge.of_round(parent, forge.late_round(), 0);
        let candidate = forge.edit(parent, candidate, |one| {
            one.payload.checkpoint = forge.main_block(height).checkpoint;
            one.payload.manifests = manifests;
        });
        forge.block(parent, candidate, signatures.into())
    }

    /// These nodes, and one that is not registered.
    pub fn peers(&self, nodes: impl IntoIterator<Item = u8>) -> Peers {
        let connected =
            nodes.into_iter().chain([self.forge.outsider()]).map(|node| self.forge.key(node));
        Peers { connected: connected.collect(), entropy: label("entropy", 0) }
    }

    /// FS-7: the first seats, in the order in which a joiner asks them.
    pub fn order(&self, count: u8) -> Vec<PublicKey> {
        let mut keys: Vec<_> = (0..count).map(|node| self.forge.key(node)).collect();
        keys.sort_by_key(|key| sha3([&b"peer"[..], &label("entropy", 0).0, &key.0]));
        keys
    }
}

/// It does what the real joiner tells it, whatever the spec expects.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Host {
    scratch: BTreeMap<u32, Bytes>,
    staged: Option<Snapshot>,
    /// `None` is the old state.
    pub live: Option<Snapshot>,
    job: Option<Output>,
}

impl Host {
    pub fn obey(&mut self, output: &Output) {
        match output {
            Output::SaveChunk { index, bytes } => drop(self.scratch.insert(*index, bytes.clone())),
            Output::HashFile | Output::Stage { .. } | Output::Adopt { .. } => {
                self.job = Some(output.clone())
            }
            Output::Abandoned { .. } => self.crash(),
            _ => {}
        }
    }

    pub fn crash(&mut self) {
        *self = Self { live: self.live.take(), ..Self::default() };
    }

    /// Ends the job in hand, and says how.
    pub fn work(&mut self, succeeds: bool) -> Option<Input> {
        let mut file = Snapshot(self.scratch.values().flat_map(|chunk| chunk.0.clone()).collect());
        Some(match self.job.take()? {
            Output::HashFile => {
                file.0.extend((!succeeds).then_some(0));
                Input::FileHashed { hash: Some(file.hash()) }
            }
            Output::Stage { .. } => {
                self.staged = succeeds.then_some(file);
                Input::Staged { sample: self.staged.as_ref().map(Snapshot::sample) }
            }
            _ => {
                if succeeds {
                    self.live = Some(self.staged.take().unwrap_or_default());
                }
                Input::Adopted { done: succeeds }
            }
        })
    }
}
