//! A node that is sent blocks.

use quorate_adapter::spine::Input;
use quorate_core::{
    bytes::Hash,
    spine::{
        Block, Candidate,
        KeyAction::{Add, Remove},
        Manifest, Message, Phase,
    },
};

use super::{Cast, Script, Stage, stage::SEAT};
use crate::spine::{Flaw, label, with_own_id};

const BEHIND: Cast = Cast { caught_up: false, ..SEAT };

pub(super) const SCRIPTS: &[Script] = &[
    Script {
        id: "edge/signature-field",
        purpose: "Too few signatures, a repeated key, an outsider or one bad signature spoil a block.",
        covers: &[2, 7, 20],
        cast: SEAT,
        steps: |stage| {
            let [thin, whole] = [5, 7].map(|count| stage.chain(&[count], 0).remove(0));
            let (candidate, outsider) = (whole.candidate.clone(), stage.forge.outsider());
            let foreign = stage.forge.signatures(
                Phase::Cosign,
                0,
                &candidate,
                [outsider].into_iter().collect(),
            );
            let mut spoiled = [thin.clone(), thin.clone(), thin, whole.clone(), whole];
            spoiled[1].signatures.0.extend_from_within(..1);
            spoiled[2].signatures.0.extend(foreign.0);
            spoiled[3].signatures.0[6].1.0[40] ^= 1;
            spoiled[4].signatures.0.retain(|(key, _)| *key != candidate.header.producer);
            spoiled.into_iter().for_each(|block| stage.blocks(&[block]));
        },
    },
    Script {
        id: "edge/false-content",
        purpose: "A full bar does not make a node store what it knows to be false.",
        covers: &[19, 21, 22],
        cast: SEAT,
        steps: |stage| {
            stage.round(1);
            Flaw::ALL[..10].iter().for_each(|&flaw| stage.blocks(&[flawed(stage, flaw)]));
            stage.give(Input::SnapshotDropped { height: 1 });
            stage.blocks(&[flawed(stage, Flaw::Manifest)]);
            let parent = stage.genesis.after(stage.forge.rules, &flawed(stage, Flaw::Manifest));
            let earlier = stage.forge.main_block(1).checkpoint;
            let child = stage.forge.edit(&parent, stage.forge.of_round(&parent, 1, 0), |one| {
                one.payload.checkpoint = earlier
            });
            stage.blocks(&[stage.forge.block(&parent, child, 6)]);
        },
    },
    Script {
        id: "edge/earliest-block",
        purpose: "A block may be dated the tolerance before its period ends, and stored the tolerance before that.",
        covers: &[19],
        cast: SEAT,
        steps: |stage| {
            let (earliest, producer) =
                (stage.genesis.timestamp + 3_450, stage.forge.producer(&stage.genesis, 1));
            let block = stage.forge.block(
                &stage.genesis,
                stage.forge.candidate(&stage.genesis, earliest, producer, 0),
                6,
            );
            for early in [151, 150] {
                stage.wait_until(earliest - early);
                stage.relay(Message::Blocks(vec![block.clone()]));
            }
        },
    },
    Script {
        id: "edge/fallback",
        purpose: "Five signatures of eight, a second before three periods have passed and just then.",
        covers: &[8, 9],
        cast: SEAT,
        steps: |stage| {
            stage.round(stage.forge.late_round());
            for (gap, count) in [(10_799, 5), (10_800, 4), (10_800, 5)] {
                let (forge, genesis) = (&stage.forge, &stage.genesis);
                let candidate = forge.candidate(
                    genesis,
                    genesis.timestamp + gap,
                    forge.producer(genesis, 1),
                    0,
                );
                let signatures =
                    forge.signatures(Phase::Provisional, 0, &candidate, stage.others(count));
                let block = forge.block(genesis, candidate.clone(), count);
                stage.relay(Message::Provisional(Block { candidate, signatures }));
                stage.blocks(&[block]);
            }
        },
    },
    Script {
        id: "edge/ahead",
        purpose: "A block stored ahead is no floor until it is checked. Its false Merkle root raises no alarm.",
        covers: &[22, 25],
        cast: BEHIND,
        steps: |stage| {
            stage.blocks(&[flawed(stage, Flaw::MerkleRoot)]);
            stage.main_blocks(0..=2);
        },
    },
    Script {
        id: "edge/ahead-and-restarted",
        purpose: "A block that was stored ahead with a false Merkle root is still the floor after a restart.",
        covers: &[22, 25],
        cast: BEHIND,
        steps: |stage| {
            stage.blocks(&[flawed(stage, Flaw::MerkleRoot)]);
            stage.main_blocks(0..=2);
            stage.restart(false);
            reorganise(stage, 2);
        },
    },
    Script {
        id: "edge/ahead-and-false",
        purpose: "A block stored ahead turns out false, and the node halts.",
        covers: &[22],
        cast: BEHIND,
        steps: |stage| {
            stage.blocks(&[flawed(stage, Flaw::KeyChange)]);
            stage.main_blocks(0..=3);
        },
    },
    Script {
        id: "edge/after-a-snapshot",
        purpose: "References below an adopted snapshot are assumed, and the next one is checked.",
        covers: &[22, 25],
        cast: BEHIND,
        steps: |stage| {
            stage.blocks(&stage.chain(&[6, 6], 0));
            stage.give(Input::Jumped { block: stage.forge.main_block(3) });
            stage.main_blocks(4..=4);
        },
    },
    Script {
        id: "edge/floor",
        purpose: "The main chain may fork at the floor, and not below it.",
        covers: &[25],
        cast: SEAT,
        steps: |stage| {
            stage.blocks(&stage.chain(&[6], 0));
            [2, 3, 5].into_iter().for_each(|height| reorganise(stage, height));
        },
    },
    Script {
        id: "edge/fork-choice",
        purpose: "Rivals with a forged signature, as many signatures, a false second block, and more.",
        covers: &[23],
        cast: SEAT,
        steps: |stage| {
            stage.blocks(&stage.chain(&[7], 0));
            let [mut forged, mut broken] = [stage.chain(&[8], 1), stage.chain(&[6, 6], 1)];
            forged[0].signatures.0[0].1.0[40] ^= 1;
            broken[1].candidate.difficulty += 1;
            for rival in [forged, stage.chain(&[7], 1), broken] {
                stage.blocks(&rival);
            }
            stage.relay(Message::Fetch { height: 1 });
            stage.blocks(&stage.chain(&[6, 6], 1));
        },
    },
    Script {
        id: "edge/pin",
        purpose: "The pinned branch replaces a heavier one, and is then never undone.",
        covers: &[24],
        cast: Cast { pinned: true, ..SEAT },
        steps: |stage| {
            let forged = stage.chain(&[8, 8], 1);
            for blocks in [&forged, &forged, &stage.chain(&[6, 6], 0), &forged] {
                stage.blocks(blocks);
            }
        },
    },
    Script {
        id: "edge/heavy-forgery-below-the-pin",
        purpose: "The true blocks come one at a time, after a forged one with more signatures.",
        covers: &[23, 24],
        cast: Cast { pinned: true, ..SEAT },
        steps: |stage| {
            stage.blocks(&stage.chain(&[8], 1));
            stage.chain(&[6, 6], 0).into_iter().for_each(|block| stage.blocks(&[block]));
        },
    },
    Script {
        id: "edge/false-forgery-below-the-pin",
        purpose: "A forged block is stored ahead, and the main chain arrives before the pinned branch.",
        covers: &[22, 24],
        cast: Cast { pinned: true, ..BEHIND },
        steps: |stage| {
            stage.blocks(&[flawed(stage, Flaw::KeyChange)]);
            stage.main_blocks(0..=4);
            stage.blocks(&stage.chain(&[6, 6], 0));
        },
    },
    Script {
        id: "edge/pin-after-the-main-chain",
        purpose: "A true block is stored ahead, the main chain passes it, and the pinned block comes ahead.",
        covers: &[22, 24, 25],
        cast: Cast { pinned: true, ..BEHIND },
        steps: |stage| {
            let blocks = stage.chain(&[6, 6], 0);
            stage.blocks(&blocks[..1]);
            stage.main_blocks(0..=2);
            stage.blocks(&blocks[1..]);
        },
    },
    Script {
        id: "edge/padded-manifests",
        purpose: "A block lists a manifest twice, and another one whose height is above the reference.",
        covers: &[19],
        cast: SEAT,
        steps: |stage| {
            let candidate = stage.round(1);
            let listed = candidate.payload.manifests[0].clone();
            let early = with_own_id(Manifest { height: 3, ..listed.clone() });
            for extra in [listed, early] {
                let (forge, genesis) = (&stage.forge, &stage.genesis);
                let padded =
                    forge.edit(genesis, candidate.clone(), |one| one.payload.manifests.push(extra));
                stage.blocks(&[forge.block(genesis, padded, 6)]);
            }
        },
    },
    Script {
        id: "edge/manifests-in-order",
        purpose: "A block lists two manifests by falling height, and then by rising height.",
        covers: &[19],
        cast: BEHIND,
        steps: |stage| {
            let candidate = stage.round(1);
            let lower = candidate.payload.manifests[0].clone();
            let higher = with_own_id(Manifest { height: 2, ..lower.clone() });
            for listed in [[higher.clone(), lower.clone()], [lower, higher]] {
                let (forge, genesis) = (&stage.forge, &stage.genesis);
                let edited = forge
                    .edit(genesis, candidate.clone(), |one| one.payload.manifests = listed.into());
                stage.blocks(&[forge.block(genesis, edited, 6)]);
            }
        },
    },
    Script {
        id: "edge/key-comes-back",
        purpose: "A key leaves the registry and enters it again in one main block, and keeps its seat.",
        covers: &[13],
        cast: Cast { registry: &[(7, Remove), (7, Add)], ..SEAT },
        steps: |stage| stage.blocks(&stage.chain(&[6, 8], 0)),
    },
    Script {
        id: "edge/replaced-key",
        purpose: "After a key is replaced the list is as long as before, and only the new key counts.",
        covers: &[3, 13],
        cast: Cast { registry: &[(7, Remove), (8, Add)], ..SEAT },
        steps: |stage| {
            let [first, second] =
                <[_; 2]>::try_from(stage.chain(&[6, 6], 0)).expect("there are two");
            stage.blocks(&[first]);
            let producer =
                stage.forge.node(&second.candidate.header.producer).expect("it is a test key");
            let others =
                (0..7).filter(|&node| node != producer).take(if producer == 8 { 5 } else { 4 });
            for last in [7, 8] {
                let signers = others.clone().chain([producer, last]).collect();
                let signatures =
                    stage.forge.signatures(Phase::Cosign, 0, &second.candidate, signers);
                stage.blocks(&[Block { signatures, ..second.clone() }]);
            }
        },
    },
    Script {
        id: "edge/catching-up",
        purpose: "A node asks for the blocks that it lacks, and gives those that a peer lacks.",
        covers: &[27],
        cast: SEAT,
        steps: |stage| {
            let blocks = stage.chain(&[6, 6], 0);
            stage.blocks(&blocks[1..]);
            stage.give(Input::Wake);
            stage.blocks(&blocks);
            stage.restart(false);
            stage.relay(Message::Fetch { height: 2 });
            stage.propose(&blocks[0].candidate);
        },
    },
    Script {
        id: "edge/proposal-on-a-rival",
        purpose: "A proposal for the next height builds on another block, which the node asks for.",
        covers: &[27],
        cast: SEAT,
        steps: |stage| {
            stage.blocks(&stage.chain(&[6], 0));
            let child = stage.chain(&[6, 6], 1).remove(1).candidate;
            stage.wait_until(child.header.timestamp);
            stage.propose(&child);
        },
    },
    Script {
        id: "finding/h5-many-hashes",
        purpose: "A child is built on a copy of the stored block that has one signature fewer.",
        covers: &[2],
        cast: SEAT,
        steps: |stage| {
            stage.blocks(&stage.chain(&[7], 0));
            stage.blocks(&stage.chain(&[6, 6], 0)[1..]);
        },
    },
    Script {
        id: "finding/h6-floor-falls",
        purpose: "A heavier rival with a lower reference comes, and then a fork of the main chain.",
        covers: &[23, 25],
        cast: SEAT,
        steps: |stage| {
            stage.blocks(&stage.chain(&[6], 0));
            stage.blocks(&stage.chain(&[7], 1));
            reorganise(stage, 2);
        },
    },
    Script {
        id: "finding/h8-own-list",
        purpose: "A block removes two of eight keys, and has the five signatures that six seats need.",
        covers: &[13],
        cast: Cast { registry: &[(6, Remove), (7, Remove)], ..SEAT },
        steps: |stage| stage.blocks(&stage.chain(&[5], 0)),
    },
    Script {
        id: "finding/h9-floor-trap",
        purpose: "One of five keys is removed, and the other four sign the next block.",
        covers: &[7],
        cast: Cast { seats: 5, registry: &[(4, Remove)], ..SEAT },
        steps: |stage| stage.chain(&[5, 4], 0).into_iter().for_each(|block| stage.blocks(&[block])),
    },
    Script {
        id: "finding/h15-unframed-payload",
        purpose: "The 220 bytes of five key changes come as a manifest, under the true signatures.",
        covers: &[5, 19],
        cast: Cast { registry: &[(8, Add), (9, Add), (10, Add), (11, Add), (12, Add)], ..BEHIND },
        steps: |stage| {
            let candidate = stage.forge.of_round(&stage.genesis, 1, 0);
            let candidate =
                stage.forge.edit(&stage.genesis, candidate, |one| one.payload.manifests.clear());
            let mut block = stage.forge.block(&stage.genesis, candidate, 6);
            reframe(&mut block.candidate);
            stage.blocks(&[block]);
        },
    },
];

