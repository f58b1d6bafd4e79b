//! Searches, run from the command line as a user would.

use std::{
    fs,
    io::read_to_string,
    process::{Command, Stdio},
};

use serde_json::Value;
use wait4::Wait4;

use crate::{best_of, report};

/// For each protocol: the settings of a large abstract model, and the scenario of real machines.
const MODELS: [(&str, &str, &str); 3] = [
    ("two-chain", "--only small --set nodes=5 --set rounds=5", "kernels"),
    ("signature-session", "--only exchange --set restarts=1", "window"),
    (
        "spine",
        "--only recovery --set heals=false --set nodes=5 --set byzantine=1 --set rounds=3",
        "rounds",
    ),
];
const THREADED: [&str; 3] = [
    "two-chain --level spec --only small --set rounds=9",
    "spine --level spec --only safety",
    "signature-session --level core --only prune --property refinement",
];
const LARGE: &str = "two-chain --level spec --only small --set rounds=10 --max-states 10000000";

struct Finished {
    printed: String,
    cpu_seconds: f64,
    peak_bytes: u64,
}

fn finish(command: &mut Command) -> Finished {
    let mut child = command.stdout(Stdio::piped()).spawn().expect("the program starts");
    let printed =
        read_to_string(child.stdout.take().expect("it is piped")).expect("it prints text");
    let used = child.wait4().expect("the program ends").rusage;
    Finished {
        printed,
        cpu_seconds: (used.utime + used.stime).as_secs_f64(),
        peak_bytes: used.maxrss,
    }
}

fn quorate(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_quorate"));
    command.args(words.split(' '));
    command
}

struct Search {
    states: u64,
    transitions: u64,
    process: Finished,
}

fn search(flags: &str, threads: u8, verdict: &str) -> Search {
    let process = finish(&mut quorate(&format!("check --json --threads {threads} {flags}")));
    let document: Value = serde_json::from_str(&process.printed).expect("it prints JSON");
    assert_eq!(document["verdict"], verdict, "{flags}: {document}");
    let figure = |name: &str| document["results"][0][name].as_u64().expect("the result has it");
    Search { states: figure("states"), transitions: figure("transitions"), process }
}

fn tlc(flags: &str) -> Search {
    let jar = std::env::var_os("TLA2TOOLS_JAR").expect("TLA2TOOLS_JAR names TLC's jar");
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    finish(quorate(&format!("tla export {flags} --out")).arg(folder.path()));
    // Newer versions look up a statistics host unless the home folder says not to.
    fs::create_dir(folder.path().join(".tlaplus")).expect("the folder is new");
    fs::write(folder.path().join(".tlaplus/esc.txt"), "NO_STATISTICS\n")
        .expect("the folder is new");
    let mut java = Command::new("java");
    java.current_dir(&folder).args([
        "-Duser.home=.",
        "-Duser.language=en",
        "-XX:+UseParallelGC",
        "-cp",
    ]);
    let jar = std::path::absolute(jar).expect("the path is not empty");
    let process = finish(java.arg(jar).args(["tlc2.TLC", "-workers", "1", "MC"]));
    assert!(process.printed.contains("No error has been found"), "{}", process.printed);
    let summary = process.printed.lines().rfind(|line| line.contains("distinct states found"));
    let mut figures = summary.unwrap_or_default().split(' ').filter_map(|word| word.parse().ok());
    let mut next = || figures.next().expect("TLC counts its states");
    Search { transitions: next(), states: next(), process }
}

impl Search {
    fn rate(&self) -> f64 {
        self.transitions as f64 / self.process.cpu_seconds
    }
}

pub fn beside_tlc() {
    for (protocol, settings, scenario) in MODELS {
        let flags = format!("{protocol} {settings} --property agreement");
        let (own, peer) =
            (search(&format!("{flags} --level spec --no-symmetry"), 1, "holds"), tlc(&flags));
        assert_eq!(own.states, peer.states, "{protocol}: the two must explore the same states");
        let (ours, theirs) = (own.process.cpu_seconds, peer.process.cpu_seconds);
        report(
            &format!("{protocol} spec, {} states in both", own.states),
            format!("{ours:.2} CPU s, TLC {theirs:.1}: {:.0} times less", theirs / ours),
            "20 times, at 500,000 states or more",
            theirs >= 20.0 * ours && own.states >= 500_000,
        );
        let flags = format!("{protocol} --level core --only {scenario} --property refinement");
        let (ours, theirs) = (search(&flags, 1, "holds").rate(), peer.rate());
        report(
            &format!("{protocol} core {scenario}"),
            format!(
                "{ours:.0} transitions a CPU second, TLC {theirs:.0} on the spec: {:.1} times",
                ours / theirs
            ),
            "at least as many",
            ours >= theirs,
        );
    }
}

pub fn memory() {
    let Search { states, process, .. } = search(LARGE, 1, "incomplete");
    let each = process.peak_bytes as f64 / states as f64;
    let figures = format!("{each:.1} bytes a state, at the peak of the whole process");
    report(&format!("memory at {states} states"), figures, "at most 32", each <= 32.0);
}

pub fn threads() {
    for flags in THREADED {
        let run = |threads| move || drop(search(flags, threads, "holds"));
        let [one, two] = best_of(5, [&mut run(1), &mut run(2)]);
        let figures =
            format!("{one:.2} s on one thread, {two:.2} on two: {:.2} times faster", one / two);
        report(flags, figures, "1.6 times", one >= 1.6 * two);
    }
}
