//! The one test chain. Its rounds are counted from the common block, and node r mod N leads round r
//! unless `silent_turns` is set.

use std::{
    fmt::Debug,
    hash::Hash as StdHash,
    sync::{Arc, LazyLock},
};

use quorate_core::{
    Millis,
    bytes::{Bytes, Hash},
    two_chain::{
        Block, BlockId, Chain, Claim, Extension, Header, Judge, Name, PayloadRoot, Qc, Roots,
        Rules, Scheme, Setup, Statement, Timeout, Validator, Vote, Weight,
    },
};
use quorate_spec::{Node, NodeSet, Roles, timeouts::guards::beats, two_chain::guards};

use super::{Bounds, epochs};
use crate::SymbolicKeys;

/// A payload root that every host rejects, as it does any with this first byte.
pub const BAD_PAYLOAD: PayloadRoot = PayloadRoot([0xbd; 20]);

pub fn is_bad(block: &Block) -> bool {
    block.header().payload_root.0[0] == BAD_PAYLOAD.0[0]
}

/// Every node's key pair. As in VIZ, a signature's first byte less 4 spells it a second way.
pub trait Keys: Scheme + Copy + Debug + Eq + StdHash + Send + Sync + 'static {
    fn key(&self, node: Node) -> Bytes;

    fn sign_digest(&self, node: Node, digest: &Hash) -> Bytes;
}

const AS_SIGNED: u8 = 31;
pub(super) const RESPELLING: u8 = 4;

impl Keys for SymbolicKeys {
    fn key(&self, node: Node) -> Bytes {
        Bytes(vec![node])
    }

    fn sign_digest(&self, node: Node, digest: &Hash) -> Bytes {
        Bytes([&[AS_SIGNED, node], &digest.0[..16]].concat())
    }
}

impl Scheme for SymbolicKeys {
    fn signature_length(&self) -> usize {
        18
    }

    fn verify(&self, key: &[u8], digest: &Hash, signature: &[u8]) -> bool {
        matches!(signature, [spelling, signer, signed @ ..]
            if [AS_SIGNED, AS_SIGNED - RESPELLING].contains(spelling) && key == [*signer] && *signed == digest.0[..16])
    }

    fn is_as_signed(&self, signature: &[u8]) -> bool {
        signature.first() == Some(&AS_SIGNED)
    }
}

/// One epoch of it, under one rule set.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Testnet<K> {
    pub keys: K,
    pub bounds: Bounds,
    pub rules: Rules,
    pub roles: Roles,
    pub chain: Arc<Chain>,
    /// The child of the anchor, in round 0. Every node starts with it as final.
    pub common: Arc<Block>,
    /// How many epochs came before.
    pub(super) epoch: u32,
    /// The validators, in the chain's order, each with its weight.
    members: Vec<(Node, u128)>,
    /// By the spec's rule, so that the real code is not its own judge.
    pub(super) threshold: u128,
    /// From the first epoch's anchor to this one's.
    rounds_before: u32,
}

const ANCHOR_TIME: u32 = 1_800_000_000;

static NAMES: LazyLock<Vec<Name>> = LazyLock::new(|| {
    (0..=Node::MAX).map(|node| Name::new(&format!("v{node}")).expect("the name is short")).collect()
});

pub fn name(node: Node) -> Name {
    NAMES[usize::from(node)]
}

pub(super) fn weight_in(chain: &Chain, name: Name) -> u128 {
    chain.weights.get(&name).map_or(1, |weight| weight.0.into())
}

/// By the spec's rule.
pub(super) fn threshold_of(chain: &Chain) -> u128 {
    let weights = chain.validators.iter().map(|one| weight_in(chain, one.name));
    chain.quorum.map_or_else(|| guards::threshold(weights), u128::from)
}

