use alloc::vec::Vec;

use super::{
    Call, CallError, ConfigError, Input, Outcome, Output, Poll, Refusal, Setup, SignedBlocks,
    decisions::Forbidden,
    record::Record,
    registry::Registry,
    session::{Context, Session, Step},
    wire::{Request, signing_buffer},
};
use crate::{
    Machine, Millis,
    ed25519::{Dalek, PublicKey, Signature, Verifier},
    write_ahead::{Release, WriteAhead},
};

/// One validator's signature sessions, for all shards.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node<V = Dalek> {
    setup: Setup,
    verifier: V,
    state: State,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct State {
    registry: Registry,
    signer: WriteAhead<SignedBlocks, Call>,
}

/// How much a node holds, counted in items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// Open sessions.
    pub sessions: usize,
    /// Overlay ids that are taken.
    pub overlays: usize,
    /// Block records, each with one place for each peer.
    pub records: usize,
    /// Cache slots.
    pub slots: usize,
    /// Unverified signatures in those slots.
    pub cached: usize,
    /// Candidates in the durable record.
    pub signed: usize,
}

impl<V: Verifier> Node<V> {
    /// A node with no sessions. `record` is the last one persisted, or the default at first start.
    pub fn new(setup: Setup, record: SignedBlocks, verifier: V) -> Result<Self, ConfigError> {
        setup.config.check()?;
        Ok(Self { setup, verifier, state: State::new(record) })
    }

    /// Forgets everything, as a crash would, and starts again from the record.
    pub fn reset(&mut self, record: SignedBlocks) {
        self.state = State::new(record);
    }

    /// The peers' signatures that count towards the call so far.
    pub fn collected(&self, call: &Call) -> Vec<(PublicKey, Signature)> {
        let Some(session) = self.state.registry.get(call.block.shard, call.session) else {
            return Vec::new();
        };
        let signatures = session.records.get(&call.block.seqno).into_iter();
        let signatures = signatures.flat_map(|record| record.signatures());
        signatures.map(|(peer, signature)| (session.members.key(peer), signature)).collect()
    }

    /// What the node holds now.
    pub fn footprint(&self) -> Footprint {
        let State { registry, signer } = &self.state;
        let slots = || registry.sessions().flat_map(|session| session.cache.slots.values());
        Footprint {
            sessions: registry.sessions().count(),
            overlays: registry.overlays.len(),
            records: registry.sessions().map(|session| session.records.len()).sum(),
            slots: slots().count(),
            cached: slots().map(|slot| slot.len()).sum(),
            signed: signer.record().blocks().count(),
        }
    }
}

impl<V: Verifier> Machine for Node<V> {
    type Input = Input;
    type Output = Output;

    fn step(&mut self, now: Millis, input: Input) -> Vec<Output> {
        let mut outputs = Vec::new();
        let Self { setup, verifier, state } = self;
        let step = &mut Step { now, setup, verifier, outputs: &mut outputs };
        match input {
            Input::Open(opening) => {
                step.outputs.push(Output::Opened(state.registry.open(&opening, setup, verifier)));
            }
            Input::Validate(call) => {
                if let Err(outcome) = state.validate(call, step) {
                    step.finish(call, outcome);
                }
            }
            Input::Cancel(cancellation) => {
                if state.registry.cancel(&cancellation, step) {
                    let (shard, seqno) = (cancellation.shard, cancellation.seqno);
                    state.signer.tidy(|record| record.forget_up_to(shard, seqno));
                }
            }
            Input::Request { from, bytes } => {
                let reply = state.answer(&from, &bytes, step);
                step.outputs.push(Output::Reply(reply));
            }
            Input::Response { poll, bytes } => state.with_poll(&poll, step, |record, peer, cx| {
                record.on_response(peer, bytes.as_deref(), cx);
            }),
            Input::Timer(poll) => state.with_poll(&poll, step, Record::on_timer),
            Input::Persisted { durable } => {
                let releases = state.signer.written(durable);
                state.carry_out(releases, step);
            }
            Input::Signed { call, signature } => {
                if let Some(session) = state.session(&call) {
                    session.on_signed(call, signature, step);
                }
            }
            Input::Verified(checked) => {
                if let Some(session) = state.session(&checked.call) {
                    session.on_verified(&checked, step);
                }
            }
        }
        outputs
    }
}

impl State {
    fn new(record: SignedBlocks) -> Self {
        Self { registry: Registry::default(), signer: WriteAhead::new(record) }
    }

    fn session(&mut self, call: &Call) -> Option<&mut Session> {
        self.registry.get_mut(call.block.shard, call.session)
    }

    /// SS-15.
    fn validate(&mut self, call: Call, step: &mut Step) -> Result<(), Outcome> {
        let session = self.registry.get_mut(call.block.shard, call.session);
        let session = session.ok_or(Outcome::Failed(CallError::UnknownSession))?;
        session.may_start(call.block.seqno)?;
        let durable = step.setup.rules.durable_record;
        let release = self
            .signer
            .request(call, |record| if durable { record.promise(&call.block) } else { Ok(false) })
            .map_err(|forbidden| match forbidden {
                Forbidden::BelowFloor => Outcome::Skipped,
                Forbidden::SignedAnother => Outcome::Failed(CallError::SignedAnother),
            })?;
        session.start(call.block, step.setup);
        self.carry_out(release, step);
        Ok(())
    }

    /// SS-18.
    fn carry_out(
        &mut self,
        releases: impl IntoIterator<Item = Release<SignedBlocks, Call>>,
        step: &mut Step,
    ) {
        for release in releases {
            match release {
                Release::Write(record) => step.outputs.push(Output::Persist(record)),
                Release::Sign(call) => {
                    step.outputs.push(Output::Sign { call, message: signing_buffer(&call.block) });
                }
                Release::Abandon(call) => {
                    if let Some(session) = self.session(&call) {
                        session.abandon(call, step);
                    }
                }
            }
        }
    }

    /// SS-10.
    fn answer(
        &mut self,
        from: &PublicKey,
        bytes: &[u8],
        step: &mut Step,
    ) -> Result<Vec<u8>, Refusal> {
        let request = Request::decode(bytes).ok_or(Refusal::Malformed)?;
        let session = self.registry.by_overlay(&request.overlay).ok_or(Refusal::UnknownOverlay)?;
        Ok(session.on_request(from, &request, step)?.encode())
    }

    fn with_poll(
        &mut self,
        poll: &Poll,
        step: &mut Step,
        event: impl FnOnce(&mut Record, usize, &mut Context),
    ) {
        if let Some(session) = self.registry.get_mut(poll.shard, poll.session) {
            session.with_poll(poll.seqno, &poll.peer, step, event);
        }
    }
}
