//! Reading nodes' logs, and reporting on them.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use miette::{Result, bail, miette};
use quorate_audit::{AGREEMENT, Audit, Ledger, NAMED_STATE, NO_EQUIVOCATION};
use quorate_checker::{Row, Section};
use quorate_shell::{
    Action, Start,
    log::{Replay, Step, VERSION},
    stand_ins,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::output::{Exit, Printer, count, plain};

/// Twice the longest frame in hex.
const LINE_LIMIT_MIB: u64 = 256;
const EXTENSIONS: [&str; 2] = ["jsonl", "ndjson"];
const SAME_AS_CORE: &str = "same_as_core";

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

/// By its name, or by its first line: a log may have been rotated to `node.jsonl.1`.
pub fn is_log(path: &Path) -> bool {
    let begins_as_one = || {
        let mut line = String::new();
        let file = DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path).ok()?);
        BufReader::new(file.take(1 << 20)).read_line(&mut line).ok()?;
        Some(line.starts_with('{') && line.contains("\"network\""))
    };
    path.extension()
        .is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
        || path.is_file() && begins_as_one() == Some(true)
}

#[derive(Default)]
struct Reading {
    /// With the protocol, rules and network that every log must have.
    audit: Option<(Audit, [Value; 3])>,
    cut_short: u64,
}

pub struct Report {
    protocol: Value,
    files: usize,
    ledger: Ledger,
    blind_spots: &'static [&'static str],
}

/// Checks these files, and the logs in these folders, as those of one network.
pub fn check(paths: &[PathBuf]) -> Result<Report> {
    let (mut reading, mut files) = (Reading::default(), 0);
    for path in paths {
        let before = files;
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(plain)?;
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            if !entry.file_type().is_dir()
                && (entry.depth() == 0 || is_log(entry.path()) && !is_hidden)
            {
                reading.file(entry.path())?;
                files += 1;
            }
        }
        if files == before {
            bail!("{}: the folder has no .jsonl file", path.display());
        }
    }
    let Some((mut audit, [protocol, ..])) = reading.audit else {
        bail!("{}: the log is empty, or ends within its first line", paths[0].display());
    };
    (0..reading.cut_short)
        .for_each(|_| audit.ledger.skip("files that are empty, or end within a line"));
    let (ledger, blind_spots) = audit.finish();
    Ok(Report { protocol, files, ledger, blind_spots })
}

fn typed<T: DeserializeOwned>(line: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(line).map_err(|cause| cause.to_string())
}

impl Reading {
    fn file(&mut self, path: &Path) -> Result<()> {
        let name = path.display();
        let unreadable = |cause| miette!("{name}: cannot be read: {cause}");
        let file = File::open(path).map_err(unreadable)?;
        let mut reader =
            BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(file));
        let (mut line, mut has_begun, mut is_torn, mut replay) = (Vec::new(), false, false, None);
        for number in 1_u64.. {
            line.clear();
            let length = (&mut reader)
                .take(LINE_LIMIT_MIB << 20)
                .read_until(b'\n', &mut line)
                .map_err(unreadable)?;
            let place = format!("{name}:{number}");
            if length == 0 {
                break;
            } else if length as u64 == LINE_LIMIT_MIB << 20 {
                bail!("{place}: the line is too long; the limit is {LINE_LIMIT_MIB} MiB");
            } else if line.trim_ascii().is_empty() {
                continue;
            }
            let taken = match serde_json::from_slice(&line) {
                // A node may be killed in the middle of a write.
                Err(cause) if cause.is_eof() && !line.ends_with(b"\n") => {
                    is_torn = true;
                    break;
                }
                Err(cause) => Err(format!("not one JSON value on one line: {cause}")),
                Ok(entry) if has_begun => self.entry(entry, &place, &mut replay),
                Ok(first) => self.begin(first).map(|own| (replay, has_begun) = (own, true)),
            };
            taken.map_err(|cause| miette!("{place}: {cause:.400}"))?;
        }
        self.cut_short += u64::from(is_torn || !has_begun);
        Ok(())
    }

    fn begin(&mut self, line: Value) -> Result<Option<Replay>, String> {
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
        let identity = [json!(protocol), json!(rules), network.clone()];
        let (audit, expected) = match &mut self.audit {
            Some(known) => known,
            none => {
                none.insert((Audit::new(&protocol, &rules, network.clone())?, identity.clone()))
            }
        };
        if *expected != identity {
            return Err("its protocol, rules or network are not those of the first log".into());
        }
        let Some(start) = node.filter(|_| stand_in) else {
            audit.ledger.skip("logs of other nodes or hosts, which are not run again on core");
            return Ok(None);
        };
        let replay = Replay::new(&start, stand_ins::boot).map_err(|cause| cause.to_string())?;
        if *replay.audit_network() != network || start.network.rules != rules {
            return Err("`network` and `rules` are not those of `node`".into());
        }
        Ok(Some(replay))
    }

    fn entry(
        &mut self,
        entry: Value,
        place: &str,
        replay: &mut Option<Replay>,
    ) -> Result<(), String> {
        let (audit, _) = self.audit.as_mut().expect("the first line has been read");
        audit.ledger.place = place.into();
        if entry["type"] != "step" {
            return audit.take(entry);
        }
        let step: Step = typed(entry)?;
        match replay.as_mut().map(|replay| replay.step(&step).err()) {
            Some(difference) => {
                replay.take_if(|_| difference.is_some());
                audit
                    .ledger
                    .judge(SAME_AS_CORE, difference.map(|how| format!("at {place}, {how}")));
            }
            None => audit.ledger.skip("steps of another host, or after a difference from core"),
        }
        step.outputs.into_iter().try_for_each(|action| match action {
            Action::Evidence(entry) => audit.take(entry),
            _ => Ok(()),
        })
    }
}

