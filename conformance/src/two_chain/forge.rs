//! Blocks and certificates of a chain of four validators. Rounds count from its common block.

use std::{ops::Deref, sync::Arc};

use quorate_adapter::two_chain::SchemeName;
use quorate_core::{
    bytes::{Bytes, Hash},
    two_chain::{
        Block, BlockId, Chain, Claim, Domains, Equivocation, Extension, Header, Message, Name, Qc,
        Rules, SignedVote, Statement, Tc, Timeout, Vote,
    },
};
use quorate_harness::two_chain::{Bounds, Keys, Roles, Testnet, name};
use quorate_spec::Node;

use super::keys::TestKeys;

#[derive(Clone)]
pub(crate) struct Forge(pub(crate) Testnet<TestKeys>);

impl Deref for Forge {
    type Target = Testnet<TestKeys>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Forge {
    /// With VIZ's parameters.
    pub(crate) fn new(keys: TestKeys, rules: Rules) -> Self {
        let bounds = Bounds { nodes: 4, byzantine: 0, unstick_gap: 60, ..Bounds::default() };
        Self(Testnet::new(keys, bounds, rules, Roles::default()))
    }

    /// An embedder's chain, with Ed25519 keys, its own domains and slots of two seconds.
    pub(crate) fn foreign(&self) -> Self {
        let keys = TestKeys { scheme: SchemeName::Ed25519, ..self.keys };
        Self::new(keys, self.rules).with_chain(|chain| {
            chain.id = Hash([0xc4; 32]);
            chain.domains = Domains {
                vote: "ledger/vote".into(),
                timeout: "ledger/timeout".into(),
                bound_timeout: "ledger/bound-timeout".into(),
            };
            // The common block stays one slot after the anchor.
            (chain.slot_seconds, chain.anchor_time) = (2, chain.anchor_time - 1);
        })
    }

    pub(crate) fn with_chain(&self, change: impl FnOnce(&mut Chain)) -> Self {
        let mut changed = self.clone();
        change(Arc::make_mut(&mut changed.0.chain));
        changed
    }

    pub(crate) fn own_chain(&self) -> Chain {
        Chain::clone(&self.chain)
    }

    pub(crate) fn claim(&self, block: &Block) -> Claim {
        Claim { round: self.chain.round_of(block.header().timestamp), block: block.id() }
    }

    pub(crate) fn qc_by(&self, Claim { round, block }: Claim, signers: &[Node]) -> Qc {
        let signature = |&node| (name(node), self.sign(node, Statement::Vote { round, block }));
        Qc {
            height: block.height(),
            block,
            round,
            signatures: signers.iter().map(signature).collect(),
        }
    }

    /// Each signer with its claim. As in a QC, a signer need not be a validator.
    pub(crate) fn tc_by(&self, round: u32, claims: &[(Node, Claim)]) -> Tc {
        let (round, bound) = (self.absolute(round), !self.rules.unbound_timeouts);
        let vote = |&(node, claim): &(Node, Claim)| {
            let claim = if bound { claim } else { Claim { block: BlockId::ZERO, ..claim } };
            (name(node), claim, self.sign(node, Statement::Timeout { round, claim, bound }))
        };
        Tc { round, bound, votes: claims.iter().map(vote).collect() }
    }

    pub(crate) fn carrying(
        &self,
        round: u32,
        parent: &Block,
        qc: Option<Qc>,
        tc: Option<Tc>,
    ) -> Arc<Block> {
        let extensions = qc.map(Extension::Qc).into_iter().chain(tc.map(Extension::Tc));
        self.block(round, parent.id(), extensions.collect(), 0)
    }

    /// The block with its header changed, and signed again by that round's leader.
    pub(crate) fn edited(&self, block: &Block, change: impl FnOnce(&mut Header)) -> Arc<Block> {
        let mut header = block.header().clone();
        change(&mut header);
        let header = header.normalised();
        let signature = self.keys.sign_digest(self.node(header.producer), &header.digest());
        Arc::new(Block::new(header, signature, block.payload().clone()))
    }

    /// A block that differs only in its payload root.
    pub(crate) fn twin(&self, block: &Block, variant: u8) -> Arc<Block> {
        self.edited(block, |header| header.payload_root.0 = [variant; 20])
    }

    pub(crate) fn equivocation(
        &self,
        node: Node,
        round: u32,
        blocks: [BlockId; 2],
    ) -> Equivocation {
        let half = |block: BlockId| {
            let signature = self.sign(node, Statement::Vote { round, block });
            SignedVote { height: block.height(), block, signature }
        };
        Equivocation { voter: name(node), round, votes: blocks.map(half) }
    }

    pub(crate) fn vote_for(&self, node: Node, Claim { round, block }: Claim) -> Vote {
        let signature = self.sign(node, Statement::Vote { round, block });
        Vote { height: block.height(), block, round, voter: name(node), signature }
    }
}

/// Each vote and timeout in a message, alone or in a certificate, with its signer.
pub(crate) fn statements(message: &Message) -> Vec<(Name, Statement, &Bytes)> {
    fn of_qc(qc: &Qc) -> impl Iterator<Item = (Name, Statement, &Bytes)> {
        let vote = Statement::Vote { round: qc.round, block: qc.block };
        qc.signatures.iter().map(move |(voter, signature)| (*voter, vote, signature))
    }
    fn of_tc(Tc { round, bound, votes }: &Tc) -> impl Iterator<Item = (Name, Statement, &Bytes)> {
        let timeout =
            |claim: &Claim| Statement::Timeout { round: *round, claim: *claim, bound: *bound };
        votes.iter().map(move |(voter, claim, signature)| (*voter, timeout(claim), signature))
    }
    match message {
        &Message::Vote(Vote { round, block, voter, ref signature, .. }) => {
            vec![(voter, Statement::Vote { round, block }, signature)]
        }
        &Message::Timeout(Timeout { round, bound, claim, voter, ref signature }) => {
            vec![(voter, Statement::Timeout { round, claim, bound }, signature)]
        }
        Message::Qc(qc) => of_qc(qc).collect(),
        Message::Blocks(blocks) => {
            let headers = blocks.iter().map(|block| block.header());
            headers
                .flat_map(|one| {
                    one.qc().into_iter().flat_map(of_qc).chain(one.tcs().flat_map(of_tc))
                })
                .collect()
        }
        Message::Request { .. } => Vec::new(),
    }
}

/// The id of no real block.
pub(crate) fn made_up_id(height: u32) -> BlockId {
    let mut id = BlockId([0xab; 20]);
    id.0[..4].copy_from_slice(&height.to_be_bytes());
    id
}

/// Well formed, and not valid.
pub(crate) fn spoil(signature: &mut Bytes) {
    signature.0[20] ^= 1;
}

/// The other valid form of a secp256k1 signature.
pub(crate) fn respell(signature: &mut Bytes) {
    signature.0[0] -= 4;
}

/// What anyone can do to a block.
pub(crate) fn with_signature(block: &Block, change: impl FnOnce(&mut Bytes)) -> Arc<Block> {
    let mut signature = block.signature().clone();
    change(&mut signature);
    Arc::new(Block::new(block.header().clone(), signature, block.payload().clone()))
}
