//! A seeded random walk through a searchable model, with its safety claims watched.

use quorate_checker::{Checkable, Claim, Limits, Test};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::{Instance, SetupError, Simulated, Trace};

pub(crate) trait Walked: Checkable<Action: Clone + Serialize> {
    /// The advice for a property that a walk does not watch.
    const OTHERWISE: &str;

    /// The next step, after `taken` others. `None` ends the walk.
    fn choose(
        &self,
        state: &Self::State,
        taken: usize,
        random: &mut ChaCha8Rng,
    ) -> Option<Self::Action>;

    /// How much of the protocol's work stands done in a state.
    fn completed(state: &Self::State) -> u64;

    fn simulate(
        &self,
        instance: &Instance,
        seed: u64,
        watched: Option<&str>,
        limits: &Limits,
    ) -> Result<Simulated, SetupError> {
        let is_watched = |claim: &Claim<Self>| {
            claim.excluded.is_none() && watched.is_none_or(|name| name == claim.name)
        };
        let invariant = |claim: Claim<Self>| match claim.test {
            Test::Always(holds) => Some((claim.name, holds)),
            Test::LeadsTo { .. } => None,
        };
        let invariants: Vec<_> =
            self.claims().into_iter().filter(is_watched).filter_map(invariant).collect();
        if let (Some(name), []) = (watched, &invariants[..]) {
            let message = format!("a walk cannot judge `{name}` here; {}", Self::OTHERWISE);
            return Err(SetupError::new("property", message));
        }
        let (mut random, mut state) =
            (ChaCha8Rng::seed_from_u64(seed), self.init_states().remove(0));
        let (mut actions, mut completions, mut violated, mut stop) = (Vec::new(), 0, None, None);
        while violated.is_none()
            && stop.is_none()
            && let Some(action) = self.choose(&state, actions.len(), &mut random)
            && let Some(next) = self.next_state(&state, action.clone())
        {
            completions += Self::completed(&next).saturating_sub(Self::completed(&state));
            state = next;
            actions.push(action);
            violated = invariants.iter().find(|(_, holds)| !holds(self, &state));
            // Reading the memory in use costs more than a step does.
            stop = if actions.len() % 4_096 == 1 { limits.reached() } else { limits.cut_short() };
        }
        let digest = Sha256::digest(serde_json::to_vec(&actions).expect("actions are plain data"));
        Ok(Simulated {
            steps: actions.len() as u64,
            completions,
            digest: digest.into(),
            violation: violated.map(|(name, _)| Trace::new(instance, name, (), &actions, None)),
            stop,
        })
    }
}
