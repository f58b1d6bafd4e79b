//! Real node processes on loopback. They have a test program of their own, so that no search
//! takes the cores from under their timers.
#![cfg(unix)]

mod clusters;
#[path = "../suite/desk.rs"]
mod desk;
mod locks;
mod log_files;
mod logs;
mod observed;
mod one_node;
mod peers;
#[path = "../suite/pinned.rs"]
mod pinned;
mod stored_networks;
mod tempted;

use std::{
    fs,
    io::{BufRead, BufReader},
    net::{TcpListener, UdpSocket},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use desk::{Desk, QUORATE, Ran, items};
use serde_json::Value;

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Below the ports of outgoing connections, and held on UDP so that no other test picks it.
fn free_port() -> u16 {
    let reserve = |port: &u16| {
        let address = ("127.0.0.1", *port);
        UdpSocket::bind(address)
            .map(std::mem::forget)
            .and_then(|()| TcpListener::bind(address))
            .is_ok()
    };
    (15_000..20_000).find(reserve).unwrap()
}

/// The files `0.toml`, `0.key` and so on of a network that has just begun. Returns its ports.
fn network(desk: &Desk, protocol: &str, nodes: usize) -> Vec<u16> {
    let ports: Vec<_> = (0..nodes).map(|_| free_port()).collect();
    let start = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let mut common =
        format!("[network]\nprotocol = \"{protocol}\"\nname = \"test\"\nstart = {start}\n");
    for (node, port) in ports.iter().enumerate() {
        let public = desk.run(&format!("keygen {node}.key")).exits(0).stdout;
        common += &format!("[[network.members]]\naddress = \"127.0.0.1:{port}\"\n{public}");
    }
    for node in 0..nodes {
        let own = format!("version = 1\nkey = \"{node}.key\"\nstore = \"{node}.redb\"\n");
        desk.write(&format!("{node}.toml"), own + &common);
    }
    ports
}

fn edit(desk: &Desk, name: &str, old: &str, new: &str) {
    let text = fs::read_to_string(desk.path(name)).unwrap();
    assert!(text.contains(old), "no `{old}` in {name}");
    desk.write(name, text.replacen(old, new, 1));
}

fn property<'a>(report: &'a Value, name: &str) -> &'a Value {
    let found = items(&report["properties"]).iter().find(|property| property["name"] == name);
    found.unwrap_or_else(|| panic!("no `{name}` in {report:#}"))
}

struct Node {
    child: Child,
    lines: Receiver<String>,
}

impl Node {
    fn start(desk: &Desk, node: usize) -> Self {
        Self::spawn(desk.command(&format!("node --config {node}.toml")))
    }

    fn spawn(mut command: Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let ((sender, lines), errors) = (mpsc::channel(), child.stderr.take().unwrap());
        thread::spawn(move || {
            BufReader::new(errors).lines().try_for_each(|line| sender.send(line.unwrap()))
        });
        Self { child, lines }
    }

    /// Waits for a line with this text, and returns all up to it.
    #[track_caller]
    fn says(&self, text: &str) -> String {
        let mut said = String::new();
        while !said.contains(text) {
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => said += &(line + "\n"),
                Err(_) => panic!("no `{text}` in\n{said}"),
            }
        }
        said
    }

    fn stops_on(mut self, signal: &str) {
        assert!(
            Command::new("kill")
                .args([signal, &self.child.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
        self.says("has stopped");
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
