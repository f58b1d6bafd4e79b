use quorate_checker::{Limits, Verdict::*, check, count_by_equality};
use quorate_core::RuleSet;
use quorate_spec::two_chain::{CommitRule, Rules, Settings, System, guards, property::*};

use crate::{judge, verdicts};

fn settings(nodes: u8, byzantine: u8, rounds: u8) -> Settings {
    Settings { nodes, byzantine, rounds, ..Settings::default() }
}

fn hardened(settings: Settings) -> System {
    System::new(settings, Rules::HARDENED, true).unwrap()
}

#[test]
fn hardened_holds_at_its_stated_bounds() {
    for (nodes, byzantine, rounds) in [(4, 1, 8), (7, 2, 6), (21, 6, 6)] {
        assert_eq!(verdicts(&hardened(settings(nodes, byzantine, rounds))), [Holds; 2], "{nodes}");
    }
}

#[test]
fn agreement_ends_exactly_where_quorums_stop_sharing_an_honest_node() {
    for nodes in 4..=21 {
        let overlap = 2 * guards::quorum(u32::from(nodes)) as u8 - nodes;
        let verdict = |byzantine, rounds| {
            judge(&hardened(settings(nodes, byzantine, rounds)), AGREEMENT).verdict
        };
        assert_eq!((verdict(overlap - 1, 5), verdict(overlap, 2)), (Holds, Violated), "{nodes}");
    }
}

#[test]
fn each_part_of_the_commit_rule_is_needed() {
    for [consecutive_rounds, carried_qc, quiet_timeouts] in
        [[false, true, true], [true, false, true], [true, true, false]]
    {
        let mut model = hardened(settings(4, 1, 5));
        model.commit_rule = CommitRule { consecutive_rounds, carried_qc, quiet_timeouts };
        assert_eq!(judge(&model, AGREEMENT).verdict, Violated, "{:?}", model.commit_rule);
    }
}

#[test]
fn the_lock_alone_decides_agreement() {
    for (name, rules) in Rules::PRESETS {
        for (durable_lock, expected) in [(false, Violated), (true, Holds)] {
            let model = System::new(settings(4, 1, 5), Rules { durable_lock, ..*rules }, true);
            assert_eq!(judge(&model.unwrap(), AGREEMENT).verdict, expected, "{name}");
        }
    }
}

#[test]
fn no_two_states_share_a_fingerprint() {
    for (rounds, reduced) in [(6, true), (3, false)] {
        let model = System::new(settings(4, 1, rounds), Rules::HARDENED, reduced).unwrap();
        assert_eq!(check(&model, |_| true, &Limits::default()).states, count_by_equality(&model));
    }
}

#[test]
fn the_reductions_change_no_verdict() {
    let mut seen = Vec::new();
    for (name, rules) in Rules::PRESETS {
        for bound in [settings(4, 1, 4), settings(4, 2, 3), settings(4, 0, 4), settings(5, 3, 2)] {
            let [reduced, full] = [true, false]
                .map(|reduced| verdicts(&System::new(bound.clone(), *rules, reduced).unwrap()));
            assert_eq!(reduced, full, "{name}, {bound:?}");
            seen.extend(full);
        }
    }
    assert!(seen.contains(&Holds) && seen.contains(&Violated));
}

#[test]
fn no_search_owes_a_witness_that_its_settings_rule_out() {
    let faults = (1..=5).flat_map(|nodes| {
        (0..=nodes).flat_map(move |byzantine| {
            (0..=nodes - byzantine).map(move |crashed| (nodes, byzantine, crashed))
        })
    });
    for (nodes, byzantine, crashed) in faults {
        for (rounds, unstick_gap) in [(1, 1), (2, 1), (2, 2), (2, 3), (3, 3), (3, 4)] {
            for quorum in [None, Some(1), Some(nodes)] {
                for (name, rules) in Rules::PRESETS {
                    let bound = Settings {
                        crashed,
                        quorum,
                        unstick_gap,
                        ..settings(nodes, byzantine, rounds)
                    };
                    let model = System::new(bound.clone(), *rules, true).unwrap();
                    assert!(!verdicts(&model).contains(&Incomplete), "{name}, {bound:?}");
                }
            }
        }
    }
}
