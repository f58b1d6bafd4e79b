//! The two sides are equal, and a mirror that compared too little does not say so.

use std::collections::BTreeSet;

use quorate_checker::Verdict;
use quorate_core::RuleSet;
use quorate_spec::signature_session::{Rules, property};
use quorate_tla::{Checked, Engine, Error, Files, Graph, Mirror, Query, compare, mirror_model};

use crate::{
    altered::Altered,
    embedded::Embedded,
    support::{PROTOCOL, bound, mirrored},
};

pub fn signature_session_equals_its_module(engine: &dyn Engine) {
    the_known_faults_show_on_both_sides(&mirrored(PROTOCOL, engine));
}

fn the_known_faults_show_on_both_sides(report: &Mirror) {
    use property::{AGREEMENT, COMPLETION, NO_LATE_COMPLETION, SINGLE_CANDIDATE};
    for (rules, _) in Rules::PRESETS {
        let comparisons = report.comparisons.iter().filter(|one| one.rules == *rules);
        let all = comparisons.flat_map(|one| one.properties.iter().map(|p| (one.bound, p)));
        let violated = all.filter(|(_, property)| property.tla == Verdict::Violated);
        let violated: BTreeSet<_> = violated.map(|(bound, p)| (bound, p.name)).collect();
        assert!(violated.contains(&("no-retries", COMPLETION)), "{rules}");
        assert!(violated.contains(&("two-sets", AGREEMENT)), "{rules}");
        for fault in [
            ("saturation", AGREEMENT),
            ("restarts", SINGLE_CANDIDATE),
            ("cancels", NO_LATE_COMPLETION),
        ] {
            assert_eq!(violated.contains(&fault), *rules != "hardened", "{rules}: {fault:?}");
        }
    }
}

#[test]
fn bounds_that_cover_too_little_are_incomplete() {
    let report = mirror_model::<Altered>(&Embedded, |_| {}).unwrap();
    assert_eq!(report.verdict(), Verdict::Incomplete);
    for gap in [
        "under `hardened`, there are fewer than two bounds",
        "under `deployed`, `Restart` is never taken",
        "under `hardened`, `agreement` neither holds nor is violated at any bound",
        "under `hardened`, `bounded_memory` is never seen both true and false",
    ] {
        assert!(report.gaps.iter().any(|found| found == gap), "{gap} in {:#?}", report.gaps);
    }
    let nothing = Mirror { comparisons: Vec::new(), gaps: Vec::new(), ..report };
    assert_eq!(nothing.verdict(), Verdict::Incomplete);
}

/// An engine that leaves out part of its work.
struct Lazy {
    spoil: fn(&mut Graph),
    checked: Checked,
}

impl Engine for Lazy {
    fn name(&self) -> &'static str {
        "lazy"
    }

    fn explore(&self, query: &Query<'_>) -> Result<Graph, Error> {
        let mut graph = Embedded.explore(query)?;
        (self.spoil)(&mut graph);
        Ok(graph)
    }

    fn check(&self, _: &Files) -> Result<Checked, Error> {
        Ok(self.checked)
    }
}

#[test]
fn an_engine_that_skips_work_does_not_pass() {
    let bound = bound("hardened", "no-retries");
    let run = |spoil, checked| compare("hardened", &bound, &Lazy { spoil, checked });
    assert_eq!(run(|_| {}, Checked::Violated).unwrap().difference, None);
    let spoilers: [fn(&mut Graph); 4] = [
        |graph| *graph = Graph::default(),
        |graph| graph.edges.clear(),
        |graph| graph.truths.clear(),
        |graph| graph.edges.truncate(graph.edges.len() - 1),
    ];
    for spoil in spoilers {
        assert!(run(spoil, Checked::Violated).unwrap().difference.is_some());
    }
    assert!(matches!(run(|_| {}, Checked::Holds { states: 1 }), Err(Error::Engine { .. })));
}

#[test]
fn a_difference_makes_the_whole_mirror_fail() {
    let engine = Lazy { spoil: |graph| graph.edges.clear(), checked: Checked::Violated };
    let report = mirror_model::<Altered>(&engine, |_| {}).unwrap();
    assert_eq!(report.verdict(), Verdict::Violated);
    let json = serde_json::to_value(&report).unwrap();
    assert_eq!(json["comparisons"][0]["difference"]["fields"][0]["name"], "healed");
}
