//! A machine together with its host. The pair is again a machine, and all such pairs have the
//! same inputs and outputs, so one node loop and one log format serve every protocol.

use std::{
    collections::{BTreeMap, VecDeque},
    mem::take,
};

use quorate_core::{
    Driven, Duty, Effect, Machine, Millis, Peer, RuleSet, To,
    bytes::{Bytes, Hash},
    ed25519::{PublicKey, Signature},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::{Error, History, Network, Observer, Secrets, observer::Origin};

/// All that one run of a node begins from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    /// Its network.
    pub network: Network,
    /// Its index among the members.
    pub me: usize,
    /// The rule set that it runs, if not the network's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    /// Fresh random bytes.
    pub entropy: Hash,
    /// The machine's durable record, or `null`.
    pub record: Value,
    /// What its host has kept.
    pub history: History,
    /// That of the rule sets: [`REVISION`](quorate_core::REVISION), or less in an older log.
    #[serde(default)]
    pub revision: u32,
    /// In a log, the other fields, which say how its host was set up. A running node has none.
    #[serde(flatten)]
    pub host_settings: Map<String, Value>,
}

impl Start {
    pub(crate) fn key(&self) -> PublicKey {
        self.network.members[self.me].key
    }

    pub(crate) fn rule_set<R: RuleSet>(&self) -> Result<R, Error> {
        let rules = R::require_preset(self.rules_name());
        Ok(rules.map_err(|cause| Error(format!("rules: {cause}")))?.as_of(self.revision))
    }

    /// The name of the rule set that it runs.
    pub fn rules_name(&self) -> &str {
        self.rules.as_deref().unwrap_or(&self.network.rules)
    }

    pub(crate) fn typed_record<R: Default + DeserializeOwned>(&self) -> Result<R, Error> {
        let record = Option::<R>::deserialize(&self.record);
        record
            .map(Option::unwrap_or_default)
            .map_err(|cause| Error(format!("the store's record: {cause}")))
    }

    /// The entries whose keys begin so, in order.
    pub(crate) fn kept<T>(
        &self,
        prefix: &str,
        read: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        let entries = self.history.iter().filter(|(key, _)| key.starts_with(prefix));
        let unreadable = |key| Error(format!("the store's entry {key} cannot be read"));
        entries.map(|(key, bytes)| read(&bytes.0).ok_or_else(|| unreadable(key))).collect()
    }
}

/// What happens to a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Event {
    Start,
    /// A regular chance for the host to look at its surroundings.
    Pulse,
    Frame {
        from: usize,
        bytes: Bytes,
    },
    Timer(u64),
    Persisted {
        durable: bool,
    },
}

/// What a node does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Action {
    Persist(Value),
    SetTimer {
        timer: u64,
        at: Millis,
    },
    StopTimer(u64),
    /// To one member, or to all others.
    Send {
        to: Option<usize>,
        bytes: Bytes,
    },
    /// Changes the history. It is synced before any message of the same step leaves.
    Keep {
        key: String,
        value: Option<Bytes>,
    },
    /// The key has made this signature. A replay takes it from here.
    Signature(Bytes),
    /// An entry for the audit, as anyone's node can write it.
    Evidence(Value),
    /// The node has this many final blocks.
    Reached(u64),
    Halt(String),
}

/// The wiring of one protocol: between its machine, the network and a host.
///
/// For its log to replay, it must depend on nothing but its [`Start`] and these calls.
pub trait Role: 'static {
    /// What it runs.
    type Machine: Driven;
    /// The most bytes in one message.
    const MAX_FRAME: usize = 4 << 20;
    /// Whether [`poll`](Role::poll) gives the machine its ticks, so that its timers are not set.
    const TICKS_ON_POLL: bool = false;

    /// Gives the machine its first inputs.
    fn start(&mut self, cx: &mut Context<Self::Machine>);

    /// Passes on the host's news. It is called on each pulse, and before any other event.
    fn poll(&mut self, _cx: &mut Context<Self::Machine>) {}

    /// Takes a message from an authenticated member, which may hold anything.
    fn receive(&mut self, from: usize, bytes: &[u8], cx: &mut Context<Self::Machine>);

    /// Carries out an output that is no write or timer.
    fn carry_out(
        &mut self,
        output: <Self::Machine as Machine>::Output,
        cx: &mut Context<Self::Machine>,
    );
}

