//! A whole session of real parties, between which a script carries each message by hand.

use std::{ops::RangeInclusive, sync::Arc};

use quorate_core::height_sync::{self as real, Config, Dropped, Request};
use quorate_spec::{
    Node,
    height_sync::{Class, Height, Section, Time},
};

use super::Actor;
use crate::height_sync::{Fixture, Reaction, fixture::START};

/// Time is in milliseconds.
#[derive(Clone, Debug)]
pub struct Script {
    pub fixture: Arc<Fixture>,
    pub hosts: Vec<Actor>,
    pub courier: Actor,
}

/// One request of the courier's, and what its host did.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub sent: Option<Section>,
    pub reaction: Reaction,
}

impl Script {
    /// `ahead` says how far each host's clock is ahead of the courier's.
    pub fn new(fixture: Fixture, ahead: impl Fn(Node) -> Time) -> Self {
        let fixture = Arc::new(fixture);
        let host = |node| Actor::new(&fixture, node, START + ahead(node));
        let hosts = (0..fixture.session.hosts).map(host).collect();
        Self { hosts, courier: Actor::new(&fixture, fixture.session.hosts, START), fixture }
    }

    /// Starts afresh with another configuration.
    pub fn configure(&mut self, change: impl FnOnce(&mut Config)) {
        let (keys, mut config) = (self.fixture.keys.clone(), self.fixture.setup.config().clone());
        change(&mut config);
        *self = Self::new(Fixture::new(keys, config, self.fixture.session.rules, 1), |_| 0);
    }

    pub fn host(&mut self, node: Node) -> &mut Actor {
        &mut self.hosts[usize::from(node)]
    }

    /// A host, or with `None` the courier.
    pub fn actor(&mut self, party: Option<Node>) -> &mut Actor {
        match party {
            Some(node) => self.host(node),
            None => &mut self.courier,
        }
    }

    /// The first party's first departure from the spec.
    pub fn fault(&self) -> Option<String> {
        self.hosts.iter().chain([&self.courier]).find_map(Actor::fault)
    }

    pub fn slot_of(&self, nonce: u64) -> Node {
        self.fixture.setup.slot_of(nonce) as Node
    }

    pub fn wait(&mut self, ms: u32) {
        self.hosts.iter_mut().for_each(|host| drop(host.wait(ms)));
        self.courier.wait(ms);
    }

    /// Every oracle reaches this tip.
    pub fn tips(&mut self, tip: Height) {
        self.hosts.iter_mut().for_each(|host| drop(host.oracle(tip, false)));
    }

    /// What that host would sign now, were its oracle at that height.
    pub fn anchor(&self, host: Node, height: Height) -> Section {
        Section::anchor(host, height, self.courier.now())
    }

    /// The courier makes the seed call to each of these hosts.
    pub fn seed(&mut self, hosts: impl IntoIterator<Item = Node>) {
        for host in hosts {
            if let Some(section) = self.host(host).seed().response {
                self.courier.seeded(host, section);
            }
        }
    }

    /// The courier gets this from a host that made it up.
    pub fn hand(&mut self, from: Node, section: Section) -> Option<Dropped> {
        self.courier.seeded(from, self.fixture.response(section))
    }

    /// A host gets this from a courier that made it up.
    pub fn forge(&mut self, to: Node, nonce: u64, section: Option<Section>) -> Reaction {
        let section = section.map(|section| self.fixture.request(section));
        self.host(to).request(Request { nonce, section, ..Request::default() })
    }

    /// The class that the first host gives it.
    pub fn class(&mut self, nonce: u64, section: Section) -> Option<Class> {
        self.forge(0, nonce, Some(section)).class
    }

    /// A request that the courier has sent reaches its host, and any response reaches the courier.
    pub fn arrive(&mut self, nonce: u64, section: Option<real::Section>) -> Exchange {
        let (sent, to) =
            (section.as_ref().map(|one| self.courier.section(one)), self.slot_of(nonce));
        let reaction = self.host(to).request(Request { nonce, section, ..Request::default() });
        if reaction.responds() {
            self.courier.response(nonce, reaction.response.clone());
        }
        Exchange { sent, reaction }
    }

    pub fn exchange(&mut self, nonce: u64) -> Exchange {
        let section = self.courier.send(nonce, None);
        self.arrive(nonce, section)
    }

    pub fn run(&mut self, nonces: RangeInclusive<u64>) -> Vec<Exchange> {
        nonces.map(|nonce| self.exchange(nonce)).collect()
    }
}
