//! A seat as signer and as producer.

use quorate_adapter::spine::{Input, StorageMode};
use quorate_core::{
    bytes::Bytes,
    spine::{Candidate, Certified, Message, Phase},
};

use super::{Cast, Script, Stage, stage::SEAT};
use crate::spine::Flaw;

pub(super) const SCRIPTS: &[Script] = &[
    Script {
        id: "edge/flawed-proposals",
        purpose: "A seat refuses a candidate with any one flaw, and then signs the true one.",
        covers: &[15, 19, 21, 26],
        cast: SEAT,
        steps: |stage| {
            let candidate = stage.round(1);
            stage.give(Input::Message { from: stage.forge.key(0), bytes: Bytes(vec![1; 9]) });
            for flaw in Flaw::ALL {
                stage.propose(&stage.forge.spoil(&stage.genesis, candidate.clone(), flaw));
            }
            let undrawn =
                stage.forge.candidate(&stage.genesis, candidate.header.timestamp, stage.me, 0);
            stage.propose(&undrawn);
            let reseeded = (1..).map(|height| stage.forge.seed(height));
            let mut reseeded = reseeded
                .filter(|seed| stage.genesis.producer(seed, 1) == Some(candidate.header.producer));
            let seed = reseeded.next().expect("some seed draws the same seat");
            stage.propose(
                &stage.forge.edit(&stage.genesis, candidate.clone(), |one| one.header.seed = seed),
            );
            stage.propose(&candidate);
        },
    },
    Script {
        id: "edge/freshness",
        purpose: "A proposal is signed from 150 seconds before its timestamp to 60 after.",
        covers: &[14, 17],
        cast: SEAT,
        steps: |stage| {
            let candidate = stage.forge.of_round(&stage.genesis, 1, 0);
            for age in [-151, -150, 60, 61] {
                stage.wait_until(candidate.header.timestamp + age);
                stage.propose(&candidate);
            }
        },
    },
    Script {
        id: "edge/abstention",
        purpose: "A seat abstains until it has the reference block, its depth and the snapshot.",
        covers: &[15],
        cast: Cast { caught_up: false, ..SEAT },
        steps: |stage| {
            let candidate = stage.round(1);
            for heights in [0..=1, 2..=3, 4..=4] {
                stage.main_blocks(heights);
                stage.propose(&candidate);
            }
            stage.give(Input::Snapshot { manifest: stage.forge.snapshot() });
            stage.propose(&candidate);
            stage.give(Input::SnapshotDropped { height: 1 });
            stage.propose(&candidate);
        },
    },
    Script {
        id: "edge/durable-vote",
        purpose: "No vote leaves before its record is written, and a restart forgets none.",
        covers: &[16],
        cast: SEAT,
        steps: |stage| {
            let (first, rival) = (stage.round(1), stage.forge.of_round(&stage.genesis, 1, 1));
            stage.give(Input::Storage { mode: StorageMode::Fail });
            stage.propose(&rival);
            stage.restart(false);
            stage.give(Input::Storage { mode: StorageMode::Hold });
            stage.propose(&first);
            stage.restart(true);
            stage.propose(&rival);
            stage.propose(&first);
        },
    },
    Script {
        id: "edge/second-round",
        purpose: "A seat that has voted in one round is asked to vote otherwise in the next.",
        covers: &[16, 17],
        cast: SEAT,
        steps: |stage| {
            let first = stage.round(1);
            stage.propose(&first);
            let second = stage.round(2);
            for node in stage.others(3).iter() {
                stage.propose(&second);
                stage.send(node, Message::Vote(stage.forge.vote(node, Phase::Refuse, 0, &first)));
            }
            stage.propose(&second);
        },
    },
    Script {
        id: "edge/stale-proposal",
        purpose: "A seat that has signed nothing gets a dead proposal.",
        covers: &[14, 17],
        cast: SEAT,
        steps: |stage| {
            let first = stage.round(1);
            stage.wait_until(first.header.timestamp + 61);
            stage.propose(&first);
        },
    },
    Script {
        id: "edge/locks",
        purpose: "A lock survives a restart, and yields only to a newer prepare certificate.",
        covers: &[16, 18],
        cast: SEAT,
        steps: locks,
    },
    Script {
        id: "edge/certified-without-snapshot",
        purpose: "A seat that lacks the snapshot still helps a certified header to finish.",
        covers: &[15, 18],
        cast: Cast { caught_up: false, ..SEAT },
        steps: |stage| {
            stage.main_blocks(0..=4);
            let first = stage.round(1);
            stage.propose(&first);
            stage.round(2);
            offer_again(stage, 2, stage.certified(Phase::Prepare, 1, &first));
        },
    },
    Script {
        id: "edge/produces",
        purpose: "The drawn seat proposes in its round, and seals once, at the bar.",
        covers: &[10, 11, 12, 13, 28],
        cast: Cast { leads: Some(1), ..SEAT },
        steps: |stage| {
            stage.give(Input::Wake);
            let own = stage.round(1);
            stage.give(Input::Wake);
            if stage.forge.rules.locking {
                votes(stage, Phase::Prepare, &own, 5);
                votes(stage, Phase::Commit, &own, 5);
            }
            votes(stage, Phase::Cosign, &own, 6);
        },
    },
    Script {
        id: "edge/collection-ends",
        purpose: "A producer counts no repeated or forged vote, and none after 60 seconds.",
        covers: &[28],
        cast: Cast { leads: Some(1), ..SEAT },
        steps: |stage| {
            let own = stage.round(1);
            let phase = if stage.forge.rules.locking { Phase::Prepare } else { Phase::Cosign };
            stage.give(Input::Wake);
            stage.wait_until(own.header.timestamp + 60);
            votes(stage, phase, &own, 4);
            votes(stage, phase, &own, 1);
            let (round, outsider) = (u32::from(phase == Phase::Prepare), stage.forge.outsider());
            let foreign = Message::Vote(stage.forge.vote(outsider, phase, round, &own));
            let fifth =
                (stage.others(5) - stage.others(4)).iter().next().expect("there are 8 seats");
            stage.send(outsider, foreign.clone());
            stage.send(fifth, foreign);
            stage.wait_until(own.header.timestamp + 61);
            stage.send(fifth, Message::Vote(stage.forge.vote(fifth, phase, round, &own)));
        },
    },
    Script {
        id: "edge/proposes-the-lock",
        purpose: "A producer that is shown a lock proposes that header, and not its own.",
        covers: &[11, 18],
        cast: Cast { leads: Some(2), ..SEAT },
        steps: |stage| {
            let first = stage.forge.of_round(&stage.genesis, 1, 1);
            stage.round(2);
            stage.relay(Message::Prepared(stage.certified(Phase::Prepare, 1, &first)));
            stage.give(Input::Wake);
        },
    },
    Script {
        id: "edge/proposes-the-newest-lock",
        purpose: "A producer that is shown two locks proposes the header of the later round.",
        covers: &[11, 18],
        cast: Cast { leads: Some(3), ..SEAT },
        steps: |stage| {
            stage.round(3);
            for round in [1, 2, 1] {
                let locked = stage.forge.of_round(&stage.genesis, round, 0);
                stage.relay(Message::Prepared(stage.certified(Phase::Prepare, round, &locked)));
            }
            stage.give(Input::Wake);
        },
    },
    Script {
        id: "edge/first-round-does-not-wait",
        purpose: "The first round's producer proposes as its round begins, since nobody is locked.",
        covers: &[11, 18],
        cast: Cast { leads: Some(1), ..SEAT },
        steps: |stage| {
            let start = stage.genesis.timestamp + stage.forge.network.params.round_start(1);
            for time in [start - 1, start] {
                stage.wait_until(time);
                stage.give(Input::Wake);
            }
        },
    },
    Script {
        id: "edge/late-proposals",
        purpose: "Two late headers of one round: only provisional signatures go to both.",
        covers: &[8, 9],
        cast: SEAT,
        steps: |stage| {
            let round = stage.forge.late_round();
            let first = stage.round(round);
            stage.propose(&first);
            stage.propose(&stage.forge.of_round(&stage.genesis, round, 1));
        },
    },
    Script {
        id: "finding/h14-earlier-rounds",
        purpose: "The first round's producer proposes in the second.",
        covers: &[11],
        cast: SEAT,
        steps: |stage| {
            let (timestamp, earlier) =
                (stage.round(2).header.timestamp, stage.forge.producer(&stage.genesis, 1));
            assert_ne!(earlier, stage.forge.producer(&stage.genesis, 2), "the rounds must differ");
            stage.propose(&stage.forge.candidate(&stage.genesis, timestamp, earlier, 0));
        },
    },
];