pub(crate) enum Signer {
    Keys(Box<Secrets>),
    /// Those that a log gives for the step.
    Logged(VecDeque<Bytes>),
}

/// What a [`Role`] works with.
pub struct Context<'a, M: Machine> {
    /// The time of this step.
    pub now: Millis,
    machine: &'a mut M,
    signer: &'a mut Signer,
    /// The members' keys, for a role of [`crate::protocols`].
    members: &'a [PublicKey],
    pub(crate) inputs: VecDeque<M::Input>,
    actions: Vec<Action>,
}

impl<M: Machine> Context<'_, M> {
    /// The machine, without the inputs that are still queued.
    pub fn machine(&self) -> &M {
        self.machine
    }

    /// Queues an input for the machine.
    pub fn give(&mut self, input: M::Input) {
        self.inputs.push_back(input);
    }

    /// Adds an action to the step.
    pub fn act(&mut self, action: Action) {
        self.actions.push(action);
    }

    /// Sends to one member, or to all others. A message may be lost.
    pub fn send(&mut self, to: Option<usize>, bytes: Vec<u8>) {
        self.act(Action::Send { to, bytes: Bytes(bytes) });
    }

    /// Sets an entry of the history, or deletes it.
    pub fn keep(&mut self, key: String, value: Option<Vec<u8>>) {
        self.act(Action::Keep { key, value: value.map(Bytes) });
    }

    /// Signs with the node's Ed25519 key.
    pub fn sign(&mut self, message: &[u8]) -> Signature {
        let signature = self.signature(|secrets| Bytes(secrets.sign(message).0.into()));
        Signature(signature.0.try_into().unwrap_or([0; 64]))
    }

    /// Signs with its secp256k1 key.
    pub fn sign_origin(&mut self, digest: &Hash) -> Bytes {
        self.signature(|secrets| secrets.sign_origin(digest))
    }

    fn signature(&mut self, sign: impl FnOnce(&Secrets) -> Bytes) -> Bytes {
        let signature = match self.signer {
            Signer::Keys(secrets) => sign(secrets),
            Signer::Logged(signatures) => signatures.pop_front().unwrap_or_default(),
        };
        self.act(Action::Signature(signature.clone()));
        signature
    }
}

impl<M: Driven> Context<'_, M> {
    pub(crate) fn peer(&self, member: usize) -> Peer {
        Peer { number: member as u32, key: self.members[member].0 }
    }

    /// Sends to the member that a machine names, if there is one.
    pub(crate) fn post(&mut self, to: To, bytes: Vec<u8>) {
        if to == To::All {
            self.send(None, bytes);
        } else if let Some(member) = (0..self.members.len()).find(|at| to.includes(&self.peer(*at)))
        {
            self.send(Some(member), bytes);
        }
    }

    /// Gives the machine a member's bytes.
    pub(crate) fn deliver(&mut self, from: usize, bytes: &[u8]) {
        self.inputs.extend(self.machine.received(self.peer(from), bytes));
    }

    /// Carries out an output that needs only the network or the Ed25519 key, and logs any other.
    pub(crate) fn do_duty(&mut self, output: M::Output)
    where
        M::Output: std::fmt::Debug,
    {
        match M::duty(&output) {
            Duty::Send(to, bytes) => self.post(to, bytes),
            Duty::Sign(message) => {
                let signature = self.sign(&message);
                self.inputs.extend(M::answered(output, Some(&signature.0)));
            }
            _ => tracing::debug!(?output),
        }
    }
}

type Step = dyn FnMut(Millis, Event, &mut Signer, Option<&mut dyn Observer>) -> Vec<Action>;

/// A machine with its role.
pub struct Hosted {
    step: Box<Step>,
    pub(crate) signer: Signer,
    pub(crate) max_frame: usize,
    pub(crate) audit_network: Value,
    /// For a stand-in host: the settings from which `quorate replay` makes the same one.
    pub(crate) stand_in: Option<Map<String, Value>>,
}

