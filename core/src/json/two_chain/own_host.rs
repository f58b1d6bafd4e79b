//! A node whose caller is its host and its signer. It keeps nothing beyond what the node does.

use alloc::{collections::BTreeMap, sync::Arc, vec::Vec};
use core::mem;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Machine, SchemeName};
use crate::{
    Millis,
    bytes::{Bytes, Hash},
    json::{Engine, Error, Running, Status, read},
    two_chain::{
        self as machine, Block, BlockId, Chain, Message, Name, Node, Output, Payload, PayloadRoot,
        Peer, ProofFile, Record, Roots, Rules, Scheme, Setup, Signing,
    },
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Config {
    chain: Chain,
    scheme: SchemeName,
    name: Option<Name>,
    backoff_cap: Option<u32>,
    #[serde(default)]
    roots: Roots,
    last_final: Option<Bytes>,
    #[serde(with = "crate::decimal")]
    now_ms: Millis,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum Input {
    Message { from: Peer, message_type: u32, bytes: Bytes },
    Advance { ms: u32 },
    Restore { blocks: Vec<Bytes> },
    Serve { to: Peer, blocks: Vec<Bytes> },
    Signed { digest: Hash, signature: Bytes },
    Built { round: u32, payload: Bytes, root: Option<PayloadRoot> },
    Approved { block: BlockId, approved: bool },
}

pub(super) struct OwnHost<E> {
    engine: E,
    scheme: SchemeName,
    started: bool,
    unsigned: BTreeMap<Hash, Signing>,
    seen: Vec<Value>,
}

impl<E: Engine<Machine>> OwnHost<E> {
    pub(super) fn new(config: Config, rules: Rules, record: Record) -> Result<Self, Error> {
        let Config { chain, scheme, name, backoff_cap, roots, last_final, now_ms } = config;
        let last_final = match last_final {
            Some(bytes) => block_in(&bytes, scheme)?,
            None => chain.genesis(&scheme),
        };
        let usual = Setup::new(Arc::new(chain), name);
        let backoff_cap = backoff_cap.unwrap_or(usual.backoff_cap);
        let setup = Setup { rules, backoff_cap, roots, ..usual };
        let node = Node::new(setup, scheme, record.clone(), last_final).map_err(Error::new)?;
        let engine = E::start(node, record, now_ms);
        Ok(Self { engine, scheme, started: false, unsigned: BTreeMap::new(), seen: Vec::new() })
    }

    fn take(&mut self, input: Input) -> Result<(), Error> {
        let scheme = self.scheme;
        let blocks_in = |all: Vec<Bytes>| -> Result<Vec<_>, _> {
            all.iter().map(|bytes| block_in(bytes, scheme)).collect()
        };
        match input {
            Input::Message { from, message_type, bytes } => {
                match Message::decode(message_type, &bytes.0, scheme.signature_length()) {
                    Some(message) => self.run(machine::Input::Message { from, message }),
                    None => self.report(Output::Refused(machine::Refusal::Malformed)),
                }
            }
            Input::Advance { ms } => {
                // The caller could not answer for the rounds in between, so the clock jumps.
                self.engine.jump(ms.into());
                let due = self.engine.next_timer(self.engine.now());
                due.into_iter().for_each(|tick| self.run(tick));
            }
            Input::Restore { blocks } => {
                for block in blocks_in(blocks)? {
                    let message = Message::Blocks([block].into());
                    self.run(machine::Input::Message { from: 0, message });
                }
            }
            Input::Serve { to, blocks } => {
                self.report(Output::Send { to, message: Message::Blocks(blocks_in(blocks)?) });
            }
            Input::Signed { signature, .. } if signature.0.len() != scheme.signature_length() => {
                return Err(Error::new("the signature does not have the scheme's length"));
            }
            Input::Signed { digest, signature } => {
                let signing = self.unsigned.remove(&digest);
                let signing = signing.ok_or_else(|| Error::new("no `sign` has that digest"))?;
                self.run(machine::Input::Signed { signing, signature });
            }
            Input::Built { round, payload, root } => {
                let usual = Payload::new(payload.0);
                let payload = Payload { root: root.unwrap_or(usual.root), ..usual };
                self.run(machine::Input::Built { round, payload });
            }
            Input::Approved { block, approved } => {
                self.run(machine::Input::Approved { block, approved });
            }
        }
        if !mem::replace(&mut self.started, true) {
            self.run(machine::Input::Tick);
        }
        Ok(())
    }

    fn run(&mut self, first: machine::Input) {
        let mut first = Some(first);
        while let Some(input) = first.take().or_else(|| self.engine.finish_write()) {
            self.engine.give(input).into_iter().for_each(|output| self.report(output));
        }
    }

    fn report(&mut self, output: Output) {
        let sent = |to: Option<Peer>, message: Message| {
            let (kind, body) = message.encode();
            json!({"type": "send", "to": to, "message_type": kind, "bytes": Bytes(body)})
        };
        self.seen.push(match output {
            Output::Broadcast(message) => sent(None, message),
            Output::Send { to, message } => sent(Some(to), message),
            Output::Serve { to, above } => json!({"type": "serve", "to": to, "above": above}),
            Output::Sign { signing, digest } => {
                if self.unsigned.insert(digest, signing).is_some() {
                    return;
                }
                json!({"type": "sign", "digest": digest})
            }
            Output::Build { round, parent } => {
                let branch = self.engine.machine().branch(parent).unwrap_or_default();
                let branch: Vec<_> = branch.iter().map(|block| view(block)).collect();
                json!({"type": "build", "round": round, "parent": parent, "branch": branch})
            }
            Output::Approve(block) => json!({"type": "approve", "block": view(&block)}),
            Output::Final { block, proof } => {
                // Each proof is given once, or a long catch-up would take quadratic space.
                let is_last = proof.blocks.last().map(|child| child.header().previous);
                let proof = (is_last == Some(block.id())).then(|| ProofFile::from(&*proof));
                json!({"type": "final", "block": view(&block), "proof": proof})
            }
            Output::Equivocated(proof) => json!({"type": "equivocation", "proof": proof}),
            Output::Refused(reason) => json!({"type": "refused", "reason": reason}),
            Output::Rejected { block, reason } => {
                json!({"type": "rejected", "block": block, "reason": reason})
            }
            // The engine has taken these.
            Output::SetTimer { .. } | Output::Persist(_) => return,
        });
    }
}

impl<E: Engine<Machine> + Send> Running for OwnHost<E> {
    fn apply(&mut self, input: Value) -> Result<Vec<Value>, Error> {
        self.take(read(input)?)?;
        Ok(mem::take(&mut self.seen))
    }

    fn status(&self) -> Result<Status, Error> {
        Status::of(&self.engine)
    }
}

fn block_in(bytes: &Bytes, scheme: SchemeName) -> Result<Arc<Block>, Error> {
    let block = Block::from_bytes(&bytes.0, &scheme).map(Arc::new);
    block.ok_or_else(|| Error::new("these are not the `bytes` of a block"))
}

fn view(block: &Block) -> Value {
    json!({
        "id": block.id(),
        "height": block.id().height(),
        "parent": block.header().previous,
        "payload": block.payload(),
        "bytes": Bytes(block.to_bytes()),
    })
}
