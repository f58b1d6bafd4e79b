//! Reachable states of a model that is too large to compare whole.

use std::collections::{HashMap, HashSet};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::Mirrored;

const RUNS: usize = 2_000;
const STEPS: usize = 60;
const STATES: usize = 250;

/// States from random runs, the same on every call. States are of a kind if they enable the same
/// actions. Each kind gives one state before any gives a second, so rare guards are not crowded out.
pub(super) fn states<M: Mirrored>(model: &M) -> Vec<M::State> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let initial = model.init_states();
    let (mut seen, mut kinds, mut ranked) = (HashSet::new(), HashMap::new(), Vec::new());
    for start in initial.iter().cycle().take(RUNS) {
        let mut state = start.clone();
        for _ in 0..STEPS {
            let mut actions = Vec::new();
            model.actions(&state, &mut actions);
            if seen.insert(state.clone()) {
                ranked.push((random.random::<u64>(), format!("{actions:?}"), state.clone()));
            }
            // By name first, or an action with many arguments would be all that a run takes.
            let mut names: Vec<_> = actions.iter().map(M::action_name).collect();
            names.sort_unstable();
            names.dedup();
            let Some(&name) = names.get(random.random_range(0..names.len().max(1))) else { break };
            actions.retain(|action| M::action_name(action) == name);
            let action = actions.swap_remove(random.random_range(0..actions.len()));
            let Some(next) = model.next_state(&state, action) else { break };
            state = next;
        }
    }
    ranked.sort_by_key(|(lot, ..)| *lot);
    for (rank, kind, _) in &mut ranked {
        *rank = *kinds.entry(std::mem::take(kind)).and_modify(|count| *count += 1).or_insert(0);
    }
    ranked.sort_by_key(|(rank, ..)| *rank);
    ranked.into_iter().take(STATES).map(|(.., state)| state).collect()
}
