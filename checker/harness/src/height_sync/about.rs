use std::sync::LazyLock;

use quorate_checker::Kind;
use quorate_spec::{
    Level,
    height_sync::{self, PROPERTIES, Rules, SETTINGS, property::REFINEMENT},
};
use serde_json::json;

use crate::{
    About, Property, Scenario,
    Stage::{Core, Simulation, Spec},
};

const FORGERY: &str = "A Byzantine courier and host, against a lagging host, as time passes.";
const AGEING: &str = "The same at one height, with votes that stay fresh for a tick.";
const CARRYING: &str =
    "An honest courier, a Byzantine host, loss, lagging oracles and passing time.";
const DELAY: &str = "The same at one height, with requests that take a tick.";

fn scenarios() -> Vec<Scenario> {
    let ageing = json!({"byzantine_courier": true, "heights": 1, "ticks": 2, "freshness": 1});
    let delay = json!({"heights": 1, "ticks": 2, "freshness": 1, "late": true, "moves": 1});
    vec![
        Scenario::new(Spec, "forgery", FORGERY, json!({"byzantine_courier": true})),
        Scenario::new(Spec, "ageing", AGEING, ageing.clone()),
        Scenario::new(Spec, "carrying", CARRYING, json!({})),
        Scenario::new(Spec, "delay", DELAY, delay.clone()),
        Scenario::new(Core, "forgery", FORGERY, json!({"byzantine_courier": true, "moves": 2})),
        Scenario::new(Core, "ageing", AGEING, ageing),
        Scenario::new(Core, "carrying", CARRYING, json!({"moves": 1})),
        Scenario::new(Core, "delay", DELAY, delay),
        Scenario::new(
            Simulation,
            "session",
            "Whole sessions with skewed clocks, proofs, forced turns and failing oracles.",
            json!({"nodes": 16, "rounds": 20}),
        ),
        Scenario::new(
            Simulation,
            "forging",
            "The same with a courier that also sends whatever it can make up.",
            json!({"nodes": 16, "rounds": 20, "byzantine_courier": true}),
        ),
    ]
}

pub(super) static ABOUT: LazyLock<About> = LazyLock::new(|| {
    let describe = |&(name, kind, meaning): &(&'static str, Kind, &'static str)| {
        let levels: &[_] =
            if name == REFINEMENT { &[Level::Core] } else { &[Level::Spec, Level::Core] };
        Property { name, kind, levels, meaning }
    };
    About {
        name: "height-sync",
        summary: "Hosts sign the main chain's tip, and the user carries it from host to host.",
        settings: SETTINGS,
        search_only: &["heights", "ticks", "freshness", "late", "moves"],
        spec_only: &[],
        switches: About::switches_of::<Rules>(),
        rule_sets: About::rule_sets_of::<Rules>(),
        properties: PROPERTIES.iter().map(describe).collect(),
        scenarios: scenarios(),
        rules: height_sync::rules(),
    }
});
