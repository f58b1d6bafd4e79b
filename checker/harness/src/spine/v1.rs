//! A trace of version 1 holds only a seed, so this repeats every draw of the scheduler that made it.
//! Nothing here may change the order or the number of draws.

use std::{collections::BTreeMap, sync::Arc};

use quorate_checker::{Frame, Move};
use quorate_core::spine::{Input, Link, Message, Output, Seconds};
use quorate_spec::{Node, names, spine::property::PROGRESS};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{
    Fixture,
    application::{Deeds, Seat},
    fixture::full_bar,
    monitor::abstract_phase,
    story::{by_hash, frame, violation},
};
use crate::{Story, network::Member};

const PATIENCE_ROUNDS: u32 = 40;

enum Event {
    Timer,
    Message(Box<Input>),
    Restart,
}

/// A Byzantine seat is two of these.
struct Party {
    member: Member<Seat>,
    is_honest: bool,
    skew: Seconds,
    timer: Seconds,
    side: bool,
}

/// The faults of one height.
#[derive(Default)]
struct Faults {
    heal_at: Seconds,
    blackout_until: Seconds,
    loss: f64,
    partition: bool,
    mute_byzantine: bool,
}

struct Scheduler {
    fixture: Arc<Fixture>,
    random: ChaCha8Rng,
    parties: Vec<Party>,
    /// Those of one time happen in the order in which they were added.
    queue: BTreeMap<Seconds, Vec<(usize, Event)>>,
    now: Seconds,
    /// The newest block that an honest node has stored.
    front: Link,
    faults: Faults,
    restarts: u8,
}

pub(super) fn retell(fixture: Fixture, seed: u64, property: &str) -> Story {
    let (fixture, mut random) = (Arc::new(fixture), ChaCha8Rng::seed_from_u64(seed));
    let Fixture { settings, forge, honest, byzantine, .. } = &*Arc::clone(&fixture);
    let (front, now) = (forge.genesis(), forge.network.genesis_time);
    let party = |node| Party {
        member: Deeds::default()
            .add(&fixture, now, |cx| Member::new(Seat::caught_up(&fixture, node), cx)),
        is_honest: !byzantine.contains(node),
        skew: random.random_range(-4..=4),
        timer: 0,
        side: false,
    };
    let parties = honest
        .iter()
        .copied()
        .chain(byzantine.iter().flat_map(|node| [node, node]))
        .map(party)
        .collect();
    let (queue, faults, restarts) = (BTreeMap::new(), Faults::default(), settings.restarts);
    let mut run = Scheduler { fixture, random, parties, queue, now, front, faults, restarts };
    (0..run.parties.len()).for_each(|index| run.set_timer(index, 0));
    run.begin_height();

    let opening =
        format!("Byzantine: {}. Headers are named by their hashes.", names::nodes(*byzantine));
    let mut story = Story::new(opening, frame(run.honest(), by_hash));
    let (heights, params) = (u32::from(settings.heights), forge.network.params);
    while story.violation.is_none()
        && run.honest().any(|seat| seat.monitor.tip().height < heights)
        && let Some((&at, events)) = run.queue.iter_mut().find(|(_, events)| !events.is_empty())
    {
        let (index, event) = events.remove(0);
        run.queue.retain(|_, events| !events.is_empty());
        let due = run.faults.heal_at.max(run.front.timestamp + i64::from(params.period));
        if at > due + i64::from(PATIENCE_ROUNDS * params.round_gap)
            || run.front.height > heights + 2
        {
            let is_owed = usize::from(settings.honest()) >= full_bar(forge.judge(&run.front));
            let stall = format!(
                "Some honest node lacks a block {PATIENCE_ROUNDS} rounds after the network healed."
            );
            return Story {
                violation: (is_owed && property == PROGRESS).then_some(stall),
                ..story
            };
        }
        run.now = at;
        let name = names::node(run.parties[index].member.application.id);
        for deed in run.handle(index, event) {
            let moves = vec![Move::note(&name, &deed)];
            story.push(format!("{name} {deed}."), 0, || Frame {
                moves,
                ..frame(run.honest(), by_hash)
            });
            story.violation = violation(run.honest(), property);
        }
    }
    Story { violation: violation(run.honest(), property), ..story }
}

impl Scheduler {
    fn honest(&self) -> impl Iterator<Item = &Seat> {
        self.parties.iter().filter(|one| one.is_honest).map(|one| &one.member.application)
    }

    fn schedule(&mut self, at: Seconds, index: usize, event: Event) {
        self.queue.entry(at.max(self.now)).or_default().push((index, event));
    }

