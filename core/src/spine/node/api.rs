use alloc::vec::Vec;

use crate::{
    Millis,
    ed25519::{PublicKey, Signature},
    spine::{Alarm, Ballot, Block, MainBlock, Manifest, Message, Record, Refusal, Standing},
};

/// A signature that a node has asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Request {
    /// What is signed.
    pub ballot: Ballot,
    /// Who collects it. `None` is everyone.
    pub collector: Option<PublicKey>,
}

/// What a [`Node`](super::Node) is told.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, clippy::large_enum_variant)]
pub enum Input {
    /// The host is about to apply this main block: its first, its next, or the first of a
    /// reorganisation. If the node refuses it, the host must not apply it.
    MainBlock(MainBlock),
    /// The host has adopted a snapshot, and its main chain now begins with this block.
    Jumped(MainBlock),
    /// The host has written a snapshot.
    Snapshot(Manifest),
    /// It no longer has the manifest of its snapshot at this height.
    SnapshotDropped(u32),
    /// The spine blocks that the host had stored before a restart, after its main blocks.
    Blocks(Vec<Block>),
    Message {
        from: PublicKey,
        message: Message,
    },
    /// The time of the last [`Output::SetTimer`] has come. Give one to start the node, too.
    Timer,
    Persisted {
        durable: bool,
    },
    Signed {
        request: Request,
        signature: Signature,
    },
}

/// What a [`Node`](super::Node) asks for, or reports.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, clippy::large_enum_variant)]
pub enum Output {
    /// Write this in place of the last record, and answer with [`Input::Persisted`].
    Persist(Record),
    /// Sign the bytes with the node's Ed25519 key, and answer with [`Input::Signed`].
    Sign {
        request: Request,
        message: Vec<u8>,
    },
    /// To one peer, or with `None` to all others.
    Send {
        to: Option<PublicKey>,
        message: Message,
    },
    /// Replaces the last timer.
    SetTimer(Millis),
    /// Store this block, and drop any that are stored at or above its height.
    Store {
        block: Block,
        standing: Standing,
    },
    /// SP-9: a late block that a majority vouches for. It finalises nothing.
    Provisional(Block),
    /// The finality floor has moved to this main height.
    Floor(u32),
    /// The node takes no more input. The record that it asks to write keeps it so after a restart.
    Halted(Alarm),
    Refused(Refusal),
    /// A vote is dropped, because its record could not be written.
    StorageFailed,
}
