//! A real party with its disk and timer, and the monitor that holds it to the spec.

use quorate_core::{
    Machine, Millis,
    commit_reveal::{self as real, Input, Output},
};
use quorate_spec::commit_reveal::{Action, Message, Party, Record, Role, System, Token};

use super::values::{Draw, TIMEOUT_MS, setup};

/// A stored record, with what the spec says that the party knew when it was written.
type Stored = (real::Record, Record);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Station {
    machine: real::Party,
    disk: Stored,
    write: Option<Stored>,
    write_failed: bool,
    clock: Millis,
    timer: Option<Millis>,
    /// It has waited out its peer, though it may not have said so yet.
    waited: bool,
    /// What it has sent since the last `Begin`, and whether it has given its verdict.
    aired: Vec<Message>,
    finished: bool,
}

impl Station {
    pub(super) fn new(system: &System, role: Role, disk: Stored) -> Self {
        Self {
            machine: real::Party::new(setup(role), system.rules, disk.0.clone()),
            disk,
            write: None,
            write_failed: false,
            clock: 0,
            timer: None,
            waited: false,
            aired: Vec::new(),
            finished: false,
        }
    }

    pub(super) fn is_writing(&self) -> bool {
        self.write.is_some()
    }

    pub(super) fn is_settled(&self) -> bool {
        !self.is_writing() && !self.write_failed
    }

    /// The machine and its disk go on to the next draw, of which they know nothing yet.
    pub(super) fn turn_page(&mut self) {
        (self.disk.1, self.timer, self.waited) = (Record::default(), None, false);
    }
}

/// One station in one step. `party` is the spec's view of it, and its history is that of the real
/// outputs, so that the properties judge the real code even where it strays.
pub(super) struct Watched<'a> {
    pub(super) system: &'a System,
    pub(super) draw: Draw,
    pub(super) role: Role,
    pub(super) station: &'a mut Station,
    pub(super) party: &'a mut Party,
    pub(super) fault: &'a mut Option<&'static str>,
}

impl Watched<'_> {
    pub(super) fn begin(&mut self) {
        let begin = self.draw.begin(self.party.fresh(self.role), self.system.settings.nonces);
        self.learn(Action::Begin(self.role));
        self.party.running = true;
        (self.station.aired, self.station.finished) = (Vec::new(), false);
        self.feed(Input::Begin(begin), false);
    }

    /// A stray message is right in all but the number of its draw.
    pub(super) fn receive(&mut self, message: Message, stray: bool) {
        let accepted = !stray && self.system.accepts(&self.party.record, message);
        if accepted {
            self.learn(Action::Receive(self.role, message));
            self.station.waited = false;
        }
        let draw = self.draw.0 - u64::from(stray);
        let bytes = real::Message { draw, ..self.draw.message(message) }.encode();
        self.feed(Input::Message(bytes), !accepted);
    }

    pub(super) fn expire(&mut self) {
        self.learn(Action::Expire(self.role));
        self.station.clock += Millis::from(TIMEOUT_MS);
        (self.station.timer, self.station.waited) = (None, true);
        self.feed(Input::Timer, false);
    }

    pub(super) fn written(&mut self, durable: bool) {
        if let Some(stored) = self.station.write.take().filter(|_| durable) {
            self.station.disk = stored;
        }
        self.station.write_failed = !durable;
        self.feed(Input::Persisted { durable }, false);
    }

    pub(super) fn restart(&mut self, write_lands: bool) {
        let landed = self.station.write.take().filter(|_| write_lands);
        let disk = landed.unwrap_or_else(|| self.station.disk.clone());
        self.party.record = disk.1;
        self.party.restarts += 1;
        (self.party.running, self.party.overdue) = (false, false);
        *self.station = Station::new(self.system, self.role, disk);
    }

    fn learn(&mut self, action: Action) {
        self.party.record = self.system.record_after(self.party, action);
    }

    fn require(&mut self, holds: bool, fault: &'static str) {
        if !holds {
            self.fault.get_or_insert(fault);
        }
    }

    fn feed(&mut self, input: Input, must_refuse: bool) {
        let outputs = self.station.machine.step(self.station.clock, input);
        let refused = matches!(outputs[..], [Output::Refused(_)]);
        self.require(refused == must_refuse, "It and CR-8 differ on whether to take a message.");
        outputs.into_iter().for_each(|output| self.watch(output));

        let settled = self.station.is_settled();
        self.party.overdue = self.station.waited && settled;
        if settled && self.party.running {
            let record = self.party.record;
            let has_said_all = self.station.aired == self.system.says(&record)
                && self.station.finished == record.verdict.is_some();
            self.require(has_said_all, "What it has said is not what CR-4 to CR-10 require.");
            let is_timing = self.system.rules.silence_forfeits && record.verdict.is_none();
            self.require(!is_timing || self.station.timer.is_some(), "It has no timer (CR-9).");
        }
    }

    fn watch(&mut self, output: Output) {
        let rules = self.system.rules;
        let backed = if rules.durable_draw { self.station.disk.1 } else { self.party.record };
        match output {
            Output::Send(sent) => {
                let early = self.party.record.secret.map(Message::Reveal);
                let mut known = self.system.says(&self.party.record).into_iter().chain(early);
                let message = known.find(|&message| self.draw.message(message) == sent);
                let allowed = message.is_some_and(|one| self.system.says(&backed).contains(&one));
                self.require(allowed, "It sends what CR-5, CR-6 or CR-11 forbids.");
                if let Some(message) = message {
                    self.party.send(message);
                    self.station.aired.push(message);
                }
            }
            Output::Finished { draw, verdict } => {
                let numbers = 0..=self.system.settings.restarts.max(1);
                let tokens = |number| Role::BOTH.map(|owner| Token { owner, number });
                let verdict =
                    self.draw.verdict(verdict, &numbers.flat_map(tokens).collect::<Vec<_>>());
                let allowed = draw == self.draw.0 && verdict.is_some() && verdict == backed.verdict;
                self.require(allowed, "Its verdict breaks CR-7, CR-10 or CR-11.");
                self.party.reported.extend(verdict);
                self.station.finished = true;
            }
            Output::Persist(record) => {
                let allowed = rules.durable_draw && !self.station.is_writing();
                self.require(allowed, "It starts a write that CR-11 does not call for.");
                self.station.write = Some((record, self.party.record));
                self.station.write_failed = false;
            }
            Output::SetTimer(at) => {
                let due = self.station.clock + Millis::from(TIMEOUT_MS);
                self.require(rules.silence_forfeits && at == due, "Its timer breaks CR-9.");
                self.station.timer = Some(at);
            }
            Output::StorageFailed => {
                self.require(self.station.write_failed, "It reports a failure that never was.");
            }
            Output::NotBegun(_) => self.require(false, "It refuses a draw that CR-4 allows."),
            Output::Refused(_) => {}
        }
    }
}
