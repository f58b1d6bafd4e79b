//! A real courier, with the spec's courier beside it. Each input goes to both.

use std::{collections::BTreeMap, sync::Arc};

use quorate_core::{
    bytes::Bytes,
    height_sync::{self as real, Directive, Evidence, Output},
    json::height_sync::Input,
};
use quorate_spec::{
    Node,
    height_sync::{self as spec, Answer, Dropped, Height, Section, Time},
};

use super::{Bench, Fixture};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WatchedCourier {
    pub bench: Bench,
    pub twin: spec::Courier,
    /// The last section that each host was sent, with its nonce.
    pub(super) in_flight: BTreeMap<Node, (u64, Section)>,
}

impl WatchedCourier {
    pub fn new(fixture: &Arc<Fixture>, now: Time) -> Self {
        Self {
            bench: Bench::new(fixture, None, now),
            twin: Default::default(),
            in_flight: BTreeMap::new(),
        }
    }

    fn slot_of(&self, nonce: u64) -> Node {
        (nonce % u64::from(self.bench.fixture.session.hosts)) as Node
    }

    /// What the real courier observes.
    pub fn observed(&self) -> Option<Height> {
        self.bench.driver.courier()?.observed_height(self.bench.now_ms)
    }

    /// What the real courier can show for a claim.
    pub fn evidence(&self, claim: Section) -> Option<Evidence> {
        let originator = self.bench.fixture.address(claim.originator?);
        self.bench.driver.courier()?.evidence(originator, claim.block.height)
    }

    fn compare(&mut self) {
        let (session, now) = (self.bench.fixture.session, self.bench.now());
        let observed = self.observed() == self.twin.observed(&session, now);
        self.bench.require(observed, "Its observed height is not that of HS-22.");
        self.bench.expect_confirmed(self.twin.confirmed(&session, now));
    }

    /// Returns the heartbeats that fall due, whose timing the rules leave free.
    pub fn wait(&mut self, ms: u32) -> Vec<Output> {
        let due = self.bench.wait(ms);
        self.compare();
        due
    }

    pub fn send(&mut self, nonce: u64, directive: Option<Directive>) -> Option<real::Section> {
        let (fixture, to) = (self.bench.fixture.clone(), self.slot_of(nonce));
        let refuses = directive.as_ref().is_some_and(|one| !self.bench.direct(nonce, one));
        let sent =
            self.twin.send(&fixture.session, self.bench.now(), self.bench.cadence.turn(nonce), to);
        self.in_flight.extend(sent.map(|sent| (to, (nonce, sent))));
        let expected = sent.map(|sent| {
            let made = fixture.request(sent);
            let signature = if sent.signed { made.signature } else { Bytes::default() };
            real::Section { sent_ms: self.bench.now_ms.cast_signed(), signature, ..made }
        });
        let mut outputs = self.bench.run(Input::Send { nonce, directive });
        let (slot, section) = match outputs.pop() {
            Some(Output::Request { slot, section }) => (Some(slot), section),
            _ => (None, None),
        };
        self.bench
            .require(outputs.len() == usize::from(refuses), "It and HS-8 differ on a directive.");
        let as_specified = slot == Some(to.into()) && section == expected;
        self.bench.require(as_specified, "Its request is not that of HS-32 to HS-34.");
        section
    }

    /// That request has been served.
    pub fn response(&mut self, nonce: u64, section: Option<real::Section>) -> Option<Dropped> {
        let host = self.slot_of(nonce);
        if let Some(&(_, sent)) = self.in_flight.get(&host).filter(|(last, _)| *last == nonce) {
            self.twin.delivered(&self.bench.fixture.session, host, sent);
            self.in_flight.remove(&host);
        }
        let tip = section.as_ref().map(|section| self.bench.section(section));
        self.ingest(tip, Input::Response { nonce, section })
    }

    pub fn seeded(&mut self, from: Node, section: real::Section) -> Option<Dropped> {
        self.ingest(
            Some(self.bench.section(&section)),
            Input::Seeded { slot: from.into(), section },
        )
    }

    fn ingest(&mut self, tip: Option<Section>, input: Input) -> Option<Dropped> {
        let (fixture, now) = (self.bench.fixture.clone(), self.bench.now());
        let dropped = tip.and_then(|tip| self.twin.ingest(&fixture.session, now, tip).err());
        let expected = dropped.map(|dropped| match dropped {
            Dropped::BadFraming => real::Dropped::BadFraming,
            Dropped::BadSignature => real::Dropped::OriginSigInvalid,
            Dropped::Stranger => real::Dropped::UnknownOriginator,
            Dropped::BadTime => real::Dropped::BadTime,
            Dropped::ProofInvalid => real::Dropped::StrongProofInvalid,
        });
        let outputs = self.bench.run(input);
        let as_specified = outputs == expected.map(|reason| Output::Dropped { reason }).as_slice();
        self.bench.require(as_specified, "It and HS-21 differ on whether to drop a section.");
        if let Some(tip) = tip {
            let held = self.twin.evidence(tip).map(|held| fixture.evidence(held));
            self.bench.require(self.evidence(tip) == held, "Its evidence is not that of HS-29.");
        }
        self.compare();
        dropped
    }

    pub fn ask(&mut self, height: Height) -> Answer {
        let expected = self.twin.ask(&self.bench.fixture.session, self.bench.now(), height);
        self.bench.ask(height, expected)
    }
}
