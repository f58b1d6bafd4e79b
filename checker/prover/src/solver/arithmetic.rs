//! Decides formulas about one natural number, such as a total weight.
//!
//! Write the number as `period * k + rest`, with a period that every division goes into. Each sum
//! is then linear in `k`, and each comparison changes its answer at most once as `k` grows. So for
//! each `rest`, one value of `k` between two such changes speaks for all of them.

use itertools::Itertools;

use super::SolverError;
use crate::logic::{Formula, Sum};

const LONGEST_PERIOD: i128 = 100_000;

/// `slope * k + offset`.
#[derive(Clone, Copy)]
struct Line {
    slope: i128,
    offset: i128,
}

/// The least number that satisfies the formulas.
pub(crate) fn least_solution(formulas: &[Formula]) -> Result<Option<i128>, SolverError> {
    let (whole, mut period, mut is_pure) = (Formula::and(formulas.to_vec()), 1, true);
    whole.walk(&mut |part| match part {
        Formula::AtMost(one, other) => {
            period = common_multiple(period, common_multiple(period_of(one), period_of(other)))
        }
        Formula::Atom(..) | Formula::Equal(..) | Formula::All(..) => is_pure = false,
        _ => {}
    });
    if !is_pure || !whole.terms().iter().all_equal() || period > LONGEST_PERIOD {
        let cause = "the default solver decides arithmetic on one number alone; try `--solver z3`";
        return Err(SolverError::Undecided(cause.into()));
    }
    let least_with = |rest| {
        let (number, mut k) = (Line { slope: period, offset: rest }, 0);
        loop {
            let mut changes = Vec::new();
            if is_true(&whole, number, k, &mut changes) {
                return Some(period * k + rest);
            }
            k = changes.into_iter().min()?;
        }
    };
    Ok((0..period).filter_map(least_with).min())
}

fn common_multiple(one: i128, other: i128) -> i128 {
    let (mut divisor, mut rest) = (one, other);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    (one / divisor * other).min(LONGEST_PERIOD + 1)
}

fn period_of(sum: &Sum) -> i128 {
    match *sum {
        Sum::Term(_) | Sum::Constant(_) => 1,
        Sum::Plus(one, other) => common_multiple(period_of(one), period_of(other)),
        Sum::Times(inner, _) => period_of(inner),
        Sum::Over(inner, by) => (period_of(inner) * by).min(LONGEST_PERIOD + 1),
    }
}

fn line(sum: &Sum, number: Line) -> Line {
    let (slope, offset) = match *sum {
        Sum::Term(_) => return number,
        Sum::Constant(value) => (0, value),
        Sum::Plus(one, other) => {
            let (one, other) = (line(one, number), line(other, number));
            (one.slope + other.slope, one.offset + other.offset)
        }
        Sum::Times(inner, by) => {
            let Line { slope, offset } = line(inner, number);
            (slope * by, offset * by)
        }
        Sum::Over(inner, by) => {
            let Line { slope, offset } = line(inner, number);
            (slope / by, offset.div_euclid(by))
        }
    };
    Line { slope, offset }
}

/// Also notes each greater `k` at which a comparison that was read changes its answer.
fn is_true(formula: &Formula, number: Line, k: i128, changes: &mut Vec<i128>) -> bool {
    match formula {
        Formula::Not(inner) => !is_true(inner, number, k, changes),
        Formula::And(parts) => parts.iter().all(|part| is_true(part, number, k, changes)),
        Formula::Or(parts) => parts.iter().any(|part| is_true(part, number, k, changes)),
        Formula::AtMost(low, high) => {
            let (low, high) = (line(low, number), line(high, number));
            let slope = high.slope - low.slope;
            let slack = slope * k + high.offset - low.offset;
            changes.extend(match (slack, slope) {
                (0.., ..0) => Some(k + slack / -slope + 1),
                (..0, 1..) => Some(k + (-slack - 1) / slope + 1),
                _ => None,
            });
            slack >= 0
        }
        _ => unreachable!("the formula is arithmetic alone"),
    }
}
