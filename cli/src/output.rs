//! Standard output, errors and exit codes.

use std::{
    ffi::OsStr,
    fmt::Display,
    io::{ErrorKind, IsTerminal, Write},
};

use miette::{GraphicalReportHandler, GraphicalTheme, Report};
use quorate_checker::{Stop, Verdict};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Holds = 0,
    Violated = 1,
    BadInput = 2,
    Incomplete = 3,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Holds => Self::Holds,
            Verdict::Violated => Self::Violated,
            // Where nothing applied, nothing was checked.
            Verdict::Incomplete | Verdict::NotApplicable => Self::Incomplete,
        }
    }
}

/// Prints either lines for a person or one document for a program.
#[derive(Clone, Copy)]
pub struct Printer {
    pub json: bool,
}

impl Printer {
    pub fn line(self, line: impl Display) {
        if !self.json {
            print(line);
        }
    }

    pub fn document(self, document: impl Serialize) {
        if self.json {
            print(serde_json::to_string_pretty(&document).expect("reports are plain data"));
        }
    }

    /// For a command that a limit has left with nothing else to say.
    pub fn stopped(self, stop: Stop) -> Exit {
        self.line(format!("incomplete: {stop}"));
        self.document(serde_json::json!({"verdict": "incomplete", "reason": stop.to_string()}));
        Exit::Incomplete
    }

    /// A line that a program's user should see too.
    pub fn note(self, line: impl Display) {
        if self.json { eprintln!("{line}") } else { print(line) }
    }

    pub fn error(self, error: &Report) {
        self.document(serde_json::json!({"error": error.to_string()}));
        let plain = !std::io::stderr().is_terminal();
        let theme = if plain { GraphicalTheme::none() } else { GraphicalTheme::default() };
        let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
        let mut text = String::new();
        handler.render_report(&mut text, error.as_ref()).expect("a string takes any text");
        eprint!("{text}");
    }
}

fn print(line: impl Display) {
    // A reader that has seen enough is no failure, and the exit code still tells the verdict.
    if let Err(cause) = writeln!(std::io::stdout(), "{line}")
        && cause.kind() != ErrorKind::BrokenPipe
    {
        eprintln!("cannot write to standard output: {cause}");
        std::process::exit(Exit::BadInput as i32);
    }
}

/// For `map_err`: an error that is shown as its text.
pub fn plain(error: impl Display) -> Report {
    miette::miette!("{error}")
}

/// "1 run", "1,200 runs".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", indicatif::HumanCount(number), if number == 1 { "" } else { "s" })
}

/// A command that can be pasted into a shell, whatever its words hold.
pub fn command_line(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    let quote =
        |word: &OsStr| quoter.quote(&word.to_string_lossy()).unwrap_or_default().into_owned();
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}
