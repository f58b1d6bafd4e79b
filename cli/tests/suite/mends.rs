//! Without any one of `hardened`'s switches, a default search or a default simulation fails.

use std::collections::BTreeSet;

use quorate_harness::{PROTOCOLS, protocol};

use crate::{Desk, items};

/// A part of a default command, the property that fails there, and the switches that keep it.
#[rustfmt::skip]
const NEEDED: &[(&str, &str, &[&str])] = &[
    ("simulate signature-session", "single_candidate", &["durable_record"]),
    ("simulate signature-session", "prompt_completion", &["prompt_completion"]),
    ("simulate signature-session", "no_late_completion", &["cancel_older_sessions"]),
    ("check two-chain --only small", "agreement", &["durable_lock"]),
    ("simulate two-chain", "no_equivocation", &["one_proposal"]),
    ("check timeouts --only crashed --level spec", "finality_advances", &["producer_votes"]),
    ("check timeouts --only byzantine --level spec", "finality_advances",
        &["backed_claims", "hold_early_blocks", "steady_backoff", "follow_highest_qc"]),
    ("check timeouts --only slow", "finality_advances", &["quiet_child"]),
    ("check timeouts --only late-votes", "finality_in_time", &["patient_producer"]),
    ("simulate timeouts", "finality_in_time", &["fetch_blocks", "doubt_clock"]),
    ("simulate height-sync", "agreement", &["one_hash", "expiring_pins"]),
    ("simulate height-sync", "no_courier_blamed", &["signed_votes", "strict_time", "carry_margin"]),
    ("simulate height-sync", "no_host_blamed", &["bind_chain"]),
    ("simulate height-sync", "valid_traffic", &["vouched_tip", "serve_omit", "band_ahead_only"]),
    ("simulate height-sync", "confirmation", &["spread_votes"]),
    ("simulate height-sync", "answerable", &["roster_only"]),
    ("simulate height-sync", "stays_confirmed", &["high_water"]),
    ("simulate height-sync", "proofs_on_demand", &["upgrade_turn"]),
    ("check height-sync --only lying --level spec", "confirmation", &["newest_tip"]),
    ("check height-sync --only ageing --level spec", "no_host_blamed", &["exact_evidence"]),
    ("simulate commit-reveal", "no_choice", &["bound_commitments", "durable_draw"]),
    ("simulate commit-reveal", "silence_attributed", &["silence_forfeits"]),
    ("check commit-reveal --only rotation --level spec", "honest_share", &["coprime_shift"]),
    ("simulate spine", "full_bar", &["provisional_fallback"]),
    ("simulate spine", "progress", &["locking", "header_identity", "doubt_clock"]),
    ("simulate spine", "bounded_memory", &["final_checkpoints"]),
    ("simulate spine", "true_manifests", &["checked_fields"]),
    ("simulate spine", "checkpoint_keeps_up", &["recent_reference"]),
    ("simulate spine", "no_capture", &["take_turns"]),
    ("check spine --only few-seats", "progress", &["capped_bar"]),
    ("simulate fast-sync", "named_state", &["hardened_spine"]),
    ("check fast-sync --only forged --level spec", "true_state", &["whole_file_poll", "silence_waits"]),
    ("check fast-sync --only forged-list", "pinned_peers", &["pin_required"]),
];

/// These are about real cryptography or 64-bit limits, which no default scenario has.
const BEYOND_THE_MODELS: [&str; 3] = ["exact_threshold", "strict_signatures", "one_spelling"];

#[test]
fn every_hardened_switch_is_listed() {
    for about in PROTOCOLS.iter().map(|one| one.about()) {
        // `two-chain` and `timeouts` share their switches.
        let is_own = |command: &str| {
            protocol(command.split(' ').nth(1).unwrap()).unwrap().about().switches == about.switches
        };
        let rows = NEEDED.iter().filter(|(command, ..)| is_own(command));
        let listed: BTreeSet<_> = rows.flat_map(|row| row.2).chain(&BEYOND_THE_MODELS).collect();
        let (_, hardened) = about.rule_sets.iter().find(|one| one.0 == "hardened").unwrap();
        for (switch, is_on) in hardened {
            assert!(!is_on || listed.contains(&&**switch), "{}: {switch}", about.name);
        }
    }
}

#[test]
#[ignore = "runs fifty searches and simulations"]
fn without_any_one_mend_a_default_command_fails() {
    let mut missed = Vec::new();
    for (command, property, switches) in NEEDED {
        for switch in *switches {
            let words = format!("{command} --property {property} --switch {switch}=off --json");
            let report = Desk::new().run(&words).json();
            if !items(&report["results"]).iter().any(|one| one["verdict"] == "violated") {
                missed.push(words);
            }
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}
