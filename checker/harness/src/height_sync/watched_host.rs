//! A real host, with the spec's host beside it. Each input goes to both.

use std::sync::Arc;

use quorate_core::{
    Millis,
    height_sync::{self as real, Directive, Output},
    json::height_sync::Input,
};
use quorate_spec::{
    Node,
    height_sync::{self as spec, Answer, Class, Height, Section, Time},
};

use super::{Bench, Fixture, class_of};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WatchedHost {
    pub bench: Bench,
    pub twin: spec::Host,
    /// When its tip came.
    heard_ms: Millis,
    /// HS-31: the last moment at which the user is in time, until the session is ready to settle.
    deadline_ms: Option<Millis>,
    pub ready_to_settle: bool,
}

/// What a host does about one input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reaction {
    pub class: Option<Class>,
    pub deferred_failures: usize,
    /// In order.
    pub disputes: Vec<Section>,
    pub mismatch: Option<Section>,
    /// Whether there is a response at all.
    pub responds: bool,
    pub response: Option<real::Section>,
    pub missed: bool,
    pub refuses: bool,
    pub settles: bool,
}

impl WatchedHost {
    pub fn new(fixture: &Arc<Fixture>, node: Node, now: Time) -> Self {
        let (bench, twin) =
            (Bench::new(fixture, Some(node), now), spec::Host::new(&fixture.session, node));
        let mut host = Self { bench, twin, heard_ms: 0, deadline_ms: None, ready_to_settle: false };
        host.renew_deadline();
        host
    }

    fn renew_deadline(&mut self) {
        let heartbeat = Millis::from(self.bench.fixture.setup.config().heartbeat_ms);
        self.deadline_ms =
            (heartbeat > 0 && !self.ready_to_settle).then(|| self.bench.now_ms + heartbeat);
    }

    /// HS-19: for how long the oracle has been quiet, if that is too long.
    fn quiet_ms(&self) -> Option<Millis> {
        let allowed = self.bench.fixture.setup.config().stale_after_ms;
        Some(self.bench.now_ms - self.heard_ms).filter(|age| *age > allowed.into())
    }

    fn signed(&self, section: Option<Section>) -> Option<real::Section> {
        let tip_age_ms = self.quiet_ms().unwrap_or(0).cast_signed();
        section.map(|section| real::Section { tip_age_ms, ..self.bench.fixture.response(section) })
    }

    fn compare(
        &mut self,
        outputs: Vec<Output>,
        expected: Reaction,
        otherwise: &'static str,
    ) -> Reaction {
        let mut seen = Reaction::default();
        for output in outputs {
            match output {
                Output::Classified { result, .. } => match class_of(&result) {
                    None => seen.deferred_failures += 1,
                    class => seen.class = class,
                },
                Output::Dispute { claim } => seen.disputes.push(self.bench.section(&claim)),
                Output::Mismatch { claim } => seen.mismatch = Some(self.bench.section(&claim)),
                Output::Respond { section, .. } => (seen.responds, seen.response) = (true, section),
                Output::OracleMiss { .. } => seen.missed = true,
                Output::NoSeed | Output::DirectiveRefused { .. } => seen.refuses = true,
                Output::ReadyToSettle => seen.settles = true,
                _ => self.bench.require(false, "It has an output that only a courier has."),
            }
        }
        seen.disputes.sort();
        self.bench
            .require(seen.class == expected.class, "Its class is not that of HS-10 to HS-18.");
        self.bench.require(seen == expected, otherwise);
        self.twin.quiet = self.quiet_ms().is_some();
        let checks = self.bench.driver.host().map(real::Host::deferred_checks);
        self.bench.require(
            checks == Some(self.twin.waiting.len()),
            "Its waiting checks are not those of HS-17.",
        );
        self.bench
            .expect_confirmed(self.twin.confirmed(&self.bench.fixture.session, self.bench.now()));
        seen
    }

    fn give(&mut self, input: Input, expected: Reaction, otherwise: &'static str) -> Reaction {
        let outputs = self.bench.run(input);
        self.compare(outputs, expected, otherwise)
    }

