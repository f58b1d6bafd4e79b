//! Scripts for one real joiner. They are findings, tests and vectors at once.

mod stage;

use quorate_core::{
    fast_sync::{Input, Output, Rules},
    spine::{KeyAction, Pin},
};

pub use stage::Stage;

use super::Snapshot;

pub struct Script {
    pub id: &'static str,
    pub purpose: &'static str,
    /// The numbers of the rules that it exercises.
    pub covers: &'static [u8],
    steps: fn(&mut Stage),
}

impl Script {
    /// `seed` decides the keys.
    pub fn play(&self, rules: Rules, seed: u64) -> Stage {
        let mut stage = Stage::new(rules, seed);
        (self.steps)(&mut stage);
        stage
    }
}

/// # Panics
///
/// If there is no such script.
pub fn named(id: &str) -> &'static Script {
    SCRIPTS.iter().find(|script| script.id == id).expect(id)
}

pub const SCRIPTS: &[Script] = &[
    Script {
        id: "edge/when-to-start",
        purpose: "No manifest, 99 blocks behind, at the snapshot, no registered peer; and then all is well.",
        covers: &[7],
        steps: |stage| {
            stage.start(0, 100, 0..3);
            stage.give(Input::Blocks { blocks: vec![stage.first_block(8)] });
            stage.start(1, 100, 0..3);
            stage.start(100, 200, 0..3);
            stage.start(0, 100, []);
            stage.start(99, 199, 0..3);
        },
    },
    Script {
        id: "edge/pin-ahead",
        purpose: "No manifest is used before the pin, and then the newest is.",
        covers: &[6, 7],
        steps: |stage| {
            let (first, newer) = (stage.first_block(8), Snapshot::new(1, 2));
            let parent = stage.rig.forge.genesis().after(stage.rig.forge.rules, &first);
            let second = stage.rig.publish(&parent, &newer, 340, 8);
            stage.rig.forge.network.pin =
                Some(Pin { height: 2, hash: second.hash(stage.rig.forge.rules) });
            (stage.served, stage.attested) = (newer.clone(), newer);
            for block in [first, second] {
                stage.give(Input::Blocks { blocks: vec![block] });
                stage.start(0, 340, 0..3);
            }
            stage.run();
        },
    },
    Script {
        id: "edge/stale-pin",
        purpose: "The pinned block is a second older than a pin may be.",
        covers: &[6],
        steps: |stage| {
            stage.rig.params.pin_lifetime = 86_399;
            stage.join(3);
        },
    },
    Script {
        id: "edge/conflicting-spines",
        purpose: "Two first blocks each have a full bar.",
        covers: &[6],
        steps: |stage| {
            stage.give(Input::Blocks { blocks: vec![stage.first_block(8)] });
            stage.served = stage.served.forged();
            stage.join(3);
        },
    },
    Script {
        id: "edge/conflict-while-fetching",
        purpose: "A rival of the block that published the manifest comes during the download.",
        covers: &[6],
        steps: |stage| {
            stage.join(3);
            let genesis = stage.rig.forge.genesis();
            let rival = stage.rig.publish(&genesis, &stage.served.forged(), 100, 8);
            stage.give(Input::Blocks { blocks: vec![rival] });
            stage.run();
        },
    },
    Script {
        id: "edge/whole-run",
        purpose: "A false chunk and a missing one are asked of others, as is an invalid block.",
        covers: &[8, 9, 10, 11, 12, 13, 14],
        steps: |stage| {
            stage.join(4);
            if let Some(Output::RequestChunk { peer, index, .. }) = stage.pending.pop_front() {
                stage.give(Input::Chunk { from: peer, index, bytes: stage.served.chunk(1) });
                stage.give(Input::Chunk { from: peer, index, bytes: stage.served.chunk(index) });
            }
            withhold(stage, 1);
            stage.run();
            stage.give(Input::BestHeight { height: 103 });
            [true, false, true, true]
                .into_iter()
                .for_each(|valid| stage.give(Input::Applied { valid }));
        },
    },
    Script {
        id: "edge/sixteen-slices",
        purpose: "Forty chunks are fetched in sixteen slices.",
        covers: &[8],
        steps: |stage| {
            stage.served = Snapshot::new(40, 1);
            stage.join(4);
        },
    },
    Script {
        id: "edge/no-source",
        purpose: "No peer has a chunk, and then none has a block.",
        covers: &[8, 14],
        steps: |stage| {
            stage.served = Snapshot::new(1, 1);
            stage.join(2);
            withhold(stage, 2);
            (0..2).for_each(|_| stage.give(Input::Applied { valid: false }));
        },
    },
    Script {
        id: "edge/damaged-file",
        purpose: "The file that is read back has another hash.",
        covers: &[9, 14],
        steps: |stage| fail_at(stage, |job| *job == Output::HashFile),
    },
    Script {
        id: "edge/load-fails",
        purpose: "The host cannot load the file.",
        covers: &[10, 14],
        steps: |stage| fail_at(stage, |job| matches!(job, Output::Stage { .. })),
    },
    Script {
        id: "edge/adoption-fails",
        purpose: "The adoption is rolled back.",
        covers: &[10, 14],
        steps: |stage| fail_at(stage, |job| matches!(job, Output::Adopt { .. })),
    },
    Script {
        id: "edge/contradicted",
        purpose: "Every peer has other rows.",
        covers: &[12, 13],
        steps: |stage| {
            stage.attested = Snapshot::new(2, 9);
            stage.join(9);
            stage.run();
        },
    },
    Script {
        id: "edge/restore",
        purpose: "The older of two snapshots is fetched from its holders, and staged.",
        covers: &[5, 15],
        steps: |stage| {
            let first = stage.first_block(8);
            let parent = stage.rig.forge.genesis().after(stage.rig.forge.rules, &first);
            let blocks = vec![first, stage.rig.publish(&parent, &Snapshot::new(1, 2), 340, 8)];
            stage.give(Input::Blocks { blocks });
            for height in [101, 100] {
                stage.pending.clear();
                stage.give(Input::Restore { height, peers: stage.rig.peers(0..11) });
            }
            withhold(stage, 1);
            stage.run();
        },
    },
    Script {
        id: "finding/h7-fallback-keys",
        purpose: "A late block has six signatures of eleven.",
        covers: &[6],
        steps: |stage| {
            stage.give(Input::Blocks { blocks: vec![stage.first_block(6)] });
            stage.start(0, 102, 0..3);
        },
    },
    Script {
        id: "finding/h7-retired-keys",
        purpose: "There is no pin, and the first list's keys sign a snapshot and vouch for it.",
        covers: &[6],
        steps: |stage| {
            stage.rig.forge.network.pin = None;
            (stage.served, stage.attested) = (stage.served.forged(), stage.served.forged());
            stage.join(3);
            stage.run();
        },
    },
    Script {
        id: "finding/h10-predictable-sample",
        purpose: "The sample misses the false row, and the peers have the true snapshot.",
        covers: &[11, 12],
        steps: |stage| {
            stage.served = stage.served.forged();
            stage.join(3);
            stage.run();
        },
    },
    Script {
        id: "finding/h11-silence",
        purpose: "One peer agrees, one leaves out a row, and time is up twice.",
        covers: &[12, 13],
        steps: |stage| {
            stage.join(9);
            if let Some(Output::Ask { peers, rows, .. }) = stage.run_until(is_ask) {
                stage.give(stage.attested.answer(peers[0], &rows));
                stage.give(stage.attested.answer(peers[1], &rows[1..]));
            }
            (0..2).for_each(|_| stage.give(Input::PollTimeout));
        },
    },
    Script {
        id: "finding/h11-forged-voters",
        purpose: "The forged block replaces the three honest peers with two of the forger's.",
        covers: &[12],
        steps: forged_voters,
    },
    Script {
        id: "finding/h19-replaced-peers",
        purpose: "The seven polled peers are kept silent, and the forger has two of the others.",
        covers: &[13],
        steps: silence_seven,
    },
    Script {
        id: "finding/h12-literal-table",
        purpose: "One of the first three peers contradicts the other two.",
        covers: &[13],
        steps: |stage| {
            stage.join(4);
            if let Some(Output::Ask { peers, rows, .. }) = stage.run_until(is_ask) {
                stage.give(Snapshot::new(2, 9).answer(peers[0], &rows));
                peers[1..].iter().for_each(|&peer| stage.give(stage.attested.answer(peer, &rows)));
            }
            stage.run();
        },
    },
];

