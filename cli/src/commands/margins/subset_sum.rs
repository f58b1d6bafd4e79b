//! The heaviest part of a list of weights that fits a capacity.
//!
//! Equal weights are interchangeable, so a part is a list of weights, and not of validators.

use std::collections::BinaryHeap;

/// The work that one exact attempt may do. It is counted in steps, so that every machine gives
/// the same answer.
const STEPS: usize = 1 << 20;
/// So many weights, of any size, take a small part of those steps.
const FEW: usize = 30;

/// A part that fits, and what is known of the heaviest one.
pub struct Packing {
    pub taken: Vec<u128>,
    /// No part that fits weighs more.
    pub bound: u128,
}

impl Packing {
    pub fn is_best(&self) -> bool {
        sum(&self.taken) == self.bound
    }

    pub fn consider(&mut self, other: Vec<u128>) {
        if sum(&other) > sum(&self.taken) {
            self.taken = other;
        }
    }
}

pub fn sum(weights: &[u128]) -> u128 {
    weights.iter().sum()
}

/// What is left of `weights`, heaviest first as they are, once a part is taken.
pub fn without(weights: &[u128], taken: &[u128]) -> Vec<u128> {
    let mut taken = taken.to_vec();
    taken.sort_unstable();
    weights.iter().copied().filter(|weight| taken.pop_if(|next| next == weight).is_none()).collect()
}

/// Those that fit alone. `weights` are heaviest first.
pub fn fitting(weights: &[u128], capacity: u128) -> &[u128] {
    &weights[weights.partition_point(|&weight| weight > capacity)..]
}

/// The most that so many bins hold if only the number of weights in each is limited.
pub fn bound_by_count(weights: &[u128], capacity: u128, bins: usize) -> u128 {
    let in_one = take_in_turn(weights.iter().rev(), capacity).len();
    weights.iter().take(in_one * bins).sum()
}

/// `weights` are heaviest first.
pub fn fill(weights: &[u128], capacity: u128) -> Packing {
    let weights = fitting(weights, capacity);
    let unit = weights.iter().copied().fold(0, num_integer::gcd).max(1);
    let capacity = capacity - capacity % unit;
    let bound = bound_by_count(weights, capacity, 1).min(capacity);
    let mut best = Packing { taken: take_in_turn(weights.iter(), capacity), bound };
    if !best.is_best() {
        best.consider(by_differencing(weights, capacity).unwrap_or_default());
    }
    // The heaviest few may leave a gap that all the others together cannot close.
    for heavy in [FEW.min(weights.len()), weights.len()] {
        let (heavy, light) = weights.split_at(heavy);
        if !best.is_best()
            && let Some(mut taken) = fill_exactly(heavy, capacity, &mut { STEPS })
        {
            best.bound = best.bound.min(sum(&taken) + sum(light));
            taken.extend(take_in_turn(light.iter(), capacity - sum(&taken)));
            best.consider(taken);
        }
    }
    best
}

fn take_in_turn<'a>(weights: impl Iterator<Item = &'a u128>, mut room: u128) -> Vec<u128> {
    let fits = |weight: &u128| room.checked_sub(*weight).map(|left| room = left).is_some();
    weights.copied().filter(fits).collect()
}

/// Meets in the middle, from the sums of each half. `None` if the steps run out.
pub fn fill_exactly(weights: &[u128], capacity: u128, steps: &mut usize) -> Option<Vec<u128>> {
    let (one, other) = weights.split_at(weights.len() / 2);
    let (one, other) = (Sums::of(one, capacity, steps)?, Sums::of(other, capacity, steps)?);
    let pairs = one.0.iter().map(|&(own, _)| (own, other.up_to(capacity - own).0));
    let (first, second) = pairs.max_by_key(|(first, second)| first + second)?;
    Some([one.part(first), other.part(second)].concat())
}

/// Each sum of some weights, in order, with the weight that first completed it.
struct Sums(Vec<(u128, u128)>);

impl Sums {
    fn of(weights: &[u128], capacity: u128, steps: &mut usize) -> Option<Self> {
        let mut sums = vec![(0, 0)];
        for &weight in weights {
            *steps = steps.checked_sub(2 * sums.len())?;
            let raised = sums.iter().map(|&(sum, _)| (sum + weight, weight));
            sums.extend(Vec::from_iter(raised.take_while(|&(sum, _)| sum <= capacity)));
            // The sort is stable, so a sum keeps its first weight, and `part` uses none twice.
            sums.sort_by_key(|&(sum, _)| sum);
            sums.dedup_by_key(|&mut (sum, _)| sum);
        }
        Some(Self(sums))
    }

    fn up_to(&self, most: u128) -> (u128, u128) {
        self.0[self.0.partition_point(|&(sum, _)| sum <= most) - 1]
    }

    fn part(&self, mut left: u128) -> Vec<u128> {
        let mut part = Vec::new();
        while left > 0 {
            let (_, last) = self.up_to(left);
            part.push(last);
            left -= last;
        }
        part
    }
}

/// Two lists of weights, of which exactly one is to be taken.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Either {
    gap: u128,
    heavier: Vec<u128>,
    lighter: Vec<u128>,
}

/// Karmarkar and Karp's method: sets the widest gaps against each other until few are left, and
/// settles those exactly. Among many weights it tends to meet the capacity to the last unit.
fn by_differencing(weights: &[u128], capacity: u128) -> Option<Vec<u128>> {
    let alone = |&gap: &u128| Either { gap, heavier: vec![gap], lighter: Vec::new() };
    let mut open: BinaryHeap<_> = weights.iter().map(alone).collect();
    // By how much the part should outweigh the rest.
    let mut lead = 2 * capacity as i128 - sum(weights) as i128;
    let mut taken = Vec::new();
    while open.len() > FEW {
        let mut widest = open.pop()?;
        if lead.unsigned_abs() < open.peek()?.gap {
            let next = open.pop()?;
            widest.gap -= next.gap;
            widest.heavier.extend(next.lighter);
            widest.lighter.extend(next.heavier);
            open.push(widest);
        } else if lead > 0 {
            lead -= widest.gap as i128;
            taken.extend(widest.heavier);
        } else {
            lead += widest.gap as i128;
            taken.extend(widest.lighter);
        }
    }
    let least = sum(&taken) + open.iter().map(|one| sum(&one.lighter)).sum::<u128>();
    let gaps: Vec<_> = open.iter().map(|one| one.gap).collect();
    let mut chosen = fill_exactly(&gaps, capacity.checked_sub(least)?, &mut { STEPS })?;
    for Either { gap, heavier, lighter } in open {
        let place = chosen.iter().position(|one| *one == gap);
        taken.extend(place.map(|place| chosen.swap_remove(place)).map_or(lighter, |_| heavier));
    }
    Some(taken)
}
