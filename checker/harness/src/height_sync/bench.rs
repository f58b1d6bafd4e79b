//! What the refinement monitors of a host and of the courier share.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use quorate_core::{
    Millis,
    height_sync::{self as real, Confirmation, Directive, Output},
    json::height_sync::{Driver, Input, NodeConfig, Reply, Seen},
};
use quorate_spec::{
    Node,
    height_sync::{Answer, Block, Cadence, Height, Section, Time},
};

use super::{Fixture, Verifier};

/// All that one party was given, and what it did each time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transcript {
    pub node: NodeConfig,
    pub steps: Vec<(Input, Vec<Seen>)>,
}

/// A real party on its own clock, with the spec's cadence beside it.
#[derive(Clone, Debug)]
pub struct Bench {
    pub(super) fixture: Arc<Fixture>,
    /// `None` is the courier.
    host: Option<Node>,
    pub(super) driver: Driver<Verifier>,
    pub(super) now_ms: Millis,
    pub(super) cadence: Cadence,
    /// The first departure from the spec.
    pub fault: Option<&'static str>,
    /// It is kept only with real keys.
    pub transcript: Option<Transcript>,
}

impl Bench {
    pub(super) fn new(fixture: &Arc<Fixture>, host: Option<Node>, now: Time) -> Self {
        let (config, now_ms) = (fixture.setup.config(), fixture.millis(now).cast_unsigned());
        let address = host.map(|host| fixture.address(host));
        let transcript = (fixture.keys.verifier() == Verifier::Real).then(|| {
            let secret = host.and_then(|host| fixture.keys.secret(host));
            Transcript {
                node: NodeConfig { config: config.clone(), secret, now_ms },
                steps: Vec::new(),
            }
        });
        Self {
            driver: Driver::new(fixture.setup.clone(), address, now_ms)
                .expect("the host has a slot"),
            cadence: Cadence::new(config.period, config.slots.len() as u64),
            fixture: fixture.clone(),
            host,
            now_ms,
            fault: None,
            transcript,
        }
    }

    pub fn now(&self) -> Time {
        self.fixture.time(self.now_ms.cast_signed())
    }

    fn apply(&mut self, input: Input) -> Vec<Seen> {
        let sign = |digest: &_| self.host.map(|host| self.fixture.keys.sign(host, digest));
        let kept = self.transcript.as_ref().map(|_| input.clone());
        let seen = self.driver.apply(input, Some(&sign)).expect("each party gets its own inputs");
        if let (Some(transcript), Some(input)) = (&mut self.transcript, kept) {
            transcript.steps.push((input, seen.clone()));
        }
        seen
    }

    pub(super) fn run(&mut self, input: Input) -> Vec<Output> {
        let output = |seen| if let Seen::Output(output) = seen { Some(output) } else { None };
        self.apply(input).into_iter().filter_map(output).collect()
    }

    /// Asks a question that changes nothing.
    pub fn query(&mut self, input: Input) -> Reply {
        match self.apply(input).pop() {
            Some(Seen::Reply(reply)) => reply,
            other => panic!("a question gets a reply, not {other:?}"),
        }
    }

    pub(super) fn wait(&mut self, ms: u32) -> Vec<Output> {
        self.now_ms += u64::from(ms);
        self.run(Input::Advance { ms })
    }

    pub(super) fn require(&mut self, as_specified: bool, otherwise: &'static str) {
        self.fault = self.fault.or((!as_specified).then_some(otherwise));
    }

    pub(super) fn section(&self, real: &real::Section) -> Section {
        self.fixture.section(self.now_ms, real)
    }

    /// HS-8: gives the spec's cadence the directive, unless it is to be refused.
    pub(super) fn direct(&mut self, nonce: u64, directive: &Directive) -> bool {
        let Directive { trigger_nonce, end_nonce, anchor_k, slots_num, .. } = *directive;
        let session = &self.fixture.session;
        let slots = u64::from(session.hosts);
        let is_sound = (trigger_nonce, slots_num, end_nonce) == (nonce, slots, nonce + slots - 1)
            && anchor_k >= slots;
        if is_sound {
            self.cadence.force(session.rules, nonce, anchor_k, directive.strong_required);
        }
        is_sound
    }

    /// What the real party holds as confirmed.
    pub fn confirmed(&self) -> Option<Block> {
        self.driver.confirmed_block().map(|block| self.fixture.block(&block))
    }

    pub(super) fn expect_confirmed(&mut self, expected: Option<Block>) {
        self.require(
            self.confirmed() == expected,
            "What it holds as confirmed is not that of HS-25.",
        );
    }

    pub(super) fn ask(&mut self, height: Height, expected: Answer) -> Answer {
        let answer = match self.query(Input::Confirmation { height }) {
            Reply::Confirmation { state: Confirmation::Confirmed } => Answer::Confirmed,
            Reply::Confirmation { state: Confirmation::Stale } => Answer::Stale,
            _ => Answer::Pending,
        };
        self.require(answer == expected, "Its answer about a height is not that of HS-23.");
        answer
    }

    fn identity(&self) -> (&Driver<Verifier>, &Cadence, Option<&'static str>) {
        (&self.driver, &self.cadence, self.fault)
    }
}

impl PartialEq for Bench {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Bench {}

impl Hash for Bench {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