impl Hosted {
    /// `audit_network` is the `network` of the log's first line.
    pub fn new<R: Role>(role: R, machine: R::Machine, audit_network: Value) -> Self {
        Self::with_origin(role, machine, audit_network, None)
    }

    pub(crate) fn with_origin<R: Role>(
        role: R,
        mut machine: R::Machine,
        audit_network: Value,
        mut origin: Option<Origin<R::Machine>>,
    ) -> Self {
        let members = origin.as_mut().map(|origin| take(&mut origin.members)).unwrap_or_default();
        let mut wiring = Wiring { role, origin, timers: BTreeMap::new(), timers_set: 0 };
        let step = move |now, event, signer: &mut Signer, observer: Option<&mut dyn Observer>| {
            let (machine, inputs, actions) = (&mut machine, VecDeque::new(), Vec::new());
            let mut cx = Context { now, machine, signer, members: &members, inputs, actions };
            wiring.take(event, &mut cx, observer);
            cx.actions
        };
        let signer = Signer::Logged(VecDeque::new());
        Self {
            step: Box::new(step),
            signer,
            max_frame: R::MAX_FRAME,
            audit_network,
            stand_in: None,
        }
    }

    /// [`Machine::step`], of which an observer may be told.
    pub fn observed_step(
        &mut self,
        now: Millis,
        event: Event,
        observer: Option<&mut dyn Observer>,
    ) -> Vec<Action> {
        (self.step)(now, event, &mut self.signer, observer)
    }
}

impl Machine for Hosted {
    type Input = Event;
    type Output = Action;

    fn step(&mut self, now: Millis, event: Event) -> Vec<Action> {
        self.observed_step(now, event, None)
    }
}

struct Wiring<R: Role> {
    role: R,
    origin: Option<Origin<R::Machine>>,
    /// The machine's timers, with the numbers under which the driver has them.
    timers: BTreeMap<<R::Machine as Driven>::Timer, u64>,
    timers_set: u64,
}

impl<R: Role> Wiring<R> {
    fn take(
        &mut self,
        event: Event,
        cx: &mut Context<R::Machine>,
        mut observer: Option<&mut dyn Observer>,
    ) {
        if event != Event::Start {
            self.role.poll(cx);
            self.run(cx, &mut observer);
        }
        match event {
            Event::Start => self.role.start(cx),
            Event::Pulse => {}
            Event::Frame { from, bytes } => self.role.receive(from, &bytes.0, cx),
            Event::Timer(number) => {
                let due = self.timers.extract_if(.., |_, set| *set == number).next();
                cx.inputs.extend(due.and_then(|(timer, _)| R::Machine::due(timer)));
            }
            Event::Persisted { durable } => cx.inputs.extend(R::Machine::persisted(durable)),
        }
        self.run(cx, &mut observer);
    }

    fn run(&mut self, cx: &mut Context<R::Machine>, observer: &mut Option<&mut dyn Observer>) {
        while let Some(input) = cx.inputs.pop_front() {
            let outputs = match (&mut self.origin, &mut *observer) {
                (Some(origin), Some(observer)) => origin.step(cx.machine, cx.now, input, *observer),
                _ => cx.machine.step(cx.now, input),
            };
            for output in outputs {
                match R::Machine::sort(output) {
                    Effect::Persist(record) => cx.act(Action::Persist(json!(record))),
                    Effect::SetTimer(..) if R::TICKS_ON_POLL => {}
                    Effect::SetTimer(name, at) => {
                        self.timers_set += 1;
                        let replaced = self.timers.insert(name, self.timers_set);
                        cx.actions.extend(replaced.map(Action::StopTimer));
                        cx.act(Action::SetTimer { timer: self.timers_set, at });
                    }
                    Effect::StopTimer(name) => {
                        cx.actions.extend(self.timers.remove(&name).map(Action::StopTimer));
                    }
                    Effect::Host(output) => self.role.carry_out(output, cx),
                }
            }
        }
    }
}
