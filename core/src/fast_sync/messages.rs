//! What a joiner and the seats send each other. The format is Quorate's own, and is the serde
//! form of these types. The shell sends them as JSON.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Params, Row, Table};
use crate::{
    bytes::{Bytes, Hash},
    spine::Message,
};

/// The first byte of a frame that holds a message of the spine. No JSON begins with it.
pub const SPINE: u8 = 0;

/// A message of the spine, for a link that also carries questions and answers.
pub fn spine_frame(message: &Message) -> Vec<u8> {
    [&[SPINE][..], &message.encode()].concat()
}

/// Reads what [`spine_frame`] wrote.
pub fn spine_message_in(frame: &[u8]) -> Option<Message> {
    Message::decode(frame.strip_prefix(&[SPINE])?)
}

/// What a joiner asks a seat. Every height is of the main chain.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// The height of the seat's newest block.
    Tip,
    /// A chunk of a snapshot. A seat that lacks it stays silent.
    Chunk {
        /// The snapshot's height.
        height: u32,
        /// The chunk's place in the file.
        index: u32,
    },
    /// Some rows of a state.
    Rows {
        /// The state's height.
        height: u32,
        /// The table and key of each row.
        keys: Vec<(Table, Bytes)>,
    },
    /// A whole block.
    Body {
        /// The block's height.
        height: u32,
    },
}

impl Question {
    /// Whether a seat at this tip answers: never about a later height, or more rows than a sample has.
    pub fn is_answered(&self, params: &Params, tip: u32) -> bool {
        match self {
            Self::Tip => true,
            Self::Chunk { height, .. } | Self::Body { height } => *height <= tip,
            Self::Rows { height, keys } => {
                *height <= tip && keys.len() as u64 <= 2 * u64::from(params.sample)
            }
        }
    }
}

/// A seat's answer to the [`Question`] of the same name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The height of the seat's newest block.
    Tip(u32),
    /// A chunk of a snapshot.
    Chunk {
        /// As in the question.
        index: u32,
        /// The chunk.
        bytes: Bytes,
    },
    /// Some rows of a state.
    Rows {
        /// As in the question.
        height: u32,
        /// One for each key.
        rows: Vec<Row>,
        /// The hash of the seat's own snapshot of that height, if it has one.
        file_hash: Option<Hash>,
    },
    /// A whole block.
    Body {
        /// As in the question.
        height: u32,
        /// The block.
        bytes: Bytes,
    },
}
