//! The two parties that a model follows. The same environment drives the rules and real machines.

use std::{fmt::Debug, hash::Hash};

use super::{
    Block, Courier, Height, Host, Reception, Request, Section, Session, Time, Turn, Verdict,
};
use crate::Node;

/// One host and the courier.
pub trait Parties: Clone + Debug + Eq + Hash + Send + Sync + 'static {
    /// The host as the rules have it.
    fn host(&self) -> &Host;
    /// The courier as the rules have it.
    fn courier(&self) -> &Courier;

    /// Makes the host that of this slot.
    fn watch(&mut self, session: &Session, slot: Node);
    /// One tick passes.
    fn tick(&mut self) {}
    /// The host's oracle reaches this tip. Returns the claims that fail.
    fn learn(&mut self, session: &Session, now: Time, tip: Height) -> Vec<Section>;
    /// The host signs its tip.
    fn sign(&mut self, session: &Session, now: Time) -> Option<Section>;
    /// The host gets a request.
    fn receive(&mut self, session: &Session, now: Time, request: Request) -> Reception;

    /// The courier sends the host a request.
    fn send(&mut self, session: &Session, now: Time, turn: Turn) -> Option<Section>;
    /// The courier hears that the host has served its last request, which had this section.
    fn delivered(&mut self, session: &Session, sent: Option<Section>);
    /// The courier gets a section from the host of that slot.
    fn ingest(&mut self, session: &Session, now: Time, from: Node, section: Section);

    /// What the host and the courier hold as confirmed.
    fn confirmed(&self, session: &Session, now: Time) -> [Option<Block>; 2];
    /// How a dispute ends, with the light block shown.
    fn verdict(&self, session: &Session, claim: Section, evidence: Option<Section>) -> Verdict;
}

/// The rules themselves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ideal {
    host: Host,
    courier: Courier,
}

impl Parties for Ideal {
    fn host(&self) -> &Host {
        &self.host
    }

    fn courier(&self) -> &Courier {
        &self.courier
    }

    fn watch(&mut self, session: &Session, slot: Node) {
        self.host = Host::new(session, slot);
    }

    fn learn(&mut self, session: &Session, now: Time, tip: Height) -> Vec<Section> {
        self.host.learn(session, now, tip)
    }

    fn sign(&mut self, session: &Session, now: Time) -> Option<Section> {
        self.host.sign(session, now)
    }

    fn receive(&mut self, session: &Session, now: Time, request: Request) -> Reception {
        self.host.receive(session, now, request)
    }

    fn send(&mut self, session: &Session, now: Time, turn: Turn) -> Option<Section> {
        self.courier.send(session, now, turn, self.host.node)
    }

    fn delivered(&mut self, session: &Session, sent: Option<Section>) {
        if let Some(sent) = sent {
            self.courier.delivered(session, self.host.node, sent);
        }
    }

    fn ingest(&mut self, session: &Session, now: Time, _: Node, section: Section) {
        self.courier.ingest(session, now, section).ok();
    }

    fn confirmed(&self, session: &Session, now: Time) -> [Option<Block>; 2] {
        [self.host.confirmed(session, now), self.courier.confirmed(session, now)]
    }

    fn verdict(&self, session: &Session, claim: Section, evidence: Option<Section>) -> Verdict {
        session.verdict(claim, evidence, true)
    }
}
