//! The spine from outside.

mod functions;

use alloc::{format, string::String, vec, vec::Vec};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use functions::{Answer, Function};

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
        match input {
            Input::MainBlock { block } => cx.give(machine::Input::MainBlock(block)),
            Input::Jumped { block } => cx.give(machine::Input::Jumped(block)),
            Input::Snapshot { manifest } => cx.give(machine::Input::Snapshot(manifest)),
            Input::SnapshotDropped { height } => cx.give(machine::Input::SnapshotDropped(height)),
            Input::Message { from, bytes } => match Message::decode(&bytes.0) {
                Some(message) => cx.give(machine::Input::Message { from, message }),
                None => cx.seen.push(Output::Refused { reason: Refusal::Malformed }),
            },
            Input::Advance { seconds } => cx.engine.jump(u64::from(seconds) * 1_000),
            Input::Wake => cx.give(machine::Input::Timer),
            Input::Restart { write_lands } => return Ok(Some(Fault::Restart { write_lands })),
            Input::Storage { mode } => return Ok(Some(Fault::Storage(mode))),
        }
        Ok(None)
    }

    fn carry_out(&mut self, output: machine::Output, cx: &mut Context<Self>) {
        use machine::Output::*;
        cx.seen.push(match output {
            Sign { .. } => return cx.unsigned.ask(output),
            // The engine has taken these.
            Persist(_) | SetTimer(_) => return,
            Send { to, message } => Output::Send { to, bytes: Bytes(message.encode()) },
            Store { block, standing } => {
                let (height, hash) = (block.candidate.height, block.hash(self.rules));
                self.blocks.retain(|kept| kept.candidate.height < height);
                self.blocks.push(block);
                Output::Stored { height, hash, standing }
            }
            Provisional(Block { candidate, .. }) => {
                Output::Provisional { height: candidate.height, digest: candidate.header.digest() }
            }
            Floor(height) => Output::Floor { height },
            Halted(Alarm::Mismatch { height, reason }) => Output::Mismatch { height, reason },
            Halted(Alarm::Conflict { stored, rival }) => {
                Output::Conflict { stored: stored.hash(self.rules), rival: rival.hash(self.rules) }
            }
            Refused(reason) => Output::Refused { reason },
            StorageFailed => Output::StorageFailed,
        });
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
