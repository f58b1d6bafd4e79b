//! A user and a host that draw again and again on the shared network.
//!
//! Both run real machines. For a draw in which one side is Byzantine, the adversary takes its place.

use std::collections::BTreeMap;

use quorate_checker::{Checkable, Claim, Frame, Marks, Narrated};
use quorate_core::{Millis, Peer};
use quorate_spec::{
    Node,
    commit_reveal::{PROPERTIES, Role, System, property::*},
};
use rand_chacha::ChaCha8Rng;

use super::{
    Machines, Side, Symbols, TIMEOUT_MS, Terms, adversary::Move, fixture::Draw, history::History,
};
use crate::{
    Claimed,
    network::{self, BOUNDED_MEMORY, Conduct, Network, Outbox, Roles, Shape, World},
};

pub(super) const PROGRESS: &str = "progress";
pub(super) const ROUND_MS: Millis = 1_000;
/// Faults last this long for each of `draws`. Most draws take less.
const ROUNDS_PER_DRAW: u32 = 12;
/// The bytes of a secret decide nothing, so every search and simulation has the same.
const SEED: u64 = 0;
/// A party holds only its latest draw, and the copies of it that wait for writes.
const MOST_BYTES: usize = 1_200;

/// What the two parties share.
pub struct Session {
    pub(super) system: System,
    pub symbols: Symbols,
    pub(super) history: History,
    /// By role, and by its own clock.
    pub(super) waiting_since: [Millis; 2],
    /// A deadline of the present draw has passed against the timing assumption of CR-9.
    pub(super) is_untimely: bool,
    /// The side that is Byzantine in the draws to come.
    pub(super) byzantine: Option<Role>,
    pub(super) completions: u64,
    /// When a draw last ended as it should.
    progressed_at: Millis,
    /// Each with what is wrong.
    broken: BTreeMap<&'static str, String>,
}

impl Session {
    pub fn new(system: System) -> Self {
        Self {
            system,
            symbols: Symbols::default(),
            history: History::new(),
            waiting_since: [0; 2],
            is_untimely: false,
            byzantine: None,
            completions: 0,
            progressed_at: 0,
            broken: BTreeMap::new(),
        }
    }

    /// The last rotation, or the present draw.
    pub fn view(&self) -> &quorate_spec::commit_reveal::State {
        &self.history.view
    }

    pub(super) fn terms(&self, role: Role) -> Terms {
        Terms { rules: self.system.rules, role, nonces: self.system.settings.nonces, seed: SEED }
    }

    pub(super) fn draw(&self) -> Draw {
        Draw { seed: SEED, number: self.history.draw }
    }

    fn fault(&self, property: &str) -> Option<String> {
        let is_excused = property == NO_FALSE_BLAME && self.is_untimely;
        (!is_excused).then(|| self.system.explain(&self.history.view, property))?
    }

    /// Keeps what is wrong with the view, which is about to be replaced. Returns its witnesses.
    pub(super) fn judge(&mut self) -> Marks {
        for (property, _) in PROPERTIES {
            if let Some(fault) = self.fault(property) {
                self.broken.entry(property).or_insert(fault);
            }
        }
        self.system.marks(&self.history.view)
    }

    /// Calls the next draw once every honest party has ended this one, as a session's log would.
    pub(super) fn review(&mut self, now: Millis) -> Marks {
        let marks = self.judge();
        if self.history.is_drawn_out() {
            let view = &self.history.view;
            let drawn = view.parties.iter().filter(|party| party.drawn().count() > 0).count();
            self.completions += drawn as u64;
            if drawn == 2 || view.byzantine.is_some() {
                self.progressed_at = now;
            }
            self.history.next_draw();
            (self.history.view.byzantine, self.is_untimely) = (self.byzantine, false);
        }
        marks
    }
}

pub(super) fn claims(system: System, conduct: Conduct) -> Vec<Claimed> {
    let claimed = |claim: Claim<Machines>| {
        Claimed { name: claim.name, witnesses: claim.witnesses, unjudged: None }
            .excluded(claim.excluded)
    };
    let mut claims: Vec<_> = Machines(system).claims().into_iter().map(claimed).collect();
    if !system.settings.rotation {
        let is_slow = 2 * Millis::from(conduct.delay_ms) + 2 * ROUND_MS > TIMEOUT_MS.into();
        let untimely = is_slow.then_some("an honest answer may miss the deadline");
        claims.push(Claimed::new(PROGRESS, []).excluded(untimely));
        claims.push(Claimed::new(BOUNDED_MEMORY, []));
    }
    claims
}

impl World for Session {
    type Application = Side;
    type Move = Move;

    const PROGRESS: &[&str] = &[PROGRESS];
    const KINDS: &[&str] = &["nonces", "commitments", "secrets"];

    fn shape(&self) -> Shape {
        let settings = self.system.settings;
        let draws = if settings.rotation { 0 } else { settings.draws };
        Shape {
            nodes: 2,
            roles: Roles::default(),
            start: 1_800_000_000_000,
            round: ROUND_MS,
            rounds: draws * ROUNDS_PER_DRAW,
            lap: 1,
            // A Byzantine peer may use up the timeout for each of three messages. The draw that
            // the faults spoiled comes first.
            patience: 8 * TIMEOUT_MS / ROUND_MS as u32,
            restarts: draws * u32::from(settings.restarts),
            skew: 0,
            pulse: Some(ROUND_MS),
            frame: usize::MAX,
            slowest_fetch: None,
        }
    }

    fn peer(&self, node: Node) -> Peer {
        Peer { number: node.into(), key: [node; 32] }
    }

    fn application(&self, _: Node, node: Node) -> Option<Side> {
        let side = Side::new(self.terms(Role::BOTH[usize::from(node)]));
        (!self.system.settings.rotation).then_some(side)
    }

    fn kind(bytes: &[u8]) -> &'static str {
        let index = bytes.first().and_then(|tag| tag.checked_sub(1));
        index.and_then(|index| Self::KINDS.get(usize::from(index))).unwrap_or(&"")
    }

    fn draw(network: &Network<Side>, _: Millis, random: &mut ChaCha8Rng) -> Vec<(Millis, Move)> {
        network.world.draw_moves(random)
    }

    fn play(&mut self, played: &Move, outbox: &mut Outbox) -> Option<String> {
        self.make(*played, outbox)
    }

    fn explain(network: &Network<Side>, property: &str) -> Option<String> {
        let session = &network.world;
        let sides = network.honest_members().map(|(_, member)| &member.application);
        match property {
            REFINEMENT => session.history.fault(sides),
            BOUNDED_MEMORY => Self::overgrowth(network),
            _ => session.broken.get(property).cloned().or_else(|| session.fault(property)),
        }
    }

    fn stall(network: &Network<Side>, _: &str, since: Millis) -> Option<String> {
        let Self { progressed_at, history, .. } = &network.world;
        (*progressed_at < since)
            .then(|| format!("the parties are at draw {}, and no draw has succeeded", history.draw))
    }

    fn overgrowth(network: &Network<Side>) -> Option<String> {
        network::outgrown(network, MOST_BYTES)
    }

    fn completions(network: &Network<Side>) -> u64 {
        network.world.completions
    }

    fn introduce(&self) -> String {
        let names =
            if self.system.settings.rotation { "" } else { " A is the user, and B the host." };
        self.system.introduce(self.view()) + names
    }

    fn frame(network: &Network<Side>) -> Frame {
        Frame { variables: network.world.system.show(network.world.view()), ..Frame::default() }
    }
}
