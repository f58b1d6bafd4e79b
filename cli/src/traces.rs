//! Saving counterexamples, and printing models and stories.

use std::path::{Path, PathBuf};

use miette::Result;
use quorate_harness::{Instance, Protocol, Story, Trace};
use sha2::{Digest, Sha256};

use crate::{
    files,
    output::{Printer, command_line},
};

pub const DEFAULT_FOLDER: &str = "quorate-out";

/// The file's name holds a hash of its contents, so it never replaces a different trace.
pub fn save(trace: &Trace, folder: &Path) -> Result<PathBuf> {
    let text = serde_json::to_string_pretty(trace).expect("a trace is plain data") + "\n";
    let hash = const_hex::encode(&Sha256::digest(&text)[..4]);
    let Instance { protocol, stage, .. } = &trace.model;
    let path = folder.join(format!("{protocol}-{stage}-{}-{hash}.json", trace.property));
    files::write(&path, text)?;
    Ok(path)
}

/// A violation may have taken hours to find, so it is reported even if it cannot be saved.
pub fn save_or_warn(trace: &Trace, folder: &Path) -> Option<String> {
    let saved =
        save(trace, folder).inspect_err(|error| eprintln!("The trace is not saved. {error}"));
    saved.ok().map(|path| path.display().to_string())
}

/// `nodes=4 byzantine=1 ...`, in the protocol's order.
pub fn settings_line(protocol: &dyn Protocol, instance: &Instance) -> String {
    let names = protocol.about().settings.iter().map(|setting| setting.name);
    let shown = names.filter_map(|name| Some(format!("{name}={}", instance.settings.get(name)?)));
    shown.collect::<Vec<_>>().join(" ")
}

/// Prints at most the last `most` steps.
pub fn print_story(printer: Printer, story: &Story, most: usize) {
    printer.line(format!("  {}", story.opening));
    let left_out = story.steps.len().saturating_sub(most);
    if left_out > 0 {
        printer.line(format!("  ({left_out} earlier steps; `quorate replay` prints them all)"));
    }
    for (index, step) in story.steps.iter().enumerate().skip(left_out) {
        if story.loop_from == Some(index) {
            printer.line("  Then, for ever:");
        }
        printer.line(format!("  {:>3}. {step}", index + 1));
    }
    if story.loop_from == Some(story.steps.len()) {
        printer.line("  Then nothing more has to happen.");
    }
    if let Some(violation) = &story.violation {
        printer.line(format!("  {violation}"));
    }
}

pub fn print_replay_hint(printer: Printer, path: Option<&str>) {
    if let Some(path) = path {
        printer.line(format!("  Replay it: {}", command_line(["quorate", "replay", path])));
    }
}
