//! 2-chain finality and its timeouts from outside. One node serves both protocols.

mod functions;
mod kernel;
mod scheme;

use alloc::{format, string::String, sync::Arc, vec::Vec};
use core::mem;

use serde::Deserialize;
use serde_json::{Value, json};

pub use functions::{Answer, Function, MessageView, Standing, signed_header};
pub use kernel::{KernelRecord, KernelRequest};
pub use scheme::SchemeName;

use super::*;
use crate::{
    Millis,
    bytes::{Bytes, Hash},
    two_chain::{
        self as machine, Block, BlockId, Chain, Extension, Member, Message, Name, Node, Output,
        Payload, PayloadRoot, Peer, ProofFile, Record, Roots, Scheme, Setup,
    },
};

pub type Machine = crate::two_chain::Node<SchemeName>;

pub const FACADE: Facade = Facade {
    protocol: "two-chain",
    call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)?),
    start: start::<Virtual<_>>,
};

/// The sender of stored blocks.
const NOBODY: Peer = Peer::MAX;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    chain: Chain,
    scheme: SchemeName,
    name: Option<Name>,
    backoff_cap: Option<u32>,
    #[serde(default)]
    roots: Roots,
    last_final: Option<Bytes>,
    /// The last final block that names a set.
    last_closing: Option<Bytes>,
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
    Built { round: u32, payload: Bytes, root: Option<PayloadRoot>, next_set: Option<Vec<Member>> },
    Approved { block: BlockId, approved: bool },
}

/// A node whose caller is its host and its signer. It keeps nothing beyond what the node does.
struct OwnHost {
    setup: Setup,
    scheme: SchemeName,
    started: bool,
}

pub fn start<E>(rules: Value, node: Value, record: Option<&str>) -> Started
where
    E: Engine<Machine> + Send + 'static,
{
    let (rules, record): (_, Record) = (read_rules(rules)?, read_record(record)?);
    let Config { chain, scheme, name, backoff_cap, roots, last_final, last_closing, now_ms } =
        read(node)?;
    let chain = match last_closing {
        None => chain,
        Some(bytes) => {
            Block::from_bytes(&bytes.0, &scheme).and_then(|block| chain.after(&block)).ok_or_else(
                || Error::new("`last_closing` is not the `bytes` of a block that names a set"),
            )?
        }
    };
    let usual = Setup::new(Arc::new(chain), name);
    let backoff_cap = backoff_cap.unwrap_or(usual.backoff_cap);
    let setup = Setup { rules, backoff_cap, roots, ..usual };
    let host = OwnHost { setup: setup.clone(), scheme, started: false };
    let last_final = match last_final {
        Some(bytes) => host.stored_block(&bytes)?,
        None => setup.chain.genesis(&scheme),
    };
    let node = Node::new(setup, scheme, record.clone(), last_final).map_err(Error::new)?;
    Wired::new(host, E::start(node, record, plausible(now_ms)?)).serve(())
}

impl OwnHost {
    fn is_signed(&self, by: Option<Name>, digest: &Hash, signature: &[u8]) -> bool {
        let key = by.and_then(|name| self.setup.chain.key(name));
        key.is_some_and(|key| self.scheme.verify(&key.0, digest, signature))
    }

    /// Blocks up to the anchor are taken on trust, and so are those that finalised it.
    fn stored_block(&self, bytes: &Bytes) -> Result<Arc<Block>, Error> {
        let is_sound = |block: &Block| {
            let header = block.header();
            header.timestamp <= self.setup.chain.anchor_time
                || header.epoch() < self.setup.chain.epoch
                || (self.setup.roots == Roots::CheckedByHost || block.is_intact())
                    && self.is_signed(Some(header.producer), &header.digest(), &block.signature().0)
        };
        let block = Block::from_bytes(&bytes.0, &self.scheme).filter(is_sound).map(Arc::new);
        block.ok_or_else(|| Error::new("these are not the `bytes` of a block, or they are damaged"))
    }

    fn stored_blocks(&self, all: &[Bytes]) -> Result<Vec<Arc<Block>>, Error> {
        all.iter().map(|bytes| self.stored_block(bytes)).collect()
    }
}

impl Wiring for OwnHost {
    type Machine = Machine;
    type Input = Input;
    type Output = Value;
    const SIGNED: Option<&str> = Some("digest");

