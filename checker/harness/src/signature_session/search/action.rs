//! What can happen to a real machine, in numbers. Traces store these.

use quorate_core::{
    ed25519::Signature,
    signature_session::{
        Call, Poll, Shard,
        wire::{Request, Response},
    },
};
use quorate_spec::{
    Node,
    signature_session::{Candidate, Height, Session},
};
use serde::{Deserialize, Serialize};

use crate::{Keys, Spelling, SymbolicKeys, signature_session::fixture};

/// A step of one honest node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Action {
    pub node: Node,
    #[serde(flatten)]
    pub step: Step,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "action", deny_unknown_fields)]
pub enum Step {
    /// A request arrives. The sender may be a stranger, and the session unknown.
    Request {
        from: Node,
        at: Block,
        signature: Signed,
    },
    /// Bytes arrive that are no request.
    Garbage {
        from: Node,
    },
    Validate {
        at: Block,
        candidate: Candidate,
    },
    Cancel {
        session: Option<Session>,
        height: Height,
    },
    /// The node crashes, comes back, and its host opens the sessions again.
    Restart {
        write_lands: bool,
    },
    /// The running write ends.
    Persist {
        durable: bool,
    },
    /// The signer returns.
    Sign {
        at: Block,
    },
    /// The background verification returns.
    Verify {
        at: Block,
    },
    /// An open request ends with this, whatever the peer holds by now.
    Respond {
        at: Block,
        peer: Node,
        answer: Answer,
    },
    /// An open request reaches an honest peer's machine, and its answer comes back.
    Deliver {
        at: Block,
        peer: Node,
    },
    Timer {
        at: Block,
        peer: Node,
    },
}

/// One height in one session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Block {
    pub session: Session,
    pub height: Height,
}

/// Names a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signed {
    pub signer: Node,
    pub height: Height,
    pub candidate: Candidate,
    pub spelling: Spelling,
}

/// How a request ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Complete(Signed),
    Cached,
    /// It is lost or refused.
    Nothing,
    Garbage,
}

/// Bytes that decode as no message.
pub const GARBAGE: &[u8] = b"garbage";

impl Block {
    pub(crate) fn of(call: &Call) -> Self {
        Self { session: call.session.catchain_seqno as Session, height: call.block.seqno as Height }
    }

    /// The block and the peer of a poll, with symbolic keys.
    pub(crate) fn polled(poll: &Poll) -> (Self, Node) {
        let (session, height) = (poll.session.catchain_seqno as Session, poll.seqno as Height);
        (Self { session, height }, SymbolicKeys::owner(&poll.peer))
    }

    pub(super) fn poll(self, peer: Node) -> Poll {
        let (session, peer) = (fixture::session_id(self.session), SymbolicKeys.public_key(peer));
        Poll { shard: Shard::MASTERCHAIN, session, seqno: self.height.into(), peer }
    }
}

impl Signed {
    pub fn plain(signer: Node, height: Height, candidate: Candidate) -> Self {
        Self { signer, height, candidate, spelling: Spelling::Plain }
    }

    pub fn bytes(&self, keys: &impl Keys) -> Signature {
        let block = fixture::block(self.height.into(), self.candidate);
        fixture::signature(keys, self.signer, &block, self.spelling)
    }

    pub fn request(&self, keys: &impl Keys, at: Block) -> Vec<u8> {
        let (overlay, seqno) = (fixture::overlay(at.session), at.height.into());
        Request { overlay, seqno, signature: self.bytes(keys) }.encode()
    }
}

impl Answer {
    pub fn bytes(&self, keys: &impl Keys) -> Option<Vec<u8>> {
        match self {
            Self::Complete(signed) => Some(Response::Complete(signed.bytes(keys)).encode()),
            Self::Cached => Some(Response::Cached.encode()),
            Self::Nothing => None,
            Self::Garbage => Some(GARBAGE.into()),
        }
    }
}

impl Step {
    /// The signature that the step delivers, if any.
    pub fn signature(&self) -> Option<Signed> {
        match *self {
            Self::Request { signature, .. }
            | Self::Respond { answer: Answer::Complete(signature), .. } => Some(signature),
            _ => None,
        }
    }
}
