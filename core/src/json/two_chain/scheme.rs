use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    bytes::Hash,
    two_chain::{Ed25519, Scheme, Secp256k1},
};

/// A signature scheme that is chosen at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SchemeName {
    /// Recoverable ECDSA, with compressed keys.
    Secp256k1,
    /// Strict Ed25519, with the digest as the message.
    Ed25519,
}

impl SchemeName {
    fn scheme(self) -> &'static dyn Scheme {
        match self {
            Self::Secp256k1 => &Secp256k1,
            Self::Ed25519 => &Ed25519,
        }
    }
}

impl Scheme for SchemeName {
    fn signature_length(&self) -> usize {
        self.scheme().signature_length()
    }

    fn verify(&self, key: &[u8], digest: &Hash, signature: &[u8]) -> bool {
        self.scheme().verify(key, digest, signature)
    }

    fn is_key(&self, key: &[u8]) -> bool {
        self.scheme().is_key(key)
    }

    fn is_as_signed(&self, signature: &[u8]) -> bool {
        self.scheme().is_as_signed(signature)
    }
}
