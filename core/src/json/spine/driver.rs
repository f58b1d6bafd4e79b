use alloc::{collections::VecDeque, vec, vec::Vec};

use super::StorageMode;
use crate::{
    bytes::{Bytes, Hash},
    ed25519::{Dalek, PublicKey, Signature},
    json::{Engine, Error, Virtual, signer::Key},
    spine::{
        self as machine, Alarm, Block, MainBlock, Manifest, Message, Network, Node, Record,
        Refusal, Request, Rules, Standing, plain_data,
    },
};

plain_data! {
    /// The node under test. Its clock starts at the genesis time, and its disk is empty.
    pub struct NodeConfig {
        /// Its public key.
        pub key: PublicKey,
        /// The Ed25519 seed of that key.
        pub secret: Hash,
        /// Its network.
        pub network: Network,
    }
}

/// Something that happens to a node.
#[derive(
    Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs)]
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
    #[allow(missing_docs)]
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

/// Runs a node with its key and its host.
#[derive(Clone, Debug)]
pub struct Driver<E = Virtual<Node<Dalek>>> {
    pub(super) key: Key<Request>,
    pub(super) network: Network,
    rules: Rules,
    pub(super) engine: E,
    /// What the host has told the node, and tells it again after a restart.
    told: Vec<machine::Input>,
    blocks: Vec<Block>,
}

impl NodeConfig {
    pub(super) fn key(&self) -> Result<Key<Request>, Error> {
        let key = Some(Key::of_seed(&self.secret)).filter(|key| key.public == self.key);
        key.ok_or_else(|| Error("`key` is not the public key of `secret`".into()))
    }
}

impl Driver {
    /// Refuses a key that is not the secret's.
    pub fn new(config: NodeConfig, rules: Rules) -> Result<Self, Error> {
        Ok(Self::on_engine(config.key()?, config.network, rules, Record::default()))
    }
}

impl<E: Engine<Node<Dalek>>> Driver<E> {
    pub(super) fn on_engine(
        key: Key<Request>,
        network: Network,
        rules: Rules,
        record: Record,
    ) -> Self {
        let node = Node::new(network.clone(), rules, key.public, Dalek, record.clone());
        let now = network.genesis_time.max(0).cast_unsigned().saturating_mul(1_000);
        let engine = E::start(node, record, now);
        Self { key, network, rules, engine, told: Vec::new(), blocks: Vec::new() }
    }

    /// Takes one input, runs until the node is idle, and returns what was seen meanwhile.
    pub fn apply(&mut self, input: Input) -> Vec<Output> {
        match input {
            Input::MainBlock { block } => self.tell(machine::Input::MainBlock(block)),
            Input::Jumped { block } => self.tell(machine::Input::Jumped(block)),
            Input::Snapshot { manifest } => self.tell(machine::Input::Snapshot(manifest)),
            Input::SnapshotDropped { height } => self.tell(machine::Input::SnapshotDropped(height)),
            Input::Message { from, bytes } => match Message::decode(&bytes.0) {
                Some(message) => self.run(Some(machine::Input::Message { from, message })),
                None => vec![Output::Refused { reason: Refusal::Malformed }],
            },
            Input::Advance { seconds } => {
                self.engine.jump(u64::from(seconds) * 1_000);
                Vec::new()
            }
            Input::Wake => self.run(Some(machine::Input::Timer)),
            Input::Restart { write_lands } => {
                self.restart(write_lands);
                Vec::new()
            }
            Input::Storage { mode } => {
                self.engine.set_storage(mode);
                self.run(None)
            }
        }
    }

    /// A stored block, as a message that gives it to a node again.
    pub(super) fn stored(&self, hash: Hash) -> Option<Bytes> {
        let block = self.blocks.iter().rev().find(|block| block.hash(self.rules) == hash)?;
        Some(Bytes(Message::Blocks(vec![block.clone()]).encode()))
    }

    fn tell(&mut self, input: machine::Input) -> Vec<Output> {
        let seen = self.run(Some(input.clone()));
        if !matches!(seen[..], [Output::Refused { .. }]) {
            self.told.push(input);
        }
        seen
    }

    fn restart(&mut self, write_lands: bool) {
        let record = self.engine.crash(write_lands);
        *self.engine.machine() =
            Node::new(self.network.clone(), self.rules, self.key.public, Dalek, record);
        self.key.unsigned.clear();
        for input in self.told.iter().cloned().chain([machine::Input::Blocks(self.blocks.clone())])
        {
            self.engine.give(input);
        }
    }

    pub(super) fn run(&mut self, first: impl IntoIterator<Item = machine::Input>) -> Vec<Output> {
        let (mut inputs, mut seen) = (VecDeque::from_iter(first), Vec::new());
        while let Some(input) = inputs.pop_front().or_else(|| self.engine.finish_write()) {
            for output in self.engine.give(input) {
                seen.extend(self.carry_out(output, &mut inputs));
            }
        }
        seen
    }

    fn carry_out(
        &mut self,
        output: machine::Output,
        inputs: &mut VecDeque<machine::Input>,
    ) -> Option<Output> {
        use machine::Output::*;
        match output {
            Sign { request, message } => {
                inputs.extend(self.key.sign(&message, request).map(signed));
            }
            // The engine has taken these.
            Persist(_) | SetTimer(_) => {}
            Send { to, message } => {
                return Some(Output::Send { to, bytes: Bytes(message.encode()) });
            }
            Store { block, standing } => {
                let (height, hash) = (block.candidate.height, block.hash(self.rules));
                self.blocks.retain(|kept| kept.candidate.height < height);
                self.blocks.push(block);
                return Some(Output::Stored { height, hash, standing });
            }
            Provisional(Block { candidate, .. }) => {
                let (height, digest) = (candidate.height, candidate.header.digest());
                return Some(Output::Provisional { height, digest });
            }
            Floor(height) => return Some(Output::Floor { height }),
            Halted(Alarm::Mismatch { height, reason }) => {
                return Some(Output::Mismatch { height, reason });
            }
            Halted(Alarm::Conflict { stored, rival }) => {
                let (stored, rival) = (stored.hash(self.rules), rival.hash(self.rules));
                return Some(Output::Conflict { stored, rival });
            }
            Refused(reason) => return Some(Output::Refused { reason }),
            StorageFailed => return Some(Output::StorageFailed),
        }
        None
    }
}

pub(super) fn signed((request, signature): (Request, Signature)) -> machine::Input {
    machine::Input::Signed { request, signature }
}
