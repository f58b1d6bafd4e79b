use std::sync::LazyLock;

use quorate_checker::Kind;
use quorate_core::RuleSet;
use quorate_spec::{
    Level,
    spine::{self, PROPERTIES, Rules, SETTINGS, property::*},
};
use serde_json::json;

use crate::{
    About, Instance, Property, Scenario,
    Stage::{Core, Simulation, Spec},
    network,
    readers::among,
};

pub(super) const TRUE_MANIFESTS: &str = "true_manifests";

/// The properties that only a simulation judges.
const SIMULATED: [(&str, &str); 2] = [
    (TRUE_MANIFESTS, "Each manifest in a stored block names that block's height."),
    (
        network::BOUNDED_MEMORY,
        "Beside its spine and its main blocks from the floor on, a node holds no more than its seats' votes need.",
    ),
];

pub(super) static ABOUT: LazyLock<About> = LazyLock::new(|| {
    let describe = |&(name, meaning): &(&'static str, &'static str)| {
        let (kind, levels): (_, &[_]) = match name {
            PROGRESS | HONEST_TURN => (Kind::Liveness, &[Level::Spec]),
            CHECKPOINT_KEEPS_UP | NO_CAPTURE => (Kind::Safety, &[Level::Spec]),
            TRUE_MANIFESTS | network::BOUNDED_MEMORY => (Kind::Safety, &[]),
            FIRM_FLOOR | KEEPS_PIN | REFINEMENT => (Kind::Safety, &[Level::Core]),
            _ => (Kind::Safety, &[Level::Spec, Level::Core]),
        };
        Property { name, kind, levels, meaning }
    };
    let scenarios = [
        (Spec, "safety", "Eleven seats over two heights, with the fallback.", json!({})),
        (
            Spec,
            "recovery",
            "Whatever two faulty rounds leave behind, the next good round finishes.",
            json!({"heals": true, "nodes": 4, "floor": 3, "heights": 1, "rounds": 2, "fallback": false}),
        ),
        (
            Spec,
            "few-seats",
            "Fewer seats than the floor, all of them honest, finish after a faulty round.",
            json!({"heals": true, "nodes": 4, "byzantine": 0, "heights": 1, "rounds": 1, "fallback": false}),
        ),
        (
            Spec,
            "turns",
            "Byzantine producers choose any reference that they may.",
            json!({"turns": true}),
        ),
        (
            Spec,
            "new-list",
            "A block may replace two of eleven seats with three, and rivals may differ on that.",
            json!({"removed": 2, "added": 3, "rounds": 2, "fallback": false}),
        ),
        (
            Core,
            "rounds",
            "Four seats, one Byzantine, through two rounds with any producers.",
            json!({"nodes": 4, "floor": 3, "heights": 1, "rounds": 2, "fallback": false}),
        ),
        (
            Core,
            "restart",
            "A node restarts, or its disk fails, at any point of a round.",
            json!({"nodes": 4, "floor": 3, "heights": 1, "rounds": 1, "fallback": false, "restarts": 2}),
        ),
        (
            Core,
            "replaced-key",
            "The Byzantine seat replaces its key, and goes on using both.",
            json!({"nodes": 4, "floor": 3, "heights": 2, "rounds": 1, "fallback": false, "replaced_key": true}),
        ),
        (
            Core,
            "fallback",
            "Five seats, three periods late.",
            json!({"nodes": 5, "floor": 3, "heights": 1, "rounds": 1}),
        ),
        (
            Core,
            "forks",
            "One node is sent rival branches, behind its main chain or ahead of it.",
            json!({"storing": true, "nodes": 4, "floor": 3, "heights": 2}),
        ),
        (
            Core,
            "pin",
            "The same, with the second of three blocks pinned.",
            json!({"storing": true, "nodes": 4, "floor": 3, "heights": 3, "pin": 2}),
        ),
        (
            Simulation,
            "network",
            "Eleven seats on a faulty network, over a growing main chain, and then calm.",
            json!({"heights": 20, "restarts": 8, "replaced_key": true}),
        ),
    ];
    About {
        name: "spine",
        summary: "Two thirds of the seats co-sign a chain of checkpoints, keys and snapshots.",
        settings: [SETTINGS, network::SETTINGS].concat(),
        search_only: &["storing", "pin"],
        spec_only: &[
            "heals",
            "provisional_parents",
            "turns",
            "removed",
            "added",
            "leaked_keys",
            "own_list",
        ],
        unread,
        switches: About::switches_of::<Rules>(),
        rule_sets: About::rule_sets_of::<Rules>(),
        properties: PROPERTIES.iter().chain(&SIMULATED).map(describe).collect(),
        scenarios: scenarios
            .map(|(stage, name, meaning, settings)| {
                let scenario = Scenario::new(stage, name, meaning, settings);
                if ["few-seats", "new-list"].contains(&name) {
                    scenario.for_size()
                } else {
                    scenario
                }
            })
            .into(),
        rules: spine::rules(),
    }
});

fn unread(instance: &Instance) -> Vec<&'static str> {
    let all_but = |read: &[&str]| {
        let switches = Rules::SWITCHES.iter().map(|switch| switch.name);
        let names = switches.chain(SETTINGS.iter().map(|setting| setting.name));
        names.filter(|name| !read.contains(name)).collect()
    };
    if instance.count("turns") > 0 {
        return all_but(&["turns", "nodes", "byzantine", "take_turns", "recent_reference"]);
    } else if instance.count("storing") > 0 {
        let switches = ["header_identity", "final_checkpoints", "capped_bar"];
        return all_but(
            &[&["storing", "nodes", "floor", "heights", "pin"][..], &switches].concat(),
        );
    }
    let (heals, removed) = (instance.count("heals") > 0, instance.count("removed"));
    among(&[
        (true, &["pin"]),
        (heals || removed == 0, &["leaked_keys"]),
        (heals || removed + instance.count("added") == 0, &["own_list"]),
        (
            instance.stage == Spec,
            &["header_identity", "final_checkpoints", "take_turns", "recent_reference"],
        ),
        // In a search all seats share one clock, and every manifest is in its place.
        (instance.stage != Simulation, &["doubt_clock", "checked_fields"]),
        (heals, &["heights", "provisional_parents", "removed", "added"]),
    ])
}
