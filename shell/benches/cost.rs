//! The shell's cost: the time from a proposal to its certificate, beside the floor of the
//! signatures and syncs that this needs. Run it with `cargo bench -p quorate-shell`.

use std::{
    cell::Cell,
    net::TcpListener,
    sync::{
        Barrier,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use ed25519_dalek::{Signer, SigningKey};
use quorate_core::{
    Millis,
    bytes::{Bytes, Hash},
    ed25519::PublicKey,
    signature_session::{self, BlockId, Shard},
    spine::sha3,
};
use quorate_shell::{
    Config, Faults, Member, Network, Owner, Progress, Protocol, Secrets, Store,
    protocols::signature_session::{BlockSource, boot},
};

const WARM_UP: u32 = 50;
const BLOCKS: u32 = 500;

/// It proposes a block as soon as the last is certified.
struct Eager {
    backoff_min_ms: u32,
}

impl BlockSource for Eager {
    fn candidate(&mut self, _: Millis, seqno: u32) -> Option<BlockId> {
        let hash = sha3([&seqno.to_le_bytes()[..]]);
        let block = BlockId { shard: Shard::MASTERCHAIN, seqno, root_hash: hash, file_hash: hash };
        (seqno <= WARM_UP + BLOCKS).then_some(block)
    }

    fn apply(&mut self, _: &BlockId) -> bool {
        true
    }

    fn config(&self) -> signature_session::Config {
        signature_session::Config { backoff_min_ms: self.backoff_min_ms, ..Default::default() }
    }
}

/// Runs the work of each node on a thread, and returns the slowest node's time for a block.
fn per_block(nodes: usize, work: impl Fn(usize) -> Duration + Sync) -> Duration {
    thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..nodes).map(|node| scope.spawn(move || work(node))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).max().unwrap() / BLOCKS
    })
}

fn shell(nodes: usize, backoff_min_ms: u32) -> Duration {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let key = |node| folder.join(format!("{node}.key"));
    let ports: Vec<_> = (0..nodes).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
    let member = |(node, port): (usize, TcpListener)| Member {
        key: Secrets::generate(&key(node)).unwrap().key(),
        address: port.local_addr().unwrap().to_string(),
        origin: None,
        observer: false,
        weight: None,
    };
    let members = ports.into_iter().enumerate().map(member).collect();
    let network = Network {
        changes_set: false,
        protocol: Protocol::SignatureSession,
        rules: "hardened".into(),
        name: "cost".into(),
        start: 0,
        members,
    };
    let finished = AtomicUsize::new(0);
    per_block(nodes, |node| {
        let (store, network) = (folder.join(format!("{node}.redb")), network.clone());
        let config = Config {
            rules: None,
            key: key(node),
            store,
            log: None,
            listen: None,
            network,
            faults: Faults::default(),
        };
        let (began, took) = (Cell::new(Instant::now()), Cell::new(Duration::ZERO));
        let report = |progress| {
            if progress == Progress::Reached(WARM_UP.into()) {
                began.set(Instant::now());
            } else if progress == Progress::Reached((WARM_UP + BLOCKS).into()) {
                took.set(began.get().elapsed());
                finished.fetch_add(1, Relaxed);
            }
        };
        let all_have_finished = async {
            while finished.load(Relaxed) < nodes {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime
            .block_on(quorate_shell::run(
                &config,
                |start| boot(start, Eager { backoff_min_ms }),
                all_have_finished,
                report,
            ))
            .unwrap();
        took.get()
    })
}

/// Each node syncs its record, signs, waits for the others, verifies enough of their signatures
/// to pass two thirds, and syncs the block.
fn floor(nodes: usize) -> Duration {
    let folder = tempfile::tempdir().unwrap();
    let barrier = Barrier::new(nodes);
    per_block(nodes, |node| {
        let owner = Owner { key: PublicKey([0; 32]), network: Hash([0; 32]) };
        let store = Store::open(&folder.path().join(format!("{node}.redb")), owner).unwrap();
        let (secret, began) = (SigningKey::from_bytes(&[7; 32]), Instant::now());
        for seqno in 0..BLOCKS {
            store.write_record(&seqno.into()).unwrap();
            let signature = secret.sign(&[1; 68]);
            barrier.wait();
            (0..2 * nodes / 3).for_each(|_| secret.verify_strict(&[1; 68], &signature).unwrap());
            store.keep(&[(seqno.to_string(), Some(Bytes(signature.to_bytes().into())))]).unwrap();
        }
        began.elapsed()
    })
}

/// A node that completes from its cache sends nothing, so the others wait out a backoff. The
/// shortest backoff shows the shell's own cost, and the default what the protocol adds.
fn main() {
    println!("nodes  floor ms  backoff ms  shell ms  ratio");
    for nodes in [4, 7] {
        let floor = floor(nodes).as_secs_f64() * 1e3;
        for backoff in [1, signature_session::Config::default().backoff_min_ms] {
            let shell = shell(nodes, backoff).as_secs_f64() * 1e3;
            println!("{nodes:5}  {floor:8.2}  {backoff:10}  {shell:8.2}  {:5.2}", shell / floor);
        }
    }
}
