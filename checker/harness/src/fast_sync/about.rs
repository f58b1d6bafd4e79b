use std::sync::LazyLock;

use quorate_checker::Kind;
use quorate_spec::{
    Level,
    fast_sync::{self, PROPERTIES, Rules, SETTINGS, property::*},
};
use serde_json::json;

use crate::{
    About, Instance, Property, Scenario,
    Stage::{Core, Simulation, Spec},
    network,
};

pub(super) static ABOUT: LazyLock<About> = LazyLock::new(|| {
    let (join, forged, wide) = (
        "Four peers, one lying, with timeouts, a failing disk and a crash.",
        "The forger holds a full bar of keys, so only the poll can stop it.",
        "Seven peers, two lying, so the widened poll is full.",
    );
    let scenarios = vec![
        Scenario::new(Spec, "join", join, json!({})),
        Scenario::new(Spec, "forged", forged, json!({"stolen_keys": 8})),
        Scenario::new(Spec, "wide", wide, json!({"nodes": 7})).for_size(),
        Scenario::new(Core, "join", join, json!({})),
        Scenario::new(Core, "forged", forged, json!({"stolen_keys": 8, "chunks": 2, "faults": 1})),
        Scenario::new(
            Core,
            "wide",
            wide,
            json!({"nodes": 7, "chunks": 1, "faults": 1, "restarts": 0}),
        )
        .for_size(),
        Scenario::new(
            Simulation,
            "download",
            "Four joiners on a faulty network, with eleven peers and sixteen slices.",
            json!({"nodes": 11, "byzantine": 2, "chunks": 40, "slices": 16, "faults": 4, "restarts": 24}),
        ),
    ];
    let properties = PROPERTIES.iter().map(|&(name, meaning)| Property {
        name,
        meaning,
        kind: if name == FINISHES { Kind::Liveness } else { Kind::Safety },
        levels: if name == REFINEMENT { &[Level::Core] } else { &[Level::Spec, Level::Core] },
    });
    let bounded = Property {
        name: network::BOUNDED_MEMORY,
        meaning: "Beside its spine, a joiner holds no more than its slices and its peers need.",
        kind: Kind::Safety,
        levels: &[],
    };
    About {
        name: "fast-sync",
        summary: "A new node downloads a snapshot that the spine names, and checks it with peers.",
        rules: fast_sync::rules(),
        rule_sets: About::rule_sets_of::<Rules>(),
        switches: About::switches_of::<Rules>(),
        settings: [SETTINGS, network::SETTINGS].concat(),
        spec_only: &["atomic"],
        search_only: &[],
        unread,
        scenarios,
        properties: properties.chain([bounded]).collect(),
    }
});

fn unread(_: &Instance) -> Vec<&'static str> {
    // The joiner of every model has a fresh pin, and peers that are all on its list. The models'
    // polls have fixed voters.
    vec!["pin_required", "replace_silent"]
}
