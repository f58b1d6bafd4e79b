//! The abstract system. A write and the messages that wait for it are one step, and a message
//! that was ever sent can be delivered at any time.

use std::{
    collections::BTreeSet,
    ops::{Index, IndexMut},
};

use quorate_checker::{Model, invariants, stateright::Property};
use serde::{Deserialize, Serialize};

use super::{Commitment, Message, Record, Role, Rules, Settings, Token, Verdict, Xor, guards};
use crate::{Node, SettingError};

/// How many secrets a Byzantine party makes up. Two let it commit to one and show another.
const OWN_TOKENS: u8 = 2;

/// One draw, or one host's round of partners.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct System {
    pub settings: Settings,
    pub rules: Rules,
}

/// An honest party, with its history.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Party {
    /// What it knows.
    pub record: Record,
    /// How often it has restarted. Its driver has a fresh secret for it each time.
    pub restarts: u8,
    /// Its driver has begun the draw since the last restart.
    pub running: bool,
    /// The peer's time for the next message is up.
    pub overdue: bool,
    /// All that it ever sent.
    pub sent: BTreeSet<Message>,
    /// All the verdicts that it ever gave.
    pub reported: BTreeSet<Verdict>,
    /// The value that the commitments fixed when it first revealed a secret.
    pub sealed: Option<Xor>,
}

/// A draw changes the first two fields, and a rotation the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    /// The Byzantine party, which has no state.
    pub byzantine: Option<Role>,
    /// Index the state by role to get one.
    pub parties: [Party; 2],
    /// The rotation's shift, or 0 before it starts.
    pub shift: u8,
    /// The host whose inferences are drawn for.
    pub host: Node,
    /// Its partner in each cycle so far.
    pub partners: Vec<Node>,
}

/// A step of the system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Action {
    /// The party is Byzantine from the start.
    Corrupt(Role),
    Begin(Role),
    Receive(Role, Message),
    /// The party has waited for as long as it allows its peer.
    Expire(Role),
    Restart(Role),
    Start {
        shift: u8,
        host: Node,
    },
    Cycle,
}

impl Index<Role> for State {
    type Output = Party;

    fn index(&self, role: Role) -> &Party {
        &self.parties[role as usize]
    }
}

impl IndexMut<Role> for State {
    fn index_mut(&mut self, role: Role) -> &mut Party {
        &mut self.parties[role as usize]
    }
}

impl Party {
    /// Adds a message to its history.
    pub fn send(&mut self, message: Message) {
        if let (Message::Reveal(own), Some(held)) = (message, self.record.commitment) {
            self.sealed.get_or_insert(guards::xor(own, held.secret));
        }
        self.sent.insert(message);
    }

    /// The secret and nonce that its driver now offers.
    pub fn fresh(&self, owner: Role) -> Token {
        Token { owner, number: self.restarts }
    }
}

impl System {
    /// Refuses settings that make no model.
    pub fn new(settings: Settings, rules: Rules) -> Result<Self, SettingError> {
        settings.check().map(|()| Self { settings, rules })
    }

    /// `Offered`: what can reach an honest party, whether it would accept it or not. A Byzantine
    /// peer makes every message that can be made of its own values and those it has seen.
    pub fn offered(&self, state: &State, to: Role) -> BTreeSet<Message> {
        let owner = to.peer();
        if state.byzantine != Some(owner) {
            return state[owner].sent.clone();
        }
        let own = (0..OWN_TOKENS).map(|number| Token { owner, number });
        let mut known = state[to].sent.clone();
        known.extend(own.clone().map(Message::Reveal));
        known.extend(own.filter(|_| self.settings.nonces).map(Message::Nonce));
        let (mut nonces, mut secrets) = (vec![None], Vec::new());
        for message in &known {
            match *message {
                Message::Nonce(nonce) => nonces.push(Some(nonce)),
                Message::Reveal(secret) => secrets.push(secret),
                Message::Commitment(_) => {}
            }
        }
        for author in [None, Some(Role::User), Some(Role::Host)] {
            for &nonce in &nonces {
                let commit = |&secret| Message::Commitment(Commitment { author, nonce, secret });
                known.extend(secrets.iter().map(commit));
            }
        }
        known
    }

