//! An adapter's node under a referee.

use std::fmt::{self, Display};

use serde_json::Value;

use super::Process;
use crate::{
    messages::{Request, Stepped, Under},
    referee::{Breach, Referee},
};

/// The most that one node may answer. All of it is kept, judged, and carried to other nodes.
const MOST_MIB: u64 = 64;
const MOST_OUTPUTS: usize = 100_000;

#[derive(Clone, Debug)]
pub(crate) enum Misdeed {
    Breach(Breach),
    /// What the adapter did instead of answering. Its process cannot be trusted with another node.
    Adapter(String),
}

impl Display for Misdeed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Breach(breach) => breach.fmt(f),
            Self::Adapter(did) => write!(f, "the adapter {did}"),
        }
    }
}

pub(crate) struct Watched {
    under: Under,
    /// The `node` of `start`.
    pub(crate) node: Value,
    pub(crate) referee: Referee,
    /// Each input with its outputs.
    pub(crate) history: Vec<(Value, Vec<Value>)>,
    bytes: u64,
    outputs: usize,
}

impl Watched {
    pub(crate) fn new(referee: Referee, under: &Under, node: Value) -> Self {
        Self { under: under.clone(), node, referee, history: Vec::new(), bytes: 0, outputs: 0 }
    }

    pub(crate) fn start(&mut self, process: &mut Process) -> Result<(), Misdeed> {
        let request = Request::Start { under: self.under.clone(), node: self.node.clone() };
        let Stepped { outputs } = process.ask(request).map_err(Misdeed::Adapter)?;
        let early = "gave outputs for `start`; report them with the first input's";
        outputs.is_empty().then_some(()).ok_or_else(|| Misdeed::Adapter(early.into()))
    }

    pub(crate) fn give(
        &mut self,
        process: &mut Process,
        input: Value,
    ) -> Result<&[Value], Misdeed> {
        let answer = process.ask(Request::Input { input: input.clone() });
        let (input, outputs) = self.history.push_mut((input, Vec::new()));
        *outputs = answer.map(|stepped: Stepped| stepped.outputs).map_err(Misdeed::Adapter)?;
        (self.bytes, self.outputs) =
            (self.bytes + process.last_length, self.outputs + outputs.len());
        if self.bytes > MOST_MIB << 20 || self.outputs > MOST_OUTPUTS {
            let did =
                format!("floods: one node has given over {MOST_OUTPUTS} outputs or {MOST_MIB} MiB");
            return Err(Misdeed::Adapter(did));
        }
        self.referee.follow(input, outputs).map_err(Misdeed::Adapter)?;
        self.referee.tally.breach.clone().map_or(Ok(outputs), |breach| Err(Misdeed::Breach(breach)))
    }

    /// Starts the node, and gives it the inputs until it fails.
    pub(crate) fn replay<'a>(
        &mut self,
        process: &mut Process,
        inputs: impl IntoIterator<Item = &'a Value>,
    ) -> Result<(), Misdeed> {
        self.start(process)?;
        inputs.into_iter().try_for_each(|input| self.give(process, input.clone()).map(drop))
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Value> {
        self.history.iter().map(|(input, _)| input)
    }

    /// A numbered line for each of the last inputs, and under it a line for each of its first outputs.
    pub(crate) fn story(&self) -> Vec<String> {
        const INPUTS_TOLD: usize = 40;
        const OUTPUTS_TOLD: usize = 12;
        let told = |((input, outputs), number): (&(Value, Vec<Value>), usize)| {
            let outputs = outputs.iter().take(OUTPUTS_TOLD);
            let outputs = outputs.map(|output| format!("\n     => {}", self.referee.tell(output)));
            format!("{number:3}. {}{}", self.referee.tell(input), outputs.collect::<String>())
        };
        let earlier = self.history.len().saturating_sub(INPUTS_TOLD);
        self.history.iter().zip(1..).skip(earlier).map(told).collect()
    }
}
