//! The limits hold in work that never looks at them. Peak memory is read from the kernel.
#![cfg(unix)]

use std::process::Stdio;

use wait4::Wait4;

use crate::{Desk, pinned};

/// One step of this model lists every subset of 127 nodes.
const ONE_ENDLESS_STEP: &str = "check two-chain --level core --only kernels --set nodes=128";

#[track_caller]
fn stays_within(limit_mib: u64, desk: &Desk, command: &str, code: i32) {
    let mut command = desk.command(&format!("{command} --max-memory {limit_mib}"));
    let ended = command.stdout(Stdio::null()).spawn().unwrap().wait4().unwrap();
    assert_eq!(ended.status.code(), Some(code));
    assert!(ended.rusage.maxrss <= (limit_mib << 20) / 4 * 5, "{} bytes", ended.rusage.maxrss);
}

#[test]
fn a_search_with_huge_steps_stops_at_the_memory_limit() {
    let huge = "--set heights=100 --set cache_slots=100 --set nodes=7";
    let sessions = format!("check signature-session --level core --only mutual {huge}");
    for command in [&sessions, ONE_ENDLESS_STEP] {
        stays_within(200, &Desk::new(), command, 3);
    }
}

#[test]
fn a_search_with_huge_steps_stops_at_the_time_limit() {
    let flags = format!("{ONE_ENDLESS_STEP} --timeout 1s --json");
    let report = Desk::new().run(&flags).exits(3).json();
    assert_eq!(report["results"][0]["properties"][0]["reason"], "stopped at the time limit");
}

#[test]
fn vectors_are_made_within_the_limits_or_not_at_all() {
    let (desk, generate) = (Desk::new(), "vectors generate signature-session --out out");
    desk.run(&format!("{generate} --timeout 0 --random 2000")).exits(3).says("time limit");
    assert!(!desk.path("out").exists());
    let large = "--rules hardened --set heights=100 --set cache_slots=100";
    stays_within(100, &desk, &format!("{generate} {large}"), 3);
    stays_within(400, &desk, &format!("{generate} {large}"), 0);
}

#[test]
fn a_long_trace_gets_its_report_within_the_limit() {
    let desk = Desk::new();
    let mut long = pinned::json("traces/signature-session-simulation.json");
    let garbage = |index| serde_json::json!({"action": "Garbage", "node": index % 13, "from": 13});
    long["actions"].as_array_mut().unwrap().splice(..0, (0..50_000).map(garbage));
    let (desk, trace) = (desk.write("long.json", format!("{long:#}")), "long.json");
    assert!(desk.path(trace).metadata().unwrap().len() > 3_000_000);
    stays_within(200, desk, &format!("replay {trace} --out out"), 1);
    assert!(desk.path("out/replay.html").exists());
}
