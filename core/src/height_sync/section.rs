//! The section that rides on requests and responses, and its JSON mirror.

use alloc::{format, string::String};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::BadFraming;
use crate::bytes::Bytes;

pub(super) const MAX_CHAIN_ID: usize = 50;
pub(super) const MAX_LIGHT_BLOCK: usize = 1 << 20;

/// A claim about the main chain's tip (HS-2). Its text is kept as it came, since it is signed so.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Section {
    /// [`Section::ANCHOR`] or [`Section::STRONG`].
    pub proof_type: String,
    /// H.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::signed_schema"))]
    pub height: i64,
    /// The block's hash, as hex text.
    pub hash: String,
    /// When the sender built the section.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::signed_schema"))]
    pub sent_ms: i64,
    /// Whether it is on a response.
    pub response: bool,
    /// The address of the host whose oracle saw the block.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub originator: String,
    /// When that host said so.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::signed_schema"))]
    pub origin_ms: i64,
    /// The originator's.
    #[serde(skip_serializing_if = "is_default")]
    pub signature: Bytes,
    /// A CometBFT `LightBlock`.
    #[serde(skip_serializing_if = "is_default")]
    pub light_block: Bytes,
    /// For how long the originator's oracle has been quiet. It is not signed.
    #[serde(with = "crate::decimal", skip_serializing_if = "is_default")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::signed_schema"))]
    pub tip_age_ms: i64,
}

/// Names a block of the main chain.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct BlockRef {
    /// Its height.
    #[serde(with = "crate::decimal")]
    #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
    pub height: u64,
    /// Its `BlockID.Hash`.
    pub hash: Bytes,
}

impl Section {
    /// The proof type of a signed claim.
    pub const ANCHOR: &str = "height-anchor-v1";
    /// The proof type of one that also has a light block.
    pub const STRONG: &str = "cometbft-light-block-v1";

    fn names_a_block(&self) -> bool {
        self.height > 0 && !self.hash.trim().is_empty()
    }

    /// HS-3.
    pub fn is_anchor(&self) -> bool {
        self.proof_type == Self::ANCHOR && self.names_a_block()
    }

    /// HS-3.
    pub fn is_strong(&self) -> bool {
        self.proof_type == Self::STRONG && self.names_a_block()
    }

    /// The originator's address, if it names one.
    pub fn named(&self) -> Option<&str> {
        Some(self.originator.trim()).filter(|address| !address.is_empty())
    }

    /// HS-3: the block that it names, if the hash is hex.
    pub fn block(&self) -> Option<BlockRef> {
        let text = self.hash.trim();
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
        let padding = if digits.len() % 2 == 1 { "0" } else { "" };
        // The decoder takes one prefix, so this keeps it from taking a second of the sender's.
        let hash = const_hex::decode(format!("0x{padding}{digits}")).ok()?;
        let height = self.height.try_into().ok()?;
        (!hash.is_empty()).then_some(BlockRef { height, hash: Bytes(hash) })
    }

    /// HS-4: whether no field is longer than its limit.
    pub(super) fn fits(&self) -> bool {
        self.proof_type.len() <= 32
            && self.hash.len() <= 66
            && self.originator.len() <= 90
            && self.signature.0.len() <= 65
            && self.light_block.0.len() <= MAX_LIGHT_BLOCK
    }

    /// HS-4: the block that an Anchor or a Strong section names. Anything else counts as none.
    pub(super) fn framed(&self) -> Result<Option<BlockRef>, BadFraming> {
        let stray_proof = self.is_anchor() && !self.light_block.0.is_empty();
        match self.is_anchor() || self.is_strong() {
            _ if !self.fits() || stray_proof => Err(BadFraming),
            true => self.block().map(Some).ok_or(BadFraming),
            false => Ok(None),
        }
    }

    /// The Anchor within a Strong section.
    pub(super) fn without_proof(&self) -> Self {
        Self {
            proof_type: Self::ANCHOR.into(),
            hash: self.hash.clone(),
            originator: self.originator.clone(),
            signature: self.signature.clone(),
            light_block: Bytes::default(),
            ..*self
        }
    }
}

/// A section in upstream's JSON, as a response carries it (HS-2).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mirror {
    /// It is not in the protobuf.
    #[serde(skip_serializing_if = "is_default")]
    pub chain_id: String,
    #[serde(skip_serializing_if = "is_default")]
    proof_type: String,
    #[serde(deserialize_with = "crate::decimal::deserialize", skip_serializing_if = "is_default")]
    mainnet_height: i64,
    #[serde(skip_serializing_if = "is_default")]
    mainnet_block_hash_hex: String,
    #[serde(deserialize_with = "crate::decimal::deserialize", skip_serializing_if = "is_default")]
    timestamp_unix_ms: i64,
    #[serde(skip_serializing_if = "is_default")]
    direction: String,
    #[serde(skip_serializing_if = "is_default")]
    originator_sender_id: String,
    #[serde(deserialize_with = "crate::decimal::deserialize", skip_serializing_if = "is_default")]
    originator_timestamp_unix_ms: i64,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    #[serde(skip_serializing_if = "is_default")]
    sender_signature: Bytes,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    #[serde(skip_serializing_if = "is_default")]
    light_block: Bytes,
    #[serde(deserialize_with = "crate::decimal::deserialize", skip_serializing_if = "is_default")]
    tip_stale_after_ms: i64,
}

impl Mirror {
    /// The mirror of a section.
    pub fn new(chain_id: String, section: Section) -> Self {
        Self {
            chain_id,
            proof_type: section.proof_type,
            mainnet_height: section.height,
            mainnet_block_hash_hex: section.hash,
            timestamp_unix_ms: section.sent_ms,
            direction: if section.response { "response" } else { "request" }.into(),
            originator_sender_id: section.originator,
            originator_timestamp_unix_ms: section.origin_ms,
            sender_signature: section.signature,
            light_block: section.light_block,
            tip_stale_after_ms: section.tip_age_ms,
        }
    }
}

impl From<Mirror> for Section {
    fn from(mirror: Mirror) -> Self {
        Self {
            proof_type: mirror.proof_type,
            height: mirror.mainnet_height,
            hash: mirror.mainnet_block_hash_hex,
            sent_ms: mirror.timestamp_unix_ms,
            response: mirror.direction == "response",
            originator: mirror.originator_sender_id,
            origin_ms: mirror.originator_timestamp_unix_ms,
            signature: mirror.sender_signature,
            light_block: mirror.light_block,
            tip_age_ms: mirror.tip_stale_after_ms,
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn to_base64<S: Serializer>(bytes: &Bytes, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&BASE64_STANDARD.encode(&bytes.0))
}

fn from_base64<'de, D: Deserializer<'de>>(from: D) -> Result<Bytes, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(from)?);
    bytes.map(Bytes).map_err(|cause| D::Error::custom(format!("not base64: {cause}")))
}
