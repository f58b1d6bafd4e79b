use alloc::{collections::VecDeque, vec::Vec};
use core::marker::PhantomData;

use super::{Input, NodeConfig, Output, VerificationMode};
use crate::{
    Millis,
    bytes::Bytes,
    ed25519::{Dalek, Signature, Verifier},
    json::{Engine, Restart, Virtual, signer::Key},
    signature_session::{
        self as machine, CacheCheck, Call, Certificate, Node, Outcome, Poll, SignedBlocks,
        Zerostate, wire::overlay_id,
    },
};

impl<V: Verifier> Restart for Node<V> {
    fn restart(&mut self, record: SignedBlocks) {
        self.reset(record);
    }
}

/// Runs a machine with its key and its background work.
#[derive(Clone, Debug)]
pub struct Driver<M, E = Virtual<M>> {
    pub(super) engine: E,
    pub(super) key: Key<Call>,
    pub(super) zerostate: Zerostate,
    volatile: Volatile,
    machine: PhantomData<M>,
}

/// What a restart takes with it.
#[derive(Clone, Debug, Default)]
struct Volatile {
    verification_held: bool,
    checks: VecDeque<CacheCheck>,
    signed: VecDeque<(Call, Signature)>,
}

impl<M> Driver<M>
where
    M: Restart<Input = machine::Input, Output = machine::Output, Timer = Poll>,
{
    /// `machine` must be new, and built from the same configuration.
    pub fn new(config: &NodeConfig, machine: M) -> Self {
        Self::on_engine(Key::of_seed(&config.seed), config.zerostate, machine, M::Record::default())
    }
}

impl<M, E: Engine<M>> Driver<M, E>
where
    M: Restart<Input = machine::Input, Output = machine::Output, Timer = Poll>,
{
    pub(super) fn on_engine(
        key: Key<Call>,
        zerostate: Zerostate,
        machine: M,
        record: M::Record,
    ) -> Self {
        Self {
            engine: E::start(machine, record, 0),
            key,
            zerostate,
            volatile: Volatile::default(),
            machine: PhantomData,
        }
    }

    /// The machine.
    pub fn machine(&mut self) -> &mut M {
        self.engine.machine()
    }

    /// Each running timer, with the time until it is due.
    pub fn timers(&self) -> impl Iterator<Item = (Poll, Millis)> {
        self.engine.timers().iter().map(|(poll, at)| (*poll, at - self.engine.now()))
    }

    /// Takes one input, runs until the node is idle, and returns what was seen meanwhile.
    pub fn apply(&mut self, input: Input) -> Vec<Output> {
        let mut seen = Vec::new();
        let first = match input {
            Input::Open(opening) => Some(machine::Input::Open(opening)),
            Input::Validate(call) => Some(machine::Input::Validate(call)),
            Input::Cancel(cancellation) => Some(machine::Input::Cancel(cancellation)),
            Input::Request { from, bytes } => {
                Some(machine::Input::Request { from, bytes: bytes.0 })
            }
            Input::Response { from, overlay, seqno, bytes } => {
                let named = |poll: &&Poll| {
                    (poll.peer, poll.seqno) == (from, seqno)
                        && overlay_id(&self.zerostate, poll.shard, poll.session.catchain_seqno)
                            == overlay
                };
                let bytes = bytes.map(|bytes| bytes.0);
                self.engine
                    .timers()
                    .keys()
                    .find(named)
                    .map(|&poll| machine::Input::Response { poll, bytes })
            }
            Input::Advance { ms } => {
                let until = self.engine.now().saturating_add(ms.into());
                while let Some(timer) = self.engine.next_timer(until) {
                    self.run(Some(timer), &mut seen);
                }
                None
            }
            Input::Restart { write_lands } => {
                let record = self.engine.crash(write_lands);
                self.engine.machine().restart(record);
                self.volatile = Volatile::default();
                self.key.unsigned.clear();
                None
            }
            Input::Storage { mode } => {
                self.engine.set_storage(mode);
                None
            }
            Input::Verification { mode } => {
                self.volatile.verification_held = mode == VerificationMode::Hold;
                None
            }
        };
        self.run(first, &mut seen);
        seen
    }

    /// The same for the caller's signatures.
    pub(super) fn take_signed(&mut self, signed: Vec<(Call, Signature)>) -> Vec<Output> {
        let mut seen = Vec::new();
        self.volatile.signed.extend(signed);
        self.run(None, &mut seen);
        seen
    }

    fn run(&mut self, mut first: Option<machine::Input>, seen: &mut Vec<Output>) {
        while let Some(input) = first.take().or_else(|| self.finished_work()) {
            for output in self.engine.give(input) {
                seen.extend(self.carry_out(output));
            }
        }
    }

    fn finished_work(&mut self) -> Option<machine::Input> {
        let volatile = &mut self.volatile;
        let signed = |(call, signature)| machine::Input::Signed { call, signature };
        self.engine.finish_write().or_else(|| volatile.signed.pop_front().map(signed)).or_else(
            || {
                let check = volatile.checks.pop_front_if(|_| !volatile.verification_held)?;
                Some(machine::Input::Verified(check.run(&Dalek)))
            },
        )
    }

    fn carry_out(&mut self, output: machine::Output) -> Option<Output> {
        let volatile = &mut self.volatile;
        match output {
            machine::Output::Opened(Ok(overlay)) => return Some(Output::Opened { overlay }),
            machine::Output::Opened(Err(reason)) => return Some(Output::NotOpened { reason }),
            machine::Output::Reply(Ok(bytes)) => {
                return Some(Output::Reply { bytes: Bytes(bytes) });
            }
            machine::Output::Reply(Err(why)) => return Some(Output::Refused { reason: Some(why) }),
            machine::Output::Finished { call, outcome } => return Some(finished(call, outcome)),
            machine::Output::Send { poll, bytes } => {
                return Some(Output::Send { to: Some(poll.peer), bytes: Bytes(bytes) });
            }
            machine::Output::Sign { call, message } => {
                volatile.signed.extend(self.key.sign(&message, call));
            }
            machine::Output::Verify(check) => volatile.checks.push_back(check),
            // The engine has taken these.
            machine::Output::Persist(_)
            | machine::Output::SetTimer { .. }
            | machine::Output::Stop(_) => {}
        }
        None
    }
}

fn finished(call: Call, outcome: Outcome) -> Output {
    let Call { session, block } = call;
    match outcome {
        Outcome::Complete(Certificate { signatures, weight }) => {
            Output::Complete { session, block, signatures, weight }
        }
        Outcome::Skipped => Output::Skipped(call),
        Outcome::Failed(reason) => Output::Failed { session, block, reason },
    }
}
