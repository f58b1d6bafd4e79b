//! The keys of a test network: symbolic ones for searches, real ones for vectors.

use std::{fmt::Debug, hash::Hash as StdHash};

use curve25519_dalek::{EdwardsPoint, Scalar, traits::Identity};
use ed25519_dalek::{
    SigningKey,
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
pub trait Keys: Verifier + Copy + Debug + Eq + StdHash {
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
}

impl Keys for RealKeys {
    fn public_key(&self, node: Node) -> PublicKey {
        PublicKey(SigningKey::from_bytes(&self.seed(node).0).verifying_key().to_bytes())
    }

    fn sign(&self, node: Node, message: &[u8], spelling: Spelling) -> Signature {
        let seed = self.seed(node).0;
        let public = SigningKey::from_bytes(&seed).verifying_key();
        let mut secret = ExpandedSecretKey::from(&seed);
        secret.hash_prefix[0] ^= u8::from(spelling == Spelling::Other);
        let mut signature = raw_sign::<Sha512>(&secret, message, &public).to_bytes();
        match spelling {
            Spelling::Plain | Spelling::Other => {}
            // The signature whose nonce is zero, which no library will make.
            Spelling::Weak => {
                let challenge =
                    Sha512::digest([&Self::identity(), public.as_bytes(), message].concat());
                let s = Scalar::from_bytes_mod_order_wide(&challenge.into()) * secret.scalar;
                signature[..32].copy_from_slice(&Self::identity());
                signature[32..].copy_from_slice(s.as_bytes());
            }
            Spelling::Broken => signature[32] ^= 1,
        }
        Signature(signature)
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
