use serde_json::Value;

use crate::{Desk, Node, property};

fn passes(flags: &str) -> Value {
    let report = Desk::new().run(&format!("cluster {flags} --dir nodes --json")).exits(0).json();
    for name in ["no_equivocation", "agreement", "same_as_core"] {
        assert!(property(&report, name)["cases"].as_u64() >= Some(2), "{report:#}");
    }
    report
}

fn survives_kills(protocol: &str) -> Value {
    let report = passes(&format!("{protocol} --heights 3 --chaos --seed 1 --kills 8"));
    assert_eq!(report["kills"], 8);
    report
}

/// Whether a kill falls where it matters depends on timing, so several seeds are allowed.
fn equivocates_without_its_record(protocol: &str) {
    let is_caught = |seed| {
        let flags =
            format!("--heights 1 --chaos --seed {seed} --kills 8 --erase-records --patience 10s");
        let ran = Desk::new().run(&format!("cluster {protocol} {flags} --dir nodes --json"));
        ran.code == 1 && property(&ran.json(), "no_equivocation")["verdict"] == "violated"
    };
    assert!((1..=8).any(is_caught));
}

#[test]
fn signature_sessions_survive_kills_by_their_record() {
    survives_kills("signature-session");
    equivocates_without_its_record("signature-session");
}

#[test]
fn two_chain_survives_kills_by_its_record() {
    survives_kills("two-chain");
    equivocates_without_its_record("two-chain");
}

#[test]
fn the_spine_survives_kills_by_its_record() {
    survives_kills("spine");
    equivocates_without_its_record("spine");
}

#[test]
fn height_sync_survives_kills() {
    survives_kills("height-sync");
}

#[test]
fn a_late_joiner_adopts_a_snapshot() {
    assert_eq!(property(&survives_kills("fast-sync"), "named_state")["verdict"], "no-violation");
}

#[test]
fn a_cluster_that_stalls_does_not_pass() {
    // Under the documented rules a producer does not vote, so two nodes never make a quorum.
    Desk::new()
        .run("cluster two-chain --nodes 2 --rules documented --patience 3s --dir nodes")
        .exits(3)
        .says("stall");
}

#[test]
fn a_cluster_leaves_a_folder_with_files_alone() {
    let desk = Desk::new();
    desk.write("notes", "mine").run("cluster spine --dir .").exits(2).says("not empty");
    desk.run("cluster spine --rules hardend").exits(2).says("did you mean `hardened`");
}

#[test]
fn the_nodes_end_with_a_cluster_that_is_killed() {
    let desk = Desk::new();
    let cluster = Node::spawn(desk.command("cluster signature-session --heights 9999 --dir nodes"));
    cluster.says("is final");
    drop(cluster);
    let has_stopped = |node| {
        let errors = std::fs::read_to_string(desk.path(&format!("nodes/node-{node}/stderr.txt")));
        errors.unwrap().contains("has stopped")
    };
    let began = std::time::Instant::now();
    while !(0..5).all(has_stopped) {
        assert!(began.elapsed() < crate::PATIENCE);
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

#[test]
fn a_joiner_replaces_a_validator_and_its_proofs_lead_from_the_genesis() {
    let desk = Desk::new();
    let flags =
        "--set epochs=2 --set weights=[3,2,2,2] --chaos --seed 1 --kills 4 --dir nodes --json";
    let report = desk.run(&format!("cluster two-chain {flags}")).exits(0).json();
    assert!(report["epochs"].as_u64() >= Some(2), "{report:#}");

    let logs = std::fs::read_dir(desk.path("nodes/node-4/log")).unwrap();
    let text: String =
        logs.map(|log| std::fs::read_to_string(log.unwrap().path()).unwrap() + "\n").collect();
    let lines: Vec<Value> = text.lines().filter_map(|line| line.parse().ok()).collect();
    let entries = lines
        .iter()
        .filter_map(|line| line["outputs"].as_array())
        .flatten()
        .map(|one| &one["evidence"]);
    let proof_up_to = |height: u32| {
        let is_wanted = |entry: &&Value| {
            entry["block"].as_str().is_some_and(|id| id.starts_with(&format!("{height:08x}")))
        };
        desk.write(
            &format!("{height}.json"),
            entries.clone().find(is_wanted).unwrap()["proof"].to_string(),
        );
    };
    [4, 8].into_iter().for_each(proof_up_to);
    let mut chain = lines[0]["network"].clone();
    chain["version"] = 1.into();
    desk.write("chain.json", chain.to_string());
    let verify =
        |more: &str| desk.run(&format!("verify finality 8.json --chain chain.json {more}"));
    verify("--closing 4.json").exits(0).says("block 8 ").says("weight 5 of 7");
    verify("").exits(2).says("follows block 4 ");
}

#[test]
fn a_cluster_finalises_while_a_node_runs_the_old_rules() {
    let desk = Desk::new();
    desk.run("cluster two-chain --heights 3 --old-rules documented --set outdated=1 --dir nodes")
        .exits(0);
    let runs_old_rules = |node| {
        let config = std::fs::read_to_string(desk.path(&format!("nodes/node-{node}/node.toml")));
        config.unwrap().contains(r#"rules = "documented""#)
    };
    assert_eq!([0, 1].map(runs_old_rules), [true, false]);
}
