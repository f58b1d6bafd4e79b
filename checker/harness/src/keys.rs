//! The keys of a test network: symbolic ones for searches, real ones for vectors.

use std::{fmt::Debug, hash::Hash as StdHash};

use curve25519_dalek::{EdwardsPoint, Scalar, constants::EIGHT_TORSION, traits::Identity};
use ed25519_dalek::{
    SigningKey, VerifyingKey,
    hazmat::{ExpandedSecretKey, raw_sign},
};
use quorate_core::{
    bytes::Hash,
    ed25519::{Dalek, KeyQuality, PublicKey, Signature, Strictness, Verifier},
};
use quorate_spec::Node;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256, Sha512};

/// The forms that a key's holder can give a signature of one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    /// The one that an honest signer makes.
    Plain,
    /// Valid too, with another nonce.
    Other,
    /// With an R of small order: valid unless verification is strict.
    Weak,
    /// Not valid.
    Broken,
}

impl Spelling {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Other, Self::Weak, Self::Broken];
}

/// Every node's key pair.
pub trait Keys: Verifier + Copy + Debug + Eq + StdHash + Send + Sync + 'static {
    fn public_key(&self, node: Node) -> PublicKey;

    fn sign(&self, node: Node, message: &[u8], spelling: Spelling) -> Signature;
}

/// Signatures that only name their signer, their message's digest and their spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolicKeys;

impl SymbolicKeys {
    pub fn owner(key: &PublicKey) -> Node {
        key.0[0]
    }
}

impl Keys for SymbolicKeys {
    fn public_key(&self, node: Node) -> PublicKey {
        PublicKey([node; 32])
    }

    fn sign(&self, node: Node, message: &[u8], spelling: Spelling) -> Signature {
        let mut signature = [node; 64];
        signature[1] = spelling as u8;
        signature[32..].copy_from_slice(&Sha256::digest(message));
        Signature(signature)
    }
}

impl Verifier for SymbolicKeys {
    fn key_quality(&self, _: &PublicKey) -> KeyQuality {
        KeyQuality::Sound
    }

    fn verify(
        &self,
        rule: Strictness,
        key: &PublicKey,
        message: &[u8],
        signature: &Signature,
    ) -> bool {
        let valid = match Spelling::ALL.get(usize::from(signature.0[1])) {
            Some(&Spelling::Weak) if rule == Strictness::Strict => None,
            Some(&Spelling::Broken) => None,
            spelling => spelling,
        };
        valid.is_some_and(|&spelling| *signature == self.sign(Self::owner(key), message, spelling))
    }
}

/// Ed25519 keys derived from a number. They are public knowledge, and good only for tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RealKeys(pub u64);

impl RealKeys {
    /// The node's secret seed.
    pub fn seed(&self, node: Node) -> Hash {
        Hash(Sha256::digest(format!("quorate test key {} {node}", self.0)).into())
    }

    /// The encoding of the neutral point: a key, or an R, of small order.
    pub fn identity() -> [u8; 32] {
        EdwardsPoint::identity().compress().0
    }

    /// A signature whose R is off by the point of order 2. Only cofactored verifiers accept it.
    pub fn sign_with_torsion(&self, node: Node, message: &[u8]) -> Signature {
        self.sign_with(node, message, Scalar::from(7_u8), EIGHT_TORSION[4])
    }

    /// The node's key plus the point of order 2: not of small order, and not in the main subgroup.
    pub fn mixed_order_key(&self, node: Node) -> PublicKey {
        PublicKey((self.key_pair(node).1.to_edwards() + EIGHT_TORSION[4]).compress().0)
    }

    fn key_pair(&self, node: Node) -> (ExpandedSecretKey, VerifyingKey) {
        let seed = self.seed(node).0;
        (ExpandedSecretKey::from(&seed), SigningKey::from_bytes(&seed).verifying_key())
    }

    /// Edge cases need a chosen R, which no signing library allows.
    fn sign_with(
        &self,
        node: Node,
        message: &[u8],
        nonce: Scalar,
        offset: EdwardsPoint,
    ) -> Signature {
        let (secret, public) = self.key_pair(node);
        let r = (EdwardsPoint::mul_base(&nonce) + offset).compress().0;
        let challenge = Sha512::digest([&r, public.as_bytes(), message].concat());
        let s = nonce + Scalar::from_bytes_mod_order_wide(&challenge.into()) * secret.scalar;
        Signature(ed25519_dalek::Signature::from_components(r, s.to_bytes()).to_bytes())
    }
}

impl Keys for RealKeys {
    fn public_key(&self, node: Node) -> PublicKey {
        PublicKey(self.key_pair(node).1.to_bytes())
    }

    fn sign(&self, node: Node, message: &[u8], spelling: Spelling) -> Signature {
        let (mut secret, public) = self.key_pair(node);
        secret.hash_prefix[0] ^= u8::from(spelling == Spelling::Other);
        let mut signature = raw_sign::<Sha512>(&secret, message, &public).to_bytes();
        signature[32] ^= u8::from(spelling == Spelling::Broken);
        match spelling {
            Spelling::Weak => self.sign_with(node, message, Scalar::ZERO, EdwardsPoint::identity()),
            _ => Signature(signature),
        }
    }
}

impl Verifier for RealKeys {
    fn key_quality(&self, key: &PublicKey) -> KeyQuality {
        Dalek.key_quality(key)
    }

    fn verify(
        &self,
        rule: Strictness,
        key: &PublicKey,
        message: &[u8],
        signature: &Signature,
    ) -> bool {
        Dalek.verify(rule, key, message, signature)
    }
}
