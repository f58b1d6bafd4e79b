//! Which guards a node was seen to keep, and the first that it broke.

use std::fmt::{self, Display};

use serde::Serialize;

/// A condition that a rule sets for signing, finalising or confirming.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Guard {
    pub name: &'static str,
    /// Such as `TC-17`.
    pub rule: &'static str,
    /// What is wrong where it does not hold, as a clause.
    pub objection: &'static str,
}

/// A guard that applies to something, and whether it holds.
pub(crate) type Check = (Guard, bool);

macro_rules! guards {
    ($($constant:ident = $name:literal, $rule:literal, $objection:literal;)*) => {
        $(pub(super) const $constant: Guard = Guard { name: $name, rule: $rule, objection: $objection };)*
        const ALL: &[Guard] = &[$($constant),*];
    };
}
pub(crate) use guards;

/// How often a guard was seen from each side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Sides {
    #[serde(flatten)]
    pub guard: Guard,
    /// It applied to something that the node did.
    pub allowed: u64,
    /// It alone forbade something that the node was offered, and the node did not do it.
    pub refused: u64,
}

/// Something that a node did against a guard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub guard: Guard,
    /// As a predicate: "votes for block 2 in round 7".
    pub deed: String,
}

impl Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { guard: Guard { rule, objection, .. }, deed } = self;
        write!(f, "the node {deed}, though {objection} ({rule})")
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub guards: Vec<Sides>,
    /// How many things the node did that were judged.
    pub judged: u64,
    /// How often it reached its protocol's goal, such as a final block.
    pub completions: u64,
    /// How often it wanted to sign a digest that could not be told from anything that it was shown.
    pub unknown_digests: u64,
    pub breach: Option<Breach>,
}

impl Tally {
    pub(super) fn new(guards: Vec<Guard>) -> Self {
        let unseen = |guard| Sides { guard, allowed: 0, refused: 0 };
        Self { guards: guards.into_iter().map(unseen).collect(), ..Self::default() }
    }

    fn sides(&mut self, guard: Guard) -> Option<&mut Sides> {
        self.guards.iter_mut().find(|sides| sides.guard.name == guard.name)
    }

    /// The node has done something, to which these guards apply.
    pub(crate) fn did(&mut self, checks: &[Check], deed: impl Display) {
        self.judged += 1;
        if let Some(&(guard, _)) = checks.iter().find(|(_, holds)| !holds) {
            self.breach.get_or_insert_with(|| Breach { guard, deed: deed.to_string() });
            return;
        }
        for (guard, _) in checks {
            self.sides(*guard).into_iter().for_each(|sides| sides.allowed += 1);
        }
    }

    /// The node has not done something that it was offered.
    pub(crate) fn declined(&mut self, checks: &[Check]) {
        let mut failing = checks.iter().filter(|(_, holds)| !holds);
        if let (Some(&(guard, _)), None) = (failing.next(), failing.next()) {
            self.sides(guard).into_iter().for_each(|sides| sides.refused += 1);
        }
    }

    /// Adds another run's counts.
    pub(crate) fn add(&mut self, other: &Self) {
        for theirs in &other.guards {
            match self.sides(theirs.guard) {
                Some(own) => {
                    own.allowed += theirs.allowed;
                    own.refused += theirs.refused;
                }
                None => self.guards.push(*theirs),
            }
        }
        self.judged += other.judged;
        self.completions += other.completions;
        self.unknown_digests += other.unknown_digests;
    }
}
