//! Signature sessions from outside.

mod functions;
mod kernel;

use alloc::{
    collections::{BTreeMap, VecDeque},
    format,
    string::String,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use functions::{Answer, Function, Weight};
pub use kernel::{KernelRecord, KernelRequest};

use super::{unsigned::is_signed_by, *};
use crate::{
    bytes::{Bytes, Hash},
    ed25519::{Dalek, PublicKey, Signature},
    signature_session::{
        self as machine, BlockId, CacheCheck, Call, CallError, Cancellation, Certificate, Config,
        Node, OpenError, Opening, Outcome, Poll, Refusal, Rules, SessionId, Setup, SignedBlocks,
        Zerostate, wire::overlay_id,
    },
};

pub const FACADE: Facade = Facade {
    protocol: "signature-session",
    call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
    start: |rules, node, record| {
        let config: OwnKey = read(node)?;
        config.start::<Virtual<_>>(read_rules(rules)?, read_record(record)?)?.serve(())
    },
};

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
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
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

/// A node whose caller signs for it.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnKey {
    pub key: PublicKey,
    pub zerostate: Zerostate,
    pub config: Config,
}

/// `M` is a node, or something that wraps one.
#[derive(Clone, Debug)]
pub struct Validating {
    config: OwnKey,
    pub checks: VecDeque<CacheCheck>,
}

impl Input {
    /// `None` for a response that none of the running `polls` waits for.
    pub fn cue<'a>(
        self,
        zerostate: &Zerostate,
        mut polls: impl Iterator<Item = &'a Poll>,
    ) -> Option<Cue<machine::Input>> {
        Some(match self {
            Self::Open(opening) => Cue::Give(machine::Input::Open(opening)),
            Self::Validate(call) => Cue::Give(machine::Input::Validate(call)),
            Self::Cancel(cancellation) => Cue::Give(machine::Input::Cancel(cancellation)),
            Self::Request { from, bytes } => {
                Cue::Give(machine::Input::Request { from, bytes: bytes.0 })
            }
            Self::Response { from, overlay, seqno, bytes } => {
                let poll = *polls.find(|poll| {
                    (poll.peer, poll.seqno) == (from, seqno)
                        && overlay_id(zerostate, poll.shard, poll.session.catchain_seqno) == overlay
                })?;
                Cue::Give(machine::Input::Response { poll, bytes: bytes.map(|bytes| bytes.0) })
            }
            Self::Advance { ms } => Cue::Advance(ms),
            Self::Restart { write_lands } => Cue::Fault(Fault::Restart { write_lands }),
            Self::Storage { mode } => Cue::Fault(Fault::Storage(mode)),
            Self::Verification { mode } => Cue::Fault(Fault::Verification(mode)),
        })
    }
}

impl Output {
    /// `None` for what stays within the node.
    pub fn seen(output: machine::Output) -> Option<Self> {
        use machine::Output::*;
        Some(match output {
            Opened(Ok(overlay)) => Self::Opened { overlay },
            Opened(Err(reason)) => Self::NotOpened { reason },
            Reply(Ok(bytes)) => Self::Reply { bytes: Bytes(bytes) },
            Reply(Err(reason)) => Self::Refused { reason: Some(reason) },
            Finished { call: call @ Call { session, block }, outcome } => match outcome {
                Outcome::Complete(Certificate { signatures, weight }) => {
                    Self::Complete { session, block, signatures, weight }
                }
                Outcome::Skipped => Self::Skipped(call),
                Outcome::Failed(reason) => Self::Failed { session, block, reason },
            },
            Send { poll, bytes } => Self::Send { to: Some(poll.peer), bytes: Bytes(bytes) },
            Sign { .. } | Verify(_) | Persist(_) | SetTimer { .. } | Stop(_) => return None,
        })
    }
}

impl OwnKey {
    pub fn setup(self, rules: Rules) -> Setup {
        Setup { public_key: self.key, zerostate: self.zerostate, config: self.config, rules }
    }

    pub fn start<E: Engine<Node>>(
        self,
        rules: Rules,
        record: SignedBlocks,
    ) -> Result<Wired<Validating, E>, Error> {
        let node = Node::new(self.setup(rules), record.clone(), Dalek).map_err(Error::new)?;
        let wiring = Validating { config: self, checks: VecDeque::new() };
        Ok(Wired::new(wiring, E::start(node, record, 0)))
    }
}

impl Wiring for Validating {
    type Machine = Node;
    type Input = Input;
    type Output = Output;
    const SIGNED: Option<&'static str> = Some("message");

    fn take(&mut self, input: Input, cx: &mut Context<Self>) -> Taken {
        let cue = input.cue(&self.config.zerostate, cx.engine.timers().keys());
        Ok(cue.and_then(|cue| cx.follow(cue)))
    }

    fn carry_out(&mut self, output: machine::Output, cx: &mut Context<Self>) {
        match output {
            machine::Output::Sign { .. } => cx.unsigned.ask(output),
            machine::Output::Verify(check) => self.checks.push_back(check),
            _ => cx.seen.extend(Output::seen(output)),
        }
    }

    fn background(&mut self, _: &mut Context<Self>) -> Option<machine::Input> {
        Some(machine::Input::Verified(self.checks.pop_front()?.run(&Dalek)))
    }

    fn is_own_signature(&self, message: &[u8], signature: &[u8]) -> bool {
        is_signed_by(&self.config.key, message, signature)
    }

    fn owner(&self) -> String {
        format!("the key {} in the network {}", self.config.key, self.config.zerostate.root_hash)
    }
}
