//! A simulated session: its events, and the properties that they break.

use std::collections::{BTreeMap, BTreeSet};

use quorate_core::height_sync::{Config, Request, Rules};
use quorate_spec::{
    Node, NodeSet,
    height_sync::{
        Block, Class, Form, Height, History, NO_TIME, Section, Settings, Time, Verdict, property::*,
    },
    names,
};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::{Fixture, Keys, Network, Reaction};

const FAR: Height = 1 << 62;

/// Who is Byzantine, and how far each host's clock is ahead of the courier's.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cast {
    pub(super) byzantine: NodeSet,
    pub(super) ahead_ms: Vec<u16>,
}

impl Cast {
    pub(super) const SKEW_MS: u16 = 1_000;
    pub(super) const DELAY_MS: u16 = 10_000;
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fate {
    Delayed(u16),
    Lost,
    ResponseLost,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Event {
    Wait(u32),
    /// The main chain gains this many blocks.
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
    /// A Byzantine host answers with the `lie`.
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
    /// The open disputes are settled.
    Settle,
    /// Oracles converge and the courier goes on, while Byzantine hosts act by this seed.
    Heal(u32),
}

pub(super) struct Session {
    pub(super) settings: Settings,
    pub(super) network: Network,
    pub(super) history: History,
    pub(super) top: Height,
    pub(super) nonce: u64,
    /// What honest hosts have signed, in order and as a set.
    signed: Vec<Section>,
    genuine: BTreeSet<Section>,
    disputes: Vec<Section>,
    /// What each host, and then the courier, last held as confirmed.
    pub(super) confirmed: Vec<Option<Block>>,
    pub(super) confirmations: u64,
    pub(super) false_hashes: u64,
    pub(super) has_disputed: bool,
    /// Each with what is wrong.
    pub(super) broken: BTreeMap<&'static str, String>,
}

impl Session {
    pub(super) fn new(settings: Settings, rules: Rules, cast: &Cast) -> Option<Self> {
        let fits = cast.byzantine.is_subset(NodeSet::first(settings.nodes))
            && cast.byzantine.len() == usize::from(settings.byzantine())
            && cast.ahead_ms.len() == usize::from(settings.nodes)
            && cast.ahead_ms.iter().all(|&ahead| ahead <= Cast::SKEW_MS);
        let config = Config {
            period: 2 * u64::from(settings.nodes),
            band: settings.band.into(),
            max_skew_ms: Cast::SKEW_MS.into(),
            max_delay_ms: Cast::DELAY_MS.into(),
            audit_rows: 8,
            ..Fixture::config(&Keys::Symbolic, settings.nodes)
        };
        let fixture = fits.then(|| Fixture::new(Keys::Symbolic, config, rules, 1))?;
        let mut network = Network::new(fixture, |host| cast.ahead_ms[usize::from(host)].into());
        network.tips(1);
        Some(Self {
            settings,
            network,
            history: History { byzantine: cast.byzantine, ..History::default() },
            top: 1,
            nonce: 0,
            signed: Vec::new(),
            genuine: BTreeSet::new(),
            disputes: Vec::new(),
            confirmed: vec![None; usize::from(settings.nodes) + 1],
            confirmations: 0,
            false_hashes: 0,
            has_disputed: false,
            broken: BTreeMap::new(),
        })
    }

    /// The earliest clock.
    fn now(&self) -> Time {
        self.network.courier.bench.now()
    }

    pub(super) fn has_outlived_a_vote(&self) -> bool {
        let session = &self.network.fixture.session;
        self.signed.first().is_some_and(|oldest| session.expired(self.now(), oldest.time))
    }

    /// Whether Byzantine parties could have this section.
    fn is_makeable(&self, section: Section) -> bool {
        let Section { form, block, originator, time, signed } = section;
        let is_honest =
            self.history.honest_originator(&self.network.fixture.session, section).is_some();
        (1..=if block.fake { FAR } else { self.top }).contains(&block.height)
            && (NO_TIME..1 << 48).contains(&time)
            && originator.is_none_or(|named| named <= self.settings.nodes)
            && !(block.fake && form == Form::Strong)
            && !(signed
                && is_honest
                && (form == Form::Oversized
                    || !self.genuine.contains(&section.in_form(Form::Anchor))))
    }

    /// Any section that Byzantine parties could have.
    pub(super) fn invent(&self, random: &mut ChaCha8Rng) -> Section {
        let recent =
            &self.signed[self.signed.len().saturating_sub(40 * usize::from(self.settings.nodes))..];
        let liars: Vec<_> = self.history.byzantine.iter().collect();
        let near = (self.top + 3).saturating_sub(random.random_range(0..8)).max(1);
        let height = if random.random_ratio(1, 200) { FAR } else { near };
        let offsets = [0, 0, 0, 0, 1_000, 2_500, 3_600_000, -49_000, -59_000, -61_000];
        let time = self.now() + offsets.choose(random).unwrap_or(&0);
        let made_up = Section {
            form: *[Form::Strong, Form::FalseProof, Form::StrayProof, Form::Oversized]
                .get(random.random_range(0..24))
                .unwrap_or(&Form::Anchor),
            block: Block { height, fake: height > self.top || random.random() },
            originator: match random.random_range(0..8) {
                0 => None,
                1..3 => Some(random.random_range(0..=self.settings.nodes)),
                _ => liars.choose(random).copied(),
            },
            time: if random.random_ratio(1, 20) { NO_TIME } else { time },
            signed: true,
        };
        let replayed = recent.choose(random).filter(|_| random.random_ratio(1, 3));
        let tries = replayed.copied().into_iter().chain([made_up, made_up.unsigned()]);
        tries
            .into_iter()
            .find(|&one| self.is_makeable(one))
            .unwrap_or(made_up.unsigned().in_form(Form::Anchor))
    }

    /// What the host of the next nonce answers, if it is Byzantine.
    pub(super) fn lie(&self, random: &mut ChaCha8Rng) -> Option<Section> {
        let is_liar = self.history.byzantine.contains(self.network.slot_of(self.nonce + 1));
        (is_liar && random.random_ratio(3, 4)).then(|| self.invent(random))
    }

    /// Whether an event from a file can happen now.
    pub(super) fn allows(&self, event: Event) -> bool {
        let is_host = |host| host < self.settings.nodes;
        match event {
            Event::Wait(ms) => ms <= 3_600_000,
            Event::Grow(_) | Event::Settle | Event::Heal(_) => true,
            Event::CatchUp { host, .. } | Event::FeedDown(host) => is_host(host),
            Event::Ask { host, .. } => host.is_none_or(is_host),
            Event::Request { fate, lie, .. } => {
                !matches!(fate, Fate::Delayed(ms) if ms > Cast::DELAY_MS)
                    && lie.is_none_or(|lie| self.is_makeable(lie))
            }
            Event::Forge { to, section, .. } => {
                self.settings.byzantine_courier && is_host(to) && self.is_makeable(section)
            }
        }
    }

    /// Returns what happened, as a sentence.
    pub(super) fn take(&mut self, event: Event) -> String {
        let (mut touched, top) = (None, self.top);
        let told = match event {
            Event::Wait(ms) => {
                self.network.wait(ms);
                format!("{ms} ms pass.")
            }
            Event::Grow(blocks) => {
                self.top += Height::from(blocks);
                format!("The chain reaches block {}.", self.top)
            }
            Event::CatchUp { host, proving } => {
                let reaction = self.network.host(host).oracle(top, proving);
                touched = Some(self.heed(host, None, &reaction));
                format!("{}'s oracle reaches block {top}.", names::node(host))
            }
            Event::FeedDown(host) => {
                self.network.host(host).feed_down();
                format!("{}'s oracle fails.", names::node(host))
            }
            Event::Ask { host, below } => {
                let height = top.saturating_sub(below.into());
                let answer = match host {
                    Some(host) => self.network.host(host).ask(height),
                    None => self.network.courier.ask(height),
                };
                format!("{} is asked about block {height}: {answer:?}.", name_of(host))
            }
            Event::Request { force, fate, lie } => {
                touched = Some(self.network.slot_of(self.nonce + 1));
                self.request(force, fate, lie)
            }
            Event::Forge { to, nonce, section } => {
                self.false_hashes += u64::from(section.block.fake);
                let reaction = self.network.forge(to, nonce.into(), Some(section));
                touched = Some(self.heed(to, Some(section), &reaction));
                format!("The courier makes up {section} for {}.", names::node(to))
            }
            Event::Settle => self.settle(),
            Event::Heal(seed) => self.heal(seed),
        };
        self.inspect(touched);
        told
    }

    /// Takes note of what a host did, if it is honest.
    fn heed(&mut self, host: Node, section: Option<Section>, reaction: &Reaction) -> Node {
        if self.history.byzantine.contains(host) {
            return host;
        }
        let (session, now) = (self.network.fixture.session, self.now());
        if let Some(response) = &reaction.response {
            let signed = self.network.courier.bench.section(response).in_form(Form::Anchor);
            self.history.note_signature(&session, now, signed);
            self.signed.push(signed);
            self.genuine.insert(signed);
        }
        if let (Some(Class::DisputeOriginator), Some(claim)) = (reaction.class, section) {
            self.history.note_verdict(&session, claim, Verdict::Originator);
        }
        self.has_disputed |= !reaction.disputes.is_empty();
        self.disputes.extend(&reaction.disputes);
        host
    }

    fn request(&mut self, force: Option<bool>, fate: Fate, lie: Option<Section>) -> String {
        self.nonce += 1;
        let (nonce, to) = (self.nonce, self.network.slot_of(self.nonce));
        let directive = force.map(|strong| self.network.directive(nonce, strong));
        let section = self.network.courier.send(nonce, directive.clone());
        let sent = section.as_ref().map(|section| self.network.courier.bench.section(section));
        let what = sent.map_or("no section".into(), |sent| sent.to_string());
        let mut told = format!("Nonce {nonce} takes {what} to {}.", names::node(to));
        if let Fate::Delayed(ms @ 1..) = fate {
            self.network.wait(ms.into());
            told += &format!(" It takes {ms} ms.");
        }
        if matches!(fate, Fate::Lost) {
            told += " It is lost.";
        } else if self.history.byzantine.contains(to) {
            self.false_hashes += u64::from(lie.is_some_and(|lie| lie.block.fake));
            self.network.courier.response(nonce, lie.map(|lie| self.network.fixture.response(lie)));
            told.extend(lie.map(|lie| format!(" The answer is {lie}.")));
        } else {
            let (host, directive) = (self.network.host(to), directive.clone());
            let beyond_band = host.twin.tip + Height::from(self.settings.band) + 1..=self.top;
            let reaction = host.request(Request { nonce, section, directive, force_anchor: false });
            self.heed(to, sent, &reaction);
            if let Some(class) = reaction.class.filter(|_| !self.settings.byzantine_courier) {
                let lags = sent.is_some_and(|sent| beyond_band.contains(&sent.block.height));
                self.history.note_honest_request(class, lags);
                told += &format!(" It is {class}.");
            }
            if reaction.responds && !matches!(fate, Fate::ResponseLost) {
                self.network.courier.response(nonce, reaction.response);
            }
        }
        if let Some(directive) = directive {
            self.network.hosts.iter_mut().for_each(|host| drop(host.direct(directive.clone())));
            told += " It forces a turn.";
        }
        told
    }

    fn settle(&mut self) -> String {
        let (fixture, disputes) = (&self.network.fixture, std::mem::take(&mut self.disputes));
        for &claim in &disputes {
            let is_namesake = |one: &&Section| {
                (one.originator, one.block.height) == (claim.originator, claim.block.height)
            };
            let evidence = match self.settings.byzantine_courier {
                true => self.signed.iter().rfind(is_namesake).map(|&shown| fixture.evidence(shown)),
                false => self.network.courier.evidence(claim),
            };
            let verdict = fixture.judge(claim, evidence.as_ref(), true);
            self.history.note_verdict(&fixture.session, claim, verdict);
            self.history.courier_blamed |=
                verdict == Verdict::Carrier && !self.settings.byzantine_courier;
        }
        format!("Disputes that are settled: {}.", disputes.len())
    }

    /// The tip must be confirmed within N + 2 periods, which together take less than half of F.
    fn heal(&mut self, seed: u32) -> String {
        let (hosts, mut random) =
            (u32::from(self.settings.nodes), ChaCha8Rng::seed_from_u64(seed.into()));
        // A forced turn that is still open takes up to a period more.
        let (periods, tip) = (hosts + 3, Some(Block::real(self.top + 1)));
        self.take(Event::Grow(1));
        for host in 0..self.settings.nodes {
            self.take(Event::CatchUp { host, proving: true });
        }
        let honest = NodeSet::first(self.settings.nodes) - self.history.byzantine;
        let is_aligned = |this: &Self| this.network.courier.observed() == Some(this.top);
        let unconfirmed = |this: &Self| {
            let mut parties = honest.iter().map(Some).chain([None]);
            parties.find(|party| {
                this.confirmed[usize::from(party.unwrap_or(this.settings.nodes))] != tip
            })
        };
        for _ in 0..periods {
            for _ in 0..2 * hosts {
                self.take(Event::Request {
                    force: None,
                    fate: Fate::Delayed(0),
                    lie: self.lie(&mut random),
                });
            }
            self.take(Event::Wait(24_000 / periods));
            if is_aligned(self) && unconfirmed(self).is_none() {
                break;
            }
        }
        self.settle();
        let (top, honest_courier) = (self.top, !self.settings.byzantine_courier);
        if honest_courier && !is_aligned(self) {
            self.broken.insert(ALIGNMENT, format!("The courier does not observe block {top}."));
        }
        if let Some(party) = unconfirmed(self).filter(|_| honest_courier) {
            self.broken
                .insert(CONFIRMATION, format!("{} has not confirmed block {top}.", name_of(party)));
        }
        format!(
            "Faults stop, all oracles reach block {top}, and the courier goes on for up to {periods} periods."
        )
    }

    /// Checks the courier, the host that an event touched, and the history.
    fn inspect(&mut self, host: Option<Node>) {
        let session = self.network.fixture.session;
        let host = host.filter(|&host| !self.history.byzantine.contains(host));
        for party in host.map(Some).into_iter().chain([None]) {
            let confirmed = self.network.bench(party).confirmed();
            let last = &mut self.confirmed[usize::from(party.unwrap_or(session.hosts))];
            let Some(block) = confirmed.filter(|_| std::mem::replace(last, confirmed) != confirmed)
            else {
                continue;
            };
            self.confirmations += 1;
            for property in [AGREEMENT, REAL_QUORUM, FRESH_QUORUM] {
                if !self.history.allows(&session, property, block) {
                    let why = self.history.explain_confirmed(property, &name_of(party), block);
                    self.broken.entry(property).or_insert(why);
                }
            }
        }
        for property in [NO_HOST_BLAMED, NO_COURIER_BLAMED, VALID_TRAFFIC] {
            if !self.history.is_clean(property) {
                self.broken.entry(property).or_insert_with(|| self.history.explain(property));
            }
        }
        if let Some(fault) = self.network.fault() {
            self.broken
                .entry(REFINEMENT)
                .or_insert_with(|| format!("The real code strays. {fault}"));
        }
    }
}

fn name_of(party: Option<Node>) -> String {
    party.map_or("The courier".into(), names::node)
}
