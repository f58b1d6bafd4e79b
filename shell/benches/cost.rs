//! The shell's cost: the time from a proposal to its certificate, beside the floor of the
//! signatures and syncs that this needs. Run it with `cargo bench -p quorate-shell`.

use std::{
    cell::Cell,
    net::TcpListener,
    path::Path,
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
    signature_session::{BlockId, Shard},
    spine::sha3,
};
use quorate_shell::{
    Config, Faults, Member, Network, Owner, Progress, Protocol, Secrets, Store,
    protocols::signature_session::{BlockSource, boot},
};

const WARM_UP: u32 = 50;
const BLOCKS: u32 = 500;

/// It proposes a block as soon as the last is certified.
struct Eager;

impl BlockSource for Eager {
    fn candidate(&mut self, _: Millis, seqno: u32) -> Option<BlockId> {
        let hash = sha3([&seqno.to_le_bytes()[..]]);
        let block = BlockId { shard: Shard::MASTERCHAIN, seqno, root_hash: hash, file_hash: hash };
        (seqno <= WARM_UP + BLOCKS).then_some(block)
    }

    fn apply(&mut self, _: &BlockId) -> bool {
        true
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

fn shell(nodes: usize, folder: &Path) -> Duration {
    let key = |node| folder.join(format!("{node}.key"));
    let ports: Vec<_> = (0..nodes).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
    let member = |(node, port): (usize, TcpListener)| Member {
        key: Secrets::generate(&key(node)).unwrap().key(),
        address: port.local_addr().unwrap().to_string(),
        origin: None,
        observer: false,
    };
    let members = ports.into_iter().enumerate().map(member).collect();
    let network = Network {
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
                |start| boot(start, Eager),
                all_have_finished,
                report,
            ))
            .unwrap();
        took.get()
    })
}

/// Each node syncs its record, signs, waits for the others, verifies enough of their signatures
/// to pass two thirds, and syncs the block.
fn floor(nodes: usize, folder: &Path) -> Duration {
    let barrier = Barrier::new(nodes);
    per_block(nodes, |node| {
        let owner = Owner { key: PublicKey([0; 32]), network: Hash([0; 32]) };
        let store = Store::open(&folder.join(format!("floor-{node}.redb")), owner).unwrap();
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

fn main() {
    println!("nodes  shell ms  floor ms  ratio");
    for nodes in [4, 7] {
        let folder = tempfile::tempdir().unwrap();
        let [shell, floor] =
            [shell, floor].map(|measure| measure(nodes, folder.path()).as_secs_f64() * 1e3);
        println!("{nodes:5}  {shell:8.2}  {floor:8.2}  {:5.2}", shell / floor);
    }
}
