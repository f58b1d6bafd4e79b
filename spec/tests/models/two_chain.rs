use quorate_checker::{Limits, Verdict::*, check, count_by_equality};
use quorate_core::RuleSet;
use quorate_spec::{
    Census,
    two_chain::{CommitRule, Rules, Settings, System, guards, property::*},
};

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
        let overlap = 2 * guards::quorum(u128::from(nodes)) as u8 - nodes;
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
            for quorum in [None, Some(1), Some(nodes.into())] {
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

fn mixed(settings: Settings, outdated: u8) -> Settings {
    Settings { outdated, old_rules: Some("documented".into()), ..settings }
}

fn weighted(weights: &[u64], byzantine: u8, rounds: u8) -> Settings {
    Settings { weights: weights.into(), ..settings(weights.len() as u8, byzantine, rounds) }
}

#[test]
fn outdated_nodes_count_against_agreement_as_byzantine_ones_do() {
    for nodes in [4, 7, 10] {
        let overlap = 2 * guards::quorum(u128::from(nodes)) as u8 - nodes;
        for byzantine in 0..overlap {
            let verdict = |unsound: u8| {
                let bound = mixed(settings(nodes, byzantine, 5), unsound - byzantine);
                judge(&hardened(bound), AGREEMENT).verdict
            };
            let verdicts = (verdict(overlap - 1), verdict(overlap));
            assert_eq!(verdicts, (Holds, Violated), "{byzantine} of {nodes}");
        }
    }
}

#[test]
fn agreement_ends_where_a_coalition_has_the_weight_to_split_the_rest() {
    let verdict = |weights, byzantine, cap| {
        let bound = Settings { byzantine_weight: Some(cap), ..weighted(weights, byzantine, 4) };
        judge(&hardened(bound), AGREEMENT).verdict
    };
    // The quorum is 7 of 10.
    assert_eq!(verdict(&[4, 3, 2, 1], 2, 3), Holds);
    assert_eq!(verdict(&[4, 3, 2, 1], 1, 4), Violated);
}

#[test]
fn the_reductions_change_no_verdict_with_weights_or_old_rules() {
    let (mut seen, lockless) = (Vec::new(), Rules { durable_lock: false, ..Rules::HARDENED });
    let bounds = [
        weighted(&[2, 1, 1], 1, 4),
        weighted(&[3, 2, 2, 1], 2, 2),
        mixed(weighted(&[2, 1, 1], 0, 4), 1),
        mixed(settings(4, 1, 4), 1),
    ];
    for bound in bounds {
        for rules in [Rules::HARDENED, lockless] {
            let [reduced, full] = [true, false]
                .map(|reduced| verdicts(&System::new(bound.clone(), rules, reduced).unwrap()));
            assert_eq!(reduced, full, "{bound:?}");
            seen.extend(full);
        }
    }
    assert!(seen.contains(&Holds) && seen.contains(&Violated));
}

#[test]
fn the_placements_cover_every_coalition_within_the_weight() {
    let weights = vec![6, 5, 5, 3, 1, 1, 0];
    for cap in 0..=21 {
        let census = Census {
            weights: weights.clone(),
            byzantine_weight: Some(cap),
            ..Census::new(7, 0, 0)
        };
        let of_size = |byzantine| {
            Census { byzantine, ..census.clone() }.placements(false).collect::<Vec<_>>()
        };
        let listed: Vec<_> = census.byzantine_counts().flat_map(of_size).collect();
        for coalition in (0..=7).flat_map(|size| census.everyone().choose(size, |_, _| false)) {
            let is_covered = listed.iter().any(|roles| coalition.is_subset(roles.byzantine));
            assert_eq!(
                is_covered,
                census.weight(coalition) <= cap.into(),
                "{coalition:?} under {cap}"
            );
        }
    }
}