fn flawed(stage: &Stage, flaw: Flaw) -> Block {
    let (forge, genesis) = (&stage.forge, &stage.genesis);
    forge.block(genesis, forge.spoil(genesis, forge.of_round(genesis, 1, 0), flaw), 6)
}

fn reorganise(stage: &mut Stage, height: u32) {
    let mut block = stage.forge.main_block(height);
    block.checkpoint.hash = label("fork", height);
    stage.give(Input::MainBlock { block });
}

/// Reads the payload's bytes as one manifest of four chunks.
fn reframe(candidate: &mut Candidate) {
    fn at<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
        std::array::from_fn(|index| bytes[start + index])
    }
    let bytes = candidate.payload.records();
    candidate.payload.key_changes.clear();
    candidate.payload.manifests = vec![Manifest {
        id: i64::from_le_bytes(at(&bytes, 0)),
        file_hash: Hash(at(&bytes, 8)),
        chunk_hashes: (0..4).map(|index| Hash(at(&bytes, 40 + 32 * index))).collect(),
        height: u32::from_le_bytes(at(&bytes, 168)),
        spine_height: u32::from_le_bytes(at(&bytes, 172)),
        chain_type: u32::from_le_bytes(at(&bytes, 176)),
        expiry: i64::from_le_bytes(at(&bytes, 180)),
        genesis: Some(Hash(at(&bytes, 188))),
    }];
}
