use alloc::{string::String, vec::Vec};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    bytes::{Bytes, Hash},
    height_sync::{
        Block, BlockRef, Config, Confirmation, Directive, Evidence, Header, Output, Request, Row,
        Section,
    },
};

/// A host or a courier at its start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeConfig {
    /// The session.
    pub config: Config,
    /// A host's secp256k1 secret, or `null` for the courier.
    pub secret: Option<Hash>,
    /// Its clock, in Unix milliseconds.
    #[serde(with = "crate::decimal")]
    #[schemars(schema_with = "crate::decimal::schema")]
    pub now_ms: Millis,
}

/// Something that happens to a node, or that it is asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Input {
    /// Time passes, and each timer fires at its own deadline.
    Advance { ms: u32 },
    /// A host's oracle learns these blocks. It announces the last, and the rest can be looked up.
    Oracle { blocks: Vec<Block> },
    /// A host's oracle cannot be read, until the next `oracle`.
    FeedDown,
    /// A host gets a request.
    Request(Request),
    /// A host learns of a directive that went to another, with its trigger as the nonce.
    Directive { directive: Directive },
    /// A host gets the seed call.
    Seed,
    /// The courier sends a nonce.
    Send {
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        nonce: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        directive: Option<Directive>,
    },
    /// The courier's request has been served.
    Response {
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        nonce: u64,
        section: Option<Section>,
    },
    /// The courier's seed call has been answered.
    Seeded { slot: usize, section: Section },
    /// Asks whether a height is strictly confirmed.
    Confirmation {
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        height: u64,
    },
    /// Asks for the highest confirmed block.
    ConfirmedBlock,
    /// Asks for the highest verified light block.
    Proven,
    /// Asks for a peer's audit rows.
    Audit { peer: String },
    /// Asks a host for its light block.
    LightBlock {
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        height: u64,
    },
    /// Asks the courier for its observed height.
    ObservedHeight,
    /// Asks the courier for evidence.
    Evidence {
        originator: String,
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        height: u64,
    },
}

/// The answer to the input of the same name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Reply {
    Confirmation {
        state: Confirmation,
    },
    ConfirmedBlock {
        block: Option<BlockRef>,
    },
    Proven {
        header: Option<Header>,
    },
    Audit {
        rows: Vec<Row>,
    },
    LightBlock {
        bytes: Option<Bytes>,
    },
    /// It is 0 if there is none.
    ObservedHeight {
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        height: u64,
    },
    Evidence {
        evidence: Option<Evidence>,
    },
}

/// Something that a node is seen to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum Seen {
    Output(Output),
    Reply(Reply),
}
