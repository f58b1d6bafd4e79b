//! One party's driver, and its monitor.

use quorate_checker::Model;
use quorate_core::{
    Millis,
    commit_reveal::{Input, Output, Party, Record},
};
use quorate_spec::{
    Node,
    commit_reveal::{self as spec, Action},
};

use super::{Event, Session, TIMEOUT_MS, Terms, fixture, monitor::Monitor};
use crate::network::{Application, Context, Step};

/// Each restart brings a new secret, up to this many in a draw. No search has as many.
const MOST_SECRETS: u8 = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Side {
    pub(super) monitor: Monitor,
    has_started: bool,
}

impl Side {
    pub(super) fn new(terms: Terms) -> Self {
        Self { monitor: Monitor::new(terms), has_started: false }
    }

    /// Its first departure from the rules.
    pub(super) fn fault(&self) -> Option<String> {
        let breach = self.monitor.breaches.0.first()?;
        Some(format!("The {} {breach}.", self.monitor.terms.role))
    }

    /// What the spec says that it knows of this draw.
    fn record(&self, draw: u64) -> spec::Record {
        let known = self.monitor.known;
        if known.draw == Some(draw) { known.record } else { spec::Record::default() }
    }

    /// While the adversary plays its role, the real party sits the draw out.
    fn is_displaced(&self, session: &Session) -> bool {
        session.history.view.byzantine == Some(self.monitor.terms.role)
    }

    /// Whether the peer's time for its next message is up, by the driver's own reckoning.
    fn has_waited(&self, cx: &Context<Self>) -> bool {
        let (role, Session { history, waiting_since, .. }) = (self.monitor.terms.role, &*cx.world);
        let spec::Party { running, record, .. } = history.view[role];
        let is_waiting = running && record.verdict.is_none() && history.settled[role as usize];
        // The two differ if the clock has jumped in between.
        let due = waiting_since[role as usize] + Millis::from(TIMEOUT_MS);
        is_waiting && cx.now >= due.max(self.monitor.deadline.unwrap_or(0))
    }

    /// Adds an output to the history, if it is of the present draw.
    fn note_down(&self, output: &Output, cx: &mut Context<Self>) {
        let (role, draw) = (self.monitor.terms.role, self.monitor.draw());
        let Session { history, symbols, .. } = &mut *cx.world;
        // A Byzantine party has two secrets, and an honest one a further secret for each restart.
        let last_secret = history.view[role.peer()].restarts.max(1);
        let last_secret = last_secret.max(history.view[role].restarts);
        let (party, is_present) = (&mut history.view[role], draw.number == history.draw);
        match (output, party.record.secret) {
            (Output::Send(sent), _) => {
                let Some(message) = self.monitor.symbol(sent) else { return };
                symbols.encode(draw, draw.number, message);
                if is_present && !party.sent.contains(&message) {
                    party.send(message);
                    cx.note(|_| format!("sent {message} in draw {}", draw.number));
                }
            }
            (&Output::Finished { verdict, .. }, Some(own)) if is_present => {
                let Some(verdict) = draw.symbol(verdict, own, last_secret) else { return };
                if party.reported.insert(verdict) {
                    let outcome = match verdict {
                        spec::Verdict::Drawn(value) => value.to_string(),
                        spec::Verdict::Forfeit => "a forfeit of its peer".into(),
                        spec::Verdict::Absent => "its peer absent".into(),
                    };
                    cx.note(|_| format!("ended draw {} with {outcome}", draw.number));
                }
            }
            _ => {}
        }
    }
}

impl Application for Side {
    type Machine = Party;
    type World = Session;

    fn boot(&mut self, record: Record, cx: &mut Context<Self>) -> Party {
        let Terms { rules, role, seed, .. } = self.monitor.terms;
        self.monitor.restart(&record);
        let is_restart = std::mem::replace(&mut self.has_started, true);
        if is_restart && !self.is_displaced(cx.world) {
            let history = &mut cx.world.history;
            let party = &mut history.view[role];
            party.record = self.record(history.draw);
            party.restarts = MOST_SECRETS.min(party.restarts + 1);
            (party.running, party.overdue) = (false, false);
            (history.waited[role as usize], history.settled[role as usize]) = (false, true);
        }
        Party::new(fixture::setup(seed, role), rules, record)
    }

    fn sign(&self, _: &[u8], _: &Session) -> Vec<u8> {
        unreachable!("a draw has no signatures")
    }

    fn watch(&mut self, step: Step<Self>, cx: &mut Context<Self>) {
        let (role, event) = (self.monitor.terms.role, cx.world.symbols.event(step.input));
        let has_waited = *step.input == Input::Timer && self.has_waited(cx);
        self.monitor.judge(cx.now, event, step.outputs);
        if self.is_displaced(cx.world) {
            return;
        }
        let Session { system, history, waiting_since, is_untimely, .. } = &mut *cx.world;
        let (record, index) = (self.record(history.draw), role as usize);
        let is_changed = record != history.view[role].record;
        if *step.input == Input::Timer && is_changed {
            let mut allowed = Vec::new();
            system.actions(&history.view, &mut allowed);
            let is_allowed = allowed.contains(&Action::Expire(role));
            *is_untimely |= !is_allowed || history.is_held_up(system, role);
        }
        let party = &mut history.view[role];
        if is_changed || !party.running || !history.settled[index] {
            waiting_since[index] = cx.now;
        }
        history.waited[index] = has_waited || history.waited[index] && !is_changed;
        history.settled[index] = self.monitor.is_settled();
        (party.record, party.overdue) = (record, history.waited[index] && history.settled[index]);
        party.running |= matches!(event, Event::Begin { .. }) && record.secret.is_some();
        step.outputs.iter().for_each(|output| self.note_down(output, cx));
    }

    fn carry_out(&mut self, _: Output, _: &mut Context<Self>) {}

    fn receive(&mut self, _: Node, _: &[u8], cx: &mut Context<Self>) -> bool {
        self.is_displaced(cx.world)
    }

    /// Repeats `Begin` until the peer too has finished, as the party's contract demands.
    fn pulse(&mut self, cx: &mut Context<Self>) {
        cx.marks |= cx.world.review(cx.now);
        if self.is_displaced(cx.world) {
            return;
        }
        // Rules with no deadline set no timer, and silence must be noticed under them too.
        if self.has_waited(cx) {
            cx.give(Input::Timer);
        }
        let (Terms { role, nonces, .. }, draw) = (self.monitor.terms, cx.world.draw());
        let begin = cx.world.symbols.begin(draw, cx.world.history.view[role].fresh(role), nonces);
        cx.give(begin);
    }
}
