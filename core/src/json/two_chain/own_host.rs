//! A node whose caller is its host and its signer. It keeps nothing beyond what the node does.

use alloc::{string::String, sync::Arc, vec::Vec};
use core::mem;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Machine, SchemeName, owner};
use crate::{
    Millis,
    bytes::{Bytes, Hash},
    json::{Engine, Error, Running, Status, read, signer::Unsigned},
    two_chain::{
        self as machine, Block, BlockId, Chain, Message, Name, Node, Output, Payload, PayloadRoot,
        Peer, ProofFile, Record, Roots, Rules, Scheme, Setup, Signing,
    },
};

/// The sender of stored blocks.
const NOBODY: Peer = Peer::MAX;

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
    Built { round: u32, payload: Bytes, root: Option<PayloadRoot> },
    Approved { block: BlockId, approved: bool },
}

pub(super) struct OwnHost<E> {
    engine: E,
    setup: Setup,
    scheme: SchemeName,
    started: bool,
    unsigned: Unsigned<Signing>,
    seen: Vec<Value>,
}

impl<E: Engine<Machine>> OwnHost<E> {
    pub(super) fn new(config: Config, rules: Rules, record: Record) -> Result<Self, Error> {
        let Config { chain, scheme, name, backoff_cap, roots, last_final, now_ms } = config;
        let usual = Setup::new(Arc::new(chain), name);
        let backoff_cap = backoff_cap.unwrap_or(usual.backoff_cap);
        let setup = Setup { rules, backoff_cap, roots, ..usual };
        let last_final = match last_final {
            Some(bytes) => stored_block(&setup, scheme, &bytes)?,
            None => setup.chain.genesis(&scheme),
        };
        let node = Node::new(setup.clone(), scheme, record.clone(), last_final);
        let engine = E::start(node.map_err(Error::new)?, record, plausible(now_ms)?);
        let (unsigned, seen) = (Unsigned::new("digest"), Vec::new());
        Ok(Self { engine, setup, scheme, started: false, unsigned, seen })
    }

    fn take(&mut self, input: Input) -> Result<(), Error> {
        match input {
            Input::Message { from, message_type, bytes } => {
                match Message::decode(message_type, &bytes.0, self.scheme.signature_length()) {
                    Some(message) => self.run(machine::Input::Message { from, message }),
                    None => self.report(Output::Refused(machine::Refusal::Malformed)),
                }
            }
            Input::Advance { ms } => {
                plausible(self.engine.now() + Millis::from(ms))?;
                // The caller could not answer for the rounds in between, so the clock jumps.
                self.engine.jump(ms.into());
                let due = self.engine.next_timer(self.engine.now());
                due.into_iter().for_each(|tick| self.run(tick));
            }
            Input::Restore { blocks } => {
                for message in Message::branches(&self.stored_blocks(&blocks)?) {
                    self.run(machine::Input::Message { from: NOBODY, message });
                }
            }
            Input::Serve { to, blocks } => {
                self.report(Output::Send {
                    to,
                    message: Message::Blocks(self.stored_blocks(&blocks)?),
                });
            }
            Input::Built { round, payload, root } => {
                let usual = Payload::new(payload.0);
                let root = match self.setup.roots {
                    Roots::Sha256 => Some(usual.root).filter(|_| root.is_none()),
                    Roots::CheckedByHost => root,
                };
                let root = root.ok_or_else(|| {
                    Error::new("give `root` if, and only if, `roots` is `checked_by_host`")
                })?;
                self.run(machine::Input::Built { round, payload: Payload { root, ..usual } });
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

    fn stored_blocks(&self, all: &[Bytes]) -> Result<Vec<Arc<Block>>, Error> {
        all.iter().map(|bytes| stored_block(&self.setup, self.scheme, bytes)).collect()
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
            Output::Send { to: NOBODY, .. } => return,
            Output::Send { to, message } => sent(Some(to), message),
            Output::Serve { to, above } => json!({"type": "serve", "to": to, "above": above}),
            Output::Sign { signing, digest } => {
                self.unsigned.ask(&digest.0, signing);
                return self.seen.extend(self.unsigned.announcements());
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
        let (setup, scheme) = (&self.setup, self.scheme);
        let is_valid = |digest: &[u8], signature: &[u8]| {
            let is_own = |digest| is_signed(setup, scheme, setup.name, &Hash(digest), signature);
            digest.try_into().is_ok_and(is_own)
        };
        match self.unsigned.answered(&input, is_valid)? {
            Some(answers) => answers.into_iter().for_each(|(signing, signature)| {
                self.run(machine::Input::Signed { signing, signature })
            }),
            None => self.take(read(input)?)?,
        }
        Ok(mem::take(&mut self.seen))
    }

    fn status(&self) -> Result<Status, Error> {
        Status::of(&self.engine)
    }

    fn owner(&self) -> String {
        owner(&self.setup)
    }
}

/// A node whose clock is past the last round would time that round out, and never vote again.
fn plausible(now: Millis) -> Result<Millis, Error> {
    let fits = u32::try_from(now / 1_000).is_ok();
    fits.then_some(now).ok_or_else(|| Error::new("the time must be Unix milliseconds, before 2106"))
}

fn is_signed(
    setup: &Setup,
    scheme: SchemeName,
    by: Option<Name>,
    digest: &Hash,
    signature: &[u8],
) -> bool {
    let signer = setup.chain.validators.iter().find(|validator| Some(validator.name) == by);
    signer.is_some_and(|signer| scheme.verify(&signer.key.0, digest, signature))
}

/// Blocks up to the anchor are taken on trust.
fn stored_block(setup: &Setup, scheme: SchemeName, bytes: &Bytes) -> Result<Arc<Block>, Error> {
    let is_sound = |block: &Block| {
        let header = block.header();
        header.timestamp <= setup.chain.anchor_time
            || (setup.roots == Roots::CheckedByHost || block.is_intact())
                && is_signed(
                    setup,
                    scheme,
                    Some(header.producer),
                    &header.digest(),
                    &block.signature().0,
                )
    };
    let block = Block::from_bytes(&bytes.0, &scheme).filter(is_sound).map(Arc::new);
    block.ok_or_else(|| Error::new("these are not the `bytes` of a block, or they are damaged"))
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
