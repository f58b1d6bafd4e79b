use alloc::vec::Vec;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::StorageMode;
use crate::{
    Machine, Millis,
    bytes::{Bytes, Hash},
    commit_reveal::{
        self as machine, Begin, BeginError, Party, Record, Refusal, Rules, Setup, Verdict,
    },
};

/// Something that happens to a party.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Input {
    /// The driver begins a draw, or repeats the current one.
    Begin(Begin),
    /// Bytes arrive from the peer.
    Message { bytes: Bytes },
    /// Time passes.
    Advance { ms: u32 },
    /// The party crashes and starts again. A held write may have reached the disk.
    Restart { write_lands: bool },
    /// The disk behaves like this until it is told otherwise, or the party restarts.
    Storage { mode: StorageMode },
}

/// Something that a party is seen to do. A verdict is that of the latest draw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Output {
    /// It sends a message to the peer.
    Send { bytes: Bytes },
    /// The draw ends with a value.
    Drawn { value: Hash },
    /// The peer has kept its secret past the deadline.
    Forfeit,
    /// The peer has not committed by the deadline.
    Absent,
    /// It refuses to begin.
    NotBegun { reason: BeginError },
    /// It refuses a message.
    Refused { reason: Refusal },
    /// It could not write the draw down.
    StorageFailed,
}

impl Output {
    /// How a machine's output looks from outside. Writes and timers do not show.
    pub fn seen(output: machine::Output) -> Option<Self> {
        Some(match output {
            machine::Output::Persist(_) | machine::Output::SetTimer(_) => return None,
            machine::Output::Send(message) => Self::Send { bytes: Bytes(message.encode()) },
            machine::Output::Finished { verdict, .. } => match verdict {
                Verdict::Drawn(value) => Self::Drawn { value },
                Verdict::Forfeit => Self::Forfeit,
                Verdict::Absent => Self::Absent,
            },
            machine::Output::NotBegun(reason) => Self::NotBegun { reason },
            machine::Output::Refused(reason) => Self::Refused { reason },
            machine::Output::StorageFailed => Self::StorageFailed,
        })
    }
}

/// Runs a party on a virtual clock, with its disk.
#[derive(Clone, Debug)]
pub struct Driver {
    setup: Setup,
    rules: Rules,
    party: Party,
    now: Millis,
    timer: Option<Millis>,
    disk: Record,
    storage: StorageMode,
    write: Option<Record>,
}

impl Driver {
    /// A party with an empty disk.
    pub fn new(setup: Setup, rules: Rules) -> Self {
        let disk = Record::default();
        let party = Party::new(setup, rules, disk.clone());
        let storage = StorageMode::Work;
        Self { setup, rules, party, now: 0, timer: None, disk, storage, write: None }
    }

    /// Takes one input, runs until the party is idle, and returns what was seen meanwhile.
    pub fn apply(&mut self, input: Input) -> Vec<Output> {
        let mut first = match input {
            Input::Begin(begin) => Some(machine::Input::Begin(begin)),
            Input::Message { bytes } => Some(machine::Input::Message(bytes.0)),
            Input::Advance { ms } => {
                self.now = self.now.saturating_add(ms.into());
                None
            }
            Input::Restart { write_lands } => {
                if let Some(record) = self.write.take().filter(|_| write_lands) {
                    self.disk = record;
                }
                self.party = Party::new(self.setup, self.rules, self.disk.clone());
                (self.timer, self.storage) = (None, StorageMode::Work);
                None
            }
            Input::Storage { mode } => {
                self.storage = mode;
                None
            }
        };
        let mut seen = Vec::new();
        while let Some(input) = first.take().or_else(|| self.finished_work()) {
            let outputs = self.party.step(self.now, input);
            seen.extend(outputs.into_iter().filter_map(|output| self.carry_out(output)));
        }
        seen
    }

    fn finished_work(&mut self) -> Option<machine::Input> {
        let Some(record) = self.write.take_if(|_| self.storage != StorageMode::Hold) else {
            return self.timer.take_if(|at| *at <= self.now).map(|_| machine::Input::Timer);
        };
        let durable = self.storage == StorageMode::Work;
        if durable {
            self.disk = record;
        }
        Some(machine::Input::Persisted { durable })
    }

    fn carry_out(&mut self, output: machine::Output) -> Option<Output> {
        match &output {
            machine::Output::Persist(record) => self.write = Some(record.clone()),
            machine::Output::SetTimer(at) => self.timer = Some(*at),
            _ => {}
        }
        Output::seen(output)
    }
}
