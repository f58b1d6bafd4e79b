//! `Spine.tla` equals its Rust model, and a fault in it shows.

use quorate_checker::count_by_equality;
use quorate_spec::spine::{Rules, System, property::*};
use quorate_tla::{Checked, Engine, Mirrored, compare_sample};
use serde_json::json;

use crate::support::{Edited, is_violated, mirrored, shipped};

pub const PROTOCOL: &str = "spine";

on_both_engines!(planted_faults_in_the_lock_show, the_shipped_model_holds);

pub fn spine_equals_its_module(engine: &dyn Engine) {
    let report = mirrored(PROTOCOL, engine);
    for (rules, is_documented) in [("hardened", false), ("documented", true)] {
        assert!(is_violated(&report, rules, "overlap", AGREEMENT), "{rules}");
        assert_eq!(is_violated(&report, rules, "overlap", FULL_BAR), is_documented);
        assert_eq!(is_violated(&report, rules, "recovery", PROGRESS), is_documented);
    }
}

fn planted_faults_in_the_lock_show(engine: &dyn Engine) {
    let bound = System::large_bounds(Rules::HARDENED).unwrap().remove(1);
    for new in ["r >= lock.round)", "r > lock.round + 1)"] {
        let edited = Edited { engine, old: "r > lock.round)", new };
        let difference = compare_sample("hardened", &bound, &edited).unwrap().difference;
        assert!(difference.expect(new).summary.contains("`Vote`"));
    }
}

fn the_shipped_model_holds(engine: &dyn Engine) {
    let settings = json!({"nodes": 4, "floor": 3, "heights": 1, "rounds": 1, "fallback": false});
    let states = count_by_equality(&System::configure(Rules::HARDENED, &settings).unwrap());
    let checked = engine.check(&shipped::<System>(include_str!("../../specs/Spine.cfg")));
    assert_eq!(checked.unwrap(), Checked::Holds { states });
}