    /// Whether a party with this record takes the message.
    pub fn accepts(&self, record: &Record, message: Message) -> bool {
        guards::accepts(self.rules, self.settings.nonces, record, message)
    }

    /// All that a party with this record sends.
    fn says(&self, record: &Record) -> Vec<Message> {
        guards::says(self.rules, self.settings.nonces, record)
    }

    /// Whether `timely` keeps the deadlines back until the parties have caught up.
    pub fn is_patient(&self, state: &State) -> bool {
        self.settings.timely && state.byzantine.is_none()
    }

    /// `MayExpire`, with the timing assumption of CR-9.
    fn may_expire(&self, state: &State, role: Role) -> bool {
        let caught_up = |role: Role| {
            let Party { record, running, .. } = &state[role];
            *running && !state[role.peer()].sent.iter().any(|&sent| self.accepts(record, sent))
        };
        let Party { running, overdue, record, .. } = state[role];
        running
            && !overdue
            && record.verdict.is_none()
            && (!self.is_patient(state) || Role::BOTH.into_iter().all(caught_up))
    }

    /// The party's record after one of its own actions, except a restart.
    fn record_after(&self, party: &Party, action: Action) -> Record {
        let record = party.record;
        match action {
            Action::Begin(role) => {
                Record { secret: record.secret.or(Some(party.fresh(role))), ..record }
            }
            Action::Receive(_, message) => guards::heard(record, message),
            Action::Expire(_) => guards::at_deadline(self.rules, record),
            _ => record,
        }
    }

    fn draw_actions(&self, state: &State, actions: &mut Vec<Action>) {
        let restarts: u8 = state.parties.iter().map(|party| party.restarts).sum();
        if self.settings.byzantine() > 0 && *state == State::default() {
            actions.extend(Role::BOTH.map(Action::Corrupt));
        }
        for role in Role::BOTH.into_iter().filter(|&role| state.byzantine != Some(role)) {
            let Party { record, running, .. } = &state[role];
            actions.extend((!running).then_some(Action::Begin(role)));
            let offered = self.offered(state, role).into_iter();
            let accepted = offered.filter(|&message| self.accepts(record, message));
            actions.extend(accepted.map(|message| Action::Receive(role, message)));
            actions.extend(self.may_expire(state, role).then_some(Action::Expire(role)));
            if *running && restarts < self.settings.restarts {
                actions.push(Action::Restart(role));
            }
        }
    }
}

impl Model for System {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        vec![State::default()]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let hosts = self.settings.nodes;
        if !self.settings.rotation {
            self.draw_actions(state, actions);
        } else if state.shift == 0 {
            for shift in (0..hosts).filter(|&k| guards::shift_allowed(self.rules, hosts, k)) {
                actions.extend((0..hosts).map(|host| Action::Start { shift, host }));
            }
        } else if state.partners.len() < hosts.into() {
            actions.push(Action::Cycle);
        }
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        match action {
            Action::Corrupt(role) => next.byzantine = Some(role),
            Action::Begin(role) | Action::Receive(role, _) | Action::Expire(role) => {
                let party = &mut next[role];
                party.record = self.record_after(party, action);
                party.running |= action == Action::Begin(role);
                party.overdue = action == Action::Expire(role);
                self.says(&party.record).into_iter().for_each(|message| party.send(message));
                party.reported.extend(party.record.verdict);
            }
            Action::Restart(role) => {
                let party = &mut next[role];
                (party.restarts, party.running, party.overdue) = (party.restarts + 1, false, false);
                if !self.rules.durable_draw {
                    party.record = Record::default();
                }
            }
            Action::Start { shift, host } => (next.shift, next.host) = (shift, host),
            Action::Cycle => {
                let (hosts, cycle) = (self.settings.nodes, state.partners.len() + 1);
                next.partners.push(guards::partner(hosts, state.shift, state.host, cycle));
            }
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        invariants(self)
    }
}
