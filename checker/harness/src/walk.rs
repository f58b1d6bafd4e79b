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
        let mut claims = self.claims();
        claims.retain(|claim| watched.is_none_or(|name| name == claim.name));

        claims.retain(|claim| claim.excluded.is_none() && matches!(claim.test, Test::Always(_)));
        if let (Some(name), []) = (watched, &claims[..]) {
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
            let is_broken = |claim: &&Claim<Self>| match claim.test {
                Test::Always(holds) => !holds(self, &state),
                Test::LeadsTo { .. } => false,
            };
            violated = claims.iter().find(is_broken);
            // Reading the memory in use costs more than a step does.
            stop = if actions.len() % 4_096 == 1 { limits.reached() } else { limits.cut_short() };
        }
        let digest = Sha256::digest(serde_json::to_vec(&actions).expect("actions are plain data"));
        Ok(Simulated {
            steps: actions.len() as u64,
            completions,
            digest: digest.into(),
            violation: violated.map(|claim| Trace::new(instance, claim.name, (), &actions, None)),
            stop,
        })
    }
}
