//! What a check of logs found, as text, JSON and a section of the HTML report.

use std::collections::BTreeMap;

use quorate_audit::{AGREEMENT, Ledger, NAMED_STATE, NO_EQUIVOCATION};
use quorate_checker::{Row, Section};
use serde_json::{Value, json};

use super::find::{Skipped, Why};
use crate::output::{Exit, Printer, count};

pub struct Report {
    pub(super) protocol: Value,
    pub(super) logs: usize,
    pub(super) skipped: Vec<Skipped>,
    pub ledger: Ledger,
    pub(super) blind_spots: &'static [&'static str],
}

impl Skipped {
    fn may_be_a_log(&self) -> bool {
        matches!(self.why, Why::MayBeALog(_))
    }

    fn reason(&self) -> String {
        match &self.why {
            Why::NotALog => "not a log".into(),
            Why::CopyOf(original) => format!("it only repeats {}", original.display()),
            Why::GivenTwice => "it was given twice, and counts once".into(),
            Why::MayBeALog(reason) => reason.clone(),
        }
    }

    fn json(&self) -> Value {
        let path = self.path.to_string_lossy();
        json!({"path": path, "reason": self.reason(), "may_be_log": self.may_be_a_log()})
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
        let unread = self.skipped.iter().find(|file| file.may_be_a_log()).map(|file| {
            format!("{} may be a log, and was skipped: {}", file.path.display(), file.reason())
        });
        unread.or(self.ledger.doubt.clone()).or(gap.map(String::from))
    }

    /// The files of one folder that are not logs share a line, since each node has several.
    fn skipped_lines(&self) -> Vec<String> {
        let (mut lines, mut others) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for file in &self.skipped {
            match (&file.why, file.path.parent(), file.path.file_name()) {
                (Why::NotALog, Some(folder), Some(name)) => {
                    others.entry(folder).or_default().push(name.to_string_lossy());
                }
                _ => lines.push(format!("{}: {}", file.path.display(), file.reason())),
            }
        }
        lines.extend(others.iter().map(|(folder, names)| match &names[..] {
            [name] => format!("{}: not a log", folder.join(&**name).display()),
            _ => format!("{} in {}: not logs", names.join(", "), folder.display()),
        }));
        lines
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
        let skipped = self.skipped_lines().into_iter().map(|line| format!("Skipped: {line}"));
        let notes = [count(self.logs, "log")].into_iter().chain(reason).chain(skipped);
        Section {
            title: self.protocol.as_str().unwrap_or_default().into(),
            verdict: verdict.into(),
            notes: notes.chain(unchecked.map(|what| format!("Not checked: {what}"))).collect(),
            rows: rows.collect(),
        }
    }

    /// Prints it. `doubt` makes a report without a violation incomplete.
    pub fn print(&self, printer: Printer, doubt: Option<String>, mut document: Value) -> Exit {
        let Self { protocol, logs, skipped, ledger, blind_spots } = self;
        printer.line(format!(
            "{}, from {}",
            protocol.as_str().unwrap_or_default(),
            count(*logs, "log")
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
        if !skipped.is_empty() {
            printer.line("  Skipped:");
        }
        self.skipped_lines().iter().for_each(|line| printer.line(format!("    {line}")));
        let (exit, verdict, reason) = self.verdict(doubt);
        let because = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        printer.line(format!("{}{because}", verdict.replace('-', " ")));
        let unchecked: Vec<_> =
            unchecked.iter().map(|(what, number)| json!({"what": what, "count": number})).collect();
        for (key, value) in [
            ("verdict", json!(verdict)),
            ("reason", json!(reason)),
            ("protocol", protocol.clone()),
            ("logs", json!(logs)),
            ("skipped", skipped.iter().map(Skipped::json).collect()),
            ("properties", json!(properties)),
            ("unchecked", json!(unchecked)),
        ] {
            document[key] = value;
        }
        printer.document(document);
        exit
    }
}
