use serde_json::Value;

use crate::{Desk, items};

/// `protocol property verdict`, for each property.
fn verdicts(report: &Value) -> Vec<String> {
    let of = |result: &Value| {
        let line = |one: &Value| {
            format!("{} {} {}", result["protocol"], one["name"], one["verdict"]).replace('"', "")
        };
        items(&result["properties"]).iter().map(line).collect::<Vec<_>>()
    };
    items(&report["results"]).iter().flat_map(of).collect()
}

#[test]
fn bare_prove_proves_every_property() {
    let report = Desk::new().run("prove --json").exits(0).json();
    let expected = [
        "signature-session agreement proved",
        "signature-session single_candidate proved",
        "two-chain agreement proved",
        "two-chain one_qc_per_round proved",
        "height-sync agreement proved",
        "height-sync real_quorum proved",
        "spine agreement proved",
    ];
    assert_eq!(verdicts(&report), expected);
    for result in items(&report["results"]) {
        assert!(
            result["witnesses"].as_u64() >= Some(6) && !items(&result["assumptions"]).is_empty()
        );
    }
}

#[test]
fn without_a_safety_switch_a_run_that_replays_violates_the_property() {
    for (flags, property) in [
        ("two-chain --rules documented", "agreement"),
        ("signature-session --rules documented", "single_candidate"),
        ("signature-session --switch durable_record=off", "agreement"),
        ("signature-session --switch exact_threshold=off", "agreement"),
        ("spine --rules documented", "agreement"),
        ("spine --switch provisional_fallback=off", "agreement"),
        ("height-sync --switch signed_votes=off", "real_quorum"),
        ("height-sync --switch one_hash=off", "agreement"),
        ("height-sync --switch expiring_pins=off", "agreement"),
    ] {
        let desk = Desk::new();
        let report =
            desk.run(&format!("prove {flags} --property {property} --json")).exits(1).json();
        let claim = &report["results"][0]["properties"][0];
        assert!(!items(&claim["open"]).is_empty() && !items(&claim["story"]["steps"]).is_empty());
        desk.run_with("replay", &[claim["trace"].as_str().unwrap()]).exits(1);
    }
}

#[test]
fn a_property_is_proved_though_another_of_its_protocol_is_violated() {
    let report =
        Desk::new().run("prove two-chain --switch durable_lock=off --json").exits(1).json();
    assert_eq!(
        verdicts(&report),
        ["two-chain agreement violated", "two-chain one_qc_per_round proved"]
    );
}

#[test]
fn a_proof_that_fails_with_no_run_shows_the_conjunct_the_step_and_a_state() {
    Desk::new()
        .run("prove spine --switch lapsing_promise=on")
        .exits(3)
        .says("not-proved: agreement")
        .says("the step `cosign` does not keep the conjunct `one_signature`")
        .says("promise: (node0, block");
}

#[test]
fn rules_that_break_an_assumption_are_not_proved() {
    for flags in [
        "signature-session --switch strict_signatures=off",
        "spine --switch checked_fields=off",
        "height-sync --switch bind_chain=off",
    ] {
        let ran = Desk::new()
            .command(&format!("prove {flags} --property agreement --timeout 5"))
            .output()
            .unwrap();
        let text = String::from_utf8(ran.stdout).unwrap();
        assert!(!ran.status.success() && text.contains("does not keep the conjunct"), "{text}");
    }
}

#[test]
fn what_no_proof_reads_is_refused() {
    for (flags, cause) in [
        ("timeouts", "there is no proof for that choice"),
        ("two-chain --set nodes=7", "`nodes` is not read by the proof of two-chain"),
        ("two-chain --switch fetch_blocks=off", "`fetch_blocks` is not read by the proof"),
        ("spine --property progress", "the choices are agreement"),
        ("spine --only safety", "takes no --only"),
    ] {
        Desk::new().run(&format!("prove {flags}")).exits(2).says(cause);
    }
}

#[test]
fn a_limit_or_a_missing_solver_is_no_proof() {
    let desk = Desk::new();
    desk.run("prove spine --timeout 0").exits(3).says("undecided: stopped at the time limit");
    let without = desk.command("prove spine --solver z3").env("PATH", "").output().unwrap();
    assert_eq!(without.status.code(), Some(2));
}

#[test]
fn an_export_replaces_only_its_own_files() {
    let (desk, export) = (Desk::new(), "prove spine --export smt");
    desk.run(export).exits(0);
    desk.run(export).exits(0);
    desk.write("smt/spine/lemma.bars_overlap.smt2", "mine").run(export).exits(2).says("--force");
}

#[test]
#[ignore = "needs z3"]
fn z3_alone_answers_each_exported_file_as_the_proof_needs() {
    let desk = Desk::new();
    let report = desk.run("prove --export smt --json").exits(0).json();
    let files = walkdir::WalkDir::new(desk.path("smt")).into_iter().map(Result::unwrap);
    let mut counts = [0, 0];
    for file in files.filter(|file| file.file_type().is_file()) {
        let is_witness = file.path().parent().unwrap().ends_with("witnesses");
        let answer = std::process::Command::new("z3").arg(file.path()).output().unwrap().stdout;
        assert_eq!(answer, if is_witness { &b"sat\n"[..] } else { b"unsat\n" }, "{file:?}");
        counts[usize::from(is_witness)] += 1;
    }
    let total =
        |key| items(&report["results"]).iter().map(|one| one[key].as_u64().unwrap()).sum::<u64>();
    assert_eq!(counts, ["obligations", "witnesses"].map(total));
}

#[test]
fn check_points_to_the_proof_where_it_stops_short() {
    let desk = Desk::new();
    desk.run("check spine --set nodes=30 --max-states 10").exits(3).says("`quorate prove spine`");
    desk.run("check two-chain --max-states 10 --rules hf16 --switch durable_lock=on")
        .exits(3)
        .says("`quorate prove two-chain --rules hf16 --switch durable_lock=on`");
}
