//! A real party with its disk and clock, under the monitor.

use quorate_core::{
    Machine, Millis,
    commit_reveal::{self as real, Input, Output},
};
use quorate_spec::commit_reveal::{Message, Record, Token};

use super::{
    monitor::{Event, Monitor, Terms},
    values::{self, Draw},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Station {
    machine: real::Party,
    disk: real::Record,
    write: Option<real::Record>,
    /// Since the last start.
    clock: Millis,
    monitor: Monitor,
}

impl Station {
    pub fn new(terms: Terms) -> Self {
        Self::boot(real::Record::default(), Monitor::new(terms))
    }

    fn boot(disk: real::Record, monitor: Monitor) -> Self {
        let Terms { rules, role, seed, .. } = monitor.terms;
        let machine = real::Party::new(values::setup(seed, role), rules, disk.clone());
        Self { machine, disk, write: None, clock: 0, monitor }
    }

    pub fn setup(&self) -> real::Setup {
        values::setup(self.monitor.terms.seed, self.monitor.terms.role)
    }

    /// Its first departure from the rules.
    pub fn fault(&self) -> Option<&'static str> {
        self.monitor.fault
    }

    pub fn is_writing(&self) -> bool {
        self.write.is_some()
    }

    /// Whether no write is running, and the last has not failed.
    pub(super) fn is_settled(&self) -> bool {
        self.monitor.is_settled()
    }

    /// What the spec says that it knows of this draw.
    pub(super) fn record(&self, draw: u64) -> Record {
        let known = self.monitor.known;
        if known.draw == Some(draw) { known.record } else { Record::default() }
    }

    /// The symbol of a message that it has just sent, or of a secret that left too early.
    pub fn symbol(&self, sent: &real::Message) -> Option<Message> {
        let early = self.monitor.known.record.secret.map(Message::Reveal);
        let mut own = self.monitor.says().into_iter().chain(early);
        own.find(|&message| self.monitor.draw().message(message) == *sent)
    }

    /// Returns the event as the real party got it, and the party's answer.
    pub fn give(&mut self, event: Event) -> (Input, Vec<Output>) {
        let input = self.enact(event);
        let outputs = self.machine.step(self.clock, input.clone());
        self.monitor.judge(self.clock, event, &outputs);
        for output in &outputs {
            if let Output::Persist(record) = output {
                self.write = Some(record.clone());
            }
        }
        (input, outputs)
    }

    pub fn restart(&mut self, write_lands: bool) {
        let landed = self.write.take().filter(|_| write_lands);
        self.monitor.restart(write_lands);
        *self = Self::boot(landed.unwrap_or_else(|| self.disk.clone()), self.monitor.clone());
    }

    fn enact(&mut self, event: Event) -> Input {
        let Terms { role, nonces, seed, .. } = self.monitor.terms;
        match event {
            Event::Begin { draw: number, secret } => {
                let token = Token { owner: role, number: secret };
                Input::Begin(Draw { seed, number }.begin(token, nonces))
            }
            Event::Hear { draw: number, message } => {
                Input::Message(Draw { seed, number }.message(message).encode())
            }
            Event::Stray { message, ahead } => {
                let right = self.monitor.draw().message(message);
                let draw = right.draw.wrapping_add_signed(if ahead { 1 } else { -1 });
                Input::Message(real::Message { draw, ..right }.encode())
            }
            // A commitment that is one byte short.
            Event::Garbage => Input::Message(vec![real::Kind::Commitment as u8; 40]),
            Event::Wait(ms) => {
                self.clock += Millis::from(ms);
                Input::Timer
            }
            Event::Written { durable } => {
                if let Some(record) = self.write.take().filter(|_| durable) {
                    self.disk = record;
                }
                Input::Persisted { durable }
            }
        }
    }
}
