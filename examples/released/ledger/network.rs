//! A virtual clock, links that carry bytes, and each validator's line to its signer.

use std::collections::{BTreeMap, VecDeque};

use quorate_core::{
    Millis,
    two_chain::{Ed25519, Input, Message, Peer},
};

use crate::{
    host::{Host, Request},
    signer::Signer,
};

/// The clock's step, which is also the latency of a link.
const STEP: Millis = 50;

#[derive(Default)]
pub struct Network {
    /// Unix time, as the node derives rounds from it.
    pub now: Millis,
    pub hosts: BTreeMap<Peer, Host>,
    pub signers: BTreeMap<Peer, Signer>,
    pub in_flight: VecDeque<(Peer, Peer, Vec<u8>)>,
}

impl Network {
    pub fn start(&mut self, peer: Peer, mut host: Host) {
        let requests = host.start(self.now, peer);
        self.hosts.insert(peer, host);
        self.carry_out(peer, requests);
    }

    pub fn run(&mut self, seconds: u64) {
        for _ in 0..seconds * 1000 / STEP {
            self.now += STEP;
            for (from, to, frame) in std::mem::take(&mut self.in_flight) {
                if let Some(message) = Message::from_bytes(&frame, &Ed25519) {
                    self.give(to, Input::Message { from, message });
                }
            }
            let due = self
                .hosts
                .iter_mut()
                .filter_map(|(&peer, host)| host.timer.take_if(|at| *at <= self.now).map(|_| peer));
            for peer in due.collect::<Vec<_>>() {
                self.give(peer, Input::Tick);
            }
        }
    }

    fn give(&mut self, peer: Peer, input: Input) {
        if let Some(host) = self.hosts.get_mut(&peer) {
            let requests = host.step(self.now, input);
            self.carry_out(peer, requests);
        }
    }

    fn carry_out(&mut self, from: Peer, requests: Vec<Request>) {
        for request in requests {
            match request {
                Request::Send(to, message) => {
                    self.in_flight.push_back((from, to, message.to_bytes()))
                }
                Request::Broadcast(message) => {
                    let others = self.hosts.keys().filter(|&&to| to != from);
                    self.in_flight.extend(others.map(|&to| (from, to, message.to_bytes())));
                }
                Request::Sign(signing, digest) => {
                    let signature = self.signers[&from].sign(&digest);
                    self.give(from, Input::Signed { signing, signature });
                }
            }
        }
    }
}