impl<K: Keys> Testnet<K> {
    pub fn new(keys: K, bounds: Bounds, rules: Rules, roles: Roles) -> Self {
        let roles = if bounds.epochs > 0 { epochs::doubled(roles, bounds.nodes) } else { roles };
        let weights = bounds.weights.iter().zip(0..).map(|(&own, node)| (name(node), Weight(own)));
        let validators = bounds
            .everyone()
            .iter()
            .map(|node| Validator { name: name(node), key: keys.key(node) });
        let silent = roles.crashed.iter().next().filter(|_| bounds.silent_turns);
        let alternate =
            |down| bounds.everyone().without(down).iter().flat_map(move |one| [one, down]);
        let schedule: Vec<_> = silent.into_iter().flat_map(alternate).map(name).collect();
        let chain = Chain {
            anchor_round: 1_000 * schedule.len().max(bounds.nodes.into()) as u32 - 1,
            schedule,
            unstick_seconds: bounds.unstick_gap,
            quorum: bounds.quorum,
            weights: weights.collect(),
            changes_set: bounds.epochs > 0,
            ..Chain::viz(validators.collect(), ANCHOR_TIME, 0)
        };
        let header = Header {
            previous: BlockId([0; 20]),
            timestamp: ANCHOR_TIME + 1,
            producer: name(0),
            payload_root: PayloadRoot([0; 20]),
            extensions: Vec::new(),
        };
        let common = Arc::new(Block::new(
            header.clone(),
            keys.sign_digest(0, &header.digest()),
            Bytes::default(),
        ));
        let (unset, members) = (Arc::new(chain.clone()), Vec::new());
        Self {
            keys,
            bounds,
            rules,
            roles,
            chain: unset,
            common,
            epoch: 0,
            members,
            threshold: 0,
            rounds_before: 0,
        }
        .on(chain, 0)
    }

    pub(super) fn on(self, chain: Chain, epoch: u32) -> Self {
        let members =
            chain.validators.iter().map(|one| (self.node(one.name), weight_in(&chain, one.name)));
        Self {
            members: members.collect(),
            threshold: threshold_of(&chain),
            rounds_before: self.rounds_before + chain.anchor_round - self.chain.anchor_round,
            chain: Arc::new(chain),
            epoch,
            ..self
        }
    }

    /// The same epoch, under the rules that this node runs.
    pub(super) fn as_run_by(self: &Arc<Self>, node: Node) -> Arc<Self> {
        let old_rules = self.roles.outdated.contains(node).then(|| self.bounds.old_rules().ok()?);
        old_rules
            .flatten()
            .map_or(Arc::clone(self), |rules| Arc::new(Self { rules, ..Self::clone(self) }))
    }

    pub(super) fn members(&self) -> NodeSet {
        self.members.iter().map(|(node, _)| *node).collect()
    }

    /// The Byzantine members.
    pub(super) fn byzantine(&self) -> NodeSet {
        self.roles.byzantine & self.members()
    }

    /// That of the members among these.
    pub(super) fn weight(&self, nodes: NodeSet) -> u128 {
        self.members.iter().filter(|(node, _)| nodes.contains(*node)).map(|(_, own)| own).sum()
    }

    pub(super) fn is_quorum(&self, signers: NodeSet) -> bool {
        self.weight(signers) >= self.threshold
    }

    /// Whether these honest signers make a certificate with the Byzantine ones.
    pub(super) fn is_enough(&self, signers: NodeSet) -> bool {
        self.is_quorum(signers | self.roles.byzantine)
    }

    /// Progress is promised where a quorum is honest and running. Light Byzantine nodes may be many,
    /// and must still lead fewer than a third of the rounds.
    pub(super) fn owes_progress(&self) -> bool {
        let is_outled = 3 * self.byzantine().len() >= self.members.len();
        self.is_quorum(self.honest()) && (!is_outled || self.bounds.census().is_equal())
    }

