//! Checks of origin signatures, light blocks and disputes.

use k256::ecdsa::Signature;
use quorate_adapter::height_sync::Function;
use quorate_core::{
    bytes::Bytes,
    height_sync::{self as real, Config, Pin, light_block::LightBlock},
};
use quorate_harness::{
    RealKeys,
    height_sync::{
        Ballot::{Absent, For, Nil},
        CHAIN_ID, Fixture, Validators,
    },
};
use quorate_spec::height_sync::Section;

use super::{Call, own_choice};

const HEIGHT: u64 = 7;
const NOW_MS: u64 = 1_800_000_000_000;

pub(super) fn all(fixture: &Fixture) -> Vec<Call> {
    of_signatures(fixture)
        .into_iter()
        .chain(of_light_blocks(fixture))
        .chain(of_disputes(fixture))
        .collect()
}

fn high_s_twin(section: &mut real::Section) {
    let (r_and_s, id) = section.signature.0.split_at_mut(64);
    let (r, s) = Signature::from_slice(r_and_s).expect("a host made it").split_scalars();
    r_and_s.copy_from_slice(&Signature::from_scalars(r, -s).expect("neither is 0").to_bytes());
    id[0] ^= 1;
}

fn of_signatures(fixture: &Fixture) -> Vec<Call> {
    type Edit = fn(&mut real::Section);
    let edits: [(&str, Edit); _] = [
        ("as-signed", |_| ()),
        ("high-s", high_s_twin),
        ("field-10-changed", |section| section.tip_age_ms = 1),
        ("height-changed", |section| section.height += 1),
        ("hash-in-capitals", |section| section.hash.make_ascii_uppercase()),
        ("as-a-request", |section| section.response = false),
        ("no-originator", |section| section.originator.clear()),
        ("recovery-id-27", |section| section.signature.0[64] += 27),
        ("64-bytes", |section| section.signature.0.truncate(64)),
    ];
    let signed = Section::anchor(1, HEIGHT, 0);
    let call = |name, chain_id: &str, section| {
        let function = Function::VerifyOrigin { chain_id: chain_id.into(), section };
        Call::new(name, "A signed response, whole or altered.", &[6], function)
    };
    let edited = edits.map(|(name, edit)| {
        let mut section = fixture.response(signed);
        edit(&mut section);
        call(name, CHAIN_ID, section)
    });
    let others = [
        call("other-signer", CHAIN_ID, fixture.response(signed.unsigned())),
        call("other-chain", "another", fixture.response(signed)),
    ];
    edited.into_iter().chain(others).collect()
}

fn of_light_blocks(fixture: &Fixture) -> Vec<Call> {
    let (set, other) =
        (Validators::new(RealKeys(1), &[4, 2, 2, 1]), Validators::new(RealKeys(2), &[1]));
    let commit = |ballots| set.commit(set.header(CHAIN_ID, HEIGHT), ballots);
    let edited = |edit: fn(&mut LightBlock)| {
        let mut block = commit(&[For; 4]);
        edit(&mut block);
        block.encode()
    };
    let pin = Pin {
        validators_hash: set.hash(),
        first_height: 1,
        last_height: HEIGHT,
        expires_ms: NOW_MS + 1,
    };
    let call = |name, pin, height, bytes| {
        let config = Config { pins: vec![pin], ..fixture.setup.config().clone() };
        let function =
            Function::CheckLightBlock { config, now_ms: NOW_MS, height, bytes: Bytes(bytes) };
        Call::new(name, "A light block of validators with powers 4, 2, 2 and 1.", &[15], function)
    };
    let whole = edited(|_| ());
    let blocks = [
        ("seven-of-nine", commit(&[For, For, Absent, For]).encode()),
        ("exactly-two-thirds", commit(&[For, For, Absent, Absent]).encode()),
        ("nil-votes", commit(&[For, Nil, Nil, Nil]).encode()),
        ("missing-entry", commit(&[For; 3]).encode()),
        (
            "repeated-vote",
            edited(|block| {
                let votes = &mut block.signed_header.commit.signatures;
                votes[1] = votes[0].clone();
            }),
        ),
        ("altered-header", edited(|block| block.signed_header.header.version.app = 1)),
        ("altered-round", edited(|block| block.signed_header.commit.round = 1_u8.into())),
        ("other-validators", other.commit(set.header(CHAIN_ID, HEIGHT), &[For]).encode()),
        ("unpinned-set", other.commit(other.header(CHAIN_ID, HEIGHT), &[For]).encode()),
        ("other-chain", set.commit(set.header("another", HEIGHT), &[For; 4]).encode()),
        ("cut-short", whole[..100].into()),
    ];
    let pins = [
        ("other-height", pin, HEIGHT - 1),
        ("past-the-pin", Pin { last_height: HEIGHT - 1, ..pin }, HEIGHT),
        ("expired-pin", Pin { expires_ms: NOW_MS, ..pin }, HEIGHT),
    ];
    let pins = pins.map(|(name, pin, height)| call(name, pin, height, whole.clone()));
    blocks.map(|(name, bytes)| call(name, pin, HEIGHT, bytes)).into_iter().chain(pins).collect()
}

fn of_disputes(fixture: &Fixture) -> Vec<Call> {
    let truth = Section::anchor(1, HEIGHT, 0);
    let (lie, proof) = (truth.faked(), Some(HEIGHT));
    let disputes = [
        ("convicted", lie.unsigned(), Some(lie), proof),
        ("claim-is-signed", lie, None, proof),
        ("no-evidence", lie.unsigned(), None, proof),
        ("forged-evidence", lie.unsigned(), Some(lie.unsigned()), proof),
        ("evidence-for-the-true-block", lie.unsigned(), Some(truth), proof),
        (
            "evidence-of-another-host",
            lie.unsigned(),
            Some(Section { originator: Some(2), ..lie }),
            proof,
        ),
        (
            "evidence-for-another-height",
            lie.unsigned(),
            Some(Section::anchor(1, HEIGHT + 1, 0).faked()),
            proof,
        ),
        ("true-claim", truth, Some(truth), proof),
        ("no-light-block", truth, Some(truth), None),
        ("light-block-of-another-height", lie, Some(lie), Some(HEIGHT + 1)),
    ];
    let call = |(name, claim, shown, proof): (_, _, Option<Section>, Option<u64>)| {
        let function = Function::Judge {
            config: fixture.setup.config().clone(),
            now_ms: NOW_MS,
            claim: fixture.request(claim),
            evidence: shown.map(|shown| fixture.evidence(shown)),
            light_block: proof.map(|height| fixture.keys.light_block(height)),
        };
        own_choice(Call::new(name, "A dispute over a claim in a host's name.", &[29], function))
    };
    disputes.map(call).into()
}
