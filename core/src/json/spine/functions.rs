use alloc::vec::Vec;

use schemars::JsonSchema;
use serde::Serialize;

use super::{KernelRecord, KernelRequest};
use crate::{
    bytes::{Bytes, Hash},
    ed25519::{Dalek, PublicKey},
    spine::{
        Ballot, Header, KeyChange, Manifest, Message, Params, Payload, Refusal, Rules, Seed,
        Signatures, block_hash, draw, plain_data,
    },
};

plain_data! {
    /// A pure function with its arguments.
    #[serde(tag = "function", content = "input", rename_all = "snake_case")]
    #[allow(clippy::large_enum_variant)]
    pub enum Function {
        /// SP-1. Gives `bytes`.
        EncodeHeader { header: Header },
        /// SP-2. Gives `bytes`.
        BlockHash { header: Header, signatures: Signatures },
        /// SP-3. Gives `bytes`.
        EncodeKeyChange { key_change: KeyChange },
        /// SP-4. Gives `bytes`, with the id that the content has in place of the one given.
        EncodeManifest { manifest: Manifest },
        /// SP-5. Gives `hash` and `length`.
        PayloadHash { payload: Payload },
        /// SP-6. Gives `params`.
        Preset { name: alloc::string::String },
        /// SP-7 and SP-8. Gives `full` and `fallback`.
        Bars { params: Params, seats: u32 },
        /// SP-10. Gives `number`, the producer's index.
        Draw { seed: Seed, round: u32, seats: u32 },
        /// SP-11. Gives `number`.
        Round { params: Params, gap: u32 },
        /// SP-12. Gives `number`.
        Reference { params: Params, parent_reference: u32, main_tip: u32 },
        /// SP-26. Gives `bytes`.
        BallotMessage { ballot: Ballot, main_genesis: Hash },
        /// SP-26. Gives `message`.
        DecodeMessage { bytes: Bytes },
        /// SP-20. Gives `number`, of signers, or `rejected` and `entry`.
        CountSignatures { header: Header, field: Bytes, signers: Vec<PublicKey> },
        /// SP-16 and SP-18. Gives `signs` and `record`.
        Decide { record: KernelRecord, request: KernelRequest },
    }
}

/// What a function gives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[allow(clippy::large_enum_variant)]
pub enum Answer {
    Bytes { bytes: Bytes },
    Payload { hash: Hash, length: u32 },
    Params { params: Option<Params> },
    Bars { full: usize, fallback: usize },
    Number { number: Option<usize> },
    Message { message: Option<Message> },
    Rejected { rejected: Refusal, entry: Option<usize> },
    Decision { signs: bool, record: KernelRecord },
}

impl Function {
    /// Calls it.
    pub fn call(&self, rules: Rules) -> Answer {
        let bytes = |bytes| Answer::Bytes { bytes: Bytes(bytes) };
        let number = |number: u32| Answer::Number { number: Some(number as usize) };
        match self {
            Self::EncodeHeader { header } => bytes(header.encode()),
            Self::BlockHash { header, signatures } => {
                bytes(block_hash(rules, header, signatures).0.into())
            }
            Self::EncodeKeyChange { key_change } => bytes(key_change.encode()),
            Self::EncodeManifest { manifest } => {
                bytes(Manifest { id: manifest.derived_id(), ..manifest.clone() }.encode())
            }
            Self::PayloadHash { payload } => {
                let (hash, length) = payload.summary();
                Answer::Payload { hash, length: length as u32 }
            }
            Self::Preset { name } => {
                let preset = Params::PRESETS.into_iter().find(|(known, _)| known == name);
                Answer::Params { params: preset.map(|(_, params)| params) }
            }
            Self::Bars { params, seats } => Answer::Bars {
                full: params.full_bar(rules, *seats as usize),
                fallback: params.fallback_bar(rules, *seats as usize),
            },
            Self::Draw { seed, round, seats } => {
                Answer::Number { number: draw(seed, *round, *seats as usize) }
            }
            Self::Round { params, gap } => number(params.round_at((*gap).into())),
            Self::Reference { params, parent_reference, main_tip } => {
                number(params.reference(*parent_reference, *main_tip))
            }
            Self::BallotMessage { ballot, main_genesis } => bytes(ballot.message(*main_genesis)),
            Self::DecodeMessage { bytes } => Answer::Message { message: Message::decode(&bytes.0) },
            Self::Decide { record, request } => {
                let after = record.decide(*request);
                Answer::Decision { signs: after.is_ok(), record: after.unwrap_or(*record) }
            }
            Self::CountSignatures { header, field, signers } => {
                let mut seats = signers.clone();
                seats.sort_unstable();
                let count = |field: Signatures| field.count(&seats, &header.encode(), &Dalek);
                match Signatures::decode(&field.0).map(count) {
                    None => Answer::Rejected { rejected: Refusal::Malformed, entry: None },
                    Some(Ok(count)) => Answer::Number { number: Some(count) },
                    Some(Err(bad)) => {
                        Answer::Rejected { rejected: bad.reason, entry: Some(bad.index) }
                    }
                }
            }
        }
    }
}
