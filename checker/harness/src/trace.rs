use quorate_checker::{Model, Narrated, Run, RunError, Story};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Instance, SetupError};

/// A stored counterexample. It holds actions, not bytes, so it replays with any keys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trace {
    /// [`Trace::OF_A_MODEL`] or [`Trace::OF_THE_NETWORK`].
    pub version: u32,
    pub model: Instance,
    /// The property that it violates.
    pub property: String,
    /// Picks the initial state.
    pub start: Value,
    pub actions: Vec<StoredAction>,
    /// For liveness: the actions from this index on repeat for ever. None do at a dead end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loop_from: Option<usize>,
    /// In version 1, for a simulated run that its actions do not decide: the run to repeat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<Seed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(#[serde(with = "quorate_core::decimal")] pub u64);

/// One action as JSON text. A tree of values takes twenty times the memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Value", into = "Value")]
pub struct StoredAction(Box<str>);

impl From<Value> for StoredAction {
    fn from(action: Value) -> Self {
        Self(action.to_string().into())
    }
}

impl From<StoredAction> for Value {
    fn from(action: StoredAction) -> Self {
        action.0.parse().expect("it was written from a value")
    }
}

/// Why a trace is no run of its model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplayError {
    #[error(transparent)]
    Setup(#[from] SetupError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error("`start` is not an initial state: {0}")]
    Start(String),
    #[error("step {step} is not an action: {cause}")]
    Action { step: usize, cause: String },
}

impl Trace {
    /// The version whose actions are those of one of the protocol's own models.
    pub const OF_A_MODEL: u32 = 1;
    /// The version whose actions are the [network's](crate::network::Action). Simulations write it.
    pub const OF_THE_NETWORK: u32 = 2;

    pub(crate) fn new(
        model: &Instance,
        property: &str,
        start: impl Serialize,
        actions: &[impl Serialize],
        loop_from: Option<usize>,
    ) -> Self {
        fn json(value: impl Serialize) -> Value {
            serde_json::to_value(value).expect("states and actions are plain data")
        }
        Self {
            version: Self::OF_A_MODEL,
            model: model.clone(),
            property: property.into(),
            start: json(start),
            actions: actions.iter().map(|action| json(action).into()).collect(),
            loop_from,
            seed: None,
        }
    }

    pub fn typed_start<S: DeserializeOwned>(&self) -> Result<S, ReplayError> {
        S::deserialize(&self.start).map_err(|cause| ReplayError::Start(cause.to_string()))
    }

    pub fn typed_actions<A: DeserializeOwned>(&self) -> Result<Vec<A>, ReplayError> {
        let read = |(action, step): (&StoredAction, usize)| {
            A::deserialize(Value::from(action.clone()))
                .map_err(|cause| ReplayError::Action { step, cause: cause.to_string() })
        };
        self.actions.iter().zip(1..).map(read).collect()
    }

    /// Re-executes the trace on a model with one initial state, and tells it.
    pub fn tell_on<M>(&self, model: &M) -> Result<Story, ReplayError>
    where
        M: Narrated<Action: DeserializeOwned>,
    {
        let claims = model.claims();
        if claims.iter().all(|claim| claim.name != self.property) {
            let names = claims.iter().map(|claim| claim.name);
            return Err(SetupError::unknown("property", &self.property, names).into());
        }
        Ok(Story::of(model, &self.run_on(model)?, &self.property)?)
    }

    /// The trace as a run of a model with one initial state, not yet re-executed.
    pub fn run_on<M: Model<Action: DeserializeOwned>>(
        &self,
        model: &M,
    ) -> Result<Run<M>, ReplayError> {
        let start = model.init_states().swap_remove(0);
        Ok(Run { start, actions: self.typed_actions()?, loop_from: self.loop_from })
    }
}
