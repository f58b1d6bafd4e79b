use std::sync::LazyLock;

use quorate_checker::Kind;
use quorate_core::RuleSet;
use quorate_spec::{
    Domain, Level, Setting, timeouts,
    two_chain::{self, Rules, Weaker, property::*},
};
use serde_json::json;

use super::{FINALITY_IN_TIME, FINALITY_ONLY_GROWS};
use crate::{
    About, Instance, Property, Scenario,
    Stage::{Core, Simulation, Spec},
    network::{self, BOUNDED_MEMORY},
    readers::among,
};

const BOTH: &[Level] = &[Level::Spec, Level::Core];
const CORE: &[Level] = &[Level::Core];

const FOOTPRINT: Property = Property {
    name: BOUNDED_MEMORY,
    kind: Kind::Safety,
    levels: &[],
    meaning: "In a simulation, a node holds a bounded number of items while finality advances.",
};

/// The abstract model's, with room for a simulation, and those that only whole nodes have.
static SETTINGS: LazyLock<Vec<Setting>> = LazyLock::new(|| {
    let widened = |setting: &Setting| match setting.name {
        "rounds" => Setting { domain: Domain::Count(1, 1_000_000), ..*setting },
        "restarts" | "epochs" => Setting { domain: Domain::Count(0, 100_000), ..*setting },
        _ => *setting,
    };
    let core = |name, domain, meaning| Setting { name, meaning, domain, core_only: true };
    let own = [
        core("backoff_cap", Domain::Count(1, 64), "The longest wait before a timeout, in rounds."),
        core(
            "whole_nodes",
            Domain::Flag,
            "Search whole nodes, not kernels that are offered any block.",
        ),
    ];
    two_chain::SETTINGS.iter().map(widened).chain(own).collect()
});

pub(super) static TWO_CHAIN: LazyLock<About> = LazyLock::new(|| {
    let safety = |name, levels, meaning| Property { name, kind: Kind::Safety, levels, meaning };
    let of_the_spec = two_chain::PROPERTIES.iter().map(|&(name, meaning)| {
        safety(
            name,
            if [AGREEMENT, ONE_QC_PER_ROUND].contains(&name) { BOTH } else { CORE },
            meaning,
        )
    });
    let of_whole_nodes = [
        safety(
            FINALITY_ONLY_GROWS,
            CORE,
            "A node's final blocks come in order, and none is ever undone.",
        ),
        safety(
            FINALITY_IN_TIME,
            &[],
            "In a simulation, finality advances soon after the network heals.",
        ),
        FOOTPRINT,
    ];
    About {
        name: "two-chain",
        summary: "A block is final once it and its child in the next round are both certified.",
        settings: [&SETTINGS, network::SETTINGS, &[network::SHORT_BATCHES]].concat(),
        search_only: &["whole_nodes"],
        spec_only: &Weaker::NAMES,
        unread: unread_by_two_chain,
        switches: About::switches_of::<Rules>(),
        rule_sets: About::rule_sets_of::<Rules>(),
        properties: of_the_spec.chain(of_whole_nodes).collect(),
        scenarios: vec![
            Scenario::new(
                Spec,
                "small",
                "The fewest validators that bear a fault.",
                json!({"rounds": 7}),
            ),
            Scenario::new(
                Spec,
                "mainnet",
                "VIZ's 21 validators.",
                json!({"nodes": 21, "byzantine": 6, "rounds": 6}),
            )
            .for_size(),
            Scenario {
                sized_by: &["nodes", "weights", "rounds"],
                ..Scenario::new(
                    Spec,
                    "epochs",
                    "One change of the set, to one that keeps any of its members or none.",
                    json!({"epochs": 1}),
                )
            },
            Scenario::new(
                Core,
                "kernels",
                "Any block is offered to anyone, and a node restarts.",
                json!({"restarts": 1}),
            ),
            Scenario::new(
                Core,
                "twins",
                "Whole nodes and a twin, split anew in each round.",
                json!({"whole_nodes": true}),
            ),
            Scenario::new(
                Simulation,
                "mainnet",
                "Whole nodes on the realistic network.",
                json!({"nodes": 21, "byzantine": 6, "rounds": 500, "restarts": 50, "unstick_gap": 60}),
            ),
            Scenario::new(
                Simulation,
                "epochs",
                "Weighted validators through 50 changes of the set, half of them to a disjoint one.",
                json!({
                    "weights": (10..31).collect::<Vec<_>>(), "byzantine_weight": 100, "epochs": 50,
                    "rounds": 500, "restarts": 50, "unstick_gap": 60,
                }),
            )
            .for_size(),
        ],
        rules: two_chain::rules(),
    }
});

