use std::sync::LazyLock;

use quorate_checker::Kind;
use quorate_spec::{
    Level,
    commit_reveal::{self, PROPERTIES, Rules, SETTINGS, property::REFINEMENT},
};
use serde_json::json;

use super::world::PROGRESS;
use crate::{
    About, Instance, Property, Scenario,
    Stage::{Core, Simulation, Spec},
    network::{self, BOUNDED_MEMORY},
    readers::among,
};

pub(super) static ABOUT: LazyLock<About> = LazyLock::new(|| {
    let describe = |&(name, meaning): &(&'static str, &'static str)| {
        let levels: &[_] =
            if name == REFINEMENT { &[Level::Core] } else { &[Level::Spec, Level::Core] };
        Property { name, kind: Kind::Safety, levels, meaning }
    };
    let simulated = [
        (
            PROGRESS,
            Kind::Liveness,
            "Once faults stop, each draw ends: between honest parties, with a value.",
        ),
        (
            BOUNDED_MEMORY,
            Kind::Safety,
            "A party's memory does not grow with the draws or the messages.",
        ),
    ]
    .map(|(name, kind, meaning)| Property { name, kind, levels: &[], meaning });
    let searches = [(Spec, 2), (Core, 1)].into_iter().flat_map(|(stage, restarts)| {
        [
            (
                "draw",
                "One draw, with either side Byzantine or neither.",
                json!({"restarts": restarts}),
            ),
            (
                "nonces",
                "The same in the nonce variant.",
                json!({"nonces": true, "restarts": restarts}),
            ),
            (
                "rotation",
                "Every shift, host and placement of colluders.",
                json!({"rotation": true}),
            ),
        ]
        .map(|(name, meaning, settings)| Scenario::new(stage, name, meaning, settings))
    });
    let simulation = Scenario::new(
        Simulation,
        "session",
        "A long series of draws, on a faulty network, with failing disks and restarts.",
        json!({"draws": 1024, "nonces": true, "restarts": 4}),
    );
    About {
        name: "commit-reveal",
        summary: "Two parties draw a random value, which picks an inference and its checker.",
        settings: [SETTINGS, network::SETTINGS].concat(),
        search_only: &[],
        spec_only: &[],
        unread,
        switches: About::switches_of::<Rules>(),
        rule_sets: About::rule_sets_of::<Rules>(),
        properties: PROPERTIES.iter().map(describe).chain(simulated).collect(),
        scenarios: searches.chain([simulation]).collect(),
        rules: commit_reveal::rules(),
    }
});

fn unread(instance: &Instance) -> Vec<&'static str> {
    let rotates = instance.count("rotation") > 0;
    among(&[
        (rotates, &["nonces", "restarts", "timely", "draws", "delay_ms", "jump_rounds"]),
        (rotates, &["bound_commitments", "silence_forfeits", "durable_draw"]),
        (!rotates, &["coprime_shift"]),
        // Fewer than four hosts have no Byzantine one by default, and a draw does read that.
        (!rotates && instance.count("nodes") > 3, &["nodes"]),
    ])
}