impl Report {
    /// Why the absence of a violation would mean little.
    pub fn doubt(&self) -> Option<String> {
        let lacks = |property| !self.ledger.properties.contains_key(property);
        let gap = if lacks(NO_EQUIVOCATION) {
            Some("nothing was signed")
        } else if lacks(AGREEMENT) {
            Some("no final block is proven, or reported twice")
        } else {
            (self.protocol == "fast-sync" && lacks(NAMED_STATE))
                .then_some("no snapshot was adopted")
        };
        self.ledger.doubt.clone().or(gap.map(String::from))
    }

    fn verdict(&self, doubt: Option<String>) -> (Exit, &'static str, Option<String>) {
        match doubt {
            _ if self.ledger.properties.values().any(|tally| tally.violations > 0) => {
                (Exit::Violated, "violated", None)
            }
            Some(doubt) => (Exit::Incomplete, "incomplete", Some(doubt)),
            None => (Exit::Holds, "no-violation", None),
        }
    }

    /// For the HTML report. Logs have verdicts, and no trace.
    pub fn section(&self) -> Section {
        let rows = self.ledger.properties.iter().map(|(name, tally)| Row {
            name: name.to_string(),
            verdict: if tally.violations > 0 { "violated" } else { "no-violation" }.into(),
            note: tally.message.clone().unwrap_or_else(|| count(tally.cases, "case")),
            counterexample: None,
        });
        let (_, verdict, reason) = self.verdict(self.doubt());
        let unchecked = self.ledger.unchecked.keys().chain(self.blind_spots);
        let notes = [count(self.files, "log")].into_iter().chain(reason);
        Section {
            title: self.protocol.as_str().unwrap_or_default().into(),
            verdict: verdict.into(),
            notes: notes.chain(unchecked.map(|what| format!("Not checked: {what}"))).collect(),
            rows: rows.collect(),
        }
    }

    /// Prints it. `doubt` makes a report without a violation incomplete.
    pub fn print(&self, printer: Printer, doubt: Option<String>, mut document: Value) -> Exit {
        let Self { protocol, files, ledger, blind_spots } = self;
        printer.line(format!(
            "{}, from {}",
            protocol.as_str().unwrap_or_default(),
            count(*files, "log")
        ));
        let mut properties = Vec::new();
        for (name, tally) in &ledger.properties {
            let cases = count(tally.cases, "case");
            printer.line(match &tally.message {
                Some(message) => {
                    format!("  {name:<16} violated in {} of {cases}: {message}", tally.violations)
                }
                None => format!("  {name:<16} no violation in {cases}"),
            });
            let mut property = json!(tally);
            property["name"] = json!(name);
            property["verdict"] =
                json!(if tally.violations > 0 { "violated" } else { "no-violation" });
            properties.push(property);
        }
        let counted = ledger.unchecked.iter().map(|(what, number)| (*what, Some(*number)));
        let unchecked: BTreeMap<_, _> =
            counted.chain(blind_spots.iter().map(|what| (*what, None))).collect();
        printer.line("  Not checked:");
        for (what, number) in &unchecked {
            printer.line(format!(
                "    {what}{}",
                number.map(|number| format!(": {number}")).unwrap_or_default()
            ));
        }
        let (exit, verdict, reason) = self.verdict(doubt);
        let because = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        printer.line(format!("{}{because}", verdict.replace('-', " ")));
        let unchecked: Vec<_> =
            unchecked.iter().map(|(what, number)| json!({"what": what, "count": number})).collect();
        for (key, value) in [
            ("verdict", json!(verdict)),
            ("reason", json!(reason)),
            ("protocol", protocol.clone()),
            ("logs", json!(files)),
            ("properties", json!(properties)),
            ("unchecked", json!(unchecked)),
        ] {
            document[key] = value;
        }
        printer.document(document);
        exit
    }
}
