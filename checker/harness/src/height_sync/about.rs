use std::sync::LazyLock;

use quorate_checker::Kind;
use quorate_spec::{
    Level,
    height_sync::{self, PROPERTIES, Rules, SETTINGS, property::REFINEMENT},
};
use serde_json::{Value, json};

use crate::{
    About, Instance, Property, Scenario,
    Stage::{Core, Simulation, Spec},
    instance::values,
    network::{self, BOUNDED_MEMORY},
    readers::among,
};

pub(super) const ANSWERABLE: &str = "answerable";
pub(super) const STAYS_CONFIRMED: &str = "stays_confirmed";
pub(super) const PROOFS_ON_DEMAND: &str = "proofs_on_demand";

/// The properties that only a simulation judges.
const SIMULATED: [(&str, &str); 4] = [
    (ANSWERABLE, "A dispute of an originator names a host of the session."),
    (
        STAYS_CONFIRMED,
        "Until it restarts, a party confirms every height up to one that it has confirmed.",
    ),
    (PROOFS_ON_DEMAND, "A host takes no Anchor with a request that opens a turn of proofs."),
    (BOUNDED_MEMORY, "No party's memory grows with the session's length, or with what it is sent."),
];

/// A name, a meaning, the settings of both levels, and those that keep the core level small.
#[rustfmt::skip]
fn searches() -> [(&'static str, &'static str, Value, Value); 7] {
    [
        ("forgery", "A Byzantine courier and host, against a lagging host, as time passes.",
            json!({"byzantine_courier": true}), json!({"moves": 2})),
        ("ageing", "The same at one height, with votes that stay fresh for a tick.",
            json!({"byzantine_courier": true, "heights": 1, "ticks": 2, "freshness": 1}), json!({})),
        ("lying", "An honest courier and a Byzantine host, with loss, at one height.",
            json!({"heights": 1}), json!({"ticks": 0, "moves": 1})),
        ("lagging", "The same with a lagging host, and no loss.",
            json!({"ticks": 0, "rounds": 0}), json!({"moves": 1})),
        ("losses", "Nobody is Byzantine. Messages are lost, oracles lag and time passes.",
            json!({"byzantine": 0}), json!({})),
        ("band", "Nobody is Byzantine, and oracles are further apart than D.",
            json!({"byzantine": 0, "heights": 3, "band": 1, "ticks": 0, "rounds": 1}), json!({})),
        ("delay", "Nobody is Byzantine, at one height, with requests that take a tick.",
            json!({"byzantine": 0, "heights": 1, "ticks": 2, "freshness": 1, "late": true}), json!({})),
    ]
}

fn scenarios() -> Vec<Scenario> {
    let spec = searches().map(|(name, meaning, both, _)| Scenario::new(Spec, name, meaning, both));
    let core = searches().map(|(name, meaning, both, own)| {
        let mut scenario = Scenario::new(Core, name, meaning, both);
        scenario.settings.extend(values(own));
        scenario
    });
    let simulations = [
        Scenario::new(
            Simulation,
            "session",
            "Whole sessions on a faulty network, with proofs, forced turns and failing oracles.",
            json!({"nodes": 16, "rounds": 20}),
        ),
        Scenario::new(
            Simulation,
            "forging",
            "The same with a courier that also sends whatever it can make up.",
            json!({"nodes": 16, "rounds": 20, "byzantine_courier": true}),
        ),
    ];
    spec.into_iter().chain(core).chain(simulations).collect()
}

pub(super) static ABOUT: LazyLock<About> = LazyLock::new(|| {
    let describe = |&(name, kind, meaning): &(&'static str, Kind, &'static str)| {
        let levels: &[_] =
            if name == REFINEMENT { &[Level::Core] } else { &[Level::Spec, Level::Core] };
        Property { name, kind, levels, meaning }
    };
    let simulated = SIMULATED.map(|(name, meaning)| Property {
        name,
        kind: Kind::Safety,
        levels: &[],
        meaning,
    });
    About {
        name: "height-sync",
        summary: "Hosts sign the main chain's tip, and the user carries it from host to host.",
        settings: [SETTINGS, network::SETTINGS].concat(),
        search_only: &["heights", "ticks", "freshness", "late", "moves"],
        spec_only: &[],
        unread,
        switches: About::switches_of::<Rules>(),
        rule_sets: About::rule_sets_of::<Rules>(),
        properties: PROPERTIES.iter().map(describe).chain(simulated).collect(),
        scenarios: scenarios(),
        rules: height_sync::rules(),
    }
});

fn unread(instance: &Instance) -> Vec<&'static str> {
    let is_search = instance.stage != Simulation;
    among(&[
        (is_search, &["bind_chain", "expiring_pins", "roster_only", "upgrade_turn"]),
        (
            is_search && instance.count("byzantine_courier") > 0,
            &[
                "late",
                "rounds",
                "serve_omit",
                "newest_tip",
                "vouched_tip",
                "carry_margin",
                "spread_votes",
            ],
        ),
    ])
}
