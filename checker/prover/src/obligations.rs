//! The questions for a solver that together make a proof.

use crate::{
    logic::{Formula, Term, Variable},
    order,
    proof::{Fact, Proof, Update},
};

/// What an obligation shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// A lemma is valid.
    Lemma,
    /// A conjunct of the invariant holds at the start.
    Start,
    /// The step of this name keeps a conjunct.
    Step(&'static str),
    /// The invariant implies a property.
    Property,
    /// Something can happen, so the proof is not empty.
    Witness,
}

/// Formulas that have no model, or that have one if the goal is a witness.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obligation {
    pub goal: Goal,
    /// The name of the lemma, conjunct, property or witness.
    pub subject: &'static str,
    pub sentence: &'static str,
    /// The properties that rest on it.
    pub serves: &'static [&'static str],
    pub formulas: Vec<Formula>,
}

impl Obligation {
    fn new(goal: Goal, fact: &Fact, mut formulas: Vec<Formula>) -> Self {
        if !formulas.iter().any(Formula::has_arithmetic) {
            formulas.splice(..0, order::axioms(&formulas));
        }
        Self { goal, subject: fact.name, sentence: fact.sentence, serves: fact.serves, formulas }
    }

    /// It is unique in its proof, and is a relative path.
    pub fn name(&self) -> String {
        let subject = self.subject;
        match self.goal {
            Goal::Lemma => format!("lemma.{subject}"),
            Goal::Start => format!("start.{subject}"),
            Goal::Step(step) => format!("{step}.{subject}"),
            Goal::Property => format!("property.{subject}"),
            Goal::Witness => format!("witnesses/{subject}"),
        }
    }
}

/// The facts that every property of `serves` may rest on.
fn known(facts: &[Fact], serves: &[&str]) -> Vec<Formula> {
    let usable = facts.iter().filter(|fact| serves.iter().all(|name| fact.serves.contains(name)));
    usable.map(|fact| fact.formula.clone()).collect()
}

impl Proof {
    /// A step that changes nothing that a conjunct reads has no obligation for it.
    pub fn obligations(&self) -> Vec<Obligation> {
        let given = |fact: &Fact| {
            [known(&self.axioms, fact.serves), known(&self.invariant, fact.serves)].concat()
        };
        let denial = |goal, fact: &Fact, premises: Vec<Formula>, claim: Formula| {
            Obligation::new(goal, fact, [premises, vec![!claim]].concat())
        };
        let lemma = |fact: &Fact| denial(Goal::Lemma, fact, Vec::new(), fact.formula.clone());
        let mut obligations: Vec<_> = self.lemmas.iter().map(lemma).collect();
        for fact in &self.invariant {
            let axioms = known(&self.axioms, fact.serves);
            obligations.push(denial(Goal::Start, fact, axioms, fact.formula.after(&self.start)));
            for step in &self.steps {
                let (kept, premises) = (
                    fact.formula.after(&step.updates),
                    [given(fact), vec![step.guard.clone()]].concat(),
                );
                obligations.extend(
                    (kept != fact.formula)
                        .then(|| denial(Goal::Step(step.name), fact, premises, kept)),
                );
            }
        }
        let property = |fact| denial(Goal::Property, fact, given(fact), fact.formula.clone());
        obligations.extend(self.properties.iter().map(property));
        obligations.extend(self.witnesses());
        obligations.extend(self.sequel.iter().flat_map(|sequel| sequel.obligations()));
        obligations
    }

    /// Each step can be taken from a state that meets the invariant, and a run reaches its end.
    fn witnesses(&self) -> Vec<Obligation> {
        let (names, end) = &self.witness;
        let (axioms, invariant) = (known(&self.axioms, &[]), known(&self.invariant, &[]));
        let possible = self.steps.iter().map(|step| {
            let fact = Fact::new(end.serves, step.name, step.sentence, step.guard.clone());
            Obligation::new(
                Goal::Witness,
                &fact,
                [&axioms[..], &invariant, std::slice::from_ref(&step.guard)].concat(),
            )
        });
        let (mut state, mut run) = (self.start.clone(), axioms.clone());
        for (name, serial) in names.iter().zip(1..) {
            let step = self.steps.iter().find(|step| step.name == *name).expect("it is a step");
            let renamed = |one: &Term| (one.variable, Variable { serial, ..one.variable }.into());
            let own: Vec<_> = step.parameters.iter().map(renamed).collect();
            run.push(step.guard.with(&own).after(&state));
            let next = |update: &Update| Update {
                value: update.value.with(&own).after(&state),
                ..update.clone()
            };
            // The first update of a relation is the one that counts.
            state = step.updates.iter().map(next).chain(state.iter().cloned()).collect();
        }
        run.push(end.formula.after(&state));
        possible.chain([Obligation::new(Goal::Witness, end, run)]).collect()
    }
}