fn is_ask(output: &Output) -> bool {
    matches!(output, Output::Ask { .. })
}

/// The next requests go unanswered.
fn withhold(stage: &mut Stage, count: usize) {
    for _ in 0..count {
        if let Some(Output::RequestChunk { peer, index, .. }) = stage.pending.pop_front() {
            stage.give(Input::ChunkMissing { from: peer, index });
        }
    }
}

fn fail_at(stage: &mut Stage, job: fn(&Output) -> bool) {
    stage.join(3);
    stage.run_until(job);
    stage.disk().work(false).into_iter().for_each(|failure| stage.give(failure));
}

fn silence_seven(stage: &mut Stage) {
    stage.served = stage.served.forged();
    stage.join(11);
    let mut silenced = Vec::new();
    for _ in 0..4 {
        let Some(Output::Ask { peers, rows, .. }) = stage.run_until(is_ask) else { break };
        let is_wide = silenced.len() >= 7;
        let new: Vec<_> = peers.into_iter().filter(|peer| !silenced.contains(peer)).collect();
        new.iter()
            .take(2)
            .filter(|_| is_wide)
            .for_each(|&peer| stage.give(stage.served.answer(peer, &rows)));
        silenced.extend(new);
        stage.give(Input::PollTimeout);
    }
    stage.run_until(is_ask);
}

fn forged_voters(stage: &mut Stage) {
    let (honest, accomplices) = ([0, 1, 2], [11, 12]);
    let (removed, added) = (
        honest.map(|node| (node, KeyAction::Remove)),
        accomplices.map(|node| (node, KeyAction::Add)),
    );
    stage.rig.forge.registry = [&removed[..], &added].concat();
    stage.served = Snapshot::new(2, 9);
    stage.give(Input::Blocks { blocks: vec![stage.first_block(8)] });
    stage.start(0, 102, honest.into_iter().chain(accomplices));
    while let Some(Output::Ask { peers, rows, .. }) = stage.run_until(is_ask) {
        for peer in peers {
            let is_honest = honest.iter().any(|&node| stage.rig.forge.key(node) == peer);
            stage.give(if is_honest { &stage.attested } else { &stage.served }.answer(peer, &rows));
        }
    }
}
