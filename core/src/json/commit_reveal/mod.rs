//! Commit-reveal draws from outside.

mod functions;

use alloc::{format, string::String};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use functions::{Answer, Function};

use super::{signature_session::StorageMode, *};
use crate::{
    bytes::{Bytes, Hash},
    commit_reveal::{
        self as machine, Begin, BeginError, Party, Record, Refusal, Role, Rules, Setup, Verdict,
    },
};

pub const FACADE: Facade = Facade {
    protocol: "commit-reveal",
    call: |rules, call| write(read::<Function>(call)?.call(read_rules(rules)?)),
    start: |rules, node, record| {
        let drawing = Drawing { setup: read(node)?, rules: read_rules(rules)? };
        drawing.start::<Virtual<_>>(read_record(record)?).serve(())
    },
};

/// Something that happens to a party.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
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
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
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

#[derive(Clone, Copy, Debug)]
pub struct Drawing {
    pub setup: Setup,
    pub rules: Rules,
}

impl Drawing {
    pub fn start<E: Engine<Party>>(self, record: Record) -> Wired<Self, E> {
        Wired::new(self, E::start(Party::new(self.setup, self.rules, record.clone()), record, 0))
    }
}

impl Wiring for Drawing {
    type Machine = Party;
    type Input = Input;
    type Output = Output;

    fn take(&mut self, input: Input, cx: &mut Context<Self>) -> Taken {
        match input {
            Input::Begin(begin) => cx.give(machine::Input::Begin(begin)),
            Input::Message { bytes } => cx.give(machine::Input::Message(bytes.0)),
            Input::Advance { ms } => cx.engine.jump(ms.into()),
            Input::Restart { write_lands } => return Ok(Some(Fault::Restart { write_lands })),
            Input::Storage { mode } => return Ok(Some(Fault::Storage(mode))),
        }
        Ok(None)
    }

    fn carry_out(&mut self, output: machine::Output, cx: &mut Context<Self>) {
        cx.seen.extend(Output::seen(output));
    }

    fn background(&mut self, cx: &mut Context<Self>) -> Option<machine::Input> {
        cx.engine.next_timer(cx.engine.now())
    }

    fn owner(&self) -> String {
        let role = if self.setup.role == Role::User { "user" } else { "host" };
        format!("the {role} of the session {}", self.setup.session)
    }
}
