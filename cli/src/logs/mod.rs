//! Checking nodes' logs.

mod copies;
mod find;
mod lines;
mod report;
mod rerun;

use std::path::PathBuf;

use miette::{Result, bail};
use quorate_audit::Audit;
use quorate_shell::{
    Action, Start,
    log::{Replay, Step, VERSION},
    stand_ins,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use self::{
    copies::Originals,
    find::{Skipped, Why},
    lines::{Line, LogFile},
    rerun::Rerun,
};
pub use self::{find::is_log, report::Report};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FirstLine {
    #[serde(rename = "version")]
    _version: u32,
    protocol: String,
    rules: String,
    network: Value,
    /// Only in the logs of Quorate's own nodes.
    node: Option<Start>,
    #[serde(default)]
    stand_in: bool,
}

#[derive(Default)]
struct Reading {
    /// With the protocol, rules and network that every log must have.
    audit: Option<(Audit, [Value; 3])>,
    logs: usize,
    cut_short: u64,
}

/// Checks these files, and the logs in these folders, as those of one network.
pub fn check(paths: &[PathBuf]) -> Result<Report> {
    let (files, mut skipped) = find::find(paths)?;
    let (originals, mut reading) = (Originals::among(&files)?, Reading::default());
    for (index, file) in files.iter().enumerate() {
        if let Some(original) = originals.repeated_by(index) {
            let why = Why::CopyOf(files[original].path.clone());
            skipped.push(Skipped { path: file.path.clone(), why });
        } else {
            reading.file(file, |first_line| originals.has(index, first_line))?;
        }
    }
    let Some((mut audit, [protocol, ..])) = reading.audit else {
        bail!("{}: the log is empty, or ends within its first line", paths[0].display());
    };
    (0..reading.cut_short)
        .for_each(|_| audit.ledger.skip("files that are empty, or end within a line"));
    let (ledger, blind_spots) = audit.finish();
    Ok(Report { protocol, logs: reading.logs, skipped, ledger, blind_spots })
}

fn typed<T: DeserializeOwned>(line: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(line).map_err(|cause| cause.to_string())
}

impl Reading {
    fn file(&mut self, file: &LogFile, is_original: impl Fn(u64) -> bool) -> Result<()> {
        let (mut is_empty, mut is_copy, mut replay) = (true, false, None);
        let is_torn = file.read(|Line { number, value, begins_a_log }| {
            is_empty = false;
            if begins_a_log {
                is_copy = !is_original(number);
            }
            if is_copy {
                Ok(())
            } else if begins_a_log {
                self.logs += 1;
                self.begin(value).map(|own| replay = own)
            } else {
                self.entry(value, &format!("{}:{number}", file.path.display()), &mut replay)
            }
        })?;
        self.cut_short += u64::from(is_torn || is_empty);
        Ok(())
    }

    fn begin(&mut self, line: Value) -> Result<Option<Rerun>, String> {
        match line.get("version") {
            Some(version) if *version == VERSION => {}
            Some(version) => {
                return Err(format!(
                    "a log of version {version}; this release reads version {VERSION}"
                ));
            }
            None => return Err("not a log: its first line has no `version`".into()),
        }
        let FirstLine { protocol, rules, network, node, stand_in, .. } = typed(line)?;
        let common_rules = node.as_ref().map_or(&rules, |start| &start.network.rules);
        let identity = [json!(protocol), json!(common_rules), network.clone()];
        let (audit, expected) = match &mut self.audit {
            Some(known) => known,
            none => {
                none.insert((Audit::new(&protocol, &rules, network.clone())?, identity.clone()))
            }
        };
        if *expected != identity {
            return Err("its protocol, rules or network are not those of the first log".into());
        }
        audit.begin_log(&rules)?;
        let Some(start) = node.filter(|_| stand_in) else {
            audit.ledger.skip("logs of other nodes or hosts, which are not run again on core");
            return Ok(None);
        };
        let replay = Replay::new(&start, stand_ins::boot).map_err(|cause| cause.to_string())?;
        if *replay.audit_network() != network || start.rules_name() != rules {
            return Err("`network` and `rules` are not those of `node`".into());
        }
        let protocol = quorate_harness::protocol(&protocol).map_err(|cause| cause.to_string())?;
        Ok(Some(Rerun::new(replay, protocol)))
    }

    fn entry(
        &mut self,
        entry: Value,
        place: &str,
        replay: &mut Option<Rerun>,
    ) -> Result<(), String> {
        let (audit, _) = self.audit.as_mut().expect("the first line has been read");
        (audit.ledger.place, audit.ledger.log) = (place.into(), self.logs);
        if entry["type"] != "step" {
            return audit.take(entry);
        }
        let step: Step = typed(entry)?;
        match replay.as_mut().map(|replay| replay.step(&step, &mut audit.ledger)) {
            Some(is_same) => _ = replay.take_if(|_| !is_same),
            None => audit.ledger.skip("steps of another host, or after a difference from core"),
        }
        step.outputs.into_iter().try_for_each(|action| match action {
            Action::Evidence(entry) => audit.take(entry),
            _ => Ok(()),
        })
    }
}
