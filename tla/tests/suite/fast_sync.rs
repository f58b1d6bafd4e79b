//! `FastSync.tla` equals its Rust model, and a fault in it shows.

use quorate_checker::count_by_equality;
use quorate_spec::fast_sync::{Rules, System, property::*};
use quorate_tla::{Checked, Engine, Mirrored, compare_sample};
use serde_json::json;

use crate::support::{Edited, is_violated, mirrored, shipped};

pub const PROTOCOL: &str = "fast-sync";

on_both_engines!(a_planted_fault_shows, the_shipped_model_holds);

pub fn fast_sync_equals_its_module(engine: &dyn Engine) {
    let report = mirrored(PROTOCOL, engine);
    let violated =
        ["hardened", "documented"].map(|rules| is_violated(&report, rules, "join", NAMED_STATE));
    assert_eq!(violated, [false, true]);
    assert!(!is_violated(&report, "hardened", "join", FINISHES));
    assert!(is_violated(&report, "hardened", "forged", FINISHES));
}

fn a_planted_fault_shows(engine: &dyn Engine) {
    let edited = Edited { engine, old: "a >= 2 * d", new: "a >= 3 * d" };
    let comparison =
        compare_sample("hardened", &System::large_bounds(Rules::HARDENED).unwrap()[0], &edited);
    assert!(comparison.unwrap().difference.is_some());
}

fn the_shipped_model_holds(engine: &dyn Engine) {
    let checked =
        engine.check(&shipped::<System>(include_str!("../../specs/FastSync.cfg"))).unwrap();
    let model =
        System::configure(Rules::HARDENED, &json!({"stolen_keys": 8, "chunks": 1, "faults": 1}));
    assert_eq!(checked, Checked::Holds { states: count_by_equality(&model.unwrap()) });
}
