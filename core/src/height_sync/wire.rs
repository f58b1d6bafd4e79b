//! The protobuf of sections and envelopes.

use alloc::{string::String, vec::Vec};

use prost::Message;
use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::Section;
use crate::bytes::Bytes;

/// Bytes or fields that make no section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the framing is bad")]
pub struct BadFraming;

/// By their numbers on the wire. The last number is ours.
const PROOF_TYPES: [&str; 3] = ["", Section::ANCHOR, Section::STRONG];

#[derive(Message)]
struct SectionProto {
    #[prost(int32, tag = "1")]
    proof_type: i32,
    #[prost(int64, tag = "2")]
    height: i64,
    #[prost(string, tag = "3")]
    hash: String,
    #[prost(int64, tag = "4")]
    sent_ms: i64,
    #[prost(bool, tag = "5")]
    response: bool,
    #[prost(string, tag = "6")]
    originator: String,
    #[prost(int64, tag = "7")]
    origin_ms: i64,
    #[prost(bytes = "vec", tag = "8")]
    signature: Vec<u8>,
    #[prost(bytes = "vec", tag = "9")]
    light_block: Vec<u8>,
    #[prost(int64, tag = "10")]
    tip_age_ms: i64,
}

impl From<Section> for SectionProto {
    fn from(section: Section) -> Self {
        let number = PROOF_TYPES.iter().position(|name| *name == section.proof_type);
        Self {
            proof_type: number.unwrap_or(0) as i32,
            height: section.height,
            hash: section.hash,
            sent_ms: section.sent_ms,
            response: section.response,
            originator: section.originator,
            origin_ms: section.origin_ms,
            signature: section.signature.0,
            light_block: section.light_block.0,
            tip_age_ms: section.tip_age_ms,
        }
    }
}

impl From<SectionProto> for Section {
    fn from(proto: SectionProto) -> Self {
        let name = usize::try_from(proto.proof_type).ok().and_then(|at| PROOF_TYPES.get(at));
        Self {
            proof_type: name.copied().unwrap_or_default().into(),
            height: proto.height,
            hash: proto.hash,
            sent_ms: proto.sent_ms,
            response: proto.response,
            originator: proto.originator,
            origin_ms: proto.origin_ms,
            signature: Bytes(proto.signature),
            light_block: Bytes(proto.light_block),
            tip_age_ms: proto.tip_age_ms,
        }
    }
}

impl Section {
    /// HS-2.
    pub fn encode(self) -> Vec<u8> {
        SectionProto::from(self).encode_to_vec()
    }

    /// HS-2.
    pub fn decode(bytes: &[u8]) -> Result<Self, BadFraming> {
        SectionProto::decode(bytes).map(Self::from).map_err(|_| BadFraming)
    }
}

#[derive(Message)]
struct EnvelopeProto {
    #[prost(int32, tag = "1")]
    schema_version: i32,
    #[prost(message, optional, tag = "2")]
    section: Option<SectionProto>,
    #[prost(bytes = "vec", tag = "3")]
    body: Vec<u8>,
}

/// A request or a response (HS-5).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Envelope {
    /// `None` is an Omit.
    pub section: Option<Section>,
    /// The application's JSON.
    pub body: Bytes,
}

impl Envelope {
    /// The protobuf. An Omit may also be sent as its bare body.
    pub fn encode(self) -> Vec<u8> {
        let section = self.section.map(SectionProto::from);
        EnvelopeProto { schema_version: 1, section, body: self.body.0 }.encode_to_vec()
    }

    /// Reads the protobuf, or a bare body.
    pub fn decode(bytes: &[u8]) -> Result<Self, BadFraming> {
        let trimmed = bytes.trim_ascii();
        if trimmed.starts_with(b"{") {
            let body = Bytes(trimmed.into());
            return if is_old_envelope(trimmed) {
                Err(BadFraming)
            } else {
                Ok(Self { section: None, body })
            };
        }
        // Untrimmed, since a protobuf may end in a byte that looks like white space.
        let proto = EnvelopeProto::decode(bytes).ok().filter(|proto| !proto.body.is_empty());
        let EnvelopeProto { section, body, .. } = proto.ok_or(BadFraming)?;
        Ok(Self { section: section.map(Section::from), body: Bytes(body) })
    }
}

/// An earlier version wrapped the body in JSON, under `message`.
fn is_old_envelope(json: &[u8]) -> bool {
    let keys = serde_json::from_slice::<alloc::collections::BTreeMap<String, IgnoredAny>>(json);
    keys.is_ok_and(|keys| keys.contains_key("message"))
}
