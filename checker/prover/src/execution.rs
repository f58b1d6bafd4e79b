//! A proof's steps and invariant, evaluated on a concrete run. This checks the hand-written part of
//! a proof against real nodes.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use smallvec::SmallVec;

use crate::{
    Fact, Proof,
    logic::{Formula, Relation, Sort, Term, Variable},
    order,
    proof::Update,
};

/// The things of one run, which are numbered from 0 in each sort. A number stands for itself.
pub trait Interpretation {
    fn count(&self, sort: Sort) -> usize;

    /// A function's value, or a constant's if there is no argument.
    fn value(&self, name: &str, argument: Option<usize>) -> usize;

    /// For a relation that no step changes.
    fn holds(&self, name: &str, arguments: &[usize]) -> bool;
}

/// The state of a proof's transition system.
pub struct Execution<'a, I> {
    proof: &'a Proof,
    world: &'a I,
    state: BTreeMap<Relation, BTreeSet<Vec<usize>>>,
}

type Scope = Vec<(Variable, usize)>;

impl<'a, I: Interpretation> Execution<'a, I> {
    /// Fails with the sentence of an axiom or a conjunct that does not hold at the start.
    pub fn new(proof: &'a Proof, world: &'a I) -> Result<Self, String> {
        let mut this = Self { proof, world, state: BTreeMap::new() };
        this.update(&proof.start, &Scope::new());
        this.require(&proof.axioms).and(this.require(&proof.invariant)).map(|()| this)
    }

    /// Takes the step with these parameters, and any values of its others that meet its guard.
    /// Says whether there are any. Fails if a conjunct or a property then does not hold.
    pub fn take(&mut self, name: &str, given: &[(&str, usize)]) -> Result<bool, String> {
        let proof = self.proof;
        let step = proof
            .steps
            .iter()
            .find(|step| step.name == name)
            .ok_or(format!("there is no step `{name}`"))?;
        let is_known = |(name, _): &(&str, usize)| {
            step.parameters.iter().any(|one| one.variable.name == *name)
        };
        assert!(given.iter().all(is_known), "{given:?}");
        let values = |&Term { variable, .. }: &Term| {
            let fixed = given.iter().find(|(name, _)| *name == variable.name);
            let range =
                fixed.map_or(0..self.world.count(variable.sort), |&(_, value)| value..value + 1);
            range.map(move |value| (variable, value))
        };
        let mut scopes = step.parameters.iter().map(values).multi_cartesian_product();
        let Some(scope) = scopes.find(|scope| self.is_true(&step.guard, &mut scope.clone())) else {
            return Ok(false);
        };
        self.update(&step.updates, &scope);
        self.require(&proof.invariant).and(self.require(&proof.properties)).map(|()| true)
    }

    /// The rows of a relation that steps change.
    pub fn rows(&self, name: &str) -> impl Iterator<Item = &[usize]> {
        self.state
            .iter()
            .filter(move |(relation, _)| relation.0 == name)
            .flat_map(|(_, rows)| rows)
            .map(Vec::as_slice)
    }

    fn require(&self, facts: &[Fact]) -> Result<(), String> {
        let broken = facts.iter().find(|fact| !self.is_true(&fact.formula, &mut Scope::new()));
        broken
            .map_or(Ok(()), |fact| Err(format!("`{}` does not hold: {}", fact.name, fact.sentence)))
    }

    fn update(&mut self, updates: &[Update], scope: &Scope) {
        let rows = |Update { relation, arguments, value }: &Update| {
            let all =
                relation.1.iter().map(|sort| 0..self.world.count(*sort)).multi_cartesian_product();
            let is_in = |row: &Vec<usize>| {
                self.is_true(
                    value,
                    &mut scope
                        .iter()
                        .copied()
                        .chain(arguments.iter().copied().zip(row.clone()))
                        .collect(),
                )
            };
            (*relation, all.filter(is_in).collect())
        };
        let changed = updates.iter().map(rows).collect_vec();
        self.state.extend(changed);
    }

    fn value(&self, Term { function, variable }: &Term, scope: &Scope) -> usize {
        let inner = match scope.iter().rfind(|(own, _)| own == variable) {
            Some((_, value)) => *value,
            None if *variable == order::ZERO.variable => 0,
            None => self.world.value(variable.name, None),
        };
        function.map_or(inner, |function| self.world.value(function.0, Some(inner)))
    }

    fn is_true(&self, formula: &Formula, scope: &mut Scope) -> bool {
        match formula {
            Formula::Atom(relation, terms) => {
                let row: SmallVec<[_; 3]> =
                    terms.iter().map(|term| self.value(term, scope)).collect();
                match (
                    order::DISTANCES.iter().find(|one| one.1 == *relation),
                    self.state.get(relation),
                ) {
                    (Some((distance, _)), _) => row[0] + *distance as usize <= row[1],
                    (_, Some(rows)) => rows.contains(&row[..]),
                    _ => self.world.holds(relation.0, &row),
                }
            }
            Formula::Equal(one, other) => self.value(one, scope) == self.value(other, scope),
            Formula::AtMost(..) => unreachable!("only lemmas have arithmetic"),
            Formula::Not(inner) => !self.is_true(inner, scope),
            Formula::And(parts) => parts.iter().all(|part| self.is_true(part, scope)),
            Formula::Or(parts) => parts.iter().any(|part| self.is_true(part, scope)),
            Formula::All(bound, body) => self.is_always_true(bound, body, scope),
        }
    }

    fn is_always_true(&self, bound: &[Variable], body: &Formula, scope: &mut Scope) -> bool {
        let [first, rest @ ..] = bound else { return self.is_true(body, scope) };
        (0..self.world.count(first.sort)).all(|value| {
            scope.push((*first, value));
            let is_true = self.is_always_true(rest, body, scope);
            scope.pop();
            is_true
        })
    }
}
