//! Seeded walks of the real joiner, with more peers, chunks and faults than a search can take.

use quorate_spec::fast_sync::{Action, Live, Phase, Reply};
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::Machines;
use crate::walk::Walked;

/// A walk that has not ended by then is one whose poll waits for ever.
const MOST_STEPS: usize = 50_000;

/// Failures are rare, or they would all be spent on the first chunks.
fn weight(phase: Phase, action: &Action) -> u32 {
    match action {
        Action::Restart { .. } | Action::Work { succeeds: false } if phase == Phase::Stage => 15,
        Action::Restart { .. } | Action::Chunk { reply: Reply::Missing, .. } => 1,
        Action::Chunk { reply: Reply::False, .. }
        | Action::Work { succeeds: false }
        | Action::Timeout => 5,
        _ => 30,
    }
}

impl Walked for Machines {
    fn choose(&self, world: &Self::State, taken: usize, random: &mut ChaCha8Rng) -> Option<Action> {
        let possible = self.system.possible(&world.view);
        let weight = |action: &Action| weight(world.view.phase, action);
        possible.choose_weighted(random, weight).ok().copied().filter(|_| taken < MOST_STEPS)
    }

    fn completed(world: &Self::State) -> u64 {
        (world.view.phase == Phase::Done && world.view.live != Live::Old).into()
    }
}
