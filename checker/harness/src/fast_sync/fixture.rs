//! Small snapshots, and the spine blocks that publish them.

use std::num::NonZeroUsize;

use quorate_core::{
    bytes::{Bytes, Hash},
    ed25519::PublicKey,
    fast_sync::{Chunker, Config, Digests, Input, Params, Peers, Row, Rules, State, Table, sample},
    spine::{Block, KeyAction, Link, Manifest, Pin, sha3},
};
use quorate_spec::fast_sync::{Answer, Reply, SEATS, Settings, System};

use crate::{
    Keys,
    spine::{Forge, label},
};

const CHUNK_SIZE: usize = 8;
pub(super) const SNAPSHOT_HEIGHT: u32 = 2;
pub(super) const BEST_HEIGHT: u32 = 4;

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

    /// The bytes of a peer that answers so when it is asked for a chunk.
    pub(super) fn served(&self, index: u32, reply: Reply) -> Option<Bytes> {
        let mut bytes = self.chunk(index);
        bytes
            .0
            .iter_mut()
            .skip(2)
            .take(1)
            .for_each(|byte| *byte ^= u8::from(reply == Reply::False));
        (reply != Reply::Missing).then_some(bytes)
    }

    /// That answer as an input.
    pub(super) fn reply(&self, from: PublicKey, index: u32, reply: Reply) -> Input {
        let chunk = self.served(index, reply).map(|bytes| Input::Chunk { from, index, bytes });
        chunk.unwrap_or(Input::ChunkMissing { from, index })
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

/// The spec's environment, in real files and blocks.
pub(super) struct Fixture<K> {
    pub(super) system: System,
    pub(super) rig: Rig<K>,
    /// The peers' keys, by their places in the joiner's order.
    pub(super) order: Vec<PublicKey>,
    /// The true one, then the forger's.
    pub(super) offers: [Offer; 2],
}

/// A connected peer that has no seat on the true list. Chunks may come from it, and the spec knows
/// nothing of it, so it is the one that a joiner asks last.
fn accomplice<K: Keys>(rig: &Rig<K>, settings: Settings) -> Option<u8> {
    let order = settings.forged_list.then(|| rig.order(rig.forge.outsider()))?;
    order.iter().filter_map(|key| rig.forge.node(key)).rfind(|node| *node >= SEATS)
}

pub(super) struct Offer {
    pub(super) snapshot: Snapshot,
    pub(super) file_hash: Hash,
    pub(super) sample: Vec<Row>,
    pub(super) block: Block,
}

impl<K: Keys> Fixture<K> {
    pub(super) fn new(system: System, keys: K) -> Self {
        let (settings, mut rig) = (system.settings, Rig::new(keys, system.rules));
        (rig.params.slices, rig.params.min_lag) = (settings.slices.into(), BEST_HEIGHT);
        let truth = Snapshot::new(settings.chunks, 1);
        let mut forger = rig.clone();
        forger.forge.registry =
            Vec::from_iter(accomplice(&rig, settings).map(|node| (node, KeyAction::Add)));
        let offer = |(rig, snapshot, signatures): (&Rig<K>, Snapshot, u8)| Offer {
            block: rig.publish(&rig.forge.genesis(), &snapshot, SNAPSHOT_HEIGHT, signatures),
            file_hash: snapshot.hash(),
            sample: snapshot.sample(),
            snapshot,
        };
        let offers =
            [(&rig, truth.clone(), 8), (&forger, truth.forged(), settings.stolen_keys)].map(offer);
        Self { system, order: rig.order(settings.nodes), rig, offers }
    }

    pub(super) fn offer(&self, forged: bool) -> &Offer {
        &self.offers[usize::from(forged)]
    }

    pub(super) fn start(&self) -> Input {
        let settings = self.system.settings;
        let peers = self.rig.peers((0..settings.nodes).chain(accomplice(&self.rig, settings)));
        Input::Start { height: 0, best_height: BEST_HEIGHT, peers }
    }
}

impl Offer {
    pub(super) fn asked(&self) -> Vec<(Table, Bytes)> {
        self.sample.iter().map(|row| (row.table, row.key.clone())).collect()
    }

    /// The rows and the file's hash of a peer that answers so about this snapshot.
    pub(super) fn lie(&self, answer: Answer) -> (Vec<Row>, Option<Hash>) {
        let (mut rows, mut file_hash) = (self.sample.clone(), self.file_hash);
        rows[0].value.0.extend((answer == Answer::OtherRows).then_some(0));
        file_hash.0[0] ^= u8::from(answer == Answer::OtherFile);
        (rows, (answer != Answer::NoFile).then_some(file_hash))
    }
}
