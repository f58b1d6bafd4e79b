use std::collections::BTreeSet;

use serde_json::json;

use crate::{Desk, items};

const RESTARTING: &str =
    "check signature-session --property agreement --set nodes=4 --set sessions=1 --set byzantine=0";

#[test]
fn the_default_check_holds_every_property_at_its_levels() {
    let desk = Desk::new();
    let report = desk.run("check --json").exits(0).json();
    assert_eq!(report["too_large"], json!([]));
    // Accountability needs more Byzantine nodes than any default has.
    let forked = desk
        .run("check two-chain --json --property accountability --set byzantine=2 --set rounds=2")
        .exits(0)
        .json();
    let mut held = BTreeSet::new();
    for result in items(&report["results"]).iter().chain(&items(&forked["results"])[..1]) {
        assert_eq!(result["verdict"], "holds");
        let holding =
            items(&result["properties"]).iter().filter(|property| property["verdict"] == "holds");
        held.extend(holding.map(|property| {
            format!("{} {} {}", result["protocol"], property["name"], result["level"])
        }));
    }
    let mut listed = BTreeSet::new();
    for protocol in items(&desk.run("list --json").exits(0).json()["protocols"]) {
        let about =
            desk.run_with("list --json", &[protocol["name"].as_str().unwrap()]).exits(0).json();
        for property in items(&about["properties"]) {
            let levels = property["levels"].as_array().unwrap().iter();
            listed.extend(
                levels.map(|level| format!("{} {} {level}", protocol["name"], property["name"])),
            );
        }
    }
    assert_eq!(held, listed);
}

#[test]
fn two_restarts_certify_two_candidates_and_the_trace_replays() {
    let desk = Desk::new();
    let forked = format!("{RESTARTING} --rules documented --set restarts=2");
    let told = desk
        .run(&forked)
        .exits(1)
        .says("restarts, and forgets what it signed")
        .says("two certified candidates");
    assert!(told.stdout.lines().count() <= 40, "{}", told.stdout);
    let report = desk.run(&format!("{forked} --json")).exits(1).json();
    for result in items(&report["results"]) {
        let found = &result["properties"][0];
        assert_eq!(items(&found["story"]["steps"]).len(), 8, "six signatures and two restarts");
        let replayed =
            desk.run_with("replay --json", &[found["trace"].as_str().unwrap()]).exits(1).json();
        assert_eq!(replayed["story"], found["story"]);
    }
    desk.run(&format!("{RESTARTING} --rules documented --set restarts=1")).exits(0);
    desk.run(&format!("{RESTARTING} --set restarts=2")).exits(0);
}

#[test]
fn a_limit_gives_incomplete() {
    for (limit, reason) in [
        ("--max-states 10", "limit of 10 states"),
        ("--timeout 0", "time limit"),
        ("--max-memory 1", "memory limit"),
    ] {
        let report = Desk::new().run(&format!("check --json {limit}")).exits(3).says(reason).json();
        let properties =
            items(&report["results"]).iter().flat_map(|result| items(&result["properties"]));
        let verdicts: BTreeSet<_> =
            properties.map(|property| property["verdict"].as_str().unwrap()).collect();
        assert_eq!(verdicts, ["incomplete", "not-applicable"].into());
    }
}

#[cfg(unix)]
#[test]
fn an_interrupt_gives_incomplete() {
    use std::{
        io::{BufRead, BufReader, Read},
        process::{Command, Stdio},
    };
    let desk = Desk::new();
    let mut check = desk
        .command("check signature-session --level core --set observers=3 --set cached=0")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdout = BufReader::new(check.stdout.take().unwrap());
    // Once the first scenario is reported, the handler is in place, and hours of work remain.
    let mut text = String::new();
    stdout.read_line(&mut text).unwrap();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", check.id())])
            .status()
            .unwrap()
            .success()
    );
    stdout.read_to_string(&mut text).unwrap();
    assert_eq!(check.wait().unwrap().code(), Some(3));
    assert!(text.contains("incomplete (interrupted)"), "{text}");
}

