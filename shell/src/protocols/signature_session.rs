//! One masterchain session, in which every member has weight 1.

use quorate_core::{
    Millis,
    bytes::Bytes,
    ed25519::Prepared,
    signature_session::{
        BlockId, Call, Cancellation, Config, Input, Opening, Outcome, Output, Poll, Rules,
        SessionId, Setup, Shard, Validator, Zerostate,
        proof::{ProofSignatures, Subset},
    },
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Rota, height_key, to_json};
use crate::{Action, Context, Error, Hosted, Role, Start};

type Node = quorate_core::signature_session::Node<Prepared>;

const SHARD: Shard = Shard::MASTERCHAIN;
const SESSION: SessionId = SessionId { catchain_seqno: 1, switch_round: 1 };
const FINAL: &str = "final/";
const BLOCKS_IN_A_FRAME: usize = 32;

/// The collator, which decides on candidates by means of its own.
pub trait BlockSource: 'static {
    /// The candidate to sign now, if there is one. `next` is the first seqno that is not final.
    fn candidate(&mut self, now: Millis, next: u32) -> Option<BlockId>;

    /// Applies the next block, whose signatures are valid. They do not cover its seqno, so this
    /// must refuse a block that is not of that height. A crash may make it come again.
    fn apply(&mut self, block: &BlockId) -> bool;

    /// The session's pacing and retention.
    fn config(&self) -> Config {
        Config::default()
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Proven {
    block: BlockId,
    proof: ProofSignatures,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Frame {
    Request {
        seqno: u32,
        bytes: Bytes,
    },
    Response {
        seqno: u32,
        bytes: Option<Bytes>,
    },
    /// A session keeps few old blocks, so a node that is further behind takes proofs instead.
    Fetch {
        seqno: u32,
    },
    Blocks(Vec<Proven>),
}

struct Validating<S> {
    source: S,
    setup: Setup,
    subset: Subset,
    keys: Prepared,
    finals: Vec<Proven>,
    asked: Option<BlockId>,
    /// Whose request is being answered.
    asker: (usize, u32),
    rota: Rota,
}

/// A validator with this source of blocks.
pub fn boot(start: &Start, source: impl BlockSource) -> Result<Hosted, Error> {
    let (id, rules) = (start.network.id(), start.network.rule_set::<Rules>()?);
    let zerostate = Zerostate { root_hash: id, file_hash: id };
    let setup = Setup { public_key: start.key(), zerostate, config: source.config(), rules };
    let validator =
        |member: &crate::Member| Validator { public_key: member.key, weight: 1, adnl_addr: None };
    let subset =
        Subset { validators: start.network.members.iter().map(validator).collect(), nonce: 0 };
    let keys: Prepared = subset.validators.iter().map(|one| one.public_key).collect();
    let node = Node::new(setup, start.typed_record()?, keys.clone()).map_err(Error::new)?;
    let finals = start.kept(FINAL, |bytes| serde_json::from_slice(bytes).ok())?;
    let (audit_network, rota) = (json!(subset), Rota::new(start));
    let role = Validating { source, setup, subset, keys, finals, asked: None, asker: (0, 0), rota };
    Ok(Hosted::new(role, node, audit_network))
}

impl<S: BlockSource> Validating<S> {
    fn next(&self) -> u32 {
        self.finals.len() as u32 + 1
    }

    fn validate(&mut self, cx: &mut Context<Node>) {
        let candidate = self.source.candidate(cx.now, self.next());
        if let Some(block) = candidate.filter(|block| self.asked.replace(*block) != Some(*block)) {
            cx.give(Input::Validate(Call { session: SESSION, block }));
        }
    }

    fn finalise(&mut self, proven: Proven, cx: &mut Context<Node>) {
        let Proven { block, proof } = &proven;
        let seqno = self.next();
        if block.seqno == seqno && self.source.apply(block) {
            cx.act(Action::Evidence(json!({"type": "final", "block": block, "proof": proof})));
            cx.keep(height_key(FINAL, seqno), Some(to_json(&proven)));
            cx.give(Input::Cancel(Cancellation { shard: SHARD, seqno, session: Some(SESSION) }));
            cx.act(Action::Reached(seqno.into()));
            self.finals.push(proven);
            self.rota.postpone(cx.now);
        }
    }

    fn send(to: usize, frame: Frame, cx: &mut Context<Node>) {
        cx.send(Some(to), to_json(&frame));
    }
}

impl<S: BlockSource> Role for Validating<S> {
    type Machine = Node;

    fn start(&mut self, cx: &mut Context<Node>) {
        let (first_seqno, validators) =
            (self.finals.len().max(1) as u32, self.subset.validators.clone());
        cx.give(Input::Open(Opening { shard: SHARD, session: SESSION, first_seqno, validators }));
    }

    fn poll(&mut self, cx: &mut Context<Node>) {
        self.validate(cx);
        if let Some(peer) = self.rota.next(cx.now) {
            Self::send(peer, Frame::Fetch { seqno: self.next() }, cx);
        }
    }

    fn receive(&mut self, from: usize, bytes: &[u8], cx: &mut Context<Node>) {
        let Ok(frame) = serde_json::from_slice(bytes) else { return };
        let peer = self.subset.validators[from].public_key;
        match frame {
            Frame::Request { seqno, bytes } => {
                self.asker = (from, seqno);
                cx.give(Input::Request { from: peer, bytes: bytes.0 });
            }
            Frame::Response { seqno, bytes } => {
                let poll = Poll { shard: SHARD, session: SESSION, seqno, peer };
                cx.give(Input::Response { poll, bytes: bytes.map(|bytes| bytes.0) });
            }
            Frame::Fetch { seqno } => {
                let wanted = self.finals.iter().skip(seqno.saturating_sub(1) as usize);
                let blocks: Vec<_> = wanted.take(BLOCKS_IN_A_FRAME).cloned().collect();
                if !blocks.is_empty() {
                    Self::send(from, Frame::Blocks(blocks), cx);
                }
            }
            Frame::Blocks(blocks) => {
                let before = self.next();
                for proven in blocks.into_iter().take(BLOCKS_IN_A_FRAME) {
                    if proven.block.seqno == self.next()
                        && proven
                            .proof
                            .check(&proven.block, &self.subset, self.setup.rules, &self.keys)
                            .is_ok()
                    {
                        self.finalise(proven, cx);
                    }
                }
                if self.next() > before {
                    Self::send(from, Frame::Fetch { seqno: self.next() }, cx);
                }
            }
        }
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Node>) {
        match output {
            Output::Sign { call, message } => {
                let (key, signature) = (self.setup.public_key, cx.sign(&message));
                let entry = json!({"type": "signed", "key": key, "block": call.block, "signature": signature});
                cx.act(Action::Evidence(entry));
                cx.give(Input::Signed { call, signature });
            }
            Output::Verify(check) => cx.give(Input::Verified(check.run(&self.keys))),
            Output::Send { poll, bytes } => {
                if let Some(to) =
                    self.subset.validators.iter().position(|one| one.public_key == poll.peer)
                {
                    Self::send(to, Frame::Request { seqno: poll.seqno, bytes: Bytes(bytes) }, cx);
                }
            }
            Output::Reply(reply) => {
                let (to, seqno) = self.asker;
                Self::send(to, Frame::Response { seqno, bytes: reply.ok().map(Bytes) }, cx);
            }
            Output::Finished {
                call: Call { block, .. },
                outcome: Outcome::Complete(certificate),
            } => {
                let set_hash = self.subset.short_hash();
                if let Ok(Some(proof)) =
                    ProofSignatures::build(&block, &certificate, set_hash, SESSION.catchain_seqno)
                {
                    self.finalise(Proven { block, proof }, cx);
                    self.validate(cx);
                }
            }
            Output::Finished { call, outcome: Outcome::Failed(reason) } => {
                tracing::warn!(seqno = call.block.seqno, %reason, "a candidate is not signed");
            }
            Output::Opened(Err(reason)) => cx.act(Action::Halt(reason.to_string())),
            _ => {}
        }
    }
}
