//! `fuzz` and `conform --safety-only`. A faulty node is the reference behind a filter that changes
//! what it is told.

use serde_json::Value;

use crate::{Desk, QUORATE, Ran, items};

const PROTOCOLS: [&str; 5] =
    ["two-chain", "signature-session", "spine", "height-sync", "commit-reveal"];

/// The reference, whose requests pass through `sed`.
fn told(edit: &str) -> [String; 3] {
    ["sh".into(), "-c".into(), format!("sed -u '{edit}' | '{QUORATE}' adapter")]
}

fn without(switch: &str) -> [String; 3] {
    told(&format!(r#"s/"rules":"hardened"/"rules":"custom"/; s/"{switch}":true/"{switch}":false/"#))
}

fn fuzz(desk: &Desk, words: &str, adapter: &[String]) -> Ran {
    desk.run_with(&format!("fuzz {words} --json --"), adapter)
}

fn seen(report: &Value, guard: &str, side: &str) -> u64 {
    items(&report["guards"]).iter().find(|one| one["name"] == guard).unwrap()[side]
        .as_u64()
        .unwrap()
}

#[test]
fn the_reference_passes_and_the_main_guards_are_seen_from_both_sides() {
    let guards = [
        &["lock", "one_vote", "bad_tc_signature"][..],
        &["one_candidate", "threshold"],
        &["lock", "bar"],
        &["signed", "fresh"],
        &["opens"],
    ];
    for (protocol, guards) in PROTOCOLS.into_iter().zip(guards) {
        let report =
            fuzz(&Desk::new(), &format!("{protocol} --runs 16 --seats 2 --progress"), &told(""))
                .exits(0)
                .json();
        for (guard, side) in
            guards.iter().flat_map(|guard| [(guard, "allowed"), (guard, "refused")])
        {
            assert!(seen(&report, guard, side) > 0, "{protocol}: {guard} never {side}");
        }
    }
}

#[test]
fn a_node_that_lacks_a_mend_is_caught_and_its_vector_replays() {
    for (protocol, switch, guards) in [
        ("two-chain", "durable_lock", &["lock", "lock_without_qc", "claims_lock"][..]),
        ("two-chain", "one_proposal", &["one_proposal", "proposal_written"]),
        ("signature-session", "durable_record", &["one_candidate", "written"]),
        ("signature-session", "strict_signatures", &["valid_signatures"]),
        ("spine", "provisional_fallback", &["bar", "prepared", "committed", "in_turn", "vetted"]),
        ("height-sync", "one_hash", &["true_votes", "true_hash"]),
        ("height-sync", "signed_votes", &["signed"]),
        ("commit-reveal", "durable_draw", &["one_secret", "newest_draw", "not_absent", "written"]),
    ] {
        let (desk, faulty) = (Desk::new(), without(switch));
        let failure = fuzz(&desk, protocol, &faulty).exits(1).json()["failure"].take();
        assert!(
            guards.contains(&failure["guard"]["name"].as_str().unwrap()),
            "{switch}: {failure}"
        );
        assert!(items(&failure["story"]).len() <= 20, "{switch}: {failure}");
        let rule = items(&failure["rules"])[0].as_str().unwrap().lines().next().unwrap();
        desk.run_with("conform --vectors quorate-out --", &faulty).exits(1).says(rule);
        desk.run_with("conform --vectors quorate-out --", &told("")).exits(0);
    }
}

#[test]
fn a_node_that_signs_before_its_write_is_caught() {
    let heedless =
        told(r#"s/"mode":"\(hold\|fail\)","type":"storage"/"mode":"work","type":"storage"/"#);
    for protocol in PROTOCOLS.into_iter().filter(|protocol| *protocol != "height-sync") {
        let report = fuzz(&Desk::new(), protocol, &heedless).exits(1).json();
        assert!(
            report["failure"]["guard"]["name"].as_str().unwrap().ends_with("written"),
            "{report}"
        );
    }
}

#[test]
fn a_node_that_signs_nothing_is_incomplete() {
    let observer = told(r#"s/"name":"v[0-9]*","now_ms"/"name":null,"now_ms"/"#);
    let desk = Desk::new();
    fuzz(&desk, "two-chain --runs 2", &observer).exits(3).says("the node never voted");
    desk.run_with(
        "conform --protocol two-chain --rules hardened --filter edge/write-first* --safety-only --",
        &observer,
    )
    .exits(1)
    .says("signed nothing");
}

#[test]
fn a_node_without_a_key_is_judged_by_its_digests() {
    let keyless = |mut adapter: [String; 3]| {
        adapter[2] += r#" | sed -u 's/"own_key",//g'"#;
        adapter
    };
    fuzz(&Desk::new(), "two-chain --runs 4", &keyless(told(""))).exits(3).says("declare `own_key`");
    fuzz(&Desk::new(), "two-chain", &keyless(without("durable_lock"))).exits(1).says("its lock");
}

#[test]
fn safety_alone_frees_gossip_and_keeps_the_lock() {
    let conform = |flags: &str, adapter: &[String]| {
        Desk::new().run_with(
            &format!("conform --protocol two-chain --rules hardened --filter edge/* {flags} --"),
            adapter,
        )
    };
    // The diff names the fields of a message, and does not show its bytes.
    let stdout = conform("", &without("backed_claims")).exits(1).says(r#""qc": {"#).stdout;
    assert!(!stdout.contains(r#""message_type""#), "{stdout}");
    conform("--safety-only", &without("backed_claims")).exits(0);
    conform("--safety-only", &without("durable_lock")).exits(1).says("though its lock is higher");
}

#[test]
fn an_adapter_that_misbehaves_fails_with_its_cause_and_leaves_no_process() {
    let hello = r#"{"id":1,"version":1,"name":"x","protocols":{"spine":{"rule_sets":["hardened"],"supports":["steps"]}}}"#;
    let outputs = vec![r#"{\"type\":\"x\"}"#; 5_000].join(",");
    let flood = format!(
        r#"read a; echo '{{"id":2,"outputs":[]}}'; n=3; while read a; do echo "{{\"id\":$n,\"outputs\":[{outputs}]}}"; n=$((n+1)); done"#
    );
    for (then, cause) in [
        ("exit 7", "exit status: 7"),
        ("sleep 600", "no answer within"),
        ("yes", "not a JSON object"),
        (&flood, "floods"),
    ] {
        let desk = Desk::new();
        desk.write(
            "adapter",
            format!("read a; sleep 600 >/dev/null & echo $! >child; echo '{hello}'; {then}"),
        );
        let adapter = ["sh".into(), "adapter".into()];
        let limit = if then.starts_with("sleep") { "1s" } else { "60s" };
        fuzz(&desk, &format!("spine --threads 1 --answer-timeout {limit}"), &adapter)
            .exits(1)
            .says(cause);
        // Its child holds standard error open, so the command would not have ended if that had lived on.
        assert!(desk.path("child").exists());
    }
}

#[test]
fn what_fuzz_cannot_do_is_refused() {
    let desk = Desk::new();
    fuzz(&desk, "fast-sync", &told("")).exits(2).says("cannot be fuzzed");
    fuzz(&desk, "two-chain --set rounds=9", &told("")).exits(2).says("rounds");
    fuzz(&desk, "spine --runs 1 --shard 1/2", &told("")).exits(3).says("no run");
    fuzz(&desk, "commit-reveal --runs 1 --progress", &told(""))
        .exits(3)
        .says("no run had honest peers");
    desk.run("fuzz spine -- ./no-such-adapter").exits(2).says("cannot be started");
}
