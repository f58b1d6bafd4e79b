//! `quorate plan`.

use serde_json::{Value, json};

use crate::{Desk, items};

fn plan(words: &str, exit: i32) -> Value {
    Desk::new().run(&format!("plan {words} --json")).exits(exit).json()
}

fn methods(judged: &Value) -> Vec<&str> {
    items(&judged["evidence"]).iter().map(|one| one["method"].as_str().unwrap()).collect()
}

#[test]
fn the_lock_alone_restores_agreement_once_too_few_lack_it_for_two_quorums() {
    let report = plan("two-chain --rules documented --property agreement --only mainnet", 0);
    let agreement = &report["properties"][0];
    assert_eq!(agreement["mends"], json!([["durable_lock"]]));
    assert_eq!([methods(agreement), methods(&agreement["mended"][0])], [["searched"], ["proved"]]);
    let [step] = items(&report["steps"]) else { panic!("{report}") };
    assert_eq!((&step["reach"], &step["mends"]), (&json!("local"), &json!(["durable_lock"])));
    // 6 Byzantine and 2 outdated validators are fewer than 2Q - N, which is 9.
    let from = &step["properties"][0]["holds_from"][0];
    assert_eq!([&from["nodes"], &from["honest"], &from["upgraded"]], [21, 15, 13]);
    assert_eq!(from["with_one_fewer"]["verdict"], "violated");
    assert!(items(&report["not_shipped"]).contains(&json!("quiet_child")));
}

#[test]
fn no_proof_is_cited_for_a_chain_beyond_its_assumptions() {
    for chain in ["byzantine=9", "quorum=13"] {
        let words = "two-chain --rules documented --property agreement --only mainnet";
        let report = plan(&format!("{words} --set rounds=3 --set {chain}"), 1);
        assert_eq!(report["properties"][0]["mends"], json!([]), "{chain}");
        assert_eq!(report["properties"][0]["fully_mended"]["verdict"], "violated");
    }
}

#[test]
fn a_weighted_chain_too_large_to_search_whole_still_shows_its_fork() {
    let chain = "--set weights=[9,9,9,5,5,5,5,5] --set byzantine_weight=9";
    let report = plan(&format!("two-chain --rules documented --property agreement {chain}"), 0);
    let agreement = &report["properties"][0];
    assert_eq!(agreement["mends"], json!([["durable_lock"]]));
    assert_eq!(methods(&agreement["mended"][0]), ["proved"]);
}

#[test]
fn a_light_coalition_of_many_members_is_within_the_proof() {
    let chain = "--set weights=[4,3,2,1] --set byzantine_weight=3";
    let report = plan(&format!("two-chain --property agreement {chain}"), 0);
    assert_eq!(methods(&report["others"][0]), ["proved"]);
}

#[test]
fn no_proof_is_cited_for_two_sets_that_cover_one_seqno() {
    let report = plan("signature-session --only overlap --set nodes=5 --property agreement", 1);
    assert_eq!(report["properties"][0]["mends"], json!([]));
}

#[test]
fn a_mend_that_only_searches_bear_out_says_what_the_proof_lacks() {
    let words = "signature-session --rules documented --property agreement --only restart";
    let report = plan(&format!("{words} --set nodes=1 --set byzantine=0"), 0);
    let mended = &report["properties"][0]["mended"][0];
    assert_eq!(mended["mends"], json!(["durable_record"]));
    assert_eq!(methods(mended), ["searched", "searched"]);
    assert!(items(&mended["proof_needs"]).contains(&json!("exact_threshold")));
    assert_eq!(report["steps"][0]["reach"], Value::Null);
}

#[test]
fn local_mends_ship_before_those_that_need_a_fork() {
    let chain = "--only mainnet --set nodes=4 --set rounds=60 --set restarts=30";
    let rules = "--switch one_proposal=off --switch fetch_blocks=off";
    let report = plan(&format!("two-chain {chain} {rules} --runs 4"), 0);
    let summary = |step: &Value| {
        let restored = items(&step["properties"]).iter().filter(|one| one["restored"] == true);
        let restored = restored.map(|one| json!([one["name"], one["verdict"], methods(one)]));
        json!([step["reach"], step["mends"], Vec::from_iter(restored)])
    };
    let expected = [
        json!(["local", ["one_proposal"], [["no_equivocation", "no-violation", ["simulated"]]]]),
        json!(["fork", ["fetch_blocks"], [["finality_in_time", "no-violation", ["simulated"]]]]),
    ];
    assert_eq!(Vec::from_iter(items(&report["steps"]).iter().map(summary)), expected);
}

#[test]
fn a_simulation_never_vouches_for_a_partial_upgrade() {
    let chain = "--only mainnet --set nodes=4 --set rounds=60 --set restarts=30";
    let report =
        plan(&format!("two-chain {chain} --rules documented --property no_equivocation"), 0);
    let from = &report["steps"][0]["properties"][0]["holds_from"][0];
    assert_eq!((&from["upgraded"], &from["with_one_fewer"]), (&json!(3), &Value::Null), "{report}");
}

#[test]
fn a_mend_may_turn_a_switch_off() {
    let chain = "--only crashed --set crashed=0 --set nodes=4 --set holders_produce=false";
    let words = format!("plan timeouts {chain} --rules hf16-launch --property finality_advances");
    Desk::new().run(&words).exits(0).says("with no_regossip=off: holds (searched: spec crashed)");
}

#[test]
fn rules_that_keep_a_property_need_no_step() {
    let report = plan("timeouts --only slow --property finality_advances", 0);
    assert_eq!((&report["properties"], &report["steps"]), (&json!([]), &json!([])));
    assert_eq!(report["others"][0]["verdict"], "holds");
}

#[test]
fn what_is_not_decided_is_exit_3() {
    let words = "timeouts --only slow --property finality_advances";
    assert_eq!(plan(&format!("{words} --max-states 5"), 3)["others"][0]["verdict"], "incomplete");
    let report = plan("two-chain --property accountability --set nodes=21", 3);
    assert_eq!(report["others"][0]["verdict"], "incomplete");
}

#[test]
fn what_is_named_and_not_read_is_refused() {
    for (words, cause) in [
        ("two-chain --old-rules documented --set outdated=1", "starts from --rules"),
        ("two-chain --only small --set delay_ms=5", "`delay_ms` is not read"),
        ("two-chain --property agrement", "did you mean `agreement`"),
    ] {
        Desk::new().run(&format!("plan {words}")).exits(2).says(cause);
    }
}
