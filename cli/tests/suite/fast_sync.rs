//! `fast-sync`, from the command line.

use std::fs;

use quorate_core::{
    bytes::Hash,
    fast_sync::Digests,
    spine::{Manifest, sha3},
};
use serde_json::json;

use crate::Desk;

const CHUNK: usize = 102_400;

fn manifest_of(file: &[u8]) -> Manifest {
    let chunk_hashes = file.chunks(CHUNK).map(|chunk| sha3([chunk])).collect();
    Digests { file_hash: sha3([file]), chunk_hashes }.into_manifest(
        160,
        1_800_000_000,
        Hash([1; 32]),
    )
}

fn snapshot(length: usize) -> (Desk, Vec<u8>) {
    let (desk, file) =
        (Desk::new(), (0..length).map(|index| (index % 251) as u8).collect::<Vec<_>>());
    desk.write("m.json", json!({"version": 1, "manifest": manifest_of(&file)}).to_string());
    desk.write("state", &file);
    (desk, file)
}

fn complaint(desk: &Desk, path: &str) -> String {
    let report =
        desk.run(&format!("verify snapshot {path} --manifest m.json --json")).exits(1).json();
    format!("{} {}", report["reason"].as_str().unwrap(), report["chunk"])
}

#[test]
fn the_first_bad_chunk_of_a_file_is_named() {
    for length in [3 * CHUNK, 2 * CHUNK + 7] {
        let (desk, file) = snapshot(length);
        desk.run("verify snapshot state --manifest m.json").exits(0).says("in 3 chunks");
        let with = |bytes: &[u8]| complaint(desk.write("state", bytes), "state");
        let changed = |from: usize| [&file[..from], &vec![255; length - from]].concat();
        assert_eq!(with(&changed(CHUNK)), "bad_chunk 1");
        assert_eq!(with(&changed(length - 1)), "bad_chunk 2");
        assert_eq!(with(&file[..CHUNK + 1]), "bad_chunk 1");
        assert_eq!(with(&file[..2 * CHUNK]), "missing_chunk 2");
        assert_eq!(with(&[]), "missing_chunk 0");
        let longer = if length == 3 * CHUNK { "too_long null" } else { "bad_chunk 2" };
        assert_eq!(with(&[&file[..], &[0]].concat()), longer);
    }
}

#[test]
fn a_folder_of_chunks_is_checked_in_the_manifests_order() {
    let (desk, file) = snapshot(2 * CHUNK + 7);
    fs::create_dir(desk.path("chunks")).unwrap();
    let name = |chunk: &[u8]| format!("chunks/{}.bin", sha3([chunk]).to_string().to_uppercase());
    for chunk in file.chunks(CHUNK) {
        desk.write(&name(chunk), chunk);
    }
    desk.write("chunks/notes.txt", "hello")
        .run("verify snapshot chunks --manifest m.json")
        .exits(0);
    let second = &file[CHUNK..2 * CHUNK];
    assert_eq!(
        complaint(desk.write(&name(second), [second, &[0]].concat()), "chunks"),
        "bad_chunk 1"
    );
    fs::remove_file(desk.path(&name(second))).unwrap();
    assert_eq!(complaint(&desk, "chunks"), "missing_chunk 1");
}

#[test]
fn leftovers_of_a_download_do_not_hide_a_chunk() {
    let (desk, file) = snapshot(CHUNK + 7);
    fs::create_dir(desk.path("chunks")).unwrap();
    let name = |chunk: &[u8], ending: &str| format!("chunks/{}{ending}", sha3([chunk]));
    for chunk in file.chunks(CHUNK) {
        desk.write(&name(chunk, ".chunk.bin"), chunk);
        for ending in ["", ".bak", ".part"] {
            desk.write(&name(chunk, ending), &chunk[..3]);
        }
    }
    desk.run("verify snapshot chunks --manifest m.json").exits(0);
    fs::remove_file(desk.path(&name(&file[..CHUNK], ".chunk.bin"))).unwrap();
    desk.write(&name(&file[..CHUNK], ""), "");
    assert_eq!(complaint(&desk, "chunks"), "bad_chunk 0");
    desk.run("verify snapshot chunks --manifest m.json").exits(1).says("has 0 bytes");
}

#[test]
fn a_wrong_length_is_named_as_the_cause() {
    let (desk, file) = snapshot(2 * CHUNK + 7);
    let verify = "verify snapshot state --manifest m.json";
    desk.run(&format!("{verify} --chunk-size 1000"))
        .exits(1)
        .says("--chunk-size of 1000")
        .says("205 chunks");
    desk.write("state", &file[..CHUNK + 5]).run(verify).exits(1).says("has 5 bytes");
    desk.write("state", [&file[..], b"\n"].concat())
        .run(verify)
        .exits(1)
        .says("8 bytes")
        .says("too many");
}

#[test]
fn the_manifest_itself_is_checked() {
    let (desk, file) = snapshot(10);
    let save = |manifest: &Manifest| {
        desk.write(
            "m.json",
            format!("\u{feff}{:#}", json!({"version": 1, "manifest": manifest}))
                .replace('\n', "\r\n"),
        )
    };
    let mut manifest = Manifest { file_hash: Hash([0; 32]), ..manifest_of(&file) };
    assert_eq!(complaint(save(&manifest), "state"), "wrong_id null");
    manifest.id = manifest.derived_id();
    assert_eq!(complaint(save(&manifest), "state"), "wrong_file_hash null");
    desk.run("verify snapshot absent --manifest m.json").exits(2).says("absent: cannot be read");
    save(&manifest_of(&[]))
        .run("verify snapshot state --manifest m.json")
        .exits(2)
        .says("nothing to check");
}

#[test]
fn a_forged_snapshot_is_told_as_a_story() {
    Desk::new()
        .run("check fast-sync --rules documented --only join --level core --property named_state")
        .exits(1)
        .says("the forger's late block")
        .says("no block with the full bar");
}

#[test]
fn a_joiner_whose_clock_is_a_day_behind_rightly_refuses_the_spine_for_a_while() {
    Desk::new()
        .run("simulate fast-sync --seed 120001247 --runs 1 --property refinement")
        .says("no-violation");
}
