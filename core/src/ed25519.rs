//! Ed25519 keys and signatures, and the trait through which machines verify them.

use alloc::{collections::BTreeMap, sync::Arc};

use ed25519_dalek::{Verifier as _, VerifyingKey};

use crate::bytes::byte_array;

byte_array! {
    /// A compressed Ed25519 public key. It is also the holder's network identity.
    PublicKey, 32
}

byte_array! {
    /// An Ed25519 signature.
    Signature, 64
}

/// Which signatures count. Libraries disagree on crafted input, so each rule set names its rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Strictness {
    /// The cofactorless equation, with S below the group order and R compared as bytes.
    Cofactorless,
    /// The same, and neither the key nor R may be of small order.
    Strict,
}

/// What a key's 32 bytes turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyQuality {
    /// Not a point of the curve.
    Invalid,
    /// A point of small order: anyone can sign for it.
    Weak,
    /// A usable key.
    Sound,
}

/// Signature verification: [`Dalek`] in production, a symbolic one in the model checker.
pub trait Verifier {
    /// Classifies a public key.
    fn key_quality(&self, key: &PublicKey) -> KeyQuality;

    /// Whether `signature` is the key's signature of `message`.
    fn verify(
        &self,
        rule: Strictness,
        key: &PublicKey,
        message: &[u8],
        signature: &Signature,
    ) -> bool;
}

/// Verification by ed25519-dalek, one signature at a time: its batch check accepts some
/// signatures that its single check refuses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dalek;

impl Verifier for Dalek {
    fn key_quality(&self, key: &PublicKey) -> KeyQuality {
        match VerifyingKey::from_bytes(&key.0) {
            Err(_) => KeyQuality::Invalid,
            Ok(key) if key.is_weak() => KeyQuality::Weak,
            Ok(_) => KeyQuality::Sound,
        }
    }

    fn verify(
        &self,
        rule: Strictness,
        key: &PublicKey,
        message: &[u8],
        signature: &Signature,
    ) -> bool {
        VerifyingKey::from_bytes(&key.0).is_ok_and(|key| is_valid(rule, &key, message, signature))
    }
}

fn is_valid(rule: Strictness, key: &VerifyingKey, message: &[u8], signature: &Signature) -> bool {
    let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
    match rule {
        Strictness::Cofactorless => key.verify(message, &signature).is_ok(),
        Strictness::Strict => key.verify_strict(message, &signature).is_ok(),
    }
}

/// [`Dalek`] with a validator set's keys unpacked beforehand, which saves a tenth of each check.
/// It gives the same answers, for other keys too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Prepared(Arc<BTreeMap<PublicKey, VerifyingKey>>);

impl FromIterator<PublicKey> for Prepared {
    fn from_iter<I: IntoIterator<Item = PublicKey>>(keys: I) -> Self {
        let unpack = |key: PublicKey| Some((key, VerifyingKey::from_bytes(&key.0).ok()?));
        Self(Arc::new(keys.into_iter().filter_map(unpack).collect()))
    }
}

impl Verifier for Prepared {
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
        match self.0.get(key) {
            Some(key) => is_valid(rule, key, message, signature),
            None => Dalek.verify(rule, key, message, signature),
        }
    }
}
