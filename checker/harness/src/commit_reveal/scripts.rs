//! One party under a script of symbolic events.

use quorate_core::{
    commit_reveal::{Input, Kind, Setup},
    json::{Cue, Fault, signature_session::StorageMode},
};
use quorate_spec::commit_reveal::{Message, Settings, System, Token};

use super::{
    Event, Session, Side, Terms,
    fixture::{self, Draw},
};
use crate::network::{Aftermath, Solo};

impl Solo<Side> {
    pub(super) fn hold_writes(&mut self, session: &mut Session) {
        self.play(Cue::Fault(Fault::Storage(StorageMode::Hold)), session);
    }

    /// The clock starts again too, so that a search has fewer states.
    pub(super) fn restart(&mut self, write_lands: bool, session: &mut Session) {
        self.now = 0;
        self.play(Cue::Fault(Fault::Restart { write_lands }), session);
    }

    /// The first step has the event as the real party got it.
    pub(super) fn give(&mut self, event: Event, session: &mut Session) -> Aftermath<Side> {
        let (monitor, symbols) = (&self.member.application.monitor, &mut session.symbols);
        let Terms { role, nonces, seed, .. } = monitor.terms;
        let input = match event {
            Event::Begin { draw: number, secret } => {
                symbols.begin(Draw { seed, number }, Token { owner: role, number: secret }, nonces)
            }
            Event::Hear { draw: number, message } => {
                Input::Message(symbols.encode(Draw { seed, number }, number, message))
            }
            Event::Stray { message, ahead } => {
                let own = monitor.draw();
                let label = own.number.wrapping_add_signed(if ahead { 1 } else { -1 });
                Input::Message(symbols.encode(own, label, message))
            }
            // A commitment that is one byte short.
            Event::Garbage => Input::Message(vec![Kind::Commitment as u8; 40]),
            Event::Wait(ms) => {
                self.now += u64::from(ms);
                Input::Timer
            }
            Event::Written { durable } => Input::Persisted { durable },
        };
        let aftermath = match input {
            Input::Persisted { durable } => self.end_write(durable, session),
            input => self.play(Cue::Give(input), session),
        };
        // `Wait` fires the timer whether it is set or not, so keeping it would only split states.
        self.member.host.fire(());
        aftermath
    }
}

/// One party whose peer is a script.
pub struct Script {
    solo: Solo<Side>,
    session: Session,
}

impl Script {
    pub fn new(terms: Terms) -> Self {
        let settings = Settings { nonces: terms.nonces, ..Settings::default() };
        let mut session = Session::new(System { settings, rules: terms.rules });
        Self { solo: Solo::new(Side::new(terms), 0, &mut session), session }
    }

    pub fn setup(&self) -> Setup {
        let Terms { seed, role, .. } = self.solo.member.application.monitor.terms;
        fixture::setup(seed, role)
    }

    /// Its first departure from the rules.
    pub fn fault(&self) -> Option<String> {
        self.solo.member.application.fault()
    }

    /// The draw and the symbol of a message that it has sent.
    pub fn symbol(&self, bytes: &[u8]) -> Option<(u64, Message)> {
        self.session.symbols.message(bytes)
    }

    pub fn give(&mut self, event: Event) -> Aftermath<Side> {
        self.solo.give(event, &mut self.session)
    }

    pub fn inject(&mut self, fault: Fault) -> Aftermath<Side> {
        self.solo.play(Cue::Fault(fault), &mut self.session)
    }
}
