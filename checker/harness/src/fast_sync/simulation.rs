//! Seeded walks of the real joiner, with more peers, chunks and faults than a search can take.

use quorate_checker::{Checkable, Limits, Model, Test};
use quorate_spec::fast_sync::{Action, Live, Phase, Reply};
use rand::{SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

use super::Machines;
use crate::{Instance, Simulated, Trace};

/// A walk that has not ended by then is one whose poll waits for ever.
const MOST_STEPS: usize = 50_000;

/// Failures are rare, or they would all be spent on the first chunks.
fn weight(action: &Action) -> u32 {
    match action {
        Action::Restart { .. } | Action::Chunk { reply: Reply::Missing, .. } => 1,
        Action::Chunk { reply: Reply::False, .. }
        | Action::Work { succeeds: false }
        | Action::Timeout => 5,
        _ => 30,
    }
}

pub(super) fn simulate(
    instance: &Instance,
    model: &Machines,
    seed: u64,
    watched: Option<&str>,
    limits: &Limits,
) -> Simulated {
    let invariants = model.claims().into_iter().filter_map(|claim| match claim.test {
        Test::Always(holds) if watched.is_none_or(|name| name == claim.name) => {
            Some((claim.name, holds))
        }
        _ => None,
    });
    let invariants: Vec<_> = invariants.collect();
    let (mut random, mut world) = (ChaCha8Rng::seed_from_u64(seed), model.init_states().remove(0));
    let (mut taken, mut broken) = (Vec::new(), None);
    while broken.is_none() && taken.len() < MOST_STEPS && limits.cut_short().is_none() {
        let possible = model.system.possible(&world.view);
        let Ok(&action) = possible.choose_weighted(&mut random, weight) else { break };
        world = model.next_state(&world, action).expect("every action has a next state");
        taken.push(action);
        broken = invariants.iter().find(|(_, holds)| !holds(model, &world)).map(|(name, _)| *name);
    }
    Simulated {
        steps: taken.len() as u64,
        completions: (world.view.phase == Phase::Done && world.view.live != Live::Old).into(),
        digest: Sha256::digest(format!("{taken:?}")).into(),
        violation: broken.map(|name| Trace::new(instance, name, (), &taken, None)),
        stop: limits.cut_short(),
    }
}
