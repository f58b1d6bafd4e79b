//! What the parties send and conclude, as symbols.
#![allow(missing_docs)]

use serde::{Deserialize, Serialize};

use crate::Node;

pub type Height = u64;
pub type Time = i64;

/// A time that was left out. Real ones start at 0.
pub const NO_TIME: Time = -1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Block {
    pub height: Height,
    /// The hash is not that of the chain's block at this height.
    pub fake: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Anchor,
    /// With a light block that proves it.
    Strong,
    /// With one that does not.
    FalseProof,
    /// An Anchor that has a light block.
    StrayProof,
    /// An Anchor with a field that is too long.
    Oversized,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Section {
    pub form: Form,
    pub block: Block,
    /// A number past the last host's is a stranger's.
    pub originator: Option<Node>,
    /// The originator's.
    pub time: Time,
    /// It has the valid signature of the originator that it names.
    pub signed: bool,
}

impl Block {
    pub fn real(height: Height) -> Self {
        Self { height, fake: false }
    }
}

impl Section {
    /// `Anchor`: what an honest host signs.
    pub fn anchor(host: Node, height: Height, time: Time) -> Self {
        let block = Block::real(height);
        Self { form: Form::Anchor, block, originator: Some(host), time, signed: true }
    }

    /// The same with another hash.
    pub fn faked(self) -> Self {
        Self { block: Block { fake: true, ..self.block }, ..self }
    }

    /// The same without a valid signature.
    pub fn unsigned(self) -> Self {
        Self { signed: false, ..self }
    }

    pub fn in_form(self, form: Form) -> Self {
        Self { form, ..self }
    }
}

/// What a nonce owes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Turn {
    Outside,
    Periodic,
    Forced,
    StrongOnly,
}

/// What a request comes to on arrival. The ninth class, `DEFERRED_FAIL`, comes later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    ValidOmit,
    ValidAnchor,
    ValidLazyAnchor,
    ValidStrong,
    ValidStale,
    DisputeOriginator,
    DisputeCarrier,
    Invalid(Reason),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    BadFraming,
    AnchorMissing,
    StrongRequired,
    ProofInvalid,
    StaleOrigin,
}

impl Class {
    pub fn is_dispute(self) -> bool {
        matches!(self, Self::DisputeOriginator | Self::DisputeCarrier)
    }
}

/// How a dispute ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Originator,
    Carrier,
    Unfounded,
    Unproven,
}
