//! One node under a scheduler that names each of its steps. Its clock stands still.

use quorate_checker::Marks;
use quorate_core::signature_session::{Call, Config, Input, Output, Setup, wire::Response};
use quorate_spec::{
    Node,
    signature_session::{Committee, Settings},
};

use super::action::{Answer, Block, GARBAGE, Signed, Step};
use crate::{
    Keys, SymbolicKeys,
    network::{Context, Member, Work},
    signature_session::{application::Passive, fixture},
};

type Application = Passive<SymbolicKeys>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::signature_session) struct Stepped {
    pub(super) member: Member<Application>,
    /// A node that is no observer finishes its writes and its signing at once.
    pub(super) observer: bool,
}

/// With a backoff that does not grow, a poll that is retried for ever is a cycle.
pub fn search_config(committee: &Committee) -> Config {
    let config = fixture::config(&committee.settings);
    Config { backoff_min_ms: config.backoff_max_ms, ..config }
}

/// The step that ends the work well, and the call that waits for it.
fn ending(work: &Work<Application>) -> (Step, Option<Call>) {
    match work {
        Work::Write => (Step::Persist { durable: true }, None),
        Work::Sign(Output::Sign { call, .. }) => (Step::Sign { at: Block::of(call) }, Some(*call)),
        Work::Answer(Input::Verified(checked)) => {
            (Step::Verify { at: Block::of(&checked.call()) }, Some(checked.call()))
        }
        _ => unreachable!("a node asks for no other work"),
    }
}

impl Stepped {
    pub(super) fn new(committee: &Committee, node: Node, observer: bool) -> Self {
        let setup = Setup { config: search_config(committee), ..fixture::setup(committee, node) };
        let mut world = ();
        let cx = &mut Context::new(0, &mut world);
        fixture::openings(&committee.settings).for_each(|opening| cx.give(opening));
        Self { member: Member::new(Passive::new(node, SymbolicKeys, setup), cx), observer }
    }

    pub(in crate::signature_session) fn application(&self) -> &Application {
        &self.member.application
    }

    /// The writes, signing and verification that can end now.
    pub(super) fn work(&self) -> impl Iterator<Item = Step> {
        self.member.work.iter().map(|work| ending(work).0)
    }

    /// The polls that have a timer, as each open request has.
    pub(super) fn polls(&self) -> impl Iterator<Item = (Block, Node)> {
        self.member.host.timers().keys().map(Block::polled)
    }

    /// Whether the node has asked for what the step ends.
    pub(super) fn awaits(&self, settings: &Settings, step: &Step) -> bool {
        let host = &self.member.host;
        let is_asking = |at: Block, peer| self.application().monitor.is_asking(&at.poll(peer));
        match *step {
            Step::Persist { .. } | Step::Restart { write_lands: true } => host.write().is_some(),
            Step::Sign { .. } | Step::Verify { .. } => self.work().any(|work| work == *step),
            Step::Respond { at, peer, .. } | Step::Deliver { at, peer } => is_asking(at, peer),
            Step::Timer { at, peer } => {
                host.timers().contains_key(&at.poll(peer))
                    && (settings.retries || is_asking(at, peer))
            }
            _ => true,
        }
    }

    /// Takes a step that it [`awaits`](Self::awaits), other than `Deliver`.
    pub(super) fn take(&mut self, settings: &Settings, step: Step) -> Marks {
        let mut world = ();
        let mut cx = Context::new(0, &mut world);
        self.take_within(settings, step, &mut cx);
        cx.marks
    }

    /// The same, for the step's outputs.
    pub(super) fn outputs_of(&mut self, settings: &Settings, step: Step) -> Vec<Output> {
        let mut world = ();
        let mut cx = Context::recording(0, &mut world);
        self.take_within(settings, step, &mut cx);
        cx.aftermath().outputs().collect()
    }

    fn take_within(&mut self, settings: &Settings, step: Step, cx: &mut Context<Application>) {
        let (member, keys) = (&mut self.member, &SymbolicKeys);
        let request = |from, bytes| Input::Request { from: keys.public_key(from), bytes };
        match step {
            Step::Request { from, at, signature } => {
                cx.give(request(from, signature.request(keys, at)));
            }
            Step::Garbage { from } => cx.give(request(from, GARBAGE.into())),
            Step::Validate { at, candidate } => {
                cx.give(Input::Validate(fixture::call(at.session, at.height.into(), candidate)));
            }
            Step::Cancel { session, height } => {
                cx.give(Input::Cancel(fixture::cancellation(height.into(), session)));
            }
            Step::Restart { write_lands } => {
                member.restart(write_lands, cx);
                fixture::openings(settings).for_each(|opening| cx.give(opening));
            }
            Step::Persist { durable } => {
                member.work.retain(|work| *work != Work::Write);
                member.finish(Work::Write, durable, cx);
            }
            Step::Sign { .. } | Step::Verify { .. } => {
                let work = member.work.extract_if(.., |work| ending(work).0 == step).next();
                member.finish(work.expect("the node awaits it"), true, cx);
            }
            Step::Respond { at, peer, answer } => {
                cx.give(Input::Response { poll: at.poll(peer), bytes: answer.bytes(keys) });
            }
            Step::Timer { at, peer } => {
                member.host.fire(at.poll(peer)).into_iter().for_each(|due| cx.give(due));
            }
            Step::Deliver { .. } => {}
        }
        member.run(cx);
        if !self.observer {
            member.settle(cx);
        }
        // Any piece may end first, so their order must not tell states apart.
        member.work.sort_by_key(ending);
    }

    /// What the node would answer to a peer that asks with its own signature. The request's own
    /// effect is a step of its own.
    pub(super) fn would_answer(&self, settings: &Settings, at: Block, signature: Signed) -> Answer {
        let request = Step::Request { from: signature.signer, at, signature };
        let outputs = self.clone().outputs_of(settings, request);
        let reply = outputs.iter().find_map(|output| match output {
            Output::Reply(Ok(bytes)) => Response::decode(bytes),
            _ => None,
        });
        let node = self.application().node;
        let mut own = settings.candidate_range().map(|one| Signed::plain(node, at.height, one));
        match reply {
            Some(Response::Cached) => Answer::Cached,
            Some(Response::Complete(bytes)) => own
                .find(|own| own.bytes(&SymbolicKeys) == bytes)
                .map_or(Answer::Nothing, Answer::Complete),
            None => Answer::Nothing,
        }
    }

    /// The signature that the node's requests for this block carry.
    pub(super) fn own_signature(&self, at: Block) -> Option<Signed> {
        let Passive { node, monitor, .. } = self.application();
        let call = monitor.held().find(|call| Block::of(call) == at)?;
        Some(Signed::plain(*node, at.height, fixture::candidate_of(&call.block)))
    }
}
