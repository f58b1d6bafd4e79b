//! A ledger on 2-chain finality, through an overdraft, a crash, a change of validators and a late joiner.

mod accounts;
mod host;
mod network;
mod signer;

use std::sync::Arc;

use accounts::{Balances, Transfer};
use host::{Disk, Host};
use network::Network;
use quorate_core::{bytes::Hash, two_chain::*};
use sha2::{Digest, Sha256};
use signer::Signer;

/// The first four are the first set.
const VALIDATORS: [&str; 5] = ["north", "east", "south", "west", "centre"];
const NORTH: Peer = 0;
const EAST: Peer = 1;
const SOUTH: Peer = 2;
const WEST: Peer = 3;
const CENTRE: Peer = 4;
const OBSERVER: Peer = 5;
const GENESIS_TIME: u32 = 1_800_000_000;

fn name(peer: Peer) -> Option<Name> {
    Name::new(VALIDATORS.get(peer as usize)?)
}

fn member(network: &Network, peer: Peer, weight: u64) -> Member {
    let (name, key) = (name(peer).expect("a validator"), network.signers[&peer].public_key());
    Member { name, key, weight: Weight(weight) }
}

fn chain(network: &Network) -> Chain {
    let first = [NORTH, EAST, SOUTH, WEST].map(|peer| member(network, peer, 1));
    let validators = first.map(|Member { name, key, .. }| Validator { name, key }).into();
    let id = Hash(Sha256::digest("example ledger").into());
    Chain { changes_set: true, ..Chain::new(id, validators, GENESIS_TIME, 1) }
}

fn submit(network: &mut Network, leader: Peer, from: &str, to: &str, amount: u64) {
    let host = network.hosts.get_mut(&leader).expect("a running host");
    host.next_transfers.push(Transfer { from: from.into(), to: to.into(), amount });
}

fn main() {
    let mut network = Network { now: u64::from(GENESIS_TIME) * 1000, ..Network::default() };
    network.signers = (0..).zip(VALIDATORS.map(Signer::for_demo)).collect();
    let chain = Arc::new(chain(&network));
    let load = |peer: Peer, disk| Host::load(Setup::new(Arc::clone(&chain), name(peer)), disk);
    let final_count = |network: &Network, peer| network.hosts[&peer].disk.final_blocks.len();

    for peer in [NORTH, EAST, SOUTH, WEST] {
        network.start(peer, load(peer, Disk::default()));
    }
    submit(&mut network, NORTH, "alice", "bob", 30);
    network.run(8);
    assert_eq!(network.hosts[&WEST].balances.0["bob"], 130);
    println!("Four validators start, each with a separate signer. Alice pays Bob 30.");

    let before = final_count(&network, NORTH);
    submit(&mut network, EAST, "alice", "mallory", 1_000);
    network.run(12);
    let overdraft = network.hosts[&NORTH].disapproved[0];
    assert!(network.hosts.values().all(|host| host.disapproved == [overdraft]));
    let after = final_count(&network, NORTH);
    assert!(after > before + 4);
    println!(
        "East proposes an overdraft. All reject it, and final blocks go from {before} to {after}."
    );

    let disk = network.hosts.remove(&SOUTH).expect("a running host").disk;
    assert!(disk.record_json.is_some() && !disk.pending_blocks.is_empty());
    submit(&mut network, WEST, "bob", "carol", 50);
    network.run(10);
    println!(
        "South crashes with {} final blocks. Ten seconds later it restarts from its disk.",
        disk.final_blocks.len()
    );
    network.start(SOUTH, load(SOUTH, disk));
    network.run(4);
    // With West away, every quorum needs South's vote.
    let disk = network.hosts.remove(&WEST).expect("a running host").disk;
    submit(&mut network, SOUTH, "carol", "alice", 5);
    network.run(16);
    assert_eq!(network.hosts[&SOUTH].balances.0["carol"], 45);
    println!("Even while West is down, South's votes make Carol's payment of 5 final.");
    network.start(WEST, load(WEST, disk));
    network.run(30);

    network.start(CENTRE, load(CENTRE, Disk::default()));
    let next = [(NORTH, 1), (EAST, 1), (SOUTH, 1), (CENTRE, 5)]
        .map(|(peer, weight)| member(&network, peer, weight));
    network.hosts.values_mut().for_each(|host| host.wanted_set = Some(next.to_vec()));
    network.run(8);
    // North and Centre have 6 of 8, and would be too few without their weights.
    let away = [EAST, SOUTH, WEST]
        .map(|peer| (peer, network.hosts.remove(&peer).expect("a running host").disk));
    let before = final_count(&network, CENTRE);
    network.run(12);
    assert!(final_count(&network, CENTRE) > before + 2);
    println!(
        "Centre replaces West, with a weight of 5. It and North finalise blocks on their own."
    );
    away.into_iter().for_each(|(peer, disk)| network.start(peer, load(peer, disk)));
    network.run(8);

    let missed = final_count(&network, NORTH);
    network.start(OBSERVER, load(OBSERVER, Disk::default()));
    network.run(8);
    let observer = &network.hosts[&OBSERVER];
    // Someone who runs no node needs only the genesis, and each epoch's closing proof.
    let mut chain = Chain::clone(&chain);
    for closing in observer.final_blocks().filter_map(|block| block.closing_proof()) {
        let proven =
            closing.verify(&Judge { chain: &chain, rules: Rules::HARDENED, scheme: &Ed25519 });
        chain = chain.resumed(proven.expect("a valid proof").iter());
    }
    let judge = Judge { chain: &chain, rules: Rules::HARDENED, scheme: &Ed25519 };
    let mut proof = FinalityProof::clone(observer.last_proof.as_ref().expect("a final block"));
    let proven = proof.verify(&judge).expect("a valid proof").last().expect("a block").id();
    // A valid proof of some other block would say nothing about these balances.
    assert_eq!(Some(proven), observer.final_blocks().last().map(|block| block.id()));
    proof.qc.signatures.truncate(chain.quorum() - 1);
    assert_eq!(proof.verify(&judge).err(), Some(FinalityError::BadQc));
    println!(
        "An observer joins {missed} blocks late, and checks the proof of height {}.",
        proven.height()
    );

    let expected =
        Balances([("alice".into(), 75), ("bob".into(), 80), ("carol".into(), 45)].into());
    for host in network.hosts.values() {
        assert_eq!(host.balances, expected);
        assert!(host.disapproved.iter().all(|&id| id == overdraft));
        assert!(
            host.final_blocks().map(|one| one.id()).eq(observer.final_blocks().map(|one| one.id()))
        );
        assert!(host.final_blocks().all(|block| block.id() != overdraft));
    }
    println!("All {} hosts end with {:?}.", network.hosts.len(), expected.0);
}

#[test]
fn every_host_ends_with_the_same_balances() {
    main();
}
