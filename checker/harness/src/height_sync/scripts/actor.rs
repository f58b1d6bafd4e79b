//! One party on the shared host, with a clock that moves when told to. Its signer and its oracle
//! answer at once.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use quorate_adapter::height_sync::{Input, NodeConfig, Reply, Seen};
use quorate_core::{
    height_sync::{
        self as real, Confirmation, CourierInput, Directive, Dropped, Evidence, HostInput, Output,
        PartyInput,
    },
    json::Cue,
};
use quorate_spec::{
    Node,
    height_sync::{self as spec, Answer, Block, Height, Section, Time, property::REFINEMENT},
};

use crate::{
    height_sync::{
        Devshard, Fixture, Participant, Reaction, Verifier,
        monitor::{CourierMonitor, HostMonitor, Monitor, Watch},
        queries::{self, Party},
    },
    network::Solo,
};

/// All that one party was given, and what it did each time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transcript {
    pub node: NodeConfig,
    pub steps: Vec<(Input, Vec<Seen>)>,
}

#[derive(Clone, Debug)]
pub struct Actor {
    pub(in crate::height_sync) fixture: Arc<Fixture>,
    solo: Solo<Participant>,
    /// It is kept only with real keys.
    pub transcript: Option<Transcript>,
}

impl Actor {
    /// The node after the hosts is the courier.
    pub fn new(fixture: &Arc<Fixture>, node: Node, now: Time) -> Self {
        let (mut devshard, now_ms) =
            (Devshard::scripted(fixture), fixture.millis(now).cast_unsigned());
        let transcript = (fixture.keys.verifier() == Verifier::Real).then(|| {
            let secret = fixture.keys.secret(node).filter(|_| node < devshard.hosts());
            let config = fixture.setup.config().clone();
            Transcript { node: NodeConfig { config, secret, now_ms }, steps: Vec::new() }
        });
        let solo = Solo::new(Participant::new(&devshard, node), now_ms, &mut devshard);
        Self { fixture: fixture.clone(), solo, transcript }
    }

    pub fn now(&self) -> Time {
        self.fixture.time(self.solo.now.cast_signed())
    }

    /// Its first departure from the spec.
    pub fn fault(&self) -> Option<String> {
        let Participant { breaches, node, .. } = &self.solo.member.application;
        breaches.explain(*node, REFINEMENT)
    }

    pub(in crate::height_sync) fn section(&self, real: &real::Section) -> Section {
        self.fixture.section(self.solo.now, real)
    }

    /// What the real party holds as confirmed.
    pub fn confirmed(&self) -> Option<Block> {
        let block = self.solo.member.host.machine.confirmed_block(self.solo.now);
        block.map(|block| self.fixture.block(&block))
    }

    /// Returns the outputs that show from outside.
    fn run(&mut self, cue: Cue<PartyInput>) -> Vec<Output> {
        let outputs = self.solo.play(cue, &mut Devshard::scripted(&self.fixture)).outputs();
        let is_inner = |one: &Output| {
            matches!(one, Output::Sign { .. } | Output::LookUp { .. } | Output::WakeAt(_))
        };
        outputs.filter(|output| !is_inner(output)).collect()
    }

    fn record(&mut self, input: impl FnOnce() -> Input, outputs: &[Output]) {
        if let Some(transcript) = &mut self.transcript {
            transcript.steps.push((input(), outputs.iter().cloned().map(Seen::Output).collect()));
        }
    }

    fn watched<T>(&mut self, ask: impl FnOnce(&mut Party, &mut Monitor, &mut Watch) -> T) -> T {
        let Participant { monitor, breaches, .. } = &mut self.solo.member.application;
        let mut watch = Watch { fixture: &self.fixture, now_ms: self.solo.now, breaches };
        ask(&mut self.solo.member.host.machine, monitor, &mut watch)
    }

    /// Each timer fires at its own time.
    pub fn wait(&mut self, ms: u32) -> Vec<Output> {
        let outputs = self.run(Cue::Advance(ms));
        self.watched(|party, monitor, watch| queries::survey(party, monitor, watch));
        self.record(|| Input::Advance { ms }, &outputs);
        outputs
    }

    pub fn ask(&mut self, height: Height) -> Answer {
        let answer =
            self.watched(|party, monitor, watch| queries::ask(party, monitor, height, watch));
        let state = match answer {
            Answer::Pending => Confirmation::Pending,
            Answer::Confirmed => Confirmation::Confirmed,
            Answer::Stale => Confirmation::Stale,
        };
        self.reply(Input::Confirmation { height }, Reply::Confirmation { state });
        answer
    }

    /// Asks a question that changes nothing.
    pub fn query(&mut self, question: Input) -> Reply {
        let (party, now) = (&self.solo.member.host.machine, self.solo.now);
        let (audit, proven) = match party {
            Party::Host(host) => (host.audit(), host.proven()),
            Party::Courier(courier) => (courier.audit(), courier.proven()),
        };
        let reply = match (party, &question) {
            (_, Input::ConfirmedBlock) => {
                Reply::ConfirmedBlock { block: party.confirmed_block(now) }
            }
            (_, Input::Proven) => Reply::Proven { header: proven.cloned() },
            (_, Input::Audit { peer }) => {
                Reply::Audit { rows: audit.rows(peer).cloned().collect() }
            }
            (_, Input::ObservedHeight) => {
                Reply::ObservedHeight { height: self.observed().unwrap_or(0) }
            }
            (Party::Host(host), Input::LightBlock { height }) => {
                Reply::LightBlock { bytes: host.light_block(*height).cloned() }
            }
            (Party::Courier(courier), Input::Evidence { originator, height }) => {
                Reply::Evidence { evidence: courier.evidence(originator, *height) }
            }
            _ => panic!("{question:?} is no question for this party"),
        };
        self.reply(question, reply.clone());
        reply
    }

