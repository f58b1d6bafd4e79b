//! A node of 2-chain finality under test, with the made-up host of the vectors.

mod secret;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use quorate_core::json::two_chain::{
    Answer, Function, KernelRecord, KernelRequest, MessageView, SchemeName, Standing,
};
use quorate_core::{
    Millis,
    bytes::{Bytes, Hash},
    json::{signature_session::StorageMode, two_chain::Machine, *},
    two_chain::{
        self as machine, Block, BlockId, Chain, Message, Name, Node, Payload, PayloadRoot, Peer,
        Record, Roots, Rules, Scheme, Setup,
    },
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bench::{Bench, Engines, Fallible, Tested};
pub use secret::{Secret, sign_with_entropy};

/// A node under test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeConfig {
    /// Its chain.
    pub chain: Chain,
    /// The chain's signature scheme.
    pub scheme: SchemeName,
    /// The validator that it is, or `null` for an observer.
    pub name: Option<Name>,
    /// The longest wait before a timeout, in rounds.
    pub backoff_cap: u32,
    /// The signed header of the final block that it starts from.
    pub last_final: Bytes,
    /// Its clock, in Unix milliseconds.
    #[serde(with = "quorate_core::decimal")]
    #[schemars(schema_with = "quorate_core::decimal::schema")]
    pub now_ms: Millis,
    /// The signatures that it is to use, by digest. Libraries differ in their ECDSA nonces.
    #[serde(default)]
    pub signatures: BTreeMap<Hash, Bytes>,
    /// Its secret key, with which it signs whatever `signatures` lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<Hash>,
}

/// Something that happens to a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Input {
    /// A message arrives.
    Message {
        /// The connection that it came on.
        from: Peer,
        /// Its type number.
        message_type: u32,
        /// Its body.
        bytes: Bytes,
    },
    /// Time passes, and each timer fires at its own deadline.
    Advance {
        /// By how many milliseconds.
        ms: u32,
    },
    /// The node crashes, and starts again from its record and its last final block.
    Restart {
        /// Whether a write that is being held reaches the disk first.
        write_lands: bool,
        /// How long it is down.
        down_ms: u32,
    },
    /// Sets how writes end, one that is being held included.
    Storage {
        /// From now on.
        mode: StorageMode,
    },
    /// Sets what the host puts in the node's blocks from now on.
    Payload {
        /// For the header. With `null`, as at the start, the host gives no payload.
        root: Option<PayloadRoot>,
        /// The payload.
        bytes: Bytes,
    },
    /// Sets the host's answer about one block's payload, an open question included.
    Approval {
        /// The block.
        block: BlockId,
        /// From now on.
        verdict: Verdict,
    },
}

/// What the host says of a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Yes, at once.
    Approve,
    /// No, at once.
    Reject,
    /// Nothing yet.
    Hold,
}

/// Something that a node is seen to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Output {
    /// The node sends a message. One with several blocks counts as a message for each.
    Send {
        /// The round of its clock.
        round: u32,
        /// The connection, or `null` for all.
        to: Option<Peer>,
        /// Its type number.
        message_type: u32,
        /// Its body. A vector leaves it out where a QC could have more signatures or fewer.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bytes: Option<Bytes>,
        /// For a QC, the block that it certifies.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        certifies: Option<BlockId>,
    },
    /// The host is given final blocks.
    Final {
        /// All that the input led to, in the order given.
        blocks: Vec<BlockId>,
    },
    /// The node has made its first equivocation proof for this validator and round.
    Equivocation {
        /// Who voted twice.
        voter: Name,
        /// In which round.
        round: u32,
    },
    /// The node wants a signature that the case does not give. No vector expects this.
    UnknownDigest {
        /// What it would have signed.
        digest: Hash,
    },
}

/// A node on its bench, as plain data.
#[derive(Clone, Debug)]
pub struct Driver<E = Virtual<Machine>> {
    node: Wired<MadeUp, E>,
    bench: Bench<MadeUp>,
}

