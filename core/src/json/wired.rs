//! The one loop that runs every protocol's node.

use alloc::{collections::VecDeque, string::String, vec::Vec};
use core::{fmt::Debug, hash::Hash, mem};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Engine, Error, signature_session as session, unsigned::Unsigned, write};
use crate::{Driven, Machine, Millis};

pub trait Plain: Clone + Debug + Eq + Hash + Send {}

impl<T: Clone + Debug + Eq + Hash + Send> Plain for T {}

pub type MachineInput<W> = <<W as Wiring>::Machine as Machine>::Input;
pub type MachineOutput<W> = <<W as Wiring>::Machine as Machine>::Output;

/// A test input. A wiring only recognises it, and `quorate-adapter` injects it.
pub enum Fault {
    Restart { write_lands: bool },
    Storage(session::StorageMode),
    Verification(session::VerificationMode),
}

/// What an input from outside means for a machine and its host.
pub enum Cue<I> {
    Give(I),
    /// Time passes, and each timer fires at its own deadline.
    Advance(u32),
    /// Time passes, and no timer fires.
    Jump(Millis),
    Fault(Fault),
}

pub type Taken = Result<Option<Fault>, Error>;

/// How a protocol's machine looks from outside.
pub trait Wiring: Sized {
    type Machine: Driven<Input: Plain, Output: Plain>;
    type Input: DeserializeOwned;
    type Output: Plain + Serialize;
    /// What a `sign` output calls the bytes to sign, if the caller can be asked to.
    const SIGNED: Option<&'static str> = None;
    /// Whether a write ends before the inputs that are queued.
    const WRITES_FIRST: bool = true;

    /// Queues what the input means to the machine. An error must change nothing.
    fn take(&mut self, input: Self::Input, cx: &mut Context<Self>) -> Taken;

    /// Carries out an output that is no write or timer.
    fn carry_out(&mut self, output: MachineOutput<Self>, cx: &mut Context<Self>);

    /// The end of some work that is done only when nothing else is.
    fn background(&mut self, _cx: &mut Context<Self>) -> Option<MachineInput<Self>> {
        None
    }

    fn is_own_signature(&self, _signed: &[u8], _signature: &[u8]) -> bool {
        false
    }

    /// Whose promises the record holds, if there is one.
    fn owner(&self) -> String {
        String::new()
    }

    fn to_json(&self, output: Self::Output) -> Result<Value, Error> {
        write(output)
    }
}

/// What stands in for a node's caller. The defaults leave everything to the caller.
pub trait Surroundings<W: Wiring, E: Engine<W::Machine>>: Sized {
    /// Runs the node until it is idle, once its wiring has taken an input.
    fn settle(&mut self, fault: Option<Fault>, node: &mut Wired<W, E>) -> Result<(), Error> {
        fault.map_or(Ok(()), |_| Err(Error::needs_adapter("a fault"))).map(|()| node.run(self))
    }

    fn finish_write(&self, engine: &mut E) -> Option<MachineInput<W>> {
        engine.finish_write()
    }

    fn background(&self, node: &mut Wired<W, E>) -> Option<MachineInput<W>> {
        node.wiring.background(&mut node.cx)
    }

    /// The input that answers an output, which the wiring then does not see.
    fn answer(&self, _output: &MachineOutput<W>) -> Option<MachineInput<W>> {
        None
    }
}

impl<W: Wiring, E: Engine<W::Machine>> Surroundings<W, E> for () {}

/// All of a node but its wiring.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Runner<W: Wiring, E: ?Sized> {
    pub inputs: VecDeque<MachineInput<W>>,
    pub seen: Vec<W::Output>,
    pub unsigned: Unsigned<W>,
    until: Option<Millis>,
    pub engine: E,
}

/// What a [`Wiring`] works with.
pub type Context<'a, W> = Runner<W, dyn Engine<<W as Wiring>::Machine> + 'a>;

impl<W: Wiring, E: Engine<W::Machine> + ?Sized> Runner<W, E> {
    pub fn give(&mut self, input: MachineInput<W>) {
        self.inputs.push_back(input);
    }

    /// Returns a fault, which only the surroundings can inject.
    pub fn follow(&mut self, cue: Cue<MachineInput<W>>) -> Option<Fault> {
        match cue {
            Cue::Give(input) => self.give(input),
            Cue::Advance(ms) => self.advance(ms),
            Cue::Jump(ms) => self.engine.jump(ms),
            Cue::Fault(fault) => return Some(fault),
        }
        None
    }

    /// Lets time pass, in which each timer fires at its own deadline.
    pub fn advance(&mut self, ms: u32) {
        self.until = Some(self.engine.now().saturating_add(ms.into()));
    }
}

/// A machine with its wiring, on an engine.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wired<W: Wiring, E> {
    pub wiring: W,
    pub cx: Runner<W, E>,
}

impl<W: Wiring, E: Engine<W::Machine>> Wired<W, E> {
    pub fn new(wiring: W, engine: E) -> Self {
        let (inputs, seen, unsigned) = Default::default();
        Self { wiring, cx: Runner { inputs, seen, unsigned, until: None, engine } }
    }

    /// Takes one input, runs until the node is idle, and returns what was seen meanwhile.
    pub fn apply(
        &mut self,
        input: W::Input,
        around: &mut impl Surroundings<W, E>,
    ) -> Result<Vec<W::Output>, Error> {
        around.settle(self.wiring.take(input, &mut self.cx)?, self)?;
        Ok(mem::take(&mut self.cx.seen))
    }

    /// Runs until the node is idle.
    pub fn run(&mut self, around: &impl Surroundings<W, E>) {
        while let Some(input) = self.next(around) {
            for output in self.cx.engine.give(input) {
                match around.answer(&output) {
                    Some(answer) => self.cx.give(answer),
                    None => self.wiring.carry_out(output, &mut self.cx),
                }
            }
        }
        self.cx.until = None;
    }

    fn next(&mut self, around: &impl Surroundings<W, E>) -> Option<MachineInput<W>> {
        let may_write = W::WRITES_FIRST || self.cx.inputs.is_empty();
        let written = may_write.then(|| around.finish_write(&mut self.cx.engine)).flatten();
        written
            .or_else(|| self.cx.inputs.pop_front())
            .or_else(|| around.background(self))
            .or_else(|| self.cx.engine.next_timer(self.cx.until?))
    }
}
