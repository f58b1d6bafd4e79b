//! Real parties and the real rotation, in the spec's environment. Here writes take time and fail,
//! and a party is also given what it must refuse.

use quorate_checker::{
    Checkable, Claim, Marks, Model, Move, Narrated, Test, invariants, stateright::Property,
};
use quorate_spec::commit_reveal::{self as spec, Message, Role, System, property::REFINEMENT};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Event, Session, Side, TIMEOUT_MS, history::History};
use crate::network::Solo;

#[derive(Clone, Copy, Debug)]
pub struct Machines(pub System);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    history: History,
    /// By role. A rotation has none.
    actors: Vec<Solo<Side>>,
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
    fn fault(&self) -> Option<String> {
        self.history.fault(self.actors.iter().map(|actor| &actor.member.application))
    }
}

impl Machines {
    /// Lets something happen to one party.
    fn at(
        &self,
        state: &mut State,
        role: Role,
        happen: impl FnOnce(&mut Solo<Side>, &mut Session),
    ) {
        let mut session = Session::new(self.0);
        std::mem::swap(&mut session.history, &mut state.history);
        happen(&mut state.actors[role as usize], &mut session);
        state.history = session.history;
    }

    fn give(&self, state: &mut State, role: Role, event: Event) {
        self.at(state, role, |actor, session| drop(actor.give(event, session)));
    }

    fn restart(&self, state: &mut State, role: Role, write_lands: bool) {
        self.at(state, role, |actor, session| {
            actor.restart(write_lands, session);
            actor.hold_writes(session);
        });
    }

    fn step(&self, state: &mut State, action: spec::Action) {
        let History { draw, ref mut view, .. } = state.history;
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
            spec::Action::Restart(role) => self.restart(state, role, false),
            spec::Action::Start { shift, host } => state.history.rotate(&self.0, shift, host),
            spec::Action::Cycle => state.history.cycle(&self.0),
        }
    }

    fn draw_actions(&self, state: &State, of_spec: Vec<spec::Action>, actions: &mut Vec<Action>) {
        let history = &state.history;
        let is_writing = |role: Role| state.actors[role as usize].member.host.write().is_some();
        for action in of_spec {
            match action {
                spec::Action::Begin(_) => {}
                spec::Action::Receive(role, message) => actions.push(Action::Stray(role, message)),
                spec::Action::Expire(role) if history.is_held_up(&self.0, role) => {}
                spec::Action::Restart(role) if is_writing(role) => {
                    actions.extend([Action::Step(action), Action::RestartWritten(role)]);
                }
                _ => actions.push(Action::Step(action)),
            }
        }
        for role in history.honest() {
            actions.push(Action::Step(spec::Action::Begin(role)));
            let offered = self.0.offered(&state.history.view, role).into_iter();
            actions.extend(offered.map(|one| Action::Step(spec::Action::Receive(role, one))));
            if is_writing(role) {
                actions.extend([Action::Written(role), Action::WriteFails(role)]);
            }
        }
        if history.draw < u64::from(self.0.settings.draws) && history.is_drawn_out() {
            actions.push(Action::NextDraw);
        }
    }
}

impl Model for Machines {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let roles = Role::BOTH.into_iter().filter(|_| !self.0.settings.rotation);
        let mut session = Session::new(self.0);
        let start = |role| {
            let mut actor = Solo::new(Side::new(session.terms(role)), 0, &mut session);
            actor.hold_writes(&mut session);
            actor
        };
        let actors = roles.map(start).collect();
        vec![State { history: session.history, actors }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let (settings, mut of_spec) = (self.0.settings, Vec::new());
        self.0.actions(&state.history.view, &mut of_spec);
        if !settings.rotation {
            self.draw_actions(state, of_spec, actions);
        } else if state.history.view.shift == 0 {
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
            Action::RestartWritten(role) => self.restart(&mut next, role, true),
            Action::NextDraw => next.history.next_draw(),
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
        &self.history.view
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
        self.0.marks(&to.history.view)
    }

    fn spare_states(&self) -> u64 {
        200_000
    }
}

impl Narrated for Machines {
    fn introduce(&self, start: &State) -> String {
        self.0.introduce(&start.history.view)
    }

    fn tell(&self, from: &State, action: &Action, to: &State) -> String {
        let (role, event) = match *action {
            Action::Step(spec::Action::Receive(role, message))
                if !self.0.accepts(&from.history.view[role].record, message) =>
            {
                (role, format!(" is offered {message}, which the rules refuse"))
            }
            Action::Step(spec::Action::Start { shift, .. }) if to.history.view.shift == 0 => {
                return format!("The shift {shift} is refused.");
            }
            Action::Step(action) => {
                return self.0.tell(&from.history.view, &action, &to.history.view);
            }
            Action::Stray(role, message) => (role, format!(" gets {message} for an old draw")),
            Action::Written(role) => (role, "'s write ends".into()),
            Action::WriteFails(role) => (role, "'s write fails".into()),
            Action::RestartWritten(role) => (role, " restarts just after its write lands".into()),
            Action::NextDraw => {
                return format!("Draw {} is next, with new secrets.", to.history.draw);
            }
        };
        format!("The {role}{event}.{}", to.history.view[role].deeds_since(&from.history.view[role]))
    }

    fn explain(&self, state: &State, property: &str) -> Option<String> {
        match property {
            REFINEMENT => state.fault(),
            _ => self.0.explain(&state.history.view, property),
        }
    }

    fn moves(&self, from: &State, action: &Action, to: &State) -> Vec<Move> {
        vec![match *action {
            Action::Step(action) => {
                return self.0.moves(&from.history.view, &action, &to.history.view);
            }
            Action::Stray(role, _) => Move::arrow(role.peer(), role, "a message of an old draw"),
            Action::Written(role) => Move::note(role, "its write ends"),
            Action::WriteFails(role) => Move::note(role, "its write fails"),
            Action::RestartWritten(role) => Move::note(role, "restarts"),
            Action::NextDraw => return Vec::new(),
        }]
    }

    fn show(&self, state: &State) -> Value {
        self.0.show(&state.history.view)
    }
}
