//! Stands in for a hardware or remote signer. No secret leaves this module.

use ed25519_dalek::{Signer as _, SigningKey};
use quorate_core::bytes::{Bytes, Hash};
use sha2::{Digest, Sha256};

pub struct Signer(SigningKey);

impl Signer {
    /// Anyone can derive this key, which keeps runs repeatable. A real one must be random.
    pub fn for_demo(name: &str) -> Self {
        Self(SigningKey::from_bytes(&Sha256::digest(name).into()))
    }

    pub fn public_key(&self) -> Bytes {
        Bytes(self.0.verifying_key().to_bytes().to_vec())
    }

    pub fn sign(&self, digest: &Hash) -> Bytes {
        Bytes(self.0.sign(&digest.0).to_bytes().to_vec())
    }
}