pub(crate) fn start<K: Engines>(rules: Value, node: Value, record: Option<&str>) -> Started {
    // Any other node leaves the signing to its caller.
    if node.get("signatures").is_none() && node.get("secret").is_none() {
        return two_chain::start::<K::For<_>>(rules, node, record);
    }
    let (rules, record) = (read_rules(rules)?, read_record(record)?);
    MadeUp::start::<K::For<_>>(read(node)?, rules, record)?.serve(Bench::new(None))
}

impl<E: Fallible<Machine>> Driver<E> {
    /// Starts a node. What it does at once is reported with the first input's outputs.
    pub fn new(config: NodeConfig, rules: Rules) -> Result<Self, Error> {
        Ok(Self { node: MadeUp::start(config, rules, Record::default())?, bench: Bench::new(None) })
    }

    pub fn engine(&mut self) -> &mut E {
        &mut self.node.cx.engine
    }

    /// Gives the node one more signature to use.
    pub fn allow(&mut self, digest: Hash, signature: Bytes) {
        self.node.wiring.signatures.insert(digest, signature);
    }

    /// Takes one input, runs until the node is idle, and returns what was seen meanwhile.
    pub fn apply(&mut self, input: Input) -> Result<Vec<Output>, Error> {
        self.node.apply(input, &mut self.bench)
    }
}

/// The host that a vector describes.
#[derive(Clone, Debug)]
pub struct MadeUp {
    setup: Setup,
    scheme: SchemeName,
    signatures: BTreeMap<Hash, Bytes>,
    secret: Option<Secret>,
    /// The block that the node first started from, which is never served, and those after it.
    finals: Vec<Arc<Block>>,
    payload: Option<Payload>,
    verdicts: BTreeMap<BlockId, Verdict>,
    /// This and `accused` do not survive a restart.
    unanswered: BTreeSet<BlockId>,
    accused: BTreeSet<(Name, u32)>,
}

impl MadeUp {
    fn start<E: Engine<Machine>>(
        config: NodeConfig,
        rules: Rules,
        record: Record,
    ) -> Result<Wired<Self, E>, Error> {
        let NodeConfig { chain, scheme, name, backoff_cap, last_final, now_ms, signatures, secret } =
            config;
        let secret = secret.map(|secret| Secret::new(scheme, &secret)).transpose()?;
        let roots = Roots::CheckedByHost;
        let setup = Setup { chain: Arc::new(chain), rules, name, backoff_cap, roots };
        let finals = vec![two_chain::signed_header(&last_final, scheme)?];
        let (payload, verdicts, unanswered, accused) = Default::default();
        let host = Self {
            setup,
            scheme,
            signatures,
            secret,
            finals,
            payload,
            verdicts,
            unanswered,
            accused,
        };
        let engine = E::start(host.boot(record.clone())?, record, now_ms);
        let mut node = Wired::new(host, engine);
        node.cx.give(machine::Input::Tick);
        node.run(&());
        Ok(node)
    }

    fn boot(&self, record: Record) -> Result<Machine, Error> {
        let last_final = Arc::clone(&self.finals[self.finals.len() - 1]);
        Node::new(self.setup.clone(), self.scheme, record, last_final).map_err(Error::new)
    }

    fn signature(&self, digest: &Hash) -> Option<Bytes> {
        let own = || self.secret.as_ref().map(|secret| secret.sign(digest));
        self.signatures.get(digest).cloned().or_else(own)
    }

    fn approve(&mut self, block: BlockId, cx: &mut Context<Self>) {
        match self.verdicts.get(&block).unwrap_or(&Verdict::Approve) {
            Verdict::Hold => _ = self.unanswered.insert(block),
            Verdict::Approve => cx.give(machine::Input::Approved { block, approved: true }),
            Verdict::Reject => cx.give(machine::Input::Approved { block, approved: false }),
        }
    }

    /// Outputs are compared in any order, so one list holds the order of the final blocks.
    fn store_final(&mut self, block: Arc<Block>, seen: &mut Vec<Output>) {
        match seen.iter_mut().find(|output| matches!(output, Output::Final { .. })) {
            Some(Output::Final { blocks }) => blocks.push(block.id()),
            _ => seen.push(Output::Final { blocks: vec![block.id()] }),
        }
        self.finals.push(block);
    }

