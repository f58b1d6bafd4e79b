//! Whole networks of real nodes on their own timers. At each height the network first misbehaves,
//! and then heals. A Byzantine seat is two nodes with one key, which hear different things.

use std::collections::BTreeMap;

use quorate_checker::{Frame, Limits, Marks, Move};
use quorate_core::spine::{Link, Message, Output, Rules, Seconds};
use quorate_spec::{
    Node, names,
    spine::{Settings, System, property::*},
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

use super::{
    Fixture,
    monitor::{FINISHED, RESTARTED, SEALED, abstract_phase},
    station::{Deeds, Station, blocks, by_hash, show, violation},
};
use crate::{Claimed, Instance, Seed, Simulated, Story, Trace};

/// After healing, with a third of the seats silent, this many all have a silent producer once
/// in 10^19 times.
const PATIENCE_ROUNDS: u32 = 40;
/// Of clocks, timers and healthy links. Together they fit within `lock_wait`.
const SKEW: Seconds = 4;
const LATENESS: Seconds = 2;
const DELAY: Seconds = 3;

pub(super) fn claims(system: System) -> Vec<Claimed> {
    let settings = system.settings;
    let owed = [(FINISHED, true), (SEALED, true), (RESTARTED, settings.restarts > 0)];
    let is_owed = usize::from(settings.honest()) >= system.full_bar();
    let progress = Claimed::new(PROGRESS, [(FINISHED, true)]).progress(is_owed);
    let safety = |name| Claimed::new(name, owed);
    vec![safety(AGREEMENT), safety(FULL_BAR), progress, safety(REFINEMENT)]
}

enum Event {
    Timer,
    Message(Node, Box<Message>),
    Restart,
}

struct Member {
    station: Station,
    is_honest: bool,
    skew: Seconds,
    timer: Seconds,
    /// Its side of the partition.
    side: bool,
}

pub(super) struct Simulation {
    fixture: Fixture,
    random: ChaCha8Rng,
    members: Vec<Member>,
    queue: BTreeMap<(Seconds, u64), (usize, Event)>,
    scheduled: u64,
    now: Seconds,
    /// The newest block that an honest node has stored.
    front: Link,
    heals_at: Seconds,
    loss: f64,
    is_partitioned: bool,
    /// Nothing gets through before this.
    blackout_until: Seconds,
    byzantine_are_silent: bool,
    restarts: u8,
    steps: u64,
    completions: u64,
    witnessed: Marks,
    digest: Sha256,
    /// Kept only when the run is retold.
    story: Option<Story>,
}

impl Simulation {
    /// `abstaining` seats lack the snapshot. The first round's producer is not among them.
    pub(super) fn new(settings: Settings, rules: Rules, seed: u64, abstaining: usize) -> Self {
        let (fixture, mut random) =
            (Fixture::new(settings, rules), ChaCha8Rng::seed_from_u64(seed));
        let front = fixture.forge.genesis();
        let first = fixture.forge.producer(&front, 1);
        let lacking: Vec<_> =
            fixture.honest.iter().filter(|&&node| node != first).take(abstaining).collect();
        let twins = fixture.byzantine.iter().flat_map(|node| [node, node]);
        let members = fixture.honest.iter().copied().chain(twins).map(|node| Member {
            station: Station::new(&fixture, node, !lacking.contains(&&node)),
            is_honest: !fixture.byzantine.contains(node),
            skew: random.random_range(-SKEW..=SKEW),
            timer: 0,
            side: false,
        });
        let mut simulation = Self {
            members: members.collect(),
            queue: BTreeMap::new(),
            scheduled: 0,
            now: front.timestamp,
            front,
            heals_at: 0,
            loss: 0.0,
            is_partitioned: false,
            blackout_until: 0,
            byzantine_are_silent: false,
            restarts: settings.restarts,
            steps: 0,
            completions: 0,
            witnessed: 0,
            digest: Sha256::new(),
            story: None,
            fixture,
            random,
        };
        (0..simulation.members.len()).for_each(|member| simulation.set_timer(member, 0));
        simulation.begin_height();
        simulation
    }

    fn schedule(&mut self, at: Seconds, member: usize, event: Event) {
        self.scheduled += 1;
        self.queue.insert((at.max(self.now), self.scheduled), (member, event));
    }

    fn set_timer(&mut self, member: usize, at: Seconds) {
        // Twins that woke at the same instant would propose the same header.
        let at = at.max(self.now) + self.random.random_range(0..=LATENESS);
        self.members[member].timer = at;
        self.schedule(at, member, Event::Timer);
    }

    fn begin_height(&mut self) {
        let (Fixture { settings, forge, .. }, random) = (&self.fixture, &mut self.random);
        let is_faulty = settings.rounds > 0;
        let first =
            if settings.fallback && random.random_bool(0.25) { forge.late_round() } else { 1 };
        let start =
            |round| self.now.max(self.front.timestamp + forge.network.params.round_start(round));
        self.blackout_until = if first > 1 { start(first) } else { 0 };
        self.heals_at = if is_faulty { start(first + u32::from(settings.rounds)) } else { 0 };
        self.loss = [0.0, 0.05, 0.2, 0.5][random.random_range(0..4)];
        (self.is_partitioned, self.byzantine_are_silent) = (random.random(), random.random());
        for (member, index) in self.members.iter_mut().zip(0..) {
            // A partition outlasts a block, so that the other side can finish its own.
            let moves = random.random_bool(if self.front.height == 0 { 0.5 } else { 0.1 });
            member.side = if member.is_honest { member.side != moves } else { index % 2 == 0 };
            member.station.grow_main(&self.fixture, self.now, self.front.height + 1);
        }
        let (from, count) = (start(first), random.random_range(0..=self.restarts));
        self.restarts -= count;
        for _ in 0..count {
            let at = self.random.random_range(from..=self.heals_at.max(from));
            let member = self.random.random_range(0..self.members.len());
            self.schedule(at, member, Event::Restart);
        }
    }

    fn send(&mut self, from: usize, to: Option<Node>, message: &Message) {
        let (sender, side) = (self.members[from].station.id, self.members[from].side);
        let is_healed = self.now >= self.heals_at;
        let is_muted = is_healed && self.byzantine_are_silent && !self.members[from].is_honest;
        if is_muted || self.now < self.blackout_until {
            return;
        }
        for index in 0..self.members.len() {
            let Member { station, side: other_side, .. } = &self.members[index];
            let is_cut = !is_healed && self.is_partitioned && side != *other_side;
            if station.id == sender || to.is_some_and(|to| to != station.id) || is_cut {
                continue;
            }
            let copies = if is_healed {
                1
            } else if self.random.random_bool(self.loss) {
                0
            } else {
                1 + u8::from(self.random.random_bool(0.1))
            };
            for _ in 0..copies {
                let longest =
                    if !is_healed && self.random.random_bool(self.loss) { 150 } else { DELAY };
                let at = self.now + self.random.random_range(0..=longest);
                self.schedule(at, index, Event::Message(sender, message.clone().into()));
            }
        }
    }

    fn handle(&mut self, index: usize, event: Event) {
        let (member, forge) = (&mut self.members[index], &self.fixture.forge);
        let (clock, name) = (self.now + member.skew, names::node(member.station.id));
        let (mut diary, mut restarted) = (Vec::new(), 0);
        let received = match event {
            Event::Timer if member.timer != self.now => return,
            Event::Timer => None,
            Event::Message(from, message) => Some((forge.key(from), *message)),
            Event::Restart => {
                restarted = member.station.restart(&self.fixture, clock);
                diary.push(("restarts", format!("{name} restarts.")));
                None
            }
        };
        let (is_honest, skew) = (member.is_honest, member.skew);
        let Deeds { outputs, marks } = member.station.give(&self.fixture, clock, received, true);
        self.witnessed |= if is_honest { marks | restarted } else { 0 };
        self.steps += 1;
        self.digest
            .update([self.now, index as i64, outputs.len() as i64].map(i64::to_le_bytes).concat());
        for output in outputs {
            match output {
                Output::SetTimer(at) => self.set_timer(index, (at / 1_000).cast_signed() - skew),
                Output::Send { to, message } => {
                    self.send(index, to.and_then(|key| self.fixture.forge.node(&key)), &message);
                }
                Output::Sign { request, .. } => {
                    let (ballot, digest) = (request.ballot, request.ballot.header.digest());
                    let verb = abstract_phase(ballot.phase).verb();
                    diary.push((
                        verb,
                        format!("{name} {verb}s {digest:.6} at height {}.", ballot.height),
                    ));
                }
                Output::Store { block, .. } if is_honest => {
                    let (digest, count) =
                        (block.candidate.header.digest(), block.signatures.0.len());
                    diary.push((
                        "stores",
                        format!("{name} stores {digest:.6}, with {count} signatures."),
                    ));
                    self.completions += 1;
                }
                _ => {}
            }
        }
        if let Some(mut story) = self.story.take() {
            for (deed, sentence) in diary {
                story.push(sentence, 0, || self.frame(vec![Move::note(&name, deed)]));
            }
            self.story = Some(story);
        }
        let tip = self.members[index].station.monitor.tip();
        if tip.height > self.front.height && is_honest {
            self.front = tip.clone();
            self.begin_height();
        }
    }

    fn honest(&self) -> impl Iterator<Item = &Station> + Clone {
        self.members.iter().filter(|member| member.is_honest).map(|member| &member.station)
    }

    /// Runs until every honest node has every block. Returns the property that failed, and how.
    pub(super) fn run(
        &mut self,
        watched: Option<&str>,
        limits: &Limits,
    ) -> Option<(&'static str, String)> {
        let is_watched = |name: &&str| watched.is_none_or(|watched| watched == *name);
        let (heights, params) =
            (self.fixture.settings.heights.into(), self.fixture.forge.network.params);
        while self.honest().any(|station| station.monitor.tip().height < heights)
            && limits.cut_short().is_none()
            && let Some(((at, _), (member, event))) = self.queue.pop_first()
        {
            let due = self.heals_at.max(self.front.timestamp + i64::from(params.period));
            if at > due + i64::from(PATIENCE_ROUNDS * params.round_gap)
                || self.front.height > heights + 2
            {
                let stall = format!(
                    "Some honest node lacks a block {PATIENCE_ROUNDS} rounds after the network healed."
                );
                let is_owed = usize::from(self.fixture.settings.honest())
                    >= self.fixture.full_bar(&self.front);
                return (is_owed && is_watched(&PROGRESS)).then_some((PROGRESS, stall));
            }
            self.now = at;
            let before = self.members[member].station.monitor.accepted.len();
            self.handle(member, event);
            let monitor = &self.members[member].station.monitor;
            if monitor.accepted.len() > before || monitor.fault.is_some() {
                let mut watched = [REFINEMENT, AGREEMENT, FULL_BAR].into_iter().filter(is_watched);
                if let Some(failed) =
                    watched.find_map(|name| Some((name, violation(self.honest(), name)?)))
                {
                    return Some(failed);
                }
            }
        }
        None
    }

    pub(super) fn report(
        mut self,
        instance: &Instance,
        seed: u64,
        watched: Option<&str>,
        limits: &Limits,
    ) -> Simulated {
        let violation = self.run(watched, limits).map(|(name, _)| Trace {
            seed: Some(Seed(seed)),
            ..Trace::new(instance, name, (), &[(); 0], None)
        });
        let Self { steps, completions, witnessed, digest, .. } = self;
        Simulated {
            steps,
            completions,
            witnessed,
            digest: digest.finalize().into(),
            violation,
            stop: limits.cut_short(),
        }
    }

    fn frame(&self, moves: Vec<Move>) -> Frame {
        Frame {
            moves,
            variables: show(self.honest(), &by_hash),
            blocks: blocks(self.honest(), &by_hash),
        }
    }

    pub(super) fn retell(mut self, property: &str) -> Story {
        let opening = format!(
            "Byzantine: {}. Headers are named by their hashes.",
            names::nodes(self.fixture.byzantine)
        );
        self.story = Some(Story::new(opening, self.frame(Vec::new())));
        let violation = self.run(Some(property), &Limits::default()).map(|(_, how)| how);
        Story { violation, ..self.story.unwrap_or_default() }
    }
}