    fn take(&mut self, input: Input, cx: &mut Context<Self>) -> Taken {
        match input {
            Input::Message { from, message_type, bytes } => {
                match Message::decode(message_type, &bytes.0, self.scheme.signature_length()) {
                    Some(message) => cx.give(machine::Input::Message { from, message }),
                    None => self.carry_out(Output::Refused(machine::Refusal::Malformed), cx),
                }
            }
            Input::Advance { ms } => {
                let now = plausible(cx.engine.now() + Millis::from(ms))?;
                // The caller could not answer for the rounds in between, so the clock jumps.
                cx.engine.jump(ms.into());
                cx.inputs.extend(cx.engine.next_timer(now));
            }
            Input::Restore { blocks } => {
                for message in Message::branches(&self.stored_blocks(&blocks)?) {
                    cx.give(machine::Input::Message { from: NOBODY, message });
                }
            }
            Input::Serve { to, blocks } => {
                let message = Message::Blocks(self.stored_blocks(&blocks)?);
                self.carry_out(Output::Send { to, message }, cx);
            }
            Input::Built { round, payload, root, next_set } => {
                if next_set.is_some() && !self.setup.chain.changes_set {
                    return Err(Error::new("`next_set` needs a chain with `changes_set`"));
                }
                let extensions = next_set.map(Extension::NextSet).into_iter().collect();
                let usual = Payload { extensions, ..Payload::new(payload.0) };
                let root = match self.setup.roots {
                    Roots::Sha256 => Some(usual.root).filter(|_| root.is_none()),
                    Roots::CheckedByHost => root,
                };
                let root = root.ok_or_else(|| {
                    Error::new("give `root` if, and only if, `roots` is `checked_by_host`")
                })?;
                cx.give(machine::Input::Built { round, payload: Payload { root, ..usual } });
            }
            Input::Approved { block, approved } => {
                cx.give(machine::Input::Approved { block, approved });
            }
        }
        if !mem::replace(&mut self.started, true) {
            cx.give(machine::Input::Tick);
        }
        Ok(None)
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Self>) {
        let sent = |to: Option<Peer>, message: Message| {
            let (kind, body) = message.encode();
            json!({"type": "send", "to": to, "message_type": kind, "bytes": Bytes(body)})
        };
        cx.seen.push(match output {
            Output::Broadcast(message) => sent(None, message),
            Output::Send { to: NOBODY, .. } => return,
            Output::Send { to, message } => sent(Some(to), message),
            Output::Serve { to, above } => json!({"type": "serve", "to": to, "above": above}),
            Output::Sign { .. } => {
                cx.unsigned.ask(output);
                return cx.seen.append(&mut cx.unsigned.announcements);
            }
            Output::Build { round, parent } => {
                let branch = cx.engine.machine().branch(parent).unwrap_or_default();
                let branch: Vec<_> = branch.iter().map(|block| view(block)).collect();
                json!({"type": "build", "round": round, "parent": parent, "branch": branch})
            }
            Output::Approve(block) => json!({"type": "approve", "block": view(&block)}),
            Output::Final { block, proof } => {
                if let Some(next) = self.setup.chain.after(&block) {
                    self.setup.chain = Arc::new(next);
                }
                // Each proof is given once, or a long catch-up would take quadratic space.
                let proof = proof.ends_with(block.id()).then(|| ProofFile::from(&*proof));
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

    fn is_own_signature(&self, digest: &[u8], signature: &[u8]) -> bool {
        digest.try_into().is_ok_and(|own| self.is_signed(self.setup.name, &Hash(own), signature))
    }

    fn owner(&self) -> String {
        owner(&self.setup)
    }
}

pub fn owner(setup: &Setup) -> String {
    let name = setup.name.map_or("an observer".into(), |name| format!("the validator {name}"));
    format!("{name} of the chain {}", setup.chain.id)
}

/// A node whose clock is past the last round would time that round out, and never vote again.
fn plausible(now: Millis) -> Result<Millis, Error> {
    let fits = u32::try_from(now / 1_000).is_ok();
    fits.then_some(now).ok_or_else(|| Error::new("the time must be Unix milliseconds, before 2106"))
}

fn view(block: &Block) -> Value {
    let mut view = json!({
        "id": block.id(),
        "height": block.id().height(),
        "parent": block.header().previous,
        "payload": block.payload(),
        "bytes": Bytes(block.to_bytes()),
    });
    block.header().next_set().into_iter().for_each(|set| view["next_set"] = json!(set));
    view
}
