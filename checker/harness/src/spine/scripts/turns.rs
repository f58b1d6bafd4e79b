//! Whose round it is, how old a reference may be, the clock, and a halt.

use quorate_adapter::spine::Input;
use quorate_core::spine::{Candidate, Link, Message, Rules};

use super::{Script, Stage, stage::SEAT};

pub(super) const SCRIPTS: &[Script] = &[
    Script {
        id: "edge/turns",
        purpose: "The second block is offered by the seat that the lottery draws, and by the one after the first's producer.",
        covers: &[10, 29],
        cast: SEAT,
        steps: turns,
    },
    Script {
        id: "edge/old-reference",
        purpose: "A reference is a block more than twice the depth below the tip, and then just that far.",
        covers: &[30],
        cast: SEAT,
        steps: |stage| {
            stage.main_blocks(5..=7);
            for reference in [2, 3] {
                let candidate = referring_to(stage, reference);
                stage.propose(&candidate);
            }
        },
    },
    Script {
        id: "edge/one-block-behind",
        purpose: "The seat gets the main block that makes the reference deep enough just after the proposal.",
        covers: &[15, 30],
        cast: SEAT,
        steps: |stage| {
            let candidate = referring_to(stage, 3);
            stage.propose(&candidate);
            stage.main_blocks(5..=5);
        },
    },
    Script {
        id: "edge/clock-jump",
        purpose: "The clock leaps 30 rounds. Four other seats bear it out, and then five.",
        covers: &[31],
        cast: SEAT,
        steps: |stage| {
            let candidate = stage.round(31);
            stage.give(Input::Wake);
            for seats in [4, 5] {
                stage.tell_the_time(seats);
                stage.relay(Message::WhatTime);
                stage.propose(&candidate);
            }
        },
    },
    Script {
        id: "edge/halt-and-restart",
        purpose: "A block that was stored ahead differs from the main chain. The node halts, and is restarted.",
        covers: &[22, 32],
        cast: SEAT,
        steps: |stage| {
            let candidate = referring_to(stage, 5);
            let wrong = stage
                .forge
                .edit(&stage.genesis, candidate, |one| one.payload.checkpoint.hash.0[0] ^= 1);
            stage.blocks(&[stage.forge.block(&stage.genesis, wrong, 6)]);
            stage.main_blocks(5..=5);
            stage.restart(false);
            stage.main_blocks(6..=6);
        },
    },
];

/// The first round's true candidate with this reference.
fn referring_to(stage: &mut Stage, reference: u32) -> Candidate {
    let (candidate, payload) = (stage.round(1), stage.forge.payload(1, 0, reference));
    stage.forge.edit(&stage.genesis, candidate, |one| one.payload = payload)
}

fn turns(stage: &mut Stage) {
    let blocks = stage.chain(&[6], 0);
    stage.blocks(&blocks);
    stage.main_blocks(5..=6);
    let parent = stage.genesis.after(stage.forge.rules, &blocks[0]);
    let now = stage.forge.moment(&parent, 1);
    stage.wait_until(now);
    let in_turns = stage.genesis.after(Rules::HARDENED, &blocks[0]).queue;
    for queue in [Vec::new(), in_turns] {
        let producer = stage.forge.producer(&Link { queue, ..parent.clone() }, 1);
        let candidate = stage.forge.candidate(&parent, now, producer, 0);
        stage.send(producer, stage.forge.proposal(1, &candidate, None));
    }
}
