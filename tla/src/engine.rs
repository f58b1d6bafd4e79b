use crate::{Error, Files, Value};

/// A TLA+ model checker. Both calls take an `MC.tla`, its `MC.cfg` and the modules they need.
pub trait Engine {
    /// For reports.
    fn name(&self) -> &'static str;

    /// Explores the model breadth first. A state with no step is no error.
    fn explore(&self, query: &Query<'_>) -> Result<Graph, Error>;

    /// Checks what the cfg names. A search that ends early for any other reason is an error.
    fn check(&self, files: &Files) -> Result<Checked, Error>;
}

/// What to explore. The cfg names no property.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// The model.
    pub files: &'a Files,
    /// Its variables.
    pub variables: &'a [String],
    /// The definitions to evaluate in every state.
    pub predicates: &'a [String],
    /// The engine stops once it has found more states than this, since a broken guard can leave
    /// a model with no end of them.
    pub max_states: usize,
}

/// What an engine found.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Records of the variables, in the order in which they were found.
    pub states: Vec<Value>,
    /// Indices into `states`.
    pub initial: Vec<usize>,
    /// In any order, and perhaps repeated.
    pub edges: Vec<Edge>,
    /// For each state, the value of each of the query's predicates.
    pub truths: Vec<Vec<bool>>,
}

/// One step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// An index into [`Graph::states`].
    pub from: usize,
    /// The action's name, without its arguments.
    pub action: String,
    /// An index into [`Graph::states`].
    pub to: usize,
}

/// What became of the properties in a cfg.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checked {
    /// The search was complete, and found no violation.
    Holds {
        /// The distinct states.
        states: u64,
    },
    /// There is a counterexample.
    Violated,
}