    fn set_timer(&mut self, index: usize, at: Seconds) {
        self.parties[index].timer = at.max(self.now) + self.random.random_range(0..=2);
        self.schedule(self.parties[index].timer, index, Event::Timer);
    }

    fn begin_height(&mut self) {
        let (Fixture { settings, forge, .. }, random) = (&*self.fixture, &mut self.random);
        let first =
            if settings.fallback && random.random_bool(0.25) { forge.late_round() } else { 1 };
        let start =
            |round| self.now.max(self.front.timestamp + forge.network.params.round_start(round));
        self.faults = Faults {
            heal_at: start(first + u32::from(settings.rounds)),
            blackout_until: if first > 1 { start(first) } else { 0 },
            loss: [0.0, 0.05, 0.2, 0.5][random.random_range(0..4)],
            partition: random.random(),
            mute_byzantine: random.random(),
        };
        for (party, index) in self.parties.iter_mut().zip(0..) {
            let moves = random.random_bool(if self.front.height == 0 { 0.5 } else { 0.1 });
            party.side = if party.is_honest { party.side != moves } else { index % 2 == 0 };
            Deeds::default().add(&self.fixture, self.now, |cx| {
                party.member.grow_main(self.front.height + 1, cx)
            });
        }
        let (from, count) = (start(first), random.random_range(0..=self.restarts));
        self.restarts -= count;
        for _ in 0..count {
            let at = self.random.random_range(from..=self.faults.heal_at);
            let index = self.random.random_range(0..self.parties.len());
            self.schedule(at, index, Event::Restart);
        }
    }

    fn send(&mut self, from: usize, to: Option<Node>, message: Message) {
        let Party { ref member, is_honest, side, .. } = self.parties[from];
        let Faults { heal_at, blackout_until, loss, partition, mute_byzantine } = self.faults;
        let (sender, is_faulty) = (member.application.id, self.now < heal_at);
        if !is_faulty && mute_byzantine && !is_honest || self.now < blackout_until {
            return;
        }
        let input = Box::new(Input::Message { from: self.fixture.forge.key(sender), message });
        for index in 0..self.parties.len() {
            let (party, id) = (&self.parties[index], self.parties[index].member.application.id);
            let is_meant = id != sender && to.is_none_or(|to| to == id);
            if !is_meant
                || is_faulty && (partition && side != party.side || self.random.random_bool(loss))
            {
                continue;
            }
            for _ in 0..=u8::from(is_faulty && self.random.random_bool(0.1)) {
                let longest = if is_faulty && self.random.random_bool(loss) { 150 } else { 3 };
                let at = self.now + self.random.random_range(0..=longest);
                self.schedule(at, index, Event::Message(input.clone()));
            }
        }
    }

    /// Returns what the story tells of it.
    fn handle(&mut self, index: usize, event: Event) -> Vec<String> {
        let Party { ref mut member, is_honest, skew, timer, .. } = self.parties[index];
        let (mut told, mut deeds, clock) = (Vec::new(), Deeds::default(), self.now + skew);
        let input = match event {
            Event::Timer if timer != self.now => return told,
            Event::Timer => Input::Timer,
            Event::Message(input) => *input,
            Event::Restart => {
                deeds.add(&self.fixture, clock, |cx| member.restart(false, cx));
                told.push("restarts".into());
                Input::Timer
            }
        };
        deeds.add(&self.fixture, clock, |cx| (member.give(input, cx), member.settle(cx)));
        let tip = member.application.monitor.tip().clone();
        for output in deeds.outputs {
            match output {
                Output::SetTimer(at) => self.set_timer(index, (at / 1_000).cast_signed() - skew),
                Output::Send { to, message } => {
                    self.send(index, to.and_then(|key| self.fixture.forge.node(&key)), message);
                }
                Output::Sign { request, .. } => {
                    let (ballot, verb) =
                        (request.ballot, abstract_phase(request.ballot.phase).verb());
                    told.push(format!(
                        "{verb}s {:.6} at height {}",
                        ballot.header.digest(),
                        ballot.height
                    ));
                }
                Output::Store { block, .. } if is_honest => {
                    let (digest, count) =
                        (block.candidate.header.digest(), block.signatures.0.len());
                    told.push(format!("stores {digest:.6}, with {count} signatures"));
                }
                _ => {}
            }
        }
        if tip.height > self.front.height && is_honest {
            self.front = tip;
            self.begin_height();
        }
        told
    }
}
