use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

fn heaviest_first(weights: impl IntoIterator<Item = u128>) -> Vec<u128> {
    let mut weights = Vec::from_iter(weights);
    weights.sort_unstable_by(|one, other| other.cmp(one));
    weights
}

/// The sum of each subset, by its bits.
fn subset_sums(weights: &[u128]) -> Vec<u128> {
    weights.iter().fold(vec![0], |sums, weight| {
        sums.iter().copied().chain(sums.iter().map(|sum| sum + weight)).collect()
    })
}

fn halts(weights: &[u128], coalition: &[u128], threshold: u128) -> bool {
    sum(&without(weights, coalition)) < threshold
}

fn forks(weights: &[u128], coalition: &[u128], threshold: u128) -> bool {
    let (own, others) = (sum(coalition), without(weights, coalition));
    let rest = sum(&others);
    subset_sums(&others).iter().any(|one| own + one >= threshold && own + rest - one >= threshold)
}

type Can = fn(&[u128], &[u128], u128) -> bool;

fn compare_with_every_coalition(margin: Option<Margin>, can: Can, weights: &[u128], bar: u128) {
    let members = |bits: u32| {
        Vec::from_iter((0..weights.len()).filter(|at| bits >> at & 1 == 1).map(|at| weights[at]))
    };
    let able = (0..1 << weights.len()).map(members).filter(|one| can(weights, one, bar));
    let least = able.map(|one| (one.len(), sum(&one))).reduce(|a, b| (a.0.min(b.0), a.1.min(b.1)));
    let case = format!("{weights:?} at {bar}: {margin:?}");
    assert_eq!(margin.as_ref().map(|one| (one.fewest.len(), sum(&one.lightest))), least, "{case}");
    let Some(margin) = margin else { return };
    assert!(margin.is_exact(), "{case}");
    for coalition in [margin.fewest, margin.lightest] {
        assert_eq!(without(weights, &coalition).len() + coalition.len(), weights.len(), "{case}");
        assert!(can(weights, &coalition, bar), "{case}");
    }
}

#[test]
fn small_sets_agree_with_brute_force() {
    let mut random = ChaCha8Rng::seed_from_u64(18);
    for case in 0..600 {
        let range = [0..3, 1..20, 90..110, 1..1 << 64][case % 4].clone();
        let nodes = random.random_range(1..=8);
        let weights = heaviest_first((0..nodes).map(|_| random.random_range(range.clone())));
        let total = sum(&weights);
        let any = random.random_range(1..=total + 1);
        for bar in [total * 2 / 3 + 1, any] {
            compare_with_every_coalition(fork(&weights, bar), forks, &weights, bar);
            compare_with_every_coalition(Some(halt(&weights, bar)), halts, &weights, bar);
        }
    }
}

/// Weights of a few kinds make a long list whose every total can still be listed.
#[test]
fn long_lists_agree_with_a_table_of_all_totals() {
    let mut random = ChaCha8Rng::seed_from_u64(18);
    for case in 0..60 {
        let (heavy, light) = (random.random_range(2..9), random.random_range(10..40));
        let range = [1..3, 4..7][case % 2].clone();
        let mut weights = Vec::from_iter((0..heavy).map(|_| random.random_range(20..40)));
        weights.extend((0..light).map(|_| random.random_range(range.clone())));
        let (total, weights) = (sum(&weights), heaviest_first(weights));
        let bar = (total * 3 / 4 + 1).max(total.saturating_sub(127));
        let spare = (total - bar) as usize;
        // For each weight of one group, the weights that the other can have, as bits.
        let mut table = vec![0_u128; spare + 1];
        table[0] = 1;
        for &weight in &weights {
            for one in (0..=spare).rev() {
                let before = one.checked_sub(weight as usize).map_or(0, |before| table[before]);
                table[one] |= before | table[one] << weight & u128::MAX >> (127 - spare);
            }
        }
        let rows = || (0_u128..).zip(&table).filter(|row| *row.1 > 0);
        let outside = rows().map(|(one, others)| one + u128::from(others.ilog2())).max().unwrap();
        let margin = fork(&weights, bar).unwrap();
        let bounds = margin.weight_at_least..=sum(&margin.lightest);
        assert!(bounds.contains(&(total - outside)), "{weights:?}: {margin:?}");
    }
}

#[test]
fn a_thousand_unequal_stakes_meet_the_threshold_to_the_unit() {
    let mut random = ChaCha8Rng::seed_from_u64(18);
    let stakes = (1..=1000).map(|rank| random.random_range(1 << 39..1 << 40) / rank);
    let weights = heaviest_first(stakes);
    let (total, bar) = (sum(&weights), sum(&weights) * 2 / 3 + 1);
    let (fork, halt) = (fork(&weights, bar).unwrap(), halt(&weights, bar));
    assert!(fork.is_exact() && halt.is_exact());
    assert_eq!((sum(&fork.lightest), sum(&halt.lightest)), (2 * bar - total, total - bar + 1));
}

#[test]
fn light_validators_cannot_close_the_gaps_that_heavy_ones_leave() {
    let mut random = ChaCha8Rng::seed_from_u64(18);
    let light = (0..200).map(|_| random.random_range(1..1 << 30));
    let weights = heaviest_first([1 << 50; 4].into_iter().chain(light));
    let bar = sum(&weights) * 2 / 3 + 1;
    for margin in [fork(&weights, bar).unwrap(), halt(&weights, bar)] {
        assert!(margin.is_exact());
        assert_eq!(margin.lightest, [1 << 50; 2]);
    }
}

/// A coalition that meets the bound is planted among weights too large for it to be found.
#[test]
fn bounds_enclose_what_is_too_hard_to_find() {
    let mut random = ChaCha8Rng::seed_from_u64(18);
    let drawn = Vec::from_iter((0..60).map(|_| random.random_range(1..1 << 100)));
    let (weights, planted) = (heaviest_first(drawn.clone()), sum(&drawn[..20]));
    let bar = sum(&weights) - planted + 1;
    let margin = halt(&weights, bar);
    assert!(!margin.is_exact() && halts(&weights, &margin.lightest, bar));
    assert_eq!(margin.weight_at_least, planted);
}