    pub fn wait(&mut self, ms: u32) {
        let outputs = self.bench.wait(ms);
        let settles = self.deadline_ms.take_if(|last| self.bench.now_ms > *last).is_some();
        self.ready_to_settle |= settles;
        self.compare(
            outputs,
            Reaction { settles, ..Reaction::default() },
            "Its deadline is not that of HS-31.",
        );
    }

    /// The oracle answers with this tip, no lower than before, and perhaps with its light block.
    pub fn oracle(&mut self, tip: Height, proving: bool) -> Reaction {
        let fixture = self.bench.fixture.clone();
        let block = |height| real::Block {
            height,
            hash: fixture.keys.hash(height),
            light_block: (proving && height == tip).then(|| fixture.keys.light_block(height)),
        };
        let blocks = (tip.min(self.twin.tip + 1)..=tip).map(block).collect();
        if tip > self.twin.tip {
            self.heard_ms = self.bench.now_ms;
        }
        self.twin.proofs.extend(proving.then_some(tip));
        let mut disputes = self.twin.learn(&fixture.session, self.bench.now(), tip);
        disputes.sort();
        let expected =
            Reaction { deferred_failures: disputes.len(), disputes, ..Reaction::default() };
        self.give(
            Input::Oracle { blocks },
            expected,
            "The checks that fail are not those of HS-17.",
        )
    }

    pub fn feed_down(&mut self) {
        self.twin.down = true;
        self.give(Input::FeedDown, Reaction::default(), "It reacts to the loss of its feed.");
    }

    pub fn seed(&mut self) -> Reaction {
        let fixture = self.bench.fixture.clone();
        let responds = fixture.setup.config().seed;
        let tip = responds.then(|| self.twin.sign(&fixture.session, self.bench.now())).flatten();
        let (missed, response) = (responds && tip.is_none(), self.signed(tip));
        let expected =
            Reaction { responds, response, missed, refuses: !responds, ..Reaction::default() };
        self.give(Input::Seed, expected, "Its answer to the seed call is not that of HS-19.")
    }

    fn refuses(&mut self, nonce: u64, directive: &Directive) -> bool {
        self.ready_to_settle || !self.bench.direct(nonce, directive)
    }

    /// It learns of a directive that went to another host.
    pub fn direct(&mut self, directive: Directive) -> Reaction {
        let refuses = self.refuses(directive.trigger_nonce, &directive);
        let expected = Reaction { refuses, ..Reaction::default() };
        self.give(Input::Directive { directive }, expected, "It and HS-8 differ on a directive.")
    }

    pub fn request(&mut self, request: real::Request) -> Reaction {
        let (fixture, nonce, before) =
            (self.bench.fixture.clone(), request.nonce, self.bench.cadence.clone());
        let refuses = request.directive.as_ref().is_some_and(|one| self.refuses(nonce, one));
        let section = request.section.as_ref().map(|section| self.bench.section(section));
        self.twin.proofs.retain(|&height| fixture.is_pinned(self.bench.now_ms, height));
        let asked = spec::Request {
            section,
            turn: self.bench.cadence.turn(nonce),
            turn_before: before.turn(nonce),
            flagged: request.force_anchor && !self.bench.cadence.is_overridden(nonce),
        };
        let spec::Reception { class, mismatch, response, missed } =
            self.twin.receive(&fixture.session, self.bench.now(), asked);
        let responds = fixture.session.is_served(class);
        self.renew_deadline();
        if !responds {
            self.bench.cadence = before;
        }
        let expected = Reaction {
            class: Some(class),
            disputes: section.filter(|_| class.is_dispute()).into_iter().collect(),
            response: self.signed(response),
            mismatch,
            responds,
            missed,
            refuses,
            ..Reaction::default()
        };
        self.give(
            Input::Request(request),
            expected,
            "Its response or report is not that of HS-16 to HS-20.",
        )
    }

    pub fn ask(&mut self, height: Height) -> Answer {
        let expected = self.twin.ask(&self.bench.fixture.session, self.bench.now(), height);
        self.bench.ask(height, expected)
    }
}
