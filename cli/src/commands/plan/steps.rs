//! The order of shipping: first the mends that each node can take alone, then those that need a fork.

use quorate_checker::Verdict;
use quorate_core::Reach;
use quorate_harness::Property;

use super::{
    bench::Bench,
    cure::Cure,
    evidence::Judgement,
    minimal::Mends,
    rollout::{Rollout, can_mix, rollouts},
};

pub struct Step {
    /// `None` if that has not been tested.
    pub reach: Option<Reach>,
    pub mends: Mends,
    /// Each property, once every node has taken this step and those before it.
    pub properties: Vec<Outcome>,
}

pub struct Outcome {
    pub property: &'static Property,
    pub judged: Judgement,
    /// It did not hold before the step.
    pub is_restored: bool,
    pub rollouts: Vec<Rollout>,
}

impl Step {
    /// An `Incomplete` for each mixed network that got no verdict.
    pub fn doubts(&self) -> impl Iterator<Item = Verdict> {
        let rollouts = self.properties.iter().flat_map(|one| &one.rollouts);
        let verdicts = rollouts.flat_map(|one| &one.short_of_it).map(|judged| judged.verdict);
        verdicts.filter(|one| *one == Verdict::Incomplete)
    }
}

/// One minimal set for each property, with as few mends that need a fork as a greedy choice gives.
/// Mends can expose faults that a stall had hidden, so all properties are judged again together.
fn choose(bench: &mut Bench, properties: &[&'static Property], cures: &[Cure]) -> Mends {
    let (forks, mut chosen) = (bench.mends_that_reach(Some(Reach::Fork)), Mends::new());
    let mut add = |cures: &[Cure]| {
        let (mut cures, before) = (Vec::from_iter(cures), chosen.len());
        cures.sort_by_key(|cure| cure.sets.len());
        for cure in cures {
            let added = cure.sets.iter().map(|(mends, _)| mends - &chosen);
            let cheapest = added.min_by_key(|mends| ((mends & &forks).len(), mends.len()));
            chosen.extend(cheapest.into_iter().flatten());
        }
        (chosen.len() > before).then(|| chosen.clone())
    };
    let mut grown = add(cures);
    while let Some(shipped) = &grown {
        let judged = properties.iter().zip(bench.judge(shipped, properties));
        let violated = judged.filter(|(_, judged)| judged.verdict == Verdict::Violated);
        grown = add(&Vec::from_iter(violated.map(|(one, _)| Cure::new(bench, one, shipped))));
    }
    chosen
}

pub fn steps(bench: &mut Bench, properties: &[&'static Property], cures: &[Cure]) -> Vec<Step> {
    let chosen = choose(bench, properties, cures);
    let (mut steps, mut shipped) = (Vec::new(), Mends::new());
    for reach in [Some(Reach::Local), Some(Reach::Fork), None] {
        let mends = &chosen & &bench.mends_that_reach(reach);
        if mends.is_empty() {
            continue;
        }
        let before = bench.judge(&shipped, properties);
        shipped.extend(&mends);
        let after = bench.judge(&shipped, properties);
        let is_mixed = reach == Some(Reach::Local) && can_mix(bench);
        let outcome = |((&property, judged), before): ((_, Judgement), Judgement)| {
            let is_restored = judged.verdict == Verdict::Holds && before.verdict > Verdict::Holds;
            let rollouts = match is_restored && is_mixed {
                true => rollouts(bench, property, &shipped),
                false => Vec::new(),
            };
            Outcome { property, judged, is_restored, rollouts }
        };
        let properties = properties.iter().zip(after).zip(before).map(outcome).collect();
        steps.push(Step { reach, mends, properties });
    }
    steps
}