fn votes(stage: &mut Stage, phase: Phase, candidate: &Candidate, count: usize) {
    for node in stage.others(count).iter() {
        let vote = stage.forge.vote(node, phase, (phase != Phase::Cosign).into(), candidate);
        stage.send(node, Message::Vote(vote));
    }
}

fn offer_again(stage: &mut Stage, round: u32, Certified { candidate, certificate }: Certified) {
    let from = stage.forge.producer(&stage.genesis, round);
    stage.send(from, Message::Offer { round, candidate, certificate: Some(certificate) });
}

fn locks(stage: &mut Stage) {
    let (first, twin) = (stage.round(1), stage.forge.of_round(&stage.genesis, 1, 1));
    stage.relay(Message::Prepared(stage.forge.certified(
        Phase::Prepare,
        1,
        &first,
        stage.others(5),
    )));
    stage.relay(Message::Prepared(stage.certified(Phase::Prepare, 1, &first)));
    stage.restart(false);
    let second = stage.round(2);
    stage.give(Input::Wake);
    stage.propose(&second);
    offer_again(stage, 2, stage.certified(Phase::Prepare, 1, &twin));
    stage.round(3);
    stage.relay(Message::Prepared(stage.certified(Phase::Prepare, 2, &second)));
    offer_again(stage, 3, stage.certified(Phase::Prepare, 2, &second));
    stage.relay(Message::Committed(stage.certified(Phase::Prepare, 3, &second)));
    stage.relay(Message::Committed(stage.certified(Phase::Commit, 3, &second)));
    stage.relay(Message::Committed(stage.certified(Phase::Commit, 1, &first)));
}
