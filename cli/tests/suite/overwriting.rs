//! A command replaces only its own unedited output.

use std::fs;

use crate::{Desk, QUORATE};

const FORK: &str = "check two-chain --level spec --only small --rules documented --set rounds=4";

fn read(desk: &Desk, name: &str) -> String {
    fs::read_to_string(desk.path(name)).unwrap()
}

/// `again` replaces what `first` wrote, and after an edit it does so only with `--force`.
#[track_caller]
fn keeps_edits(first: &str, again: &str, file: &str, code: i32) {
    let desk = Desk::new();
    let run = |command: &str| desk.run(&command.replace("ADAPTER", &format!("{QUORATE} adapter")));
    run(first).exits(code);
    run(again).exits(code);
    let own = read(&desk, file);
    for edited in [format!("{own}\n"), format!(" {own}")] {
        desk.write(file, &edited);
        assert_eq!(run(first).exits(2).says("--force").stdout, "");
        assert_eq!(read(&desk, file), edited);
    }
    run(&first.replacen(" --", " --force --", 1)).exits(code);
    assert!(!read(&desk, file).starts_with(' '));
}

#[test]
fn an_edited_export_is_kept() {
    let export = "tla export spine --out out";
    for file in ["out/MC.cfg", "out/MC.tla", "out/Spine.tla"] {
        keeps_edits(export, &format!("{export} --set nodes=7"), file, 0);
    }
    let desk = Desk::new();
    desk.write("Spine.tla", "mine").run("tla export spine --out .").exits(2);
    assert!(!desk.path("MC.tla").exists());
}

#[test]
fn an_edited_report_is_kept() {
    let check = "check commit-reveal --level spec --out out --junit j.xml";
    for file in ["out/report.html", "j.xml"] {
        keeps_edits(check, &format!("{check} --only draw"), file, 0);
    }
    let findings = "findings fast-sync --out out";
    keeps_edits(findings, findings, "out/findings.html", 0);
    let simulate = "simulate fast-sync --junit j.xml";
    keeps_edits(simulate, simulate, "j.xml", 0);
    let conform = "conform --protocol fast-sync --junit j.xml -- ADAPTER";
    keeps_edits(conform, conform, "j.xml", 0);
}

#[test]
fn a_key_or_another_commands_report_is_kept() {
    let desk = Desk::new();
    desk.run("keygen node.key").exits(0);
    let key = read(&desk, "node.key");
    desk.run_with("conform --junit node.key --", &[QUORATE, "adapter"]).exits(2).says("--force");
    assert_eq!(read(&desk, "node.key"), key);
    desk.write("j.xml", "").run("simulate fast-sync --junit j.xml").exits(0);
    desk.run("check fast-sync --junit j.xml").exits(2);
}

#[test]
fn an_edited_trace_is_kept_and_the_violation_is_still_told() {
    let desk = Desk::new();
    let report = desk.run(&format!("{FORK} --json")).exits(1).json();
    let trace = report["results"][0]["properties"][0]["trace"].as_str().unwrap();
    desk.write(trace, "my notes").run(FORK).exits(1).says("The trace is not saved");
    assert_eq!(read(&desk, trace), "my notes");
}

#[test]
fn vectors_lose_no_edit_and_no_case() {
    let (generate, file) =
        ("vectors generate commit-reveal --out out", "out/commit-reveal/steps.json");
    keeps_edits(generate, &format!("{generate} --seed 1"), file, 0);
    let desk = Desk::new();
    desk.run(generate).exits(0);
    desk.run(&format!("{generate} --random 12")).exits(0);
    let before = ["out/commit-reveal/functions.json", file].map(|name| read(&desk, name));
    for fewer in ["--seed 1", "--random 12 --rules hardened"] {
        desk.run(&format!("{generate} {fewer}")).exits(2).says("that the new file lacks");
    }
    desk.run(&format!("{generate} --random 12 --set nodes=8")).exits(2).says("other settings");
    assert_eq!(["out/commit-reveal/functions.json", file].map(|name| read(&desk, name)), before);
    desk.write("out/.quorate-checksums", "my notes").run(generate).exits(2).says("checksums");
}

#[test]
fn a_place_that_cannot_be_written_is_refused_before_the_work() {
    for command in [
        "check fast-sync --junit folder/",
        "simulate fast-sync --junit file/j.xml",
        "simulate fast-sync --out file/out",
        "vectors generate --out file/out",
    ] {
        assert_eq!(Desk::new().write("file", "").run(command).exits(2).stdout, "");
    }
}

#[test]
fn the_repositorys_vectors_are_its_own_unedited_output() {
    let folder = crate::repository().join("conformance/vectors");
    let listed = fs::read_to_string(folder.join(".quorate-checksums")).unwrap();
    let files = walkdir::WalkDir::new(&folder).min_depth(2).sort_by_file_name().into_iter();
    let line = |file: walkdir::DirEntry| {
        let checksum = <sha2::Sha256 as sha2::Digest>::digest(fs::read(file.path()).unwrap());
        let name = file.path().strip_prefix(&folder).unwrap().display().to_string();
        format!("{}  {}\n", const_hex::encode(checksum), name.replace('\\', "/"))
    };
    assert_eq!(listed, files.map(|file| line(file.unwrap())).collect::<String>());
}
