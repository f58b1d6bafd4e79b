//! Many-sorted first-order formulas.

use std::{
    cell::Cell,
    ops::{BitAnd, BitOr, Not},
};

/// A kind of thing, of which there may be any number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sort(pub &'static str);

/// Rounds, heights and seqnos.
pub const NUMBER: Sort = Sort("Number");

/// One that no quantifier binds is a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable {
    pub name: &'static str,
    /// Tells namesakes apart.
    pub serial: u32,
    pub sort: Sort,
}

/// Gives a thing's [`NUMBER`], such as a block's round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Function(pub &'static str, pub Sort);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Relation(pub &'static str, pub &'static [Sort]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    pub function: Option<Function>,
    pub variable: Variable,
}

/// Integer arithmetic, in which a term stands for an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sum {
    Term(Term),
    Constant(i128),
    Plus(&'static Sum, &'static Sum),
    Times(&'static Sum, i128),
    /// Rounded down.
    Over(&'static Sum, i128),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    Atom(Relation, Vec<Term>),
    Equal(Term, Term),
    AtMost(Sum, Sum),
    Not(Box<Formula>),
    And(Vec<Formula>),
    Or(Vec<Formula>),
    All(Vec<Variable>, Box<Formula>),
}

pub const TRUE: Formula = Formula::And(Vec::new());
pub const FALSE: Formula = Formula::Or(Vec::new());

impl Sort {
    pub const fn named(self, name: &'static str) -> Term {
        Term { function: None, variable: Variable { name, serial: 0, sort: self } }
    }

    pub(crate) fn fresh(self) -> Term {
        thread_local!(static SERIAL: Cell<u32> = const { Cell::new(0) });
        SERIAL.set(SERIAL.get() + 1);
        Variable { name: "x", serial: SERIAL.get(), sort: self }.into()
    }
}

impl From<Variable> for Term {
    fn from(variable: Variable) -> Self {
        Self { function: None, variable }
    }
}

impl Term {
    pub fn sort(self) -> Sort {
        self.function.map_or(self.variable.sort, |_| NUMBER)
    }

    pub fn is(self, other: Self) -> Formula {
        assert_eq!(self.sort(), other.sort());
        if self == other { TRUE } else { Formula::Equal(self, other) }
    }
}

impl Function {
    pub fn of(self, argument: Term) -> Term {
        assert!(argument.function.is_none() && argument.sort() == self.1, "{self:?}");
        Term { function: Some(self), ..argument }
    }
}

impl Relation {
    pub fn of(self, arguments: impl Into<Vec<Term>>) -> Formula {
        let arguments = arguments.into();
        assert!(arguments.iter().map(|one| one.sort()).eq(self.1.iter().copied()), "{self:?}");
        Formula::Atom(self, arguments)
    }
}

pub fn all<const N: usize>(sorts: [Sort; N], body: impl FnOnce([Term; N]) -> Formula) -> Formula {
    let bound = sorts.map(Sort::fresh);
    Formula::all(bound.map(|one| one.variable).into(), body(bound))
}

pub fn some<const N: usize>(sorts: [Sort; N], body: impl FnOnce([Term; N]) -> Formula) -> Formula {
    !all(sorts, |bound| !body(bound))
}

impl Formula {
    fn all(bound: Vec<Variable>, body: Self) -> Self {
        if body == TRUE || body == FALSE { body } else { Self::All(bound, body.into()) }
    }

    pub fn and(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(TRUE, Self::bitand)
    }

    pub fn or(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(FALSE, Self::bitor)
    }

    pub fn implies(self, conclusion: Self) -> Self {
        !self | conclusion
    }

    pub fn then_else(self, yes: Self, no: Self) -> Self {
        if yes == no { yes } else { self.clone().implies(yes) & (self | no) }
    }

    /// The same with each formula that has no parts replaced.
    pub(crate) fn rewritten(&self, replace: &impl Fn(&Self) -> Self) -> Self {
        match self {
            Self::Not(inner) => !inner.rewritten(replace),
            Self::And(parts) => Self::and(parts.iter().map(|part| part.rewritten(replace))),
            Self::Or(parts) => Self::or(parts.iter().map(|part| part.rewritten(replace))),
            Self::All(bound, body) => Self::all(bound.clone(), body.rewritten(replace)),
            leaf => replace(leaf),
        }
    }

    /// The same with each of these variables replaced by its term.
    pub(crate) fn with(&self, values: &[(Variable, Term)]) -> Self {
        let replace = |term: &Term| match values.iter().find(|(own, _)| *own == term.variable) {
            Some(&(_, value)) => term.function.map_or(value, |function| function.of(value)),
            None => *term,
        };
        self.rewritten(&|leaf| match leaf {
            Self::Atom(relation, terms) => {
                Self::Atom(*relation, terms.iter().map(replace).collect())
            }
            Self::Equal(one, other) => replace(one).is(replace(other)),
            other => other.clone(),
        })
    }

    /// Calls `see` on it, and then on each of its parts in turn.
    pub(crate) fn walk(&self, see: &mut impl FnMut(&Self)) {
        see(self);
        match self {
            Self::Not(inner) | Self::All(_, inner) => inner.walk(see),
            Self::And(parts) | Self::Or(parts) => parts.iter().for_each(|part| part.walk(see)),
            _ => {}
        }
    }

    /// Its terms, with repeats.
    pub(crate) fn terms(&self) -> Vec<Term> {
        let mut terms = Vec::new();
        self.walk(&mut |part| match part {
            Self::Atom(_, own) => terms.extend(own),
            Self::Equal(one, other) => terms.extend([one, other]),
            Self::AtMost(one, other) => terms.extend([one.terms(), other.terms()].concat()),
            _ => {}
        });
        terms
    }

    pub(crate) fn has_arithmetic(&self) -> bool {
        let mut found = false;
        self.walk(&mut |part| found |= matches!(part, Self::AtMost(..)));
        found
    }
}

impl Sum {
    fn terms(self) -> Vec<Term> {
        match self {
            Self::Term(term) => vec![term],
            Self::Constant(_) => Vec::new(),
            Self::Plus(one, other) => [one.terms(), other.terms()].concat(),
            Self::Times(inner, _) | Self::Over(inner, _) => inner.terms(),
        }
    }
}

impl From<bool> for Formula {
    fn from(value: bool) -> Self {
        if value { TRUE } else { FALSE }
    }
}

impl Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Not(inner) => *inner,
            _ if self == TRUE || self == FALSE => (self == FALSE).into(),
            _ => Self::Not(self.into()),
        }
    }
}

macro_rules! connective {
    ($operator:ident, $method:ident, $join:ident, $absorbing:ident) => {
        impl $operator for Formula {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                if self == $absorbing || other == $absorbing {
                    return $absorbing;
                }
                let parts = |one| if let Self::$join(parts) = one { parts } else { vec![one] };
                let mut both = parts(self);
                both.extend(parts(other));
                <[Self; 1]>::try_from(both).map_or_else(Self::$join, |[only]| only)
            }
        }
    };
}

connective!(BitAnd, bitand, And, FALSE);
connective!(BitOr, bitor, Or, TRUE);
