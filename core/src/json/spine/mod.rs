//! The spine from outside.

mod functions;
mod kernel;

use alloc::{format, string::String, vec, vec::Vec};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use functions::{Answer, Function};
pub use kernel::{KernelRecord, KernelRequest};

use super::{signature_session::StorageMode, unsigned::is_signed_by, *};
use crate::{
    bytes::{Bytes, Hash},
    ed25519::{Dalek, PublicKey},
    spine::{
        self as machine, Alarm, Block, MainBlock, Manifest, Message, Network, Node, Record,
        Refusal, Rules, Standing, plain_data,
    },
};

pub const FACADE: Facade = Facade {
    protocol: "spine",
    call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
    start: |rules, node, record| {
        read::<OwnKey>(node)?
            .start::<Virtual<_>>(read_rules(rules)?, read_record(record)?)
            .serve(())
    },
};

/// Something that happens to a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Input {
    /// The host applies a main block, if the node lets it.
    MainBlock { block: MainBlock },
    /// The host adopts a snapshot that ends in this block.
    Jumped { block: MainBlock },
    /// The host has written a snapshot.
    Snapshot { manifest: Manifest },
    /// The host no longer has that snapshot's manifest.
    SnapshotDropped { height: u32 },
    /// Bytes arrive from a peer.
    Message { from: PublicKey, bytes: Bytes },
    /// The clock jumps, and no timer fires.
    Advance { seconds: u32 },
    /// The node's timer fires.
    Wake,
    /// It crashes and starts again. A held write may have reached the disk.
    Restart { write_lands: bool },
    /// The disk behaves like this until it is told otherwise, or the node restarts.
    Storage { mode: StorageMode },
}

plain_data! {
    /// Something that a node is seen to do.
    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Output {
        /// It sends bytes to one peer, or with `null` to all.
        Send { to: Option<PublicKey>, bytes: Bytes },
        /// It stores a block, in place of any at or above that height.
        Stored { height: u32, hash: Hash, standing: Standing },
        /// It reports a provisional block, named by its header's hash.
        Provisional { height: u32, digest: Hash },
        /// Its finality floor moves.
        Floor { height: u32 },
        /// It halts, because the block stored ahead at this height is false.
        Mismatch { height: u32, reason: Refusal },
        /// It halts, with these two blocks as evidence.
        Conflict { stored: Hash, rival: Hash },
        /// It refuses or abstains.
        Refused { reason: Refusal },
        /// It drops a vote that it could not write down.
        StorageFailed,
    }
}

/// A node whose caller signs for it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnKey {
    pub key: PublicKey,
    pub network: Network,
}

#[derive(Clone, Debug)]
pub struct Storing {
    config: OwnKey,
    rules: Rules,
    pub blocks: Vec<Block>,
}

impl Input {
    /// Bytes that are no message are refused at once.
    pub fn cue(self) -> Result<Cue<machine::Input>, Output> {
        Ok(match self {
            Self::MainBlock { block } => Cue::Give(machine::Input::MainBlock(block)),
            Self::Jumped { block } => Cue::Give(machine::Input::Jumped(block)),
            Self::Snapshot { manifest } => Cue::Give(machine::Input::Snapshot(manifest)),
            Self::SnapshotDropped { height } => Cue::Give(machine::Input::SnapshotDropped(height)),
            Self::Message { from, bytes } => {
                let malformed = Output::Refused { reason: Refusal::Malformed };
                let message = Message::decode(&bytes.0).ok_or(malformed)?;
                Cue::Give(machine::Input::Message { from, message })
            }
            Self::Advance { seconds } => Cue::Jump(u64::from(seconds) * 1_000),
            Self::Wake => Cue::Give(machine::Input::Timer),
            Self::Restart { write_lands } => Cue::Fault(Fault::Restart { write_lands }),
            Self::Storage { mode } => Cue::Fault(Fault::Storage(mode)),
        })
    }
}

impl Output {
    /// `None` for what stays within the node.
    pub fn seen(output: machine::Output, rules: Rules) -> Option<Self> {
        use machine::Output::*;
        Some(match output {
            Persist(_) | SetTimer(_) | Sign { .. } => return None,
            Send { to, message } => Self::Send { to, bytes: Bytes(message.encode()) },
            Store { block, standing } => {
                Self::Stored { height: block.candidate.height, hash: block.hash(rules), standing }
            }
            Provisional(Block { candidate, .. }) => {
                Self::Provisional { height: candidate.height, digest: candidate.header.digest() }
            }
            Floor(height) => Self::Floor { height },
            Halted(Alarm::Mismatch { height, reason }) => Self::Mismatch { height, reason },
            Halted(Alarm::Conflict { stored, rival }) => {
                Self::Conflict { stored: stored.hash(rules), rival: rival.hash(rules) }
            }
            Refused(reason) => Self::Refused { reason },
            StorageFailed => Self::StorageFailed,
        })
    }
}

impl OwnKey {
    pub fn start<E: Engine<Node>>(self, rules: Rules, record: Record) -> Wired<Storing, E> {
        let now = self.network.genesis_time.max(0).cast_unsigned().saturating_mul(1_000);
        let wiring = Storing { config: self, rules, blocks: Vec::new() };
        let engine = E::start(wiring.boot(record.clone()), record, now);
        Wired::new(wiring, engine)
    }
}

impl Storing {
    pub fn boot(&self, record: Record) -> Node {
        Node::new(self.config.network.clone(), self.rules, self.config.key, Dalek, record)
    }
}

impl Wiring for Storing {
    type Machine = Node;
    type Input = Input;
    type Output = Output;
    const SIGNED: Option<&str> = Some("message");
    const WRITES_FIRST: bool = false;

    fn take(&mut self, input: Input, cx: &mut Context<Self>) -> Taken {
        Ok(input.cue().map_err(|refusal| cx.seen.push(refusal)).ok().and_then(|cue| cx.follow(cue)))
    }

    fn carry_out(&mut self, output: machine::Output, cx: &mut Context<Self>) {
        match &output {
            machine::Output::Sign { .. } => return cx.unsigned.ask(output),
            machine::Output::Store { block, .. } => {
                self.blocks.retain(|kept| kept.candidate.height < block.candidate.height);
                self.blocks.push(block.clone());
            }
            _ => {}
        }
        cx.seen.extend(Output::seen(output, self.rules));
    }

    fn is_own_signature(&self, message: &[u8], signature: &[u8]) -> bool {
        is_signed_by(&self.config.key, message, signature)
    }

    fn owner(&self) -> String {
        format!("the key {} on the spine {}", self.config.key, self.config.network.genesis)
    }

    /// A vector needs only a stored block's hash. A host also needs a message that gives it again.
    fn to_json(&self, output: Output) -> Result<Value, Error> {
        let mut json = write(&output)?;
        if let Output::Stored { hash, .. } = output {
            let block = self.blocks.iter().rfind(|block| block.hash(self.rules) == hash).cloned();
            json["bytes"] = write(block.map(|block| Bytes(Message::Blocks(vec![block]).encode())))?;
        }
        Ok(json)
    }
}
