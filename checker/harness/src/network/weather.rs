//! Draws the spells of one run. Each seed has its own subset of the kinds of fault, so that some
//! runs have a few kinds thickly, where all kinds at once would hide each other's effects.

use quorate_core::Millis;
use quorate_spec::NodeSet;
use rand::{RngExt, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use super::{
    Action, Conduct, Deed, Fault, LinkTrouble, Service, ServiceTrouble, Shape, Spell, World,
    draw_half, may_fork,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Delay,
    Reordering,
    Duplication,
    Loss,
    OneWay,
    Partition,
    Slow,
    Hang,
    Failure,
    Jump,
}

/// Each with its weight. Most faults of these protocols need lost messages.
const KINDS: [(Kind, u32); 10] = [
    (Kind::Delay, 2),
    (Kind::Reordering, 2),
    (Kind::Duplication, 1),
    (Kind::Loss, 2),
    (Kind::OneWay, 8),
    (Kind::Partition, 4),
    (Kind::Slow, 1),
    (Kind::Hang, 1),
    (Kind::Failure, 1),
    (Kind::Jump, 1),
];

/// The longest stretches of faults, in rounds: the usual ones, and the rare ones.
const SHORT_STRETCH: Millis = 12;
const LONG_STRETCH: Millis = 400;
/// A longer calm stretch would leave few rounds for faults.
const LONGEST_CALM: u32 = 150;
/// A jump of more rounds than the first, for more than the second, befalls only one node. No node
/// could tell it from an outage if a quorum had it.
const NEAR_JUMP: Millis = 16;
const BRIEF_JUMP: Millis = 8;
/// The longest delay of a message or an answer, in rounds.
const MOST_DELAY: Millis = 4;
/// Twins may triple the messages, so in a long run they stop after this many rounds.
const TWIN_ROUNDS: u32 = 150;
/// Each block of a spell of large payloads stays in memory.
const PAYLOAD_ROUNDS: Millis = 8;

struct Weather<'a, M> {
    shape: Shape,
    conduct: Conduct,
    message_kinds: &'a [&'a str],
    random: &'a mut ChaCha8Rng,
    /// The addresses of honest nodes, and of twins if they run.
    running: NodeSet,
    /// A coalition that is heavy enough to fork always tries, with its twins.
    may_fork: bool,
    actions: Vec<Action<M>>,
}

pub(super) fn draw<W: World>(
    world: &W,
    conduct: Conduct,
    random: &mut ChaCha8Rng,
) -> Vec<Action<W::Move>> {
    let shape = world.shape();
    let mut weather = Weather {
        shape,
        conduct,
        message_kinds: W::KINDS,
        random,
        running: shape.honest(),
        may_fork: may_fork(world),
        actions: Vec::new(),
    };
    weather.draw_traits();
    if shape.rounds > 0 && !weather.running.is_empty() {
        let stretches = weather.draw_stretches();
        weather.draw_crashes(&stretches);
        weather.split_twins(world);
    }
    weather.actions
}

