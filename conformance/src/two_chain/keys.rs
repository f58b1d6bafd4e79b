//! Real keys for the test chain. They are public knowledge, and good only for tests.

use k256::ecdsa::SigningKey;
use quorate_adapter::two_chain::{SchemeName, sign_with_entropy};
use quorate_core::{
    bytes::{Bytes, Hash},
    two_chain::{Scheme, Secp256k1},
};
use quorate_harness::{Keys as _, RealKeys, Spelling, two_chain::Keys};
use quorate_spec::Node;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TestKeys {
    pub(crate) seed: u64,
    pub(crate) scheme: SchemeName,
}

impl TestKeys {
    pub(crate) fn secp256k1(seed: u64) -> Self {
        Self { seed, scheme: SchemeName::Secp256k1 }
    }

    fn secret(&self, node: Node) -> SigningKey {
        let secret = SigningKey::from_slice(&RealKeys(self.seed).seed(node).0);
        secret.expect("a hash is all but never beyond the group's order")
    }

    /// Valid ECDSA signatures of one digest, each with another nonce, and not all canonical.
    pub(super) fn attempts(&self, node: Node, digest: Hash) -> impl Iterator<Item = Vec<u8>> {
        let (secret, mut nonces) = (self.secret(node), ChaCha8Rng::seed_from_u64(self.seed));
        std::iter::repeat_with(move || {
            let mut entropy = [0; 32];
            nonces.fill_bytes(&mut entropy);
            sign_with_entropy(&secret, &digest, &entropy)
        })
    }
}

impl Keys for TestKeys {
    fn key(&self, node: Node) -> Bytes {
        Bytes(match self.scheme {
            SchemeName::Secp256k1 => {
                self.secret(node).verifying_key().to_sec1_point(true).as_bytes().into()
            }
            SchemeName::Ed25519 => RealKeys(self.seed).public_key(node).0.into(),
        })
    }

    fn sign_digest(&self, node: Node, digest: &Hash) -> Bytes {
        Bytes(match self.scheme {
            SchemeName::Secp256k1 => self
                .attempts(node, *digest)
                .find(|signature| Secp256k1::is_canonical(&signature[1..]))
                .expect("the attempts never end"),
            SchemeName::Ed25519 => {
                RealKeys(self.seed).sign(node, &digest.0, Spelling::Plain).0.into()
            }
        })
    }
}

impl Scheme for TestKeys {
    fn signature_length(&self) -> usize {
        self.scheme.signature_length()
    }

    fn verify(&self, key: &[u8], digest: &Hash, signature: &[u8]) -> bool {
        self.scheme.verify(key, digest, signature)
    }

    fn is_as_signed(&self, signature: &[u8]) -> bool {
        self.scheme.is_as_signed(signature)
    }
}
