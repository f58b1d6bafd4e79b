use alloc::vec::Vec;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::StorageMode;
use crate::{
    bytes::{Bytes, Hash},
    commit_reveal::{
        self as machine, Begin, BeginError, Party, Record, Refusal, Rules, Setup, Verdict,
    },
    json::{Engine, Virtual},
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

/// Runs a party.
#[derive(Clone, Debug)]
pub struct Driver<E = Virtual<Party>> {
    pub(super) setup: Setup,
    rules: Rules,
    pub(super) engine: E,
}

impl Driver {
    /// A party with an empty disk.
    pub fn new(setup: Setup, rules: Rules) -> Self {
        Self::on_engine(setup, rules, Record::default())
    }
}

impl<E: Engine<Party>> Driver<E> {
    pub(super) fn on_engine(setup: Setup, rules: Rules, record: Record) -> Self {
        Self { setup, rules, engine: E::start(Party::new(setup, rules, record.clone()), record, 0) }
    }

    /// Takes one input, runs until the party is idle, and returns what was seen meanwhile.
    pub fn apply(&mut self, input: Input) -> Vec<Output> {
        let (engine, mut first) = (&mut self.engine, None);
        match input {
            Input::Begin(begin) => first = Some(machine::Input::Begin(begin)),
            Input::Message { bytes } => first = Some(machine::Input::Message(bytes.0)),
            Input::Advance { ms } => engine.jump(ms.into()),
            Input::Restart { write_lands } => {
                let record = engine.crash(write_lands);
                *engine.machine() = Party::new(self.setup, self.rules, record);
            }
            Input::Storage { mode } => engine.set_storage(mode),
        }
        let (mut seen, now) = (Vec::new(), engine.now());
        while let Some(input) =
            first.take().or_else(|| engine.finish_write()).or_else(|| engine.next_timer(now))
        {
            seen.extend(engine.give(input).into_iter().filter_map(Output::seen));
        }
        seen
    }
}
