//! The refinement monitor.
//!
//! It reads each input, works out with the spec's guards what the rules then require, and holds
//! the machine's outputs against that. It shares only codecs and plain types with the machine.
//! It needs no machine, so it can judge any node's log.

mod blocks;
mod event;
mod host;
mod inspection;
mod outputs;
mod view;

use quorate_checker::{Facts, Marks};
use quorate_core::{
    Millis,
    bytes::Hash,
    ed25519::{PublicKey, Signature, Verifier},
    signature_session::{
        BlockId, Call, Input, Node, Output, Poll, Setup, Shard, SignedBlocks, wire::signing_buffer,
    },
};
use quorate_spec::signature_session::property::REFINEMENT;

pub use event::Event;
use view::{Ledger, Places, SessionView, Task};

use super::about::ABOUT;
use crate::{Breaches, Follows};

/// Follows one node through all its lives. Call [`start`](Self::start) at each, the first too, and
/// [`step`](Self::step) for every step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Monitor<V> {
    setup: Setup,
    verifier: V,
    /// Everything that the node has been seen to sign.
    signed: Facts<(Shard, u32), BlockId, ()>,
    pub breaches: Breaches,
    has_started: bool,
    durable: Ledger,
    volatile: Volatile,
}

/// What the monitor saw in one step.
#[derive(Clone, Copy, Debug)]
pub struct Seen {
    /// Those of its [`Event`]s.
    pub marks: Marks,
    /// The block whose record the step may have changed.
    touched: Option<Call>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Volatile {
    /// In the order of opening.
    sessions: Vec<SessionView>,
    leaked_overlays: Vec<Hash>,
    ledger: Ledger,
    writing: Option<Ledger>,
    /// The calls that have started and whose `Sign` has not been seen.
    unsigned: Vec<Call>,
    /// What each running verification must find valid.
    checks: Vec<(Call, Places)>,
}

/// What the rules require of one step.
struct Step<'a, V> {
    now: Millis,
    setup: Setup,
    verifier: &'a V,
    /// Each with the number of the rule that requires it.
    expected: Vec<(Output, u8)>,
    expected_check: Option<Call>,
    /// The block that the input is about.
    touched: Option<Call>,
    /// The input is a peer's request for a block that is starting.
    needs_place: bool,
    marks: Marks,
}

impl<V: Verifier> Step<'_, V> {
    fn saw(&mut self, event: Event) {
        self.marks |= event.mark();
    }

    /// Requires the output, by the last rule of the event.
    fn expect(&mut self, event: Event, output: Output) {
        self.saw(event);
        self.expected.push((output, event.rules().last().copied().unwrap_or_default()));
    }

    fn is_valid(&self, key: &PublicKey, block: &BlockId, signature: &Signature) -> bool {
        self.verifier.verify(self.setup.rules.strictness(), key, &signing_buffer(block), signature)
    }
}

impl<V: Verifier + Clone> Monitor<V> {
    pub fn new(setup: Setup, verifier: V) -> Self {
        Self {
            setup,
            verifier,
            signed: Facts::default(),
            breaches: Breaches::default(),
            has_started: false,
            durable: Ledger::default(),
            volatile: Volatile::default(),
        }
    }

    /// The node starts from this record. It may hold more than the monitor has seen written.
    pub fn start(&mut self, record: &SignedBlocks) -> Marks {
        let found = Ledger::of(record);
        let what = "starts from a record that lacks a confirmed write";
        self.require(found.covers(&self.durable), REFINEMENT, 32, what);
        self.volatile = Volatile { ledger: found.clone(), ..Volatile::default() };
        self.durable = found;
        if std::mem::replace(&mut self.has_started, true) { Event::Restarted.mark() } else { 0 }
    }

    /// The node is given the input at this time, and answers with the outputs.
    pub fn step(&mut self, now: Millis, input: &Input, outputs: &[Output]) -> Seen {
        let verifier = self.verifier.clone();
        let step = &mut Step {
            now,
            setup: self.setup,
            verifier: &verifier,
            expected: Vec::new(),
            expected_check: None,
            touched: None,
            needs_place: false,
            marks: 0,
        };
        let volatile = &mut self.volatile;
        match input {
            Input::Open(opening) => volatile.on_open(opening, step),
            Input::Validate(call) => volatile.on_validate(call, step),
            Input::Cancel(cancellation) => volatile.on_cancel(cancellation, step),
            Input::Request { from, bytes } => volatile.on_request(from, bytes, step),
            Input::Response { poll, bytes } => volatile.on_response(poll, bytes.as_deref(), step),
            Input::Timer(poll) => volatile.on_timer(poll, step),
            Input::Signed { call, signature } => volatile.on_signed(call, *signature, step),
            Input::Verified(checked) => volatile.on_verified(&checked.call(), step),
            Input::Persisted { durable } => {
                if let Some(written) = volatile.writing.take().filter(|_| *durable) {
                    step.saw(Event::Persisted);
                    self.durable = written;
                }
            }
        }
        self.judge(outputs, *input == Input::Persisted { durable: false }, step);
        Seen { marks: step.marks, touched: step.touched }
    }
}

impl<V: Verifier + Clone> Follows for Monitor<V> {
    type Machine = Node<V>;

    fn follow(&mut self, now: Millis, input: &Input, outputs: &[Output]) -> bool {
        self.step(now, input, outputs);
        true
    }

    fn breaches(&self) -> &Breaches {
        &self.breaches
    }
}

impl<V> Monitor<V> {
    /// `rule` is the number of an `SS` rule.
    fn require(&mut self, holds: bool, property: &'static str, rule: u8, what: &'static str) {
        if !holds {
            self.breaches.require(false, property, ABOUT.rules[usize::from(rule) - 1].id, what);
        }
    }

    /// Whether the poll has an open request.
    pub(super) fn is_asking(&self, poll: &Poll) -> bool {
        self.volatile.find_poll(poll).is_some_and(|(session, block, peer)| {
            matches!(self.volatile.sessions[session].blocks[block].task(peer), Task::Asking(_))
        })
    }

    /// The records that the rules say the node has.
    pub(super) fn held(&self) -> impl Iterator<Item = Call> {
        let blocks = self.volatile.sessions.iter().flat_map(|session| &session.blocks);
        blocks.filter(|block| block.places.is_some()).map(|block| block.call)
    }

    /// Whether the peer has an entry in the seqno's slot, if there is such a slot.
    pub(super) fn cached(&self, overlay: &Hash, seqno: u32, peer: &PublicKey) -> Option<bool> {
        let mut sessions = self.volatile.sessions.iter();
        let session = sessions.find(|session| session.fixed.overlay == *overlay)?;
        Some(session.slots[session.slot(seqno).ok()?].1[session.fixed.peer(peer)?].is_some())
    }
}

impl Volatile {
    /// The indices of the poll's session, block and peer.
    fn find_poll(&self, poll: &Poll) -> Option<(usize, usize, usize)> {
        let named =
            |view: &SessionView| (view.fixed.shard, view.fixed.id) == (poll.shard, poll.session);
        let index = self.sessions.iter().position(named)?;
        let session = &self.sessions[index];
        Some((index, session.block(poll.seqno)?, session.fixed.peer(&poll.peer)?))
    }

    /// The indices of the call's session and block.
    fn find_call(&self, call: &Call) -> Option<(usize, usize)> {
        let session = self.sessions.iter().position(|session| session.holds(call))?;
        Some((session, self.sessions[session].blocks.iter().position(|block| block.call == *call)?))
    }
}
