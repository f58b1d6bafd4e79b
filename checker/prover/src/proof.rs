//! A transition system with its inductive invariant.

use crate::logic::{FALSE, Formula, Relation, Term, Variable};

/// A formula with its name and its meaning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact {
    pub name: &'static str,
    pub sentence: &'static str,
    /// The properties whose proofs need it.
    pub serves: &'static [&'static str],
    pub formula: Formula,
}

/// A relation's value after a step, in terms of the state before it.
#[derive(Clone, Debug)]
pub(crate) struct Update {
    pub(crate) relation: Relation,
    pub(crate) arguments: Vec<Variable>,
    pub(crate) value: Formula,
}

/// Something that may happen, for any values of its parameters that meet its guard.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) name: &'static str,
    pub(crate) sentence: &'static str,
    pub(crate) parameters: Vec<Term>,
    pub(crate) guard: Formula,
    pub(crate) updates: Vec<Update>,
}

/// All that is written down for one protocol under one set of rules.
#[derive(Clone, Debug)]
pub struct Proof {
    /// What is assumed of the world, in words.
    pub assumptions: Vec<&'static str>,
    /// What is true of the things that no step changes.
    pub(crate) axioms: Vec<Fact>,
    /// Each is valid by itself: a threshold's arithmetic, or that a kernel keeps to a guard.
    pub(crate) lemmas: Vec<Fact>,
    /// Every relation that a step changes, with its first value.
    pub(crate) start: Vec<Update>,
    pub(crate) steps: Vec<Step>,
    pub(crate) invariant: Vec<Fact>,
    /// Each is named as the protocol's property.
    pub properties: Vec<Fact>,
    /// Steps from the start, and what they can bring about.
    pub(crate) witness: (&'static [&'static str], Fact),
    /// A proof that takes this one's properties as given. Its obligations count as this one's.
    pub(crate) sequel: Option<Box<Proof>>,
}

impl Fact {
    pub(crate) fn new(
        serves: &'static [&'static str],
        name: &'static str,
        sentence: &'static str,
        formula: Formula,
    ) -> Self {
        Self { name, sentence, serves, formula }
    }
}

impl Relation {
    pub(crate) fn becomes(self, value: impl FnOnce(&[Term]) -> Formula) -> Update {
        let terms: Vec<_> = self.1.iter().map(|sort| sort.fresh()).collect();
        Update {
            relation: self,
            arguments: terms.iter().map(|one| one.variable).collect(),
            value: value(&terms),
        }
    }

    pub(crate) fn empty(self) -> Update {
        self.becomes(|_| FALSE)
    }

    /// It holds of whatever has `value` as its last argument.
    pub(crate) fn only(self, value: Term) -> Update {
        self.becomes(|terms| are(&terms[terms.len() - 1..], &[value]))
    }

    pub(crate) fn gains(self, row: &[Term]) -> Update {
        self.becomes(|terms| self.of(terms) | are(terms, row))
    }

    pub(crate) fn loses(self, row: &[Term]) -> Update {
        self.becomes(|terms| self.of(terms) & !are(terms, row))
    }

    /// The rows that begin with `key` are those whose other arguments meet the condition.
    pub(crate) fn at(self, key: Term, condition: impl FnOnce(&[Term]) -> Formula) -> Update {
        self.becomes(|terms| terms[0].is(key).then_else(condition(&terms[1..]), self.of(terms)))
    }

    /// The one row that begins with `key` has this value.
    pub(crate) fn set(self, key: Term, value: Term) -> Update {
        self.at(key, |rest| are(rest, &[value]))
    }

    /// The rows that begin with `key` are those of `source`.
    pub(crate) fn copy(self, key: Term, source: Self) -> Update {
        self.at(key, |rest| source.of([&[key], rest].concat()))
    }
}

fn are(terms: &[Term], values: &[Term]) -> Formula {
    assert_eq!(terms.len(), values.len());
    Formula::and(terms.iter().zip(values).map(|(term, value)| term.is(*value)))
}

impl Formula {
    /// What must hold before the updates for this to hold after them.
    pub(crate) fn after(&self, updates: &[Update]) -> Self {
        self.rewritten(&|leaf| {
            let Self::Atom(relation, terms) = leaf else { return leaf.clone() };
            updates.iter().find(|update| update.relation == *relation).map_or_else(
                || leaf.clone(),
                |update| {
                    update.value.with(
                        &update
                            .arguments
                            .iter()
                            .copied()
                            .zip(terms.iter().copied())
                            .collect::<Vec<_>>(),
                    )
                },
            )
        })
    }
}
