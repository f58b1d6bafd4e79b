//! A node joins from a snapshot of a small CBOR state, which three peers serve.
//!
//! Given a folder, it also writes the files that `quorate verify` reads.

use std::{
    collections::{BTreeMap, VecDeque},
    error::Error,
    fs,
    num::NonZeroUsize,
    path::Path,
};

use ed25519_dalek::{Signer, SigningKey};
use quorate_core::{
    Machine,
    bytes::{Bytes, Hash},
    ed25519::{Dalek, PublicKey, Signature},
    fast_sync::*,
    spine::{
        self, Block, Checkpoint, Judge, Link, Manifest, Network, Payload, Pin, Seed, Signatures,
        sha3,
    },
};
use serde_json::json;

const PARAMS: Params = Params::DEVNET;
const NOW: i64 = 1_800_003_600;

/// Ordered maps, so that every node writes the same bytes.
#[derive(Debug, PartialEq)]
struct Ledger([BTreeMap<String, u64>; 2]);

impl State for Ledger {
    fn keys(&self, table: Table) -> impl Iterator<Item = Bytes> {
        self.0[table as usize].keys().map(|key| Bytes(key.clone().into()))
    }

    fn value(&self, table: Table, key: &Bytes) -> Bytes {
        let value = self.0[table as usize].get(&*String::from_utf8_lossy(&key.0));
        Bytes(value.into_iter().flat_map(|value| value.to_le_bytes()).collect())
    }
}

fn public(secret: &SigningKey) -> PublicKey {
    PublicKey(secret.verifying_key().to_bytes())
}

/// What the seats' own nodes would make: the first spine block, with this manifest.
fn publish(network: &Network, seats: &[SigningKey], manifest: Manifest) -> Block {
    let (parent, seed, hash) = (Link::genesis(network), Seed([3; 64]), Hash([4; 32]));
    let checkpoint = Checkpoint { height: manifest.height, hash, difficulty: 1, merkle_root: hash };
    let payload = Payload {
        checkpoint,
        key_changes: vec![],
        manifests: vec![Manifest { spine_height: 1, ..manifest }],
    };
    let judge = Judge { network, rules: spine::Rules::HARDENED, parent: &parent };
    let candidate =
        judge.compose(NOW, parent.producer(&seed, 1).expect("there are seats"), seed, payload);
    let cosign = |seat: &SigningKey| {
        (public(seat), Signature(seat.sign(&candidate.header.encode()).to_bytes()))
    };
    Block { signatures: Signatures(seats.iter().map(cosign).collect()), candidate }
}

/// The joining node's host. Returns the state that it adopts.
fn join(network: Network, block: Block, served: &[u8], theirs: &Ledger) -> Option<Ledger> {
    let (size, peers) = (
        PARAMS.chunk_size as usize,
        Peers { connected: network.signers.clone(), entropy: Hash([5; 32]) },
    );
    let mut joiner = Joiner::new(Config { params: PARAMS, spine: network }, Rules::HARDENED, Dalek);
    let mut inputs = VecDeque::from([
        Input::Blocks { blocks: vec![block] },
        Input::Start { height: 0, best_height: 250, peers },
    ]);
    let (mut scratch, mut staged, mut live) = (BTreeMap::new(), None, None);
    while let Some(input) = inputs.pop_front() {
        for output in joiner.step(NOW as u64 * 1_000, input) {
            match output {
                Output::RequestChunk { peer, index, .. } => {
                    let bytes = Bytes(served.chunks(size).nth(index as usize)?.into());
                    inputs.push_back(Input::Chunk { from: peer, index, bytes });
                }
                Output::SaveChunk { index, bytes } => drop(scratch.insert(index, bytes.0)),
                Output::HashFile => inputs.push_back(Input::FileHashed {
                    hash: Some(sha3(scratch.values().map(Vec::as_slice))),
                }),
                Output::Stage { file_hash } => {
                    let file: Vec<u8> = scratch.values().flatten().copied().collect();
                    staged = minicbor::decode(&file).ok().map(Ledger);
                    let sample =
                        staged.as_ref().map(|state| sample(state, file_hash, PARAMS.sample));
                    inputs.push_back(Input::Staged { sample });
                }
                Output::Ask { peers, rows, .. } => {
                    let rows: Vec<_> =
                        rows.into_iter().map(|(table, key)| theirs.row(table, key)).collect();
                    let answer = |from| Input::Answer {
                        from,
                        rows: rows.clone(),
                        file_hash: Some(sha3([served])),
                    };
                    inputs.extend(peers.into_iter().map(answer));
                }
                Output::Adopt { .. } => {
                    live = staged.take();
                    inputs.push_back(Input::Adopted { done: true });
                }
                Output::FetchBlock { .. } => inputs.push_back(Input::Applied { valid: true }),
                other => println!("{other:?}"),
            }
        }
    }
    live
}

fn run(folder: Option<&Path>) -> Result<(), Box<dyn Error>> {
    let seats = [1, 2, 3].map(|byte| SigningKey::from_bytes(&[byte; 32]));
    let (main_genesis, genesis, signers) =
        (Hash([1; 32]), Hash([2; 32]), seats.iter().map(public).collect());
    let (params, pin) = (spine::Params::DEVNET, Some(Pin { height: 0, hash: genesis }));
    let network =
        Network { params, main_genesis, genesis, genesis_time: NOW - 3_600, signers, pin };

    let accounts = (0..20_000).map(|number| (format!("account {number}"), number)).collect();
    let ledger =
        Ledger([accounts, seats.iter().map(|seat| (public(seat).to_string(), 1)).collect()]);
    let file = minicbor::to_vec(&ledger.0)?;
    let mut chunker = Chunker::new(NonZeroUsize::try_from(PARAMS.chunk_size as usize)?);
    chunker.update(&file);
    let height = PARAMS.snapshot_due(&public(&seats[0]), 300).ok_or("no snapshot is due")?;
    let block = publish(
        &network,
        &seats,
        chunker.finish().into_manifest(height, PARAMS.expiry(NOW), main_genesis),
    );

    if let Some(folder) = folder {
        let (header, payload) = (Bytes(block.candidate.header.encode()), &block.candidate.payload);
        let signatures = Bytes(block.signatures.encode());
        fs::create_dir_all(folder)?;
        fs::write(folder.join("state.cbor"), &file)?;
        for (name, contents) in [
            ("manifest.json", json!({"version": 1, "manifest": payload.manifests[0]})),
            ("signers.json", json!({"version": 1, "signers": network.signers})),
            (
                "block.json",
                json!({"version": 1, "header": header, "signatures": signatures, "payload": payload}),
            ),
        ] {
            fs::write(folder.join(name), format!("{contents:#}\n"))?;
        }
    }
    assert_eq!(join(network, block, &file, &ledger), Some(ledger));
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    run(std::env::args_os().nth(1).as_deref().map(Path::new))
}

#[test]
fn the_joiner_ends_with_its_peers_state() {
    run(None).unwrap();
}
