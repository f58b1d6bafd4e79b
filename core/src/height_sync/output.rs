use serde::{Deserialize, Serialize};

use super::{Classified, DirectiveError, Draft, Section};
use crate::{Millis, bytes::Hash, reasons::reasons};

/// What a host answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Prompt {
    /// The request with this nonce.
    Request(u64),
    /// The seed call.
    Seed,
}

/// What a host or a courier asks of its driver, or reports to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json", derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Output {
    /// A host has judged a request. A deferred check that fails judges it a second time.
    Classified {
        /// That of the request.
        #[serde(with = "crate::decimal")]
        #[cfg_attr(feature = "json", schemars(schema_with = "crate::decimal::schema"))]
        nonce: u64,
        /// The judgement.
        #[serde(flatten)]
        result: Classified,
    },
    /// A host's oracle contradicts this claim. Keep it, and the request as the user signed it.
    Dispute {
        /// The section as it came.
        claim: Section,
    },
    /// The same as upstream's code finds it, which only logs it.
    Mismatch {
        /// The section as it came.
        claim: Section,
    },
    /// Put this on the response. It is the Omit if there is no section.
    Respond {
        /// What is answered.
        #[serde(skip, default = "seed")]
        to: Prompt,
        /// The host's signed tip.
        section: Option<Section>,
    },
    /// The host owed an Anchor, and has no tip or could not sign.
    OracleMiss {
        /// Whether a directive or the force flag demanded it.
        forced: bool,
    },
    /// The seed call is turned off.
    NoSeed,
    /// A directive changes nothing, and why.
    DirectiveRefused {
        /// Why.
        reason: DirectiveError,
    },
    /// The user has been silent past the deadline.
    ReadyToSettle,
    /// The courier's request goes to this slot, with this section.
    Request {
        /// The host's index in the configuration's slots.
        slot: usize,
        /// `None` is an Omit.
        section: Option<Section>,
    },
    /// The courier has not cached a response's section.
    Dropped {
        /// Why.
        reason: Dropped,
    },
    /// The courier must send this slot a request, if only an empty one, to keep the session open.
    HeartbeatDue {
        /// The host's index in the configuration's slots.
        slot: usize,
    },
    /// Sign the digest with the host's key, and give both back in `Signed`.
    #[serde(skip)]
    Sign {
        /// What to sign.
        digest: Hash,
        /// To be handed back.
        draft: Draft,
    },
    /// Give the host this block of its oracle, or `NoBlock`.
    #[serde(skip)]
    LookUp {
        /// Of the main chain.
        height: u64,
    },
    /// Send `Tick` at this time, in place of any earlier such request.
    #[serde(skip)]
    WakeAt(Millis),
}

fn seed() -> Prompt {
    Prompt::Seed
}

reasons! {
    /// Why a courier drops a section.
    pub enum Dropped {
        /// it cannot be read, or a field is too long
        BadFraming,
        /// it is not signed by the originator that it names
        OriginSigInvalid,
        /// its originator is no host of the session, or there is no room for another stranger
        UnknownOriginator,
        /// its time is missing or in the future, or its two times differ
        BadTime,
        /// its light block proves nothing
        StrongProofInvalid,
    }
}
