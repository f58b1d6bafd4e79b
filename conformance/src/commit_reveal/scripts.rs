//! The step sequences.

use quorate_adapter::commit_reveal::StorageMode::{Fail, Hold, Work};
use quorate_core::commit_reveal::Kind::{Commitment, Nonce, Reveal};
use quorate_harness::commit_reveal::TIMEOUT_MS;
use quorate_spec::commit_reveal::Role;
use rand::{RngExt, seq::IndexedRandom};

use super::cues::{
    Cue::{self, *},
    Scene,
};
use crate::Recipe;

const COMMIT: Cue = Peer(Commitment);
const REVEAL: Cue = Peer(Reveal);
const RESTART: Cue = Restart { write_lands: false };
const ALMOST: Cue = Wait(TIMEOUT_MS - 1);
const EXPIRE: Cue = Wait(TIMEOUT_MS);

/// An id, a purpose, the rules covered, and the cues. A scene with a nonce is of that variant.
type Script = (&'static str, &'static str, &'static [u8], &'static [Cue]);

#[rustfmt::skip]
const SCRIPTS: &[Script] = &[
    ("edge/draw", "A whole draw.", &[3, 5, 6, 7], &[Begin(1), COMMIT, REVEAL, EXPIRE]),
    ("edge/nonces", "A whole draw of the nonce variant.", &[2, 3, 5, 6, 7],
        &[Begin(1), COMMIT, Peer(Nonce), Rival(Nonce), COMMIT, REVEAL]),
    ("edge/refusals", "Each refusal, and that none changes the draw.", &[7, 8],
        &[COMMIT, Begin(1), Garbage, Stray(Commitment), REVEAL, COMMIT, Rival(Commitment),
          Rival(Reveal), REVEAL, REVEAL, Stray(Reveal)]),
    ("edge/repeats", "Beginning again repeats all, with the first secret.", &[4],
        &[Begin(1), Begin(1), COMMIT, Begin(1), REVEAL, Begin(1)]),
    ("edge/series", "Draws only go forward.", &[4],
        &[Begin(2), Begin(1), Begin(3), EXPIRE, Begin(3), COMMIT, REVEAL, RESTART, Begin(2)]),
    ("edge/deadlines", "Each message has the whole timeout, and a repeat adds none.", &[9, 10],
        &[Begin(1), ALMOST, Peer(Nonce), ALMOST, COMMIT, ALMOST, Begin(1), Wait(1), REVEAL]),
    ("edge/absent", "A commitment that comes too late gets no secret.", &[9, 10],
        &[Begin(1), ALMOST, Wait(1), COMMIT, Begin(1)]),
    ("edge/downtime", "A restart gives the peer its time afresh.", &[9, 11],
        &[Begin(1), COMMIT, ALMOST, RESTART, EXPIRE, Begin(1), ALMOST, Wait(1)]),
    ("edge/slow-disk", "Nothing leaves, and no deadline runs, during a write.", &[4, 9, 11],
        &[Storage(Hold), Begin(1), Begin(1), Storage(Work), Storage(Hold), COMMIT, EXPIRE,
          Storage(Work), Storage(Hold), REVEAL, Begin(2), Storage(Work)]),
    ("edge/failed-write", "A failed write releases nothing, and can be repeated.", &[4, 11],
        &[Begin(1), Storage(Fail), COMMIT, EXPIRE, Storage(Work), Begin(1), REVEAL]),
    ("edge/write-lands", "A write that lands in a crash binds the party.", &[11],
        &[Begin(1), Storage(Hold), COMMIT, Restart { write_lands: true }, Begin(1), REVEAL]),
    ("edge/write-lost", "One that is lost had released nothing.", &[11],
        &[Begin(1), Storage(Hold), COMMIT, RESTART, Begin(1), Rival(Commitment), Rival(Reveal)]),
    ("edge/verdict-stays", "A restart does not undo a forfeit.", &[10, 11],
        &[Begin(1), COMMIT, EXPIRE, RESTART, Begin(1), REVEAL]),
    ("finding/p16-echo", "The peer echoes every message.", &[2, 7],
        &[Begin(1), Echo(Commitment), Echo(Reveal), EXPIRE]),
    ("finding/p16-echo-with-nonces", "The peer echoes the nonce too.", &[2, 7],
        &[Begin(1), Echo(Nonce), Echo(Commitment), Echo(Reveal), EXPIRE]),
    ("finding/p16-withheld-secret", "The peer keeps its secret.", &[10],
        &[Begin(1), COMMIT, EXPIRE]),
    ("finding/second-secret", "The peer commits anew after the party restarts.", &[11],
        &[Begin(1), COMMIT, RESTART, Begin(1), Rival(Commitment), Rival(Reveal)]),
];

#[rustfmt::skip]
const MISHAPS: &[Cue] = &[
    Peer(Nonce), COMMIT, REVEAL, Rival(Commitment), Rival(Reveal), Echo(Commitment), Echo(Reveal),
    Stray(Commitment), Garbage, ALMOST, EXPIRE, RESTART, Restart { write_lands: true },
    Storage(Hold), Storage(Fail), Storage(Work),
];

/// Three draws that would go well, with mishaps and repeats between their steps.
fn random(seed: u64, index: u32) -> Scene {
    let mut random = super::random(seed, 1 << 32 | u64::from(index));
    let (nonces, mut cues) = (random.random(), vec![Begin(1)]);
    for draw in 1..=3 {
        for cue in [Peer(Nonce), COMMIT, REVEAL, Storage(Work), Begin(draw), Begin(draw + 1)] {
            if random.random_bool(0.4) {
                cues.extend(MISHAPS.choose(&mut random));
            }
            cues.push(cue);
        }
    }
    let (id, purpose) = (format!("random/{index}"), "Draws among random mishaps.");
    let (role, seed) = (role(index as usize), random.random());
    Scene { id, purpose: purpose.into(), covers: &[4, 5, 8], role, nonces, seed, cues }
}

fn role(index: usize) -> Role {
    [Role::User, Role::Host][index % 2]
}

pub(super) fn all(recipe: &Recipe) -> impl Iterator<Item = Scene> {
    let seed = recipe.seed;
    let scripted = SCRIPTS.iter().enumerate().map(move |(index, &(id, purpose, covers, cues))| {
        let nonces = cues.iter().any(|cue| matches!(cue, Peer(Nonce) | Echo(Nonce)));
        Scene {
            id: id.into(),
            purpose: purpose.into(),
            covers,
            role: role(index),
            nonces,
            seed,
            cues: cues.into(),
        }
    });
    scripted.chain((0..recipe.random).map(move |index| random(seed, index)))
}
