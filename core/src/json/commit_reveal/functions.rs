use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    bytes::{Bytes, Hash},
    commit_reveal::{Message, Opening, Pick, Rotation, RotationError, Rules, outcome},
};

/// A pure function with its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "function", content = "input", rename_all = "snake_case", deny_unknown_fields)]
pub enum Function {
    /// CR-1. Gives `bytes`.
    EncodeMessage { message: Message },
    /// CR-1. Gives `message`.
    DecodeMessage { bytes: Bytes },
    /// CR-2. Gives `bytes`.
    Commitment { opening: Opening },
    /// CR-3. Gives `bytes`.
    Outcome { secrets: [Hash; 2] },
    /// CR-7. Gives `valid`.
    CheckReveal { opening: Opening, commitment: Hash },
    /// CR-12 and CR-13. Gives `partner`, or `rejected`.
    Partner {
        hosts: u32,
        shift: u32,
        host: u32,
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        cycle: u64,
    },
    /// CR-14. Gives `age` and `checker`, or `rejected`.
    Pick {
        hosts: u32,
        host: u32,
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        inferences: u64,
        value: Hash,
    },
}

/// What a function gives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Answer {
    Bytes {
        bytes: Bytes,
    },
    /// `null` if the bytes are refused.
    Message {
        message: Option<Message>,
    },
    Valid {
        valid: bool,
    },
    Partner {
        partner: u32,
    },
    Pick(Pick),
    Rejected {
        rejected: RotationError,
    },
}

impl Function {
    /// Calls it.
    pub fn call(&self, rules: Rules) -> Answer {
        let bytes = |bytes: &[u8]| Answer::Bytes { bytes: Bytes(bytes.into()) };
        let rejected = |rejected| Answer::Rejected { rejected };
        match *self {
            Self::EncodeMessage { message } => bytes(&message.encode()),
            Self::DecodeMessage { ref bytes } => {
                Answer::Message { message: Message::decode(&bytes.0) }
            }
            Self::Commitment { opening } => bytes(&opening.commitment(rules).0),
            Self::Outcome { secrets: [one, other] } => bytes(&outcome(one, other).0),
            Self::CheckReveal { opening, commitment } => {
                Answer::Valid { valid: opening.opens(rules, commitment) }
            }
            Self::Partner { hosts, shift, host, cycle } => Rotation::new(rules, hosts, shift)
                .and_then(|rotation| rotation.partner(host, cycle))
                .map_or_else(rejected, |partner| Answer::Partner { partner }),
            // A pick does not depend on the shift, and 1 suits any number of hosts.
            Self::Pick { hosts, host, inferences, value } => Rotation::new(rules, hosts, 1)
                .and_then(|rotation| rotation.pick(host, inferences, value))
                .map_or_else(rejected, Answer::Pick),
        }
    }
}
