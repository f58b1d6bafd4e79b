use std::{fs, path::Path};

use quorate_core::{
    bytes::{Bytes, Hash},
    ed25519::PublicKey,
};
use quorate_shell::{Owner, Store};
use rand::{SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

const OWNER: Owner = Owner { key: PublicKey([1; 32]), network: Hash([2; 32]) };

/// The file as `kill -9` would leave it, and as a clean stop does.
fn written(path: &Path) -> [Vec<u8>; 2] {
    let store = Store::open(path, OWNER).unwrap();
    store.keep(&[("a".into(), Some(Bytes(vec![1]))), ("b".into(), Some(Bytes(vec![2])))]).unwrap();
    store.keep(&[("a".into(), None)]).unwrap();
    (1..=3).for_each(|round| store.write_record(&json!({"round": round})).unwrap());
    let killed = fs::read(path).unwrap();
    drop(store);
    [killed, fs::read(path).unwrap()]
}

fn is_whole(store: &Store) -> bool {
    store.record() == Ok(json!({"round": 3}))
        && store.history() == Ok([("b".into(), Bytes(vec![2]))].into())
}

#[test]
fn a_changed_byte_never_gives_another_record() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), ChaCha8Rng::seed_from_u64(0));
    let (path, mut refused) = (folder.path().join("store"), 0);
    for whole in written(&path) {
        fs::write(&path, &whole).unwrap();
        assert!(is_whole(&Store::open(&path, OWNER).unwrap()));
        let used: Vec<_> = (0..whole.len()).filter(|&at| whole[at] != 0).collect();
        let in_records = whole
            .windows(9)
            .enumerate()
            .filter(|(_, bytes)| bytes == b"\"round\":3")
            .map(|(at, _)| at + 8);
        // The header says which of redb's two commits is the current one.
        for at in (0..16).chain(in_records).chain(used.sample(&mut random, 60).copied()) {
            let mut damaged = whole.clone();
            damaged[at] ^= 1;
            fs::write(&path, &damaged).unwrap();
            match Store::open(&path, OWNER) {
                Ok(store) => assert!(is_whole(&store), "byte {at}"),
                Err(_) => {
                    assert!(fs::read(&path).unwrap() == damaged, "byte {at}");
                    refused += 1;
                }
            }
        }
    }
    assert!(refused > 20);
}

#[test]
fn an_old_copy_or_a_missing_store_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    let [_, old] = written(&path);
    Store::open(&path, OWNER).unwrap().write_record(&json!(4)).unwrap();
    fs::write(&path, old).unwrap();
    assert!(Store::open(&path, OWNER).err().unwrap().0.contains("older than its last write"));
    fs::remove_file(&path).unwrap();
    assert!(Store::open(&path, OWNER).err().unwrap().0.contains("is missing"));
    assert!(!path.exists());
}

#[test]
fn a_store_of_a_later_version_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    written(&path);
    let database = redb::Database::open(&path).unwrap();
    let writing = database.begin_write().unwrap();
    writing
        .open_table(redb::TableDefinition::<&str, &str>::new("node"))
        .unwrap()
        .insert("version", "2")
        .unwrap();
    writing.commit().unwrap();
    drop(database);
    assert!(Store::open(&path, OWNER).err().unwrap().0.contains("a store of version 2"));
}

#[test]
fn a_store_of_the_first_version_opens() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/v1-store.redb"), &path).unwrap();
    assert!(is_whole(&Store::open(&path, OWNER).unwrap()));
}