impl<M> Weather<'_, M> {
    fn end(&self) -> Millis {
        Millis::from(self.shape.rounds) * self.shape.round
    }

    fn add(&mut self, at_ms: Millis, for_ms: Option<Millis>, nodes: NodeSet, fault: Fault) {
        let for_ms = for_ms.map(|ms| ms.min(self.end().saturating_sub(at_ms)));
        if !nodes.is_empty() && at_ms <= self.end() {
            self.actions.push(Action { at_ms, deed: Deed::Spell(Spell { nodes, fault, for_ms }) });
        }
    }

    /// One of the running nodes, or some share of them.
    fn some(&mut self) -> NodeSet {
        let share = *[0.0, 0.2, 0.5, 0.8, 1.0, 1.0].choose(self.random).expect("there are shares");
        let one = Vec::from(self.running).choose(self.random).copied();
        self.running.iter().filter(|_| self.random.random_bool(share)).chain(one).collect()
    }

    /// From 1 to `most`, with every order of magnitude as likely as the next.
    fn scaled(&mut self, most: Millis) -> Millis {
        let most = (most >> self.random.random_range(0..=most.max(1).ilog2())).max(1);
        self.random.random_range(most.div_ceil(2)..=most)
    }

    fn delay(&mut self) -> u32 {
        let most = *[1, 1, 2, MOST_DELAY].choose(self.random).expect("there are bounds");
        self.random.random_range(1..=most * self.shape.round) as u32
    }

    fn service(&mut self, trouble: ServiceTrouble) -> Fault {
        // The failures of the others may take a restart to get over.
        let choices =
            if trouble == ServiceTrouble::Fails && self.shape.restarts == 0 { 1 } else { 3 };
        let service = [Service::Disk, Service::Signer, Service::Application]
            [self.random.random_range(0..choices)];
        Fault::Service { service, trouble }
    }

    /// What lasts for the whole run, and what happens only once.
    fn draw_traits(&mut self) {
        let Shape { roles, round, skew, frame, slowest_fetch, .. } = self.shape;
        if self.random.random_bool(0.4) || self.may_fork {
            let for_ms =
                (self.shape.rounds > TWIN_ROUNDS).then(|| Millis::from(TWIN_ROUNDS) * round);
            self.add(0, for_ms, roles.byzantine, Fault::Twins);
            self.running = self.shape.addresses() - roles.crashed;
        }
        if skew > 0 && self.random.random() {
            for _ in 0..3 {
                let (nodes, third) = (self.some(), skew as i32 / 3);
                let fault = Fault::ClockMs(self.random.random_range(-third..=third));
                self.add(0, None, nodes, fault);
            }
        }
        if self.random.random() {
            let fault = self.service(ServiceTrouble::SlowMs((round / 100) as u32));
            self.add(0, None, self.running, fault);
        }
        if self.random.random_bool(0.3) {
            let (nodes, most) =
                (self.some(), self.random.random_range(1..=self.shape.nodes.div_ceil(3)));
            let for_ms = self.random.random_range(0..=self.end());
            self.add(0, Some(for_ms), nodes.iter().take(most.into()).collect(), Fault::Late);
        }
        if slowest_fetch.is_some() && self.random.random_bool(0.3) {
            let fault = Fault::Batch(self.scaled(128) as u8);
            self.add(0, None, self.running, fault);
        }
        if slowest_fetch.is_some() && self.random.random_bool(0.3) {
            let (at, bytes) = (
                self.random.random_range(0..=self.end()),
                self.random.random_range(0..=frame * 9 / 8),
            );
            self.add(
                at,
                Some(PAYLOAD_ROUNDS * round),
                self.running,
                Fault::Payload(bytes.min(frame) as u32),
            );
        }
    }

    /// Stretches of faults with calm ones between. Returns when each begins, and its rounds.
    fn draw_stretches(&mut self) -> Vec<(Millis, Millis)> {
        let Shape { round, patience, .. } = self.shape;
        let mut kinds = Vec::new();
        while kinds.is_empty() {
            kinds.extend(KINDS.into_iter().filter(|_| self.random.random_bool(0.6)));
        }
        let (long_share, mut stretches) =
            (if self.random.random() { 0.15 } else { 0.0 }, Vec::new());
        let mut from = self.random.random_range(0..=self.shape.rounds.min(8) / 2) as Millis * round;
        while from < self.end() {
            let is_long = self.random.random_bool(long_share);
            let rounds = if is_long {
                SHORT_STRETCH + self.scaled(LONG_STRETCH)
            } else {
                self.random.random_range(1..=SHORT_STRETCH)
            };
            for _ in 0..self.random.random_range(0..3) + u8::from(is_long) {
                self.draw_spell(&kinds, from, rounds * round);
            }
            for _ in 0..self.random.random_range(1..=rounds.min(SHORT_STRETCH)) {
                let within =
                    if self.random.random() { 0 } else { self.random.random_range(0..round) };
                let at = from + self.random.random_range(0..rounds) * round + within;
                let for_ms = self.random.random_range(1..=4) * round - within;
                self.draw_spell(&kinds, at, for_ms);
            }
            stretches.push((from, rounds));
            // Some calm stretches are long enough for progress to be owed, as a later fault may end a stall.
            let calm = if self.random.random_bool(0.05) {
                patience.min(LONGEST_CALM) + 8
            } else {
                self.random.random_range(0..10)
            };
            from += (rounds + Millis::from(calm)) * round;
        }
        stretches
    }

    fn draw_spell(&mut self, kinds: &[(Kind, u32)], at: Millis, for_ms: Millis) {
        let (kind, _) = *kinds.choose_weighted(self.random, |one| one.1).expect("there are kinds");
        let mut nodes = self.some();
        let fault = match kind {
            Kind::Delay => self.link(|own| LinkTrouble::DelayMs(own.delay())),
            Kind::Reordering => self.link(|own| LinkTrouble::ReorderMs(own.delay())),
            Kind::Duplication => self.link(|own| LinkTrouble::DuplicateMs(own.delay())),
            Kind::Loss => self.link(|own| LinkTrouble::LossPercent(own.random.random_range(5..90))),
            Kind::OneWay => self.link(|_| LinkTrouble::LossPercent(100)),
            Kind::Partition => {
                for _ in 0..*[1, 1, 1, 2, 3].choose(self.random).expect("there are counts") {
                    let side = self.running.iter().filter(|_| self.random.random()).collect();
                    self.add(at, Some(for_ms), side, Fault::Apart);
                }
                return;
            }
            Kind::Slow => {
                let trouble = ServiceTrouble::SlowMs(self.delay());
                self.service(trouble)
            }
            Kind::Hang => self.service(ServiceTrouble::Hangs),
            Kind::Failure => self.service(ServiceTrouble::Fails),
            Kind::Jump if self.conduct.jump_rounds == 0 => return,
            Kind::Jump => {
                let ms = self.scaled(Millis::from(self.conduct.jump_rounds) * self.shape.round);
                if ms > NEAR_JUMP * self.shape.round && for_ms > BRIEF_JUMP * self.shape.round {
                    nodes = self.shape.honest().iter().take(1).collect();
                }
                Fault::ClockMs(
                    i32::try_from(ms).unwrap_or(i32::MAX)
                        * if self.random.random() { 1 } else { -1 },
                )
            }
        };
        self.add(at, Some(for_ms), nodes, fault);
    }

    fn link(&mut self, trouble: impl FnOnce(&mut Self) -> LinkTrouble) -> Fault {
        let from = if self.random.random_bool(0.7) { self.shape.addresses() } else { self.some() };
        let share = if self.random.random_bool(0.7) { 0.5 } else { 0.0 };
        let kinds = self.message_kinds.iter().filter(|_| self.random.random_bool(share));
        Fault::Link {
            from,
            kinds: kinds.map(|kind| kind.to_string()).collect(),
            trouble: trouble(self),
        }
    }

    /// Half of the honest nodes go with one twin of each pair, and half with the other. A random
    /// partition seldom does that, and seldom for long enough.
    fn split_twins(&mut self, world: &impl World) {
        let Shape { nodes, round, lap, .. } = self.shape;
        let twins = self.running - NodeSet::first(nodes);
        if !twins.is_empty() && (self.random.random_bool(0.7) || self.may_fork) {
            let half = draw_half(world, self.shape.honest(), self.random);
            let rounds = self.random.random_range(1..=3) * (Millis::from(lap) + SHORT_STRETCH / 2);
            let at = self.random.random_range(0..=self.shape.rounds.min(TWIN_ROUNDS) / 2);
            self.add(Millis::from(at) * round, Some(rounds * round), half | twins, Fault::Apart);
        }
    }

    /// The user has asked for these, so every run has some.
    fn draw_crashes(&mut self, stretches: &[(Millis, Millis)]) {
        let (round, mut left) = (self.shape.round, self.shape.restarts as usize);
        while left > 0
            && let Some(&(from, rounds)) = stretches.choose(self.random)
        {
            let chosen = Vec::from(self.some());
            let count = if self.random.random_bool(0.6) { 1 } else { left };
            let nodes: NodeSet = chosen.sample(self.random, count).copied().collect();
            let at = self.random.random_range(from..(from + rounds * round).min(self.end()));
            let after_outputs =
                if self.random.random_bool(0.3) { 0 } else { self.random.random_range(1..12) };
            let (write_lands, for_ms) = (self.random.random(), self.scaled(8 * round));
            self.add(at, Some(for_ms), nodes, Fault::Crash { after_outputs, write_lands });
            left -= nodes.len();
        }
    }
}
