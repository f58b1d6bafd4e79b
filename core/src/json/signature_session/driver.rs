use alloc::{
    collections::{BTreeMap, VecDeque},
    vec::Vec,
};

use ed25519_dalek::{Signer, SigningKey};

use super::{Input, NodeConfig, Output, StorageMode, VerificationMode};
use crate::{
    Millis,
    bytes::Bytes,
    ed25519::{Dalek, Signature, Verifier},
    json::Restart,
    signature_session::{
        self as machine, CacheCheck, Call, Certificate, Node, Outcome, Poll, SignedBlocks,
        Zerostate, wire::overlay_id,
    },
};

impl<V: Verifier> Restart for Node<V> {
    type Record = SignedBlocks;

    fn restart(&mut self, record: SignedBlocks) {
        self.reset(record);
    }
}

/// Runs a machine on a virtual clock, with its key, its disk and its background work.
#[derive(Clone, Debug)]
pub struct Driver<M> {
    machine: M,
    secret: SigningKey,
    zerostate: Zerostate,
    now: Millis,
    disk: SignedBlocks,
    volatile: Volatile,
}

/// What a restart takes with it.
#[derive(Clone, Debug, Default)]
struct Volatile {
    timers: BTreeMap<Poll, Millis>,
    storage_held: bool,
    storage_fails: bool,
    write: Option<SignedBlocks>,
    verification_held: bool,
    checks: VecDeque<CacheCheck>,
    signed: VecDeque<machine::Input>,
}

impl<M> Driver<M>
where
    M: Restart<Input = machine::Input, Output = machine::Output, Record = SignedBlocks>,
{
    /// `machine` must be new, and built from the same configuration.
    pub fn new(config: &NodeConfig, machine: M) -> Self {
        Self {
            machine,
            secret: SigningKey::from_bytes(&config.seed.0),
            zerostate: config.zerostate,
            now: 0,
            disk: SignedBlocks::default(),
            volatile: Volatile::default(),
        }
    }

    /// The machine.
    pub fn machine(&mut self) -> &mut M {
        &mut self.machine
    }

    /// Each running timer, with the time until it is due.
    pub fn timers(&self) -> impl Iterator<Item = (Poll, Millis)> {
        self.volatile.timers.iter().map(|(poll, at)| (*poll, at - self.now))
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
                self.volatile
                    .timers
                    .keys()
                    .find(named)
                    .map(|&poll| machine::Input::Response { poll, bytes })
            }
            Input::Advance { ms } => {
                self.advance(self.now.saturating_add(ms.into()), &mut seen);
                None
            }
            Input::Restart { write_lands } => {
                if let Some(record) =
                    core::mem::take(&mut self.volatile).write.filter(|_| write_lands)
                {
                    self.disk = record;
                }
                self.machine.restart(self.disk.clone());
                None
            }
            Input::Storage { mode } => {
                self.volatile.storage_held = mode == StorageMode::Hold;
                self.volatile.storage_fails = mode == StorageMode::Fail;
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

    fn advance(&mut self, until: Millis, seen: &mut Vec<Output>) {
        while let Some((poll, wait)) = self.timers().min_by_key(|(_, wait)| *wait)
            && self.now + wait <= until
        {
            self.now += wait;
            self.volatile.timers.remove(&poll);
            self.run(Some(machine::Input::Timer(poll)), seen);
        }
        self.now = until;
    }

    fn run(&mut self, mut first: Option<machine::Input>, seen: &mut Vec<Output>) {
        while let Some(input) = first.take().or_else(|| self.finished_work()) {
            for output in self.machine.step(self.now, input) {
                seen.extend(self.carry_out(output));
            }
        }
    }

    fn finished_work(&mut self) -> Option<machine::Input> {
        let volatile = &mut self.volatile;
        if let Some(record) = volatile.write.take_if(|_| !volatile.storage_held) {
            if !volatile.storage_fails {
                self.disk = record;
            }
            return Some(machine::Input::Persisted { durable: !volatile.storage_fails });
        }
        volatile.signed.pop_front().or_else(|| {
            let check = volatile.checks.pop_front_if(|_| !volatile.verification_held)?;
            Some(machine::Input::Verified(check.run(&Dalek)))
        })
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
            machine::Output::Persist(record) => volatile.write = Some(record),
            machine::Output::Sign { call, message } => {
                let signature = Signature(self.secret.sign(&message).to_bytes());
                volatile.signed.push_back(machine::Input::Signed { call, signature });
            }
            machine::Output::Verify(check) => volatile.checks.push_back(check),
            machine::Output::SetTimer { poll, at } => _ = volatile.timers.insert(poll, at),
            machine::Output::Stop(poll) => _ = volatile.timers.remove(&poll),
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
