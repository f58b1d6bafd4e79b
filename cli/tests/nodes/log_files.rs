//! Which files `quorate replay` reads as logs, which it skips, and what it says of those.

use std::{
    fs,
    io::Write,
    os::unix::fs::symlink,
    process::{Command, Stdio},
};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::{
    Desk, QUORATE, Ran, items,
    logs::{first, foreign, spoil, stored, text},
    property,
};

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A folder with one log that passes.
fn clean() -> Desk {
    let desk = Desk::new();
    desk.write("a.jsonl", text(&foreign("two-chain")));
    desk
}

/// The log of a node that took another block as final than the clean log's.
fn forked() -> String {
    let lines = foreign("two-chain");
    let mut block = lines[first(&lines, "final")]["block"].clone();
    spoil(&mut block);
    text(&[lines[0].clone(), json!({"type": "final", "block": block})])
}

/// A log whose one final block has no proof, so that only a second log can make it pass.
fn lone_witness() -> Vec<Value> {
    let mut lines = foreign("signature-session");
    lines.truncate(first(&lines, "final") + 1);
    lines.last_mut().unwrap()["proof"].take();
    lines
}

#[test]
fn a_fork_is_found_in_a_gzipped_log() {
    let log = forked();
    let (head, tail) = log.split_at(log.len() - 9);
    for (name, bytes) in [
        ("b.jsonl.gz", gzip(&log)),
        ("b.jsonl.1.gz", gzip(format!("\u{feff}\n{log}"))),
        ("b.log-20270101.GZ", [gzip(head), gzip(tail)].concat()),
        ("joined", [gzip(text(&foreign("two-chain"))), gzip(&log)].concat()),
        ("unpacked-by-a-browser.jsonl.gz", log.clone().into()),
    ] {
        let desk = clean();
        desk.write(name, bytes);
        for paths in [".".into(), format!("a.jsonl {name}")] {
            let report = desk.run(&format!("replay --json {paths}")).exits(1).json();
            assert_eq!(report["logs"], 2, "{name}");
            assert!(property(&report, "agreement")["message"].as_str().unwrap().contains(name));
        }
    }
    let (desk, own) = (Desk::new(), text(&stored("spine")));
    desk.write("plain.jsonl", &own).write("old.gz", gzip(&own));
    assert_eq!(desk.run("replay old.gz").exits(0).stdout, desk.run("replay plain.jsonl").stdout);
}

#[test]
fn a_truncated_or_damaged_gzip_does_not_pass() {
    let whole = gzip(text(&foreign("two-chain")));
    let mut false_checksum = whole.clone();
    false_checksum[whole.len() - 6] ^= 1;
    let cuts = [0, 1, 5, 30, whole.len() / 2, whole.len() - 8, whole.len() - 1];
    for bytes in cuts.map(|length| &whole[..length]).into_iter().chain([&false_checksum[..]]) {
        let desk = clean();
        desk.write("b.jsonl.gz", bytes);
        desk.run("replay .").exits(2).says("b.jsonl.gz: the gzip is truncated");
        desk.run("replay b.jsonl.gz").exits(2).says("the gzip is truncated");
    }
    clean().write("old.gz", &whole[..30]).run("replay .").exits(3).says("old.gz may be a log");
}

#[test]
fn a_skipped_file_that_may_be_a_log_spoils_the_pass() {
    let log = forked();
    let tar = [&[0; 257][..], b"ustar", &[0; 250], log.as_bytes()].concat();
    for (name, bytes, reason) in [
        ("b.jsonl.zst", b"\x28\xb5\x2f\xfd\x04".to_vec(), "zstd"),
        ("b.jsonl.1", b"\xfd7zXZ\0".into(), "xz"),
        ("b.bz2", b"BZh91AY".into(), "bzip2"),
        ("b.zip", b"PK\x03\x04".into(), "zip"),
        ("b.tar.gz", gzip(tar), "tar"),
        ("b.jsonl.br", b"\x1b\x03".into(), "br"),
        ("b.jsonl.gz.gz", gzip(gzip(&log)), "second gzip"),
        ("b.jsonl.gpg", b"\x85\x02\x00".into(), "looks like a log"),
        ("b.log.1", log.split_once('\n').unwrap().1.into(), "looks like a log"),
        (".b.jsonl", log.clone().into(), "hidden"),
    ] {
        let desk = clean();
        let report = desk.write(name, bytes).run("replay . --json").exits(3).json();
        let [skipped] = items(&report["skipped"]) else { panic!("{report:#}") };
        assert_eq!(skipped["path"], format!("./{name}"));
        assert_eq!(skipped["may_be_log"], true);
        assert!(skipped["reason"].as_str().unwrap().contains(reason), "{skipped}");
        desk.write("c.jsonl", &log).run("replay .").exits(1).says(name);
    }
    let report = clean().write(".b.jsonl", log).run("replay . .b.jsonl --json").exits(1).json();
    assert!(items(&report["skipped"]).iter().all(|file| file["may_be_log"] == false));
    let desk = Desk::new();
    desk.write("b.xz", b"\xfd7zXZ\0").run("replay b.xz").exits(2).says("packed with xz");
    desk.run("replay .").exits(2).says("b.xz is skipped");
}

