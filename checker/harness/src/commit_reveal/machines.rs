//! Real parties and the real rotation, in the spec's environment. Here writes take time and fail,
//! and a party is also given what it must refuse.

use quorate_checker::{
    Checkable, Claim, Marks, Model, Move, Narrated, Test, invariants, stateright::Property,
};
use quorate_core::commit_reveal::{Output, Rotation};
use quorate_spec::commit_reveal::{
    self as spec, Message, Role, System, guards, property::REFINEMENT,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Event, Station, TIMEOUT_MS, Terms, values::Draw};

/// The bytes of a secret decide nothing, so every search and simulation has the same.
const SEED: u64 = 0;

#[derive(Clone, Copy, Debug)]
pub struct Machines(pub System);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    /// Its history is that of the real outputs, so the properties judge a party that strays.
    pub view: spec::State,
    /// By role. A rotation has none.
    stations: Vec<Station>,
    /// By role: it has waited out its peer, though it may not have said so yet.
    waited: [bool; 2],
    draw: u64,
    /// The rotation's first departure from the spec.
    rotation_fault: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// One of the spec's. A restart loses the running write.
    Step(spec::Action),
    /// A message comes with the number of the draw before.
    Stray(Role, Message),
    Written(Role),
    WriteFails(Role),
    /// A restart, after the running write has reached the disk.
    RestartWritten(Role),
    NextDraw,
}

impl State {
    fn fault(&self) -> Option<&'static str> {
        self.rotation_fault.or(self.stations.iter().find_map(Station::fault))
    }

    fn restart(&mut self, role: Role, write_lands: bool) {
        let (station, party) = (&mut self.stations[role as usize], &mut self.view[role]);
        station.restart(write_lands);
        (party.record, party.restarts) = (station.record(self.draw), party.restarts + 1);
        (party.running, party.overdue, self.waited[role as usize]) = (false, false, false);
    }

    fn honest(&self) -> impl Iterator<Item = (Role, &Station)> {
        let all = Role::BOTH.into_iter().zip(&self.stations);
        all.filter(|(role, _)| self.view.byzantine != Some(*role))
    }

    /// Whether every honest party has finished the draw, or waited in vain.
    fn is_drawn_out(&self) -> bool {
        self.honest().all(|(role, station)| {
            let spec::Party { running, overdue, record, .. } = self.view[role];
            station.is_settled() && running && (overdue || record.verdict.is_some())
        })
    }
}

impl Machines {
    /// Whether a run has done all that the settings ask for.
    pub(super) fn is_over(&self, state: &State) -> bool {
        let spec::Settings { rotation, nodes, draws, .. } = self.0.settings;
        match rotation {
            true => nodes < 2 || state.view.partners.len() == usize::from(nodes),
            false => state.draw == u64::from(draws) && state.is_drawn_out(),
        }
    }

    fn give(&self, state: &mut State, role: Role, event: Event) {
        let (station, party) = (&mut state.stations[role as usize], &mut state.view[role]);
        let (_, outputs) = station.give(event);
        let before = std::mem::replace(&mut party.record, station.record(state.draw));
        let waited = &mut state.waited[role as usize];
        *waited = matches!(event, Event::Wait(_)) || *waited && party.record == before;
        party.overdue = *waited && station.is_settled();
        party.running |= matches!(event, Event::Begin { .. });
        let draw = Draw { seed: SEED, number: state.draw };
        // A Byzantine party has two secrets, and an honest one a further secret for each restart.
        let last_secret = self.0.settings.restarts.max(1);
        for output in outputs {
            match (output, party.record.secret) {
                (Output::Send(sent), _) => {
                    station.symbol(&sent).into_iter().for_each(|message| party.send(message));
                }
                (Output::Finished { verdict, .. }, Some(own)) => {
                    party.reported.extend(draw.symbol(verdict, own, last_secret));
                }
                _ => {}
            }
        }
    }

