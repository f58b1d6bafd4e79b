//! The minimal sets of mends that restore one property.

use quorate_checker::Verdict;
use quorate_harness::Property;

use super::{
    bench::Bench,
    evidence::Judgement,
    minimal::{Mends, Test, minimal_sets, shrink},
};

pub struct Cure {
    pub property: &'static Property,
    /// Each minimal set, with the verdict under it.
    pub sets: Vec<(Mends, Judgement)>,
    /// If there is no such set: the verdict under all the mends.
    pub fully_mended: Option<Judgement>,
    /// A set of mends that got no verdict. Smaller or other sets may then do too.
    pub doubt: Option<(Mends, Judgement)>,
}

struct Search<'a> {
    bench: &'a mut Bench,
    property: &'static Property,
    shipped: &'a Mends,
    /// The models in which the property has failed. Only a set that passes these gets the others.
    telling: Vec<usize>,
    doubt: Option<(Mends, Judgement)>,
}

impl Search<'_> {
    /// Stops at the first model in which the property fails, and makes that the first to be tried.
    fn passes_in(&mut self, models: Vec<usize>, mends: &Mends) -> bool {
        let mends = &(mends | self.shipped);
        if self.bench.proof(mends, self.property).is_some() {
            return true;
        }
        let mut has_held = false;
        for model in models {
            match self.bench.judge_in(&self.bench.mended(model, mends), self.property) {
                Some(judged) if judged.verdict > Verdict::Holds => {
                    self.telling.retain(|other| *other != model);
                    self.telling.insert(0, model);
                    if judged.verdict == Verdict::Incomplete {
                        self.doubt.get_or_insert((mends.clone(), judged));
                    }
                    return false;
                }
                judged => has_held |= judged.is_some_and(|one| one.verdict == Verdict::Holds),
            }
        }
        has_held
    }
}

impl Test for Search<'_> {
    fn may_pass(&mut self, mends: &Mends) -> bool {
        self.passes_in(self.telling.clone(), mends)
    }

    fn passes(&mut self, mends: &Mends) -> bool {
        self.passes_in((0..self.bench.models.len()).collect(), mends)
    }
}

impl Cure {
    /// The sets are in addition to the mends that are `shipped`, under which the property is violated.
    pub fn new(bench: &mut Bench, property: &'static Property, shipped: &Mends) -> Self {
        let all = &(&bench.all_mends() - shipped);
        let mut models = 0..bench.models.len();
        let is_violated = |model: &usize| {
            let judged = bench.judge_in(&bench.mended(*model, shipped), property);
            judged.is_some_and(|one| one.verdict == Verdict::Violated)
        };
        let telling = models.find(is_violated).into_iter().collect();
        let mut search = Search { bench, property, shipped, telling, doubt: None };
        let (sets, doubt) = (minimal_sets(all, &mut search), search.doubt);
        let mut judge = |mends: &Mends| bench.judge(&(mends | shipped), &[property]).remove(0);
        let fully_mended = sets.is_empty().then(|| judge(all));
        let sets = sets.into_iter().map(|mends| (mends.clone(), judge(&mends))).collect();
        Self { property, sets, fully_mended, doubt }
    }

    /// `Holds` if the property can be restored, and every way to that is known.
    pub fn verdict(&self) -> Verdict {
        match (&self.fully_mended, &self.doubt) {
            (None, None) => Verdict::Holds,
            (Some(judged), _) if judged.verdict == Verdict::Violated => Verdict::Violated,
            _ => Verdict::Incomplete,
        }
    }
}

/// What else a proof needs, where the property has one that fails under these mends.
pub fn proof_needs(bench: &mut Bench, property: &Property, mends: &Mends) -> Option<Mends> {
    let others = &bench.all_mends() - mends;
    let mut proves = |more: &Mends| bench.proves(&(mends | more), property) == Some(true);
    (!proves(&Mends::new()) && proves(&others)).then(|| shrink(others, proves))
}
