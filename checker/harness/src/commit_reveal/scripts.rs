//! One party on the shared host, with a clock and a disk that do as they are told.

use quorate_core::{
    Millis,
    commit_reveal::{Input, Kind, Output, Setup},
};
use quorate_spec::commit_reveal::{Message, Settings, System, Token};

use super::{
    Event, Session, Side, Terms,
    fixture::{self, Draw},
};
use crate::network::{self, Context, Member, Work};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Actor {
    member: Member<Side>,
    /// Since the last start.
    clock: Millis,
}

impl Actor {
    pub(super) fn new(terms: Terms, session: &mut Session) -> Self {
        Self { member: Member::new(Side::new(terms), &mut Context::new(0, session)), clock: 0 }
    }

    pub(super) fn side(&self) -> &Side {
        &self.member.application
    }

    pub(super) fn is_writing(&self) -> bool {
        self.member.host.write().is_some()
    }

    pub(super) fn restart(&mut self, write_lands: bool, session: &mut Session) {
        self.clock = 0;
        self.member.restart(write_lands, &mut Context::new(0, session));
    }

    /// Returns the event as the real party got it, and the party's answer.
    pub(super) fn give(&mut self, event: Event, session: &mut Session) -> (Input, Vec<Output>) {
        let input = self.enact(event, session);
        let mut cx = Context::new(self.clock, session);
        cx.transcript = Some(Vec::new());
        if let Event::Written { durable } = event {
            self.member.work.clear();
            self.member.finish(Work::Write, durable, &mut cx);
        } else {
            self.member.give(input, &mut cx);
        }
        // `Wait` fires the timer whether it is set or not, so keeping it would only split states.
        self.member.host.fire(());
        match cx.transcript.and_then(|mut entries| entries.pop()).map(|entry| entry.event) {
            Some(network::Event::Step { input, outputs }) => (input, outputs),
            _ => unreachable!("each event is one step"),
        }
    }

    fn enact(&mut self, event: Event, Session { symbols, .. }: &mut Session) -> Input {
        let Terms { role, nonces, seed, .. } = self.side().monitor.terms;
        match event {
            Event::Begin { draw: number, secret } => {
                symbols.begin(Draw { seed, number }, Token { owner: role, number: secret }, nonces)
            }
            Event::Hear { draw: number, message } => {
                Input::Message(symbols.encode(Draw { seed, number }, number, message))
            }
            Event::Stray { message, ahead } => {
                let own = self.side().monitor.draw();
                let label = own.number.wrapping_add_signed(if ahead { 1 } else { -1 });
                Input::Message(symbols.encode(own, label, message))
            }
            // A commitment that is one byte short.
            Event::Garbage => Input::Message(vec![Kind::Commitment as u8; 40]),
            Event::Wait(ms) => {
                self.clock += Millis::from(ms);
                Input::Timer
            }
            Event::Written { durable } => Input::Persisted { durable },
        }
    }
}

/// One party whose peer is a script.
pub struct Script {
    actor: Actor,
    session: Session,
}

impl Script {
    pub fn new(terms: Terms) -> Self {
        let settings = Settings { nonces: terms.nonces, ..Settings::default() };
        let mut session = Session::new(System { settings, rules: terms.rules });
        Self { actor: Actor::new(terms, &mut session), session }
    }

    pub fn setup(&self) -> Setup {
        let Terms { seed, role, .. } = self.actor.side().monitor.terms;
        fixture::setup(seed, role)
    }

    /// Its first departure from the rules.
    pub fn fault(&self) -> Option<String> {
        self.actor.side().fault()
    }

    pub fn is_writing(&self) -> bool {
        self.actor.is_writing()
    }

    /// The draw and the symbol of a message that it has sent.
    pub fn symbol(&self, bytes: &[u8]) -> Option<(u64, Message)> {
        self.session.symbols.message(bytes)
    }

    /// Returns the event as the real party got it, and the party's answer.
    pub fn give(&mut self, event: Event) -> (Input, Vec<Output>) {
        self.actor.give(event, &mut self.session)
    }

    pub fn restart(&mut self, write_lands: bool) {
        self.actor.restart(write_lands, &mut self.session);
    }
}
