//! One real machine, with everything that its driver has been asked to do and has not yet done.

use std::collections::BTreeMap;

use quorate_core::{
    Machine, Millis,
    json::Restart,
    signature_session::{
        Call, Cancellation, CheckedCache, Config, Input, Output, Poll, Setup, Shard, SignedBlocks,
        wire::Response,
    },
};
use quorate_spec::{
    Node,
    signature_session::{Candidate, Committee, Height, Settings},
};

use super::{
    Watched,
    action::{Answer, Block, GARBAGE, Signed, Step},
    fixture,
};
use crate::{Keys, Spelling, SymbolicKeys};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Station {
    pub(super) node: Node,
    pub(super) watched: Watched<SymbolicKeys>,
    /// A node that is no observer finishes its writes and its signing at once.
    pub(super) observer: bool,
    disk: SignedBlocks,
    pub(super) pending: Pending,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Pending {
    write: Option<SignedBlocks>,
    signing: Vec<Call>,
    checks: Vec<CheckedCache>,
    /// The calls with no outcome yet.
    calls: Vec<Call>,
    pub(super) polls: BTreeMap<(Block, Node), Open>,
}

/// What a poll has open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Open {
    pub(super) request: bool,
    pub(super) timer: bool,
}

/// What the properties of the whole system need to know of a node.
#[derive(Clone, Debug, Default)]
pub(super) struct Summary {
    pub(super) signed: Vec<(Height, Candidate)>,
    /// Each record, with whether its call is still waiting.
    pub(super) held: Vec<(Block, Candidate, bool)>,
}

pub(super) fn block_of(call: &Call) -> Block {
    Block { session: call.session.catchain_seqno as u8, height: call.block.seqno as Height }
}

pub(super) fn key_of(poll: &Poll) -> (Block, Node) {
    let at = Block { session: poll.session.catchain_seqno as u8, height: poll.seqno as Height };
    (at, SymbolicKeys::owner(&poll.peer))
}

pub(super) fn poll_of(at: Block, peer: Node) -> Poll {
    let (session, peer) = (fixture::session_id(at.session), SymbolicKeys.public_key(peer));
    Poll { shard: Shard::MASTERCHAIN, session, seqno: at.height.into(), peer }
}

/// The default pacing, with the settings' window, retention and permits.
pub fn config(settings: &Settings) -> Config {
    let Settings { permits, cache_slots, keep, .. } = *settings;
    Config {
        permits: permits.into(),
        cache_slots: cache_slots.into(),
        keep: keep.into(),
        ..Config::default()
    }
}

impl Station {
    pub(super) fn new(committee: &Committee, config: Config, node: Node, observer: bool) -> Self {
        let public_key = SymbolicKeys.public_key(node);
        let setup =
            Setup { public_key, zerostate: fixture::zerostate(), config, rules: committee.rules };
        let watched = Watched::new(setup, SymbolicKeys);
        let mut station = Self {
            node,
            watched,
            observer,
            disk: SignedBlocks::default(),
            pending: Pending::default(),
        };
        station.open_sessions(&committee.settings);
        station.watched.take_marks();
        station
    }

    fn open_sessions(&mut self, settings: &Settings) {
        for session in settings.session_range() {
            let first = settings.first_height(session).into();
            self.watched.step(
                0,
                Input::Open(fixture::opening(&SymbolicKeys, session, first, &settings.weights)),
            );
        }
    }

    /// The writes, signing and verification that can end now.
    pub(super) fn work(&self) -> impl Iterator<Item = Step> {
        let Pending { write, signing, checks, .. } = &self.pending;
        let write = write.iter().map(|_| Step::Persist { durable: true });
        let signing = signing.iter().map(|call| Step::Sign { at: block_of(call) });
        write
            .chain(signing)
            .chain(checks.iter().map(|check| Step::Verify { at: block_of(&check.call()) }))
    }

    /// Whether the node has asked for what the step ends.
    pub(super) fn awaits(&self, settings: &Settings, step: &Step) -> bool {
        let open = |at, peer| self.pending.polls.get(&(at, peer)).copied().unwrap_or_default();
        match *step {
            Step::Persist { .. } | Step::Restart { write_lands: true } => {
                self.pending.write.is_some()
            }
            Step::Sign { .. } | Step::Verify { .. } => self.work().any(|work| work == *step),
            Step::Respond { at, peer, .. } | Step::Deliver { at, peer } => open(at, peer).request,
            Step::Timer { at, peer } => {
                open(at, peer).timer && (settings.retries || open(at, peer).request)
            }
            _ => true,
        }
    }

    /// Takes a step that it [`awaits`](Self::awaits), other than `Deliver`.
    pub(super) fn apply(&mut self, settings: &Settings, now: Millis, step: Step) -> Vec<Output> {
        let Some(input) = self.input(settings, step) else { return Vec::new() };
        let mut outputs = self.watched.step(now, input);
        outputs.iter().for_each(|output| self.pending.note(output));
        let work = self.work().next().filter(|_| !self.observer);
        outputs.extend(work.into_iter().flat_map(|work| self.apply(settings, now, work)));
        outputs
    }