pub(super) static TIMEOUTS: LazyLock<About> = LazyLock::new(|| {
    let describe = |&(name, meaning): &(&'static str, &'static str)| match name {
        FINALITY_IN_TIME | REFINEMENT => {
            Property { name, kind: Kind::Safety, levels: CORE, meaning }
        }
        _ => Property { name, kind: Kind::Liveness, levels: &[Level::Spec], meaning },
    };
    let of_the_spec = timeouts::SCENARIOS.iter().map(|&(name, meaning, settings)| {
        let settings = settings.parse().expect("the settings are JSON");
        let scenario = Scenario::new(Spec, name, meaning, settings);
        if name == "seven" { scenario.for_size() } else { scenario }
    });
    let of_real_nodes = [
        Scenario::new(
            Core,
            "byzantine",
            "One hostile round, and a Byzantine leader that goes on.",
            json!({"rounds": 1}),
        ),
        Scenario::new(
            Core,
            "crashed",
            "One hostile round with a restart, and one of four is down.",
            json!({"nodes": 4, "byzantine": 0, "crashed": 1, "rounds": 1, "restarts": 1}),
        ),
        Scenario::new(
            Core,
            "late-votes",
            "Two hostile rounds, and then votes that come just after their round.",
            json!({"byzantine": 0, "rounds": 2, "late_votes": true}),
        )
        .for_size(),
        Scenario::new(
            Simulation,
            "mainnet",
            "Each run draws its own Byzantine placement.",
            json!({"nodes": 21, "byzantine": 6, "rounds": 500, "restarts": 50, "unstick_gap": 60}),
        ),
    ];
    About {
        name: "timeouts",
        summary: "Timeouts, QC re-gossip and fork choice carry a 2-chain through its stalls.",
        settings: [timeouts::SETTINGS, network::SETTINGS, &[network::SHORT_BATCHES]].concat(),
        search_only: &["late_votes"],
        spec_only: &["holders_produce", "rounds_in_blocks", "reshuffle", "slow"],
        unread: unread_by_timeouts,
        switches: About::switches_of::<Rules>(),
        rule_sets: About::rule_sets_of::<Rules>(),
        properties: timeouts::PROPERTIES.iter().map(describe).chain([FOOTPRINT]).collect(),
        scenarios: of_the_spec.chain(of_real_nodes).collect(),
        rules: timeouts::rules(),
    }
});

fn unread_by_two_chain(instance: &Instance) -> Vec<&'static str> {
    let is_spec = instance.stage == Spec;
    let is_whole = instance.stage == Simulation || instance.count("whole_nodes") > 0;
    among(&[
        (is_spec, &["producer_votes", "unbound_timeouts"]),
        (is_spec && instance.count("epochs") == 0, &Weaker::NAMES),
        (is_spec && instance.count("epochs") > 0, super::handover::UNREAD),
        (instance.count("outdated") == 0, &["old_rules"]),
        (!is_spec && !is_whole, &["outdated", "old_rules"]),
        (instance.stage == Core, &["epochs"]),
        (
            !is_whole,
            &[
                "backoff_cap",
                "one_proposal",
                "one_spelling",
                "patient_producer",
                "backed_claims",
                "fetch_blocks",
                "hold_early_blocks",
                "steady_backoff",
                "follow_highest_qc",
                "frozen_timeouts",
                "no_regossip",
                "doubt_clock",
            ],
        ),
        // Twins are honest nodes, and send nothing out of turn.
        (
            is_whole && instance.stage == Core,
            &["one_spelling", "hold_early_blocks", "doubt_clock", "quiet_child"],
        ),
    ])
}

fn unread_by_timeouts(instance: &Instance) -> Vec<&'static str> {
    let idle = (instance.count("crashed") == 0).then_some("silent_turns");
    if instance.count("slow") > 0 {
        let switches = Rules::SWITCHES.iter().map(|switch| switch.name);
        let settings =
            ["backoff_cap", "unstick_gap", "holders_produce", "rounds_in_blocks", "quorum"];
        return switches
            .filter(|name| *name != "quiet_child")
            .chain(settings)
            .chain(idle)
            .collect();
    }
    among(&[
        (
            instance.stage == Spec,
            &[
                "durable_lock",
                "one_proposal",
                "fetch_blocks",
                "unbound_timeouts",
                "quiet_child",
                "silent_turns",
            ],
        ),
        (instance.stage != Simulation, &["one_spelling", "doubt_clock"]),
        (instance.count("outdated") == 0, &["old_rules"]),
        (true, idle.as_slice()),
    ])
}
