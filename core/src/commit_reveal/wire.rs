use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::bytes::Hash;

/// What a message carries, with its tag. A party sends them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// What the receiver must put before its secret. Only the nonce variant has it.
    Nonce = 1,
    /// The sender's commitment.
    Commitment = 2,
    /// The sender's secret.
    Reveal = 3,
}

/// What one party tells the other (CR-1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Message {
    /// What the body is.
    pub kind: Kind,
    /// The draw's number.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub draw: u64,
    /// The nonce, commitment or secret.
    pub body: Hash,
}

impl Message {
    /// Its 41 bytes.
    pub fn encode(&self) -> Vec<u8> {
        [&[self.kind as u8][..], &self.draw.to_be_bytes(), &self.body.0].concat()
    }

    /// `None` for anything that [`Self::encode`] does not give.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (&tag, rest) = bytes.split_first()?;
        let (draw, body) = rest.split_first_chunk()?;
        let kinds = [Kind::Nonce, Kind::Commitment, Kind::Reveal];
        let kind = kinds.into_iter().find(|&kind| kind as u8 == tag)?;
        Some(Self { kind, draw: u64::from_be_bytes(*draw), body: Hash(body.try_into().ok()?) })
    }
}
