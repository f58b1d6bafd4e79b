//! A whole session of real parties, each under its monitor.

use std::{ops::RangeInclusive, sync::Arc};

use quorate_core::height_sync::{self as real, Config, Directive, Request};
use quorate_spec::{
    Node,
    height_sync::{Class, Dropped, Height, Section, Time},
};

use super::{Bench, Fixture, Reaction, WatchedCourier, WatchedHost};

/// An hour past the spec's time 0, which leaves room for old timestamps.
const START: Time = 3_600_000;

/// Time is in milliseconds.
#[derive(Clone, Debug)]
pub struct Network {
    pub fixture: Arc<Fixture>,
    pub hosts: Vec<WatchedHost>,
    pub courier: WatchedCourier,
}

/// One request of the courier's, and what its host did.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub sent: Option<Section>,
    pub reaction: Reaction,
}

impl Network {
    /// `ahead` says how far each host's clock is ahead of the courier's.
    pub fn new(fixture: Fixture, ahead: impl Fn(Node) -> Time) -> Self {
        let fixture = Arc::new(fixture);
        let host = |node| WatchedHost::new(&fixture, node, START + ahead(node));
        let hosts = (0..fixture.session.hosts).map(host).collect();
        Self { hosts, courier: WatchedCourier::new(&fixture, START), fixture }
    }

    /// Starts afresh with another configuration.
    pub fn configure(&mut self, change: impl FnOnce(&mut Config)) {
        let (keys, mut config) = (self.fixture.keys.clone(), self.fixture.setup.config().clone());
        change(&mut config);
        *self = Self::new(Fixture::new(keys, config, self.fixture.session.rules, 1), |_| 0);
    }

    pub fn host(&mut self, node: Node) -> &mut WatchedHost {
        &mut self.hosts[usize::from(node)]
    }

    /// A host's, or with `None` the courier's.
    pub fn bench(&mut self, party: Option<Node>) -> &mut Bench {
        match party {
            Some(node) => &mut self.host(node).bench,
            None => &mut self.courier.bench,
        }
    }

    /// The first party's first departure from the spec.
    pub fn fault(&self) -> Option<&'static str> {
        self.hosts.iter().find_map(|host| host.bench.fault).or(self.courier.bench.fault)
    }

    pub fn slot_of(&self, nonce: u64) -> Node {
        self.fixture.setup.slot_of(nonce) as Node
    }

    pub fn wait(&mut self, ms: u32) {
        self.hosts.iter_mut().for_each(|host| host.wait(ms));
        self.courier.wait(ms);
    }

    /// Every oracle reaches this tip.
    pub fn tips(&mut self, tip: Height) {
        self.hosts.iter_mut().for_each(|host| drop(host.oracle(tip, false)));
    }

    /// What that host would sign now, were its oracle at that height.
    pub fn anchor(&self, host: Node, height: Height) -> Section {
        Section::anchor(host, height, self.courier.bench.now())
    }

    pub fn directive(&self, trigger_nonce: u64, strong_required: bool) -> Directive {
        let slots_num = u64::from(self.fixture.session.hosts);
        let (end_nonce, anchor_k) =
            (trigger_nonce + slots_num - 1, self.fixture.setup.config().period);
        Directive {
            trigger_nonce,
            end_nonce,
            anchor_k,
            slots_num,
            reason: String::new(),
            strong_required,
        }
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
            (section.as_ref().map(|one| self.courier.bench.section(one)), self.slot_of(nonce));
        let reaction = self.host(to).request(Request { nonce, section, ..Request::default() });
        if reaction.responds {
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
