//! A real host and a real courier in the spec's environment. Here they are also given the sections
//! that they must refuse.

use std::sync::Arc;

use quorate_checker::{
    Checkable, Claim, Fairness, Marks, Model, Move, Narrated, Test, invariants,
    stateright::Property,
};
use quorate_core::height_sync::{self as real, Config};
use quorate_spec::{
    Node,
    height_sync::{
        self as spec, Action, Block, Class, Height, Parties, Reason, Reception, Request, Section,
        Session, System, Time, Turn, Verdict,
        property::{AGREEMENT, REFINEMENT},
    },
};

use super::{Actor, Fixture, Keys, judge};

const TICK_MS: u32 = 30_000;

#[derive(Clone, Debug)]
pub struct Machines {
    pub system: System,
    fixture: Arc<Fixture>,
}

/// Most steps change only one of the two.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pair {
    host: Arc<Actor>,
    courier: Arc<Actor>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    view: spec::State<Pair>,
    /// The Byzantine messages that have changed a party.
    moves: u8,
}

impl Pair {
    fn fixture(&self) -> &Arc<Fixture> {
        &self.host.fixture
    }

    /// The machines keep no count of nonces, so every period can use those of the first.
    fn nonce(&self, session: &Session, turn: Turn) -> u64 {
        let skipped = if turn == Turn::Outside { 3 } else { 2 };
        skipped * u64::from(session.hosts) + u64::from(self.host.twin().node)
    }
}

impl Parties for Pair {
    fn host(&self) -> &spec::Host {
        self.host.twin()
    }

    fn courier(&self) -> &spec::Courier {
        &self.courier.courier_monitor().twin
    }

    fn watch(&mut self, _: &Session, slot: Node) {
        self.host = Arc::new(Actor::new(self.fixture(), slot, 0));
    }

    fn tick(&mut self) {
        Arc::make_mut(&mut self.host).wait(TICK_MS);
        Arc::make_mut(&mut self.courier).wait(TICK_MS);
    }

    fn learn(&mut self, _: &Session, _: Time, tip: Height) -> Vec<Section> {
        Arc::make_mut(&mut self.host).oracle(tip, false).disputes
    }

    fn sign(&mut self, _: &Session, _: Time) -> Option<Section> {
        let response = Arc::make_mut(&mut self.host).seed().response;
        response.map(|response| self.host.section(&response))
    }

    fn receive(&mut self, session: &Session, _: Time, request: Request) -> Reception {
        let (nonce, section) = (self.nonce(session, request.turn), request.section);
        let section = section.map(|section| self.fixture().request(section));
        let seen = Arc::make_mut(&mut self.host).request(real::Request {
            nonce,
            section,
            ..Default::default()
        });
        Reception {
            class: seen.class.unwrap_or(Class::Invalid(Reason::BadFraming)),
            mismatch: seen.mismatch,
            response: seen.response.map(|response| self.host.section(&response)),
            missed: seen.missed,
        }
    }

    fn send(&mut self, session: &Session, _: Time, turn: Turn) -> Option<Section> {
        let nonce = self.nonce(session, turn);
        let sent = Arc::make_mut(&mut self.courier).send(nonce, None);
        sent.map(|sent| self.courier.section(&sent))
    }

    fn delivered(&mut self, _: &Session, sent: Option<Section>) {
        if let Some(&(nonce, _)) =
            sent.and(self.courier.courier_monitor().in_flight.get(&self.host.twin().node))
        {
            Arc::make_mut(&mut self.courier).response(nonce, None);
        }
    }

    fn ingest(&mut self, _: &Session, _: Time, from: Node, section: Section) {
        let section = self.fixture().response(section);
        Arc::make_mut(&mut self.courier).seeded(from, section);
    }

    fn confirmed(&self, _: &Session, _: Time) -> [Option<Block>; 2] {
        [self.host.confirmed(), self.courier.confirmed()]
    }

    fn verdict(&self, _: &Session, claim: Section, evidence: Option<Section>) -> Verdict {
        let evidence = evidence.map(|shown| self.fixture().evidence(shown));
        self.fixture().judge(claim, evidence.as_ref(), true)
    }
}

