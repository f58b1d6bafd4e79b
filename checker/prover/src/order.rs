//! Comparisons of numbers, as relations. The axioms are true of the natural numbers, and leave
//! out all arithmetic but the adding of a small constant, which keeps the proofs decidable.

use crate::logic::{Formula, NUMBER, Relation, Sum, Term, all};

pub(crate) const ZERO: Term = NUMBER.named("zero");

const PAIR: &[crate::logic::Sort] = &[NUMBER, NUMBER];

/// Each is true of `a` and `b` if `a` plus its distance is at most `b`.
pub(crate) const DISTANCES: [(i128, Relation); 5] = [
    (0, Relation("at_most", PAIR)),
    (2, Relation("at_least_2_below", PAIR)),
    (3, Relation("at_least_3_below", PAIR)),
    (4, Relation("at_least_4_below", PAIR)),
    (5, Relation("at_least_5_below", PAIR)),
];

/// `low + distance <= high`, if a relation says that.
fn apart(low: Term, distance: i128, high: Term) -> Option<Formula> {
    match DISTANCES.iter().find(|(own, _)| *own == distance) {
        _ if low == high => Some((distance <= 0).into()),
        Some((_, relation)) => Some(relation.of([low, high])),
        None if distance == 1 || distance < 0 => Some(!apart(high, 1 - distance, low)?),
        None => None,
    }
}

pub(crate) fn at_most(low: Term, high: Term) -> Formula {
    DISTANCES[0].1.of([low, high])
}

pub(crate) fn below(low: Term, high: Term) -> Formula {
    !at_most(high, low)
}

/// The same comparison as a relation, if each side is a number plus a constant.
pub(crate) fn compare(low: Sum, high: Sum) -> Option<Formula> {
    fn shifted(sum: Sum) -> Option<(Term, i128)> {
        match sum {
            Sum::Term(term) => (term.sort() == NUMBER).then_some((term, 0)),
            Sum::Constant(value) => Some((ZERO, value)),
            Sum::Plus(inner, &Sum::Constant(more)) => {
                shifted(*inner).map(|(term, by)| (term, by + more))
            }
            _ => None,
        }
    }
    let ((low, raised), (high, slack)) = (shifted(low)?, shifted(high)?);
    apart(low, raised - slack, high)
}

/// The axioms of the order, and of the distances that these formulas use.
pub(crate) fn axioms<'a>(formulas: impl IntoIterator<Item = &'a Formula>) -> Vec<Formula> {
    let mut furthest = 0;
    for formula in formulas {
        formula.walk(&mut |part| {
            let is_used = |(_, own): &&(i128, Relation)| matches!(part, Formula::Atom(used, _) if used == own);
            furthest = DISTANCES.iter().find(is_used).map_or(furthest, |one| one.0.max(furthest));
        });
    }
    let mut axioms = vec![
        all([NUMBER], |[a]| at_most(ZERO, a)),
        all([NUMBER; 2], |[a, b]| at_most(a, b) | at_most(b, a)),
        all([NUMBER; 2], |[a, b]| (at_most(a, b) & at_most(b, a)).implies(a.is(b))),
        all([NUMBER; 3], |[a, b, c]| (at_most(a, b) & at_most(b, c)).implies(at_most(a, c))),
    ];
    for distance in 2..=furthest {
        let by = |low, distance, high| apart(low, distance, high).expect("it is listed");
        axioms.push(all([NUMBER; 3], |[a, b, c]| {
            let sum =
                |first| (by(a, first, b) & by(b, distance - first, c)).implies(by(a, distance, c));
            let rest = |first| {
                (by(a, distance, c) & !by(a, first + 1, b)).implies(by(b, distance - first, c))
            };
            Formula::and((0..=distance).map(sum)) & Formula::and((0..distance).map(rest))
        }));
    }
    axioms
}
