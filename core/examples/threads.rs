//! Four validators certify three blocks, each in a plain loop on a thread of its own.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::{Duration, Instant},
};

use ed25519_dalek::{Signer, SigningKey};
use quorate_core::{
    Machine, Millis,
    bytes::Hash,
    ed25519::{Dalek, PublicKey, Signature},
    signature_session::*,
};

const SHARD: Shard = Shard::MASTERCHAIN;
const SESSION: SessionId = SessionId { catchain_seqno: 1, switch_round: 1 };
const BLOCKS: u32 = 3;

enum Event {
    Input(Input),
    /// A peer's request. The answer goes back to that poll of the peer's.
    Request {
        from: PublicKey,
        poll: Poll,
        bytes: Vec<u8>,
    },
    Stop,
}

struct Driver {
    node: Node,
    secret: SigningKey,
    peers: BTreeMap<PublicKey, Sender<Event>>,
    timers: BTreeMap<Poll, Millis>,
    started: Instant,
    finished: Sender<(Call, Outcome)>,
}

impl Driver {
    fn run(mut self, inbox: Receiver<Event>) {
        loop {
            let first = self.timers.iter().map(|(poll, at)| (*at, *poll)).min();
            let wait = first.map_or(Millis::MAX, |(at, _)| at.saturating_sub(self.now()));
            match (inbox.recv_timeout(Duration::from_millis(wait)), first) {
                (Ok(Event::Input(input)), _) => self.step(input, None),
                (Ok(Event::Request { from, poll, bytes }), _) => {
                    self.step(Input::Request { from, bytes }, Some((from, poll)));
                }
                (Err(RecvTimeoutError::Timeout), Some((_, poll))) => {
                    self.timers.remove(&poll);
                    self.step(Input::Timer(poll), None);
                }
                _ => return,
            }
        }
    }

    fn now(&self) -> Millis {
        self.started.elapsed().as_millis() as Millis
    }

    fn step(&mut self, input: Input, asker: Option<(PublicKey, Poll)>) {
        let mut inputs = VecDeque::from([input]);
        while let Some(input) = inputs.pop_front() {
            for output in self.node.step(self.now(), input) {
                inputs.extend(self.carry_out(output, asker));
            }
        }
    }

    /// Returns the answer, if the work is done on the spot.
    fn carry_out(&mut self, output: Output, asker: Option<(PublicKey, Poll)>) -> Option<Input> {
        match output {
            // A real driver syncs the record to disk here.
            Output::Persist(_record) => return Some(Input::Persisted { durable: true }),
            Output::Sign { call, message } => {
                let signature = Signature(self.secret.sign(&message).to_bytes());
                return Some(Input::Signed { call, signature });
            }
            Output::Verify(check) => return Some(Input::Verified(check.run(&Dalek))),
            Output::Send { poll, bytes } => {
                self.send(poll.peer, Event::Request { from: public(&self.secret), poll, bytes });
            }
            Output::Reply(reply) => {
                let (peer, poll) = asker?;
                self.send(peer, Event::Input(Input::Response { poll, bytes: reply.ok() }));
            }
            Output::SetTimer { poll, at } => _ = self.timers.insert(poll, at),
            Output::Stop(poll) => _ = self.timers.remove(&poll),
            Output::Opened(opened) => _ = opened.expect("the session is well formed"),
            Output::Finished { call, outcome } => _ = self.finished.send((call, outcome)),
        }
        None
    }

    /// A message to a peer that has stopped is lost, as on any network.
    fn send(&self, peer: PublicKey, event: Event) {
        _ = self.peers[&peer].send(event);
    }
}

fn public(secret: &SigningKey) -> PublicKey {
    PublicKey(secret.verifying_key().to_bytes())
}

fn main() {
    let secrets = [1, 2, 3, 4].map(|byte| SigningKey::from_bytes(&[byte; 32]));
    let (senders, inboxes): (Vec<_>, Vec<_>) = secrets.iter().map(|_| mpsc::channel()).unzip();
    let peers: BTreeMap<_, _> = secrets.iter().map(public).zip(senders).collect();
    let (finished, outcomes) = mpsc::channel();
    let zerostate = Zerostate { root_hash: Hash([1; 32]), file_hash: Hash([2; 32]) };
    let start = |(secret, inbox)| {
        let (public_key, config, rules) = (public(&secret), Config::default(), Rules::HARDENED);
        let setup = Setup { public_key, zerostate, config, rules };
        let node =
            Node::new(setup, SignedBlocks::default(), Dalek).expect("the defaults are valid");
        let (peers, timers, finished) = (peers.clone(), BTreeMap::new(), finished.clone());
        let driver = Driver { node, secret, peers, timers, started: Instant::now(), finished };
        thread::spawn(move || driver.run(inbox))
    };
    let threads: Vec<_> = secrets.into_iter().zip(inboxes).map(start).collect();
    let tell_all = |event: &dyn Fn() -> Event| {
        peers.values().for_each(|peer| peer.send(event()).expect("the node runs"));
    };

    let validators: Vec<_> = (peers.keys())
        .map(|&public_key| Validator { public_key, weight: 1, adnl_addr: None })
        .collect();
    let opening = Opening { shard: SHARD, session: SESSION, first_seqno: 1, validators };
    tell_all(&|| Event::Input(Input::Open(opening.clone())));
    for seqno in 1..=BLOCKS {
        let hash = Hash([seqno as u8; 32]);
        let block = BlockId { shard: SHARD, seqno, root_hash: hash, file_hash: hash };
        tell_all(&|| Event::Input(Input::Validate(Call { session: SESSION, block })));
        for (call, outcome) in outcomes.iter().take(peers.len()) {
            assert_eq!(call.block, block);
            assert!(matches!(outcome, Outcome::Complete(Certificate { weight: 3..=4, .. })));
        }
        println!("All {} validators hold a certificate for block {seqno}.", peers.len());
    }
    tell_all(&|| Event::Stop);
    threads.into_iter().for_each(|thread| thread.join().expect("the node does not panic"));
}

#[test]
fn every_validator_gets_every_certificate() {
    main();
}
