//! `HeightSync.tla` equals its Rust model, and a fault in it shows.

use quorate_checker::count_by_equality;
use quorate_core::RuleSet;
use quorate_spec::height_sync::{Rules, System, property::*};
use quorate_tla::{Checked, Engine, Mirrored, compare};
use serde_json::json;

use crate::support::{Edited, is_violated, mirrored, shipped};

pub const PROTOCOL: &str = "height-sync";

on_both_engines!(planted_faults_show, the_shipped_model_holds);

pub fn height_sync_equals_its_module(engine: &dyn Engine) {
    let report = mirrored(PROTOCOL, engine);
    for (name, rules) in Rules::PRESETS {
        let violated = |bound, property| is_violated(&report, name, bound, property);
        assert_eq!(violated("forgery", REAL_QUORUM), !rules.signed_votes, "{name}");
        assert_eq!(violated("forgery", AGREEMENT), rules.as_built_confirmation, "{name}");
        assert_eq!(violated("lagging", VALID_TRAFFIC), !rules.serve_omit, "{name}");
        assert_eq!(violated("lagging", CONFIRMATION), !rules.spread_votes, "{name}");
    }
}

fn planted_faults_show(engine: &dyn Engine) {
    let bound = System::bounds(Rules::HARDENED).unwrap().remove(0);
    let planted = |old, new| {
        let comparison = compare("hardened", &bound, &Edited { engine, old, new });
        comparison.unwrap().difference.unwrap().summary
    };
    assert!(planted(r"IF s.signed \/ ~signed_votes", "IF TRUE").contains("`Forge`"));
    assert!(planted("history.blamed = {}", "TRUE").starts_with("a property has different"));
}

fn the_shipped_model_holds(engine: &dyn Engine) {
    let settings = json!({"byzantine_courier": true, "heights": 1, "ticks": 0});
    let model = System::configure(Rules::HARDENED, &settings).unwrap();
    let checked = engine.check(&shipped::<System>(include_str!("../../specs/HeightSync.cfg")));
    assert_eq!(checked.unwrap(), Checked::Holds { states: count_by_equality(&model) });
}
