//! Networks that the first release ran: each node's configuration, key, store and logs.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use quorate_harness::PROTOCOLS;
use serde_json::{Value, json};

use crate::{Desk, Node, edit, free_port, pinned};

/// Each node's folder, ready to start from: git keeps no permissions, and the ports may be taken.
fn prepare(desk: &Desk) -> Vec<String> {
    let config = fs::read_to_string(desk.path("node-0/node.toml")).unwrap();
    let addresses: Vec<_> = config.lines().filter(|line| line.starts_with("address")).collect();
    let folders: Vec<_> = (0..addresses.len()).map(|node| format!("node-{node}")).collect();
    for (old, folder) in addresses.iter().zip(&folders) {
        let new = format!("address = \"127.0.0.1:{}\"", free_port());
        folders.iter().for_each(|each| edit(desk, &format!("{each}/node.toml"), old, &new));
        edit(desk, &format!("{folder}/node.toml"), "log = \"log\"", "log = \"resumed\"");
        let key = desk.path(&format!("{folder}/node.key"));
        fs::set_permissions(key, Permissions::from_mode(0o600)).unwrap();
    }
    folders
}

/// What the node found in its store, as the first line of its new log has it.
fn found_at_start(desk: &Desk, folder: &str) -> Value {
    let log = fs::read_dir(desk.path(&format!("{folder}/resumed"))).unwrap().next().unwrap();
    let text = fs::read_to_string(log.unwrap().path()).unwrap();
    let header: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
    json!({"record": header["node"]["record"], "history": header["node"]["history"]})
}

fn resumes(protocol: &str) {
    let (desk, outcome) =
        (pinned::desk(&format!("nodes/{protocol}")), &pinned::outcomes("nodes")[protocol]);
    let audit = || pinned::audit(desk.run("replay . --json").exits(0));
    let before = audit();
    pinned::assert_keeps(&before, &outcome["logs"], protocol);

    let folders = prepare(&desk);
    let start = |folder| Node::spawn(desk.command(&format!("node --config {folder}/node.toml")));
    let nodes: Vec<_> = folders.iter().map(start).collect();
    nodes.iter().for_each(|node| _ = node.says("has started"));
    let said = nodes[0].says("final height=");
    // Height sync keeps no blocks, and takes its heights from the clock.
    if let Some(next) = outcome["next_height"].as_u64() {
        assert!(said.ends_with(&format!("final height={next}\n")), "{said}");
    }
    nodes.into_iter().for_each(|node| node.stops_on("-TERM"));

    for folder in &folders {
        let contents = pinned::json(&format!("nodes/{protocol}/{folder}/contents.json.gz"));
        pinned::assert_keeps(&found_at_start(&desk, folder), &contents, folder);
    }
    // The old logs and the new ones together show that no key broke an earlier promise.
    let signed = |audit: Value| audit["cases"]["no_equivocation"].as_u64().unwrap();
    assert!(signed(audit()) > signed(before));
}

#[test]
fn every_protocol_that_runs_as_a_network_resumes_from_its_stored_one() {
    let names = PROTOCOLS.iter().map(|protocol| protocol.about().name);
    let mut networks: Vec<_> = names
        .filter(|name| serde_json::from_value::<quorate_shell::Protocol>(json!(name)).is_ok())
        .collect();
    networks.sort_unstable();
    assert!(pinned::outcomes("nodes").keys().eq(&networks), "{networks:?}");
    std::thread::scope(|scope| {
        for protocol in networks {
            let thread = std::thread::Builder::new().name(protocol.into());
            thread.spawn_scoped(scope, move || resumes(protocol)).unwrap();
        }
    });
}
