//! What can be made of a counterexample: ITF, vectors, and Explorer's view. `tests/browser` has
//! the page itself.

use std::{
    fs,
    io::{BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::Stdio,
};

use serde::Deserialize;
use serde_json::Value;

use crate::{Desk, QUORATE, items};

/// A quick violation in each model that has nodes to make vectors of.
const WITH_VECTORS: [&str; 14] = [
    "check signature-session --level spec --only restart --rules documented --property agreement --set restarts=2",
    "check signature-session --level core --only restart --rules documented --property single_candidate",
    "check timeouts --level core --only crashed --rules documented --property finality_in_time",
    "simulate two-chain --set nodes=4 --set byzantine=2 --set rounds=40 --set restarts=0 --property agreement --runs 30",
    "check height-sync --level spec --only forgery --rules deployed --property real_quorum",
    "check height-sync --level core --only forgery --rules deployed --property real_quorum",
    "check commit-reveal --level spec --only draw --rules documented --property no_choice",
    "check commit-reveal --level core --only draw --rules documented --property no_choice",
    "check commit-reveal --level spec --only rotation --rules documented --property honest_share",
    "check spine --level core --only fallback --rules documented --property agreement",
    "check fast-sync --level spec --only forged --rules documented --property true_state",
    "check fast-sync --level core --only forged --rules documented --property true_state",
    "check signature-session --level core --only restart --rules documented --property agreement",
    "check signature-session --level spec --only overlap --set nodes=5 --property agreement",
];
const WITHOUT: [&str; 6] = [
    "check spine --only pin --rules documented --property keeps_pin",
    "check fast-sync --only archive --rules documented --property true_history",
    "check two-chain --level spec --only small --rules documented --property agreement",
    "check two-chain --level core --only kernels --set byzantine=2 --set rounds=2 --property agreement",
    "check timeouts --level spec --only crashed --rules documented --property finality_advances",
    "check spine --level spec --only safety --rules documented --property agreement",
];

fn trace_of(desk: &Desk, command: &str) -> String {
    let document = desk.run(&format!("{command} --json")).exits(1).json();
    document["results"][0]["properties"][0]["trace"].as_str().unwrap().into()
}

#[test]
fn every_models_trace_exports_as_itf() {
    #[derive(Deserialize)]
    struct State {
        #[serde(rename = "mbt::actionTaken")]
        action: String,
        #[serde(rename = "mbt::nondetPicks")]
        picks: Picks,
    }
    #[derive(Deserialize)]
    struct Picks {
        step: u64,
    }
    for command in WITH_VECTORS.iter().chain(&WITHOUT) {
        let desk = Desk::new();
        let trace = trace_of(&desk, command);
        let story = &desk.run(&format!("replay {trace} --out out --json")).exits(1).json()["story"];
        let itf = trace.replace("quorate-out", "out/itf").replace(".json", ".itf.json");
        let text = fs::read_to_string(desk.path(&itf)).unwrap();
        let itf: itf::Trace<State> = itf::trace_from_str(&text).unwrap();
        let actions: Vec<_> =
            itf.states.iter().skip(1).map(|state| state.value.action.as_str()).collect();
        assert_eq!(actions, items(&story["steps"]), "{command}");
        assert_eq!(itf.loop_index, story["loop_from"].as_u64(), "{command}");
        assert!(itf.states.iter().zip(0..).all(|(state, step)| state.value.picks.step == step));
        assert!(itf.vars.iter().all(|name| itf.meta.var_types.contains_key(name)), "{command}");

        let raw: Value = serde_json::from_str(&text).unwrap();
        let mut states: Vec<_> =
            items(&raw["states"]).iter().map(|state| state.as_object().unwrap().clone()).collect();
        for state in &mut states {
            assert!(itf.vars.iter().all(|name| state.contains_key(name)), "{command}");
            assert_eq!(state.len(), itf.vars.len() + 1, "{command}");
            state.retain(|name, _| name != "#meta" && !name.starts_with("mbt::"));
        }
        assert!(states.iter().any(|state| *state != states[0]), "{command}");
        if let Some(from) = itf.loop_index {
            assert_eq!(states.get(from as usize), states.last(), "{command}");
        }
    }
}

#[test]
fn a_trace_becomes_vectors_that_the_reference_passes() {
    for command in WITH_VECTORS {
        let desk = Desk::new();
        let trace = trace_of(&desk, command);
        desk.run(&format!("vectors generate --from-trace {trace} --out v")).exits(0);
        desk.run_with("conform --vectors v --", &[QUORATE, "adapter"]).exits(0);
    }
}

#[test]
fn the_vector_of_a_fault_tells_a_faulty_node_from_a_mended_one() {
    let desk = Desk::new();
    let trace = trace_of(&desk, WITH_VECTORS[0]);
    let made = desk.run(&format!("vectors generate --from-trace {trace} --out v --json")).json();
    let text = fs::read_to_string(desk.path(made["files"][0].as_str().unwrap())).unwrap();
    let file: Value = serde_json::from_str(&text).unwrap();
    let refuses = |rules: &str| {
        let mut cases = items(&file["cases"])
            .iter()
            .filter(|case| items(&case["rule_sets"]).contains(&rules.into()));
        cases.any(|case| case["test"].to_string().contains("signed_another"))
    };
    assert_eq!((refuses("documented"), refuses("hardened")), (false, true));
}

#[test]
fn what_is_made_from_a_trace_replaces_nothing_and_names_its_rules() {
    let desk = Desk::new();
    let check = "check commit-reveal --level spec --only draw --switch bound_commitments=off --property no_choice";
    let report = desk.run(&format!("{check} --out o/commit-reveal --json")).json();
    let trace = report["results"][0]["properties"][0]["trace"].as_str().unwrap();
    let read = |path: &str| fs::read_to_string(desk.path(path)).unwrap();
    let kept = || [trace, report["report"].as_str().unwrap()].map(read);
    let before = kept();
    desk.run(&format!("replay {trace} --out o/commit-reveal")).exits(1);
    let made =
        desk.run(&format!("vectors generate --from-trace {trace} --out o --json")).exits(0).json();
    assert!(kept() == before);
    assert!(
        read(made["files"][0].as_str().unwrap()).contains("under hardened -bound_commitments.")
    );
}

#[test]
fn a_trace_that_has_no_nodes_or_breaks_nothing_is_refused() {
    let desk = Desk::new();
    for command in WITHOUT {
        let trace = trace_of(&desk, command);
        desk.run(&format!("vectors generate --from-trace {trace} --out v"))
            .exits(2)
            .says("cannot become a vector");
    }
    let text = fs::read(desk.path(&trace_of(&desk, WITH_VECTORS[0]))).unwrap();
    let mut trace: Value = serde_json::from_slice(&text).unwrap();
    trace["actions"].as_array_mut().unwrap().pop();
    desk.write("short.json", trace.to_string());
    desk.run("vectors generate --from-trace short.json --out v").exits(2).says("does not violate");
    assert!(!desk.path("v").exists());
}

#[test]
fn the_report_is_written_only_when_asked_for_and_the_verdict_stands_without_it() {
    let (desk, check) = (Desk::new(), WITH_VECTORS[6]);
    desk.run(check).exits(1);
    assert!(!desk.path("quorate-out/report.html").exists());
    fs::create_dir_all(desk.path("taken/report.html")).unwrap();
    desk.run(&format!("{check} --out taken")).exits(1).says("The report is not saved");
    let log = crate::repository().join("cli/tests/data/v1/logs/two-chain.jsonl");
    desk.run_with("replay --out logs", &[log]).says("Report: logs/replay.html");
}

#[test]
fn explorer_serves_every_protocol_at_both_levels_on_loopback() {
    let desk = Desk::new();
    for protocol in items(&desk.run("list --json").json()["protocols"]) {
        for level in ["spec", "core"] {
            let words = format!(
                "explore {} --level {level} --json --timeout 60",
                protocol["name"].as_str().unwrap()
            );
            let mut explorer = desk.command(&words).stdout(Stdio::piped()).spawn().unwrap();
            let printed = BufReader::new(explorer.stdout.take().unwrap());
            let document: Value =
                serde_json::Deserializer::from_reader(printed).into_iter().next().unwrap().unwrap();
            let port = document["url"].as_str().unwrap().strip_prefix("http://127.0.0.1:").unwrap();
            let mut server =
                TcpStream::connect(format!("127.0.0.1:{}", port.trim_end_matches('/'))).unwrap();
            let mut answer = String::new();
            server.write_all(b"GET /.states/0 HTTP/1.0\r\n\r\n").unwrap();
            server.read_to_string(&mut answer).unwrap();
            explorer.kill().unwrap();
            explorer.wait().unwrap();
            let steps: Value =
                serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap();
            let is_sentence = |step: &Value| {
                step["action"]
                    .as_str()
                    .is_some_and(|text| text.ends_with('.') && !text.contains('{'))
            };
            assert!(items(&steps).iter().all(is_sentence), "{words}: {steps}");
        }
    }
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    desk.run(&format!("explore spine --port {}", taken.local_addr().unwrap().port()))
        .exits(2)
        .says("cannot be used");
}
