//! A fault in `Epochs.tla` shows. The mirror of `two-chain` compares it with its Rust model.

use quorate_checker::count_by_equality;
use quorate_spec::two_chain::{Rules, epochs::Epochs};
use quorate_tla::{Checked, Engine, Mirrored, compare, compare_sample, export};
use serde_json::json;

use crate::support::{Edited, file, shipped};

on_both_engines!(planted_faults_show, the_shipped_model_holds);

fn planted_faults_show(engine: &dyn Engine) {
    let small = Epochs::bounds(Rules::HARDENED).unwrap().remove(0);
    let forgetful = Edited { engine, old: "voted |-> records[n].voted", new: "voted |-> FALSE" };
    let found = compare("hardened", &small, &forgetful).unwrap().difference.unwrap();
    assert!(found.summary.contains("`Enter`"), "{found}");

    let weaker = Epochs::large_bounds(Rules::HARDENED).unwrap().remove(1);
    let tagged = Edited { engine, old: r" \/ untagged_timeouts", new: "" };
    let found = compare_sample("hardened", &weaker, &tagged).unwrap().difference.unwrap();
    assert!(found.summary.contains("`TimeOut`"), "{found}");
}

fn the_shipped_model_holds(engine: &dyn Engine) {
    let model = Epochs::configure(Rules::HARDENED, &json!({"epochs": 1, "rounds": 2})).unwrap();
    let checked = engine.check(&shipped::<Epochs>(include_str!("../../specs/Epochs.cfg")));
    assert_eq!(checked.unwrap(), Checked::Holds { states: count_by_equality(&model) });
}

#[test]
fn epochs_select_the_module_in_an_export() {
    for (epochs, module) in [(0, "EXTENDS TwoChain"), (2, "EXTENDS Epochs")] {
        let files = export("two-chain", &json!({}), &json!({"epochs": epochs}), None).unwrap();
        assert!(file(&files, "MC.tla").contains(module));
    }
    for unread in [json!({"start_on_qc": true}), json!({"epochs": 1, "weights": [2, 1, 1, 1]})] {
        let refusal = export("two-chain", &json!({}), &unread, None).unwrap_err();
        assert!(refusal.to_string().contains("`epochs`"), "{refusal}");
    }
}
