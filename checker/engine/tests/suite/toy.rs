//! A model that is given as a graph.

use quorate_checker::{
    Checkable, Claim, Fairness, Judgement, Limits, Marks, Model, Test, Witness, check,
    stateright::Property,
};

pub type State = usize;

pub const SAFE: &str = "safe";
pub const LIVE: &str = "live";
pub const FAIR: Option<Fairness> = Some(Fairness::Weak(0));
pub const MOVED: Witness = Witness::new(0, "a step is taken");
pub const ARRIVED: Witness = Witness::new(1, "the landmark is reached");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub from: State,
    pub to: State,
    pub fairness: Option<Fairness>,
}

/// It claims that no run meets `bad`, and that `premise` leads to `goal`.
#[derive(Clone, Debug)]
pub struct Toy {
    pub initial: Vec<State>,
    pub steps: Vec<Step>,
    pub bad: Vec<State>,
    pub premise: Vec<State>,
    pub goal: Vec<State>,
    pub at_bound: Vec<State>,
    pub outside: Vec<State>,
    pub landmark: Option<State>,
    pub witnesses: Vec<Witness>,
    pub excluded: Option<&'static str>,
    pub trusts_fingerprints: bool,
}

impl Toy {
    /// It starts in 0, which has the premise.
    pub fn new(steps: &[(State, State, Option<Fairness>)], goal: &[State]) -> Self {
        Self {
            initial: vec![0],
            steps: steps.iter().map(|&(from, to, fairness)| Step { from, to, fairness }).collect(),
            bad: Vec::new(),
            premise: vec![0],
            goal: goal.into(),
            at_bound: Vec::new(),
            outside: Vec::new(),
            landmark: None,
            witnesses: vec![MOVED],
            excluded: None,
            trusts_fingerprints: false,
        }
    }

    /// A run goes on while it can.
    pub fn plain(steps: &[(State, State)], goal: &[State]) -> Self {
        Self::new(&steps.iter().map(|&(from, to)| (from, to, FAIR)).collect::<Vec<_>>(), goal)
    }

    pub fn steps_from(&self, state: State) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(move |step| step.from == state)
    }

    pub fn judge(&self, name: &str) -> Judgement<Self> {
        let outcome = check(self, |claim| claim.name == name, &Limits::default());
        let Ok([judgement]) = <[_; 1]>::try_from(outcome.judgements) else { panic!("one claim") };
        judgement
    }

    pub fn test(&self, name: &str) -> Test<Self> {
        self.claims().into_iter().find(|claim| claim.name == name).unwrap().test
    }
}

impl Model for Toy {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        self.initial.clone()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Step>) {
        actions.extend(self.steps_from(*state));
    }

    fn next_state(&self, _: &State, step: Step) -> Option<State> {
        Some(step.to)
    }

    fn within_boundary(&self, state: &State) -> bool {
        !self.outside.contains(state)
    }

    /// The liveness claim as stateright would put it. Its search needs an `always` to go on.
    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("anything", |_, _| true),
            Property::eventually(LIVE, |toy: &Self, state| toy.goal.contains(state)),
        ]
    }
}

impl Checkable for Toy {
    fn claims(&self) -> Vec<Claim<Self>> {
        let claim = |name, test| Claim {
            name,
            test,
            witnesses: self.witnesses.clone(),
            excluded: self.excluded,
        };
        let leads_to = Test::LeadsTo {
            premise: |toy: &Self, state| toy.premise.contains(state),
            goal: |toy: &Self, state| toy.goal.contains(state),
        };
        let safe = Test::Always(|toy: &Self, state| !toy.bad.contains(state));
        vec![claim(SAFE, safe), claim(LIVE, leads_to)]
    }

    fn witnessed(&self, _: &State, _: &Step, to: &State) -> Marks {
        MOVED.mark | ARRIVED.when(self.landmark == Some(*to))
    }

    fn fairness(&self, step: &Step) -> Option<Fairness> {
        step.fairness
    }

    fn trusts_fingerprints(&self) -> bool {
        self.trusts_fingerprints
    }

    fn at_bound(&self, state: &State) -> bool {
        self.at_bound.contains(state)
    }
}
