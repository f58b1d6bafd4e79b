//! `commit-reveal`, from the command line.

use crate::{Desk, QUORATE};

#[test]
fn the_echo_is_told_as_a_story() {
    let told = Desk::new().run(
        "check commit-reveal --rules documented --only draw --property no_choice --set restarts=0",
    );
    told.exits(1).says("It draws zero.").says("has forced zero");
}

#[test]
fn a_simulation_refuses_a_property_that_it_cannot_see() {
    let (desk, flags) = (Desk::new(), "simulate commit-reveal --property honest_partner");
    desk.run(flags).exits(2).says("`quorate check commit-reveal` judges");
    desk.run(&format!("{flags} --set rotation=true")).exits(0);
}

#[test]
fn a_simulated_violation_becomes_vectors_that_the_reference_passes() {
    for flags in ["--property no_choice --set draws=16", "--set rotation=true"] {
        let desk = Desk::new();
        let simulate = format!("simulate commit-reveal --rules documented --json {flags}");
        let report = desk.run(&simulate).exits(1).json();
        let trace = report["results"][0]["properties"][0]["trace"].as_str().unwrap();
        desk.run(&format!("vectors generate --from-trace {trace} --out v")).exits(0);
        desk.run_with("conform --vectors v --", &[QUORATE, "adapter"]).exits(0);
    }
}

#[cfg(unix)]
#[test]
fn a_party_with_any_one_switch_wrong_fails_a_vector() {
    let desk = Desk::new();
    for switch in ["bound_commitments", "silence_forfeits", "durable_draw", "coprime_shift"] {
        let edit = format!(r#"s/"{switch}":true/"{switch}":false/; s/"hardened"/"custom"/"#);
        let wrong = format!(
            r#"while read -r line; do echo "$line" | sed '{edit}'; done | '{QUORATE}' adapter"#
        );
        let cases = if switch == "coprime_shift" { "partner/shift*" } else { "finding/*" };
        let flags = format!("conform --filter commit-reveal/hardened/{cases} -- sh -c");
        desk.run_with(&flags, &[wrong]).exits(1).says("the answer differs");
    }
}
