//! States that no run reaches, on which the properties are compared too.
//!
//! An invariant that holds is true in every reachable state, and so is any weakening of it, even
//! `TRUE`. The two differ only where it is false. Actions taken against their guards lead there.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use super::{Difference, predicates::Predicates, walk::Walk};
use crate::{Graph, Mirrored, Value};

const ATTEMPTS: usize = 20_000;
const FORCED_STEPS: usize = 4;
/// How many states are kept for each combination of the predicates' values and last action, so
/// that rare ways to break a property are not crowded out.
const STATES_OF_A_KIND: usize = 3;

pub(super) struct Perturbed<M: Mirrored> {
    state: M::State,
    /// The reachable state from which the actions were forced.
    origin: usize,
    forced: Vec<M::Action>,
}

/// The same states on every run.
pub(super) fn sample<M: Mirrored>(
    walk: &Walk<'_, M>,
    predicates: &Predicates<'_, M>,
) -> BTreeMap<Value, Perturbed<M>> {
    let mut sample = BTreeMap::new();
    if walk.actions.is_empty() {
        return sample;
    }
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut kept = BTreeMap::<_, usize>::new();
    for _ in 0..ATTEMPTS {
        let origin = random.random_range(0..walk.visits.len());
        let (mut state, mut forced) = (walk.visits[origin].state.clone(), Vec::new());
        for action in (0..FORCED_STEPS).filter_map(|_| walk.actions.choose(&mut random)) {
            let Some(next) = walk.model.force(&state, action) else { continue };
            let (before, after) = (predicates.truths(&state), predicates.truths(&next));
            state = next;
            forced.push(action.clone());
            if before == after || walk.reaches(&state) {
                continue;
            }
            let count = kept.entry((after, M::action_name(action))).or_default();
            if *count < STATES_OF_A_KIND {
                sample.entry(walk.model.variables(&state)).or_insert_with(|| {
                    *count += 1;
                    Perturbed { state: state.clone(), origin, forced: forced.clone() }
                });
            }
        }
    }
    sample
}

/// `evaluated` is the engine's graph of a model that has just the sampled states.
pub(super) fn difference<M: Mirrored>(
    walk: &Walk<'_, M>,
    sample: &BTreeMap<Value, Perturbed<M>>,
    evaluated: &Graph,
    predicates: &Predicates<'_, M>,
) -> Option<Difference> {
    let truths: BTreeMap<_, _> = evaluated.states.iter().zip(&evaluated.truths).collect();
    let differences = sample.iter().filter_map(|(value, Perturbed { state, origin, forced })| {
        let fields = predicates.differing(state, truths.get(value).copied());
        (!fields.is_empty()).then(|| {
            let mut path = walk.path(*origin);
            path.extend(forced.iter().map(|action| format!("Forced: {action:?}")));
            let summary = "a property has different values in a state that no run reaches";
            Difference { path, fields, ..Difference::about(summary, value) }
        })
    });
    differences.min_by_key(|difference| difference.path.len())
}
