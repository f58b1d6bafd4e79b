//! A test network's main chain, and any block or signature that its keys can make.

use quorate_core::{
    bytes::Hash,
    ed25519::{PublicKey, Signature},
    spine::{
        Ballot, Block, Candidate, Certificate, Certified, Checkpoint, Judge, KeyAction, KeyChange,
        Link, MainBlock, Manifest, Message, Network, Params, Payload, Phase, Rules, Seconds, Seed,
        Signatures, Vote, sha3,
    },
};
use quorate_spec::{
    Node, NodeSet,
    spine::{Settings, guards},
};
use serde::{Deserialize, Serialize};

use crate::{Keys, Spelling, SymbolicKeys};

/// A test network, and who is on which side. A replaced key and its successor are on the same one.
#[derive(Clone, Debug)]
pub(super) struct Fixture<K = SymbolicKeys> {
    pub(super) settings: Settings,
    pub(super) forge: Forge<K>,
    /// What the nodes run. The monitor goes by the forge's rules.
    pub(super) node_rules: Rules,
    pub(super) honest: Vec<Node>,
    pub(super) byzantine: NodeSet,
}

impl<K: Keys> Fixture<K> {
    /// The last seats are the Byzantine ones.
    pub(super) fn new(keys: K, settings: Settings, rules: Rules) -> Self {
        let mut forge = Forge::new(keys, rules, settings.nodes, settings.floor);
        if settings.replaced_key {
            forge.replace_key(settings.nodes - 1, settings.nodes);
        }
        let everyone = forge.seats(0) | forge.seats(1);
        let honest =
            if settings.byzantine() == 0 { everyone } else { NodeSet::first(settings.honest()) };
        let (honest, byzantine) = (honest.into(), everyone - honest);
        Self { settings, forge, node_rules: rules, honest, byzantine }
    }
}

/// The spec's count of the signatures of this phase that a child with this timestamp needs.
pub fn bar(judge: Judge, phase: Phase, timestamp: Seconds) -> usize {
    let (seats, floor) = (judge.parent.seats.len(), judge.network.params.floor as usize);
    match phase {
        Phase::Provisional => guards::fallback_bar(judge.rules, seats, floor),
        _ => guards::bar(judge.rules, seats, floor, is_late(judge, timestamp)),
    }
}

pub(super) fn full_bar(judge: Judge) -> usize {
    bar(judge, Phase::Cosign, judge.parent.timestamp)
}

pub(super) fn fallback_bar(judge: Judge) -> usize {
    bar(judge, Phase::Provisional, judge.parent.timestamp)
}

pub fn is_late(judge: Judge, timestamp: Seconds) -> bool {
    let Params { period, fallback_periods, .. } = judge.network.params;
    judge.parent.gap(timestamp) >= i64::from(period).saturating_mul(fallback_periods.into())
}

/// Seats are numbered in the order of their keys, so the lottery is the same with any keys.
#[derive(Clone, Debug)]
pub struct Forge<K> {
    pub keys: K,
    pub rules: Rules,
    pub network: Network,
    /// What happens to the registry at main height 1. Nothing else ever does.
    pub registry: Vec<(Node, KeyAction)>,
    first_seats: NodeSet,
    /// Each node's key, and its number in `keys`.
    holders: Vec<(PublicKey, Node)>,
}

/// One way for a candidate to be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    Parent,
    PayloadHash,
    Totals,
    TooSoon,
    Difficulty,
    Checkpoint,
    MerkleRoot,
    KeyChange,
    Manifest,
    ForeignManifest,
    Shallow,
    Stale,
}

impl Flaw {
    pub const ALL: [Self; 12] = {
        use Flaw::*;
        [
            Parent,
            PayloadHash,
            Totals,
            TooSoon,
            Difficulty,
            Checkpoint,
            MerkleRoot,
            KeyChange,
            Manifest,
            ForeignManifest,
            Shallow,
            Stale,
        ]
    };
}

pub fn label(name: &str, number: u32) -> Hash {
    sha3([name.as_bytes(), &number.to_le_bytes()])
}

impl<K: Keys> Forge<K> {
    /// Beside the seats there are six keys without one.
    pub fn new(keys: K, rules: Rules, seats: u8, floor: u8) -> Self {
        let mut holders: Vec<_> =
            (0..seats + 6).map(|node| (keys.public_key(node), node)).collect();
        holders[..seats.into()].sort_unstable();
        let network = Network {
            params: Params { depth: 2, floor: floor.into(), ..Params::DEVNET },
            main_genesis: label("main", 0),
            genesis: label("spine", 0),
            genesis_time: 1_700_000_000,
            signers: holders[..seats.into()].iter().map(|holder| holder.0).collect(),
            pin: None,
        };
        Self {
            keys,
            rules,
            network,
            registry: Vec::new(),
            first_seats: NodeSet::first(seats),
            holders,
        }
    }

