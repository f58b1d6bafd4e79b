//! One masterchain session, in which every member has weight 1.

use quorate_core::{
    Machine, Millis, To,
    bytes::Bytes,
    ed25519::{Prepared, PublicKey},
    signature_session::{
        BlockId, Call, Cancellation, Config, Input, Opening, Outcome, Output, Poll, Rules,
        SessionId, Setup, Shard, Validator, Zerostate,
        catch_up::{self, CatchUp},
        frame::{Frame, Proven},
        proof::{ProofSignatures, Subset},
    },
};
use serde_json::json;

use super::{PAUSE, height_key, to_json};
use crate::{Action, Context, Error, Hosted, Role, Start, observer::Origin};

type Node = quorate_core::signature_session::Node<Prepared>;

const SHARD: Shard = Shard::MASTERCHAIN;
const SESSION: SessionId = SessionId { catchain_seqno: 1, switch_round: 1 };
const FINAL: &str = "final/";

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

struct Validating<S> {
    source: S,
    public_key: PublicKey,
    subset: Subset,
    keys: Prepared,
    finals: Vec<Proven>,
    asked: Option<BlockId>,
    /// Whose request is being answered.
    asker: (PublicKey, u32),
    catch_up: CatchUp<Prepared>,
}

/// A validator with this source of blocks. An [`Observer`](crate::Observer)'s setup is the
/// node's [`Setup`].
pub fn boot(start: &Start, source: impl BlockSource) -> Result<Hosted, Error> {
    let (id, rules) = (start.network.id(), start.network.rule_set::<Rules>()?);
    let zerostate = Zerostate { root_hash: id, file_hash: id };
    let public_key = start.key();
    let setup = Setup { public_key, zerostate, config: source.config(), rules };
    let members: Vec<_> = start.network.members.iter().map(|member| member.key).collect();
    let validator = |&public_key| Validator { public_key, weight: 1, adnl_addr: None };
    let subset = Subset { validators: members.iter().map(validator).collect(), nonce: 0 };
    let keys: Prepared = members.iter().copied().collect();
    let origin = Origin::new(start, setup)?;
    let node = Node::new(setup, start.typed_record()?, keys.clone()).map_err(Error::new)?;
    let finals = start.kept(FINAL, |bytes| serde_json::from_slice(bytes).ok())?;
    let setup = catch_up::Setup { public_key, subset: subset.clone(), rules, pause: PAUSE };
    let catch_up = CatchUp::new(setup, finals.len() as u32, keys.clone());
    let (audit_network, asked, asker) = (json!(subset), None, (public_key, 0));
    let role = Validating { source, public_key, subset, keys, finals, asked, asker, catch_up };
    Ok(Hosted::with_origin(role, node, audit_network, Some(origin)))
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

    fn finalise(&mut self, proven: Proven, cx: &mut Context<Node>) -> bool {
        let Proven { block, proof } = &proven;
        let seqno = self.next();
        let accepted = block.seqno == seqno && self.source.apply(block);
        if accepted {
            cx.act(Action::Evidence(json!({"type": "final", "block": block, "proof": proof})));
            cx.keep(height_key(FINAL, seqno), Some(to_json(&proven)));
            cx.give(Input::Cancel(Cancellation { shard: SHARD, seqno, session: Some(SESSION) }));
            cx.act(Action::Reached(seqno.into()));
            self.finals.push(proven);
        }
        accepted
    }

    fn catch_up(&mut self, input: catch_up::Input, cx: &mut Context<Node>) {
        for output in self.catch_up.step(cx.now, input) {
            match output {
                catch_up::Output::Send { to, frame } => send(to, &frame, cx),
                catch_up::Output::Serve { to, seqnos } => {
                    let blocks = seqnos.map(|seqno| self.finals[seqno as usize - 1].clone());
                    send(to, &Frame::Blocks(blocks.collect()), cx);
                }
                catch_up::Output::Apply(proven) => {
                    let accepted = self.finalise(proven, cx);
                    self.catch_up(catch_up::Input::Applied { accepted }, cx);
                }
                // Every poll gives a tick.
                catch_up::Output::SetTimer(_) => {}
            }
        }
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
        self.catch_up(catch_up::Input::Tick, cx);
    }

    fn receive(&mut self, from: usize, bytes: &[u8], cx: &mut Context<Node>) {
        let Ok(frame) = serde_json::from_slice(bytes) else { return };
        let from = PublicKey(cx.peer(from).key);
        match frame {
            Frame::Request { seqno, bytes } => {
                self.asker = (from, seqno);
                cx.give(Input::Request { from, bytes: bytes.0 });
            }
            Frame::Response { seqno, bytes } => {
                let poll = Poll { shard: SHARD, session: SESSION, seqno, peer: from };
                cx.give(Input::Response { poll, bytes: bytes.map(|bytes| bytes.0) });
            }
            Frame::Fetch { seqno } => self.catch_up(catch_up::Input::Fetch { from, seqno }, cx),
            Frame::Blocks(blocks) => self.catch_up(catch_up::Input::Blocks { from, blocks }, cx),
        }
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Node>) {
        match output {
            Output::Sign { call, message } => {
                let (key, signature) = (self.public_key, cx.sign(&message));
                let entry = json!({"type": "signed", "key": key, "block": call.block, "signature": signature});
                cx.act(Action::Evidence(entry));
                cx.give(Input::Signed { call, signature });
            }
            Output::Verify(check) => cx.give(Input::Verified(check.run(&self.keys))),
            Output::Send { poll, bytes } => {
                send(poll.peer, &Frame::Request { seqno: poll.seqno, bytes: Bytes(bytes) }, cx);
            }
            Output::Reply(reply) => {
                let (to, seqno) = self.asker;
                send(to, &Frame::Response { seqno, bytes: reply.ok().map(Bytes) }, cx);
            }
            Output::Finished {
                call: Call { block, .. },
                outcome: Outcome::Complete(certificate),
            } => {
                let set_hash = self.subset.short_hash();
                if let Ok(Some(proof)) =
                    ProofSignatures::build(&block, &certificate, set_hash, SESSION.catchain_seqno)
                {
                    if self.finalise(Proven { block, proof }, cx) {
                        self.catch_up(catch_up::Input::Certified(block.seqno), cx);
                    }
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

fn send(to: PublicKey, frame: &Frame, cx: &mut Context<Node>) {
    cx.post(To::Key(to.0), to_json(frame));
}
