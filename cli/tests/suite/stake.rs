//! Weights, coalitions, old rules and epochs, from the command line.

use crate::Desk;

#[test]
fn a_weight_covers_coalitions_of_every_size() {
    let check = |protocol: &str, cap: u8| {
        let flags = "--level spec --property agreement --set weights=[4,3,2,1]";
        Desk::new().run(&format!("check {protocol} {flags} --set byzantine_weight={cap}"))
    };
    for protocol in ["two-chain --only small --set rounds=3", "signature-session --only restart"] {
        check(protocol, 3).exits(0).says("byzantine=1").says("byzantine=2");
        check(protocol, 4).exits(1);
    }
}

#[test]
fn a_trace_keeps_its_coalition() {
    let desk = Desk::new();
    let flags =
        "--level spec --only small --set rounds=2 --set weights=[1,2,3,4] --set byzantine_weight=4";
    desk.run(&format!("check two-chain {flags} --property agreement --out out")).exits(1);
    let files = std::fs::read_dir(desk.path("out")).unwrap().map(|file| file.unwrap().path());
    let trace = files
        .into_iter()
        .find(|path| {
            path.to_str().is_some_and(|name| name.ends_with(".json") && !name.contains(".itf"))
        })
        .unwrap();
    desk.run_with("replay", &[trace]).exits(1).says("both final");
}

#[test]
fn a_simulation_draws_the_coalitions_that_matter() {
    // The first three have 36 of 100, and few other coalitions have a third.
    let weights = format!("[13,12,11{}]", ",4".repeat(16));
    for coalition in ["byzantine=3", "byzantine_weight=36"] {
        let flags = format!(
            "--set weights={weights} --set {coalition} --set heights=10 --property agreement"
        );
        Desk::new().run(&format!("simulate signature-session {flags}")).exits(1);
    }
    let flags = "--set weights=[27,27,20,10,4,4,4,4] --set byzantine_weight=54 --set rounds=60";
    Desk::new().run(&format!("simulate two-chain {flags} --property agreement")).exits(1);
}

#[test]
fn old_rules_need_outdated_nodes_and_these_need_old_rules() {
    let check = |flags: &str| {
        Desk::new().run(&format!("check two-chain --only small --set rounds=4 {flags}"))
    };
    check("--old-rules documented").exits(2).says("`old_rules` is not read");
    check("--set outdated=1").exits(2).says("--old-rules");
    check("--old-rules documentd --set outdated=1").exits(2).says("documented");
    check("--old-rules documented --set outdated=1 --set byzantine=0").exits(0);
    check("--old-rules documented --set outdated=1").exits(1).says("On the old rules: C");
}

#[test]
fn a_simulation_passes_through_its_epochs() {
    let simulate = |flags: &str| {
        let chain = "--set weights=[3,3,3,2,2] --set byzantine_weight=3";
        Desk::new().run(&format!("simulate two-chain {chain} {flags}"))
    };
    simulate("--set epochs=8 --set rounds=80").exits(0);
    simulate("--set epochs=500 --set rounds=10 --property agreement").exits(3).says("last epoch");
}

#[test]
fn a_scenario_of_epochs_does_not_get_in_the_way_of_other_settings() {
    Desk::new().run("check two-chain --level spec --set rounds=5").exits(0);
    Desk::new().run("simulate two-chain --set byzantine=9 --property agreement").exits(1);
}

#[test]
fn too_few_rounds_for_the_last_set_are_refused() {
    for bounds in ["--set rounds=2", "--set rounds=3 --set epochs=2"] {
        Desk::new()
            .run(&format!("check two-chain --only epochs {bounds}"))
            .exits(2)
            .says("the last set finalises nothing");
    }
}
