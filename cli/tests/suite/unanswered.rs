//! No command passes on a question that it did not answer.

use quorate_harness::PROTOCOLS;
use serde_json::{Value, json};

use crate::{Desk, items};

fn verdict_of<'a>(report: &'a Value, property: &str) -> &'a Value {
    let properties = items(&report["results"][0]["properties"]).iter();
    &properties.into_iter().find(|one| one["name"] == property).unwrap()["verdict"]
}

#[test]
fn a_property_that_a_left_out_scenario_has_gets_no_pass() {
    let (desk, small) = (Desk::new(), "--set heights=1 --set rounds=1");
    let stalling = format!("check spine --set nodes=11 --switch locking=off {small}");
    let report = desk.run(&format!("{stalling} --json")).exits(3).says("`--only recovery`").json();
    assert_eq!(report["verdict"], "incomplete");
    assert_eq!(report["no_verdict"], json!(["progress", "refinement"]));
    desk.run(&format!("{stalling} --level spec")).exits(3).says("no verdict on progress");
    // The spec level answers for real machines, unless it does not read what was named.
    let agreement = format!("check spine --property agreement --set nodes=11 {small}");
    desk.run(&agreement).exits(0).says("not searched: ");
    desk.run(&format!("{agreement} --set restarts=1")).exits(3).says("no verdict on agreement");
    let leaking = "check signature-session --only cancel --property bounded_memory --set nodes=5";
    desk.run(&format!("{leaking} --rules deployed")).exits(3).says("no search read: ");
    desk.run(&format!("{leaking} --rules deployed --level core")).exits(1);
    // One scenario of a level does not answer for the others.
    let flags = "check height-sync --property refinement --set nodes=6 --set moves=1 --json";
    let report = desk.run(flags).exits(3).json();
    assert!(!items(&report["results"]).is_empty() && report["no_verdict"] == json!(["refinement"]));
}

#[test]
fn a_name_that_nothing_reads_is_refused_with_where_it_is_read() {
    for (command, reader) in [
        ("check spine --level spec --only safety --set replaced_key=true", "spine core rounds"),
        ("check two-chain --level spec --set restarts=3", "two-chain core kernels"),
        ("check timeouts --level spec --only byzantine --switch fetch_blocks=off", "timeouts core"),
        ("check two-chain --only kernels --switch one_proposal=off", "two-chain core twins"),
        ("check spine --property progress --set heights=2", "spine spec safety"),
        ("check commit-reveal --only rotation --set restarts=2", "commit-reveal spec draw"),
        ("check fast-sync --level core --set atomic=false", "fast-sync spec join"),
        ("simulate commit-reveal --switch coprime_shift=off", "commit-reveal core rotation"),
        ("explore two-chain --set restarts=1", "two-chain core kernels"),
        ("tla export spine --out out --switch header_identity=off", "spine core rounds"),
        ("vectors generate fast-sync --out out --set chunks=5", "fast-sync spec join"),
        ("vectors generate timeouts --out out --random 0 --set nodes=5", "timeouts spec"),
        ("vectors generate fast-sync --out out --only join", "no scenario"),
        ("vectors generate spine --out out --random 5", "no random cases"),
    ] {
        let desk = Desk::new();
        assert_eq!(desk.run(command).exits(2).says(reader).stdout, "");
        assert!(!desk.path("out").exists());
    }
    let desk = Desk::new();
    desk.write("mine.toml", "protocol = 'two-chain'\nrestarts = 3\n");
    desk.run("check --level spec --scenario mine.toml").exits(2).says("mine.toml:2:1");
}

#[test]
fn the_output_says_which_searches_read_a_name() {
    let flags = "check commit-reveal --level spec --set restarts=0";
    let readers = ["commit-reveal spec draw", "commit-reveal spec nonces"];
    let line = format!("`restarts` is read only by {}", readers.join(", "));
    Desk::new().run(flags).exits(0).says(&line).says("not read here: restarts");
    let report = Desk::new().run(&format!("{flags} --json")).exits(0).json();
    assert_eq!(report["read_by"], json!({"restarts": readers}));
    assert_eq!(report["results"][2]["unread"], json!(["restarts"]));
}

#[test]
fn every_refusal_comes_before_any_search() {
    let ran = Desk::new().run("check timeouts --set nodes=21 --set byzantine=6");
    assert_eq!(ran.exits(2).says("timeouts spec crashed: ").stdout, "");
}

#[test]
fn a_hint_names_only_what_would_work() {
    let ran = Desk::new().run("check two-chain --only twins --set nodes=13").exits(3);
    assert!(!ran.says("quorate simulate").stdout.contains("--level core"));
    let crowded = "check signature-session --level spec --property agreement --set nodes=128";
    let ran = Desk::new().run(&format!("{crowded} --set byzantine=42 --no-symmetry")).exits(2);
    assert!(!ran.says("without `--no-symmetry`").stderr.contains("--property"));
}

#[test]
fn no_peer_is_blamed_where_none_lies() {
    let flags = "check fast-sync --only join --level spec --set nodes=1 --set byzantine=0 --json";
    let report =
        Desk::new().run(flags).exits(3).says("never reached: a snapshot is adopted").json();
    assert_eq!(verdict_of(&report, "no_needless_replay"), "not-applicable");
}

#[test]
fn a_simulation_lists_what_it_judged() {
    for about in PROTOCOLS.iter().map(|protocol| protocol.about()) {
        let report = Desk::new().run(&format!("simulate {} --runs 2 --json", about.name));
        let report = report.exits(0).json();
        let properties = items(&report["results"][0]["properties"]);
        for one in properties {
            assert!(one["verdict"] == "no-violation" || one["reason"].is_string(), "{one}");
        }
        assert_eq!(verdict_of(&report, "refinement"), "no-violation");
    }
}

#[test]
fn a_simulation_does_not_pass_what_it_could_not_fail() {
    let desk = Desk::new();
    let outnumbered = "simulate spine --switch locking=off --set byzantine=4 --runs 2";
    let report = desk.run(&format!("{outnumbered} --json")).exits(3).json();
    assert_eq!(verdict_of(&report, "progress"), "incomplete");
    desk.run("simulate spine --property progress --runs 1").exits(0);
    desk.run("simulate two-chain --property accountability").exits(3).says("nothing was checked");
    desk.run("simulate height-sync --only forging --property alignment").exits(3);
    let stalled = "simulate timeouts --set nodes=4 --set byzantine=2 --set rounds=40";
    desk.run(stalled).exits(3).says("too few nodes are honest");
    desk.run(&format!("{stalled} --property refinement")).exits(0);
    let brief = "simulate timeouts --set nodes=4 --set rounds=0 --runs 1";
    desk.run(brief).exits(3).says("never reached: a node restarts");
}
