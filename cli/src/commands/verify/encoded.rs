//! Bytes that people hold as hex or as base64.

use base64::{
    DecodeError, Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use serde::{Deserialize, Deserializer, de::Error};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// In the standard or the URL-safe alphabet, with or without padding.
pub fn base64(text: &str) -> Result<Vec<u8>, DecodeError> {
    BASE64.decode(text.replace('-', "+").replace('_', "/"))
}

/// A public key of any scheme.
pub struct Key(pub Vec<u8>);

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        let text = text.trim();
        // Mistyped hex is often valid base64, but not of a key's length.
        const_hex::decode(text).map(Self).or_else(|cause| match base64(text) {
            Ok(bytes) if matches!(bytes.len(), 32 | 33) => Ok(Self(bytes)),
            _ => Err(D::Error::custom(format!("not a key in base64, and not hex: {cause}"))),
        })
    }
}

/// An Ed25519 key or an ADNL address.
pub struct Key32(pub [u8; 32]);

impl<'de> Deserialize<'de> for Key32 {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Key(bytes) = Key::deserialize(from)?;
        let wrong_length = |_| D::Error::invalid_length(bytes.len(), &"32 bytes in hex or base64");
        bytes.as_slice().try_into().map(Self).map_err(wrong_length)
    }
}
