//! The search of what one node stores.

use quorate_checker::{Limits, Verdict::*, check, count_by_equality};
use quorate_harness::spine::Storing;
use quorate_spec::spine::{Rules, Settings, property::*};
use serde_json::json;

use crate::models::{settings, verdict};

const UNDOING: Rules = Rules { final_checkpoints: false, ..Rules::HARDENED };

fn four_seats(heights: u8, pin: u8) -> Settings {
    settings(json!({"nodes": 4, "floor": 3, "heights": heights, "pin": pin}))
}

#[test]
fn a_node_chooses_among_branches_as_the_spec_does() {
    for (heights, pin) in [(1, 0), (1, 1), (2, 1), (1, 2), (2, 2)] {
        for rules in [Rules::HARDENED, Rules::DOCUMENTED] {
            let model = Storing::new(four_seats(heights, pin), rules);
            assert_eq!(verdict(&model, REFINEMENT), Holds, "{heights}, {pin}, {rules:?}");
        }
    }
}

#[test]
fn the_floor_and_the_pin_need_final_checkpoints() {
    for (property, pin) in [(FIRM_FLOOR, 0), (KEEPS_PIN, 2)] {
        let given = four_seats(2, pin);
        assert_eq!(verdict(&Storing::new(given, UNDOING), property), Violated, "{property}");
        let straying = Storing::straying(given, Rules::HARDENED, UNDOING);
        assert_eq!(verdict(&straying, REFINEMENT), Violated, "{pin}");
    }
}

#[test]
fn no_two_storing_states_share_a_fingerprint() {
    let model = Storing::new(four_seats(1, 0), Rules::HARDENED);
    assert_eq!(check(&model, |_| true, &Limits::default()).states, count_by_equality(&model));
}
