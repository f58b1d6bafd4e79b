//! The scheduler of scripts: it gives the test host the inputs of the vectors.

use quorate_adapter::signature_session::{Input, Output, StorageMode, VerificationMode};
use quorate_checker::Marks;
use quorate_core::{
    Millis,
    bytes::Bytes,
    signature_session::{
        self as machine, Call, Certificate, Outcome, Poll, Rules, Zerostate, wire::overlay_id,
    },
};
use quorate_spec::Node;

use super::Script;
use crate::{
    RealKeys,
    network::{Context, Member, Work},
    signature_session::application::{Passive, outputs},
};

type Application = Passive<RealKeys>;

/// A script's node, part of the way through.
#[derive(Clone)]
pub struct Player {
    pub(super) member: Member<Application>,
    zerostate: Zerostate,
    now: Millis,
    storage: StorageMode,
    pub verification: VerificationMode,
}

impl Player {
    /// The node before the script's first step.
    pub fn new(Script { keys, node: config, .. }: &Script, rules: Rules) -> Self {
        let node = (0..=Node::MAX).find(|&node| keys.seed(node) == config.seed);
        let application =
            Passive::new(node.expect("the seed is of these keys"), *keys, config.setup(rules));
        Self {
            member: Member::new(application, &mut Context::new(0, &mut ())),
            zerostate: config.zerostate,
            now: 0,
            storage: StorageMode::Work,
            verification: VerificationMode::Work,
        }
    }

    /// Each running timer, with the time until it is due.
    pub fn timers(&self) -> impl Iterator<Item = (Poll, Millis)> {
        self.member.host.timers().iter().map(|(poll, at)| (*poll, at - self.now))
    }

    /// Takes one input, runs until the node is idle, and returns what was seen meanwhile.
    pub fn apply(&mut self, input: &Input) -> (Vec<Output>, Marks) {
        let mut world = ();
        let mut cx = Context::new(self.now, &mut world);
        cx.transcript = Some(Vec::new());
        match input.clone() {
            Input::Open(opening) => cx.give(machine::Input::Open(opening)),
            Input::Validate(call) => cx.give(machine::Input::Validate(call)),
            Input::Cancel(cancellation) => cx.give(machine::Input::Cancel(cancellation)),
            Input::Request { from, bytes } => {
                cx.give(machine::Input::Request { from, bytes: bytes.0 })
            }
            Input::Response { from, overlay, seqno, bytes } => {
                let is_named = |(poll, _): &(Poll, _)| {
                    (poll.peer, poll.seqno) == (from, seqno)
                        && overlay_id(&self.zerostate, poll.shard, poll.session.catchain_seqno)
                            == overlay
                };
                if let Some((poll, _)) = self.timers().find(is_named) {
                    cx.give(machine::Input::Response { poll, bytes: bytes.map(|bytes| bytes.0) });
                }
            }
            Input::Advance { ms } => {
                self.now += Millis::from(ms);
                while let Some((at, _)) =
                    self.member.host.next_timer().filter(|(at, _)| *at <= self.now)
                {
                    cx.now = at;
                    self.member.wake(&mut cx);
                }
            }
            Input::Restart { write_lands } => {
                (self.storage, self.verification) = (StorageMode::Work, VerificationMode::Work);
                self.member.restart(write_lands, &mut cx);
            }
            Input::Storage { mode } => self.storage = mode,
            Input::Verification { mode } => self.verification = mode,
        }
        self.member.run(&mut cx);
        while let Some(work) = self.next_work() {
            let fails = work == Work::Write && self.storage == StorageMode::Fail;
            self.member.finish(work, !fails, &mut cx);
        }
        let marks = cx.marks;
        (outputs(cx).filter_map(from_outside).collect(), marks)
    }

    /// Of the work that is not held: the write first, then signing, then verification.
    fn next_work(&mut self) -> Option<Work<Application>> {
        let rank = |work: &Work<_>| match work {
            Work::Write => (self.storage != StorageMode::Hold).then_some(0),
            Work::Sign(_) => Some(1),
            Work::Answer(_) => (self.verification == VerificationMode::Work).then_some(2),
        };
        let free =
            self.member.work.iter().zip(0..).filter_map(|(work, place)| Some((rank(work)?, place)));
        free.min().map(|(_, place)| self.member.work.remove(place))
    }
}

/// What can be seen of an output.
fn from_outside(output: machine::Output) -> Option<Output> {
    use machine::Output::*;
    Some(match output {
        Opened(Ok(overlay)) => Output::Opened { overlay },
        Opened(Err(reason)) => Output::NotOpened { reason },
        Reply(Ok(bytes)) => Output::Reply { bytes: Bytes(bytes) },
        Reply(Err(reason)) => Output::Refused { reason: Some(reason) },
        Send { poll, bytes } => Output::Send { to: Some(poll.peer), bytes: Bytes(bytes) },
        Finished { call: call @ Call { session, block }, outcome } => match outcome {
            Outcome::Complete(Certificate { signatures, weight }) => {
                Output::Complete { session, block, signatures, weight }
            }
            Outcome::Skipped => Output::Skipped(call),
            Outcome::Failed(reason) => Output::Failed { session, block, reason },
        },
        Persist(_) | Sign { .. } | Verify(_) | SetTimer { .. } | Stop(_) => return None,
    })
}
