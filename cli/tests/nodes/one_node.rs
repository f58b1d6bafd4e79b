//! A node's keys, configuration and store.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use serde_json::Value;

use crate::{Desk, Node, Ran, edit, network};

/// A network of one, which certifies its own blocks.
fn alone() -> Desk {
    let desk = Desk::new();
    network(&desk, "signature-session", 1);
    desk
}

fn refused(desk: &Desk, why: &str) -> Ran {
    desk.run("node --config 0.toml").exits(2).says(why)
}

fn logs(desk: &Desk) -> String {
    let files = fs::read_dir(desk.path("log")).unwrap();
    files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

#[test]
fn a_key_is_private_and_never_replaced() {
    let desk = alone();
    let (key, public) = (
        fs::read_to_string(desk.path("0.key")).unwrap(),
        desk.run("keygen 0.key --show").exits(0).stdout,
    );
    assert_eq!(fs::metadata(desk.path("0.key")).unwrap().permissions().mode() & 0o777, 0o600);
    desk.run_with("keygen", &[desk.path("0.key")]).exits(2).says("exists");
    assert_eq!(desk.run("keygen 0.key --show").stdout, public);

    edit(&desk, "0.toml", "[network]", "log = \"log\"\n[network]");
    let mut said =
        Node::spawn(desk.command("node --config 0.toml --verbose")).says("height=2") + &logs(&desk);
    for command in ["node --config", "replay", "check --scenario", "verify finality --chain 0.key"]
    {
        said += &desk.run(&format!("{command} 0.key")).exits(2).stderr;
    }
    said += &refused(desk.write("0.key", key.replace("\":\"", "\":\"z")), "not a key file").stderr;
    assert!(said.contains("\"signature\""));
    for name in ["ed25519", "secp256k1"] {
        let keys: Value = serde_json::from_str(&key).unwrap();
        assert!(!said.contains(&keys[name].as_str().unwrap()[..16]));
    }
    fs::set_permissions(desk.path("0.key"), Permissions::from_mode(0o640)).unwrap();
    refused(&desk, "chmod 600");
}

#[test]
fn a_node_listens_on_loopback_stops_cleanly_and_resumes() {
    let desk = alone();
    edit(&desk, "0.toml", "127.0.0.1:", "node.invalid:");
    let node = Node::start(&desk, 0);
    assert!(node.says("height=2").contains("listen=127.0.0.1:"));
    refused(&desk, "another process is using this store");
    node.stops_on("-INT");
    let node = Node::start(&desk, 0);
    assert!(!node.says("final").contains("height=1\n"));
    node.stops_on("-TERM");
}

#[test]
fn a_store_that_is_damaged_or_not_the_nodes_is_left_untouched() {
    let desk = Desk::new();
    network(&desk, "signature-session", 2);
    Node::start(&desk, 0).says("has started");
    let stored = fs::read(desk.path("0.redb")).unwrap();
    let is_left = |bytes: &[u8], why: &str| {
        refused(desk.write("0.redb", bytes), why);
        assert!(fs::read(desk.path("0.redb")).unwrap() == bytes);
    };
    for damaged in [
        &[][..],
        b"hello",
        &stored[..stored.len() / 2],
        &[&stored[..4096], &vec![7; stored.len() - 4096]].concat(),
    ] {
        is_left(damaged, "the store is damaged");
    }
    edit(&desk, "0.toml", "\"test\"", "\"other\"");
    is_left(&stored, "another network");
    edit(&desk, "0.toml", "0.key", "1.key");
    is_left(&stored, "another key");
}

/// With its signal ignored, a write past the limit on a file's size fails as on a full disk.
#[cfg(target_os = "linux")]
#[test]
fn a_disk_that_fails_releases_no_signature() {
    use std::process::{Command, Stdio};

    let desk = alone();
    let start = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 5;
    edit(&desk, "0.toml", "start = ", &format!("start = {start} # "));
    let run = |limit: &str, until: &str| {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            "trap '' XFSZ; exec \"$0\" node --supervised --config 0.toml",
            crate::QUORATE,
        ]);
        command.current_dir(desk.path("")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut node = Node::spawn(command);
        node.says("has started");
        let flags = [format!("--fsize={limit}"), format!("--pid={}", node.child.id())];
        assert!(Command::new("prlimit").args(flags).status().unwrap().success());
        node.says(until);
        let code = node.child.wait().unwrap().code();
        (code, std::io::read_to_string(node.child.stdout.take().unwrap()).unwrap())
    };
    assert_eq!(run("4096", "the store cannot be written"), (Some(2), String::new()));
    assert!(run("unlimited", "height=1").1.starts_with("signed"));
}

#[test]
fn a_configuration_is_read_as_people_save_it() {
    let desk = alone();
    let clean = fs::read_to_string(desk.path("0.toml")).unwrap();
    fs::create_dir(desk.path("elsewhere")).unwrap();
    desk.write("0.toml", format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    let mut command = desk.command("node --config ../0.toml");
    command.current_dir(desk.path("elsewhere"));
    Node::spawn(command).says("height=1");
    for (old, new, why) in [
        ("version = 1", "version = 2", "reads version 1"),
        ("store =", "stor =", "0.toml:3:1: unknown field `stor`"),
        ("127.0.0.1:", "", "network.members[0].address: expected HOST:PORT"),
        ("\"signature-session\"", "\"height-sync\"", "exactly one observer"),
        ("\"gonka1", "\"gonka1q", "network.members[0].origin: not an address"),
        ("name =", "rules = \"soft\"\nname =", "network.rules: expected one of hardened"),
    ] {
        refused(desk.write("0.toml", clean.replacen(old, new, 1)), why);
    }
}