#[test]
fn a_check_of_nothing_does_not_pass() {
    let desk = Desk::new();
    desk.run("check signature-session --level spec --property agreement --set candidates=1")
        .exits(3)
        .says("nothing was checked");
    desk.run(
        "check signature-session --level spec --property agreement --set nodes=4 --set crashed=2",
    )
    .exits(3)
    .says("cannot reach the threshold");
    desk.run("check signature-session --property refinement --set nodes=40")
        .exits(3)
        .says("too large");
    desk.run("simulate signature-session --set nodes=4 --set crashed=2 --set heights=1")
        .exits(3)
        .says("no node ever completed");
}

#[test]
fn large_settings_run_the_spec_alone_and_say_so() {
    let ran = Desk::new()
        .run("check signature-session --property agreement --set nodes=13 --set byzantine=4 --json")
        .exits(0);
    let report = ran.says("quorate simulate").json();
    assert!(items(&report["results"]).iter().all(|result| result["level"] == "spec"));
    assert!(items(&report["too_large"]).iter().all(|skipped| skipped["level"] == "core"));
    let ran =
        Desk::new().run("check signature-session --only exchange --set nodes=8 --set byzantine=2");
    ran.exits(3)
        .says("no verdict on always_a_place, bounded_memory, prompt_completion, refinement");
}

#[test]
fn a_violation_is_told_even_if_its_trace_cannot_be_saved() {
    let ran = Desk::new()
        .write("quorate-out", "")
        .run("check --level spec --only exchange --set byzantine=2");
    ran.exits(1).says("The trace is not saved").says("two certified candidates");
}

#[test]
fn a_folder_that_cannot_be_made_is_refused_before_the_search() {
    for command in ["check", "findings"] {
        Desk::new()
            .write("file", "")
            .run(&format!("{command} --out file"))
            .exits(2)
            .says("file: cannot be a folder");
    }
}

