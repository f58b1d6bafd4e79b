//! A 2-chain validator's work for each block, beside the signature operations that this needs: to
//! verify the header and each other validator's vote once, and to sign its own vote.

use std::{hint::black_box, sync::Arc};

use k256::ecdsa::{self, signature::Signer};
use quorate_core::{
    Machine,
    bytes::{Bytes, Hash},
    two_chain::*,
};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::{best_of, report};

const BLOCKS: u32 = 12;
const START: u32 = 1_800_000_000;

/// A key, with the library's own operations on it.
trait Key {
    const NAME: &str;
    type Scheme: Scheme;

    fn scheme(chain: &Chain) -> Self::Scheme;
    fn new(seed: [u8; 32]) -> Self;
    fn public(&self) -> Bytes;
    fn signature(&self, digest: &Hash) -> Bytes;
    fn made(&self, digest: &Hash, signature: &[u8]) -> bool;
}

impl Key for ed25519_dalek::SigningKey {
    const NAME: &str = "Ed25519";
    type Scheme = Ed25519Keys;

    fn scheme(chain: &Chain) -> Ed25519Keys {
        Ed25519Keys::of(chain)
    }

    fn new(seed: [u8; 32]) -> Self {
        Self::from_bytes(&seed)
    }

    fn public(&self) -> Bytes {
        Bytes(self.verifying_key().to_bytes().into())
    }

    fn signature(&self, digest: &Hash) -> Bytes {
        Bytes(self.sign(&digest.0).to_bytes().into())
    }

    fn made(&self, digest: &Hash, signature: &[u8]) -> bool {
        signature.try_into().is_ok_and(|one| self.verify_strict(&digest.0, &one).is_ok())
    }
}

impl Key for ecdsa::SigningKey {
    const NAME: &str = "secp256k1";
    type Scheme = Secp256k1;

    fn scheme(_: &Chain) -> Secp256k1 {
        Secp256k1
    }

    fn new(seed: [u8; 32]) -> Self {
        Self::from_slice(&seed).expect("the seed is a scalar")
    }

    fn public(&self) -> Bytes {
        Bytes(self.verifying_key().to_sec1_point(true).as_bytes().into())
    }

    fn signature(&self, digest: &Hash) -> Bytes {
        let mut nonces = ChaCha8Rng::seed_from_u64(0);
        loop {
            let Ok((signature, id)) =
                self.sign_prehash_recoverable_with_rng(&mut nonces, &digest.0);
            if Secp256k1::is_canonical(&signature.to_bytes()) {
                return Bytes([&[31 + id.to_byte()], &signature.to_bytes()[..]].concat());
            }
        }
    }

    fn made(&self, digest: &Hash, signature: &[u8]) -> bool {
        let id = ecdsa::RecoveryId::from_byte(signature[0] - 31).expect("it was made above");
        let signature = ecdsa::Signature::from_slice(&signature[1..]).expect("it was made above");
        let signer = ecdsa::VerifyingKey::recover_from_prehash(&digest.0, &signature, id);
        signer.is_ok_and(|signer| signer == *self.verifying_key())
    }
}

pub fn run() {
    for count in [21, 210] {
        measure::<ed25519_dalek::SigningKey>(count);
        measure::<ecdsa::SigningKey>(count);
    }
}

/// What the last validator, which leads none of these rounds, hears in one of them.
struct Round {
    now: u64,
    frames: Vec<Vec<u8>>,
    /// Each with the index of its signer.
    signatures: Vec<(usize, Hash, Bytes)>,
}

