//! Vectors of `two-chain` and `timeouts` that users make, and adapters that get them wrong.

use crate::{Desk, QUORATE, items};

#[test]
fn timeout_vectors_follow_the_seed_and_the_model_flags() {
    let desk = Desk::new();
    let generate = |seed: u32| {
        let flags = "--set nodes=5 --set rounds=6 --switch fetch_blocks=off --random 2";
        desk.run(&format!("vectors generate timeouts --out v {flags} --seed {seed}")).exits(0);
        std::fs::read_to_string(desk.path("v/timeouts/steps.json")).unwrap()
    };
    let (other_seed, steps) = (generate(1), generate(2));
    let random: Vec<_> =
        steps.lines().filter(|line| line.starts_with(r#"{"id":"random/"#)).collect();
    assert!(steps != other_seed && random.len() == 2);
    assert!(random.iter().all(|case| case.contains(r#""name":"v4","key""#)));
    let report =
        desk.run_with("conform --vectors v --json --", &[QUORATE, "adapter"]).exits(0).json();
    for case in items(&report["cases"]) {
        assert!(case["status"] == "passed" && case["name"].as_str().unwrap().contains("/custom/"));
    }
    desk.run("vectors generate timeouts --out v --set rounds=201")
        .exits(2)
        .says("at most 200 rounds");
}

#[cfg(unix)]
#[test]
fn a_node_without_its_lock_fails_on_the_lock_rule() {
    let unlocked = format!(
        r#"while read -r line; do echo "$line" | sed 's/"durable_lock":true/"durable_lock":false/; s/"hardened"/"custom"/'; done | '{QUORATE}' adapter"#
    );
    let flags = "conform --filter two-chain/hardened/edge/lock* -- sh -c";
    Desk::new().run_with(flags, &[unlocked]).exits(1).says("unknown_digest").says("TC-18");
}
