//! Seeded random walks through a searchable model, with its safety claims watched.

use quorate_checker::{Checkable, Claim, Kind, Limits, Test, Witness};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::{Claimed, Instance, Simulated, Trace};

/// One walk makes choices that exclude some witnesses, such as who is Byzantine. So a run walks
/// again until it has reached them all, or has taken this many walks or steps.
const MOST_WALKS: usize = 200;
const ENOUGH_STEPS: u64 = 1_000_000;

pub(crate) trait Walked: Checkable<Action: Clone + Serialize> {
    /// The next step, after `taken` others. `None` ends the walk.
    fn choose(
        &self,
        state: &Self::State,
        taken: usize,
        random: &mut ChaCha8Rng,
    ) -> Option<Self::Action>;

    /// How much of the protocol's work stands done in a state.
    fn completed(state: &Self::State) -> u64;

    fn simulated_claims(&self) -> Vec<Claimed> {
        let claimed = |claim: Claim<Self>| {
            let endless = (claim.kind() == Kind::Liveness)
                .then_some("a walk cannot judge liveness; `quorate check` does");
            Claimed { name: claim.name, witnesses: claim.witnesses, unjudged: None }
                .excluded(claim.excluded.or(endless))
        };
        self.claims().into_iter().map(claimed).collect()
    }

    fn simulate(
        &self,
        instance: &Instance,
        seed: u64,
        watched: Option<&str>,
        limits: &Limits,
    ) -> Simulated {
        let (mut invariants, mut owed) = (Vec::new(), Vec::new());
        for claim in self.claims() {
            if let (Test::Always(holds), None) = (claim.test, claim.excluded)
                && watched.is_none_or(|name| name == claim.name)
            {
                invariants.push((claim.name, holds));
                owed.extend(claim.witnesses);
            }
        }
        let (mut random, mut digest) = (ChaCha8Rng::seed_from_u64(seed), Sha256::new());
        let mut run = Simulated::default();
        for _ in 0..MOST_WALKS {
            let (mut state, mut actions) = (self.init_states().remove(0), Vec::new());
            while run.violation.is_none()
                && run.stop.is_none()
                && let Some(action) = self.choose(&state, actions.len(), &mut random)
                && let Some(next) = self.next_state(&state, action.clone())
            {
                run.completions += Self::completed(&next).saturating_sub(Self::completed(&state));
                run.witnessed |= self.witnessed(&state, &action, &next);
                (state, run.steps) = (next, run.steps + 1);
                actions.push(action);
                let violated = invariants.iter().find(|(_, holds)| !holds(self, &state));
                run.violation =
                    violated.map(|(name, _)| Trace::new(instance, name, (), &actions, None));
                // Reading the memory in use costs more than a step does.
                run.stop =
                    if run.steps % 4_096 == 1 { limits.reached() } else { limits.cut_short() };
            }
            digest.update(serde_json::to_vec(&actions).expect("actions are plain data"));
            let is_owing = Witness::unreached(&owed, run.witnessed).is_some();
            if !is_owing
                || run.steps > ENOUGH_STEPS
                || run.violation.is_some()
                || run.stop.is_some()
            {
                break;
            }
        }
        Simulated { digest: digest.finalize().into(), ..run }
    }
}
