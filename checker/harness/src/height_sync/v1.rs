//! Replays the simulations of version 1, in which each request was answered before the next left.

use quorate_checker::{Frame, Move, RunError};
use quorate_core::height_sync::{Request, Rules};
use quorate_spec::{
    Node, NodeSet,
    height_sync::{Block, COURIER, Section, Settings, property::*},
    names,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;

use super::{
    Devshard, Fixture, Keys, Reaction, Script, judge,
    world::{self, DELAY_MS, SKEW_MS},
};
use crate::{ReplayError, Story, Trace};

/// Who is Byzantine, and how far each host's clock is ahead of the courier's.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cast {
    byzantine: NodeSet,
    ahead_ms: Vec<u16>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fate {
    Delayed(u16),
    Lost,
    ResponseLost,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Event {
    Wait(u32),
    Grow(u8),
    CatchUp {
        host: Node,
        proving: bool,
    },
    FeedDown(Node),
    /// A host, or else the courier, is asked about a height this far below the chain's tip.
    Ask {
        host: Option<Node>,
        below: u8,
    },
    /// The courier's next nonce. `force` opens a forced turn, and says whether it needs proofs.
    Request {
        force: Option<bool>,
        fate: Fate,
        lie: Option<Section>,
    },
    Forge {
        to: Node,
        nonce: u8,
        section: Section,
    },
    Settle,
    /// Oracles converge and the courier goes on, while Byzantine hosts act by this seed.
    Heal(u32),
}

struct Replay {
    script: Script,
    devshard: Devshard,
    is_forging: bool,
    nonce: u64,
    /// Each property of progress that has failed, with what is wrong.
    stalls: Vec<(&'static str, String)>,
}

pub(super) fn replay(
    settings: Settings,
    rules: Rules,
    trace: &Trace,
) -> Result<Story, ReplayError> {
    let Cast { byzantine, ahead_ms } = trace.typed_start()?;
    let fits = byzantine.is_subset(NodeSet::first(settings.nodes))
        && byzantine.len() == usize::from(settings.byzantine())
        && ahead_ms.len() == usize::from(settings.nodes)
        && ahead_ms.iter().all(|&ahead| ahead <= SKEW_MS);
    if !fits {
        return Err(ReplayError::Start("it does not fit the settings".into()));
    }
    let fixture = Fixture::new(Keys::Symbolic, world::config(settings), rules, 1);
    let mut script = Script::new(fixture, |host| ahead_ms[usize::from(host)].into());
    script.tips(1);
    let (mut devshard, is_forging) =
        (Devshard::scripted(&script.fixture), settings.byzantine_courier);
    devshard.judge.history.byzantine = byzantine;
    let mut replay = Replay { script, devshard, is_forging, nonce: 0, stalls: Vec::new() };

    let (hosts, liars) = (settings.nodes, names::nodes(byzantine));
    let courier = if is_forging { ", and the courier" } else { "" };
    let opening = format!("{hosts} hosts, with time in milliseconds. Byzantine: {liars}{courier}.");
    let mut story = Story::new(opening, replay.frame(None));
    for (index, event) in trace.typed_actions()?.into_iter().enumerate() {
        let told = replay.take(event).ok_or(RunError::NotEnabled(index))?;
        story.push(told, trace.actions.len() - index - 1, || replay.frame(Some(event)));
    }
    let Replay { script, devshard, stalls, .. } = replay;
    let stall = stalls.into_iter().find(|(name, _)| *name == trace.property);
    let violation = match &*trace.property {
        REFINEMENT => script.fault(),
        property => devshard.judge.explain(&script.fixture.session, property),
    };
    Ok(Story { violation: violation.or(stall.map(|(_, what)| what)), ..story })
}

impl Replay {
    fn frame(&self, event: Option<Event>) -> Frame {
        let arrow = |to, label: String| Move::arrow(COURIER, names::node(to), label);
        let moves = match event {
            Some(Event::Request { .. }) => {
                vec![arrow(self.script.slot_of(self.nonce), format!("nonce {}", self.nonce))]
            }
            Some(Event::Forge { to, section, .. }) => vec![arrow(to, section.block.to_string())],
            _ => Vec::new(),
        };
        Frame { moves, variables: self.devshard.show(self.nonce), blocks: Vec::new() }
    }

    fn is_byzantine(&self, host: Node) -> bool {
        self.devshard.judge.history.byzantine.contains(host)
    }

    /// Returns what happened, as a sentence. `None` if it cannot happen.
    fn take(&mut self, event: Event) -> Option<String> {
        let (top, hosts) = (self.devshard.surroundings.top(), self.devshard.hosts());
        let told = match event {
            Event::Wait(ms @ ..=3_600_000) => {
                self.script.wait(ms);
                format!("{ms} ms pass.")
            }
            Event::Grow(blocks) => {
                self.devshard.surroundings.grow(0, blocks);
                format!("The chain reaches block {}.", self.devshard.surroundings.top())
            }
            Event::CatchUp { host, proving } if host < hosts => {
                let reaction = self.script.host(host).oracle(top, proving);
                self.heed(host, None, &reaction);
                format!("{}'s oracle reaches block {top}.", names::node(host))
            }
            Event::FeedDown(host) if host < hosts => {
                self.script.host(host).feed_down();
                format!("{}'s oracle fails.", names::node(host))
            }
            Event::Ask { host, below } if host.is_none_or(|host| host < hosts) => {
                let height = top.saturating_sub(below.into());
                let answer = self.script.actor(host).ask(height);
                let party = judge::name(&self.script.fixture.session, host.unwrap_or(hosts));
                format!("{party} is asked about block {height}: {answer:?}.")
            }
            Event::Request { force, fate, lie }
                if !matches!(fate, Fate::Delayed(ms) if ms > DELAY_MS)
                    && lie.is_none_or(|lie| self.devshard.is_makeable(lie)) =>
            {
                self.request(force, fate, lie)
            }
            Event::Forge { to, nonce, section }
                if self.is_forging && to < hosts && self.devshard.is_makeable(section) =>
            {
                let reaction = self.script.forge(to, nonce.into(), Some(section));
                self.heed(to, Some(section), &reaction);
                format!("The courier makes up {section} for {}.", names::node(to))
            }
            Event::Settle => {
                let shows = |claim| self.script.courier.evidence(claim);
                let shows = (!self.is_forging).then_some(&shows as _);
                let count = self.devshard.judge.settle(&self.script.fixture, shows);
                format!("Disputes that are settled: {count}.")
            }
            Event::Heal(seed) => self.heal(seed),
            _ => return None,
        };
        let Script { fixture, courier, .. } = &self.script;
        self.devshard.judge.inspect(&fixture.session, hosts, courier.confirmed());
        Some(told)
    }

    /// The courier has the earliest clock.
    fn heed(&mut self, host: Node, claim: Option<Section>, reaction: &Reaction) {
        if !self.is_byzantine(host) {
            let (Script { fixture, hosts, courier }, judge) =
                (&self.script, &mut self.devshard.judge);
            judge.heed(fixture, courier.now(), claim, reaction);
            judge.inspect(&fixture.session, host, hosts[usize::from(host)].confirmed());
        }
    }

    fn request(&mut self, force: Option<bool>, fate: Fate, lie: Option<Section>) -> String {
        self.nonce += 1;
        let (nonce, to) = (self.nonce, self.script.slot_of(self.nonce));
        let directive = force.map(|strong| self.script.fixture.directive(nonce, strong));
        let section = self.script.courier.send(nonce, directive.clone());
        let sent = section.as_ref().map(|section| self.script.courier.section(section));
        let what = sent.map_or("no section".into(), |sent| sent.to_string());
        let mut told = format!("Nonce {nonce} takes {what} to {}.", names::node(to));
        if let Fate::Delayed(ms @ 1..) = fate {
            self.script.wait(ms.into());
            told += &format!(" It takes {ms} ms.");
        }
        if fate == Fate::Lost {
            told += " It is lost.";
        } else if self.is_byzantine(to) {
            self.script.courier.response(nonce, lie.map(|lie| self.script.fixture.response(lie)));
            told.extend(lie.map(|lie| format!(" The answer is {lie}.")));
        } else {
            let (band, top) = (self.script.fixture.session.band, self.devshard.surroundings.top());
            let (host, directive) = (self.script.host(to), directive.clone());
            let beyond_band = host.twin().tip + band + 1..=top;
            let reaction = host.request(Request { nonce, section, directive, force_anchor: false });
            self.heed(to, sent, &reaction);
            if let Some(class) = reaction.class.filter(|_| !self.is_forging) {
                let lags = sent.is_some_and(|sent| beyond_band.contains(&sent.block.height));
                self.devshard.judge.history.note_honest_request(class, lags);
                told += &format!(" It is {class}.");
            }
            if reaction.responds() && fate != Fate::ResponseLost {
                self.script.courier.response(nonce, reaction.response);
            }
        }
        if let Some(directive) = directive {
            self.script.hosts.iter_mut().for_each(|host| drop(host.direct(directive.clone())));
            told += " It forces a turn.";
        }
        told
    }

    /// The tip must be confirmed within N + 3 periods, which together take less than half of F.
    fn heal(&mut self, seed: u32) -> String {
        let (hosts, mut random) = (self.devshard.hosts(), ChaCha8Rng::seed_from_u64(seed.into()));
        self.take(Event::Grow(1));
        let (periods, top) = (u32::from(hosts) + 3, self.devshard.surroundings.top());
        (0..hosts).for_each(|host| _ = self.take(Event::CatchUp { host, proving: true }));
        let mut stalls = Vec::new();
        for _ in 0..periods {
            for _ in 0..2 * u32::from(hosts) {
                let lies = self.is_byzantine(self.script.slot_of(self.nonce + 1))
                    && random.random_ratio(3, 4);
                let claim = lies.then(|| self.devshard.invent(&mut random));
                let lie =
                    claim.and_then(|claim| self.devshard.realise(claim, self.script.courier.now()));
                self.take(Event::Request { force: None, fate: Fate::Delayed(0), lie });
            }
            self.take(Event::Wait(24_000 / periods));
            let held = |party| self.devshard.judge.confirmed.get(&party).copied();
            let mut honest = (0..=hosts).filter(|party| !self.is_byzantine(*party));
            let lagging = honest.find(|party| held(*party) != Some(Block::real(top)));
            let name = |party| judge::name(&self.script.fixture.session, party);
            stalls = Vec::from_iter(lagging.map(|party| {
                (CONFIRMATION, format!("{} has not confirmed block {top}.", name(party)))
            }));
            if self.script.courier.observed() != Some(top) {
                stalls.push((ALIGNMENT, format!("The courier does not observe block {top}.")));
            }
            if stalls.is_empty() {
                break;
            }
        }
        self.take(Event::Settle);
        self.stalls.extend(stalls.into_iter().filter(|_| !self.is_forging));
        format!(
            "Faults stop, all oracles reach block {top}, and the courier goes on for up to {periods} periods."
        )
    }
}
