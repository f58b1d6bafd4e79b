use k256::ecdsa::{RecoveryId, VerifyingKey};

use super::{Chain, Name, Refusal, Rules, Statement};
use crate::{
    bytes::{Bytes, Hash},
    ed25519::{self, KeyQuality, Strictness, Verifier},
};

/// A signature scheme. Every signature is of a 32-byte digest.
pub trait Scheme {
    /// The length of every signature.
    fn signature_length(&self) -> usize;

    /// Whether `signature` is the key's signature of the digest.
    fn verify(&self, key: &[u8], digest: &Hash, signature: &[u8]) -> bool;

    /// Whether any signature could be valid for this key.
    fn is_key(&self, _key: &[u8]) -> bool {
        true
    }

    /// Whether the signature is in the one form that signers write. It must be false for any
    /// valid signature that someone without the secret can derive from another.
    fn is_as_signed(&self, _signature: &[u8]) -> bool {
        true
    }
}

/// VIZ's recoverable ECDSA (TC-6). Keys are compressed, 33 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Secp256k1;

impl Secp256k1 {
    /// Whether r and s have the form that VIZ requires. A signer tries nonces until they do.
    pub fn is_canonical(r_and_s: &[u8]) -> bool {
        r_and_s.chunks(32).all(|half| matches!(half, [1..0x80, ..] | [0, 0x80..=0xff, ..]))
    }
}

impl Scheme for Secp256k1 {
    fn signature_length(&self) -> usize {
        65
    }

    fn is_key(&self, key: &[u8]) -> bool {
        matches!(key, [2 | 3, ..]) && VerifyingKey::from_sec1_bytes(key).is_ok()
    }

    fn verify(&self, key: &[u8], digest: &Hash, signature: &[u8]) -> bool {
        let [header @ 27..=34, r_and_s @ ..] = signature else { return false };
        let recover = || {
            let signature = k256::ecdsa::Signature::from_slice(r_and_s).ok()?;
            VerifyingKey::recover_from_prehash(
                &digest.0,
                &signature,
                RecoveryId::from_byte((header - 27) % 4)?,
            )
            .ok()
        };
        Self::is_canonical(r_and_s)
            && recover().is_some_and(|signer| signer.to_sec1_point(true).as_bytes() == key)
    }

    fn is_as_signed(&self, signature: &[u8]) -> bool {
        matches!(signature, [31..=34, ..])
    }
}

/// Strict Ed25519, with the digest as the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ed25519;

impl Scheme for Ed25519 {
    fn signature_length(&self) -> usize {
        64
    }

    fn is_key(&self, key: &[u8]) -> bool {
        let quality = |key| ed25519::Dalek.key_quality(&ed25519::PublicKey(key));
        key.try_into().is_ok_and(|key| quality(key) == KeyQuality::Sound)
    }

    fn verify(&self, key: &[u8], digest: &Hash, signature: &[u8]) -> bool {
        verify_strictly(&ed25519::Dalek, key, digest, signature)
    }
}

/// [`Ed25519`] with a chain's keys unpacked beforehand, which saves a tenth of each check.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ed25519Keys(ed25519::Prepared);

impl Ed25519Keys {
    /// For this chain's validators.
    pub fn of(chain: &Chain) -> Self {
        let keys = chain.validators.iter().filter_map(|one| one.key.0.as_slice().try_into().ok());
        Self(keys.map(ed25519::PublicKey).collect())
    }
}

impl Scheme for Ed25519Keys {
    fn signature_length(&self) -> usize {
        Ed25519.signature_length()
    }

    fn is_key(&self, key: &[u8]) -> bool {
        Ed25519.is_key(key)
    }

    fn verify(&self, key: &[u8], digest: &Hash, signature: &[u8]) -> bool {
        verify_strictly(&self.0, key, digest, signature)
    }
}

fn verify_strictly(verifier: &impl Verifier, key: &[u8], digest: &Hash, signature: &[u8]) -> bool {
    let (Ok(key), Ok(signature)) = (key.try_into(), signature.try_into()) else { return false };
    let (key, signature) = (ed25519::PublicKey(key), ed25519::Signature(signature));
    verifier.verify(Strictness::Strict, &key, &digest.0, &signature)
}

/// Everything that checking a signature needs.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    /// It has the keys and the domains.
    pub chain: &'a Chain,
    /// The rule set.
    pub rules: Rules,
    /// The chain's scheme.
    pub scheme: &'a dyn Scheme,
}

impl Judge<'_> {
    pub(super) fn verify_digest(
        &self,
        signer: Name,
        digest: &Hash,
        signature: &Bytes,
    ) -> Result<(), Refusal> {
        let key = self.chain.key(signer).ok_or(Refusal::UnknownValidator)?;
        let spelled_right = !self.rules.one_spelling || self.scheme.is_as_signed(&signature.0);
        let valid = spelled_right && self.scheme.verify(&key.0, digest, &signature.0);
        valid.then_some(()).ok_or(Refusal::BadSignature)
    }

    pub(super) fn verify(
        &self,
        signer: Name,
        statement: Statement,
        signature: &Bytes,
    ) -> Result<(), Refusal> {
        self.verify_digest(signer, &statement.digest(self.chain), signature)
    }
}
