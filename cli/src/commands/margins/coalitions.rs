//! The smallest coalitions that can fork a chain, and that can halt it.

use super::{
    subset_sum::{Packing, fill, sum, without},
    two_bins::fill_two,
};

/// Coalitions are lists of weights, heaviest first.
#[derive(Debug)]
pub struct Margin {
    /// The coalition with the fewest members that was found.
    pub fewest: Vec<u128>,
    /// No coalition has fewer.
    pub fewest_at_least: usize,
    /// The lightest coalition that was found.
    pub lightest: Vec<u128>,
    /// No coalition is lighter.
    pub weight_at_least: u128,
}

impl Margin {
    /// `others` packs as much weight as can stay outside the coalition.
    fn new(weights: &[u128], fewest: usize, fewest_at_least: usize, others: Packing) -> Self {
        let mut found = [weights[..fewest].to_vec(), without(weights, &others.taken)];
        found.iter_mut().for_each(|one| one.retain(|&weight| weight > 0));
        let least_by = |key: fn(&&Vec<u128>) -> (u128, u128)| {
            found.iter().min_by_key(key).expect("there are two").clone()
        };
        Self {
            fewest: least_by(|one| (one.len() as u128, sum(one))),
            fewest_at_least,
            lightest: least_by(|one| (sum(one), one.len() as u128)),
            weight_at_least: sum(weights) - others.bound,
        }
    }

    pub fn is_exact(&self) -> bool {
        self.fewest.len() == self.fewest_at_least && sum(&self.lightest) == self.weight_at_least
    }

    /// The same margin where each validator had one vote, in terms of these stakes.
    pub fn priced(self, stakes: &[u128]) -> Self {
        let lightest = stakes[stakes.len() - self.fewest.len()..].to_vec();
        Self { fewest: lightest.clone(), weight_at_least: sum(&lightest), lightest, ..self }
    }
}

/// How many of the heaviest must go before the others weigh at most `most`.
fn heaviest_until(weights: &[u128], most: u128) -> usize {
    let (mut gone, mut others) = (0, sum(weights));
    while others > most {
        others -= weights[gone];
        gone += 1;
    }
    gone
}

/// A coalition halts if the others do not reach the threshold. `weights` are heaviest first.
pub fn halt(weights: &[u128], threshold: u128) -> Margin {
    let fewest = heaviest_until(weights, threshold - 1);
    Margin::new(weights, fewest, fewest, fill(weights, threshold - 1))
}

/// A coalition forks if the others split into two groups that each reach the threshold with it,
/// and so if a quorum can spare either group. Nobody can if the threshold is out of reach.
pub fn fork(weights: &[u128], threshold: u128) -> Option<Margin> {
    let spare = sum(weights).checked_sub(threshold)?;
    // A member can give its place to any heavier validator, so the heaviest are the fewest.
    let mut fewest = heaviest_until(weights, 2 * spare);
    let mut at_least = fewest;
    loop {
        let (others, group) = (sum(&weights[fewest..]), fill(&weights[fewest..], spare));
        if others - sum(&group.taken) <= spare {
            return Some(Margin::new(weights, fewest, at_least, fill_two(weights, spare)));
        }
        fewest += 1;
        if others - group.bound > spare {
            at_least = fewest;
        }
    }
}

#[cfg(test)]
mod tests;
