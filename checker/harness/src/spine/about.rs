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
            REFINEMENT => (Kind::Safety, &[Level::Core]),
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
        search_only: &[],
        spec_only: &["heals", "provisional_parents", "turns"],
        unread,
        switches: About::switches_of::<Rules>(),
        rule_sets: About::rule_sets_of::<Rules>(),
        properties: PROPERTIES.iter().chain(&SIMULATED).map(describe).collect(),
        scenarios: scenarios
            .map(|(stage, name, meaning, settings)| Scenario {
                for_size: name == "few-seats",
                ..Scenario::new(stage, name, meaning, settings)
            })
            .into(),
        rules: spine::rules(),
    }
});

fn unread(instance: &Instance) -> Vec<&'static str> {
    if instance.count("turns") > 0 {
        let switches = Rules::SWITCHES.iter().map(|switch| switch.name);
        let settings = ["floor", "heights", "rounds", "fallback", "heals", "provisional_parents"];
        let read = ["take_turns", "recent_reference"];
        return switches.filter(|name| !read.contains(name)).chain(settings).collect();
    }
    among(&[
        (
            instance.stage == Spec,
            &["header_identity", "final_checkpoints", "take_turns", "recent_reference"],
        ),
        // In a search all seats share one clock, and every manifest is in its place.
        (instance.stage != Simulation, &["doubt_clock", "checked_fields"]),
        (instance.count("heals") > 0, &["heights", "provisional_parents"]),
    ])
}
