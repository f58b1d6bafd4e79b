//! The keys and the main chain of a test session: symbolic for searches, real for vectors.

use std::collections::BTreeMap;

use quorate_adapter::height_sync::Secret;
use quorate_core::{
    bytes::{Bytes, Hash},
    height_sync::{BlockRef, Crypto, Header, ProofError, Real},
};
use quorate_spec::Node;

use super::{Ballot, Validators};
use crate::RealKeys;

pub const CHAIN_ID: &str = "quorate-test";
const SYMBOLIC_SET: Hash = Hash([1; 32]);

/// Checks what the [`Keys`] of the same kind make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verifier {
    Symbolic,
    Real,
}

#[derive(Clone, Debug)]
pub enum Keys {
    /// A signature is its signer and its digest. A block's hash and its proof are its height.
    Symbolic,
    Real(RealKeys, Box<Validators>),
    /// Another network's, as far as a log has shown them.
    Learned(Learned),
}

#[derive(Clone, Debug, Default)]
pub struct Learned {
    pub(super) hashes: BTreeMap<u64, Bytes>,
    /// Valid ones, by signer and digest.
    pub(super) signatures: BTreeMap<(Node, Hash), Bytes>,
}

impl Keys {
    pub fn real(seed: u64) -> Self {
        Self::Real(RealKeys(seed), Validators::new(RealKeys(seed), &[10]).into())
    }

    pub(super) fn verifier(&self) -> Verifier {
        if matches!(self, Self::Symbolic) { Verifier::Symbolic } else { Verifier::Real }
    }

    /// A host's secp256k1 secret.
    pub fn secret(&self, host: Node) -> Option<Hash> {
        if let Self::Real(keys, _) = self { Some(keys.seed(host)) } else { None }
    }

    fn signer(&self, host: Node) -> Option<Secret> {
        self.secret(host).map(|secret| Secret::new(&secret).expect("nearly every hash is a key"))
    }

    pub fn address(&self, host: Node) -> String {
        self.signer(host).map_or_else(|| symbolic_address(host), |signer| signer.address())
    }

    pub fn sign(&self, host: Node, digest: &Hash) -> Bytes {
        if let Self::Learned(learned) = self
            && let Some(signature) = learned.signatures.get(&(host, *digest))
        {
            return signature.clone();
        }
        let symbolic = || Bytes([&[host], digest.0.as_slice()].concat());
        self.signer(host).map_or_else(symbolic, |signer| signer.sign(digest))
    }

    pub fn validators_hash(&self) -> Hash {
        if let Self::Real(_, validators) = self { validators.hash() } else { SYMBOLIC_SET }
    }

    /// The hash of the main chain's block.
    pub fn hash(&self, height: u64) -> Bytes {
        Bytes(match self {
            Self::Symbolic => height.to_be_bytes().into(),
            Self::Learned(learned) => learned.hashes.get(&height).cloned().unwrap_or_default().0,
            Self::Real(_, validators) => {
                validators.header(CHAIN_ID, height).hash().as_bytes().into()
            }
        })
    }

    pub fn light_block(&self, height: u64) -> Bytes {
        let Self::Real(_, validators) = self else { return self.hash(height) };
        Bytes(validators.commit(validators.header(CHAIN_ID, height), &[Ballot::For]).encode())
    }
}

fn symbolic_address(host: Node) -> String {
    format!("host{host}")
}

impl Crypto for Verifier {
    fn recover(&self, digest: &Hash, signature: &[u8]) -> Option<String> {
        if *self == Self::Real {
            return Real.recover(digest, signature);
        }
        let (&host, signed) = signature.split_first()?;
        (signed == digest.0).then(|| symbolic_address(host))
    }

    fn light_block(
        &self,
        bytes: &[u8],
        admit: &dyn Fn(&Header) -> Result<(), ProofError>,
    ) -> Result<Header, ProofError> {
        if *self == Self::Real {
            return Real.light_block(bytes, admit);
        }
        let height = u64::from_be_bytes(bytes.try_into().map_err(|_| ProofError::Undecodable)?);
        let block = BlockRef { height, hash: Bytes(bytes.into()) };
        let header =
            Header { chain_id: CHAIN_ID.into(), block, time_ms: 0, validators_hash: SYMBOLIC_SET };
        admit(&header).map(|()| header)
    }
}
