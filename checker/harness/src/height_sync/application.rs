//! A host with its oracle, or the user with its requests. Sections ride on their own frames.

use quorate_core::{
    Millis, To,
    bytes::Hash,
    height_sync::{self as real, CourierInput, HostInput, Output, PartyInput, Prompt, Request},
};
use quorate_spec::{
    Node,
    height_sync::{Answer, Height},
};
use serde::{Deserialize, Serialize};

use super::{
    Devshard,
    about::STAYS_CONFIRMED,
    judge,
    monitor::{Monitor, Watch},
    queries::{self, Party},
};
use crate::{
    Breaches,
    network::{Application, Context, Step},
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Packet {
    Request(Request),
    Seed,
    Response { nonce: u64, section: Option<real::Section> },
}

impl Packet {
    pub(super) fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a packet is plain data")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Participant {
    /// The node after the hosts is the courier.
    pub(super) node: Node,
    pub(super) monitor: Monitor,
    pub(super) breaches: Breaches,
    /// How many of the session's directives a host has been told of.
    directed: usize,
    /// The greatest height that it has held as confirmed since its start.
    confirmed: Height,
    /// The courier's last nonce.
    nonce: u64,
    /// The courier's request, until its machine has chosen the section.
    sending: Option<Request>,
}

impl Participant {
    pub(super) fn new(devshard: &Devshard, node: Node) -> Self {
        let (monitor, breaches) = (Monitor::new(&devshard.fixture, node), Breaches::default());
        Self { node, monitor, breaches, directed: 0, confirmed: 0, nonce: 0, sending: None }
    }

    /// Sends the rest of a turn, or of the nonces between two turns. The courier confirms only if
    /// a quorum answers within one block, so it sends them all at once.
    fn send_requests(&mut self, cx: &mut Context<Self>) {
        let hosts = u64::from(cx.world.hosts());
        for nonce in self.nonce + 1..((self.nonce + 1) / hosts + 1) * hosts {
            let directive = cx.world.surroundings.next_demand();
            let directive = directive.map(|strong| cx.world.fixture.directive(nonce, strong));
            cx.give(PartyInput::Courier(CourierInput::Send { nonce, directive }));
            self.nonce = nonce;
        }
    }

    /// Passes on only the newest block, so a host must look up those that its oracle skipped.
    fn poll_oracle(&self, tip: Option<Height>, cx: &mut Context<Self>) {
        let reading = cx.world.surroundings.oracle(self.node, cx.true_time);
        match reading {
            _ if reading == tip => {}
            None => cx.give(PartyInput::Host(HostInput::FeedDown)),
            // A tip with no light block would be taken for a look-up by `failure`.
            Some(height) if height % 3 == 0 => cx.give(block(cx.world, height, false)),
            Some(height) => cx.answer(block(cx.world, height, true)),
        }
    }
}

fn block(devshard: &Devshard, height: Height, proving: bool) -> PartyInput {
    PartyInput::Host(HostInput::Block(devshard.fixture.oracle_block(height, proving)))
}

impl Application for Participant {
    type Machine = Party;
    type World = Devshard;

    fn boot(&mut self, (): (), cx: &mut Context<Self>) -> Party {
        cx.give(PartyInput::Tick);
        let (fixture, hosts) = (&cx.world.fixture, cx.world.hosts());
        (self.monitor, self.directed, self.confirmed) = (Monitor::new(fixture, self.node), 0, 0);
        // A courier forgets a forced turn that is open, so it must pass over that turn's nonces.
        self.nonce += if self.nonce > 0 { hosts.into() } else { 0 };
        let address = (self.node < hosts).then(|| fixture.address(self.node));
        Party::new(fixture.setup.clone(), address).expect("the host has a slot")
    }

    fn sign(&self, digest: &[u8], devshard: &Devshard) -> Vec<u8> {
        let digest = Hash(digest.try_into().expect("a host signs digests"));
        devshard.fixture.keys.sign(self.node, &digest).0
    }

    fn watch(&mut self, step: Step<Self>, cx: &mut Context<Self>) {
        let (fixture, now_ms): (_, Millis) = (&*cx.world.fixture, cx.now);
        let mut watch = Watch { fixture, now_ms, breaches: &mut self.breaches };
        self.monitor.judge(step.input, step.outputs, &mut watch);
        let confirmed = queries::survey(step.machine, &mut self.monitor, &mut watch);
        if let PartyInput::Courier(
            CourierInput::Response { section: Some(tip), .. }
            | CourierInput::Seeded { section: tip, .. },
        ) = step.input
        {
            queries::compare_evidence(step.machine, &self.monitor, watch.section(tip), &mut watch);
        }
        if cx.world.is_scripted {
            return;
        }
        self.confirmed = self.confirmed.max(confirmed.map_or(0, |block| block.height));
        if let Some(height) = cx.world.surroundings.questions.remove(&self.node)
            && let (mut party, mut monitor) = (step.machine.clone(), self.monitor.clone())
            && queries::ask(&mut party, &mut monitor, height, &mut watch) != Answer::Confirmed
            && (1..=self.confirmed).contains(&height)
        {
            let name = judge::name(&fixture.session, self.node);
            let why =
                format!("{name} has confirmed height {}, and now not {height}.", self.confirmed);
            cx.world.judge.convict(STAYS_CONFIRMED, why);
        }
        if let PartyInput::Courier(CourierInput::Send { nonce, directive }) = step.input {
            let (nonce, directive) = (*nonce, directive.clone());
            cx.world.surroundings.last_nonce = nonce;
            cx.world.surroundings.directives.extend(directive.clone());
            self.sending = Some(Request { nonce, directive, ..Request::default() });
        }
        super::observing::observe(self, &step, confirmed, cx);
    }

    fn carry_out(&mut self, output: Output, cx: &mut Context<Self>) {
        match output {
            Output::LookUp { height } => {
                let is_readable = cx.world.surroundings.oracle(self.node, cx.true_time).is_some();
                let refusal = PartyInput::Host(HostInput::NoBlock { height });
                cx.answer(if is_readable { block(cx.world, height, false) } else { refusal });
            }
            _ if cx.world.is_scripted => {}
            Output::Request { slot, section } => {
                let request = Request { section, ..self.sending.take().unwrap_or_default() };
                cx.send(To::Number(slot as u32), Packet::Request(request).encode());
            }
            Output::Respond { to: Prompt::Request(nonce), section } => {
                let courier = To::Number(cx.world.hosts().into());
                cx.send(courier, Packet::Response { nonce, section }.encode());
            }
            _ => {}
        }
    }

    fn failure(answer: PartyInput) -> Option<PartyInput> {
        Some(PartyInput::Host(match answer {
            PartyInput::Host(
                HostInput::Block(real::Block { height, light_block: None, .. })
                | HostInput::NoBlock { height },
            ) => HostInput::NoBlock { height },
            _ => HostInput::FeedDown,
        }))
    }

    fn receive(&mut self, from: Node, bytes: &[u8], cx: &mut Context<Self>) -> bool {
        let is_from_user = from == cx.world.hosts();
        match serde_json::from_slice(bytes) {
            Ok(Packet::Request(request)) if is_from_user => {
                // The user's signed log brings the directives of earlier nonces with each request.
                while let Some(directive) = cx.world.surroundings.directives.get(self.directed)
                    && directive.trigger_nonce < request.nonce
                {
                    let (nonce, directive) = (directive.trigger_nonce, directive.clone());
                    cx.give(PartyInput::Host(HostInput::Directive { nonce, directive }));
                    self.directed += 1;
                }
                cx.give(PartyInput::Host(HostInput::Request(request)));
            }
            Ok(Packet::Seed) if is_from_user => cx.give(PartyInput::Host(HostInput::Seed)),
            Ok(Packet::Response { nonce, section })
                if cx.world.fixture.setup.slot_of(nonce) == usize::from(from) =>
            {
                cx.give(PartyInput::Courier(CourierInput::Response { nonce, section }));
            }
            _ => {}
        }
        true
    }

    fn pulse(&mut self, cx: &mut Context<Self>) {
        match &self.monitor {
            Monitor::Host(host) => {
                let twin = &host.twin;
                self.poll_oracle((!twin.down).then_some(twin.tip), cx);
            }
            Monitor::Courier(_) if cx.true_time < cx.world.surroundings.idle_until => {}
            Monitor::Courier(_) => self.send_requests(cx),
        }
    }
}
