//! `CommitReveal.tla` equals its Rust model, and a fault in it shows.

use quorate_checker::count_by_equality;
use quorate_core::RuleSet;
use quorate_spec::commit_reveal::{Rules, System, property::*};
use quorate_tla::{Checked, Engine, Mirrored, compare};
use serde_json::json;

use crate::support::{Edited, is_violated, mirrored, shipped};

pub const PROTOCOL: &str = "commit-reveal";

on_both_engines!(planted_faults_show, the_shipped_model_holds);

pub fn commit_reveal_equals_its_module(engine: &dyn Engine) {
    let report = mirrored(PROTOCOL, engine);
    for (name, rules) in Rules::PRESETS {
        let violated = |bound, property| is_violated(&report, name, bound, property);
        assert_eq!(violated("nonces", NO_CHOICE), !rules.bound_commitments, "{name}");
        assert_eq!(violated("nonces", SILENCE_ATTRIBUTED), !rules.silence_forfeits, "{name}");
        assert_eq!(violated("nonces", NO_FALSE_BLAME), rules.silence_forfeits, "{name}");
        assert_eq!(violated("restart", SAME_OUTCOME), !rules.durable_draw, "{name}");
        assert_eq!(violated("rotation", HONEST_PARTNER), !rules.coprime_shift, "{name}");
    }
}

fn planted_faults_show(engine: &dyn Engine) {
    let bound = System::bounds(Rules::HARDENED).unwrap().remove(0);
    let planted = |old, new| {
        let comparison = compare("hardened", &bound, &Edited { engine, old, new });
        comparison.unwrap().difference.unwrap().summary
    };
    assert!(planted("Commit(Peer(r), IF", "Commit(r, IF").contains("`Receive`"));
    assert!(planted(r" /\ v \in party[r].sealed", "").starts_with("a property has different"));
}

fn the_shipped_model_holds(engine: &dyn Engine) {
    let model = System::configure(Rules::HARDENED, &json!({})).unwrap();
    let checked = engine.check(&shipped::<System>(include_str!("../../specs/CommitReveal.cfg")));
    assert_eq!(checked.unwrap(), Checked::Holds { states: count_by_equality(&model) });
}