    /// One key is on the first list, and gives way to the other at main height 1.
    pub fn replace_key(&mut self, old: Node, new: Node) {
        self.first_seats = self.first_seats.with(old).without(new);
        self.network.signers = self.first_seats.iter().map(|node| self.key(node)).collect();
        self.registry = vec![(old, KeyAction::Remove), (new, KeyAction::Add)];
    }

    /// A key that never has a seat.
    pub fn outsider(&self) -> Node {
        self.holders.len() as Node - 1
    }

    pub fn key(&self, node: Node) -> PublicKey {
        self.holders[usize::from(node)].0
    }

    /// The node's number in `keys`.
    pub fn key_number(&self, node: Node) -> Node {
        self.holders[usize::from(node)].1
    }

    pub fn node(&self, key: &PublicKey) -> Option<Node> {
        self.holders.iter().position(|holder| holder.0 == *key).map(|node| node as Node)
    }

    /// The signer list after a block with this reference.
    pub fn seats(&self, reference: u32) -> NodeSet {
        let changes = self.registry.iter().filter(|_| reference > 0);
        changes.fold(self.first_seats, |seats, &(node, action)| {
            if action == KeyAction::Add { seats.with(node) } else { seats.without(node) }
        })
    }

    pub fn genesis(&self) -> Link {
        Link::genesis(&self.network)
    }

    pub fn judge<'a>(&'a self, parent: &'a Link) -> Judge<'a> {
        Judge { network: &self.network, rules: self.rules, parent }
    }

    /// The main tip while the spine block of this height is made. Its reference is twice its height.
    pub fn main_tip(&self, height: u32) -> u32 {
        2 * height + self.network.params.depth
    }

    pub fn seed(&self, height: u32) -> Seed {
        let half = label("seed", height).0;
        Seed(std::array::from_fn(|index| half[index % 32]))
    }

    pub fn main_block(&self, height: u32) -> MainBlock {
        let (hash, merkle_root) = (label("main", height), label("root", height));
        let registry = self.registry.iter().filter(|_| height == 1);
        MainBlock {
            checkpoint: Checkpoint {
                height,
                hash,
                difficulty: u128::from(height) << 60,
                merkle_root,
            },
            seed: self.seed(height),
            registry: registry.map(|&(node, action)| (self.key(node), action)).collect(),
        }
    }

    /// The one snapshot, of main height 1.
    pub fn snapshot(&self) -> Manifest {
        with_own_id(Manifest {
            id: 0,
            file_hash: label("file", 0),
            chunk_hashes: vec![label("chunk", 0)],
            height: 1,
            spine_height: 0,
            chain_type: 0,
            expiry: self.network.genesis_time + 2_592_000,
            genesis: Some(self.network.main_genesis),
        })
    }

    /// What an honest producer records between these references.
    pub fn payload(&self, height: u32, parent_reference: u32, reference: u32) -> Payload {
        let is_first = parent_reference == 0 && reference > 0;
        let change = |&(node, action)| KeyChange {
            main_height: 1,
            key: self.key(node),
            action,
            spine_height: height,
        };
        let mut key_changes: Vec<_> =
            self.registry.iter().filter(|_| is_first).map(change).collect();
        key_changes.sort_by_key(|change| change.key);
        let manifests = is_first.then(|| Manifest { spine_height: height, ..self.snapshot() });
        let checkpoint = self.main_block(reference).checkpoint;
        Payload { checkpoint, key_changes, manifests: manifests.into_iter().collect() }
    }

    pub fn producer(&self, parent: &Link, round: u32) -> Node {
        let key = parent.producer(&self.seed(parent.reference), round);
        key.and_then(|key| self.node(&key)).expect("a test network has seats")
    }

    /// The first round whose blocks are late.
    pub fn late_round(&self) -> u32 {
        let params = self.network.params;
        params.round_at(i64::from(params.period * params.fallback_periods))
    }

    /// A moment at which the round's producer may propose, under any rules.
    pub fn moment(&self, parent: &Link, round: u32) -> Seconds {
        let params = self.network.params;
        parent.timestamp + params.round_start(round) + i64::from(params.lock_wait)
    }

    /// A true candidate. Variant 1 refers to the main block before the deepest that it could.
    pub fn candidate(
        &self,
        parent: &Link,
        timestamp: Seconds,
        producer: Node,
        variant: u8,
    ) -> Candidate {
        let height = parent.height + 1;
        let payload = self.payload(height, parent.reference, 2 * height - u32::from(variant));
        self.judge(parent).compose(
            timestamp,
            self.key(producer),
            self.seed(parent.reference),
            payload,
        )
    }

    /// That of the round's own producer.
    pub fn of_round(&self, parent: &Link, round: u32, variant: u8) -> Candidate {
        self.candidate(parent, self.moment(parent, round), self.producer(parent, round), variant)
    }

