//! The predicates on states of which a model's claims are made.

use quorate_checker::Test;

use super::Field;
use crate::{Mirrored, Value};

pub(super) struct Predicates<'a, M: Mirrored> {
    model: &'a M,
    all: Vec<Predicate<M>>,
}

struct Predicate<M: Mirrored> {
    claim: &'static str,
    /// Its definition in the module.
    name: String,
    holds: fn(&M, &M::State) -> bool,
}

impl<'a, M: Mirrored> Predicates<'a, M> {
    pub(super) fn of(model: &'a M) -> Self {
        let mut all = Vec::new();
        for claim in model.claims() {
            let part = |suffix, holds| Predicate {
                claim: claim.name,
                name: format!("{}{suffix}", claim.name),
                holds,
            };
            match claim.test {
                Test::Always(holds) => all.push(part("", holds)),
                Test::LeadsTo { premise, goal } => {
                    all.extend([part("_premise", premise), part("_goal", goal)]);
                }
            }
        }
        Self { model, all }
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.all.iter().map(|predicate| predicate.name.clone()).collect()
    }

    /// Where a claim's predicates are among the names.
    pub(super) fn columns(&self, claim: &str) -> Vec<usize> {
        (0..self.all.len()).filter(|&column| self.all[column].claim == claim).collect()
    }

    pub(super) fn truths(&self, state: &M::State) -> Vec<bool> {
        self.all.iter().map(|predicate| (predicate.holds)(self.model, state)).collect()
    }

    /// The predicates to which the engine gave another value in this state, or none at all.
    pub(super) fn differing(&self, state: &M::State, tla: Option<&Vec<bool>>) -> Vec<Field> {
        let field = |(column, rust): (usize, bool)| {
            let tla = tla.and_then(|truths| truths.get(column)).copied().map(Value::Bool);
            Field::if_differing(&self.all[column].name, Some(&rust.into()), tla.as_ref())
        };
        self.truths(state).into_iter().enumerate().filter_map(field).collect()
    }
}
