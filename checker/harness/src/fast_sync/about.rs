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
    readers::among,
};

pub(super) const PINNED_PEERS: &str = "pinned_peers";
pub(super) const TRUE_HISTORY: &str = "true_history";
pub(super) const RESTORED_STATE: &str = "restored_state";

/// The properties that only a search of the real joiner judges.
const OF_THE_JOINER: [(&str, &str); 3] = [
    (PINNED_PEERS, "A joiner polls no peer whose seat only a forged block gives."),
    (TRUE_HISTORY, "A joiner fetches no snapshot that only retired keys have published."),
    (RESTORED_STATE, "A restore stages the state that the spine names, and never adopts it."),
];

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
            Core,
            "forged-list",
            "The forger holds a full bar of keys, and seats a peer of its own with them.",
            json!({"stolen_keys": 8, "forged_list": true, "chunks": 1, "faults": 1}),
        ),
        Scenario::new(
            Core,
            "archive",
            "Any pin or none, true and forged spines of two snapshots, and a restore of either.",
            json!({"archive": true, "nodes": 7, "chunks": 3}),
        ),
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
    let of_the_joiner = OF_THE_JOINER.map(|(name, meaning)| Property {
        name,
        meaning,
        kind: Kind::Safety,
        levels: &[Level::Core],
    });
    About {
        name: "fast-sync",
        summary: "A new node downloads a snapshot that the spine names, and checks it with peers.",
        rules: fast_sync::rules(),
        rule_sets: About::rule_sets_of::<Rules>(),
        switches: About::switches_of::<Rules>(),
        settings: [SETTINGS, network::SETTINGS].concat(),
        spec_only: &["atomic"],
        search_only: &["forged_list", "archive"],
        unread,
        scenarios,
        properties: properties.chain(of_the_joiner).chain([bounded]).collect(),
    }
});

fn unread(instance: &Instance) -> Vec<&'static str> {
    let is_archive = instance.count("archive") > 0;
    among(&[
        (is_archive, &["byzantine", "stolen_keys", "faults", "restarts", "forged_list"]),
        (is_archive, &["whole_file_poll", "silence_waits", "literal_table"]),
        // Every other model's joiner has a fresh pin, and every model's poll has fixed voters.
        (!is_archive && instance.count("forged_list") == 0, &["pin_required"]),
        (true, &["replace_silent"]),
    ])
}