#[test]
fn choosing_a_size_drops_only_the_scenarios_that_are_there_for_theirs() {
    let searched = |flags: &str| {
        let report = Desk::new().run(&format!("check {flags} --max-states 1 --json")).json();
        let names = |key: &str| {
            let all = report[key].as_array().unwrap().iter();
            all.map(|one| one["scenario"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
        };
        [names("results"), names("too_large"), report["no_verdict"].to_string()]
    };
    assert_eq!(
        searched("spine --set nodes=4 --set floor=3")[0],
        "safety recovery turns rounds restart replaced-key fallback forks pin"
    );
    assert_eq!(
        searched("timeouts --set nodes=4")[0],
        "byzantine crashed slow uneven byzantine crashed"
    );
    assert_eq!(searched("two-chain --level spec --set nodes=5")[0], "small");
    let [run, left_out, unjudged] = searched("spine --level spec --set nodes=11");
    assert_eq!((&*run, &*left_out), ("safety turns", "recovery"));
    assert!(unjudged.contains("progress"));
    let stalls = "check spine --level spec --switch locking=off --set nodes=4 --set floor=3";
    Desk::new().run(stalls).exits(1).says("progress is violated");
}

#[test]
fn a_smaller_simulation_has_no_more_byzantine_nodes_than_it_tolerates() {
    let flags = "simulate timeouts --set nodes=4 --set rounds=5 --set restarts=0 --runs 1";
    Desk::new().run(flags).exits(0).says("nodes=4 byzantine=1");
}

#[test]
fn a_simulated_stall_is_confirmed_by_running_it_again() {
    let desk = Desk::new();
    let report = desk
        .run("simulate signature-session --json --set nodes=7 --set heights=2 --set retries=false")
        .exits(1)
        .json();
    let path = report["results"][0]["properties"][0]["trace"].as_str().unwrap();
    desk.run_with("replay", &[path]).exits(1);
    let mut trace: serde_json::Value =
        serde_json::from_slice(&std::fs::read(desk.path(path)).unwrap()).unwrap();
    trace["model"]["settings"]["retries"] = true.into();
    desk.write("healthy.json", trace.to_string()).run("replay healthy.json").exits(3);
}

#[test]
fn every_finding_comes_out_as_listed() {
    let desk = Desk::new();
    let report = desk.run("findings --json --out traces").exits(0).json();
    let findings = items(&report["findings"]);
    let mends: BTreeSet<_> =
        findings.iter().filter_map(|finding| finding["mend"]["switch"].as_str()).collect();
    let abouts =
        ["signature-session", "two-chain", "height-sync", "commit-reveal", "spine", "fast-sync"]
            .map(|name| desk.run_with("list --json", &[name]).json());
    for switch in abouts.iter().flat_map(|about| items(&about["switches"])) {
        let earned = mends.contains(switch["name"].as_str().unwrap());
        let is_mend = switch["on_in"].as_array().unwrap().contains(&json!("hardened"));
        assert!(earned || !is_mend, "{switch}");
    }
    let traces = findings
        .iter()
        .flat_map(|finding| items(&finding["trials"]))
        .filter_map(|trial| trial["trace"].as_str());
    let replayed: Vec<_> = traces.map(|trace| desk.run_with("replay", &[trace]).exits(1)).collect();
    assert!(replayed.len() > 10);
    desk.run("findings --max-states 5").exits(3);
}

#[test]
fn one_seed_always_gives_the_same_run() {
    let run = |flags: &str| {
        let report = Desk::new()
            .run(&format!("simulate signature-session --json --set heights=2 {flags}"))
            .exits(0)
            .json();
        assert_eq!(report["verdict"], "no-violation");
        report["results"][0].clone()
    };
    let hundred = run("--set nodes=100 --runs 1 --seed 7");
    assert_eq!(hundred, run("--set nodes=100 --runs 1 --seed 7"));
    assert_ne!(hundred["digest"], run("--set nodes=100 --runs 1 --seed 8")["digest"]);

    assert_eq!(run("--runs 7 --threads 1"), run("--runs 7 --threads 3"));
    let steps = |shard| run(&format!("--runs 5 --shard {shard}"))["steps"].as_u64().unwrap();
    assert_eq!(steps("1/2") + steps("2/2"), steps("1/1"));
}

#[test]
fn the_example_scenarios_do_what_they_say() {
    let examples = std::fs::read_dir(crate::repository().join("scenarios")).unwrap();
    let checked = examples.map(|entry| {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let (before, after) = text.split_once("# Run: quorate ").unwrap();
        let command = after.lines().next().unwrap().rsplit_once(' ').unwrap().0;
        Desk::new().run_with(command, &[&path]).exits(i32::from(before.contains("violated")));
    });
    assert!(checked.count() >= 3);
}

#[test]
fn deep_adds_larger_searches_to_the_default_ones() {
    let scenarios = |flag| {
        let ran = Desk::new().run(&format!("check --max-states 1 --json {flag}"));
        items(&ran.exits(3).json()["results"])
            .iter()
            .map(|one| one["settings"].clone())
            .collect::<Vec<_>>()
    };
    let (usual, mut deep) = (scenarios(""), scenarios("--deep"));
    assert!(usual.iter().all(|settings| deep.contains(settings)));
    deep.retain(|settings| !usual.contains(settings));
    assert!(deep.iter().any(|settings| settings["nodes"] == 21 && settings["reshuffle"] == true));
}

#[test]
fn bash_completes_commands_and_protocols() {
    let desk = Desk::new();
    desk.write("script", desk.run("completions bash").exits(0).stdout);
    let complete = |words: &str| {
        let last = words.split(' ').count() - 1;
        let ask = format!(
            r#"source "$0"; COMP_WORDS=({words}); COMP_CWORD={last}
            _quorate quorate "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}""#
        );
        let mut bash = std::process::Command::new("bash");
        crate::Ran::from(bash.args(["-c", &ask]).arg(desk.path("script")).output().unwrap()).stdout
    };
    assert_eq!(complete("quorate expl"), "explore\n");
    assert_eq!(complete("quorate check two"), "two-chain\n");
    assert_eq!(complete("quorate tla export spine --rules hard"), "hardened\n");
}