fn rounds<K: Key>(chain: &Chain, keys: &[K]) -> Vec<Round> {
    let (mut previous, mut qc) = (chain.genesis(&K::scheme(chain)).id(), None);
    let round = |round: u32| {
        let (payload, timestamp) = (Payload::new(vec![0; 256]), chain.start_of(round));
        let extensions = Vec::from_iter(qc.take().map(Extension::Qc));
        let header = Header {
            previous,
            timestamp,
            producer: chain.leader(round),
            payload_root: payload.root,
            extensions,
        };
        let (leader, digest) = (round as usize, header.digest());
        let mut signatures = vec![(leader, digest, keys[leader].signature(&digest))];
        let block = Arc::new(Block::new(header, signatures[0].2.clone(), payload.bytes));
        let (height, id) = (block.id().height(), block.id());
        let digest = Statement::Vote { round, block: id }.digest(chain);
        let mut frames = vec![Message::Blocks(vec![block]).to_bytes()];
        let mut votes = Vec::new();
        for (index, key) in keys[..keys.len() - 1].iter().enumerate() {
            let (voter, signature) = (chain.validators[index].name, key.signature(&digest));
            signatures.push((index, digest, signature.clone()));
            votes.push((voter, signature.clone()));
            frames.push(
                Message::Vote(Vote { height, block: id, round, voter, signature }).to_bytes(),
            );
        }
        votes.sort();
        (previous, qc) = (id, Some(Qc { height, block: id, round, signatures: votes }));
        Round { now: u64::from(timestamp) * 1_000, frames, signatures }
    };
    (2..2 + BLOCKS).map(round).collect()
}

fn measure<K: Key>(count: u8) {
    let keys: Vec<_> = (1..=count).map(|byte| K::new([byte; 32])).collect();
    let validator = |(key, index): (&K, u8)| Validator {
        name: Name::new(&format!("v{index}")).expect("the name is short"),
        key: key.public(),
    };
    let chain = Arc::new(Chain::new(
        Hash([1; 32]),
        keys.iter().zip(0..).map(validator).collect(),
        START,
        1,
    ));
    let (rounds, own) = (rounds(&chain, &keys), &keys[keys.len() - 1]);
    let setup = Setup::new(Arc::clone(&chain), chain.validators.last().map(|last| last.name));
    let scheme = K::scheme(&chain);
    let start =
        || Node::new(setup.clone(), K::scheme(&chain), Record::default(), chain.genesis(&scheme));

    const TURNS: u32 = 15;
    let mut fresh: Vec<_> = (0..TURNS).map(|_| start().expect("the chain is sound")).collect();
    let mut whole = || {
        let mut node = fresh.pop().expect("there is one for each turn");
        for Round { now, frames, .. } in &rounds {
            for frame in frames {
                let message = Message::from_bytes(frame, &scheme).expect("it was encoded above");
                give(&mut node, own, *now, Input::Message { from: 0, message });
            }
        }
        assert_eq!(node.last_final().id().height(), BLOCKS);
    };
    let mut bare = || {
        for Round { signatures, .. } in &rounds {
            assert!(
                signatures.iter().all(|(signer, digest, one)| keys[*signer].made(digest, &one.0))
            );
            black_box(own.signature(&signatures[1].1));
        }
    };
    let [whole, bare] =
        best_of(TURNS, [&mut whole, &mut bare]).map(|all| all * 1e6 / f64::from(BLOCKS));
    report(
        &format!("a block at {count} validators, {}", K::NAME),
        format!("{whole:.0} µs, its signatures {bare:.0}: {:.2} times", whole / bare),
        "within 1.15 times",
        whole <= 1.15 * bare,
    );
}

fn give<K: Key>(node: &mut Node<K::Scheme>, own: &K, now: u64, input: Input) {
    for output in node.step(now, input) {
        match output {
            Output::Approve(block) => {
                give(node, own, now, Input::Approved { block: block.id(), approved: true })
            }
            Output::Persist(_) => give(node, own, now, Input::Persisted { durable: true }),
            Output::Sign { signing, digest } => {
                give(node, own, now, Input::Signed { signing, signature: own.signature(&digest) })
            }
            Output::Broadcast(message) => drop(black_box(message.to_bytes())),
            _ => {}
        }
    }
}