    fn rotation(&self, shift: u8) -> Option<Rotation> {
        Rotation::new(self.0.rules, self.0.settings.nodes.into(), shift.into()).ok()
    }

    fn step(&self, state: &mut State, action: spec::Action) {
        let (hosts, draw, view) = (self.0.settings.nodes, state.draw, &mut state.view);
        match action {
            spec::Action::Corrupt(role) => view.byzantine = Some(role),
            spec::Action::Begin(role) => {
                let secret = view[role].fresh(role).number;
                self.give(state, role, Event::Begin { draw, secret });
            }
            spec::Action::Receive(role, message) => {
                self.give(state, role, Event::Hear { draw, message });
            }
            spec::Action::Expire(role) => self.give(state, role, Event::Wait(TIMEOUT_MS)),
            spec::Action::Restart(role) => state.restart(role, false),
            spec::Action::Start { shift, host } => {
                let allowed = self.rotation(shift).is_some();
                if allowed != guards::shift_allowed(self.0.rules, hosts, shift) {
                    state
                        .rotation_fault
                        .get_or_insert("It and CR-12 differ on whether to allow a shift.");
                }
                if allowed {
                    (view.shift, view.host) = (shift, host);
                }
            }
            spec::Action::Cycle => {
                let cycle = view.partners.len() + 1;
                let expected = guards::partner(hosts, view.shift, view.host, cycle);
                let partner = (self.rotation(view.shift))
                    .and_then(|rotation| rotation.partner(view.host.into(), cycle as u64).ok())
                    .and_then(|partner| u8::try_from(partner).ok().filter(|&one| one < hosts));
                if partner != Some(expected) {
                    state.rotation_fault.get_or_insert("Its partner is not that of CR-13.");
                }
                view.partners.push(partner.unwrap_or(expected));
            }
        }
    }

    fn draw_actions(&self, state: &State, of_spec: Vec<spec::Action>, actions: &mut Vec<Action>) {
        let station = |role: Role| &state.stations[role as usize];
        let is_held_up =
            self.0.is_patient(&state.view) && !state.stations.iter().all(Station::is_settled);
        for action in of_spec {
            match action {
                spec::Action::Begin(_) => {}
                spec::Action::Receive(role, message) => actions.push(Action::Stray(role, message)),
                spec::Action::Expire(role) if is_held_up || !station(role).is_settled() => {}
                spec::Action::Restart(role) if station(role).is_writing() => {
                    actions.extend([Action::Step(action), Action::RestartWritten(role)]);
                }
                _ => actions.push(Action::Step(action)),
            }
        }
        for (role, station) in state.honest() {
            actions.push(Action::Step(spec::Action::Begin(role)));
            let offered = self.0.offered(&state.view, role).into_iter();
            actions.extend(offered.map(|one| Action::Step(spec::Action::Receive(role, one))));
            if station.is_writing() {
                actions.extend([Action::Written(role), Action::WriteFails(role)]);
            }
        }
        if state.draw < u64::from(self.0.settings.draws) && state.is_drawn_out() {
            actions.push(Action::NextDraw);
        }
    }
}

