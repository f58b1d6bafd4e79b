//! Seeded walks of the real machines, through more draws and restarts than a search can take.

use std::mem::discriminant;

use quorate_checker::{Checkable, Limits, Model, Test};
use rand::{SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

use super::machines::{Action, Machines, State};
use crate::{Instance, SetupError, Simulated, Trace};

/// By kind first, or the many Byzantine messages would be all that a walk takes.
fn choose(model: &Machines, state: &State, random: &mut ChaCha8Rng) -> Option<Action> {
    let kind = |action: &Action| match action {
        Action::Step(step) => (discriminant(action), Some(discriminant(step))),
        _ => (discriminant(action), None),
    };
    let (mut actions, mut kinds) = (Vec::new(), Vec::new());
    model.actions(state, &mut actions);
    for kind in actions.iter().map(kind) {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    let chosen = kinds.choose(random)?;
    actions.retain(|action| kind(action) == *chosen);
    actions.choose(random).copied()
}

fn values_drawn(state: &State) -> usize {
    state.view.parties.iter().map(|party| party.drawn().count()).sum::<usize>()
        + state.view.partners.len()
}

pub(super) fn simulate(
    instance: &Instance,
    model: &Machines,
    seed: u64,
    watched: Option<&str>,
    limits: &Limits,
) -> Result<Simulated, SetupError> {
    let mut claims = model.claims();
    claims.retain(|claim| claim.excluded.is_none() && watched.is_none_or(|one| one == claim.name));
    if let (Some(name), []) = (watched, &claims[..]) {
        let message = format!("`{name}` has no meaning here; see `rotation` and `byzantine`");
        return Err(SetupError::new("rotation", message));
    }
    let (mut random, mut state) = (ChaCha8Rng::seed_from_u64(seed), model.init_states().remove(0));
    let (mut actions, mut completions, mut violated, mut stop) = (Vec::new(), 0, None, None);
    while violated.is_none()
        && stop.is_none()
        && !model.is_over(&state)
        && let Some(action) = choose(model, &state, &mut random)
        && let Some(next) = model.next_state(&state, action)
    {
        completions += values_drawn(&next).saturating_sub(values_drawn(&state)) as u64;
        state = next;
        actions.push(action);
        let is_broken =
            |test: &Test<_>| matches!(test, Test::Always(holds) if !holds(model, &state));
        violated = claims.iter().find(|claim| is_broken(&claim.test));
        stop = (actions.len() % 4_096 == 1).then(|| limits.reached()).flatten();
    }
    let digest = Sha256::digest(serde_json::to_vec(&actions).expect("actions are plain data"));
    let violation = violated.map(|claim| Trace::new(instance, claim.name, (), &actions, None));
    Ok(Simulated {
        steps: actions.len() as u64,
        completions,
        digest: digest.into(),
        violation,
        stop,
    })
}
