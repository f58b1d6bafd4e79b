//! The one test network: its blocks, sessions and messages by number.

use quorate_core::{
    bytes::Hash,
    ed25519::Signature,
    signature_session::{
        BlockId, Call, Cancellation, Config, Input, Opening, SessionId, Setup, Shard, Validator,
        Zerostate,
        wire::{overlay_id, signing_buffer},
    },
};
use quorate_spec::{
    Node,
    signature_session::{Candidate, Committee, Settings},
};
use sha2::{Digest, Sha256};

use crate::{Keys, Spelling, SymbolicKeys};

fn hash(label: u8, seqno: u32, candidate: Candidate) -> Hash {
    let digest = Sha256::new().chain_update([label, candidate]).chain_update(seqno.to_le_bytes());
    Hash(digest.finalize().into())
}

pub fn zerostate() -> Zerostate {
    Zerostate { root_hash: hash(0, 0, 0), file_hash: hash(1, 0, 0) }
}

/// A master block. The first byte of its root hash is the candidate's number.
pub fn block(seqno: u32, candidate: Candidate) -> BlockId {
    let mut root_hash = hash(2, seqno, candidate);
    root_hash.0[0] = candidate;
    BlockId { shard: Shard::MASTERCHAIN, seqno, root_hash, file_hash: hash(3, seqno, candidate) }
}

pub fn candidate_of(block: &BlockId) -> Candidate {
    block.root_hash.0[0]
}

/// The two numbers differ, so that a node that confuses them is caught.
pub fn session_id(session: u8) -> SessionId {
    SessionId { catchain_seqno: session.into(), switch_round: 100 + u32::from(session) }
}

pub fn overlay(session: u8) -> Hash {
    overlay_id(&zerostate(), Shard::MASTERCHAIN, session.into())
}

pub fn call(session: u8, seqno: u32, candidate: Candidate) -> Call {
    Call { session: session_id(session), block: block(seqno, candidate) }
}

/// Node 0 has the first weight, node 1 the second, and so on.
pub fn validators(keys: &impl Keys, weights: &[u64]) -> Vec<Validator> {
    let validator =
        |(&weight, node)| Validator { public_key: keys.public_key(node), weight, adnl_addr: None };
    weights.iter().zip(0..).map(validator).collect()
}

pub fn opening(keys: &impl Keys, session: u8, first_seqno: u32, weights: &[u64]) -> Opening {
    let validators = validators(keys, weights);
    Opening { shard: Shard::MASTERCHAIN, session: session_id(session), first_seqno, validators }
}

/// With the first seqno and the members that the settings give the session.
pub fn opening_of(keys: &impl Keys, settings: &Settings, session: u8) -> Opening {
    let all = opening(keys, session, settings.first_height(session).into(), &settings.weights);
    let members = settings.members(session).iter().map(|node| all.validators[usize::from(node)]);
    Opening { validators: members.collect(), ..all }
}

pub fn cancellation(seqno: u32, session: Option<u8>) -> Cancellation {
    Cancellation { shard: Shard::MASTERCHAIN, seqno, session: session.map(session_id) }
}

/// The default pacing, with the settings' window, retention and permits.
pub fn config(settings: &Settings) -> Config {
    let [permits, cache_slots, keep] =
        [settings.permits, settings.cache_slots, settings.keep].map(u32::from);
    Config { permits, cache_slots, keep, ..Config::default() }
}

pub(super) fn setup(committee: &Committee, node: Node) -> Setup {
    let (public_key, config) = (SymbolicKeys.public_key(node), config(&committee.settings));
    Setup { public_key, zerostate: zerostate(), config, rules: committee.rules }
}

/// What a host gives its node at every start.
pub(super) fn openings(settings: &Settings) -> impl Iterator<Item = Input> {
    settings.session_range().map(|one| Input::Open(opening_of(&SymbolicKeys, settings, one)))
}

pub fn signature(keys: &impl Keys, signer: Node, block: &BlockId, spelling: Spelling) -> Signature {
    keys.sign(signer, &signing_buffer(block), spelling)
}
