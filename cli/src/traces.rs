//! Saving counterexamples, and printing models and stories.

use std::path::{Path, PathBuf};

use miette::Result;
use quorate_harness::{Instance, Protocol, Story, Trace};
use sha2::{Digest, Sha256};

use crate::{
    files::TextFile,
    output::{Printer, command_line},
    saving::Saving,
};

pub const DEFAULT_FOLDER: &str = "quorate-out";
const LIMIT_MIB: u64 = 256;

/// A trace from a file, with its protocol and its story.
pub fn read(path: &Path) -> Result<(Trace, &'static dyn Protocol, Story)> {
    let file = TextFile::read(path, LIMIT_MIB)?;
    let mut trace: Trace = file.versioned_json("a trace", Trace::OF_THE_NETWORK)?;
    let protocol =
        quorate_harness::protocol(&trace.model.protocol).map_err(|error| file.error(error))?;
    trace.model = trace.model.validated(protocol).map_err(|error| file.error(error))?;
    protocol.about().property(&trace.property).map_err(|error| file.error(error))?;
    let story = protocol.replay(&trace).map_err(|error| file.error(error))?;
    Ok((trace, protocol, story))
}

fn text(trace: &Trace) -> String {
    serde_json::to_string_pretty(trace).expect("a trace is plain data") + "\n"
}

/// It holds a hash of the contents, so that one trace's files never replace another's.
pub fn name(trace: &Trace) -> String {
    let hash = const_hex::encode(&Sha256::digest(text(trace))[..4]);
    let Instance { protocol, stage, .. } = &trace.model;
    format!("{protocol}-{stage}-{}-{hash}", trace.property)
}

pub fn save(trace: &Trace, folder: &Path, saving: Saving) -> Result<PathBuf> {
    let path = folder.join(name(trace) + ".json");
    saving.write_unchanging(&path, &text(trace))?;
    Ok(path)
}

/// `spine core rounds (hardened)`.
pub fn heading(protocol: &dyn Protocol, instance: &Instance) -> String {
    let Instance { protocol: name, stage, scenario, .. } = instance;
    format!("{name} {stage} {scenario} ({})", instance.rules_label(protocol.about()))
}

/// A violation may have taken hours to find, so it is reported even if it cannot be saved.
pub fn save_or_warn(trace: &Trace, folder: &Path, saving: Saving) -> Option<String> {
    let saved = save(trace, folder, saving)
        .inspect_err(|error| eprintln!("The trace is not saved. {error}"));
    saved.ok().map(|path| path.display().to_string())
}

/// `nodes=4 byzantine=1 ...`, in the protocol's order.
pub fn settings_line(protocol: &dyn Protocol, instance: &Instance) -> String {
    let names = protocol.about().settings.iter().map(|setting| setting.name);
    let shown = names.filter_map(|name| Some(format!("{name}={}", instance.settings.get(name)?)));
    shown.collect::<Vec<_>>().join(" ")
}

/// With at most the last `most` steps.
pub fn story_lines(story: &Story, most: usize) -> Vec<String> {
    let (mut lines, left_out) =
        (vec![story.opening.clone()], story.steps.len().saturating_sub(most));
    if left_out > 0 {
        lines.push(format!("({left_out} earlier steps; `quorate replay` prints them all)"));
    }
    for (index, step) in story.steps.iter().enumerate().skip(left_out) {
        if story.loop_from == Some(index) {
            lines.push("Then, for ever:".into());
        }
        lines.push(format!("{:>3}. {step}", index + 1));
    }
    if story.loop_from == Some(story.steps.len()) {
        lines.push("Then nothing more has to happen.".into());
    }
    lines.extend(story.violation.clone());
    lines
}

pub fn print_story(printer: Printer, story: &Story, most: usize) {
    printer.line(format!("  {}", story_lines(story, most).join("\n  ")));
}

pub fn replay_hint(path: &str) -> String {
    format!("Replay it: {}", command_line(["quorate", "replay", path]))
}
