//! From how many upgraded validators a property holds, while the others keep the old rules.

use quorate_checker::Verdict;
use quorate_harness::{Instance, Property, Reader, Stage};

use super::{bench::Bench, evidence::Judgement, minimal::Mends};

pub struct Rollout {
    pub nodes: u64,
    pub honest: u64,
    /// The property holds with so many honest validators upgraded, and with any more.
    pub upgraded: u64,
    pub judged: Judgement,
    /// With one upgraded validator fewer. `None` if no search can tell.
    pub short_of_it: Option<Judgement>,
}

/// Outdated nodes run a named rule set, with no switch changed.
pub fn can_mix(bench: &Bench) -> bool {
    bench.models[0].rules_label(bench.protocol.about()) == bench.models[0].rules
}

/// One for each size of chain. Only a model that violates the property under the old rules can
/// tell, and only a search tells of fewer than all: runs meet a fault less often as fewer nodes have it.
pub fn rollouts(bench: &mut Bench, property: &Property, mends: &Mends) -> Vec<Rollout> {
    let mut found: Vec<Rollout> = Vec::new();
    for model in 0..bench.models.len() {
        let (old, new) = (bench.models[model].clone(), bench.mended(model, mends));
        let count = |name| old.settings.get(name).and_then(|count| count.as_u64()).unwrap_or(0);
        let (nodes, honest) =
            (count("nodes"), count("nodes") - count("byzantine") - count("crashed"));
        let mixed = |upgraded: u64| -> Instance {
            let mut mixed = new.clone();
            mixed.settings.insert("old_rules".into(), old.rules.clone().into());
            mixed.settings.insert("outdated".into(), (honest - upgraded).into());
            mixed
        };
        if found.iter().any(|one| (one.nodes, one.honest) == (nodes, honest))
            || !Reader::of(bench.protocol, &mixed(0)).reads("outdated")
        {
            continue;
        }
        let is_violated = |judged: &Judgement| judged.verdict == Verdict::Violated;
        let Some(mut short_of_it) = bench.judge_in(&old, property).filter(is_violated) else {
            continue;
        };
        let (mut upgraded, mut judged) = (honest, bench.judge(mends, &[property]).remove(0));
        let is_searched = old.stage != Stage::Simulation;
        while is_searched
            && upgraded > 1
            && let Some(next) = bench.judge_in(&mixed(upgraded - 1), property)
        {
            if next.verdict != Verdict::Holds {
                short_of_it = next;
                break;
            }
            (upgraded, judged) = (upgraded - 1, next);
        }
        let short_of_it = is_searched.then_some(short_of_it);
        found.push(Rollout { nodes, honest, upgraded, judged, short_of_it });
    }
    found
}
