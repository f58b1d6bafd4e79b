//! Real CometBFT light blocks of a test chain.

use ed25519_dalek::{Signer, SigningKey};
use quorate_core::{bytes::Hash, height_sync::light_block::LightBlock};
use tendermint::{
    PublicKey, Signature, Time, Vote,
    block::{self, Commit, CommitSig, Header, header::Version, signed_header::SignedHeader},
    validator::{Info, Set},
    vote::Type,
};

use crate::RealKeys;

/// The time of the block before the first, and the seconds between blocks.
const GENESIS: i64 = 1_790_000_000;
const BLOCK_TIME: i64 = 5;

/// What a validator did in the round that a commit records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ballot {
    For,
    Nil,
    Absent,
}

/// A validator set with its secret keys.
#[derive(Clone, Debug)]
pub struct Validators {
    set: Set,
    /// In the set's order.
    keys: Vec<SigningKey>,
}

fn public_key(key: &SigningKey) -> PublicKey {
    PublicKey::from_raw_ed25519(key.verifying_key().as_bytes()).expect("it has 32 bytes")
}

impl Validators {
    pub fn new(keys: RealKeys, powers: &[u32]) -> Self {
        let key = |node| SigningKey::from_bytes(&keys.seed(node).0);
        let mut keys: Vec<_> = (0..=u8::MAX).rev().take(powers.len()).map(key).collect();
        let members =
            keys.iter().zip(powers).map(|(key, &power)| Info::new(public_key(key), power.into()));
        let set = Set::without_proposer(members.collect());
        keys.sort_by_key(|key| {
            set.validators.iter().position(|one| one.pub_key == public_key(key))
        });
        Self { set, keys }
    }

    /// What a header and a pin name the set by.
    pub fn hash(&self) -> Hash {
        Hash(self.set.hash().as_bytes().try_into().expect("it is a SHA-256"))
    }

    pub fn header(&self, chain_id: &str, height: u64) -> Header {
        let (validators_hash, seconds) =
            (self.set.hash(), (height % (1 << 30)) as i64 * BLOCK_TIME);
        let parent = block::Id { hash: validators_hash, part_set_header: Default::default() };
        Header {
            version: Version { block: 11, app: 0 },
            chain_id: chain_id.parse().expect("test chains have plain names"),
            height: height.try_into().expect("it is below 2^63"),
            time: Time::from_unix_timestamp(GENESIS + seconds, 250_000_000)
                .expect("it is in range"),
            last_block_id: (height > 1).then_some(parent),
            last_commit_hash: None,
            data_hash: None,
            validators_hash,
            next_validators_hash: validators_hash,
            consensus_hash: validators_hash,
            app_hash: Default::default(),
            last_results_hash: None,
            evidence_hash: None,
            proposer_address: self.set.validators[0].address,
        }
    }

    /// The header with a commit of these ballots, one for each validator from the strongest.
    pub fn commit(&self, header: Header, ballots: &[Ballot]) -> LightBlock {
        let hash = header.hash();
        let part_set_header = block::parts::Header::new(1, hash).expect("one part has a hash");
        let (block_id, timestamp) = (block::Id { hash, part_set_header }, header.time);
        let cast = |((key, member), &ballot): ((&SigningKey, &Info), &Ballot)| {
            let validator_address = member.address;
            let vote = Vote {
                vote_type: Type::Precommit,
                height: header.height,
                round: 0_u8.into(),
                block_id: (ballot == Ballot::For).then_some(block_id),
                timestamp: Some(timestamp),
                validator_address,
                // It is not signed.
                validator_index: 0_u32.try_into().expect("0 is an index"),
                signature: None,
                extension: Vec::new(),
                extension_signature: None,
            };
            let signed = key.sign(&vote.into_signable_vec(header.chain_id.clone()));
            let signature = Signature::new(signed.to_bytes()).expect("it has 64 bytes");
            match ballot {
                Ballot::For => {
                    CommitSig::BlockIdFlagCommit { validator_address, timestamp, signature }
                }
                Ballot::Nil => {
                    CommitSig::BlockIdFlagNil { validator_address, timestamp, signature }
                }
                Ballot::Absent => CommitSig::BlockIdFlagAbsent,
            }
        };
        let signatures =
            self.keys.iter().zip(&self.set.validators).zip(ballots).map(cast).collect();
        let commit = Commit { height: header.height, round: 0_u8.into(), block_id, signatures };
        let signed_header = SignedHeader::new(header, commit).expect("the heights are equal");
        LightBlock { signed_header, validators: self.set.clone(), unusual_chain_id: None }
    }
}
