//! Peers that misbehave, towards nodes that the test itself has started on loopback.

use std::{
    fs,
    io::Write,
    net::{TcpListener, TcpStream},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use quorate_shell::{Links, Network, Secrets, Transport};

use crate::{Desk, Node, network};

fn resident_kib(node: &Node) -> u64 {
    let ps = std::process::Command::new("ps")
        .args(["-o", "rss=", "-p", &node.child.id().to_string()])
        .output();
    String::from_utf8(ps.unwrap().stdout).unwrap().trim().parse().unwrap()
}

/// Sends garbage, well-formed requests and now and then an oversized frame, and reads nothing.
async fn flood(desk: &Desk, member: usize, until: &AtomicBool) -> usize {
    let config: toml::Table = fs::read_to_string(desk.path("0.toml")).unwrap().parse().unwrap();
    let network: Network = config["network"].clone().try_into().unwrap();
    let listen = network.members[member].address.parse().unwrap();
    let links =
        Links { network: network.id(), members: &network.members, listen, max_frame: 8 << 20 };
    let secrets = Secrets::load(&desk.path(&format!("{member}.key"))).unwrap();
    let (mut transport, mut turns) = (Transport::bind(&links, &secrets).await.unwrap(), 0);
    while !until.load(Relaxed) {
        turns += 1;
        transport.send(None, &vec![turns as u8; if turns % 300 == 0 { 5 << 20 } else { 200_000 }]);
        (0..20).for_each(|_| transport.send(None, br#"{"fetch":{"seqno":1}}"#));
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    let answered = async { while !transport.receive().await.1.0.starts_with(br#"{"blocks""#) {} };
    tokio::time::timeout(crate::PATIENCE, answered).await.expect("the nodes have heard the flood");
    turns
}

#[test]
fn a_flood_leaves_memory_flat_and_the_others_making_progress() {
    let desk = Desk::new();
    let ports = network(&desk, "signature-session", 4);
    let nodes = [0, 1, 2]
        .map(|node| Node::spawn(desk.command(&format!("node --config {node}.toml --verbose"))));
    nodes[0].says("height=2\n");
    let (before, is_over) = (resident_kib(&nodes[0]), AtomicBool::new(false));
    let mut strangers: Vec<_> =
        (0..200).map(|_| TcpStream::connect(("127.0.0.1", ports[0])).unwrap()).collect();
    strangers.iter_mut().step_by(2).for_each(|stranger| _ = stranger.write_all(&[0x16; 5_000]));
    thread::scope(|scope| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (desk, is_over) = (&desk, &is_over);
        let flooder = scope.spawn(move || runtime.block_on(flood(desk, 3, is_over)));
        let progress = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            nodes[1..].iter().for_each(|node| _ = node.says("height=30\n"));
            // Each comes after some 60 MB of other frames have been offered.
            (0..2).for_each(|_| _ = nodes[0].says("member 3 announced a frame of 5242880 bytes"));
        }));
        is_over.store(true, Relaxed);
        let offered_kib = flooder.join().unwrap() * 200;
        progress.unwrap();
        let grown = resident_kib(&nodes[0]).saturating_sub(before);
        println!("{offered_kib} KiB were offered, and the node grew by {grown} KiB");
        assert!(grown < 24_000 && offered_kib > 48_000, "{grown} KiB of {offered_kib}");
    });
}

#[test]
fn a_port_that_is_taken_is_named() {
    let desk = Desk::new();
    let port = network(&desk, "spine", 1)[0];
    let _taken = TcpListener::bind(("127.0.0.1", port)).unwrap();
    desk.run("node --config 0.toml").exits(2).says(&format!("cannot listen on 127.0.0.1:{port}"));
}
