use std::{fmt::Debug, hash::Hash};

use serde::{Deserialize, Serialize};
use stateright::{Model, Property};

/// A set of a model's witnesses, one bit each.
pub type Marks = u64;

/// A stateright model that says what it claims, and what would make a pass meaningful.
///
/// [`Model::actions`] should list only actions that are enabled.
pub trait Checkable:
    Model<
        State: Clone + Debug + Eq + Hash + Send + Sync + 'static,
        Action: Clone + Debug + PartialEq + Send + Sync + 'static,
    > + Clone
    + Send
    + Sync
    + 'static
{
    /// The properties to check.
    fn claims(&self) -> Vec<Claim<Self>>;

    /// The witnesses that this step reaches.
    fn witnessed(&self, from: &Self::State, action: &Self::Action, to: &Self::State) -> Marks;

    /// The fairness class of an action, or `None` if a run may neglect it for ever. By default
    /// a run goes on while any action is enabled.
    fn fairness(&self, _action: &Self::Action) -> Option<Fairness> {
        Some(Fairness::Weak(0))
    }

    /// Whether the model stops here only because of its bounds. Such a state is no dead end,
    /// and a promise still open in it is neither kept nor broken.
    fn at_bound(&self, _state: &Self::State) -> bool {
        false
    }

    /// Whether a search may keep a 64-bit hash of each state in place of the state, which is
    /// faster and takes far less memory. That is sound only if states that differ feed different
    /// bytes to the hasher, so test it against [`count_by_equality`](crate::count_by_equality).
    /// Equal states must also list their actions in the same order.
    fn trusts_fingerprints(&self) -> bool {
        false
    }

    /// How many states to spend once a violation is known: on the other invariants, and again on
    /// a shortest trace. Lower it if states are large or slow.
    fn spare_states(&self) -> u64 {
        3_000_000
    }
}

/// A class of actions that a fair run cannot neglect. Actions with equal values share a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fairness {
    /// If the class stays enabled, one of its actions is taken.
    Weak(u64),
    /// If the class is enabled again and again, one of its actions is taken.
    Strong(u64),
}

/// One property of a model.
pub struct Claim<M: Model> {
    /// Unique within the model.
    pub name: &'static str,
    /// What is claimed.
    pub test: Test<M>,
    /// What the search must reach before it may say `holds`. A safety claim needs at least one;
    /// a liveness claim always needs its premise as well.
    pub witnesses: Vec<Witness>,
    /// Why the model's settings rule out the claim's premise, if they do.
    pub excluded: Option<&'static str>,
}

/// A predicate on states.
pub(crate) type Predicate<M> = fn(&M, &<M as Model>::State) -> bool;

/// The form of a claim.
pub enum Test<M: Model> {
    /// True in every reachable state.
    Always(Predicate<M>),
    /// In every fair run, each state with the premise is, or is followed by, one with the goal.
    LeadsTo {
        /// Where the promise is made.
        premise: Predicate<M>,
        /// Where it is kept.
        goal: Predicate<M>,
    },
}

/// Something that must be seen to happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Witness {
    /// Its bit in what [`Checkable::witnessed`] returns.
    pub mark: Marks,
    /// What happens, as a clause: "a block is certified".
    pub meaning: &'static str,
}

impl Witness {
    /// `bit` is below 64, and no other witness of the model has it.
    pub const fn new(bit: u8, meaning: &'static str) -> Self {
        Self { mark: 1 << bit, meaning }
    }

    /// Its mark if it happened. Join several with `|`.
    pub const fn when(self, happened: bool) -> Marks {
        if happened { self.mark } else { 0 }
    }

    /// The marks of those that happened.
    pub fn seen(witnesses: impl IntoIterator<Item = (Self, bool)>) -> Marks {
        witnesses.into_iter().fold(0, |marks, (witness, happened)| marks | witness.when(happened))
    }

    /// Those whose condition is true.
    pub fn owed(witnesses: impl IntoIterator<Item = (Self, bool)>) -> Vec<Self> {
        witnesses.into_iter().filter_map(|(witness, is_owed)| is_owed.then_some(witness)).collect()
    }

    /// Names those that are not among the marks, if there are any.
    pub fn unreached(owed: &[Self], witnessed: Marks) -> Option<String> {
        let missing = owed.iter().filter(|witness| witnessed & witness.mark == 0);
        let missing: Vec<_> = missing.map(|witness| witness.meaning).collect();
        (!missing.is_empty()).then(|| format!("never reached: {}", missing.join("; ")))
    }
}

/// Whether a claim says that nothing bad happens, or that something good does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Broken by a finite run.
    Safety,
    /// Broken by a run that loops or ends.
    Liveness,
}

impl<M: Model> Claim<M> {
    /// Safety or liveness.
    pub fn kind(&self) -> Kind {
        match self.test {
            Test::Always(_) => Kind::Safety,
            Test::LeadsTo { .. } => Kind::Liveness,
        }
    }
}

/// The safety claims as stateright properties, for [`Model::properties`].
pub fn invariants<M: Checkable>(model: &M) -> Vec<Property<M>> {
    let invariant = |claim: Claim<M>| match claim.test {
        Test::Always(holds) => Some(Property::always(claim.name, holds)),
        Test::LeadsTo { .. } => None,
    };
    model.claims().into_iter().filter_map(invariant).collect()
}
