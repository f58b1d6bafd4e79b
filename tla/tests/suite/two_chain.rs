//! `TwoChain.tla` equals its Rust model, and a fault in it shows.

use quorate_checker::count_by_equality;
use quorate_core::RuleSet;
use quorate_spec::two_chain::{Rules, System, property::*};
use quorate_tla::{Checked, Engine, Mirrored, compare};
use serde_json::json;

use crate::support::{Edited, is_violated, mirrored, shipped};

pub const PROTOCOL: &str = "two-chain";

on_both_engines!(planted_faults_show, the_shipped_model_holds);

pub fn two_chain_equals_its_module(engine: &dyn Engine) {
    let report = mirrored(PROTOCOL, engine);
    for (name, rules) in Rules::PRESETS {
        assert!(is_violated(&report, name, "twins", AGREEMENT), "{name}");
        assert!(is_violated(&report, name, "twins", ONE_QC_PER_ROUND), "{name}");
        assert_eq!(is_violated(&report, name, "locks", AGREEMENT), !rules.durable_lock, "{name}");
    }
}

fn planted_faults_show(engine: &dyn Engine) {
    let bound = System::bounds(Rules::HARDENED).unwrap().remove(0);
    let planted = |old, new| {
        let comparison = compare("hardened", &bound, &Edited { engine, old, new });
        comparison.unwrap().difference.unwrap().summary
    };
    assert!(planted("tc > lock[n]", "tc >= lock[n]").contains("`Certify`"));
    assert!(planted(r#"child.link = "direct" /\ "#, "").starts_with("a property has different"));
}

fn the_shipped_model_holds(engine: &dyn Engine) {
    let model = System::configure(Rules::HARDENED, &json!({"rounds": 3})).unwrap();
    let checked = engine.check(&shipped::<System>(include_str!("../../specs/TwoChain.cfg")));
    assert_eq!(checked.unwrap(), Checked::Holds { states: count_by_equality(&model) });
}
