//! The secret key of a validator that signs for itself.

use ed25519_dalek::Signer;
use k256::ecdsa::SigningKey;
use quorate_core::{
    bytes::{Bytes, Hash},
    json::{Error, two_chain::SchemeName},
    two_chain::Secp256k1,
};

/// A secret key of either scheme.
#[derive(Clone, Debug)]
pub enum Secret {
    /// A scalar.
    Secp256k1(SigningKey),
    /// A seed (RFC 8032).
    Ed25519(Box<ed25519_dalek::SigningKey>),
}

impl Secret {
    /// Refuses a secp256k1 scalar of 0, or past the curve's order.
    pub fn new(scheme: SchemeName, secret: &Hash) -> Result<Self, Error> {
        match scheme {
            SchemeName::Secp256k1 => SigningKey::from_slice(&secret.0)
                .map(Self::Secp256k1)
                .map_err(|_| Error::new("the secret is no secp256k1 key")),
            SchemeName::Ed25519 => {
                Ok(Self::Ed25519(ed25519_dalek::SigningKey::from_bytes(&secret.0).into()))
            }
        }
    }

    /// The same digest always gets the same signature, in the form that TC-6 requires.
    pub fn sign(&self, digest: &Hash) -> Bytes {
        Bytes(match self {
            Self::Secp256k1(key) => (0_u64..)
                .map(|attempt| sign_with_entropy(key, digest, &attempt.to_le_bytes()))
                .find(|signature| Secp256k1::is_canonical(&signature[1..]))
                .expect("about half of all attempts are canonical"),
            Self::Ed25519(key) => key.sign(&digest.0).to_bytes().into(),
        })
    }
}

/// A valid ECDSA signature with VIZ's header byte. Whether it is canonical depends on the entropy.
pub fn sign_with_entropy(key: &SigningKey, digest: &Hash, entropy: &[u8]) -> Vec<u8> {
    let sign = ecdsa::hazmat::sign_prehashed_rfc6979::<k256::Secp256k1, sha2::Sha256>;
    let (signature, recovery) = sign(key.as_nonzero_scalar(), &digest.0, entropy);
    [&[31 + recovery.to_byte()], &signature.to_bytes()[..]].concat()
}
