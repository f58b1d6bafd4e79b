//! A run's inputs and outputs as JSON lines, and their re-execution.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use quorate_core::{Driven, Effect, Machine, Millis};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Action, Error, Event, Hosted, Observer, Start, hosted::Signer, keys::create_private};

/// Of the log's format.
pub const VERSION: u32 = 1;

/// One line after the first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "step")]
#[allow(missing_docs)]
pub struct Step {
    pub at: Millis,
    pub input: Event,
    pub outputs: Vec<Action>,
}

/// Each run has its own file, so a line that a crash tore is always a file's last.
pub(crate) struct Log {
    path: PathBuf,
    file: File,
}

impl Log {
    pub(crate) fn create(
        folder: &Path,
        now: Millis,
        start: &Start,
        hosted: &Hosted,
    ) -> Result<Self, Error> {
        let path = folder.join(format!("{now}-{:.8}.jsonl", start.entropy));
        let file = fs::create_dir_all(folder).and_then(|()| create_private(&path));
        let mut log = Self { file: file.map_err(|cause| unwritable(&path, cause))?, path };
        log.write(&json!({
            "version": VERSION, "protocol": start.network.protocol, "rules": start.rules_name(),
            "network": hosted.audit_network, "node": start, "stand_in": hosted.stand_in.is_some(),
        }))?;
        Ok(log)
    }

    /// It is not buffered: what a node sends is in its log first, however the process ends.
    fn write(&mut self, line: &impl Serialize) -> Result<(), Error> {
        let mut line = serde_json::to_vec(line).map_err(Error::new)?;
        line.push(b'\n');
        self.file.write_all(&line).map_err(|cause| unwritable(&self.path, cause))
    }
}

fn unwritable(path: &Path, cause: std::io::Error) -> Error {
    Error::at(path, format!("the log cannot be written: {cause}"))
}

pub(crate) struct Recorded {
    pub(crate) hosted: Hosted,
    pub(crate) log: Option<Log>,
}

impl Machine for Recorded {
    type Input = Event;
    type Output = Action;

    fn step(&mut self, at: Millis, input: Event) -> Vec<Action> {
        let Some(log) = &mut self.log else { return self.hosted.step(at, input) };
        let step = Step { at, outputs: self.hosted.step(at, input.clone()), input };
        log.write(&step).map_or_else(|Error(cause)| vec![Action::Halt(cause)], |()| step.outputs)
    }
}

impl Driven for Recorded {
    type Record = Value;
    type Timer = u64;

    fn sort(action: Action) -> Effect<Self> {
        match action {
            Action::Persist(record) => Effect::Persist(record),
            Action::SetTimer { timer, at } => Effect::SetTimer(timer, at),
            Action::StopTimer(timer) => Effect::StopTimer(timer),
            other => Effect::Host(other),
        }
    }

    fn due(timer: u64) -> Option<Event> {
        Some(Event::Timer(timer))
    }

    fn persisted(durable: bool) -> Option<Event> {
        Some(Event::Persisted { durable })
    }
}

/// Runs a logged node again, without its keys.
pub struct Replay {
    hosted: Hosted,
    members: usize,
}

impl Replay {
    /// `boot` must make the same host as the node had.
    pub fn new(
        start: &Start,
        boot: impl FnOnce(&Start) -> Result<Hosted, Error>,
    ) -> Result<Self, Error> {
        start.network.check()?;
        let members = start.network.members.len();
        if start.me >= members {
            return Err(Error::new("node.me: there is no such member"));
        }
        Ok(Self { hosted: boot(start)?, members })
    }

    /// What the first line's `network` must be.
    pub fn audit_network(&self) -> &Value {
        &self.hosted.audit_network
    }

    /// Takes the step's input, and describes the first output that differs from the log's.
    pub fn step(&mut self, step: &Step) -> Result<(), String> {
        self.observed_step(step, None)
    }

    /// The same, and tells the observer what the machine does in it.
    pub fn observed_step(
        &mut self,
        Step { at, input, outputs }: &Step,
        observer: Option<&mut dyn Observer>,
    ) -> Result<(), String> {
        if matches!(input, Event::Frame { from, .. } if *from >= self.members) {
            return Err("the sender is no member".into());
        }
        let signatures = outputs.iter().filter_map(|action| match action {
            Action::Signature(signature) => Some(signature.clone()),
            _ => None,
        });
        self.hosted.signer = Signer::Logged(signatures.collect());
        let own = self.hosted.observed_step(*at, input.clone(), observer);
        let Some(index) =
            (0..own.len().max(outputs.len())).find(|&at| own.get(at) != outputs.get(at))
        else {
            return Ok(());
        };
        let [logged, own] = [outputs.get(index), own.get(index)].map(|one| json!(one).to_string());
        Err(format!("output {index} is {logged:.200}, and core gives {own:.200}"))
    }
}
