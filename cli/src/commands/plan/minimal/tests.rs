use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const NAMES: [&str; 7] = ["a", "b", "c", "d", "e", "f", "g"];

fn members(bits: u32) -> Mends {
    (0..NAMES.len()).filter(|at| bits >> at & 1 == 1).map(|at| NAMES[at]).collect()
}

/// Each fault is cured by any one of its mends. The cheap test knows those that have been seen.
struct Faults {
    all: Vec<Mends>,
    seen: Vec<Mends>,
}

impl Test for Faults {
    fn may_pass(&mut self, mends: &Mends) -> bool {
        self.seen.iter().all(|cures| !cures.is_disjoint(mends))
    }

    fn passes(&mut self, mends: &Mends) -> bool {
        let uncured = self.all.iter().find(|cures| cures.is_disjoint(mends));
        self.seen.extend(uncured.cloned());
        uncured.is_none()
    }
}

#[test]
fn the_sets_are_those_that_brute_force_finds() {
    let (mut random, every) = (ChaCha8Rng::seed_from_u64(18), 1 << NAMES.len());
    for _ in 0..200 {
        let count = random.random_range(1..5);
        let all = Vec::from_iter((0..count).map(|_| members(random.random_range(0..every))));
        let cures = |mends: &Mends| all.iter().all(|cures| !cures.is_disjoint(mends));
        let is_least = |mends: &Mends| mends.iter().all(|mend| !cures(&without(mends, mend)));
        let mut expected = Vec::from_iter((0..every).map(members).filter(cures).filter(is_least));
        expected.sort_by_key(|mends| (mends.len(), mends.clone()));
        let faults = &mut Faults { all: all.clone(), seen: Vec::new() };
        assert_eq!(minimal_sets(&members(every - 1), faults), expected, "{all:?}");
    }
}

#[test]
fn a_mend_that_only_repairs_another_goes_once_that_one_has() {
    let passes =
        |mends: &Mends| mends.contains("c") && (mends.contains("a") || !mends.contains("b"));
    assert_eq!(shrink(["a", "b", "c"].into(), passes), ["c"].into());
}
