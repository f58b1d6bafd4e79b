//! Seeded walks of the real machines, through more draws and restarts than a search can take.

use std::mem::discriminant;

use quorate_checker::Model;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::machines::{Action, Machines, State};
use crate::walk::Walked;

impl Walked for Machines {
    /// By kind first, or the many Byzantine messages would be all that a walk takes.
    fn choose(&self, state: &State, _: usize, random: &mut ChaCha8Rng) -> Option<Action> {
        if self.is_over(state) {
            return None;
        }
        let kind = |action: &Action| match action {
            Action::Step(step) => (discriminant(action), Some(discriminant(step))),
            _ => (discriminant(action), None),
        };
        let (mut actions, mut kinds) = (Vec::new(), Vec::new());
        self.actions(state, &mut actions);
        for kind in actions.iter().map(kind) {
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        let chosen = kinds.choose(random)?;
        actions.retain(|action| kind(action) == *chosen);
        actions.choose(random).copied()
    }

    fn completed(state: &State) -> u64 {
        let drawn = state.view.parties.iter().map(|party| party.drawn().count()).sum::<usize>();
        (drawn + state.view.partners.len()) as u64
    }
}
