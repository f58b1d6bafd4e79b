//! A chain of four Ed25519 validators whose keys the tests hold. Its rounds are its timestamps.

use std::sync::Arc;

use ed25519_dalek::{Signer, SigningKey};
use quorate_core::{
    Machine, Millis,
    bytes::{Bytes, Hash},
    two_chain::*,
};

pub const ANCHOR: u32 = 100;

pub fn name(index: u8) -> Name {
    Name::new(&format!("v{index}")).unwrap()
}

pub fn validator(index: u8) -> Validator {
    let key = SigningKey::from_bytes(&[index; 32]).verifying_key().to_bytes();
    Validator { name: name(index), key: Bytes(key.into()) }
}

pub fn sign(index: u8, digest: Hash) -> Bytes {
    Bytes(SigningKey::from_bytes(&[index; 32]).sign(&digest.0).to_bytes().into())
}

pub fn chain() -> Chain {
    Chain { anchor_round: ANCHOR, ..Chain::viz((0..4).map(validator).collect(), ANCHOR, 0) }
}

pub fn judge(chain: &Chain, rules: Rules) -> Judge<'_> {
    Judge { chain, rules, scheme: &Ed25519 }
}

/// The id of no real block.
pub fn id(height: u32) -> BlockId {
    let mut id = BlockId([7; 20]);
    id.0[..4].copy_from_slice(&height.to_be_bytes());
    id
}

pub fn block(previous: BlockId, round: u32, extensions: Vec<Extension>) -> Arc<Block> {
    let leader = (round % 4) as u8;
    let payload_root = PayloadRoot([0; 20]);
    let header =
        Header { previous, timestamp: round, producer: name(leader), payload_root, extensions };
    let header = header.normalised();
    let signature = sign(leader, header.digest());
    Arc::new(Block::new(header, signature, Bytes::default()))
}

/// A child that carries its parent's QC.
pub fn child(parent: &Block, round: u32) -> Arc<Block> {
    block(parent.id(), round, vec![Extension::Qc(qc(parent))])
}

pub fn claim(block: &Block) -> Claim {
    Claim { round: block.header().timestamp, block: block.id() }
}

pub fn qc_by(Claim { round, block }: Claim, signers: &[u8]) -> Qc {
    let digest = Statement::Vote { round, block }.digest(&chain());
    let signatures = signers.iter().map(|&index| (name(index), sign(index, digest))).collect();
    Qc { height: block.height(), block, round, signatures }
}

pub fn qc(block: &Block) -> Qc {
    qc_by(claim(block), &[0, 1, 2])
}

pub fn timeout(index: u8, round: u32, claim: Claim, bound: bool) -> Timeout {
    let claim = Claim { block: if bound { claim.block } else { BlockId::ZERO }, ..claim };
    let signature = sign(index, Statement::Timeout { round, claim, bound }.digest(&chain()));
    Timeout { round, bound, claim, voter: name(index), signature }
}

/// Validator i makes the i-th claim.
pub fn tc(round: u32, claims: &[Claim], bound: bool) -> Tc {
    let timeouts =
        claims.iter().zip(0..).map(|(claim, index)| timeout(index, round, *claim, bound));
    Tc { round, bound, votes: timeouts.map(|one| (one.voter, one.claim, one.signature)).collect() }
}

/// A node that signs nothing.
pub fn observer(chain: Chain, rules: Rules, last_final: &Arc<Block>) -> Node<Ed25519> {
    let setup = Setup {
        chain: Arc::new(chain),
        rules,
        name: None,
        backoff_cap: 8,
        roots: Roots::CheckedByHost,
    };
    Node::new(setup, Ed25519, Record::default(), Arc::clone(last_final)).unwrap()
}

pub fn hear(node: &mut Node<Ed25519>, round: u32, message: Message) -> Vec<Output> {
    node.step(Millis::from(round) * 1_000, Input::Message { from: 9, message })
}

pub fn blocks(blocks: &[&Arc<Block>]) -> Message {
    Message::Blocks(blocks.iter().map(|block| Arc::clone(block)).collect())
}
