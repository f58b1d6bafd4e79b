//! Runs plain Rust on symbolic values. Each comparison forks the run, and all paths together make
//! one formula.

use std::{
    cell::RefCell,
    cmp::Ordering,
    ops::{Add, Div, Mul, Sub},
};

use quorate_core::Number;

use crate::{
    logic::{FALSE, Formula, Sum, TRUE, Term},
    order,
};

thread_local! {
    /// The tests of the path that is being run, each with its answer.
    static PATH: RefCell<Vec<(Formula, bool)>> = const { RefCell::new(Vec::new()) };
}

/// The answer on this path. Call it only within [`holds`].
pub(crate) fn ask(test: Formula) -> bool {
    match test {
        Formula::Not(inner) => !ask(*inner),
        _ if test == TRUE || test == FALSE => test == TRUE,
        _ => PATH.with_borrow_mut(|path| {
            let known = path.iter().find(|(asked, _)| *asked == test).map(|(_, answer)| *answer);
            path.extend(known.is_none().then_some((test, true)));
            known.unwrap_or(true)
        }),
    }
}

/// The condition under which the code returns true.
pub(crate) fn holds(code: impl Fn() -> bool) -> Formula {
    fn below(answers: Vec<(Formula, bool)>, code: &impl Fn() -> bool) -> Formula {
        PATH.set(answers.clone());
        let result = code();
        let Some((test, _)) = PATH.take().into_iter().nth(answers.len()) else {
            return result.into();
        };
        let [yes, no] = [true, false]
            .map(|answer| below([&answers[..], &[(test.clone(), answer)]].concat(), code));
        test.then_else(yes, no)
    }
    below(Vec::new(), &code)
}

/// A number, or a thing that can only be tested for equality.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Symbolic(Sum);

impl Symbolic {
    pub(crate) fn constant(value: impl TryInto<i128>) -> Self {
        Self(Sum::Constant(
            value.try_into().ok().expect("the rules' constants have 64 bits at most"),
        ))
    }

    /// A sum must be `Copy`, like the integer that it stands for. A proof makes few of them.
    fn kept(self) -> &'static Sum {
        Box::leak(self.0.into())
    }

    fn at_most(self, other: Self) -> bool {
        ask(order::compare(self.0, other.0).unwrap_or(Formula::AtMost(self.0, other.0)))
    }
}

impl Term {
    /// As a value for the rules' own code.
    pub(crate) fn value(self) -> Symbolic {
        Symbolic(Sum::Term(self))
    }

    /// The same, on the paths on which it is present.
    pub(crate) fn value_if(self, is_present: Formula) -> Option<Symbolic> {
        ask(is_present).then(|| self.value())
    }
}

impl PartialEq for Symbolic {
    fn eq(&self, other: &Self) -> bool {
        match (self.0, other.0) {
            (Sum::Term(one), Sum::Term(other)) if one.sort() != crate::proofs::AMOUNT => {
                ask(one.is(other))
            }
            _ => self.at_most(*other) && other.at_most(*self),
        }
    }
}

impl Eq for Symbolic {}

impl Ord for Symbolic {
    fn cmp(&self, other: &Self) -> Ordering {
        match () {
            () if !self.at_most(*other) => Ordering::Greater,
            () if !other.at_most(*self) => Ordering::Less,
            () => Ordering::Equal,
        }
    }
}

impl PartialOrd for Symbolic {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    // Each of these forks once, where `cmp` forks twice.
    fn le(&self, other: &Self) -> bool {
        self.at_most(*other)
    }

    fn lt(&self, other: &Self) -> bool {
        !other.at_most(*self)
    }

    fn ge(&self, other: &Self) -> bool {
        other.at_most(*self)
    }

    fn gt(&self, other: &Self) -> bool {
        !self.at_most(*other)
    }
}

impl Add for Symbolic {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(Sum::Plus(self.kept(), other.kept()))
    }
}

macro_rules! with_constants {
    ($($integer:ty),*) => {$(
        impl Number<$integer> for Symbolic {}

        impl PartialEq<$integer> for Symbolic {
            fn eq(&self, other: &$integer) -> bool {
                *self == Self::constant(*other)
            }
        }

        impl PartialOrd<$integer> for Symbolic {
            fn partial_cmp(&self, other: &$integer) -> Option<Ordering> {
                Some(self.cmp(&Self::constant(*other)))
            }
        }

        with_constants!($integer: Add add |sum, by| Sum::Plus(sum, Symbolic::constant(by).kept()));
        with_constants!($integer: Sub sub |sum, by| Sum::Plus(sum, Symbolic::constant(-by).kept()));
        with_constants!($integer: Mul mul |sum, by| Sum::Times(sum, by));
        with_constants!($integer: Div div |sum, by| Sum::Over(sum, by));
    )*};
    ($integer:ty: $operator:ident $method:ident |$sum:ident, $by:ident| $result:expr) => {
        impl $operator<$integer> for Symbolic {
            type Output = Self;

            fn $method(self, constant: $integer) -> Self {
                let ($sum, $by) = (self.kept(), constant as i128);
                Self($result)
            }
        }
    };
}

with_constants!(u32, u64, u128, usize);
