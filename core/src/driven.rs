//! Each machine's writes, timers, messages and signing in one form, so that one host can run them all.

use alloc::vec::Vec;
use core::{fmt::Debug, hash::Hash};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Machine, Millis};

/// A machine that a generic [`Host`](crate::Host) can run.
///
/// [`sort`](Driven::sort) takes out the writes and timers, and [`duty`](Driven::duty) says what the
/// other outputs need. The remaining functions turn each answer into an input.
pub trait Driven: Machine + Sized {
    /// What survives a crash. The default is that of a first start.
    type Record: Clone + Debug + Default + Eq + Hash + Serialize + DeserializeOwned;
    /// The name of a timer.
    type Timer: Copy + Debug + Ord + Hash;

    /// Whether the output is a write, a timer, or neither.
    fn sort(output: Self::Output) -> Effect<Self>;

    /// Who carries out an output that is no write or timer.
    fn duty(_output: &Self::Output) -> Duty {
        Duty::Application
    }

    /// The input that says that the timer is due, if the machine has timers.
    fn due(_timer: Self::Timer) -> Option<Self::Input> {
        None
    }

    /// The input that ends a write, if the machine has a record.
    fn persisted(_durable: bool) -> Option<Self::Input> {
        None
    }

    /// The input that delivers a peer's bytes, unless they are to be dropped. It is the same for
    /// every machine of one network, so a host of many machines need decode a broadcast only once.
    fn received(&self, _from: Peer, _bytes: &[u8]) -> Option<Self::Input> {
        None
    }

    /// The input that ends a [`Duty::Sign`] with the signature, or a [`Duty::Ask`] with the reply.
    /// An `answer` of `None` says that the signer or the peer failed. Not every machine can be told so.
    fn answered(_request: Self::Output, _answer: Option<&[u8]>) -> Option<Self::Input> {
        None
    }
}

/// An output, as a driver sees it.
pub enum Effect<M: Driven> {
    /// Replace the record atomically.
    Persist(M::Record),
    /// Set the timer, in place of any earlier one of that name.
    SetTimer(M::Timer, Millis),
    /// Drop the timer.
    StopTimer(M::Timer),
    /// Anything else is for the host: messages, signing and results.
    Host(M::Output),
}

/// What an output needs of the transport, the signer or the application.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Duty {
    /// Send these bytes, which may be lost.
    Send(To, Vec<u8>),
    /// Send these bytes as a request, and give the reply to [`Driven::answered`].
    Ask(To, Vec<u8>),
    /// Reply to the request that this step was given. With `None`, close it without an answer.
    Reply(Option<Vec<u8>>),
    /// Sign these bytes with the node's key, and give the signature to [`Driven::answered`].
    Sign(Vec<u8>),
    /// A request or a report that only the protocol's application understands.
    Application,
}

/// A peer, under both of the names that machines know peers by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Peer {
    /// The host's number for the connection.
    pub number: u32,
    /// The Ed25519 key that the transport has authenticated.
    pub key: [u8; 32],
}

/// Who a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum To {
    /// Every other node.
    All,
    /// The peer with this [`Peer::number`].
    Number(u32),
    /// The peer with this [`Peer::key`].
    Key([u8; 32]),
}

impl To {
    /// Whether the message is for this peer.
    pub fn includes(self, peer: &Peer) -> bool {
        match self {
            Self::All => true,
            Self::Number(number) => number == peer.number,
            Self::Key(key) => key == peer.key,
        }
    }
}