    fn reply(&mut self, question: Input, reply: Reply) {
        if let Some(transcript) = &mut self.transcript {
            transcript.steps.push((question, vec![Seen::Reply(reply)]));
        }
    }
}

/// For a host.
impl Actor {
    fn host_monitor(&self) -> &HostMonitor {
        let Monitor::Host(host) = &self.solo.member.application.monitor else {
            panic!("it is no host")
        };
        host
    }

    /// The host as the rules have it.
    pub fn twin(&self) -> &spec::Host {
        &self.host_monitor().twin
    }

    pub fn is_ready_to_settle(&self) -> bool {
        self.host_monitor().ready_to_settle
    }

    fn react(&mut self, told: impl FnOnce() -> Input, input: HostInput) -> Reaction {
        let outputs = self.run(Cue::Give(PartyInput::Host(input)));
        self.record(told, &outputs);
        Reaction::of(&outputs, &self.fixture, self.solo.now)
    }

    /// The oracle answers with this tip, no lower than before, and perhaps with its light block.
    pub fn oracle(&mut self, tip: Height, proving: bool) -> Reaction {
        let (fixture, first) = (self.fixture.clone(), tip.min(self.twin().tip + 1));
        let block = |height| fixture.oracle_block(height, proving && height == tip);
        let told = || Input::Oracle { blocks: (first..=tip).map(block).collect() };
        self.react(told, HostInput::Block(block(tip)))
    }

    pub fn feed_down(&mut self) {
        self.react(|| Input::FeedDown, HostInput::FeedDown);
    }

    pub fn seed(&mut self) -> Reaction {
        self.react(|| Input::Seed, HostInput::Seed)
    }

    /// It learns of a directive that went to another host.
    pub fn direct(&mut self, directive: Directive) -> Reaction {
        let input =
            HostInput::Directive { nonce: directive.trigger_nonce, directive: directive.clone() };
        self.react(|| Input::Directive { directive }, input)
    }

    /// In a vector, a host knows every block up to its tip. So it is first given the claim's.
    pub fn request(&mut self, request: real::Request) -> Reaction {
        let height = request.section.as_ref().map(|section| section.height.unsigned_abs());
        if let Some(height) = height.filter(|height| (1..self.twin().tip).contains(height)) {
            let block = self.fixture.oracle_block(height, false);
            self.run(Cue::Give(PartyInput::Host(HostInput::Block(block))));
        }
        self.react(|| Input::Request(request.clone()), HostInput::Request(request.clone()))
    }
}

/// For the courier.
impl Actor {
    pub(in crate::height_sync) fn courier_monitor(&self) -> &CourierMonitor {
        let Monitor::Courier(own) = &self.solo.member.application.monitor else {
            panic!("it is a host")
        };
        own
    }

    /// What the real courier observes.
    pub fn observed(&self) -> Option<Height> {
        let Party::Courier(courier) = &self.solo.member.host.machine else { return None };
        courier.observed_height(self.solo.now)
    }

    /// What the real courier can show for a claim.
    pub fn evidence(&self, claim: Section) -> Option<Evidence> {
        queries::evidence(&self.solo.member.host.machine, &self.fixture, claim)
    }

    /// Returns its last output.
    fn carry(&mut self, input: CourierInput) -> Option<Output> {
        let mut outputs = self.run(Cue::Give(PartyInput::Courier(input.clone())));
        let told = || match input {
            CourierInput::Send { nonce, directive } => Input::Send { nonce, directive },
            CourierInput::Response { nonce, section } => Input::Response { nonce, section },
            CourierInput::Seeded { slot, section } => Input::Seeded { slot, section },
            CourierInput::Tick => Input::Advance { ms: 0 },
        };
        self.record(told, &outputs);
        outputs.pop()
    }

    pub fn send(&mut self, nonce: u64, directive: Option<Directive>) -> Option<real::Section> {
        let output = self.carry(CourierInput::Send { nonce, directive })?;
        if let Output::Request { section, .. } = output { section } else { None }
    }

    /// That request has been served.
    pub fn response(&mut self, nonce: u64, section: Option<real::Section>) {
        self.carry(CourierInput::Response { nonce, section });
    }

    pub fn seeded(&mut self, from: Node, section: real::Section) -> Option<Dropped> {
        let output = self.carry(CourierInput::Seeded { slot: from.into(), section })?;
        if let Output::Dropped { reason } = output { Some(reason) } else { None }
    }
}

impl PartialEq for Actor {
    fn eq(&self, other: &Self) -> bool {
        self.solo == other.solo
    }
}

impl Eq for Actor {}

impl Hash for Actor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.solo.hash(state);
    }
}
