//! Every minimal set of mends that passes a test, with few runs of that test.
//!
//! It relies on a set passing whenever a part of it does, but only for finding *every* such set.
//! Each set that it returns has passed, and has failed without each one of its members.

use std::collections::BTreeSet;

/// Switches that are moved to their place in the default rule set.
pub type Mends = BTreeSet<&'static str>;

pub trait Test {
    /// A cheap part of the test. It fails for a set that [`Test::passes`] has failed.
    fn may_pass(&mut self, mends: &Mends) -> bool;
    fn passes(&mut self, mends: &Mends) -> bool;
}

pub fn without(mends: &Mends, mend: &str) -> Mends {
    mends.iter().copied().filter(|one| *one != mend).collect()
}

/// Drops members until the set fails without any of those that are left.
pub fn shrink(mut mends: Mends, mut passes: impl FnMut(&Mends) -> bool) -> Mends {
    loop {
        let before = mends.clone();
        for mend in &before {
            let fewer = without(&mends, mend);
            if passes(&fewer) {
                mends = fewer;
            }
        }
        if mends == before {
            return mends;
        }
    }
}

/// The smallest come first.
pub fn minimal_sets(all: &Mends, test: &mut impl Test) -> Vec<Mends> {
    let mut found: Vec<Mends> = Vec::new();
    // The largest sets that contain no set that is found, and that have not failed.
    let mut open = vec![all.clone()];
    while let Some(largest) = open.pop() {
        if !test.may_pass(&largest) {
            continue;
        }
        let least = shrink(largest.clone(), |mends| test.may_pass(mends));
        open.push(largest);
        if test.passes(&least) {
            let (covering, rest) = open.into_iter().partition(|one| least.is_subset(one));
            open = rest;
            for (set, mend) in
                covering.iter().flat_map(|set| least.iter().map(move |one| (set, one)))
            {
                let fewer = without(set, mend);
                if !open.iter().any(|other| fewer.is_subset(other)) {
                    open.push(fewer);
                }
            }
            found.retain(|earlier| !least.is_subset(earlier));
            found.push(least);
        }
    }
    found.sort_by_key(|mends| (mends.len(), mends.clone()));
    found
}

#[cfg(test)]
mod tests;
