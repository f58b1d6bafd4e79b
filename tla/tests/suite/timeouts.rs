//! `Timeouts.tla` equals its Rust model, and a fault in it shows.

use quorate_checker::count_by_equality;
use quorate_core::RuleSet;
use quorate_spec::timeouts::{Rules, SCENARIOS, System, property::*};
use quorate_tla::{Checked, Engine, Error, Mirrored, compare, compare_sample, export};
use serde_json::json;

use crate::support::{Edited, file, is_violated, mirrored, shipped};

pub const PROTOCOL: &str = "timeouts";

on_both_engines!(planted_faults_show, the_shipped_model_holds);

pub fn timeouts_equals_its_module(engine: &dyn Engine) {
    let report = mirrored(PROTOCOL, engine);
    for (name, rules) in Rules::PRESETS {
        // The one running node never leads twice in a row.
        assert!(is_violated(&report, name, "crashed", FINALITY_ADVANCES), "{name}");
        for property in [FINALITY_ADVANCES, USABLE_TC_FORMS, CERTIFIED_HEAD_SPREADS] {
            let stalls = is_violated(&report, name, "private-qc", property);
            assert_eq!(stalls, rules.no_regossip, "{name}: {property}");
        }
    }
}

fn planted_faults_show(engine: &dyn Engine) {
    let small = System::bounds(Rules::HARDENED).unwrap().remove(0);
    let unfair = Edited { engine, old: r"_vars /\ Fairness", new: "_vars" };
    let found = compare("hardened", &small, &unfair).unwrap().difference.unwrap();
    assert!(found.to_string().contains(USABLE_TC_FORMS), "{found}");

    // Only the samples have a Byzantine node.
    let large = System::large_bounds(Rules::DOCUMENTED).unwrap().remove(0);
    let less_early = Edited { engine, old: r"ahead \in 1..5", new: r"ahead \in 1..4" };
    let found = compare_sample("documented", &large, &less_early).unwrap().difference.unwrap();
    assert_eq!(found.summary, "only Rust takes this `SendEarly` step");
}

fn the_shipped_model_holds(engine: &dyn Engine) {
    let model = System::bounds(Rules::DOCUMENTED).unwrap().remove(1).model;
    let checked = engine.check(&shipped::<System>(include_str!("../../specs/Timeouts.cfg")));
    assert_eq!(checked.unwrap(), Checked::Holds { states: count_by_equality(&model) });
}

#[test]
fn an_export_checks_every_liveness_property_and_refuses_what_the_module_lacks() {
    let files = export(PROTOCOL, &json!({}), &json!({}), None).unwrap();
    let checks = file(&files, "MC.cfg").lines().filter_map(|line| line.strip_prefix("PROPERTY "));
    assert_eq!(
        checks.collect::<Vec<_>>(),
        [FINALITY_ADVANCES, USABLE_TC_FORMS, CERTIFIED_HEAD_SPREADS]
    );
    let error = export(PROTOCOL, &json!({}), &json!({"reshuffle": true}), None).unwrap_err();
    assert!(matches!(&error, Error::Settings(text) if text.contains("reshuffle")), "{error}");
}

#[test]
fn every_default_scenario_exports() {
    for (name, _, settings) in SCENARIOS {
        let settings = serde_json::from_str(settings).unwrap();
        assert_eq!(
            export(PROTOCOL, &json!({}), &settings, None).err().map(|e| e.to_string()),
            None,
            "{name}"
        );
    }
}