    pub fn judge(&self) -> Judge<'_> {
        Judge { chain: &self.chain, rules: self.rules, scheme: &self.keys }
    }

    pub fn setup(&self, validator: Node) -> Setup {
        Setup {
            chain: Arc::clone(&self.chain),
            rules: self.rules,
            name: Some(name(validator)),
            roots: Roots::CheckedByHost,
            backoff_cap: self.bounds.backoff_cap,
        }
    }

    pub fn honest(&self) -> NodeSet {
        NodeSet::first(self.bounds.population()) - self.roles.byzantine - self.roles.crashed
    }

    pub fn leader(&self, round: u32) -> Node {
        let place = (self.absolute(round) % self.lap()) as usize;
        self.chain
            .schedule
            .get(place)
            .map_or_else(|| self.members[place].0, |&name| self.node(name))
    }

    /// The length of the schedule.
    pub(super) fn lap(&self) -> u32 {
        self.chain.schedule.len().max(self.members.len()) as u32
    }

    /// How many calm rounds full pace may take to finalise: every backoff once, and two laps more.
    pub(super) fn full_pace_deadline(&self) -> u32 {
        (self.bounds.backoff_cap.ilog2() + 3) * u32::from(self.bounds.nodes) + 2
    }

    /// How many may pass without finality. A node may need that long to slow down. Then come a spell
    /// of short beats, most of a spell of long ones, a trial of full pace and a whole such spell.
    pub fn deadline(&self) -> u32 {
        let ([(short, _), (long, _)], spell) = (beats(self.lap()), self.lap() + 3);
        let slow_pace = self.full_pace_deadline() + spell * (short + 2 * long);
        self.full_pace_deadline() + if self.rules.quiet_child { slow_pace } else { 0 }
    }

    /// The chain's own number for a round.
    pub fn absolute(&self, round: u32) -> u32 {
        self.chain.anchor_round - self.rounds_before + 1 + round
    }

    /// The inverse, with 0 for anything earlier than the common block.
    pub fn relative(&self, round: u32) -> u32 {
        round.saturating_sub(self.absolute(0))
    }

    pub fn start_of(&self, round: u32) -> Millis {
        Millis::from(self.chain.start_of(self.absolute(round))) * 1_000
    }

    /// By the chain's own numbers.
    pub(super) fn round_at(&self, time: Millis) -> u32 {
        self.chain.round_of((time / 1_000).try_into().unwrap_or(u32::MAX))
    }

    pub fn round_of(&self, block: &Block) -> u32 {
        self.relative(self.chain.round_of(block.header().timestamp))
    }

    pub fn node(&self, name: Name) -> Node {
        NAMES.iter().position(|known| *known == name).unwrap_or(usize::MAX) as Node
    }

    pub fn sign(&self, node: Node, statement: Statement) -> Bytes {
        self.keys.sign_digest(node, &statement.digest(&self.chain))
    }

    pub fn vote(&self, node: Node, block: &Block) -> Vote {
        let (round, block) = (self.absolute(self.round_of(block)), block.id());
        let (voter, signature) = (name(node), self.sign(node, Statement::Vote { round, block }));
        Vote { height: block.height(), block, round, voter, signature }
    }

    pub fn timeout(&self, node: Node, round: u32, claim: Claim) -> Timeout {
        let (round, bound) = (self.absolute(round), !self.rules.unbound_timeouts);
        let claim = if bound { claim } else { Claim { block: BlockId::ZERO, ..claim } };
        let (voter, signature) =
            (name(node), self.sign(node, Statement::Timeout { round, claim, bound }));
        Timeout { round, bound, claim, voter, signature }
    }

    /// What a timeout says of the block's QC.
    pub fn claim(&self, block: &Block) -> Claim {
        Claim { round: self.absolute(self.round_of(block)), block: block.id() }
    }

    /// The QC of the common block.
    pub(super) fn first_qc(&self) -> Qc {
        self.qc(&self.common, self.bounds.everyone())
    }

    pub fn qc(&self, block: &Block, signers: NodeSet) -> Qc {
        let mut signatures: Vec<_> = signers
            .iter()
            .map(|node| self.vote(node, block))
            .map(|vote| (vote.voter, vote.signature))
            .collect();
        signatures.sort();
        Qc {
            height: block.id().height(),
            block: block.id(),
            round: self.absolute(self.round_of(block)),
            signatures,
        }
    }

    /// A block signed by the round's leader. Blocks with different `variant`s are twins.
    pub fn block(
        &self,
        round: u32,
        parent: BlockId,
        extensions: Vec<Extension>,
        variant: u8,
    ) -> Arc<Block> {
        self.signed(self.header(round, parent, extensions, variant))
    }

    pub(super) fn header(
        &self,
        round: u32,
        previous: BlockId,
        mut extensions: Vec<Extension>,
        variant: u8,
    ) -> Header {
        extensions.extend(self.chain.epoch.map(Extension::Epoch));
        let (producer, timestamp) =
            (name(self.leader(round)), self.chain.start_of(self.absolute(round)));
        Header {
            previous,
            timestamp,
            producer,
            payload_root: PayloadRoot([variant; 20]),
            extensions,
        }
        .normalised()
    }

    pub(super) fn signed(&self, header: Header) -> Arc<Block> {
        let signature = self.keys.sign_digest(self.node(header.producer), &header.digest());
        Arc::new(Block::new(header, signature, Bytes::default()))
    }
}
