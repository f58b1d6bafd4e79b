//! Changes of the signer list, at the spec level.

use quorate_checker::Verdict::*;
use quorate_spec::spine::{Rules, System, property::*};
use serde_json::{Value, json};

use crate::models::{of_spec, settings, verdict};

/// With one round at each height, and no fallback.
fn brief(mut given: Value) -> Value {
    (given["rounds"], given["fallback"]) = (1.into(), false.into());
    given
}

#[test]
fn a_shorter_list_bears_fewer_byzantine_seats_from_the_next_block_on() {
    // Two bars of 8 seats share 4, and two bars of 7 share 3.
    for (removed, heights, expected) in [(3, 2, Holds), (4, 2, Violated), (4, 1, Holds)] {
        let given = brief(json!({"removed": removed, "heights": heights}));
        assert_eq!(of_spec(given, Rules::HARDENED, AGREEMENT), expected, "{removed}, {heights}");
    }
}

#[test]
fn a_block_that_its_own_list_judges_would_break_agreement() {
    for (own_list, expected) in [(false, Holds), (true, Violated)] {
        let given = brief(json!({"removed": 2, "added": 2, "heights": 1, "own_list": own_list}));
        assert_eq!(of_spec(given, Rules::HARDENED, AGREEMENT), expected);
    }
}

#[test]
fn leaked_keys_count_as_byzantine_seats_of_the_old_list() {
    for (removed, expected) in [(1, Holds), (2, Violated)] {
        let given = brief(json!({"removed": removed, "added": 2, "leaked_keys": true}));
        assert_eq!(of_spec(given, Rules::HARDENED, AGREEMENT), expected, "{removed}");
    }
}

#[test]
fn the_reductions_keep_every_verdict_when_the_list_changes() {
    for (rules, nodes) in [(Rules::DOCUMENTED, 4), (Rules::HARDENED, 3)] {
        for mut given in [
            json!({"added": 1}),
            json!({"removed": 2}),
            json!({"removed": 1, "leaked_keys": true, "heights": 1}),
            json!({"removed": 1, "added": 1, "own_list": true, "heights": 1}),
        ] {
            (given["nodes"], given["floor"]) = (nodes.into(), 1.into());
            let given = settings(brief(given));
            let [reduced, whole] = [true, false]
                .map(|reduce| verdict(&System::new(given, rules, reduce).unwrap(), AGREEMENT));
            assert!(reduced == whole && whole != Incomplete, "{given:?}: {reduced}, {whole}");
        }
    }
}
