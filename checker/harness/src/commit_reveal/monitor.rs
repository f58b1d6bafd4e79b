//! The refinement monitor: works out from the spec's guards what one party must answer to each
//! event, and compares.

use quorate_core::{
    Millis,
    commit_reveal::{self as real, BeginError, Output, Refusal},
};
use quorate_spec::commit_reveal::{
    Message, Record, Role, Rules, Token, guards, property::REFINEMENT,
};

use super::fixture::{Draw, Event, TIMEOUT_MS};
use crate::Breaches;

/// What is fixed for the life of a party.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Terms {
    pub rules: Rules,
    pub role: Role,
    /// Whether its draws are of the nonce variant.
    pub nonces: bool,
    /// Gives the session, and the bytes of every secret and nonce.
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Knowledge {
    pub(super) draw: Option<u64>,
    pub(super) record: Record,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Monitor {
    pub(super) terms: Terms,
    pub(super) known: Knowledge,
    /// What the party knew when it asked for the last write that landed, and for the running one.
    disk: Knowledge,
    write: Option<(Knowledge, real::Record)>,
    write_failed: bool,
    /// How many of the draw's messages it has owed since the last `Begin` or restart.
    sent: usize,
    pub(super) deadline: Option<Millis>,
    pub(super) breaches: Breaches,
}

impl Monitor {
    pub(super) fn new(terms: Terms) -> Self {
        Self {
            terms,
            known: Knowledge::default(),
            disk: Knowledge::default(),
            write: None,
            write_failed: false,
            sent: 0,
            deadline: None,
            breaches: Breaches::default(),
        }
    }

    pub(super) fn is_settled(&self) -> bool {
        self.write.is_none() && !self.write_failed
    }

    /// The bytes of the draw that the party holds.
    pub(super) fn draw(&self) -> Draw {
        Draw { seed: self.terms.seed, number: self.known.draw.unwrap_or(0) }
    }

    fn says(&self) -> Vec<Message> {
        guards::says(self.terms.rules, self.terms.nonces, &self.known.record)
    }

    /// The symbol of a message that the party has just sent, or of a secret that left too early.
    pub(super) fn symbol(&self, sent: &real::Message) -> Option<Message> {
        let early = self.known.record.secret.map(Message::Reveal);
        self.says().into_iter().chain(early).find(|&own| self.draw().message(own) == *sent)
    }

    /// The party starts from this record.
    pub(super) fn restart(&mut self, stored: &real::Record) {
        let landed = self.write.take().filter(|(_, written)| written == stored);
        let (disk, breaches) = (landed.map_or(self.disk, |one| one.0), self.breaches.clone());
        *self = Self { known: disk, disk, breaches, ..Self::new(self.terms) };
    }

    pub(super) fn judge(&mut self, now: Millis, event: Event, outputs: &[Output]) {
        let owed = self.owed(now, event);
        // What a write holds shows only after a restart.
        let fault_at = |place| match (owed.get(place), outputs.get(place)) {
            (Some(Output::Persist(_)), Some(Output::Persist(_))) => None,
            (owed, given) => owed.or(given).filter(|_| owed != given).map(departure),
        };
        if let Some((rule, what)) = (0..=owed.len()).find_map(fault_at) {
            self.breaches.require(false, REFINEMENT, rule, what);
        }
        // The real writes decide what survives, so that a search can follow a party that strays.
        for output in outputs {
            if let Output::Persist(record) = output {
                (self.write, self.write_failed) = (Some((self.known, record.clone())), false);
            }
        }
    }

    fn owed(&mut self, now: Millis, event: Event) -> Vec<Output> {
        let Terms { rules, role, .. } = self.terms;
        let record = self.known.record;
        match event {
            Event::Begin { draw, secret } => {
                if let Some(why) = self.refuses_to_begin(draw) {
                    return vec![Output::NotBegun(why)];
                }
                if self.known.draw != Some(draw) {
                    let secret = Some(Token { owner: role, number: secret });
                    self.known.draw = Some(draw);
                    self.learn(Record { secret, ..Record::default() });
                }
                self.sent = 0;
            }
            Event::Hear { draw, message } => match self.refusal(draw, message) {
                Some(why) => return vec![Output::Refused(why)],
                None => self.learn(guards::heard(record, message)),
            },
            Event::Stray { .. } => return vec![Output::Refused(Refusal::OtherDraw)],
            Event::Garbage => return vec![Output::Refused(Refusal::Malformed)],
            Event::Wait(_) if self.deadline.is_some_and(|deadline| deadline <= now) => {
                self.learn(guards::at_deadline(rules, record));
            }
            Event::Wait(_) => {
                self.deadline = self.deadline.min(Some(now + Millis::from(TIMEOUT_MS)));
                return Vec::from_iter(self.deadline.map(Output::SetTimer));
            }
            Event::Written { durable } => {
                let Some((written, _)) = self.write.take() else { return Vec::new() };
                self.write_failed = !durable;
                if durable {
                    self.disk = written;
                } else if written == self.known {
                    return vec![Output::StorageFailed];
                }
            }
        }
        self.owed_once_written(now)
    }

    /// CR-9: no deadline runs between a change and the message that follows from it.
    fn learn(&mut self, record: Record) {
        (self.known.record, self.deadline) = (record, None);
    }

    /// CR-4.
    fn refuses_to_begin(&self, draw: u64) -> Option<BeginError> {
        let current = self.known.draw.filter(|current| *current != draw)?;
        let is_open = self.terms.rules.silence_forfeits && self.known.record.verdict.is_none();
        if draw < current {
            Some(BeginError::OldDraw)
        } else {
            (is_open || !self.is_settled()).then_some(BeginError::Busy)
        }
    }

    /// CR-8.
    fn refusal(&self, draw: u64, message: Message) -> Option<Refusal> {
        let (Terms { rules, nonces, .. }, record) = (self.terms, &self.known.record);
        match message {
            _ if self.known.draw != Some(draw) => Some(Refusal::OtherDraw),
            _ if guards::accepts(rules, nonces, record, message) => None,
            _ if record.verdict.is_some() => Some(Refusal::Finished),
            Message::Reveal(_) if guards::may_reveal(record) => Some(Refusal::WrongSecret),
            _ => Some(Refusal::OutOfTurn),
        }
    }

    /// CR-11, and then CR-5, CR-6 and CR-9.
    fn owed_once_written(&mut self, now: Millis) -> Vec<Output> {
        let (rules, draw) = (self.terms.rules, self.draw());
        if self.write.is_some() {
            return Vec::new();
        }
        if rules.durable_draw && self.known != self.disk {
            return vec![Output::Persist(real::Record::default())];
        }
        let unsent = self.says().into_iter().skip(self.sent);
        let mut owed: Vec<_> = unsent.map(|message| Output::Send(draw.message(message))).collect();
        self.sent += owed.len();
        if let Some(verdict) = self.known.record.verdict {
            owed.push(Output::Finished { draw: draw.number, verdict: draw.verdict(verdict) });
        } else if rules.silence_forfeits && self.deadline.is_none() {
            self.deadline = Some(now + Millis::from(TIMEOUT_MS));
            owed.extend(self.deadline.map(Output::SetTimer));
        }
        owed
    }
}

/// The rule and the fault, when this output is missing or is given out of turn.
fn departure(output: &Output) -> (&'static str, &'static str) {
    match output {
        Output::NotBegun(_) => ("CR-4", "is wrong about whether to begin a draw"),
        Output::Send(_) => ("CR-5, CR-6 and CR-11", "does not send what it must"),
        Output::Refused(_) => ("CR-8", "is wrong about whether to refuse a message, or why"),
        Output::SetTimer(_) => ("CR-9", "does not set the timer that it must"),
        Output::Finished { .. } => {
            ("CR-7, CR-10 and CR-11", "does not give the verdict that is due")
        }
        Output::Persist(_) | Output::StorageFailed => ("CR-11", "does not write as it must"),
    }
}

#[cfg(test)]
mod tests {
    use quorate_core::json::{Fault, signature_session::StorageMode};

    use super::{super::Script, *};

    #[test]
    fn any_output_that_is_missing_repeated_or_replaced_is_a_fault() {
        let terms = Terms { rules: Rules::HARDENED, role: Role::User, nonces: false, seed: 0 };
        let secret = Token { owner: Role::Host, number: 0 };
        let commitment = Message::Commitment(guards::commit(terms.rules, Role::Host, None, secret));
        let [written, failed] = [true, false].map(|durable| Event::Written { durable });
        let events = [
            Event::Begin { draw: 2, secret: 0 },
            failed,
            Event::Begin { draw: 2, secret: 1 },
            written,
            Event::Begin { draw: 1, secret: 2 },
            Event::Begin { draw: 3, secret: 3 },
            Event::Garbage,
            Event::Hear { draw: 2, message: Message::Reveal(secret) },
            Event::Hear { draw: 2, message: commitment },
            written,
            Event::Wait(TIMEOUT_MS),
            written,
        ];
        let (mut script, mut monitor, mut now) = (Script::new(terms), Monitor::new(terms), 0);
        script.inject(Fault::Storage(StorageMode::Hold));
        for event in events {
            now += if let Event::Wait(ms) = event { Millis::from(ms) } else { 0 };
            let (_, outputs) = script.give(event).steps.remove(0);
            let (last, rest) = outputs.split_last().unwrap();
            let other = [Output::Refused(Refusal::Finished)];
            let again = std::slice::from_ref(last);
            for wrong in [rest.to_vec(), [&outputs, again].concat(), [rest, &other].concat()] {
                let mut misled = monitor.clone();
                misled.judge(now, event, &wrong);
                let found = misled.breaches.0.first().map(|breach| (breach.rule, breach.what));
                assert_eq!(found, Some(departure(last)), "{event:?}: {wrong:?}");
            }
            monitor.judge(now, event, &outputs);
            assert_eq!(monitor.breaches.0, [], "{event:?}");
        }
    }
}