impl State {
    /// The host's and the courier's.
    pub fn actors(&self) -> [&Actor; 2] {
        [&self.view.parties.host, &self.view.parties.courier]
    }

    fn fault(&self) -> Option<String> {
        self.actors().into_iter().find_map(Actor::fault)
    }

    fn agrees(&self) -> bool {
        let held =
            (0..).zip(self.actors()).filter_map(|(party, one)| Some((party, one.confirmed()?)));
        let facts = held.flat_map(|(party, block)| judge::facts(party, block));
        facts.collect::<judge::Confirmations>().conflict().is_none()
    }
}

impl Machines {
    pub fn new(system: System, keys: Keys) -> Self {
        let settings = system.settings;
        let config = Config {
            period: 2 * u64::from(settings.nodes),
            band: settings.band.into(),
            freshness_ms: u32::from(settings.freshness) * TICK_MS,
            max_delay_ms: u32::from(settings.late) * TICK_MS,
            max_skew_ms: 0,
            stale_after_ms: u32::MAX,
            audit_rows: 0,
            deferred_checks: system.session.room as u32,
            ..Fixture::config(&keys, settings.nodes)
        };
        Self {
            system,
            fixture: Arc::new(Fixture::new(keys, config, system.session.rules, TICK_MS)),
        }
    }
}

impl Model for Machines {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let host = Arc::new(Actor::new(&self.fixture, 0, 0));
        let parties = Pair {
            host,
            courier: Arc::new(Actor::new(&self.fixture, self.system.settings.nodes, 0)),
        };
        vec![State { view: spec::State::around(parties), moves: 0 }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let wanted: Option<fn(bool) -> bool> = match () {
            () if state.moves == self.system.settings.moves => None,
            // Once faults stop, a section that is refused is only another way to be silent.
            () if self.system.is_healed(&state.view) => Some(|taken| taken),
            () => Some(|_| true),
        };
        self.system.enabled(&state.view, wanted, actions);
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        self.system.take(&mut next.view, action);
        if matches!(action, Action::Forge(_) | Action::Lie(_))
            && next.view.parties != state.view.parties
        {
            next.moves = next.moves.saturating_add(1);
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}

impl AsRef<System> for Machines {
    fn as_ref(&self) -> &System {
        &self.system
    }
}

impl AsRef<spec::State<Pair>> for State {
    fn as_ref(&self) -> &spec::State<Pair> {
        &self.view
    }
}

impl Checkable for Machines {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let mut claims = self.system.claims_on();
        for claim in claims.iter_mut().filter(|claim| claim.name == AGREEMENT) {
            claim.test = Test::Always(|_, state: &State| state.agrees());
        }
        // Between them, the other claims' witnesses take the machines through every guard.
        let owed = claims.iter().filter(|claim| claim.excluded.is_none());
        let mut witnesses: Vec<_> = owed.flat_map(|claim| claim.witnesses.clone()).collect();
        witnesses.sort_by_key(|witness| witness.mark);
        witnesses.dedup();
        let test = Test::Always(|_, state: &State| state.fault().is_none());
        claims.push(Claim { name: REFINEMENT, test, witnesses, excluded: None });
        claims
    }

    fn witnessed(&self, from: &State, action: &Action, to: &State) -> Marks {
        self.system.marks(&from.view, *action, &to.view)
    }

    fn fairness(&self, action: &Action) -> Option<Fairness> {
        action.fairness()
    }

    fn spare_states(&self) -> u64 {
        3_000
    }
}

impl Narrated for Machines {
    fn introduce(&self, _: &State) -> String {
        self.system.introduce(&self.system.init_states()[0])
    }

    fn tell(&self, from: &State, action: &Action, to: &State) -> String {
        self.system.tell_of(&from.view, *action, &to.view)
    }

    fn explain(&self, state: &State, property: &str) -> Option<String> {
        match property {
            REFINEMENT => state.fault(),
            _ => self.system.explain_of(&state.view, property),
        }
    }

    fn moves(&self, from: &State, action: &Action, _: &State) -> Vec<Move> {
        self.system.moves_of(&from.view, *action)
    }

    fn show(&self, state: &State) -> serde_json::Value {
        self.system.show_of(&state.view)
    }
}
