use alloc::collections::BTreeMap;

use ed25519_dalek::SigningKey;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    bytes::{Bytes, Hash},
    ed25519::{PublicKey, Signature},
    signature_session::{
        BlockId, Call, CallError, Cancellation, Config, OpenError, Opening, Refusal, Rules,
        SessionId, Setup, Zerostate,
    },
};

/// A node under test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeConfig {
    /// Its Ed25519 secret seed (RFC 8032).
    pub seed: Hash,
    /// Its network.
    pub zerostate: Zerostate,
    /// Its pacing and retention.
    pub config: Config,
}

impl NodeConfig {
    /// What the machine is built from.
    pub fn setup(&self, rules: Rules) -> Setup {
        let public_key = PublicKey(SigningKey::from_bytes(&self.seed.0).verifying_key().to_bytes());
        Setup { public_key, zerostate: self.zerostate, config: self.config, rules }
    }
}

/// Something that happens to a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Input {
    /// The host opens a session.
    Open(Opening),
    /// The host starts to validate a candidate.
    Validate(Call),
    /// The host cancels up to a seqno.
    Cancel(Cancellation),
    /// A request arrives.
    Request {
        /// The authenticated sender.
        from: PublicKey,
        /// With the overlay prefix.
        bytes: Bytes,
    },
    /// The node's open request to this peer, for this overlay and seqno, ends. If it has none,
    /// nothing happens.
    Response {
        /// The peer that was asked.
        from: PublicKey,
        /// The request's overlay id.
        overlay: Hash,
        /// The request's seqno.
        seqno: u32,
        /// `null` for a transport error.
        bytes: Option<Bytes>,
    },
    /// Time passes, and each timer fires at its own deadline.
    Advance {
        /// By how many milliseconds.
        ms: u32,
    },
    /// The node crashes and starts again, with storage and verification working.
    Restart {
        /// Whether a write that is being held reaches the disk first.
        write_lands: bool,
    },
    /// Sets how writes end, one that is being held included.
    Storage {
        /// From now on.
        mode: StorageMode,
    },
    /// Sets whether the background verification of cached signatures finishes.
    Verification {
        /// From now on.
        mode: VerificationMode,
    },
}

/// How writes of the durable record end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StorageMode {
    /// They succeed at once.
    Work,
    /// They do not end.
    Hold,
    /// They fail at once, and leave the disk as it was.
    Fail,
}

/// Whether background verification ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum VerificationMode {
    /// At once.
    Work,
    /// It reads the slot, and then does not end.
    Hold,
}

/// Something that a node is seen to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Output {
    /// `open` succeeded.
    Opened {
        /// The session's overlay id.
        overlay: Hash,
    },
    /// `open` failed.
    NotOpened {
        /// Why.
        reason: OpenError,
    },
    /// The node sends a request.
    Send {
        /// The peer. A vector leaves it out where the rules leave the choice free.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        to: Option<PublicKey>,
        /// With the overlay prefix.
        bytes: Bytes,
    },
    /// The node answers the request that has just arrived.
    Reply {
        /// The response.
        bytes: Bytes,
    },
    /// The node leaves that request unanswered.
    Refused {
        /// Why. A peer cannot see this, so an adapter may leave it out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<Refusal>,
    },
    /// `validate` returns signatures.
    Complete {
        /// As in the call.
        session: SessionId,
        /// As in the call.
        block: BlockId,
        /// By public key.
        signatures: BTreeMap<PublicKey, Signature>,
        /// The signers' weight.
        #[serde(with = "crate::decimal")]
        #[schemars(schema_with = "crate::decimal::schema")]
        weight: u128,
    },
    /// `validate` returns without signatures.
    Skipped(Call),
    /// `validate` fails.
    Failed {
        /// As in the call.
        session: SessionId,
        /// As in the call.
        block: BlockId,
        /// Why.
        reason: CallError,
    },
}
