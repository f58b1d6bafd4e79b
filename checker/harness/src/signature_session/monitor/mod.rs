//! The refinement monitor.
//!
//! It reads each input, works out with the spec's guards what the rules then require, and holds
//! the machine's outputs against that. It shares only codecs and plain types with the machine.

mod blocks;
mod event;
mod host;
mod outputs;
mod view;

use quorate_checker::Marks;
use quorate_core::{
    Driven, Effect, Machine, Millis,
    bytes::Hash,
    ed25519::{PublicKey, Signature, Verifier},
    json::Restart,
    signature_session::{
        BlockId, Call, Input, Node, Output, Poll, Setup, SignedBlocks, wire::signing_buffer,
    },
};

pub use event::Event;
use view::{Ledger, Places, SessionView, Task};

/// A departure from the rules, or from a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Breach {
    pub property: &'static str,
    /// The number of the rule concerned.
    pub rule: u8,
    /// What the node did, as a predicate: "signs before its record is durable".
    pub what: &'static str,
}

/// A real machine with its monitor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Watched<V> {
    node: Node<V>,
    monitor: Monitor<V>,
    /// The events since they were last taken.
    marks: Marks,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Monitor<V> {
    setup: Setup,
    verifier: V,
    /// Everything that the node has ever signed, sorted.
    signed: Vec<BlockId>,
    /// The first breach of each property.
    breaches: Vec<Breach>,
    durable: Ledger,
    volatile: Volatile,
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

impl<V: Verifier + Clone> Watched<V> {
    /// # Panics
    ///
    /// If the configuration is not valid.
    pub fn new(setup: Setup, verifier: V) -> Self {
        let node = Node::new(setup, SignedBlocks::default(), verifier.clone());
        let monitor = Monitor {
            setup,
            verifier,
            signed: Vec::new(),
            breaches: Vec::new(),
            durable: Ledger::default(),
            volatile: Volatile::default(),
        };
        Self { node: node.expect("the harness makes valid configurations"), monitor, marks: 0 }
    }

    pub fn node(&self) -> &Node<V> {
        &self.node
    }

    pub fn breaches(&self) -> &[Breach] {
        &self.monitor.breaches
    }

    pub fn signed(&self) -> &[BlockId] {
        &self.monitor.signed
    }

    pub fn take_marks(&mut self) -> Marks {
        std::mem::take(&mut self.marks)
    }

    /// The records that the rules say the node has.
    pub fn held(&self) -> impl Iterator<Item = Call> {
        let blocks = self.monitor.volatile.sessions.iter().flat_map(|session| &session.blocks);
        blocks.filter(|block| block.places.is_some()).map(|block| block.call)
    }

    /// Whether the peer has an entry in the seqno's slot, if there is such a slot.
    pub fn cached(&self, overlay: &Hash, seqno: u32, peer: &PublicKey) -> Option<bool> {
        let mut sessions = self.monitor.volatile.sessions.iter();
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

impl<V: Verifier + Clone> Machine for Watched<V> {
    type Input = Input;
    type Output = Output;

    fn step(&mut self, now: Millis, input: Input) -> Vec<Output> {
        let monitor = &mut self.monitor;
        let verifier = monitor.verifier.clone();
        let step = &mut Step {
            now,
            setup: monitor.setup,
            verifier: &verifier,
            expected: Vec::new(),
            expected_check: None,
            touched: None,
            needs_place: false,
            marks: 0,
        };
        let volatile = &mut monitor.volatile;
        match &input {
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
                    monitor.durable = written;
                }
            }
        }
        let write_failed = input == Input::Persisted { durable: false };
        let outputs = self.node.step(now, input);
        monitor.judge(&self.node, &outputs, write_failed, step);
        self.marks |= step.marks;
        outputs
    }
}

impl<V: Verifier + Clone> Driven for Watched<V> {
    type Record = SignedBlocks;
    type Timer = Poll;

    fn sort(output: Output) -> Effect<Self> {
        output.into()
    }

    fn due(poll: Poll) -> Option<Input> {
        Node::<V>::due(poll)
    }

    fn persisted(durable: bool) -> Option<Input> {
        Node::<V>::persisted(durable)
    }
}

impl<V: Verifier + Clone> Restart for Watched<V> {
    fn restart(&mut self, record: SignedBlocks) {
        let monitor = &mut self.monitor;
        let writing = std::mem::take(&mut monitor.volatile).writing;
        if let Some(landed) = writing.filter(|writing| writing.is_written_as(&record)) {
            monitor.durable = landed;
        }
        monitor.volatile.ledger = monitor.durable.clone();
        self.node.restart(record);
        self.marks |= Event::Restarted.mark();
    }
}
