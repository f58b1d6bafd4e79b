//! `Spine.tla` equals its Rust model, and a fault in it shows.

use quorate_checker::count_by_equality;
use quorate_spec::spine::{Rules, System, property::*};
use quorate_tla::{Checked, Engine, Mirrored, compare, compare_sample};
use serde_json::json;

use crate::{
    embedded::Embedded,
    support::{Edited, is_violated, mirrored, shipped},
};

pub const PROTOCOL: &str = "spine";

on_both_engines!(planted_faults_in_the_lock_show, the_shipped_model_holds);

pub fn spine_equals_its_module(engine: &dyn Engine) {
    let report = mirrored(PROTOCOL, engine);
    for (rules, is_documented) in [("hardened", false), ("documented", true)] {
        assert!(is_violated(&report, rules, "overlap", AGREEMENT), "{rules}");
        assert!(is_violated(&report, rules, "new-list", AGREEMENT), "{rules}");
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

#[test]
fn planted_faults_in_the_signer_list_show() {
    let whole = System::bounds(Rules::DOCUMENTED).unwrap().pop().unwrap();
    for (old, new) in
        [("s > Removed}", "TRUE}"), ("LeakedKeys /\\", "FALSE /\\"), ("== Size(h)", "== NodeCount")]
    {
        let edited = Edited { engine: &Embedded, old, new };
        assert!(compare("documented", &whole, &edited).unwrap().difference.is_some(), "{old}");
    }
    let sampled = System::large_bounds(Rules::DOCUMENTED).unwrap().pop().unwrap();
    let edited = Edited { engine: &Embedded, old: "(OwnList /\\", new: "(FALSE /\\" };
    assert!(compare_sample("documented", &sampled, &edited).unwrap().difference.is_some());
}

fn the_shipped_model_holds(engine: &dyn Engine) {
    let settings = json!({"nodes": 4, "floor": 3, "heights": 1, "rounds": 1, "fallback": false});
    let states = count_by_equality(&System::configure(Rules::HARDENED, &settings).unwrap());
    let checked = engine.check(&shipped::<System>(include_str!("../../specs/Spine.cfg")));
    assert_eq!(checked.unwrap(), Checked::Holds { states });
}