    /// The rules fix neither how blocks are batched, nor whether a QC that is due for two reasons
    /// is sent twice.
    fn send(&self, to: Option<Peer>, message: Message, cx: &mut Context<Self>) {
        let seconds = (cx.engine.now() / 1_000).try_into().unwrap_or(u32::MAX);
        let round = self.setup.chain.round_of(seconds);
        let messages = match message {
            Message::Blocks(all) => {
                all.into_iter().map(|block| Message::Blocks([block].into())).collect()
            }
            other => Vec::from([other]),
        };
        for message in messages {
            let certifies = if let Message::Qc(qc) = &message { Some(qc.block) } else { None };
            let (message_type, body) = message.encode();
            let sent =
                Output::Send { round, to, message_type, bytes: Some(Bytes(body)), certifies };
            let this_round =
                |one: &&Output| !matches!(one, Output::Send { round: then, .. } if *then < round);
            if certifies.is_none()
                || !cx.seen.iter().rev().take_while(this_round).any(|one| *one == sent)
            {
                cx.seen.push(sent);
            }
        }
    }
}

impl Wiring for MadeUp {
    type Machine = Machine;
    type Input = Input;
    type Output = Output;

    fn take(&mut self, input: Input, cx: &mut Context<Self>) -> Taken {
        match input {
            Input::Message { from, message_type, bytes } => {
                let message =
                    Message::decode(message_type, &bytes.0, self.scheme.signature_length());
                cx.inputs.extend(message.map(|message| machine::Input::Message { from, message }));
            }
            Input::Advance { ms } => cx.advance(ms),
            Input::Payload { root, bytes } => {
                self.payload = root.map(|root| Payload { root, bytes, extensions: Vec::new() });
            }
            Input::Approval { block, verdict } => {
                self.verdicts.insert(block, verdict);
                if self.unanswered.remove(&block) {
                    self.approve(block, cx);
                }
            }
            Input::Restart { write_lands, down_ms } => {
                cx.engine.jump(down_ms.into());
                return Ok(Some(Fault::Restart { write_lands }));
            }
            Input::Storage { mode } => return Ok(Some(Fault::Storage(mode))),
        }
        Ok(None)
    }

    fn carry_out(&mut self, output: machine::Output, cx: &mut Context<Self>) {
        use machine::Output::*;
        match output {
            Broadcast(message) => self.send(None, message, cx),
            Send { to, message } => self.send(Some(to), message, cx),
            Serve { to, above } => {
                let wanted = self.finals[1..].iter().filter(|block| block.id().height() > above);
                self.send(Some(to), Message::Blocks(wanted.cloned().collect()), cx);
            }
            Sign { signing, digest } => match self.signature(&digest) {
                Some(signature) => cx.give(machine::Input::Signed { signing, signature }),
                None => cx.seen.push(Output::UnknownDigest { digest }),
            },
            Build { round, .. } => {
                let built = |payload| machine::Input::Built { round, payload };
                cx.inputs.extend(self.payload.clone().map(built));
            }
            Approve(block) => self.approve(block.id(), cx),
            Final { block, .. } => self.store_final(block, &mut cx.seen),
            Equivocated(proof) => {
                if self.accused.insert((proof.voter, proof.round)) {
                    cx.seen.push(Output::Equivocation { voter: proof.voter, round: proof.round });
                }
            }
            // No peer can see the first two, and the engine has taken the others.
            Refused(_) | Rejected { .. } | SetTimer { .. } | Persist(_) => {}
        }
    }

    fn owner(&self) -> String {
        two_chain::owner(&self.setup)
    }
}

impl Tested for MadeUp {
    fn restart(&mut self, _: &[MachineInput<Self>], cx: &mut Context<Self>) -> Result<(), Error> {
        *cx.engine.machine() = self.boot(cx.engine.record())?;
        (self.unanswered, self.accused) = Default::default();
        cx.give(machine::Input::Tick);
        Ok(())
    }
}