impl Model for Machines {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let roles = Role::BOTH.into_iter().filter(|_| !self.0.settings.rotation);
        let (rules, nonces) = (self.0.rules, self.0.settings.nonces);
        let stations = roles.map(|role| Station::new(Terms { rules, role, nonces, seed: SEED }));
        let (view, stations) = (spec::State::default(), stations.collect());
        vec![State { view, stations, waited: [false; 2], draw: 1, rotation_fault: None }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let (settings, mut of_spec) = (self.0.settings, Vec::new());
        self.0.actions(&state.view, &mut of_spec);
        if !settings.rotation {
            self.draw_actions(state, of_spec, actions);
        } else if state.view.shift == 0 {
            for shift in 0..=settings.nodes {
                let start = |host| Action::Step(spec::Action::Start { shift, host });
                actions.extend((0..settings.nodes).map(start));
            }
        } else {
            actions.extend(of_spec.into_iter().map(Action::Step));
        }
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        match action {
            Action::Step(action) => self.step(&mut next, action),
            Action::Stray(role, message) => {
                self.give(&mut next, role, Event::Stray { message, ahead: false })
            }
            Action::Written(role) => self.give(&mut next, role, Event::Written { durable: true }),
            Action::WriteFails(role) => {
                self.give(&mut next, role, Event::Written { durable: false })
            }
            Action::RestartWritten(role) => next.restart(role, true),
            Action::NextDraw => {
                (next.view, next.waited) = (spec::State::default(), [false; 2]);
                next.draw += 1;
            }
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}

impl AsRef<System> for Machines {
    fn as_ref(&self) -> &System {
        &self.0
    }
}

impl AsRef<spec::State> for State {
    fn as_ref(&self) -> &spec::State {
        &self.view
    }
}

impl Checkable for Machines {
    fn trusts_fingerprints(&self) -> bool {
        true
    }

    fn claims(&self) -> Vec<Claim<Self>> {
        let mut claims = self.0.claims_on();
        // Between them, the other claims' witnesses take the machines through every rule.
        let owed = claims.iter().filter(|claim| claim.excluded.is_none());
        let mut witnesses: Vec<_> = owed.flat_map(|claim| claim.witnesses.clone()).collect();
        witnesses.sort_by_key(|witness| witness.mark);
        witnesses.dedup();
        let excluded = claims[0].excluded.filter(|_| witnesses.is_empty());
        let test = Test::Always(|_, state: &State| state.fault().is_none());
        claims.push(Claim { name: REFINEMENT, test, witnesses, excluded });
        claims
    }

    fn witnessed(&self, _: &State, _: &Action, to: &State) -> Marks {
        self.0.marks(&to.view)
    }

    fn spare_states(&self) -> u64 {
        200_000
    }
}

impl Narrated for Machines {
    fn introduce(&self, start: &State) -> String {
        self.0.introduce(&start.view)
    }

    fn tell(&self, from: &State, action: &Action, to: &State) -> String {
        let (role, event) = match *action {
            Action::Step(spec::Action::Receive(role, message))
                if !self.0.accepts(&from.view[role].record, message) =>
            {
                (role, format!(" is offered {message}, which the rules refuse"))
            }
            Action::Step(spec::Action::Start { shift, .. }) if to.view.shift == 0 => {
                return format!("The shift {shift} is refused.");
            }
            Action::Step(action) => return self.0.tell(&from.view, &action, &to.view),
            Action::Stray(role, message) => (role, format!(" gets {message} for an old draw")),
            Action::Written(role) => (role, "'s write ends".into()),
            Action::WriteFails(role) => (role, "'s write fails".into()),
            Action::RestartWritten(role) => (role, " restarts just after its write lands".into()),
            Action::NextDraw => return format!("Draw {} is next, with new secrets.", to.draw),
        };
        format!("The {role}{event}.{}", to.view[role].deeds_since(&from.view[role]))
    }

    fn explain(&self, state: &State, property: &str) -> Option<String> {
        match property {
            REFINEMENT => state.fault().map(|fault| format!("The real code strays. {fault}")),
            _ => self.0.explain(&state.view, property),
        }
    }

    fn moves(&self, from: &State, action: &Action, to: &State) -> Vec<Move> {
        vec![match *action {
            Action::Step(action) => return self.0.moves(&from.view, &action, &to.view),
            Action::Stray(role, _) => Move::arrow(role.peer(), role, "a message of an old draw"),
            Action::Written(role) => Move::note(role, "its write ends"),
            Action::WriteFails(role) => Move::note(role, "its write fails"),
            Action::RestartWritten(role) => Move::note(role, "restarts"),
            Action::NextDraw => return Vec::new(),
        }]
    }

    fn show(&self, state: &State) -> Value {
        self.0.show(&state.view)
    }
}
