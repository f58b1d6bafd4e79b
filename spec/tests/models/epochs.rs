use quorate_checker::{Limits, Verdict::*, check, count_by_equality};
use quorate_core::RuleSet;
use quorate_spec::two_chain::{Rules, Settings, Weaker, epochs::Epochs, property::*};
use serde_json::json;

use crate::{judge, verdicts};

fn settings(nodes: u8, byzantine: u8, rounds: u8) -> Settings {
    Settings { nodes, byzantine, rounds, epochs: 1, ..Settings::default() }
}

fn with(flag: &str, settings: Settings) -> Settings {
    Settings { weaker: serde_json::from_value(json!({flag: true})).unwrap(), ..settings }
}

fn hardened(settings: Settings) -> Epochs {
    Epochs::new(settings, Rules::HARDENED, true).unwrap()
}

#[test]
fn each_weaker_rule_forks_within_the_bounds_of_the_default_scenario() {
    for flag in Weaker::NAMES {
        let model = hardened(with(flag, settings(4, 1, 4)));
        assert_eq!(judge(&model, AGREEMENT).verdict, Violated, "{flag}");
    }
}

#[test]
fn both_properties_end_where_quorums_stop_sharing_an_honest_node() {
    for (byzantine, expected) in [(1, Holds), (2, Violated)] {
        assert_eq!(verdicts(&hardened(settings(4, byzantine, 3))), [expected; 2]);
    }
}

#[test]
fn the_reductions_of_epochs_change_no_verdict() {
    let weakened = Weaker::NAMES.map(|flag| with(flag, settings(2, 1, 3)));
    let mut seen = Vec::new();
    for bound in
        weakened.into_iter().chain([settings(3, 1, 3), settings(4, 1, 2), settings(4, 2, 2)])
    {
        let [reduced, full] = [true, false].map(|reduced| {
            verdicts(&Epochs::new(bound.clone(), Rules::HARDENED, reduced).unwrap())
        });
        assert_eq!(reduced, full, "{bound:?}");
        seen.extend(full);
    }
    assert!(seen.contains(&Holds) && seen.contains(&Violated));
}

#[test]
fn no_two_states_with_epochs_share_a_fingerprint() {
    let model = hardened(settings(4, 1, 3));
    assert_eq!(check(&model, |_| true, &Limits::default()).states, count_by_equality(&model));
}

#[test]
fn no_search_with_epochs_owes_a_witness_that_its_settings_rule_out() {
    for (nodes, byzantine, crashed) in [(1, 0, 0), (1, 1, 0), (2, 0, 1), (4, 0, 1)] {
        for (rounds, epochs) in [(1, 1), (2, 1), (2, 2), (3, 1)] {
            for (name, rules) in Rules::PRESETS {
                let bound = Settings { crashed, epochs, ..settings(nodes, byzantine, rounds) };
                let model = Epochs::new(bound.clone(), *rules, true).unwrap();
                assert!(!verdicts(&model).contains(&Incomplete), "{name}, {bound:?}");
            }
        }
    }
}

#[test]
fn settings_that_make_no_model_with_epochs_are_refused() {
    let weaker = Weaker { set_two_later: true, start_on_qc: true, ..Weaker::default() };
    for (bound, setting) in
        [(Settings { weaker, ..settings(4, 1, 3) }, "start_on_qc"), (settings(65, 0, 3), "epochs")]
    {
        assert_eq!(Epochs::new(bound, Rules::HARDENED, true).unwrap_err().setting, setting);
    }
}
