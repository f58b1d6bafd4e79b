//! The Rust model with a fault put in.

use quorate_checker::{Checkable, Claim, Fairness, Marks, Model, Narrated, Test};
use quorate_spec::signature_session::{Action, Rules, State, System, property};
use quorate_tla::{Bound, Error, Mirrored, Module, Value};

type Predicate<M> = fn(&M, &State) -> bool;

#[derive(Clone)]
pub struct Altered {
    system: System,
    /// The system's invariants in order, then the premise and goal of its liveness claim.
    predicates: Vec<Predicate<System>>,
    fault: Fault,
}

#[derive(Clone, Copy)]
pub enum Fault {
    None,
    /// Edits the enabled actions.
    Guard(fn(&State, &mut Vec<Action>)),
    /// `verified_only` is always true.
    TrivialInvariant,
    /// No action is owed.
    Unfair,
    /// The variables leave out what has been signed.
    HiddenVariable,
}

impl Altered {
    pub fn bound(Bound { name, model: system }: Bound<System>, fault: Fault) -> Bound<Self> {
        let parts = |claim: Claim<System>| -> Vec<Predicate<System>> {
            match (claim.name, fault, claim.test) {
                (property::VERIFIED_ONLY, Fault::TrivialInvariant, _) => vec![|_, _| true],
                (.., Test::Always(holds)) => vec![holds],
                (.., Test::LeadsTo { premise, goal }) => vec![premise, goal],
            }
        };
        let predicates = system.claims().into_iter().flat_map(parts).collect();
        Bound { name, model: Self { system, predicates, fault } }
    }

    fn holds<const INDEX: usize>(&self, state: &State) -> bool {
        self.predicates[INDEX](&self.system, state)
    }
}

impl Model for Altered {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        self.system.init_states()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        self.system.actions(state, actions);
        if let Fault::Guard(edit) = self.fault {
            edit(state, actions);
        }
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        self.system.next_state(state, action)
    }
}

impl Checkable for Altered {
    fn claims(&self) -> Vec<Claim<Self>> {
        macro_rules! by_index {
            ($($index:literal)*) => { [$(Self::holds::<$index> as Predicate<Self>),*] };
        }
        let mut predicates = by_index!(0 1 2 3 4 5 6 7).into_iter();
        let mut next = || predicates.next().unwrap();
        let lift = |Claim { name, test, witnesses, excluded }| {
            let test = match test {
                Test::<System>::Always(_) => Test::Always(next()),
                Test::LeadsTo { .. } => Test::LeadsTo { premise: next(), goal: next() },
            };
            Claim { name, test, witnesses, excluded }
        };
        self.system.claims().into_iter().map(lift).collect()
    }

    fn witnessed(&self, from: &State, action: &Action, to: &State) -> Marks {
        self.system.witnessed(from, action, to)
    }

    fn fairness(&self, action: &Action) -> Option<Fairness> {
        self.system.fairness(action).filter(|_| !matches!(self.fault, Fault::Unfair))
    }
}

impl Narrated for Altered {
    fn tell(&self, from: &State, action: &Action, to: &State) -> String {
        self.system.tell(from, action, to)
    }
}

impl Mirrored for Altered {
    const PROTOCOL: &'static str = System::PROTOCOL;
    const MODULE: Module = System::MODULE;
    const ACTIONS: &'static [&'static str] = System::ACTIONS;

    type Rules = Rules;

    fn configure(rules: Rules, settings: &serde_json::Value) -> Result<Self, Error> {
        let model = System::configure(rules, settings)?;
        Ok(Self::bound(Bound { name: "", model }, Fault::None).model)
    }

    /// Too little, on purpose: a lone node that signs one block.
    fn bounds(rules: Rules) -> Result<Vec<Bound<Self>>, Error> {
        let settings = serde_json::json!({"nodes": 1, "byzantine": 0, "candidates": 1});
        Ok(vec![Bound { name: "lone", model: Self::configure(rules, &settings)? }])
    }

    fn constants(&self) -> Result<Vec<(&'static str, Value)>, Error> {
        self.system.constants()
    }

    fn variables(&self, state: &State) -> Value {
        let mut variables = self.system.variables(state);
        if let (Fault::HiddenVariable, Value::Function(fields)) = (self.fault, &mut variables) {
            fields.remove(&"signed".into());
        }
        variables
    }

    fn action_name(action: &Action) -> &'static str {
        System::action_name(action)
    }

    fn force(&self, from: &State, action: &Action) -> Option<State> {
        self.system.force(from, action)
    }
}
