use quorate_checker::Narrated;
use quorate_core::RuleSet;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, Value};

/// An abstract model that has a twin in TLA+.
///
/// The module defines `Init`, `Next`, the stuttering step `Idle`, and a `Spec` with its fairness.
/// It defines each of the model's claims under the claim's name, and for a leads-to claim `p`
/// also `p_premise` and `p_goal`.
pub trait Mirrored: Narrated {
    /// The protocol's name on the command line.
    const PROTOCOL: &'static str;
    /// For a protocol's further model: the setting that selects it, by being true or above 0.
    const SETTING: Option<&'static str> = None;
    /// The twin.
    const MODULE: Module;
    /// The name of every action, on both sides.
    const ACTIONS: &'static [&'static str];

    /// The protocol's switches.
    type Rules: RuleSet + Default + Serialize + DeserializeOwned;

    /// The model with no reduction, from a JSON object of settings. Missing keys default.
    fn configure(rules: Self::Rules, settings: &serde_json::Value) -> Result<Self, Error>;

    /// The small models on which the sides are compared. Together they give every property a
    /// verdict, and with the large ones they take every action.
    fn bounds(rules: Self::Rules) -> Result<Vec<Bound<Self>>, Error>;

    /// Models too large to compare whole, which are compared on a sample of their states.
    fn large_bounds(_rules: Self::Rules) -> Result<Vec<Bound<Self>>, Error> {
        Ok(Vec::new())
    }

    /// Whether the sides are compared under this preset.
    fn is_under(_rules: Self::Rules) -> bool {
        true
    }

    /// Whether these rules never allow the action, at any bound.
    fn rules_out(_rules: Self::Rules, _action: &str) -> bool {
        false
    }

    /// Whether these rules leave the property nothing to say, at any bound. It then needs no
    /// verdict, but is still compared where it is true and where it is false.
    fn excludes(_rules: Self::Rules, _property: &str) -> bool {
        false
    }

    /// The value of each of the module's constants.
    fn constants(&self) -> Result<Vec<(&'static str, Value)>, Error>;

    /// A record of the module's variables. Different states give different records.
    fn variables(&self, state: &Self::State) -> Value;

    /// One of [`Self::ACTIONS`].
    fn action_name(action: &Self::Action) -> &'static str;

    /// What the action would do if it had no guard. This is how the mirror gets states in which
    /// the invariants are false.
    fn force(&self, from: &Self::State, action: &Self::Action) -> Option<Self::State>;
}

/// A TLA+ module that extends only standard ones.
#[derive(Clone, Copy, Debug)]
pub struct Module {
    /// Its name, without `.tla`.
    pub name: &'static str,
    /// Its source.
    pub text: &'static str,
}

/// A model on which the sides are compared.
#[derive(Clone, Debug)]
pub struct Bound<M> {
    /// What it is there to cover.
    pub name: &'static str,
    /// The model.
    pub model: M,
}

impl<M: Mirrored> Bound<M> {
    /// One for each name with its settings.
    pub(crate) fn all(
        rules: M::Rules,
        named: impl IntoIterator<Item = (&'static str, serde_json::Value)>,
    ) -> Result<Vec<Self>, Error> {
        let bound = |(name, settings)| Ok(Self { name, model: M::configure(rules, &settings)? });
        named.into_iter().map(bound).collect()
    }
}