#[test]
fn files_that_are_no_logs_are_only_named() {
    let desk = clean();
    let others = [
        ("node.toml", b"[network]\nprotocol = \"spine\"\n".to_vec()),
        ("node.redb", b"redb\x1a\x0a\xa9\0\0".into()),
        ("stderr.txt.gz", gzip("listening\n")),
        ("a.jsonl.sha256", b"e3b0c442  a.jsonl\n".into()),
        ("._a.jsonl", b"\x00\x05\x16\x07\x00\x02".into()),
    ];
    others.iter().for_each(|(name, bytes)| _ = desk.write(name, bytes));
    let (report, out) = (desk.run("replay . --json").exits(0).json(), Desk::new());
    assert_eq!(items(&report["skipped"]).len(), others.len());
    let printed = desk.run_with("replay . --out", &[out.path("")]).exits(0).stdout;
    let page = fs::read_to_string(out.path("replay.html")).unwrap();
    for (name, _) in others {
        assert!(printed.contains(name) && page.contains(name), "{name}");
    }
}

#[test]
fn a_log_that_is_given_twice_counts_once() {
    let (desk, lines) = (Desk::new(), lone_witness());
    let log = text(&lines);
    fs::create_dir(desk.path("in")).unwrap();
    desk.write("in/a.jsonl", &log).write("copy.jsonl", &log).write("a.jsonl.gz", gzip(&log));
    desk.write("respaced.jsonl", log.replace("\":", "\": ").replace('\n', "\r\n"));
    desk.write("earlier.jsonl", text(&lines[..lines.len() - 1])).write("joined", log.repeat(2));
    symlink("in/a.jsonl", desk.path("soft.jsonl")).unwrap();
    fs::hard_link(desk.path("in/a.jsonl"), desk.path("hard.jsonl")).unwrap();
    let findings = |ran: Ran| {
        let mut report = ran.exits(3).json();
        (report["skipped"].take(), report)
    };
    let (_, alone) = findings(desk.run("replay in --json"));
    assert_eq!(alone["reason"], "no final block is proven, or reported twice");
    for again in "in in/a.jsonl copy.jsonl a.jsonl.gz respaced.jsonl earlier.jsonl joined soft.jsonl hard.jsonl".split(' ') {
        for paths in [format!("in {again}"), format!("{again} in")] {
            let (skipped, report) = findings(desk.run(&format!("replay --json {paths}")));
            assert_eq!((items(&skipped).len(), &report), (1, &alone), "{paths}");
        }
    }

    let mut piped = desk.command("replay /dev/stdin in --json");
    let mut child = piped.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(log.as_bytes()).unwrap();
    assert_eq!(findings(child.wait_with_output().unwrap().into()).1, alone);

    // A log that reports its block again is no second witness either.
    let grown = [&lines[..], &lines[lines.len() - 1..]].concat();
    desk.write("grown.jsonl", text(&grown))
        .run("replay in grown.jsonl")
        .exits(3)
        .says("only repeats");
    let another_node = [lines[0].clone(), lines[lines.len() - 1].clone()];
    desk.write("b.jsonl", text(&another_node)).run("replay in b.jsonl").exits(0).says("2 logs");
}

#[test]
fn a_gzip_bomb_is_refused_within_a_memory_limit() {
    let first_line = gzip(text(&foreign("two-chain")[..1]) + "[");
    for (filling, mib, fault) in [("aa", 1024, "too long"), ("0,", 200, "too many values")] {
        let desk = Desk::new();
        desk.write(
            "a.gz",
            [first_line.clone(), gzip(filling.repeat(1 << 19)).repeat(mib)].concat(),
        );
        let mut limited = Command::new("prlimit");
        limited.args(["--data=800000000", QUORATE, "replay"]).arg(desk.path("a.gz"));
        Ran::from(limited.output().unwrap()).exits(2).says(fault);
    }
}

#[test]
fn a_log_inside_another_programs_json_gives_no_pass() {
    let wrapped = |line| format!("{}\n", json!({"log": line, "stream": "stdout"}));
    let desk = clean();
    desk.write("c-json.log", forked().lines().map(wrapped).collect::<String>());
    desk.run("replay .").exits(3).says("c-json.log");
}

#[test]
fn what_only_resembles_a_log_is_named_and_not_counted() {
    let (desk, pinned) = (clean(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/v1"));
    desk.write("config.json", r#"{"name":"x","network":"test"}"#).write("rotated.jsonl", "");
    for file in ["vectors/spine.json.gz", "nodes/two-chain/node-0/node.redb.gz"] {
        let name = file.rsplit('/').next().unwrap();
        desk.write(name, fs::read(format!("{pinned}/{file}")).unwrap());
    }
    let report = desk.run("replay . --json").exits(0).json();
    assert_eq!((&report["logs"], items(&report["skipped"]).len()), (&json!(1), 3));
}
