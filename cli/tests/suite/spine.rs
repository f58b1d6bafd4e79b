//! `spine`, from the command line.

use base64::prelude::{BASE64_STANDARD, Engine};
use quorate_adapter::spine::Input;
use quorate_core::{
    bytes::Bytes,
    spine::{Block, Message, Phase, Rules},
};
use quorate_harness::{
    RealKeys,
    spine::{Forge, scripts},
};
use serde_json::{Value, json};

use crate::Desk;

const VERIFY: &str = "verify spine-block block.json --signers signers.json --network devnet";

/// Eleven seats, and a late block that `count` of them signed.
fn signed_by(count: usize) -> (Desk, Forge<RealKeys>, Block) {
    let (desk, forge) = (Desk::new(), Forge::new(RealKeys(0), Rules::HARDENED, 11, 5));
    let genesis = forge.genesis();
    let block = forge.block(&genesis, forge.of_round(&genesis, forge.late_round(), 0), count);
    desk.write("signers.json", json!({"version": 1, "signers": forge.network.signers}).to_string());
    desk.write("block.json", file(&block).to_string());
    (desk, forge, block)
}

fn file(Block { candidate, signatures }: &Block) -> Value {
    let (header, signatures) = (Bytes(candidate.header.encode()), Bytes(signatures.encode()));
    json!({"version": 1, "header": header, "signatures": signatures, "payload": candidate.payload})
}

#[test]
fn a_spine_block_needs_the_bar_that_applies() {
    signed_by(8).0.run(VERIFY).exits(0).says("valid: 8 of 11 seats signed").says("1 manifest");
    let (desk, ..) = signed_by(6);
    let late = format!("{VERIFY} --parent-time 1700000000");
    desk.run(&late).exits(1).says("the bar is 8");
    desk.run(&format!("{VERIFY} --rules documented")).exits(1).says("the bar is 8");
    desk.run(&format!("{late} --rules documented")).exits(0).says("the fallback bar");
}

#[test]
fn the_first_bad_entry_of_a_spine_block_is_named() {
    let (desk, forge, block) = signed_by(9);
    let verdict = |edit: &dyn Fn(&mut Block)| {
        let mut block = block.clone();
        edit(&mut block);
        let report = desk
            .write("block.json", file(&block).to_string())
            .run(&format!("{VERIFY} --json"))
            .exits(1)
            .json();
        format!("{} {}", report["reason"].as_str().unwrap(), report["entry"])
    };
    assert_eq!(
        verdict(&|block| block.signatures.0[3..].iter_mut().for_each(|one| one.1.0[0] ^= 1)),
        "bad_signature 3"
    );
    assert_eq!(verdict(&|block| block.signatures.0.extend_from_within(2..3)), "repeated_signer 9");
    assert_eq!(
        verdict(&|block| block.signatures.0[1].0 = forge.key(forge.outsider())),
        "outsider 1"
    );
    assert_eq!(verdict(&|block| block.candidate.payload.manifests.clear()), "wrong_payload null");
    let provisional = forge.signatures(Phase::Provisional, 0, &block.candidate, forge.seats(0));
    assert_eq!(verdict(&|block| block.signatures = provisional.clone()), "bad_signature 0");
    desk.run(VERIFY).exits(1).says("provisional").says(&forge.key(0).to_string());
}

#[test]
fn a_payload_that_is_read_as_other_records_is_invalid() {
    let stage = scripts::named("finding/h15-unframed-payload").play(Rules::HARDENED, 0).unwrap();
    let Some((Input::Message { bytes, .. }, _)) = stage.steps.last() else { panic!() };
    let Some(Message::Blocks(blocks)) = Message::decode(&bytes.0) else { panic!() };
    let desk = Desk::new();
    desk.write(
        "signers.json",
        json!({"version": 1, "signers": stage.forge.network.signers}).to_string(),
    );
    desk.write("block.json", file(&blocks[0]).to_string());
    assert_eq!(desk.run(&format!("{VERIFY} --json")).exits(1).json()["reason"], "misframed");
    desk.run(&format!("{VERIFY} --rules documented")).exits(0);
}

#[test]
fn spine_files_are_read_as_people_save_them() {
    let (desk, forge, block) = signed_by(8);
    let mut saved = file(&block);
    saved["header"] = saved["header"].as_str().unwrap().to_uppercase().into();
    saved["payload"]["manifests"][0]["id"] = block.candidate.payload.manifests[0].id.into();
    desk.write("block.json", format!("\u{feff}{saved:#}").replace('\n', "\r\n"))
        .run(VERIFY)
        .exits(0);

    let bare: Value =
        forge.network.signers.iter().map(|key| BASE64_STANDARD.encode(key.0)).collect();
    desk.write("signers.json", bare.to_string()).run(VERIFY).exits(0).says("8 of 11");

    saved["header"] = "00".into();
    desk.write("block.json", saved.to_string()).run(VERIFY).exits(2).says("header: it has 1 byte");
    let twice = json!({"version": 1, "signers": [forge.key(0), forge.key(0)]});
    desk.write("signers.json", twice.to_string()).run(VERIFY).exits(2).says("listed twice");
    desk.write("signers.json", vec![b' '; 2 << 20]).run(VERIFY).exits(2).says("too large");
}

#[test]
fn the_documented_spine_forks_and_stalls_in_a_story() {
    let desk = Desk::new();
    desk.run("check spine --rules documented --level spec --property agreement --set byzantine=1")
        .exits(1)
        .says("Three periods have passed")
        .says("gathers 6 signatures");
    desk.run("check spine --rules documented --only recovery --set byzantine=0")
        .exits(1)
        .says("Then, for ever");
}