    fn input(&mut self, settings: &Settings, step: Step) -> Option<Input> {
        let (keys, pending) = (&SymbolicKeys, &mut self.pending);
        Some(match step {
            Step::Request { from, at, signature } => {
                Input::Request { from: keys.public_key(from), bytes: signature.request(keys, at) }
            }
            Step::Garbage { from } => {
                Input::Request { from: keys.public_key(from), bytes: GARBAGE.into() }
            }
            Step::Validate { at, candidate } => {
                let call = fixture::call(at.session, at.height.into(), candidate);
                pending.calls.push(call);
                pending.calls.sort_unstable();
                Input::Validate(call)
            }
            Step::Cancel { session, height } => {
                let session = session.map(fixture::session_id);
                Input::Cancel(Cancellation {
                    shard: Shard::MASTERCHAIN,
                    seqno: height.into(),
                    session,
                })
            }
            Step::Restart { write_lands } => {
                if let Some(landed) = std::mem::take(pending).write.filter(|_| write_lands) {
                    self.disk = landed;
                }
                self.watched.restart(self.disk.clone());
                self.open_sessions(settings);
                return None;
            }
            Step::Persist { durable } => {
                if let Some(written) = pending.write.take().filter(|_| durable) {
                    self.disk = written;
                }
                Input::Persisted { durable }
            }
            Step::Sign { at } => {
                let call = pending.signing.extract_if(.., |call| block_of(call) == at).next()?;
                Input::Signed {
                    call,
                    signature: fixture::signature(keys, self.node, &call.block, Spelling::Plain),
                }
            }
            Step::Verify { at } => Input::Verified(
                pending.checks.extract_if(.., |check| block_of(&check.call()) == at).next()?,
            ),
            Step::Respond { at, peer, answer } => {
                pending.polls.get_mut(&(at, peer))?.request = false;
                Input::Response { poll: poll_of(at, peer), bytes: answer.bytes(keys) }
            }
            Step::Timer { at, peer } => {
                pending.polls.remove(&(at, peer));
                Input::Timer(poll_of(at, peer))
            }
            Step::Deliver { .. } => return None,
        })
    }

    /// The answer among the outputs of a request for this height.
    pub(super) fn answer_in(
        &self,
        settings: &Settings,
        height: Height,
        outputs: &[Output],
    ) -> Answer {
        let reply = outputs.iter().find_map(|output| match output {
            Output::Reply(Ok(bytes)) => Some(Response::decode(bytes)),
            _ => None,
        });
        match reply {
            None => Answer::Nothing,
            Some(Some(Response::Cached)) => Answer::Cached,
            Some(response) => {
                let mut own =
                    settings.candidate_range().map(|one| Signed::plain(self.node, height, one));
                let named =
                    own.find(|own| response == Some(Response::Complete(own.bytes(&SymbolicKeys))));
                named.map_or(Answer::Garbage, Answer::Complete)
            }
        }
    }

    /// What the node would answer to a request. The request's own effect is a step of its own.
    pub(super) fn would_answer(
        &self,
        settings: &Settings,
        from: Node,
        at: Block,
        signature: Signed,
    ) -> Answer {
        let outputs = self.clone().apply(settings, 0, Step::Request { from, at, signature });
        self.answer_in(settings, at.height, &outputs)
    }

    /// The signature that the node's requests for this block carry.
    pub(super) fn own_signature(&self, at: Block) -> Option<Signed> {
        let call = self.watched.held().find(|call| block_of(call) == at)?;
        Some(Signed::plain(self.node, at.height, fixture::candidate_of(&call.block)))
    }

    pub(super) fn summary(&self) -> Summary {
        let signed = self.watched.signed().iter();
        let held = self.watched.held().map(|call| {
            (
                block_of(&call),
                fixture::candidate_of(&call.block),
                self.pending.calls.contains(&call),
            )
        });
        Summary {
            signed: signed
                .map(|block| (block.seqno as Height, fixture::candidate_of(block)))
                .collect(),
            held: held.collect(),
        }
    }
}

impl Pending {
    fn note(&mut self, output: &Output) {
        match output {
            Output::Persist(record) => self.write = Some(record.clone()),
            Output::Sign { call, .. } => {
                self.signing.push(*call);
                self.signing.sort_unstable();
            }
            Output::Verify(check) => {
                self.checks.push(check.clone().run(&SymbolicKeys));
                self.checks.sort_by_key(CheckedCache::call);
            }
            Output::Finished { call, .. } => {
                _ = self.calls.extract_if(.., |open| open == call).next()
            }
            Output::Send { poll, .. } => self.polls.entry(key_of(poll)).or_default().request = true,
            Output::SetTimer { poll, .. } => {
                self.polls.entry(key_of(poll)).or_default().timer = true
            }
            Output::Stop(poll) => _ = self.polls.remove(&key_of(poll)),
            Output::Opened(_) | Output::Reply(_) => {}
        }
    }
}