    /// The candidate with another payload or timestamp, and a header to match.
    pub fn edit(
        &self,
        parent: &Link,
        mut candidate: Candidate,
        edit: impl FnOnce(&mut Candidate),
    ) -> Candidate {
        edit(&mut candidate);
        let Candidate { header, payload, .. } = candidate;
        self.judge(parent).compose(header.timestamp, header.producer, header.seed, payload)
    }

    pub fn spoil(&self, parent: &Link, candidate: Candidate, flaw: Flaw) -> Candidate {
        let (wrong, params, height) = (label("wrong", 0), self.network.params, candidate.height);
        let manifest = Manifest { spine_height: height, ..self.snapshot() };
        let mut spoiled =
            self.edit(parent, candidate, |Candidate { header, payload, .. }| match flaw {
                Flaw::TooSoon => {
                    header.timestamp =
                        parent.timestamp + i64::from(params.period - params.tolerance) - 1
                }
                Flaw::Stale => header.timestamp -= i64::from(params.collection_window) + 1,
                Flaw::Checkpoint => payload.checkpoint.hash = wrong,
                Flaw::MerkleRoot => payload.checkpoint.merkle_root = wrong,
                Flaw::Shallow => {
                    payload.checkpoint = self.main_block(payload.checkpoint.height + 1).checkpoint
                }
                Flaw::KeyChange => payload.key_changes.push(KeyChange {
                    main_height: payload.checkpoint.height,
                    key: self.key(self.outsider()),
                    action: KeyAction::Add,
                    spine_height: height,
                }),
                Flaw::Manifest => {
                    payload.manifests =
                        vec![with_own_id(Manifest { chunk_hashes: vec![wrong], ..manifest })]
                }
                Flaw::ForeignManifest => {
                    payload.manifests =
                        vec![with_own_id(Manifest { genesis: Some(wrong), ..manifest })]
                }
                _ => {}
            });
        match flaw {
            Flaw::Parent => spoiled.header.previous = wrong,
            Flaw::PayloadHash => spoiled.header.payload_hash = wrong,
            Flaw::Totals => spoiled.header.totals.0[8] = 1,
            Flaw::Difficulty => spoiled.difficulty += 1,
            _ => {}
        }
        spoiled
    }

    pub fn sign(&self, node: Node, message: &[u8], spelling: Spelling) -> Signature {
        self.keys.sign(self.key_number(node), message, spelling)
    }

    pub fn message(&self, phase: Phase, round: u32, candidate: &Candidate) -> Vec<u8> {
        let Candidate { height, header, .. } = *candidate;
        Ballot { phase, height, round, header }.message(self.network.main_genesis)
    }

    pub fn vote(&self, node: Node, phase: Phase, round: u32, candidate: &Candidate) -> Vote {
        let signature = self.sign(node, &self.message(phase, round, candidate), Spelling::Plain);
        Vote { phase, round, digest: candidate.header.digest(), signature }
    }

    /// In the form that the rules use.
    pub fn proposal(
        &self,
        round: u32,
        candidate: &Candidate,
        certificate: Option<Certificate>,
    ) -> Message {
        let (producer, candidate) = (self.node(&candidate.header.producer), candidate.clone());
        match producer.filter(|_| !self.rules.locking) {
            Some(node) => Message::Propose {
                signature: self.vote(node, Phase::Cosign, 0, &candidate).signature,
                candidate,
            },
            None => Message::Offer { round, candidate, certificate },
        }
    }

    pub fn signatures(
        &self,
        phase: Phase,
        round: u32,
        candidate: &Candidate,
        signers: NodeSet,
    ) -> Signatures {
        let message = self.message(phase, round, candidate);
        let entry = |node| (self.key(node), self.sign(node, &message, Spelling::Plain));
        Signatures(signers.iter().map(entry).collect())
    }

    /// The candidate's producer, and the first other seats of the parent's list.
    pub fn quorum(&self, parent: &Link, candidate: &Candidate, count: usize) -> NodeSet {
        let producer = self.node(&candidate.header.producer);
        let others = parent
            .seats
            .iter()
            .filter_map(|key| self.node(key))
            .filter(|&node| Some(node) != producer);
        producer.into_iter().chain(others).take(count).collect()
    }

    pub fn block(&self, parent: &Link, candidate: Candidate, count: usize) -> Block {
        let signatures =
            self.signatures(Phase::Cosign, 0, &candidate, self.quorum(parent, &candidate, count));
        Block { candidate, signatures }
    }

    pub fn certified(
        &self,
        phase: Phase,
        round: u32,
        candidate: &Candidate,
        signers: NodeSet,
    ) -> Certified {
        let signatures = self.signatures(phase, round, candidate, signers);
        Certified { candidate: candidate.clone(), certificate: Certificate { round, signatures } }
    }
}

pub fn with_own_id(manifest: Manifest) -> Manifest {
    Manifest { id: manifest.derived_id(), ..manifest }
}
