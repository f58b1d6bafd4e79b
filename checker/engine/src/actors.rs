//! stateright's `ActorModel`, checked by the properties that it already has.

use std::{fmt::Debug, hash::Hash};

use stateright::{
    Expectation, Model, Property,
    actor::{Actor, ActorModel, ActorModelAction},
};

use crate::{Checkable, Claim, Fairness, Marks, Narrated, Test, Witness, fingerprint};

/// The last mark stands for every further `sometimes` property, and is never reached.
const TOO_MANY: Witness =
    Witness::new(63, "the `sometimes` properties after the 63rd, which cannot be watched");

fn sometimes<M: Model>(properties: &[Property<M>]) -> impl Iterator<Item = (&Property<M>, u8)> {
    properties.iter().filter(|one| one.expectation == Expectation::Sometimes).zip(0..=63)
}

/// An `always` property is a safety claim, and an `eventually` property is a liveness claim from
/// the initial state. The `sometimes` properties are the witnesses of every claim.
impl<A, C, H> Checkable for ActorModel<A, C, H>
where
    Self: Clone + Send + Sync + 'static,
    A: Actor<
            State: Eq + Send + Sync,
            Msg: Ord + Send + Sync,
            Timer: Ord + Send + Sync,
            Random: Send + Sync,
            Storage: Send + Sync,
        >,
    H: Clone + Debug + Eq + Hash + Send + Sync,
{
    fn claims(&self) -> Vec<Claim<Self>> {
        let witness = |(property, bit): (&Property<Self>, u8)| match bit {
            63 => TOO_MANY,
            _ => Witness::new(bit, property.name),
        };
        let witnesses: Vec<_> = sometimes(&self.properties).map(witness).collect();
        let claim = |&Property { ref expectation, name, condition }: &Property<Self>| {
            let test = match expectation {
                Expectation::Always => Test::Always(condition),
                Expectation::Eventually => Test::LeadsTo {
                    premise: |model: &Self, state| model.init_states().contains(state),
                    goal: condition,
                },
                Expectation::Sometimes => return None,
            };
            Some(Claim { name, test, witnesses: witnesses.clone(), excluded: None })
        };
        self.properties.iter().filter_map(claim).collect()
    }

    fn witnessed(&self, from: &Self::State, _: &Self::Action, to: &Self::State) -> Marks {
        let seen = sometimes(&self.properties).take(63).map(|(property, bit)| {
            let is_seen = [from, to].into_iter().any(|state| (property.condition)(self, state));
            (Witness::new(bit, property.name), is_seen)
        });
        Witness::seen(seen)
    }

    /// Messages arrive, timers fire and actors recover. No loss or crash has to happen.
    fn fairness(&self, action: &Self::Action) -> Option<Fairness> {
        match action {
            ActorModelAction::Drop(_) | ActorModelAction::Crash(_) => None,
            ActorModelAction::SelectRandom { actor, key, .. } => {
                Some(Fairness::Weak(fingerprint(&(actor, key))))
            }
            _ => Some(Fairness::Weak(fingerprint(action))),
        }
    }
}

impl<A, C, H> Narrated for ActorModel<A, C, H>
where
    Self: Checkable,
    A: Actor<Msg: Ord, Timer: Ord>,
    H: Clone + Debug + Hash,
{
}
