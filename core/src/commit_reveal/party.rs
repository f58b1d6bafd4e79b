use alloc::{vec, vec::Vec};
use core::convert::Infallible;

use super::{
    Begin, BeginError, Input, Message, Output, Record, Refusal, Rules, Setup, record::Draw,
};
use crate::{
    Machine, Millis,
    write_ahead::{Release, WriteAhead},
};

/// One side of a series of draws with one peer. It holds only the latest draw.
///
/// Beyond the contract of [`Machine`], its driver must:
///
/// - Repeat `Begin` after a restart, and from time to time until the peer too has finished. A
///   party keeps no message that comes too early, and sends none again unasked.
/// - Never answer [`Forfeit`](super::Verdict::Forfeit) with a free second draw.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Party {
    setup: Setup,
    rules: Rules,
    log: WriteAhead<Record, Draw>,
    storage: Storage,
    /// How many of the draw's messages have gone out since the last `Begin`.
    sent: usize,
    /// Not durable: the time that a party spends down must not count against its peer.
    deadline: Option<Millis>,
}

/// How the stored record stands to the draw in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Storage {
    Settled,
    Writing,
    Failed,
}

impl Party {
    /// `record` is the last one written, or the default.
    pub fn new(setup: Setup, rules: Rules, record: Record) -> Self {
        let (log, storage) = (WriteAhead::new(record), Storage::Settled);
        Self { setup, rules, log, storage, sent: 0, deadline: None }
    }

    fn draw(&self) -> Option<Draw> {
        self.log.record().latest
    }

    /// CR-4. Only a draw with a deadline is sure to end, so only such a draw can block the next.
    fn begin(&mut self, now: Millis, begin: Begin) -> Result<Vec<Output>, BeginError> {
        let draw = match self.draw() {
            Some(current) if begin.draw == current.own.draw => current,
            Some(current) if begin.draw < current.own.draw => return Err(BeginError::OldDraw),
            Some(current)
                if self.storage != Storage::Settled
                    || current.verdict.is_none() && self.has_deadlines() =>
            {
                return Err(BeginError::Busy);
            }
            _ => Draw::new(begin),
        };
        self.sent = 0;
        // The running write will send it all, and queueing each repeat would take memory.
        Ok(if self.storage == Storage::Writing { Vec::new() } else { self.adopt(now, draw) })
    }

    fn has_deadlines(&self) -> bool {
        self.rules.silence_forfeits
    }

    fn hear(&mut self, now: Millis, bytes: &[u8]) -> Result<Vec<Output>, Refusal> {
        let message = Message::decode(bytes).ok_or(Refusal::Malformed)?;
        let draw = self.draw().ok_or(Refusal::OtherDraw)?.hear(self.setup, self.rules, message)?;
        Ok(self.adopt(now, draw))
    }

    /// CR-11. Makes this the current draw, and acts on it as soon as it is durable.
    fn adopt(&mut self, now: Millis, draw: Draw) -> Vec<Output> {
        let changed = self.draw() != Some(draw);
        self.log.tidy(|record| record.latest = Some(draw));
        if changed {
            self.deadline = None;
        }
        if !self.rules.durable_draw {
            return self.announce(now, draw);
        }
        self.storage = Storage::Writing;
        let Ok(release) = self.log.request(draw, |_| Ok::<_, Infallible>(changed));
        self.carry_out(now, release)
    }

    fn carry_out(
        &mut self,
        now: Millis,
        releases: impl IntoIterator<Item = Release<Record, Draw>>,
    ) -> Vec<Output> {
        let outputs = |release| match release {
            Release::Write(record) => vec![Output::Persist(record)],
            // A later write covers this one's part too.
            Release::Sign(draw) | Release::Abandon(draw) if self.draw() != Some(draw) => Vec::new(),
            Release::Sign(draw) => self.announce(now, draw),
            Release::Abandon(_) => {
                self.storage = Storage::Failed;
                vec![Output::StorageFailed]
            }
        };
        releases.into_iter().flat_map(outputs).collect()
    }

    /// CR-9. The peer's time runs from here, so a slow disk on this side costs it none.
    fn announce(&mut self, now: Millis, draw: Draw) -> Vec<Output> {
        let unsent = draw.messages(self.setup, self.rules).skip(self.sent);
        let mut outputs: Vec<_> = unsent.map(Output::Send).collect();
        self.sent += outputs.len();
        self.storage = Storage::Settled;
        if let Some(verdict) = draw.verdict {
            outputs.push(Output::Finished { draw: draw.own.draw, verdict });
        } else if self.has_deadlines() && self.deadline.is_none() {
            self.deadline = Some(now.saturating_add(self.setup.timeout_ms.into()));
            outputs.extend(self.deadline.map(Output::SetTimer));
        }
        outputs
    }
}

impl Machine for Party {
    type Input = Input;
    type Output = Output;

    fn step(&mut self, now: Millis, input: Input) -> Vec<Output> {
        match input {
            Input::Begin(begin) => {
                self.begin(now, begin).unwrap_or_else(|why| vec![Output::NotBegun(why)])
            }
            Input::Message(bytes) => {
                self.hear(now, &bytes).unwrap_or_else(|why| vec![Output::Refused(why)])
            }
            Input::Timer => match self.draw().zip(self.deadline) {
                Some((draw, deadline)) if now >= deadline => self.adopt(now, draw.expired()),
                Some((_, deadline)) => {
                    // The timer comes early if the clock has been set back.
                    let latest = now.saturating_add(self.setup.timeout_ms.into());
                    self.deadline = Some(deadline.min(latest));
                    self.deadline.map(Output::SetTimer).into_iter().collect()
                }
                None => Vec::new(),
            },
            Input::Persisted { durable } => {
                let releases = self.log.written(durable);
                self.carry_out(now, releases)
            }
        }
    }
}
